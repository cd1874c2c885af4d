//go:build e2e

package claim_test

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// wantPrivate checks that a claim's message has none of the provider's words, nothing of the host, and none of the further names.
func (p *platform) wantPrivate(message string, names ...string) {
	p.t.Helper()
	for _, word := range append(names, "virsh", "capacity", "backingStore", "interfaces", "://", "/var", "/run", p.Machine.Name, p.network.Name) {
		if strings.Contains(message, word) {
			p.t.Errorf("the message shows %q: %s", word, message)
		}
	}
}

func TestAMistakeIsNamedAndItsCorrectionAccepted(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.offer(
		strings.Replace(p.location("default"), "images: {", "images: {absent: {pool: "+p.SharedPool()+", volume: absent, firmware: efi}, ", 1),
		strings.Replace(p.location("closed"), "providerConfig: "+p.Config, "providerConfig: none", 1))

	for name, c := range map[string]struct {
		kind       kind
		mistake    string
		reason     string
		message    string
		correction string
	}{
		"unknown image":    {virtualMachine, "image: tinny", "UnknownImage", "choose one of [absent tiny]", "image: tiny"},
		"absent image":     {virtualMachine, "image: absent, " + deleteDisk, "WaitingForDependency", `image "absent" is not available`, "image: tiny"},
		"unknown location": {instance, "location: moon", "UnknownLocation", "choose one of [closed default]", "location: default"},
		"closed location":  {instance, "location: closed, " + deleteDisk, "WaitingForDependency", `location "closed"`, "location: default"},
		"small diskSize":   {virtualMachine, "diskSize: 1Mi", "Invalid", `diskSize: 1Mi is less than the`, "diskSize: null"},
		"foreign address":  {instance, "address: 198.51.100.7", "Invalid", "address: 198.51.100.7 is not", "address: null"},
	} {
		p.run(name, func(t *testing.T, p *platform) {
			m := p.ask(c.kind, p.team(), "web", "{powerState: Stopped, "+c.mistake+"}")
			s := m.waitStatus("to name the mistake", func(s status) bool {
				return string(s.GetCondition("MachineReady").Reason) == c.reason
			})
			message := s.GetCondition("MachineReady").Message
			if p.wantPrivate(message); !strings.Contains(message, c.message) {
				t.Errorf("the message %q lacks %q", message, c.message)
			}
			m.edit("{" + c.correction + "}")
			m.waitReady("Stopped")
			p.WantError(m.tryEdit("{image: absent}"), "image is immutable")
			p.WantError(m.tryEdit("{location: closed}"), "location is immutable")
		})
	}

	p.run("a size that the disk never got", func(t *testing.T, p *platform) {
		m := p.stopped(virtualMachine, deleteDisk)
		m.edit("{diskSize: 1Mi}")
		p.wantPrivate(m.waitReason(v1alpha1.ReasonInvalid, "diskSize: the disk has", "raise it"))
		m.edit("{diskSize: 1Gi}")
		m.waitReady("Stopped")
		p.WantError(m.tryEdit("{diskSize: 900Mi}"), "cannot shrink")
		p.WantError(m.tryEdit("{diskSize: null}"), "cannot be removed")

		// A paused Volume stands for one that cannot grow.
		volume := m.volume("data-data")
		resume := m.pause(volume)
		m.edit("{dataDisks: [{name: data, size: 2Ti, reclaimPolicy: Delete}]}")
		p.WaitFor(volume, "the larger size", func() bool { return volume.Spec.ForProvider.Capacity.String() == "2Ti" })
		m.edit("{dataDisks: [{name: data, size: 2Mi, reclaimPolicy: Delete}]}")
		p.WaitFor(volume, "the smaller size", func() bool { size := volume.Spec.ForProvider.Capacity; return size != nil && size.String() == "2Mi" })
		resume()
		m.waitReady("Stopped")
		equal(t, "the disk's size", m.volume("data-data").Status.AtProvider.Capacity, "2Mi")
	})

	p.run("another team's address", func(t *testing.T, p *platform) {
		address := "address: " + p.subnet.IP(10)
		holder := p.stopped(virtualMachine, address)
		m := p.ask(virtualMachine, p.team(), "late", "{powerState: Stopped, "+address+"}")
		message := m.waitReason(v1alpha1.ReasonConflict)
		if p.wantPrivate(message, holder.team.Namespace, "52:54"); !strings.Contains(message, address+" is taken") {
			t.Errorf("the message %q does not name the address", message)
		}
		m.edit("{address: " + p.subnet.IP(11) + "}")
		m.waitReady("Stopped")
	})
}

func TestAClaimSaysThatItsHostIsDownAndNotWhereItIs(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	m := p.stopped(virtualMachine, "")
	p.StopDaemon()
	defer p.StartDaemon()
	p.wantPrivate(m.waitReason(v1alpha1.ReasonHostUnreachable), p.URI())
	if err := m.tryDelete(); err != nil {
		t.Fatal(err)
	}
	p.wantPrivate(m.waitReason(v1alpha1.ReasonHostUnreachable, "machine: its host does not answer"), p.URI())
}
