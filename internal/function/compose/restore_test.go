package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func withStore(backups string) string {
	return strings.Replace(testCatalogue, "pool: disks", "pool: disks\n    backups: "+backups, 1)
}

const bucket = "{url: 's3://backups/', credentialsSecretRef: {name: s3}}"

// The set of backup "nightly" is a stored format.
const restoredRoot, restoredData Key = "root.07852c44", "data-db.07852c44"

func restoringWorld(t *testing.T) *world {
	t.Helper()
	w := readyWorld(t, "{dataDisks: [{name: db, size: 1Gi, reclaimPolicy: Delete}]}")
	w.offer(withStore(bucket))
	w.edit("{restoreFrom: {backup: nightly}}")
	return w
}

func (w *world) wantMachine(power v1alpha1.PowerState, disks ...Key) {
	w.t.Helper()
	var have []Key
	for _, disk := range w.domain().Disks {
		have = append(have, Key(strings.TrimPrefix(disk.VolumeRef.Name, w.Desired.Domain.Name+"-")))
	}
	equal(w.t, "the machine's disks", have, disks)
	equal(w.t, "the machine's power", w.domain().PowerState, power)
}

func TestRestoreStopsTheMachineOnlyForDisksThatAreReady(t *testing.T) {
	w := restoringWorld(t)
	equal(t, "the source", *w.Desired.Volumes[restoredData].Spec.ForProvider.Source, v1alpha1.ImageSource{
		URL: "s3://backups/shop/nightly/data-db.qcow2", ChecksumURL: "s3://backups/shop/nightly/SHA256SUMS", CredentialsSecretRef: &v1alpha1.Reference{Name: "s3"},
	})
	w.carryOut(restoredRoot)
	w.report(restoredData, v1alpha1.ReasonInvalid, "s3://backups/shop/nightly/data-db.qcow2: the checksum of what was served is sha256:00")
	w.compose()
	w.wantCondition(v1alpha1.ReasonInvalid, `backup "nightly" is damaged`)
	w.wantMachine(v1alpha1.PowerRunning, "root", "data-db")

	w.carryOut(restoredData)
	w.compose()
	w.wantMachine(v1alpha1.PowerStopped, "root", "data-db")
	w.carryOut(KeyMachine)
	w.compose()
	w.wantMachine(v1alpha1.PowerRunning, restoredRoot, restoredData)

	w.report(KeyMachine, v1alpha1.ReasonWaitingForAddress, "no lease")
	w.compose()
	equal(t, "the Volumes before the machine is Ready", sortedKeys(w.Desired.Volumes), []Key{"data-db", restoredData, "root", restoredRoot})
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "the Volumes", sortedKeys(w.Desired.Volumes), []Key{restoredData, restoredRoot})
	equal(t, "the restores", w.Status.Restores, []RestoreFrom{{Backup: "nightly"}})
}

func TestRestoreThatDoesNotBootCanBeTakenBack(t *testing.T) {
	w := restoringWorld(t)
	for _, key := range []Key{restoredRoot, restoredData, KeyMachine} {
		w.carryOut(key)
		w.compose()
	}
	w.wantMachine(v1alpha1.PowerRunning, restoredRoot, restoredData)
	w.edit("{restoreFrom: null}")
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	w.wantMachine(v1alpha1.PowerRunning, "root", "data-db")
	equal(t, "the Volumes", sortedKeys(w.Desired.Volumes), []Key{"data-db", "root"})
}

func TestRetainReachesTheDiskThatIsReplaced(t *testing.T) {
	w := restoringWorld(t)
	w.edit("{dataDisks: [{name: db, size: 1Gi, reclaimPolicy: Retain}]}")
	equal(t, "the policy before it is in effect", w.Status.DataDisks[0].ReclaimPolicy, Delete)
	w.compose()
	equal(t, "the policies", w.Desired.Volumes["data-db"].Spec.ManagementPolicies, retainPolicies)
	equal(t, "the disks in status", w.Status.DataDisks, []DataDisk{{Name: "db", Size: notMade, ReclaimPolicy: Retain}})
}

// worldWithSnapshot has a Ready machine whose snapshot "first" is taken.
func worldWithSnapshot(t *testing.T) (*world, *ObservedSnapshot) {
	t.Helper()
	w, taken := readyWorld(t, "{snapshots: null}"), &ObservedSnapshot{}
	w.edit("{snapshots: [{name: first}]}")
	apply(w, w.Desired.Snapshots[snapshotKey("first")], &taken.Resource)
	taken.Status.AtProvider.TakenAt = new(metav1.Now())
	taken.Status.SetConditions(xpv2.Available().WithObservedGeneration(taken.Generation))
	w.Observed.Snapshots = map[Key]*ObservedSnapshot{snapshotKey("first"): taken}
	w.compose()
	w.wantCondition(xpv2.ReasonAvailable)
	return w, taken
}

func TestSnapshotThatLeavesTheListStaysForItsRestore(t *testing.T) {
	w, _ := worldWithSnapshot(t)
	w.edit("{snapshots: null, restoreFrom: {snapshot: first}}")
	equal(t, "the Snapshots during the restore", sortedKeys(w.Desired.Snapshots), []Key{snapshotKey("first")})
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "the number of Snapshots after it", len(w.Desired.Snapshots), 0)
}

func TestClaimStaysReadyWhileTheHostOfItsSnapshotIsDown(t *testing.T) {
	w, taken := worldWithSnapshot(t)
	taken.Status.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonHostUnreachable, Message: "no answer", ObservedGeneration: taken.Generation})
	w.compose()
	w.wantCondition(xpv2.ReasonAvailable, "snapshots[first]: its host does not answer")
}

// A guest that was saved, or that a rebuilt cluster finds running, has its old disks although its Domain lists the new ones.
func TestGuestThatStillRunsOnItsOldDisksIsStopped(t *testing.T) {
	w := restoringWorld(t)
	old := w.Observed.Domain.Status.AtProvider.Disks
	for _, key := range []Key{restoredRoot, restoredData, KeyMachine, KeyMachine} {
		w.compose()
		w.carryOut(key)
	}
	status := &w.Observed.Domain.Status
	status.AtProvider.Disks, status.AtProvider.PendingChanges = old, []string{"disks[root].source"}
	status.SetConditions(xpv2.Condition{Type: v1alpha1.TypeRestartRequired, Status: corev1.ConditionTrue})
	w.compose()
	w.wantCondition(ReasonUpdating)
	w.wantMachine(v1alpha1.PowerStopped, restoredRoot, restoredData)

	status.AtProvider.PendingChanges = nil
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	w.wantMachine(v1alpha1.PowerRunning, restoredRoot, restoredData)
}

func TestNameOfASchedule(t *testing.T) {
	for _, c := range []struct{ name, hostname, want string }{
		{"shop-web-1a2b3c4d", "shop-web-1a2b3c4d", "shop-web-1a2b3c4d"},
		{"shop-a.b-1a2b3c4d", "shop-a-b-1a2b3c4d", "shop-a-b-1a2b3c4d-" + digest("shop-a.b-1a2b3c4d")[:32]},
		{strings.Repeat("a", 80), strings.Repeat("a", 63), strings.Repeat("a", 30) + "-" + digest(strings.Repeat("a", 80))[:32]},
	} {
		equal(t, c.name, scheduleName(c.name, c.hostname), c.want)
	}
}

func TestStoreInTheCatalogue(t *testing.T) {
	for backups, want := range map[string]string{
		bucket:                            "s3://backups/shop",
		"{url: 'oci://registry.example'}": "oci://registry.example/shop",
		"{url: 's3://backups'}":           "must be like",
		"{url: 'https://a.example/b'}":    "must be like",
		"{url: 'oci://registry.example', credentialsSecretRef: s3}": "must be like",
		"s3://backups": "must be a mapping",
		"null":         "has no store for backups",
	} {
		w := readyWorld(t, "{}")
		w.offer(withStore(backups))
		w.edit("{backups: {schedule: '@daily', timeZone: UTC, keep: 7}}")
		got := w.Condition.Message
		if schedule := w.Desired.Schedule; schedule != nil {
			got = schedule.Spec.Template.ForProvider.Export.URL
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", backups, got, want)
		}
	}
}

func TestBackupsGoOnWithoutTheCatalogue(t *testing.T) {
	w := readyWorld(t, "{}")
	w.offer(withStore(bucket))
	w.edit("{backups: {schedule: '@daily', timeZone: UTC, keep: 7}}")
	before := w.Desired.Schedule
	w.Observed.Schedule = &v1alpha1.SnapshotSchedule{ObjectMeta: before.ObjectMeta, Spec: before.Spec}
	for _, catalogue := range []string{"{}", withStore("{url: typo}")} {
		w.offer(catalogue)
		w.compose()
		equal(t, "the schedule", w.Desired.Schedule, before)
	}
}
