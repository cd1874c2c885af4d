//go:build e2e

package snapshot

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// onGroup takes a snapshot of a machine on the second host of two.
func onGroup(t *testing.T) (*site, *harness.Fleet, *v1alpha1.Snapshot) {
	t.Helper()
	f := harness.NewFleet(t, 2, harness.HostOptions{})
	f.DeleteSnapshotsAtEnd()
	s := &site{Env: f.On(f.Members[1]), t: t, pool: f.LocalPool("pool")}
	data := f.Volume("data", v1alpha1.VolumeParameters{Pool: s.pool.Name, Capacity: harness.Quantity("8Mi")})
	db := pinned(f, "db", f.Members[1], data)
	f.Create(s.pool, data, db)
	f.WaitReady(data, db)
	s.fill(data, 1, "1M")
	snapshot := f.Snapshot("snap", db)
	_, snapshot.Spec.ForProvider.Export = f.S3()
	want(t, "the snapshot's host", s.take(snapshot).Status.AtProvider.Host, f.Members[1].Name)
	f.Remove(db, data)
	return s, f, snapshot
}

func pinned(f *harness.Fleet, short string, to *harness.Member, disk *v1alpha1.Volume) *v1alpha1.Domain {
	d := f.Guest(short, disk)
	d.Spec.ForProvider.PowerState, d.Spec.ForProvider.Placement = v1alpha1.PowerStopped, &v1alpha1.Placement{Host: v1alpha1.HostName(to.Name)}
	return d
}

func TestSnapshotIsRestoredOnAnotherHost(t *testing.T) {
	t.Parallel()
	s, f, snapshot := onGroup(t)
	other := f.Members[0]

	// A cluster that is rebuilt finds the snapshot, although its machine is gone.
	taken := snapshot.Status.AtProvider.Disks[0]
	f.Kubectl("patch", "snapshot", snapshot.Name, "--type=merge", "--patch", `{"spec": {"managementPolicies": ["Observe"]}}`)
	f.Remove(snapshot)
	snapshot = &v1alpha1.Snapshot{ObjectMeta: f.Meta("snap"), Spec: v1alpha1.SnapshotSpec{ManagedResourceSpec: f.Spec(), ForProvider: snapshot.Spec.ForProvider}}
	// While its host is down, it is not taken anew elsewhere. The list that says so comes from the host, and not from the deletion.
	config := f.Members[1].Config
	f.Kubectl("patch", "clusterproviderconfig", config.Name, "--subresource=status", "--type=merge", "--patch", `{"status": {"unclaimed": null, "unclaimedCount": null, "surveyedFor": null}}`)
	f.WaitFor(config, "the snapshot listed", func() bool {
		return config.Status.SurveyedFor != "" && len(config.Status.Unclaimed) == 1 && config.Status.Unclaimed[0].Kind == "Snapshot"
	})
	f.Members[1].StopDaemon()
	f.WaitReason(config, v1alpha1.ReasonHostUnreachable)
	f.Create(snapshot)
	f.WaitReason(snapshot, v1alpha1.ReasonHostUnreachable, "may be on "+config.Name)
	f.Members[1].StartDaemon()
	f.WaitReady(snapshot)
	want(t, "the copy", snapshot.Status.AtProvider.Disks[0], taken)
	f.WaitFor(config, "nothing unclaimed", func() bool { return config.Status.UnclaimedCount == 0 })

	s.setSecret("accessKeyID", "nobody")
	direct := f.On(other).Restored("direct", s.pool.Name, snapshot, "root")
	direct.Spec.ForProvider.Format, direct.Spec.ForProvider.Capacity = "raw", harness.Quantity("16Mi")
	f.Create(direct)
	f.WaitReady(direct)
	wantFilled(t, other.Host, direct, 1, "1M")
	want(t, "the capacity", direct.Status.AtProvider.Capacity, "16Mi")

	everywhere := f.Restored("everywhere", s.pool.Name, snapshot, "root")
	everywhere.Spec.ForProvider.Replicated = true
	f.Create(everywhere)
	f.WaitFor(everywhere, "on both hosts", func() bool {
		hosts := everywhere.Status.Hosts
		return len(hosts) == 2 && hosts[0].Ready && hosts[1].Ready
	})
	for _, m := range f.Members {
		wantFilled(t, m.Host, everywhere, 1, "1M")
	}

	f.S3()
	f.Members[1].StopDaemon()
	exported := f.On(other).Restored("exported", s.pool.Name, snapshot, "root")
	f.Create(exported)
	f.WaitReady(exported)
	wantFilled(t, other.Host, exported, 1, "1M")
}
