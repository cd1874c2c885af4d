package snapshotschedule

import (
	"cmp"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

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

// newestFirst sorts a schedule's Snapshots, and leaves out those that are being deleted.
func newestFirst(snapshots []v1alpha1.Snapshot) (sorted []*v1alpha1.Snapshot) {
	for i := range snapshots {
		if !meta.WasDeleted(&snapshots[i]) {
			sorted = append(sorted, &snapshots[i])
		}
	}
	slices.SortFunc(sorted, func(a, b *v1alpha1.Snapshot) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	return sorted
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
