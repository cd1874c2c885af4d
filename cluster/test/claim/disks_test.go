//go:build e2e

package claim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const (
	deleteDisk = "dataDisks: [{name: data, size: 1Mi, reclaimPolicy: Delete}]"
	retainDisk = "dataDisks: [{name: data, size: 1Mi, reclaimPolicy: Retain}]"
)

// stopped asks for a machine that needs no guest, in a team of its own, and waits until it is Ready.
func (p *platform) stopped(k kind, fields string) *machine {
	p.t.Helper()
	m := p.ask(k, p.team(), "web", "{powerState: Stopped, "+fields+"}")
	m.waitReady("Stopped")
	return m
}

// each runs a parallel subtest for both kinds.
func (p *platform) each(name string, test func(*testing.T, *platform, kind)) {
	for _, k := range []kind{virtualMachine, instance} {
		p.run(name+" "+k.Kind, func(t *testing.T, p *platform) { test(t, p, k) })
	}
}

func (p *platform) run(name string, test func(*testing.T, *platform)) {
	p.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, p.in(t))
	})
}

func (p *platform) hasVolume(name string) bool {
	return strings.Contains(p.Virsh("vol-list", p.SharedPool()), name)
}

func TestDataDisksThroughEditsAndDeletion(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)

	p.each("Retain takes effect beside a mistake", func(t *testing.T, p *platform, k kind) {
		m := p.stopped(k, deleteDisk)
		disk := m.volume("data-data").Name
		m.edit("{network: dflt, " + retainDisk + "}")
		m.waitReason("UnknownNetwork", `network "dflt"`)
		p.Eventually(m.tryDelete)
		p.WaitGone(m.object)
		equal(t, "whether the disk is kept", p.hasVolume(disk), true)
	})

	p.each("nothing overtakes Retain", func(t *testing.T, p *platform, k kind) {
		m := p.stopped(k, deleteDisk)
		disk := m.volume("data-data").Name
		resume := m.pause(m.object)
		m.edit("{" + retainDisk + "}")
		p.WantError(m.tryEdit("{dataDisks: []}"), "Retain is not in effect yet", "try again")
		p.WantError(m.tryDelete(), "dataDisks[data].reclaimPolicy", "try again")
		resume()
		p.Eventually(m.tryDelete)
		p.WaitGone(m.object)
		equal(t, "whether the disk is kept", p.hasVolume(disk), true)
	})

	p.run("a disk is removed and put back", func(t *testing.T, p *platform) {
		m := p.stopped(virtualMachine, deleteDisk)
		domain, volume := m.domain(), m.volume("data-data")
		// A paused Domain stands for a guest that does not let go of the disk.
		resume := m.pause(domain)
		m.edit("{dataDisks: []}")
		p.WaitFor(domain, "one disk", func() bool { return len(domain.Spec.ForProvider.Disks) == 1 })
		m.edit("{" + deleteDisk + "}")
		p.WaitFor(domain, "two disks", func() bool { return len(domain.Spec.ForProvider.Disks) == 2 })
		resume()
		m.waitReady("Stopped")
		equal(t, "the Volume's UID", m.volume("data-data").UID, volume.UID)
		equal(t, "the Volume's deletion", m.volume("data-data").DeletionTimestamp, nil)

		// Here the machine has let go, and a finalizer holds up the deletion.
		p.Update(volume, func() { volume.Finalizers = append(volume.Finalizers, "example.org/hold") })
		m.edit("{dataDisks: []}")
		p.WaitFor(volume, "its deletion", func() bool { return volume.DeletionTimestamp != nil })
		m.edit("{" + deleteDisk + "}")
		m.waitReason("Deleting", "dataDisks[data]")
		p.Update(volume, func() {
			volume.Finalizers = slices.DeleteFunc(volume.Finalizers, func(name string) bool { return name == "example.org/hold" })
		})
		m.waitReady("Stopped")
		equal(t, "whether there is a new disk", p.hasVolume(volume.Name), true)
	})

	p.each("a deletion says what it waits for", func(t *testing.T, p *platform, k kind) {
		m := p.stopped(k, deleteDisk)
		other := m.team.Name("other")
		p.VirshXML(fmt.Sprintf(`<domain type='qemu'><name>%s</name><memory>65536</memory><os><type>hvm</type></os>
			<devices><disk type='file'><source file='%s'/><target dev='vda'/></disk></devices></domain>`, other, m.volume("data-data").Status.AtProvider.Path), "define")
		t.Cleanup(func() { _, _ = p.TryVirsh("undefine", other) })
		harness.Must(t, m.tryDelete())
		p.wantPrivate(m.waitReason(v1alpha1.ReasonInUse, "dataDisks[data]: something on its host still uses it"), other)
		p.WantError(m.tryEdit("{"+retainDisk+"}"), "Retain comes too late")
		p.Virsh("undefine", other)
		p.WaitGone(m.object)
	})
}
