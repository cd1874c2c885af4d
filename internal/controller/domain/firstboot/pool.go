package firstboot

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// choosePool gives the pool that the source names, or else the first that holds files among the defaults and the pools of the disks' originals.
func choosePool(ctx context.Context, s *lifecycle.Session, source source, defaults []string) (*hypervisor.Pool, error) {
	field := string(source.payload.Kind) + ".pool"
	if source.pool != "" {
		pool, err := firstWithFiles(ctx, s, field, []string{source.pool})
		if pool == nil && err == nil {
			err = notready.Invalid("%s: pool %q does not hold files; name a dir, fs or netfs pool (for a claim, as the catalogue's seedPool)", field, source.pool)
		}
		return pool, err
	}
	if pool, err := firstWithFiles(ctx, s, field, defaults); pool != nil || err != nil {
		return pool, err
	}
	origins, err := originPools(ctx, s)
	if err != nil {
		return nil, err
	}
	if pool, err := firstWithFiles(ctx, s, field, origins); pool != nil || err != nil {
		return pool, err
	}
	return nil, notready.Invalid("%s is needed, as the domain has no volume in a dir, fs or netfs pool; name such a pool for the generated volume (for a claim, as the catalogue's seedPool)", field)
}

// firstWithFiles gives nil if none of the pools holds files. Other types round a volume's size up, and RBD takes no upload.
func firstWithFiles(ctx context.Context, s *lifecycle.Session, field string, names []string) (*hypervisor.Pool, error) {
	for _, name := range slices.Compact(names) {
		pool, err := s.Conn.Pool(ctx, name)
		switch {
		case hypervisor.IsNotFound(err):
			s.WakeOnObject(hypervisor.KindPool, name)
			return nil, notready.Waiting("%s: there is no pool %q on %s; create it, or name another", field, name, s.Conn.Facts().Hostname)
		case err != nil:
			return nil, err
		case !storagexml.HoldsFiles(pool.Definition):
			continue
		case !pool.Active:
			s.WakeOnObject(hypervisor.KindPool, name)
			return nil, notready.Waiting("%s: pool %q is not active; see the status of its Pool, or start it with virsh pool-start", field, name)
		}
		return pool, nil
	}
	return nil, nil
}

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
