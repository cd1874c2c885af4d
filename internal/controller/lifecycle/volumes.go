package lifecycle

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// ResolveVolume follows a reference, selector or plain name to a volume, and waits until the host has all of it.
// The resource is nil for a plain name. The field, such as disks[root].volume, names the place in messages.
func (s *Session) ResolveVolume(ctx context.Context, field string, origin v1alpha1.VolumeOrigin) (storage.Volume, *v1alpha1.Volume, error) {
	if name := origin.Volume; name != nil {
		found, err := s.Volumes().Usable(ctx, field, hypervisor.VolumeID{Pool: name.Pool, Name: name.Name}, "")
		return found, nil, err
	}
	resource, name, err := Resolve[*v1alpha1.Volume](ctx, s, field, origin.VolumeRef, origin.VolumeSelector)
	if err != nil {
		return storage.Volume{}, nil, err
	}
	found, err := s.Volumes().Usable(ctx, field, hypervisor.VolumeID{Pool: resource.Status.AtProvider.Pool, Name: name}, resource.Spec.ForProvider.Format)
	// The cause, such as a failed download, shows where the user looks first.
	if _, ready := StateOn(resource, s.Host); notready.Is(err, v1alpha1.ReasonWaitingForDependency) && ready.Message != "" {
		err = notready.Waiting("%s: Volume %q is not Ready%s", field, resource.Name, Explain(ready))
	}
	return found, resource, err
}
