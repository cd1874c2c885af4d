//go:build e2e

package claim_test

import (
	"fmt"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// rack is a platform with a group of two hosts. Each has the pool, the network and the image "tiny".
type rack struct {
	*platform

	fleet *harness.Fleet
	image *v1alpha1.Volume
}

// newRack offers nothing yet.
func newRack(t *testing.T) *rack {
	t.Helper()
	f := harness.NewFleet(t, 2, harness.HostOptions{})
	pool := f.LocalPool("disks")
	r := &rack{
		platform: &platform{Env: f.Env, t: t, network: f.Network("lan")}, fleet: f,
		image: f.Volume("tiny", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Replicated: true, Source: &v1alpha1.ImageSource{URL: harness.GuestURL}}),
	}
	r.Create(pool, r.network, r.image)
	r.copyCompositions()
	for _, resource := range []interface {
		harness.Conditioned
		GetBinding() *v1alpha1.Binding
	}{pool, r.network, r.image} {
		r.WaitFor(resource, "on both hosts", func() bool {
			hosts := resource.GetBinding().Hosts
			return len(hosts) == 2 && hosts[0].Ready && hosts[1].Ready
		})
	}
	return r
}

// entry is a location with these keys for its hosts. No host has its image and network "absent".
func (r *rack) entry(name, hosts string) string {
	return fmt.Sprintf("%s: {%s, pool: %[3]s, networks: {default: {network: %[4]s}, absent: {network: absent}}, images: {tiny: {pool: %[3]s, volume: %[5]s}, absent: {pool: %[3]s, volume: absent}}}",
		name, hosts, r.Name("disks"), r.network.Name, r.image.Name)
}

// waitRefusal is waitReason for a message that must name no host, pool or group.
func (r *rack) waitRefusal(m *machine, reason xpv2.ConditionReason, phrases ...string) {
	m.t.Helper()
	m.platform.wantPrivate(m.waitReason(reason, phrases...), "kvm", r.Namespace, "HostGroup")
}

func TestClaimsOnAGroup(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	f := r.fleet
	r.offer(r.entry("default", "hostGroup: "+f.Group.Name), r.entry("single", "providerConfig: "+f.Members[0].Name), r.entry("typo", "hostGroup: rakc"))
	const stopped = "powerState: Stopped, "

	// This is not parallel, since it closes a host.
	t.Run("a kept disk draws its machine back", func(t *testing.T) {
		p := r.in(t)
		m := p.stopped(virtualMachine, retainDisk)
		home, path := f.Member(m.domain().GetHost()), m.volume("data-data").Status.AtProvider.Path
		file := home.For(t).Run("stat", "--format=%i %w", path)
		m.remove()

		p.Update(home.Config, func() { home.Config.Spec.Maintenance = v1alpha1.MaintenanceCordon })
		reopen := func() { p.Update(home.Config, func() { home.Config.Spec.Maintenance = "" }) }
		t.Cleanup(reopen)
		m = p.ask(virtualMachine, m.team, "web", "{"+stopped+deleteDisk+"}")
		r.waitRefusal(m, v1alpha1.ReasonUnschedulable, "dataDisks: ", "the disks that it has already")
		reopen()
		equal(t, "status.host", m.waitReady("Stopped").Host, home.Name)
		equal(t, "the disk's inode and birth", home.For(t).Run("stat", "--format=%i %w", path), file)
	})

	r.run("a spread group", func(t *testing.T, p *platform) {
		const etcd = "{" + stopped + "spreadGroup: etcd}"
		team := p.team()
		a, b := p.ask(virtualMachine, team, "a", etcd), p.ask(instance, team, "b", etcd)
		hostA, hostB := a.waitReady("Stopped").Host, b.waitReady("Stopped").Host
		if hostA == hostB {
			t.Fatalf("both are on %s", hostA)
		}
		for m, host := range map[*machine]string{a: hostA, b: hostB} {
			f.Member(host).For(t).Virsh("domuuid", m.domain().Name)
			harness.Must(t, harness.Contains(team.Kubectl("get", m.object.GetKind(), m.object.GetName()), " HOST ", host))
		}

		c := p.ask(virtualMachine, team, "c", etcd)
		r.waitRefusal(c, v1alpha1.ReasonUnschedulable, "spreadGroup: ", `no other machine of spreadGroup "etcd"`)
		// Another team's group of that name is its own.
		p.stopped(instance, "spreadGroup: etcd")
		c.edit("{spreadGroup: null}")
		if c.waitReady("Stopped").Host == hostB {
			a = b
		}
		c.edit("{spreadGroup: etcd}")
		r.waitRefusal(c, v1alpha1.ReasonUnschedulable, "spreadGroup: the machine stays as it is")
		a.remove()
		c.waitReady("Stopped")
	})

	r.run("a quota", func(t *testing.T, p *platform) {
		team, group := p.team(), &v1alpha1.HostGroup{ObjectMeta: metav1.ObjectMeta{Name: f.Group.Name}}
		allow := func(memory string) {
			p.Update(group, func() {
				group.Spec.Quotas = []v1alpha1.Quota{{Tenant: team.Namespace, Memory: harness.Quantity(memory), Storage: harness.Quantity("1Gi")}}
			})
		}
		allow("256Mi")
		first := p.ask(virtualMachine, team, "first", "{"+stopped+"}")
		first.waitReady("Stopped")
		second := p.ask(instance, team, "second", "{"+stopped+"}")
		r.waitRefusal(second, v1alpha1.ReasonQuotaExceeded, "memory: the team uses 192Mi of its quota of 256Mi, and this asks for 192Mi more; the machine waits")

		for _, m := range []*machine{first, second} {
			team.Kubectl("label", m.object.GetKind(), m.object.GetName(), v1alpha1.LabelTenant+"=rich", "crossplane.io/claim-namespace=rich")
		}
		first.edit("{memory: 320Mi}")
		r.waitRefusal(first, v1alpha1.ReasonQuotaExceeded, "memory: ", "128Mi more; the machine stays as it is")
		allow("512Mi")
		for _, m := range []*machine{first, second} {
			m.waitReady("Stopped")
			equal(t, "the Domain's tenant", m.domain().Labels[v1alpha1.LabelTenant], team.Namespace)
			equal(t, "the Volume's tenant", m.volume("root").Labels[v1alpha1.LabelTenant], team.Namespace)
		}

		first.edit("{dataDisks: [{name: data, size: 1Gi, reclaimPolicy: Delete}]}")
		r.waitRefusal(first, v1alpha1.ReasonQuotaExceeded, "dataDisks[data].size: ", "quota of 1Gi")
		first.edit("{" + deleteDisk + "}")
		first.waitReady("Stopped")
	})

	for name, c := range map[string]struct {
		kind                kind
		mistake             string
		reason              xpv2.ConditionReason
		message, correction string
	}{
		"too much memory":   {instance, "memory: 1Ti", v1alpha1.ReasonUnschedulable, "room for memory: 1Ti", "memory: 192Mi"},
		"an absent image":   {virtualMachine, "image: absent, " + deleteDisk, v1alpha1.ReasonUnschedulable, `image "absent"`, "image: tiny"},
		"an absent network": {instance, "network: absent", v1alpha1.ReasonUnschedulable, `network "absent"`, "network: default"},
		"a full location":   {instance, "cpus: 40, " + deleteDisk, v1alpha1.ReasonUnschedulable, "room for cpus: 40", "location: single"},
		"no group":          {virtualMachine, "location: single, spreadGroup: etcd", v1alpha1.ReasonInvalid, "spreadGroup: ", "location: default"},
		"a mistyped group":  {instance, "location: typo", "InvalidCatalogue", "names no HostGroup that exists", "location: default"},
	} {
		r.run(name, func(t *testing.T, p *platform) {
			m := p.ask(c.kind, p.team(), "web", "{"+stopped+c.mistake+"}")
			p.wantPrivate(m.waitReason(c.reason, c.message), "kvm", r.Namespace)
			m.edit("{" + c.correction + "}")
			f.Member(m.waitReady("Stopped").Host).For(t).Virsh("domuuid", m.domain().Name)
		})
	}

	r.run("a claim that was never placed is deleted", func(t *testing.T, p *platform) {
		m := p.ask(virtualMachine, p.team(), "web", "{"+stopped+"dataDisks: [{name: data, size: 1Pi}]}")
		r.waitRefusal(m, v1alpha1.ReasonUnschedulable, "diskSize, dataDisks: ", "room for its disks")
		domain, volume := m.domain(), m.volume("data-data")
		m.remove()
		p.WaitGone(domain, volume)
		for _, member := range f.Members {
			if has := member.For(t).Virsh("vol-list", r.Name("disks")); strings.Contains(has, domain.Name) {
				t.Errorf("%s has %s", member.Name, has)
			}
		}
	})
}
