//go:build e2e

package snapshot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestRunningGuestIsCopiedAtOneInstant(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	db := s.counter()
	disksBefore := s.DomainXML(db.Name).Devices.Disks

	// Only a freeze gets this out of the guest's cache in time.
	s.InGuest(db.Name, "echo not yet on the disk >/mnt/note")
	frozen := s.take(s.Snapshot("frozen", db))
	want(t, "the consistency", frozen.Status.AtProvider.Consistency, v1alpha1.ConsistencyFileSystem)
	want(t, "frozen afterwards", s.isFrozen(db), false)
	if names := diskNames(frozen); !strings.HasPrefix(names, "root=") || !strings.HasSuffix(names, " a=8Mi b=8Mi files=16Mi") {
		t.Errorf("the disks are %s", names)
	}
	s.wantOneInstant(frozen)
	harness.Must(t, harness.Contains(s.text(s.restore("files-again", frozen, "files")), "not yet on the disk"))
	root := s.restore("root-again", frozen, "root")
	want(t, "the restored root's base", root.Status.AtProvider.BackingStore, "")
	s.Run("qemu-img", "compare", "-U", root.Status.AtProvider.Path, disksBefore[0].Source.File.File)

	// These two are applied at once, and take turns.
	unfrozen, some := s.Snapshot("unfrozen", db), s.Snapshot("some", db)
	unfrozen.Spec.ForProvider.Quiesce = v1alpha1.QuiesceNever
	some.Spec.ForProvider.Disks, some.Spec.ForProvider.Quiesce = []v1alpha1.SnapshotDiskName{"vdc", "a"}, v1alpha1.QuiesceRequired
	s.Create(unfrozen, some)
	s.WaitReady(unfrozen, some)
	want(t, "the consistency with quiesce: Never", unfrozen.Status.AtProvider.Consistency, v1alpha1.ConsistencyCrash)
	want(t, "the chosen disks", diskNames(some), "b=8Mi a=8Mi")
	s.wantOneInstant(unfrozen)

	// Another tool's freeze is not this snapshot's to count on, or to end.
	s.Virsh("domfsfreeze", db.Name)
	want(t, "the consistency beside another tool", s.take(s.Snapshot("beside", db)).Status.AtProvider.Consistency, v1alpha1.ConsistencyCrash)
	want(t, "frozen by the other tool", s.isFrozen(db), true)
	s.Virsh("domfsthaw", db.Name)

	s.InGuest(db.Name, "umount /mnt")
	want(t, "the consistency with nothing mounted", s.take(s.Snapshot("unmounted", db)).Status.AtProvider.Consistency, v1alpha1.ConsistencyCrash)
	if diff := cmp.Diff(disksBefore, s.DomainXML(db.Name).Devices.Disks); diff != "" {
		t.Errorf("the machine's disks have changed: %s", diff)
	}
}

func TestEveryKindOfDiskIsCopied(t *testing.T) {
	t.Parallel()
	for consistency, running := range map[v1alpha1.Consistency]bool{v1alpha1.ConsistencyCrash: true, v1alpha1.ConsistencyStopped: false} {
		t.Run(string(consistency), func(t *testing.T) {
			t.Parallel()
			device := harness.LoopDevice(t, 8<<20)
			s := newSite(t, harness.New(t))
			base := s.disk("base", "qcow2", "8Mi", 1)
			overlay := s.Volume("overlay", v1alpha1.VolumeParameters{Pool: s.pool.Name, BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)}})
			s.Create(overlay)
			s.WaitReady(overlay)
			raw := s.disk("raw", "raw", "8Mi", 2)
			db := s.machine("db", false, overlay, raw)

			// libvirt lists a link to a device as a block volume.
			s.Run("qemu-io", "-f", "raw", "-c", "write -P 3 0 1M", device)
			s.Run("ln", "-s", device, s.pool.Spec.ForProvider.Path+"/device")
			s.Virsh("pool-refresh", s.pool.Name)
			s.Virsh("attach-disk", db.Name, s.pool.Spec.ForProvider.Path+"/device", "vdz", "--sourcetype", "block", "--subdriver", "raw", "--config")
			s.Update(db, func() { db.Spec.ForProvider.PowerState = power(running) })
			s.WaitReady(db)

			snapshot := s.take(s.Snapshot("snap", db))
			want(t, "the consistency", snapshot.Status.AtProvider.Consistency, consistency)
			want(t, "the disks", diskNames(snapshot), "overlay=8Mi raw=8Mi vdz=8Mi")

			// The snapshot needs nothing that it was made from.
			s.Remove(db, overlay, raw, base)
			s.Run("rm", s.pool.Spec.ForProvider.Path+"/device")
			for i, disk := range []v1alpha1.SnapshotDiskName{"overlay", "raw", "vdz"} {
				wantFilled(t, s.Host, s.restore(string(disk)+"-again", snapshot, disk), byte(i+1), "1M")
			}
			calls := s.Calls("call=SecretDefineXML")
			s.Reconcile(2, snapshot)
			s.WaitReady(snapshot)
			want(t, "the records written for a settled snapshot", s.Calls("call=SecretDefineXML"), calls)
			s.Remove(snapshot)
			s.wantNoTrace(snapshot)
		})
	}
}

func TestLostSnapshotIsNeverTakenAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	data := s.disk("data", "qcow2", "8Mi", 1)
	db := s.machine("db", false, data)
	snapshot := s.take(s.Snapshot("snap", db))
	taken, file, aside := snapshot.Status.AtProvider, s.pathOf(snapshot.Status.AtProvider.Disks[0]), s.Dir()+"/aside"
	s.fill(data, 2, "1M")

	s.Run("mv", file, aside)
	s.Reconcile(1, snapshot)
	s.WaitReason(snapshot, v1alpha1.ReasonLost, "is gone", "never taken again")
	restored := s.Restored("restored", s.pool.Name, snapshot, "")
	s.Create(restored)
	s.WaitReason(restored, v1alpha1.ReasonImporting, "is lost")
	s.Remove(restored)

	s.Run("sh", "-c", `head -c 500000 "$0" >"$1"`, aside, file)
	s.Reconcile(1, snapshot)
	s.WaitReason(snapshot, v1alpha1.ReasonLost, "no longer as it was written")

	s.Run("cp", aside, file)
	s.Reconcile(1, snapshot)
	s.WaitReady(snapshot)

	// A cluster that is rebuilt has no status, and finds the same snapshot.
	s.Kubectl("patch", "snapshot", snapshot.Name, "--type=merge", "--patch", `{"spec": {"managementPolicies": ["Observe"]}}`)
	s.Remove(snapshot)
	snapshot = s.take(s.Snapshot("snap", db))
	if diff := cmp.Diff(taken, snapshot.Status.AtProvider); diff != "" {
		t.Errorf("the snapshot has changed: %s", diff)
	}
	wantFilled(t, s.Host, s.restore("again", snapshot, ""), 1, "1M")

	for _, uuid := range s.recordsOf(snapshot) {
		s.Virsh("secret-undefine", uuid)
	}
	s.Reconcile(2, snapshot)
	s.WaitReason(snapshot, v1alpha1.ReasonLost, "its record is gone")
	want(t, "the number of copies", len(s.copiesIn(s.pool, snapshot)), 1)
}

func TestSnapshotStaysWhileItIsNeeded(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	db := s.machine("db", false, s.disk("data", "qcow2", "8Mi", 1))
	backups, later := s.Pool("backups"), s.Pool("later")
	snapshot := s.Snapshot("snap", db)
	snapshot.Spec.ForProvider.Pool = backups.Name
	s.Create(backups)
	s.take(snapshot)

	writer := s.Domain("writer")
	writer.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "data", Volume: &v1alpha1.VolumeName{Pool: backups.Name, Name: snapshot.Status.AtProvider.Disks[0].Volume}}}
	s.Create(writer)
	s.WaitReason(writer, v1alpha1.ReasonInvalid, "is part of a snapshot")
	s.Remove(writer)

	restored := s.Restored("restored", later.Name, snapshot, "data")
	restored.Spec.ForProvider.Format, restored.Spec.ForProvider.Capacity = "raw", harness.Quantity("16Mi")
	s.Create(restored)
	s.WaitReason(restored, v1alpha1.ReasonWaitingForDependency, later.Name)
	s.Delete(snapshot, backups)
	s.WaitReason(snapshot, v1alpha1.ReasonInUse, "being restored into Volume "+restored.Name)
	s.WaitReason(backups, v1alpha1.ReasonInUse, snapshot.Name)

	s.Create(later)
	s.WaitReady(restored)
	s.WaitGone(snapshot, backups)
	wantFilled(t, s.Host, restored, 1, "1M")
	want(t, "the capacity", restored.Status.AtProvider.Capacity, "16Mi")
	s.Reconcile(1, restored)
	s.WaitReady(restored)
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	db := s.machine("db", true, s.disk("root", "qcow2", "8Mi", 1), s.disk("data", "qcow2", "8Mi", 2))
	for i, c := range []struct {
		spec    v1alpha1.SnapshotParameters
		reason  string
		phrases []string
	}{
		{v1alpha1.SnapshotParameters{DomainRef: harness.Ref(db), Disks: []v1alpha1.SnapshotDiskName{"dtaa"}}, "Invalid", []string{`no writable disk "dtaa"`, "root, data"}},
		{v1alpha1.SnapshotParameters{DomainRef: harness.Ref(db), Pool: "nowhere"}, "WaitingForDependency", []string{`no pool "nowhere"`}},
		{v1alpha1.SnapshotParameters{DomainRef: harness.Ref(db), Quiesce: v1alpha1.QuiesceRequired}, "SnapshotFailed", []string{"quiesce is Required", "guest agent"}},
		{v1alpha1.SnapshotParameters{DomainRef: &v1alpha1.Reference{Name: "nobody"}}, "WaitingForDependency", []string{`no Domain "nobody"`}},
		{v1alpha1.SnapshotParameters{Domain: "nobody"}, "WaitingForDependency", []string{`no domain "nobody"`}},
	} {
		snapshot := s.Snapshot(fmt.Sprint("wrong", i), db)
		snapshot.Spec.ForProvider = c.spec
		s.Create(snapshot)
		s.WaitCondition(snapshot, "Ready", "False", append(c.phrases, c.reason)...)
		s.wantNoTrace(snapshot)
		s.Remove(snapshot)
	}

	byName := s.Snapshot("by-name", db)
	byName.Spec.ForProvider = v1alpha1.SnapshotParameters{Domain: db.Name}
	want(t, "the disks of a machine without a Domain", diskNames(s.take(byName)), "vda=8Mi vdb=8Mi")
	unknown, unnamed, small := s.Restored("unknown", s.pool.Name, byName, "data"), s.Restored("unnamed", s.pool.Name, byName, ""), s.Restored("small", s.pool.Name, byName, "vda")
	small.Spec.ForProvider.Capacity = harness.Quantity("4Mi")
	s.Create(unknown, unnamed, small)
	s.WaitReason(unknown, v1alpha1.ReasonInvalid, `no disk "data"`, "vda, vdb")
	s.WaitReason(unnamed, v1alpha1.ReasonInvalid, "several disks", "vda, vdb")
	s.WaitReason(small, v1alpha1.ReasonInvalid, "less than the 8Mi")

	s.WantError(s.TryUpdate(byName, func() { byName.Spec.ForProvider.Pool = "other" }), "taken once")
	for spec, phrase := range map[string]string{
		"{}":                                   "exactly one of domainRef and domain",
		"{domain: a, domainRef: {name: a}}":    "exactly one of domainRef and domain",
		"{domain: a, export: {url: 's3://b'}}": "needs credentialsSecretRef",
		"{domain: a, export: {url: 'https://example.org/b'}}":       "like s3://bucket/folder",
		"{domain: a, export: {url: 'oci://me:word@example.org/b'}}": "no login or tag",
	} {
		s.Refused("apiVersion: $API\nkind: Snapshot\nmetadata: {name: x}\nspec: {forProvider: "+spec+"}", phrase)
	}
	s.Refused("apiVersion: $API\nkind: Volume\nmetadata: {name: x}\nspec: {forProvider: {pool: a, backingStore: {snapshotRef: {name: a}}}}", "restore it with cloneFrom")
}
