//go:build e2e

package realhosts

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// snapshot copies a machine into the store's pool.
func (s store) snapshot(short string, of *v1alpha1.Domain) *v1alpha1.Snapshot {
	s.t.Helper()
	snapshot := s.Snapshot(short, of)
	snapshot.Spec.ForProvider.Pool = s.pool.Name
	s.Create(snapshot)
	return snapshot
}

func (s store) wantRestored(short string, from *v1alpha1.Snapshot, disk v1alpha1.SnapshotDiskName) {
	s.t.Helper()
	restored := s.Restored(short, s.pool.Name, from, disk)
	s.Create(restored)
	s.WaitReady(restored)
	s.wantContent(restored, imageSize)
}

func TestSnapshotUnderAppArmorAndOfLVM(t *testing.T) {
	g := newVolumeGroup(t)
	g.DeleteSnapshotsAtEnd()
	files := g.folder("files")
	domain := g.attach("db", g.ready("logical", g.image()), files.ready("overlay", overlayOf(files.add("base", g.image()))))

	own := g.Snapshot("own", domain)
	g.Create(own)
	g.WaitReason(own, v1alpha1.ReasonInvalid, "a snapshot's copies are files")
	running := files.snapshot("running", domain)
	g.WaitReady(running)
	g.wantRestored("logical-again", running, "disk0")
	files.wantRestored("overlay-again", running, "disk1")

	g.Update(domain, func() { domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped })
	g.WaitReady(domain)
	files.wantRestored("stopped-again", files.snapshot("stopped", domain), "disk0")
}

func TestSnapshotOfRBD(t *testing.T) {
	e := harness.NewOn(t, harness.CephHost(t))
	e.DeleteSnapshotsAtEnd()
	s := newStore(t, e, "ceph", v1alpha1.PoolParameters{Type: v1alpha1.PoolRBD, Source: &v1alpha1.PoolSource{
		Hosts: []v1alpha1.PoolHost{{Name: host.CephMonitor}}, Name: host.CephPool, Auth: login(e, host.CephUser, e.CephKey()),
	}})
	files, domain := s.folder("files"), s.attach("db", s.rbdImport("image"))
	files.wantRestored("again", files.snapshot("running", domain), "disk0")

	s.Update(domain, func() { domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped })
	s.WaitReady(domain)
	s.WaitReason(files.snapshot("stopped", domain), v1alpha1.ReasonWaitingForDependency, "only its running machine can copy it")
}
