package firstboot

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
)

// originPools gives the pools of the volumes that the Domain's own were cloned from, in the order of its disks.
// It is where a guest on LVM, whose image lies in a folder, keeps its generated volumes.
func originPools(ctx context.Context, s *lifecycle.Session) ([]string, error) {
	key := func(name string) client.ObjectKey { return client.ObjectKey{Namespace: s.Owner.Namespace, Name: name} }
	domain := &v1alpha1.Domain{}
	if err := s.Kube.Get(ctx, key(s.Owner.Name), domain); err != nil {
		return nil, err
	}
	var pools []string
	for _, disk := range domain.Spec.ForProvider.Disks {
		if disk.VolumeRef == nil {
			continue
		}
		clone, original := &v1alpha1.Volume{}, &v1alpha1.Volume{}
		if err := s.Kube.Get(ctx, key(disk.VolumeRef.Name), clone); err != nil {
			return nil, err
		}
		switch origin := cmp.Or(clone.Spec.ForProvider.CloneFrom, clone.Spec.ForProvider.BackingStore); {
		case origin == nil:
		case origin.Volume != nil:
			pools = append(pools, origin.Volume.Pool)
		case origin.VolumeRef != nil:
			// A clone outlives its original.
			if err := s.Kube.Get(ctx, key(origin.VolumeRef.Name), original); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if pool := original.Status.AtProvider.Pool; pool != "" {
				pools = append(pools, pool)
			}
		}
	}
	return pools, nil
}
