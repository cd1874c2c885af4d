//go:build e2e

package network

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// placeholderOf is the entry that keeps DHCP on in a reserved-only subnet.
func placeholderOf(subnet harness.Subnet) string {
	return "dhcp " + subnet.IP(0) + " 00:00:00:00:00:00"
}

// dnsmasqRanges are the dhcp-range lines with which the network's dnsmasq was last started.
func dnsmasqRanges(e *harness.Env, name string) []string {
	var ranges []string
	for line := range strings.Lines(e.Run("cat", "/var/lib/libvirt/dnsmasq/"+name+".conf")) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "dhcp-range="); ok {
			ranges = append(ranges, strings.Join(strings.Split(value, ",")[:2], " "))
		}
	}
	return ranges
}

// The guest is the boot ROM of its network card, so it needs no disk.
func TestOnlyAReservedMachineGetsAnAddressAndBootsOverTFTP(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "pxe")
	root := filepath.Join(harness.Dir(t), "tftp")
	network.Spec.ForProvider.Subnets[0].DHCP = &v1alpha1.SubnetDHCP{ReservedOnly: new(true), Boot: &v1alpha1.DHCPBoot{File: "boot.ipxe", TFTPRoot: root}}
	e.Create(network)
	e.WaitReason(network, v1alpha1.ReasonStartFailed, "TFTP directory "+root)
	harness.Must(t, os.Mkdir(root, 0o755))
	e.Reconcile(1, network)
	e.WaitReady(network)

	// The boot script asks this server for a page that is named after the guest's address.
	var asked sync.Map
	listener, err := net.Listen("tcp", subnet.IP(1)+":0")
	harness.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
	})}}
	server.Start()
	t.Cleanup(server.Close)
	harness.Must(t, os.WriteFile(filepath.Join(root, "boot.ipxe"), []byte("#!ipxe\nimgfetch "+server.URL+"/${ip}\n"), 0o644))

	machine := func(short string, ips ...string) *v1alpha1.Domain {
		domain := parked(e, short, network, "", ips...)
		domain.Spec.ForProvider.PowerState, domain.Spec.ForProvider.Boot = v1alpha1.PowerRunning, &v1alpha1.Boot{Order: []v1alpha1.BootDevice{"network"}}
		return domain
	}
	waitBooted := func(domain *v1alpha1.Domain, ip string) {
		t.Helper()
		e.WaitReady(domain)
		want(t, "ip", e.Secret(domain)["ip"], ip)
		want(t, "source", domain.Status.AtProvider.Interfaces[0].Source, v1alpha1.SourceLease)
		e.Eventually(func() error {
			if _, ok := asked.Load("/" + ip); !ok {
				return fmt.Errorf("%s has not run the boot script", ip)
			}
			return nil
		})
	}
	stranger, known := machine("stranger"), machine("known", subnet.IP(4))
	defer e.GuestSlots(2)()
	e.Create(stranger)
	e.WaitReason(stranger, v1alpha1.ReasonWaitingForAddress, "only reserved machines in "+subnet.CIDR(), "declare an address")
	e.Create(known)
	waitBooted(known, subnet.IP(4))
	want(t, "leases", strings.Count(e.Virsh("net-dhcp-leases", network.Name), "/24"), 1)

	e.Update(stranger, func() {
		stranger.Spec.ForProvider.Interfaces[0].Addresses, stranger.Spec.ForProvider.RestartToken = addresses(subnet.IP(5)), "1"
	})
	waitBooted(stranger, subnet.IP(5))

	e.Update(network, func() { network.Spec.ForProvider.Subnets[0].DHCP.Boot.TFTPRoot = "" })
	e.WaitCondition(network, v1alpha1.TypeRestartRequired, corev1.ConditionTrue, "subnets.dhcp.boot", known.Name)
	harness.Must(t, harness.Contains(e.Virsh("net-dumpxml", network.Name), "<tftp"))
	e.Remove(known, stranger)
	e.WaitCondition(network, v1alpha1.TypeRestartRequired, corev1.ConditionFalse)
	e.WaitReady(network)
	want(t, "TFTP after the restart", e.NetworkXML(network.Name).IPs[0].TFTP, nil)
	want(t, "entries", entries(t, e, network.Name), []string{placeholderOf(subnet)})
}

func TestReservedOnlyIsTurnedOnAndOffInARunningNetwork(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	spec := &network.Spec.ForProvider
	spec.Subnets = append(spec.Subnets, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(subnet.CIDRv6()), DHCP: &v1alpha1.SubnetDHCP{Enabled: new(false)}})
	domain := parked(e, "vm", network, "", subnet.IP(4))
	e.Create(network, domain)
	e.WaitReady(network, domain)
	bridgeIndex := func() string { return e.Run("cat", "/sys/class/net/"+network.Status.AtProvider.Bridge+"/ifindex") }
	started, reserved := bridgeIndex(), "dhcp "+subnet.IP(4)+" "+mac(domain, 0)

	e.Virsh("net-update", network.Name, "add", "ip-dhcp-range", "<range start='"+subnet.IP(50)+"' end='"+subnet.IP(60)+"'/>", "--live", "--config", "--parent-index", "0")
	e.Update(network, func() {
		for i := range spec.Subnets {
			spec.Subnets[i].DHCP = &v1alpha1.SubnetDHCP{ReservedOnly: new(true)}
		}
	})
	e.WaitReady(network)
	want(t, "what dnsmasq serves", dnsmasqRanges(e, network.Name), []string{subnet.IP(1) + " static", subnet.IPv6(1) + " static"})
	wantSettled(t, e, network, domain)

	e.Update(network, func() { spec.Subnets[0].DHCP, spec.Subnets[1].DHCP = nil, &v1alpha1.SubnetDHCP{Enabled: new(false)} })
	e.WaitReady(network)
	want(t, "entries", entries(t, e, network.Name), sorted(defaultRange(subnet), reserved))
	want(t, "the bridge, which a restart would replace", bridgeIndex(), started)
}

func TestAnImportedReservedOnlyNetworkIsUnchangedAndOutlastsItsLastReservation(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	subnet, root := e.Subnet(), harness.Dir(t)
	e.VirshXML(fmt.Sprintf("<network><name>old</name><ip address='%s' prefix='24'><tftp root='%s'/><dhcp><host mac='52:54:00:00:00:01' ip='%s'/><bootp file='pxelinux.0'/></dhcp></ip></network>",
		subnet.IP(1), root, subnet.IP(9)), "net-define")
	e.Virsh("net-start", "old")
	before := entries(t, e, "old")

	manifest := e.Run(layout.Bin+"/provider", "import", "--adopt", "--uri", e.URI(), "--namespace", e.Namespace, "--provider-config", e.Config)
	harness.Must(t, harness.Contains(manifest, "reservedOnly: true", "tftpRoot: "+root, "file: pxelinux.0"))
	e.Apply(manifest)
	network := &v1alpha1.Network{}
	network.Name = "old"
	e.WaitReady(network)
	want(t, "entries", entries(t, e, "old"), before)
	want(t, "pending changes", network.Status.AtProvider.PendingChanges, nil)

	domain := parked(e, "vm", network, "", subnet.IP(4))
	e.Create(domain)
	e.WaitReady(domain)
	e.Virsh("net-update", "old", "delete", "ip-dhcp-host", "<host mac='52:54:00:00:00:01'/>", "--live", "--config")
	e.Remove(domain)
	e.Eventually(func() error { return harness.Contains(strings.Join(entriesOf(e, "old"), "\n"), placeholderOf(subnet)) })
	e.Eventually(func() error {
		return harness.Contains(strings.Join(dnsmasqRanges(e, "old"), "\n"), subnet.IP(1)+" static")
	})
}
