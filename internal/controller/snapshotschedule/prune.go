package snapshotschedule

import (
	"cmp"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// standing is what a Snapshot is worth to its schedule.
type standing int

const (
	// good is Ready.
	good standing = iota
	// working is being taken or exported, at its first attempt or a later one.
	working
	// doubtful was Ready, and is not now. Its host or store may only be down.
	doubtful
	// unexported has its copies, and has never been Ready.
	unexported
	// failed has no copy.
	failed
)

func standingOf(s *v1alpha1.Snapshot) standing {
	switch ready := s.GetCondition(xpv2.TypeReady); {
	case ready.Status == corev1.ConditionTrue && s.Status.AtProvider.TakenAt != nil:
		return good
	case s.Status.ObservedGeneration > 0:
		return doubtful
	case ready.Reason == "" || ready.Reason == xpv2.ReasonCreating || ready.Reason == v1alpha1.ReasonExporting:
		return working
	case s.Status.AtProvider.TakenAt != nil:
		return unexported
	default:
		return failed
	}
}

// isRestorable says whether a Snapshot is good, or was when it was last seen. An export is read without the host that took it.
func isRestorable(s *v1alpha1.Snapshot) bool {
	seen := s.Status.AtProvider
	hasCopy := s.Spec.ForProvider.Export == nil || slices.ContainsFunc(seen.Disks, func(d v1alpha1.SnapshotDisk) bool { return d.URL != "" })
	return standingOf(s) == good || (standingOf(s) == doubtful && seen.TakenAt != nil && hasCopy && s.GetCondition(xpv2.TypeReady).Reason != v1alpha1.ReasonLost)
}

// newestFirst sorts the Snapshots that a schedule made, and those of an earlier schedule of its name. It leaves out those that are being deleted.
// The earlier ones may be all that is left of a machine, or have come back from a backup of the cluster with no status and a new age.
func newestFirst(snapshots []v1alpha1.Snapshot, schedule types.UID) (own, earlier []*v1alpha1.Snapshot) {
	for i := range snapshots {
		switch s := &snapshots[i]; {
		case meta.WasDeleted(s):
		case s.Annotations[v1alpha1.AnnotationScheduleUID] == string(schedule):
			own = append(own, s)
		default:
			earlier = append(earlier, s)
		}
	}
	slices.SortFunc(own, func(a, b *v1alpha1.Snapshot) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	slices.SortFunc(earlier, func(a, b *v1alpha1.Snapshot) int { return cmp.Compare(b.Name, a.Name) })
	return own, earlier
}

// surplus gives the places of the Snapshots to delete, in a list that has the newest first. Only good ones push out one that is or
// was good. One that was never taken gives way to the next run, and those that were never exported cannot fill the pool.
func surplus(standings []standing, keep int) (places []int) {
	newer := map[standing]int{}
	for i, s := range standings {
		if newer[good] >= keep || (s == failed && i > 0) || (s == unexported && newer[good]+newer[unexported] >= keep) {
			places = append(places, i)
		}
		newer[s]++
	}
	return places
}
