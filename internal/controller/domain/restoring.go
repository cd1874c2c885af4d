package domain

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// unattachedVolume names a Volume of the machine's claim that has content and is none of its disks, or gives "". A restore fills such Volumes
// on the machine's host before the machine gets them, so a move would leave them behind.
func (e *external) unattachedVolume(ctx context.Context) (string, error) {
	if e.cr.Annotations[compose.AnnotationPlacement] == "" {
		return "", nil
	}
	var volumes v1alpha1.VolumeList
	if err := e.Kube.List(ctx, &volumes, client.InNamespace(e.cr.Namespace), client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return "", fmt.Errorf("list Volumes: %w", err)
	}
	for i := range volumes.Items {
		v := &volumes.Items[i]
		isDisk := func(disk v1alpha1.Disk) bool { return disk.VolumeRef != nil && disk.VolumeRef.Name == v.Name }
		filled := v.Spec.ForProvider.Source != nil || v.Spec.ForProvider.CloneFrom != nil
		if filled && meta.HaveSameController(v, e.cr) && !meta.WasDeleted(v) && !slices.ContainsFunc(e.spec.Disks, isDisk) {
			e.WakeOn(wake.Resource(hypervisor.KindVolume, v.Namespace, v.Name))
			return v.Name, nil
		}
	}
	return "", nil
}
