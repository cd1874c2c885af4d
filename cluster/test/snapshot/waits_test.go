//go:build e2e

package snapshot

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestDeletionAndStartWaitForASnapshot(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db, _ := slowMachine(s)
	snapshot := s.Snapshot("snap", db)
	hurry := g.crawl(s, snapshot, "vda")
	s.Delete(db)
	s.WaitReason(db, v1alpha1.ReasonInUse, "being copied by Snapshot", snapshot.Name)
	hurry()
	s.WaitReady(snapshot)
	s.WaitGone(db)

	off := s.machine("off", false, s.disk("other", "qcow2", "8Mi", 1))
	stopped, held := s.Snapshot("stopped", off), g.after(cloneVolume)
	s.Create(stopped)
	held.wait(s)
	s.Update(off, func() { off.Spec.ForProvider.PowerState = v1alpha1.PowerRunning })
	s.WaitReason(off, v1alpha1.ReasonInUse, "is started after that")
	held.release()
	s.WaitReady(stopped, off)
	want(t, "the consistency", stopped.Status.AtProvider.Consistency, v1alpha1.ConsistencyStopped)
}

func TestMoveWaitsForASnapshot(t *testing.T) {
	t.Parallel()
	r := harness.NewRack(t, harness.HostOptions{}, harness.HostOptions{})
	r.DeleteSnapshotsAtEnd()
	from, to := r.Members[0], r.Members[1]
	s, g := &site{Env: r.On(from), t: t, pool: r.Local}, newGate(t, from.Host)
	r.Configure(from, func(c *v1alpha1.ClusterProviderConfigSpec) { c.URI = g.uri })
	t.Cleanup(func() { r.Configure(from, func(c *v1alpha1.ClusterProviderConfigSpec) { c.URI = from.URI() }) })
	r.WaitReady(from.Config)
	data := r.Volume("data", v1alpha1.VolumeParameters{Pool: r.Local.Name, Capacity: harness.Quantity("8Mi")})
	db := pinned(r.Fleet, "db", from, data)
	r.Create(data, db)
	r.WaitReady(db)

	before, held := r.Snapshot("before", db), g.after(cloneVolume)
	r.Create(before)
	held.wait(s)
	r.Update(db, func() { db.Spec.ForProvider.Placement.Host = v1alpha1.HostName(to.Name) })
	r.WaitCondition(db, v1alpha1.TypeMoving, corev1.ConditionFalse, "being copied by Snapshot")
	held.release()
	r.WaitFor(db, "moving", func() bool { return db.Status.AtProvider.Move != nil || db.GetHost() == to.Name })
	after := s.take(r.Snapshot("after", db))
	r.WaitReady(before)
	want(t, "the hosts of the snapshots", before.GetHost()+" "+after.GetHost(), from.Name+" "+to.Name)
}

func TestRestoredDiskGoesWithItsMachine(t *testing.T) {
	t.Parallel()
	s, f, snapshot := onGroup(t)
	restored := f.Restored("restored", s.pool.Name, snapshot, "root")
	db := pinned(f, "again", f.Members[0], restored)
	f.Create(restored, db)
	f.WaitReady(restored, db)
	wantFilled(t, f.Members[0].Host, restored, 1, "1M")
}
