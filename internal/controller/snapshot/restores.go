package snapshot

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// checkNotRead returns InUse while a Volume of the namespace is yet to be filled from the snapshot.
func (e *external) checkNotRead(ctx context.Context) error {
	var volumes v1alpha1.VolumeList
	if err := e.Kube.List(ctx, &volumes, client.InNamespace(e.Owner.Namespace), client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return fmt.Errorf("list Volumes: %w", err)
	}
	var names []string
	for i := range volumes.Items {
		if v := &volumes.Items[i]; reads(v, e.resource) {
			e.WakeOn(wake.Resource(hypervisor.KindVolume, v.Namespace, v.Name))
			names = append(names, v.Name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		return notready.InUse("the snapshot is being restored into Volume %s, and stays until that is done; wait, or delete those Volumes", notready.List(names))
	}
	return nil
}

func reads(v *v1alpha1.Volume, s *v1alpha1.Snapshot) bool {
	switch spec := v.Spec.ForProvider; {
	case meta.WasDeleted(v) || v.Status.AtProvider.Path != "" || v.Status.ObservedGeneration > 0:
		return false
	case spec.CloneFrom != nil && spec.CloneFrom.SnapshotRef != nil:
		return spec.CloneFrom.SnapshotRef.Name == s.Name
	default:
		return spec.Source != nil && slices.ContainsFunc(s.Status.AtProvider.Disks, func(d v1alpha1.SnapshotDisk) bool { return d.URL == spec.Source.URL })
	}
}
