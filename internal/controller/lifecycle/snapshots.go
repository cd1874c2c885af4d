package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Outcome is what happens to a domain once its snapshots are taken, such as "is deleted".
type Outcome string

// Moves is the outcome that also waits for a guest to be thawed.
const Moves Outcome = "moves"

// AwaitSnapshots returns InUse while a Snapshot copies the domain of that libvirt name on this host. In a Domain's session it also
// waits for one that has just been applied.
func (s *Session) AwaitSnapshots(ctx context.Context, domain string, next Outcome) error {
	var all v1alpha1.SnapshotList
	if err := s.Kube.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return fmt.Errorf("list Snapshots: %w", err)
	}
	var resource client.ObjectKey
	if s.Owner.Kind == hypervisor.KindDomain {
		resource = client.ObjectKeyFromObject(s.resource)
	}
	for i := range all.Items {
		if snapshot := &all.Items[i]; holdsUp(snapshot, next) && isOf(snapshot, s.Identity(domain), resource) {
			s.WakeOn(wake.Resource(v1alpha1.SnapshotGroupVersionKind.Kind, snapshot.Namespace, snapshot.Name))
			return notready.InUse("domain %q is being copied by Snapshot %s/%s, and %s after that; to go on at once, delete that Snapshot", domain, snapshot.Namespace, snapshot.Name, next)
		}
	}
	return nil
}

// holdsUp says whether a Snapshot is at work, or is about to be. One that waits or has failed holds nothing up,
// except that a guest that may be frozen stays on the host that has the record of it.
func holdsUp(s *v1alpha1.Snapshot, next Outcome) bool {
	reason := s.GetCondition(xpv2.TypeReady).Reason
	if reason == v1alpha1.ReasonGuestFrozen {
		return next == Moves
	}
	return s.Status.AtProvider.TakenAt == nil && !meta.WasDeleted(s) && !meta.IsPaused(s) && (reason == "" || reason == xpv2.ReasonCreating)
}

func isOf(s *v1alpha1.Snapshot, domain v1alpha1.Identity, resource client.ObjectKey) bool {
	if ref := s.Spec.ForProvider.DomainRef; ref != nil && resource == (client.ObjectKey{Namespace: s.Namespace, Name: ref.Name}) {
		return true
	}
	there := s.Status.Identity
	return there != nil && s.Status.AtProvider.Domain == domain.Name && hosts.SameHost(*there, domain)
}

// FollowSnapshot follows a reference to one disk of a Snapshot, and waits until that has been taken.
func (s *Session) FollowSnapshot(ctx context.Context, ref v1alpha1.SnapshotReference) (*v1alpha1.Snapshot, v1alpha1.SnapshotDisk, error) {
	snapshot, err := Follow[*v1alpha1.Snapshot](ctx, s, "cloneFrom.snapshotRef", &v1alpha1.Reference{Name: ref.Name}, nil)
	if err != nil {
		return nil, v1alpha1.SnapshotDisk{}, err
	}
	disk, err := diskOf(snapshot, string(ref.Disk))
	return snapshot, disk, err
}

func diskOf(s *v1alpha1.Snapshot, name string) (v1alpha1.SnapshotDisk, error) {
	// A Snapshot in Conflict has the name of an earlier one, which is more likely to be meant.
	if ready := s.GetCondition(xpv2.TypeReady); s.Status.AtProvider.TakenAt == nil || ready.Reason == v1alpha1.ReasonConflict {
		return v1alpha1.SnapshotDisk{}, notready.Waiting("cloneFrom.snapshotRef: Snapshot %q is not Ready%s", s.Name, Explain(ready))
	}
	disks := s.Status.AtProvider.Disks
	var names []string
	for _, disk := range disks {
		names = append(names, disk.Name)
	}
	switch i := slices.Index(names, name); {
	case i >= 0:
		return disks[i], nil
	case name == "" && len(disks) == 1:
		return disks[0], nil
	case name == "":
		return v1alpha1.SnapshotDisk{}, notready.Invalid("cloneFrom.snapshotRef: Snapshot %q has several disks; create the Volume again with one of them as disk: %s", s.Name, notready.List(names))
	default:
		return v1alpha1.SnapshotDisk{}, notready.Invalid("cloneFrom.snapshotRef: Snapshot %q has no disk %q; create the Volume again with one of these: %s", s.Name, name, notready.List(names))
	}
}
