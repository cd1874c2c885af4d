//go:build e2e

// Package fleet tests HostGroups on several real hosts.
package fleet

import (
	"slices"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// rack is a fleet with a pool on every host.
type rack struct {
	*harness.Fleet
	t    *testing.T
	pool *v1alpha1.Pool
}

func newRack(t *testing.T, hosts int) *rack {
	t.Helper()
	r := &rack{Fleet: harness.NewFleet(t, hosts, harness.HostOptions{}), t: t}
	r.pool = r.LocalPool("disks")
	r.Create(r.pool)
	r.WaitFor(r.pool, "to be on every host", func() bool {
		return len(r.pool.Status.Hosts) == hosts && !slices.ContainsFunc(r.pool.Status.Hosts, func(h v1alpha1.Replica) bool { return !h.Ready })
	})
	return r
}

// disk is a blank volume in the rack's pool.
func (r *rack) disk(short, capacity string) *v1alpha1.Volume {
	return r.Volume(short, v1alpha1.VolumeParameters{PoolRef: harness.Ref(r.pool), Capacity: harness.Quantity(capacity)})
}

// machine is a stopped Domain.
func (r *rack) machine(short, memory string, disks ...*v1alpha1.Volume) *v1alpha1.Domain {
	d := r.Domain(short)
	spec := &d.Spec.ForProvider
	spec.PowerState, spec.Memory = v1alpha1.PowerStopped, harness.Quantity(memory)
	for _, disk := range disks {
		spec.Disks = append(spec.Disks, v1alpha1.Disk{Name: disk.Name, VolumeRef: harness.Ref(disk)})
	}
	return d
}

func placedWith(d *v1alpha1.Domain, placement v1alpha1.Placement) *v1alpha1.Domain {
	d.Spec.ForProvider.Placement = &placement
	return d
}

// waitOn waits until a Domain is Ready, and checks that the member, and no other, has it.
func (r *rack) waitOn(d *v1alpha1.Domain, want *harness.Member) {
	r.t.Helper()
	r.WaitReady(d)
	if d.GetHost() != want.Name {
		r.t.Fatalf("%s is on %q, want %s", d.Name, d.GetHost(), want.Name)
	}
	for _, m := range r.Members {
		if has := slices.Contains(m.Domains(), d.Name); has != (m == want) {
			r.t.Fatalf("%s has %s: %t", m.Name, d.Name, has)
		}
	}
}

// edit changes a member's config.
func (r *rack) edit(m *harness.Member, change func(*v1alpha1.ClusterProviderConfig)) {
	r.t.Helper()
	r.Update(m.Config, func() { change(m.Config) })
}

func (r *rack) allow(m *harness.Member, memory string) {
	r.t.Helper()
	r.edit(m, func(c *v1alpha1.ClusterProviderConfig) { c.Spec.Allocatable.Memory = harness.Quantity(memory) })
}

// defineForeign defines a stopped domain as an administrator would.
func defineForeign(m *harness.Member, name, mebibytes string) {
	m.VirshXML("<domain type='qemu'><name>"+name+"</name><memory unit='MiB'>"+mebibytes+"</memory><os><type>hvm</type></os></domain>", "define")
}
