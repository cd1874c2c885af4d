//go:build e2e

package snapshot

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func recordUUID(s *v1alpha1.Snapshot) string {
	return owner.Owner{ID: "default", Kind: "Snapshot", Namespace: s.Namespace, Name: s.Name}.SecretUUID("snapshot")
}

// A snapshot of two disks of a running guest writes three records, marks, freezes, begins and thaws, and writes four more.
const (
	runningSteps = 11
	freezeStep   = 5
	beginStep    = 6
	copyingStep  = 8
)

// cutAt takes a snapshot of the counter's two disks, with a fault after one step.
func cutAt(s *site, g *gate, db *v1alpha1.Domain, name string, step int32, fault func(release func())) {
	s.t.Helper()
	snapshot := s.Snapshot(fmt.Sprint(name, step), db)
	snapshot.Spec.ForProvider.Disks = []v1alpha1.SnapshotDiskName{"a", "b"}
	held := g.afterStep(step)
	s.Create(snapshot)
	held.wait(s)
	want(s.t, fmt.Sprint("frozen after step ", step), s.isFrozen(db), step == freezeStep || step == beginStep)
	fault(held.release)
	s.WaitReady(snapshot)
	want(s.t, snapshot.Name+" has left the guest frozen", s.isFrozen(db), false)
	want(s.t, "the number of files of "+snapshot.Name, len(s.copiesIn(s.pool, snapshot)), 2)
	s.wantOneInstant(snapshot)
	s.Remove(snapshot)
	s.wantNoTrace(snapshot)
}

func TestProviderIsKilledAtEachStep(t *testing.T) {
	s, g := behindGate(t)
	db := s.counter()
	restart := func(release func()) {
		harness.KillProvider(t)
		release()
		harness.StartProvider(t)
	}
	for step := range int32(runningSteps) {
		cutAt(s, g, db, "killed", step+1, restart)
	}

	// A guest is also thawed if its Snapshot is deleted meanwhile.
	deleted, held := s.Snapshot("deleted", db), g.after(freeze)
	s.Create(deleted)
	held.wait(s)
	harness.KillProvider(t)
	s.Delete(deleted)
	restart(held.release)
	s.WaitGone(deleted)
	want(t, "frozen after the deletion", s.isFrozen(db), false)
	s.wantNoTrace(deleted)

	// A stopped machine's second disk is not added to a first from before the kill.
	first, second := s.disk("first", "qcow2", "8Mi", 1), s.disk("second", "raw", "8Mi", 1)
	stopped := s.Snapshot("stopped", s.machine("off", false, first, second))
	held = g.after(cloneVolume)
	s.Create(stopped)
	held.wait(s)
	s.fill(first, 2, "1M")
	s.fill(second, 2, "1M")
	restart(held.release)
	s.WaitReady(stopped)
	wantFilled(t, s.Host, s.restore("first-again", stopped, "first"), 2, "1M")
	wantFilled(t, s.Host, s.restore("second-again", stopped, "second"), 2, "1M")
}

func TestDaemonIsKilledAtEachStep(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db := s.counter()
	for step := range int32(runningSteps) {
		cutAt(s, g, db, "killed", step+1, func(release func()) {
			s.KillDaemon()
			release()
			s.StartDaemon()
		})
	}
}

// A guest that is saved while it is frozen wakes up frozen, in another QEMU process.
func TestGuestThatIsSavedWhileFrozenIsThawed(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db := s.counter()
	s.Update(db, func() { db.Spec.ForProvider.PowerState = v1alpha1.PowerUnmanaged })
	s.WaitReady(db)
	snapshot, held := s.Snapshot("snap", db), g.after(freeze)
	s.Create(snapshot)
	held.wait(s)
	s.Virsh("managedsave", db.Name)
	held.release()
	s.WaitReason(snapshot, v1alpha1.ReasonGuestFrozen, "once it has resumed")
	s.Virsh("start", db.Name)
	s.WaitReady(snapshot)
	want(t, "the consistency", snapshot.Status.AtProvider.Consistency, v1alpha1.ConsistencyFileSystem)
	want(t, "frozen", s.isFrozen(db), false)
}

// The steps that are left out leave the same on the host as one of these.
func TestHostLosesPowerAtEachStep(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db := s.counter()
	for _, step := range []int32{beginStep, copyingStep, runningSteps - 1, runningSteps} {
		cutAt(s, g, db, "cut", step, func(release func()) {
			s.Reboot(true)
			release()
		})
		s.InGuest(db.Name, "true")
	}
}

// lastData is where the slow machine's disk has its data, in qemu-io's words.
const lastData = "-P 7 127G 32M"

// slowMachine runs with a disk whose holes take long enough to copy for a test to step in. Its data comes last.
func slowMachine(s *site) (*v1alpha1.Domain, *v1alpha1.Volume) {
	s.t.Helper()
	data := s.disk("data", "qcow2", "128Gi", 0)
	s.Run("qemu-io", "-f", "qcow2", "-c", "write "+lastData, data.Status.AtProvider.Path)
	return s.machine("db", true, data), data
}

func TestPartialCopyNeverPassesForComplete(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db, _ := slowMachine(s)
	for _, c := range []struct {
		name, cause string
		fault       func(hurry func())
	}{
		// The machine starts again by itself with the same number, and the partial file stays.
		{"power", "the machine stopped", func(func()) { s.Reboot(true) }},
		{"abort", "did not finish", func(func()) { s.Virsh("domjobabort", db.Name) }},
		{"destroy", "", func(func()) { s.Virsh("destroy", db.Name) }},
	} {
		snapshot := s.Snapshot(c.name, db)
		c.fault(g.crawl(s, snapshot, "vda"))
		s.WaitReady(snapshot)
		restored := s.restore(c.name+"-again", snapshot, "")
		s.Run("qemu-io", "-r", "-f", "qcow2", "-c", "read "+lastData, restored.Status.AtProvider.Path)
		s.WaitEvent(snapshot, "TakingAgain", c.cause)
		s.Remove(snapshot, restored)
		s.wantNoTrace(snapshot)
		s.Eventually(func() error { return harness.Contains(s.Virsh("domstate", db.Name), "running") })
	}

	// A job that outlives the daemon keeps its instant.
	survivor := s.Snapshot("survivor", db)
	hurry := g.crawl(s, survivor, "vda")
	files := s.copiesIn(s.pool, survivor)
	s.KillDaemon()
	s.StartDaemon()
	hurry()
	s.WaitReady(survivor)
	want(t, "the copy", survivor.Status.AtProvider.Disks[0].Volume, files[0])
	s.Run("qemu-io", "-r", "-f", "qcow2", "-c", "read "+lastData, s.restore("survivor-again", survivor, "").Status.AtProvider.Path)
}

// A daemon that dies while it begins the job leaves empty images, in a machine that runs on and has no job.
func TestFilesOfAJobThatNeverBeganAreThrownAway(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	snapshot, held := s.Snapshot("snap", s.machine("db", true, s.disk("data", "qcow2", "8Mi", 1))), g.after(markRun)
	s.Create(snapshot)
	held.wait(s)
	file := regexp.MustCompile(`/[^"&]+\.qcow2`).FindString(s.Virsh("secret-dumpxml", recordUUID(snapshot)))
	s.Run("qemu-img", "create", "-f", "qcow2", file, "8M")
	s.KillDaemon()
	held.release()
	s.StartDaemon()
	s.WaitReady(snapshot)
	wantFilled(t, s.Host, s.restore("again", snapshot, ""), 1, "1M")
	want(t, "the number of files", len(s.copiesIn(s.pool, snapshot)), 1)
}

func TestWorkOnAMachineThatIsBeingCopied(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db, data := slowMachine(s)

	givenUp := s.Snapshot("given-up", db)
	g.crawl(s, givenUp, "vda")
	s.Remove(givenUp)
	s.wantNoTrace(givenUp)
	harness.Must(t, harness.Contains(s.Virsh("domjobinfo", db.Name), "None"))

	snapshot := s.Snapshot("snap", db)
	hurry := g.crawl(s, snapshot, "vda")
	s.WaitReason(snapshot, xpv2.ReasonCreating, "copying the disks")
	s.Update(data, func() { data.Spec.ForProvider.Capacity = harness.Quantity("129Gi") })
	s.WaitReason(data, v1alpha1.ReasonInUse, "being copied by Snapshot", snapshot.Name)
	early := s.Restored("early", s.pool.Name, snapshot, "")
	s.Create(early)
	s.WaitReason(early, v1alpha1.ReasonWaitingForDependency, "copying the disks")
	hurry()
	s.WaitReady(snapshot, data, early)
	want(t, "the disks", diskNames(snapshot), "data=128Gi")
}

func TestStoppedMachineThatIsWrittenToIsCopiedAgain(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	first, second := s.disk("first", "qcow2", "8Mi", 1), s.disk("second", "raw", "8Mi", 1)
	snapshot, held := s.Snapshot("snap", s.machine("db", false, first, second)), g.after(cloneVolume)
	s.Create(snapshot)
	held.wait(s)
	s.fill(first, 2, "1M")
	s.fill(second, 2, "1M")
	held.release()
	s.WaitReady(snapshot)
	wantFilled(t, s.Host, s.restore("first-again", snapshot, "first"), 2, "1M")
	wantFilled(t, s.Host, s.restore("second-again", snapshot, "second"), 2, "1M")
}

func TestSnapshotNeverFillsItsPool(t *testing.T) {
	t.Parallel()
	s, g := behindGate(t)
	db, _ := slowMachine(s)
	small := s.Pool("small")
	folder := small.Spec.ForProvider.Path
	s.Run("mount", "--mkdir", "--types", "tmpfs", "--options", "size=24M", "small", folder)
	s.Create(small)
	into := func(short string, of *v1alpha1.Domain) *v1alpha1.Snapshot {
		snapshot := s.Snapshot(short, of)
		snapshot.Spec.ForProvider.Pool = small.Name
		return snapshot
	}

	// Each of these takes far less room than its copy would.
	scattered, packed := s.disk("scattered", "raw", "64Mi", 1), s.disk("packed", "qcow2", "64Mi", 1)
	s.Run("sh", "-c", `for i in $(seq 0 511); do echo "write -q $((i*128))k 4k"; done | qemu-io -f raw "$0" >/dev/null`, scattered.Status.AtProvider.Path)
	s.Run("sh", "-c", `for i in $(seq 16 1023); do echo "write -q -c $((i*64))k 64k"; done | qemu-io -f qcow2 "$0" >/dev/null`, packed.Status.AtProvider.Path)
	for _, machine := range []*v1alpha1.Domain{db, s.machine("of-scattered", true, scattered), s.machine("of-packed", false, packed)} {
		refused := into("refused-"+strings.TrimPrefix(machine.Name, s.Name("")), machine)
		s.Create(refused)
		s.WaitReason(refused, v1alpha1.ReasonSnapshotFailed, "the copies may take", small.Name, "nothing was written")
		s.Remove(refused)
	}
	want(t, "the number of copies begun", s.Calls("call=DomainBackupBegin")+s.Calls("call=StorageVolCreateXMLFrom"), 0)

	// Somebody else takes the room while the job runs.
	s.Run("mount", "--options", "remount,size=200M", folder)
	snapshot := into("snap", db)
	g.crawl(s, snapshot, "vda")
	s.Run("sh", "-c", `fallocate --length $(($(df --output=avail "$0" | tail -1) - 1536))K "$0/other"`, folder)
	s.WaitEvent(snapshot, "which its guests need")
	s.WaitReason(snapshot, v1alpha1.ReasonSnapshotFailed, "nothing was written")
	want(t, "the number of files left", len(s.copiesIn(small, snapshot)), 0)
	want(t, "the machine's state", s.Virsh("domstate", db.Name), "running")
	s.Run("rm", folder+"/other")
	s.WaitReady(snapshot)
	s.Remove(snapshot)

	// The job runs out of room while neither libvirt nor the provider can see it.
	unseen := into("unseen", db)
	g.crawl(s, unseen, "vda")
	s.Virsh("blockjob", db.Name, "vda", "--bandwidth", "32768")
	s.KillDaemon()
	s.Run("sh", "-c", `fallocate --length $(($(df --output=avail "$0" | tail -1) - 24576))K "$0/other"`, folder)
	s.Eventually(func() error {
		_, err := s.TryRun("sh", "-c", `test $(df --output=avail "$0" | tail -1) -eq 0`, folder)
		return err
	})
	s.StartDaemon()
	s.WaitEvent(unseen, "TakingAgain")
	s.Run("rm", folder+"/other")
	s.WaitReady(unseen)
	s.Run("qemu-io", "-r", "-f", "qcow2", "-c", "read "+lastData, s.pathOf(unseen.Status.AtProvider.Disks[0]))
}
