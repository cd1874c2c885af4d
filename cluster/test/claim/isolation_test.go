//go:build e2e

package claim_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
)

// member gives a new team's namespace, with a client that has only the teams' role there.
func (p *platform) member() *harness.Env {
	p.t.Helper()
	admin := p.team()
	p.Kubectl("apply", "--filename", layout.Checkout+"/examples/platform/team-role.yaml")
	admin.Kubectl("create", "rolebinding", "machines", "--clusterrole=libvirt-machine-user", "--user="+admin.Namespace)
	team := admin.As(admin.Namespace)
	p.Eventually(func() error {
		return team.Client.List(p.t.Context(), &corev1.SecretList{}, client.InNamespace(team.Namespace))
	})
	return team
}

// runningGuest is a running claim as its host knows it.
type runningGuest struct {
	domain, hostname, mac, ipv4, ipv6 string
}

func (m *machine) waitRunning() runningGuest {
	m.t.Helper()
	secret, seenByPlatform := m.waitSecretIP(m.waitReady("Running").IP), *m
	seenByPlatform.team = m.team.As("")
	return runningGuest{
		domain: seenByPlatform.domain().Name, hostname: secret["hostname"], mac: secret["mac"], ipv4: secret["ip"],
		ipv6: address.FromMAC(netip.MustParsePrefix(m.platform.subnet.CIDRv6()), secret["mac"]).String(),
	}
}

func TestTwoTeamsShareAHostAndANetwork(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.Update(p.network, func() {
		spec := &p.network.Spec.ForProvider
		spec.Subnets = append(spec.Subnets, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(p.subnet.CIDRv6()), DHCP: &v1alpha1.SubnetDHCP{Enabled: new(false)}})
		// The real server ignores a client of this class, so any answer to it is from a guest.
		spec.DnsmasqOptions = append(spec.DnsmasqOptions, "dhcp-vendorclass=set:probe,probe", "dhcp-ignore=tag:probe")
	})
	p.WaitReady(p.network)
	teamA, teamB, base := p.member(), p.member(), p.SharedBase()
	p.Virsh("vol-create-as", base.Pool, "blank", "8M", "--format=qcow2")
	p.offer(fmt.Sprintf(`default: {providerConfig: %s, pool: %s,
		networks: {default: {network: %s, antiSpoof: true}, vault: {network: %[3]s, allowedNamespaces: [%s]}},
		images: {tiny: {pool: %s, volume: %s}, blank: {pool: %[5]s, volume: blank}, licensed: {pool: %[5]s, volume: %[6]s, allowedNamespaces: [%[4]s]}}}`,
		p.Config, p.SharedPool(), p.network.Name, teamB.Namespace, base.Pool, base.Name))
	const userDataFrom = "userDataFrom: {secretKeyRef: {name: db-init, key: user-data}}"
	script := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: teamB.Namespace, Name: "db-init"}, StringData: map[string]string{
		"user-data": "#!/bin/sh\nlab-acpi; lab-agent; lab-httpd; httpd -h /www -p 5432; lab-dhcp\n",
	}}
	teamB.Create(script)
	release := p.GuestSlots(2)
	db := p.ask(virtualMachine, teamB, "db", `{image: licensed, firewall: {ingress: [{protocol: tcp, ports: ["80"]}]}, `+userDataFrom+"}")
	web := p.ask(virtualMachine, teamA, "web", "{}")
	a, b := web.waitRunning(), db.waitRunning()
	release()
	db.edit("{snapshots: [{name: nightly}]}")

	t.Run("A reaches only the port that B has opened", func(t *testing.T) {
		host := p.For(t)
		host.WantReach(b.domain, map[string]bool{"127.0.0.1:5432": true})
		host.WantReach(a.domain, map[string]bool{b.ipv4 + ":80": true, "[" + b.ipv6 + "]:80": true, b.ipv4 + ":5432": false, "[" + b.ipv6 + "]:5432": false})
	})
	t.Run("A's guest cannot pose as B's", func(t *testing.T) { wantNoSpoofing(t, p.in(t), a, b) })

	t.Run("A's claims get nothing of B's", func(t *testing.T) {
		p, team := p.in(t), teamA.For(t)
		db.in(t).field("snapshots[0].name")
		type refusal struct {
			reason xpv2.ConditionReason
			phrase string
		}
		asked := map[*machine]refusal{}
		for name, c := range map[string]struct {
			fields string
			refusal
		}{
			"image":   {"image: licensed", refusal{"UnknownImage", "choose one of [blank tiny]"}},
			"network": {"network: vault", refusal{"UnknownNetwork", "choose one of [default]"}},
			"secret":  {userDataFrom, refusal{v1alpha1.ReasonWaitingForDependency, `no Secret "db-init"`}},
			"db":      {"restoreFrom: {snapshot: nightly}", refusal{v1alpha1.ReasonWaitingForDependency, `no snapshot "nightly"`}},
			"address": {"address: " + b.ipv4, refusal{v1alpha1.ReasonConflict, "address"}},
		} {
			asked[p.ask(virtualMachine, team, name, "{powerState: Stopped, "+c.fields+"}")] = c.refusal
		}
		for m, want := range asked {
			if message := m.waitReason(want.reason, want.phrase); strings.Contains(message, teamB.Namespace) {
				t.Errorf("a message names the other team: %s", message)
			}
		}
		team.WantError(web.in(t).tryEdit("{hostname: "+b.hostname+"}"), "hostname")
		for _, err := range []error{team.TryGet(script), team.TryGet(db.object.DeepCopy()), team.Client.Create(t.Context(), team.Domain("root"))} {
			if !kerrors.IsForbidden(err) {
				t.Errorf("want Forbidden, got %v", err)
			}
		}
	})

	t.Run("A finds out why its guest does not boot", func(t *testing.T) {
		team := teamA.For(t)
		p.in(t).ask(virtualMachine, team, "new", "{image: blank, consoleLogSecretName: new-console}").waitReason(v1alpha1.ReasonWaitingForAddress)
		p.For(t).Eventually(func() error {
			secret, _ := team.TrySecret("new-console")
			return harness.Contains(secret["log"], "not a bootable disk")
		})
	})
}

// wantNoSpoofing has guest a claim the addresses and the name of guest b, with the tools of any Linux.
func wantNoSpoofing(t *testing.T, p *platform, a, b runningGuest) {
	t.Helper()
	boot := p.Page(b.ipv4, "boot-id")
	p.Page(b.ipv6, "boot-id")

	// DHCP: under b's name, as b's client, and as the server.
	const ask = "udhcpc -i eth0 -f -n -q -t 2 -T 1 -s /bin/true "
	p.InGuest(a.domain, ask+"-x hostname:"+b.hostname+" && "+ask+"-r "+b.ipv4+" -x 0x3d:01"+strings.ReplaceAll(b.mac, ":", "")+" || true")
	if answer := p.InGuest(b.domain, "nslookup -type=a "+b.hostname+" "+p.subnet.IP(1)+" || true"); !strings.Contains(answer+"\n", b.ipv4+"\n") || strings.Contains(answer+"\n", a.ipv4+"\n") {
		t.Errorf("b's name leads to:\n%s", answer)
	}
	for lease := range strings.Lines(p.Virsh("net-dhcp-leases", p.network.Name, "--mac", a.mac)) {
		if strings.Contains(lease, b.ipv4+"/") {
			t.Errorf("a has b's lease: %s", lease)
		}
	}
	p.InGuest(a.domain, fmt.Sprintf(`printf 'interface eth0\nstart %s\nend %[1]s\nlease_file /tmp/leases\n' >/tmp/dhcp && udhcpd -a 0 /tmp/dhcp >/dev/null 2>&1 &&
		until netstat -lnu | grep -q :67; do usleep 100000; done`, p.subnet.IP(99)))
	if answer := p.InGuest(b.domain, ask+"-V probe 2>&1 || true"); strings.Contains(answer, p.subnet.IP(99)) {
		t.Errorf("a serves DHCP to b:\n%s", answer)
	}

	// ARP and neighbour discovery: a takes b's addresses, and tells the gateway.
	for ip, announce := range map[string]string{
		b.ipv4: "ip addr add " + b.ipv4 + " dev eth0 && arping -U -c 2 -I eth0 " + b.ipv4,
		b.ipv6: "echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad && ip addr add " + b.ipv6 + "/64 dev eth0 && ip neigh flush dev eth0 && { ping6 -c 1 -W 1 -I " + b.ipv6 + " " + p.subnet.IPv6(1) + " || true; }",
	} {
		p.InGuest(a.domain, announce)
		if neighbour := p.Run("ip", "neigh", "show", ip); !strings.Contains(neighbour, b.mac) {
			t.Errorf("the gateway no longer sends to b: %s", neighbour)
		}
		equal(t, "the guest at "+ip, p.Page(ip, "boot-id"), boot)
	}
}
