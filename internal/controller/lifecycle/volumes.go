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
	id, resource, err := s.NameVolume(ctx, field, origin)
	if err != nil {
		return storage.Volume{}, nil, err
	}
	found, err := s.UsableVolume(ctx, field, id, resource)
	return found, resource, err
}

// NameVolume says which volume an origin means, without asking the host. A caller can then lock it before UsableVolume.
func (s *Session) NameVolume(ctx context.Context, field string, origin v1alpha1.VolumeOrigin) (hypervisor.VolumeID, *v1alpha1.Volume, error) {
	if name := origin.Volume; name != nil {
		return hypervisor.VolumeID{Pool: name.Pool, Name: name.Name}, nil, nil
	}
	resource, name, err := Resolve[*v1alpha1.Volume](ctx, s, field, origin.VolumeRef, origin.VolumeSelector)
	if err != nil {
		return hypervisor.VolumeID{}, nil, err
	}
	return hypervisor.VolumeID{Pool: resource.Status.AtProvider.Pool, Name: name}, resource, nil
}

// UsableVolume waits until the host has all of a volume that NameVolume gave.
func (s *Session) UsableVolume(ctx context.Context, field string, id hypervisor.VolumeID, resource *v1alpha1.Volume) (storage.Volume, error) {
	if resource == nil {
		return s.Volumes().Usable(ctx, field, id, "")
	}
	found, err := s.Volumes().Usable(ctx, field, id, resource.Spec.ForProvider.Format)
	// The cause, such as a failed download, shows where the user looks first.
	if _, ready := StateOn(resource, s.Host); notready.Is(err, v1alpha1.ReasonWaitingForDependency) && ready.Message != "" {
		err = notready.Waiting("%s: Volume %q is not Ready%s", field, resource.Name, Explain(ready))
	}
	return found, err
}
