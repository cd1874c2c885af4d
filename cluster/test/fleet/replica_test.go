//go:build e2e

package fleet_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func (s replicaSite) addDNSRecord(lan *v1alpha1.Network, name string) {
	s.t.Helper()
	s.Update(lan, func() {
		lan.Spec.ForProvider.DNS = &v1alpha1.NetworkDNS{TXT: []v1alpha1.DNSText{{Name: v1alpha1.DNSName(name), Value: "x"}}}
	})
}

func hasDNSRecord(m *harness.Member, lan *v1alpha1.Network, name string) bool {
	return strings.Contains(m.Virsh("net-dumpxml", lan.Name), "name='"+name+"'")
}

func TestReplicasAreOnEveryHostAsDeclared(t *testing.T) {
	t.Parallel()
	s := newReplicaSite(t, 3)
	a, b, c := s.Members[0], s.Members[1], s.Members[2]
	content := replicaContent(1, 8)
	source := newReplicaSource(t, content)
	lan, image := s.Network("lan"), s.image("image", source.url)
	s.Create(lan, image)
	s.waitEverywhere(lan, image)
	s.wantContent(image, content, a, b, c)
	for _, m := range s.Members {
		if kibibytes, _ := strconv.Atoi(strings.Fields(m.Run("du", "-k", s.path(image)))[0]); kibibytes > 6<<10 {
			t.Errorf("4Mi of data take %dKi on %s", kibibytes, m.Name)
		}
	}

	s.run("an edit reaches all", func(s replicaSite) {
		s.addDNSRecord(lan, "edited")
		s.Update(s.pool, func() { s.pool.Spec.ForProvider.Autostart = new(false) })
		s.waitEverywhere(lan, s.pool)
		for _, m := range s.Members {
			if autostarts := m.Virsh("pool-list", "--autostart", "--name"); autostarts != "" || !hasDNSRecord(m, lan, "edited") {
				s.t.Errorf("%s lacks the DNS record, or starts the pool %q", m.Name, autostarts)
			}
		}
	})

	s.run("drift is repaired where it is", func(s replicaSite) {
		before := s.On(a).MutatingCalls()
		b.Virsh("net-destroy", lan.Name)
		c.Virsh("pool-destroy", s.pool.Name)
		s.Eventually(func() error {
			return harness.Contains(b.Virsh("net-list", "--name")+c.Virsh("pool-list", "--name"), lan.Name, s.pool.Name)
		})
		s.waitEverywhere(lan, s.pool, image)
		if calls := s.On(a).MutatingCalls() - before; calls != 0 {
			s.t.Errorf("a host that had no drift got %d mutating calls", calls)
		}
	})

	s.run("a copy that was deleted is made again", func(s replicaSite) {
		b.Virsh("vol-delete", "--pool", s.pool.Name, image.Name)
		s.Reconcile(1, image)
		s.Eventually(func() error { return harness.Contains(s.sumOn(b, image), s.sumOn(a, image)) })
		s.waitEverywhere(image)
	})

	s.run("but not under an overlay", func(s replicaSite) {
		overlay := s.overlayOn(c, "overlay", image)
		s.Create(overlay)
		s.WaitReady(overlay)
		c.Virsh("vol-delete", "--pool", s.pool.Name, image.Name)
		s.Reconcile(1, image)
		s.waitOn(c, image, v1alpha1.ReasonLost, "as from another host")
		s.WaitReady(image)
		s.Remove(overlay)
		s.waitEverywhere(image)
		s.wantContent(image, content, c)
	})

	s.run("it is never a writable disk", func(s replicaSite) {
		byRef, byName := v1alpha1.Disk{VolumeRef: harness.Ref(image)}, v1alpha1.Disk{Volume: &v1alpha1.VolumeName{Pool: s.pool.Name, Name: image.Name}}
		domains := []*v1alpha1.Domain{stoppedWithDisk(s.Env, "group", byRef), stoppedWithDisk(s.On(a), "ref", byRef), stoppedWithDisk(s.On(b), "name", byName)}
		for _, domain := range domains {
			s.Create(domain)
		}
		for _, domain := range domains {
			s.WaitReason(domain, v1alpha1.ReasonInvalid, "is replicated", "readOnly")
			s.Update(domain, func() { domain.Spec.ForProvider.Disks[0].ReadOnly = new(true) })
			s.WaitReady(domain)
			s.Remove(domain)
		}
	})

	s.run("it does not grow", func(s replicaSite) {
		s.WantError(s.TryUpdate(image, func() { image.Spec.ForProvider.Capacity = harness.Quantity("16Mi") }), "cannot grow")
		image.Spec.ForProvider.Capacity = nil
	})

	s.run("a pause holds on all", func(s replicaSite) {
		pause := func(value string) {
			s.Update(lan, func() { meta.AddAnnotations(lan, map[string]string{meta.AnnotationKeyReconciliationPaused: value}) })
		}
		pause("true")
		s.WaitFor(lan, "paused", func() bool { return lan.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcilePaused })
		s.addDNSRecord(lan, "paused")
		b.Virsh("net-destroy", lan.Name)
		// Another network goes through the same queues and hosts meanwhile.
		other := s.Network("other")
		s.Create(other)
		s.waitEverywhere(other)
		if hasDNSRecord(a, lan, "paused") || strings.Contains(b.Virsh("net-list", "--name"), lan.Name) {
			s.t.Error("the paused network was changed")
		}
		pause("false")
		s.waitEverywhere(lan)
		if !hasDNSRecord(b, lan, "paused") {
			s.t.Error("the edit was lost")
		}
		s.Remove(other)
	})

	s.run("observing makes nothing", func(s replicaSite) {
		byHand := s.Network("by-hand")
		byHand.Spec.ManagementPolicies, byHand.Spec.ForProvider = xpv2.ManagementPolicies{xpv2.ManagementActionObserve}, v1alpha1.NetworkParameters{}
		b.VirshXML(fmt.Sprintf("<network><name>%s</name></network>", byHand.Name), "net-define")
		b.Virsh("net-start", byHand.Name)
		before := s.MutatingCalls()
		s.Create(byHand)
		s.waitReadyOn(b, byHand)
		s.waitOn(a, byHand, v1alpha1.ReasonWaitingForDependency, "do not allow Create")
		s.WaitReady(byHand)
		s.Remove(byHand)
		if calls := s.MutatingCalls() - before; calls != 0 {
			s.t.Errorf("got %d mutating calls", calls)
		}
		b.Virsh("net-destroy", byHand.Name)
		b.Virsh("net-undefine", byHand.Name)
	})

	s.run("kept copies are taken back", func(s replicaSite) {
		id := image.Status.AtProvider.ContentID
		s.Update(image, func() { image.Spec.ManagementPolicies = keepReplicas })
		s.Remove(image)
		s.wantContent(image, content, a, b, c)
		image = s.image("image", source.url)
		s.Create(image)
		s.waitEverywhere(image)
		if got := image.Status.AtProvider.ContentID; got != id || id == "" {
			s.t.Errorf("the content ID was %q, and is %q", id, got)
		}
	})

	s.run("deletion waits only where there is a user", func(s replicaSite) {
		overlay := s.overlayOn(b, "user", image)
		domain := stoppedWithDisk(s.On(b), "user", v1alpha1.Disk{VolumeRef: harness.Ref(overlay)})
		domain.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", NetworkRef: harness.Ref(lan)}}
		s.Create(overlay, domain)
		s.WaitReady(domain)
		s.Delete(image, lan, s.pool)
		s.WaitReason(image, v1alpha1.ReasonInUse, "on "+b.Name, overlay.Name)
		s.WaitReason(lan, v1alpha1.ReasonInUse, "on "+b.Name, domain.Name)
		s.WaitReason(s.pool, v1alpha1.ReasonInUse, b.Name)
		waitEmpty := func(m *harness.Member) {
			s.Eventually(func() error {
				if left := m.Virsh("net-list", "--all") + m.Virsh("pool-list", "--all") + m.Virsh("secret-list"); strings.Contains(left, s.Namespace) || s.hasRecord(m, image) {
					return fmt.Errorf("%s still has: %s", m.Name, left)
				}
				return nil
			})
		}
		waitEmpty(a)
		waitEmpty(c)
		s.wantContent(image, content, b)
		s.Remove(domain, overlay)
		s.WaitGone(image, lan, s.pool)
		waitEmpty(b)
		s.wantNoTrace(image, a, b, c)
	})
	source.wantRequests(t, 1)
}

var keepReplicas = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}

func TestReplicasOnAHostThatIsDownOrClosedCatchUp(t *testing.T) {
	t.Parallel()
	s := newReplicaSite(t, 3)
	a, down, closed := s.Members[0], s.Members[1], s.Members[2]
	down.StopDaemon()
	allow := func(namespace v1alpha1.AllowedNamespace) {
		s.Update(closed.Config, func() { closed.Config.Spec.AllowedNamespaces = []v1alpha1.AllowedNamespace{namespace} })
	}
	allow("others")
	s.waitOn(closed, s.pool, v1alpha1.ReasonInvalid, "not open to the namespace")

	content := replicaContent(1, 4)
	source := newReplicaSource(t, content)
	lan, image := s.Network("lan"), s.image("image", source.url)
	s.Create(lan, image)
	for _, r := range []replicated{s.pool, lan, image} {
		s.waitReadyOn(a, r)
		s.waitOn(down, r, v1alpha1.ReasonHostUnreachable)
		s.waitOn(closed, r, v1alpha1.ReasonInvalid, "not open to the namespace")
		s.WaitReady(r)
		harness.Must(t, harness.Contains(r.GetCondition(xpv2.TypeReady).Message, down.Name, closed.Name))
	}
	s.wantNoTrace(image, closed)
	if networks := closed.Virsh("net-list", "--all", "--name"); strings.Contains(networks, lan.Name) {
		t.Errorf("the closed host has the networks %q", networks)
	}

	// Status now has the figures of a host that has never seen the content.
	id := image.Status.AtProvider.ContentID
	a.StopDaemon()
	s.waitOn(a, image, v1alpha1.ReasonHostUnreachable)
	if got := image.Status.AtProvider.ContentID; got != id || id == "" {
		t.Errorf("the content ID was %q, and is %q while its host is down", id, got)
	}

	a.StartDaemon()
	down.StartDaemon()
	allow(v1alpha1.AllNamespaces)
	s.waitEverywhere(s.pool, lan, image)
	s.wantContent(image, content, s.Members...)
	source.wantRequests(t, 1)
}

func TestReplicasBeginWithWhatOneHostHas(t *testing.T) {
	t.Parallel()
	f := harness.NewFleet(t, 2, harness.HostOptions{})
	old, other := f.Members[0], f.Members[1]
	s, alone := replicaSite{Fleet: f, t: t, pool: f.LocalPool("pool")}, f.On(old)
	content := replicaContent(1, 4)
	source := newReplicaSource(t, content)
	lan, image, disk := alone.Network("lan"), s.image("image", source.url), s.image("disk", source.url)
	s.pool.Spec.ManagedResourceSpec = alone.Spec()
	for _, v := range []*v1alpha1.Volume{image, disk} {
		v.Spec.ManagedResourceSpec, v.Spec.ForProvider.Replicated = alone.Spec(), false
	}
	overlay, writer := s.overlayOn(old, "overlay", image), stoppedWithDisk(alone, "writer", v1alpha1.Disk{VolumeRef: harness.Ref(disk)})
	s.Create(s.pool, lan, image, disk, overlay, writer)
	s.WaitReady(s.pool, lan, image, disk, overlay, writer)
	source.content.Store(new(replicaContent(2, 4)))

	before, group := alone.MutatingCalls(), f.Spec().ProviderConfigReference
	s.Update(s.pool, func() { s.pool.Spec.ProviderConfigReference = group })
	s.Update(lan, func() { lan.Spec.ProviderConfigReference = group })
	for _, v := range []*v1alpha1.Volume{image, disk} {
		s.Update(v, func() { v.Spec.ProviderConfigReference, v.Spec.ForProvider.Replicated = group, true })
	}
	s.waitEverywhere(s.pool, lan, image)
	s.wantContent(image, content, old, other)
	s.WaitReason(disk, v1alpha1.ReasonInvalid, "writable disk of domain "+writer.Name, "readOnly")
	s.waitOn(other, disk, v1alpha1.ReasonWaitingForDependency, "see its state on "+old.Name)
	s.Reconcile(1, overlay, writer)
	s.WaitReady(overlay, writer)
	if calls := alone.MutatingCalls() - before; calls != 0 {
		t.Errorf("joining made %d mutating calls to the host that had everything", calls)
	}

	// The machine that had the disk first keeps it.
	s.Update(writer, func() { writer.Spec.ForProvider.Memory = harness.Quantity("256Mi") })
	s.WaitReady(writer)
	s.wantNoTrace(disk, other)
	s.Remove(writer)
	s.waitEverywhere(disk)
	s.wantContent(disk, content, other)
	source.wantRequests(t, 2)

	// Its record says nothing of replication.
	byName := stoppedWithDisk(alone, "by-name", v1alpha1.Disk{Volume: &v1alpha1.VolumeName{Pool: s.pool.Name, Name: disk.Name}})
	s.Create(byName)
	s.WaitReason(byName, v1alpha1.ReasonInvalid, "is replicated")
}
