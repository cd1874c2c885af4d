package volume

import (
	"context"
	"fmt"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// maxNamed bounds the volumes that one message names.
const maxNamed = 8

// PoolLock is storage.PoolLock.
func PoolLock(pool string) string {
	return storage.PoolLock(pool)
}

// ManagedIn names the volumes of a pool that a Volume stands for, from their records, so the pool need not be active.
// A volume that was kept when its resource went does not count. One of another cluster does.
func ManagedIn(ctx context.Context, s *lifecycle.Session, pool string) (names []string, err error) {
	candidates, err := viewOf(s).RecordedIn(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("look for the volumes of pool %q: %w", pool, err)
	}
	// The last tends to be deleted last, so a waiting Pool is woken seldom.
	for _, id := range slices.Backward(candidates) {
		switch managed, err := isManaged(ctx, s, id); {
		case err != nil:
			return nil, err
		case managed && len(names) == maxNamed:
			return append(names, "and others"), nil
		case managed:
			s.WakeOnObject(hypervisor.KindVolume, id.Name)
			names = slices.Insert(names, 0, "volume "+id.String())
		}
	}
	return names, nil
}

func isManaged(ctx context.Context, s *lifecycle.Session, id hypervisor.VolumeID) (bool, error) {
	r, err := viewOf(s).Record(ctx, id)
	if r == nil {
		return false, err
	}
	resource := &v1alpha1.Volume{}
	err = s.Kube.Get(ctx, client.ObjectKey{Namespace: r.Owner.Namespace, Name: r.Owner.Name}, resource)
	if kerrors.IsNotFound(err) || apimeta.IsNoMatchError(err) {
		return r.Owner.ID != s.OwnerID, nil
	}
	s.WakeOn(wake.Resource(r.Owner.Kind, r.Owner.Namespace, r.Owner.Name))
	return r.Owner.ID != s.OwnerID || standsFor(resource, id), err
}

// standsFor gives a resource that has no status yet, as after a restore, the benefit of the doubt.
func standsFor(resource *v1alpha1.Volume, id hypervisor.VolumeID) bool {
	identity := resource.Status.Identity
	return identity == nil || (identity.Name == id.Name && resource.Status.AtProvider.Pool == id.Pool)
}
