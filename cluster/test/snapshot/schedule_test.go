//go:build e2e

package snapshot

import (
	"fmt"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestScheduleKeepsGoodSnapshots(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.NewOn(t, harness.NewHost(t, harness.HostOptions{})))
	store, export := s.S3()
	db := s.twoDisks()
	byHand := s.take(s.Snapshot("by-hand", db))
	schedule := &v1alpha1.SnapshotSchedule{ObjectMeta: s.Meta("nightly"), Spec: v1alpha1.SnapshotScheduleSpec{
		Schedule: "0 25 * * *", Keep: 2, Template: s.Snapshot("", db).Spec,
	}}
	schedule.Spec.Template.ForProvider.Export = export
	s.Create(schedule)
	s.WaitReason(schedule, v1alpha1.ReasonInvalid, `"0 25 * * *"`, "hour (0-23)")
	s.Update(schedule, func() { schedule.Spec.Schedule, schedule.Spec.TimeZone = "@monthly", "Europe/Berln" })
	s.WaitReason(schedule, v1alpha1.ReasonInvalid, `"Europe/Berln" is not a time zone`)
	s.Refused("apiVersion: $API\nkind: SnapshotSchedule\nmetadata: {name: x}\nspec: {schedule: 2am, template: {forProvider: {domain: a}}}", "five fields")

	// missed has the schedule find that it was down for a week, and that its last run was due some hours ago.
	now := time.Now().UTC()
	missed := func(hoursAgo int) *v1alpha1.Snapshot {
		t.Helper()
		due := now.Add(-time.Duration(hoursAgo) * time.Hour)
		s.Update(schedule, func() {
			schedule.Spec.Schedule, schedule.Spec.TimeZone, schedule.Spec.Suspend = fmt.Sprintf("%d %d * * *", due.Minute(), due.Hour()), "UTC", true
		})
		s.WaitCondition(schedule, xpv2.TypeReady, "True", "suspended")
		before := len(s.Snapshots())
		s.Kubectl("patch", "snapshotschedule", schedule.Name, "--subresource=status", "--type=merge", "--patch", fmt.Sprintf(`{"status": {"lastRun": %q}}`, now.AddDate(0, 0, -7).Format(time.RFC3339)))
		want(t, "the number of snapshots while suspended", len(s.Snapshots()), before)
		s.Update(schedule, func() { schedule.Spec.Suspend = false })
		return &v1alpha1.Snapshot{ObjectMeta: s.Meta("nightly-" + due.Format("20060102-1504"))}
	}
	wantLeft := func(snapshots ...*v1alpha1.Snapshot) {
		t.Helper()
		names := func(snapshots []*v1alpha1.Snapshot) (names string) {
			for _, snapshot := range snapshots {
				names += snapshot.Name + " "
			}
			return "[" + strings.TrimSpace(names) + "]"
		}
		s.Eventually(func() error { return harness.Contains(names(s.Snapshots()), names(snapshots)) })
	}
	first := missed(9)
	s.WaitReady(first)
	second := missed(8)
	s.WaitReady(second)
	wantLeft(byHand, first, second)

	s.Update(schedule, func() { schedule.Spec.Template.ForProvider.Pool = "nowhere" })
	s.WaitReason(missed(7), v1alpha1.ReasonWaitingForDependency)
	failed := missed(6)
	s.WaitReason(schedule, v1alpha1.ReasonSnapshotFailed, failed.Name, `no pool "nowhere"`)
	wantLeft(byHand, first, second, failed)

	s.Update(schedule, func() { schedule.Spec.Template.ForProvider.Pool = "" })
	third := missed(5)
	s.WaitReady(third)
	wantLeft(byHand, second, third)
	want(t, "the objects of the pruned snapshot", s.objects(store, first), "")
	s.WaitReady(schedule)
	s.WaitFor(schedule, "two good snapshots", func() bool {
		return len(schedule.Status.Snapshots) == 2 && schedule.Status.Snapshots[0].Name == third.Name
	})

	label, takenAt := "schedule="+schedule.Name, third.Status.AtProvider.TakenAt.Time
	s.Eventually(func() error {
		least := time.Since(takenAt).Seconds()
		metrics := harness.ReadMetrics(t)
		age, maxAge := metrics.Sum("provider_libvirt_backup_age_seconds", label), metrics.Sum("provider_libvirt_backup_max_age_seconds", label)
		if age < least || age > time.Since(takenAt).Seconds() || maxAge != schedule.Status.NextRun.Add(24*time.Hour).Sub(takenAt).Seconds() {
			return fmt.Errorf("the age is %v of at most %v, for a snapshot of %v", age, maxAge, takenAt)
		}
		return nil
	})

	s.Remove(schedule)
	s.Reconcile(1, second, third)
	want(t, "the owners of a schedule's snapshot", len(third.OwnerReferences), 0)
	wantLeft(byHand, second, third)

	// A new schedule of the same name, as after a claim was deleted by mistake, lists these and prunes only its own.
	schedule = &v1alpha1.SnapshotSchedule{ObjectMeta: s.Meta("nightly"), Spec: schedule.Spec}
	schedule.Spec.Keep = 1
	s.Create(schedule)
	s.WaitFor(schedule, "an earlier snapshot", func() bool { return len(schedule.Status.Snapshots) == 1 })
	s.WaitReady(missed(4))
	fifth := missed(3)
	s.WaitReady(fifth)
	wantLeft(byHand, second, third, fifth)

	// An export is listed while the host that took it is down, which is when it is needed.
	s.KillDaemon()
	s.WaitReason(fifth, v1alpha1.ReasonHostUnreachable)
	s.WaitReason(schedule, v1alpha1.ReasonSnapshotFailed, fifth.Name)
	s.StartDaemon()
	want(t, "the number of listed snapshots", len(schedule.Status.Snapshots), 1)
}

func TestScheduleRunsWhenItIsDue(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.New(t))
	schedule := &v1alpha1.SnapshotSchedule{ObjectMeta: s.Meta("often"), Spec: v1alpha1.SnapshotScheduleSpec{
		Schedule: "* * * * *", Template: s.Snapshot("", s.machine("db", false, s.disk("data", "qcow2", "8Mi", 1))).Spec,
	}}
	s.Create(schedule)
	s.WaitFor(schedule, "a good snapshot", func() bool { return len(schedule.Status.Snapshots) > 0 })
}
