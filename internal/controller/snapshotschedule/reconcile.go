// Package snapshotschedule is the controller of SnapshotSchedule. It makes and deletes Snapshots, and asks no host.
package snapshotschedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
)

// longestSleep bounds how late a run is after the clock has been set forward.
const longestSleep = 5 * time.Minute

type reconciler struct {
	kube client.Client
}

// Setup adds the controller of SnapshotSchedule, and its metrics.
func Setup(mgr ctrl.Manager) error {
	if err := metrics.Registry.Register(collector{kube: mgr.GetClient()}); err != nil {
		return fmt.Errorf("register the metrics of backups: %w", err)
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.SnapshotSchedule{}).
		Watches(&v1alpha1.Snapshot{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, s client.Object) []reconcile.Request {
			if name := s.GetLabels()[v1alpha1.LabelSchedule]; name != "" {
				return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: s.GetNamespace(), Name: name}}}
			}
			return nil
		})).
		Complete(reconciler{kube: mgr.GetClient()})
}

func (r reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	stored := &v1alpha1.SnapshotSchedule{}
	if err := r.kube.Get(ctx, req.NamespacedName, stored); err != nil || meta.WasDeleted(stored) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var list v1alpha1.SnapshotList
	if err := r.kube.List(ctx, &list, client.InNamespace(stored.Namespace), client.MatchingLabels{v1alpha1.LabelSchedule: stored.Name}); err != nil {
		return reconcile.Result{}, fmt.Errorf("list the schedule's Snapshots: %w", err)
	}
	schedule := stored.DeepCopy()
	snapshots, earlier := newestFirst(list.Items, schedule.UID)
	schedule.Status.NextRun, schedule.Status.Snapshots = nil, goodOnes(slices.Concat(snapshots, earlier), schedule.Spec.Keep)
	times, invalid := parseCalendar(schedule.Spec.Schedule, schedule.Spec.TimeZone)
	var failure error
	if invalid == nil && !schedule.Spec.Suspend {
		failure = errors.Join(r.run(ctx, schedule, times, snapshots), r.prune(ctx, schedule, snapshots))
	}
	schedule.Status.SetConditions(readyCondition(invalid, failure, schedule.Spec.Suspend, snapshots).WithObservedGeneration(schedule.Generation))
	if !equality.Semantic.DeepEqual(stored.Status, schedule.Status) {
		failure = errors.Join(failure, client.IgnoreNotFound(r.kube.Status().Patch(ctx, schedule, client.MergeFrom(stored))))
	}
	if next := schedule.Status.NextRun; next != nil && failure == nil {
		return reconcile.Result{RequeueAfter: min(max(time.Until(next.Time), time.Second), longestSleep)}, nil
	}
	return reconcile.Result{}, failure
}

// run makes the Snapshot that is due. It waits while the last one is at work, so that slow runs do not pile up.
func (r reconciler) run(ctx context.Context, schedule *v1alpha1.SnapshotSchedule, times calendar, snapshots []*v1alpha1.Snapshot) error {
	status, now := &schedule.Status, time.Now()
	status.NextRun = new(metav1.NewTime(times.next(now)))
	if cmp.Or(status.LastRun, &schedule.CreationTimestamp).After(now.Add(longestSleep)) {
		// The clock has been set back, and no run should wait for it to catch up.
		status.LastRun = new(metav1.NewTime(now))
	}
	due := times.due(cmp.Or(status.LastRun, &schedule.CreationTimestamp).Time, now)
	if due.IsZero() || (len(snapshots) > 0 && standingOf(snapshots[0]) == working) {
		return nil
	}
	// The name says when the run was due, so a run that is repeated after a crash makes nothing new.
	// There is no owner reference, since backups outlive their schedule.
	snapshot := &v1alpha1.Snapshot{Spec: schedule.Spec.Template, ObjectMeta: metav1.ObjectMeta{
		Namespace: schedule.Namespace, Name: schedule.Name + "-" + due.UTC().Format("20060102-1504"), Labels: map[string]string{v1alpha1.LabelSchedule: schedule.Name},
		Annotations: map[string]string{v1alpha1.AnnotationScheduleUID: string(schedule.UID)},
	}}
	if err := r.kube.Create(ctx, snapshot.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create Snapshot %q: %w", snapshot.Name, err)
	}
	status.LastRun = new(metav1.NewTime(due))
	return nil
}

func (r reconciler) prune(ctx context.Context, schedule *v1alpha1.SnapshotSchedule, snapshots []*v1alpha1.Snapshot) error {
	standings := make([]standing, len(snapshots))
	for i, s := range snapshots {
		standings[i] = standingOf(s)
	}
	for _, i := range surplus(standings, int(schedule.Spec.Keep)) {
		// One that has changed since it was judged, as by losing its label, is judged again.
		s := snapshots[i]
		if err := r.kube.Delete(ctx, s, client.Preconditions{ResourceVersion: &s.ResourceVersion}); client.IgnoreNotFound(err) != nil && !kerrors.IsConflict(err) {
			return fmt.Errorf("delete Snapshot %q: %w", s.Name, err)
		}
	}
	return nil
}

func goodOnes(snapshots []*v1alpha1.Snapshot, keep int32) (listed []v1alpha1.ScheduledSnapshot) {
	for _, s := range snapshots {
		if isRestorable(s) && len(listed) < int(keep) {
			listed = append(listed, v1alpha1.ScheduledSnapshot{Name: s.Name, TakenAt: *s.Status.AtProvider.TakenAt})
		}
	}
	return listed
}

// readyCondition is false for a schedule that cannot run, and for one whose last finished run has no good Snapshot.
func readyCondition(invalid, failure error, suspended bool, snapshots []*v1alpha1.Snapshot) xpv2.Condition {
	ready := xpv2.Unavailable()
	switch {
	case invalid != nil:
		ready.Reason = v1alpha1.ReasonInvalid
		return ready.WithMessage(invalid.Error())
	case failure != nil:
		return ready.WithMessage(failure.Error())
	case suspended:
		return xpv2.Available().WithMessage("the schedule is suspended")
	}
	for _, s := range snapshots {
		switch standingOf(s) {
		case working:
		case good:
			return xpv2.Available()
		default:
			ready.Reason = v1alpha1.ReasonSnapshotFailed
			return ready.WithMessage(fmt.Sprintf("Snapshot %q is not Ready%s", s.Name, lifecycle.Explain(s.GetCondition(xpv2.TypeReady))))
		}
	}
	return xpv2.Available()
}
