// Package mount tells a pool's storage from the empty mount point that stands in its place while it is not mounted.
//
// libvirt starts a pool on either, and shows no mounts. So the answer comes from which complete volumes are in the folder,
// and from the size of its file system.
package mount

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Recorded is what a pool's record says of its storage. It is a stored format.
type Recorded struct {
	// Size is that of the file system, when the storage was last known to be there.
	Size uint64 `json:"size,omitempty"`
	// Replaced is set from when the user accepts the folder as it is, until the volumes that it lacks are known to be lost.
	Replaced bool `json:"replaced,omitempty"`
}

// Finding is what a look at a pool's folder showed.
type Finding struct {
	// Problem says why the storage counts as missing, and the way out. It is empty if the storage is there.
	Problem string
	// Vanished says that the folder has none of its complete volumes, and that some are not known to be lost.
	Vanished bool
}

// Checker looks at the pools of one connection.
type Checker struct {
	conn *hypervisor.Conn
	kube client.Reader

	mu sync.Mutex
	// sizes has the size of each pool, by name, whose storage was there at the last look.
	sizes map[string]uint64
}

// NewChecker makes a Checker that reads Volumes from kube.
func NewChecker(conn *hypervisor.Conn, kube client.Reader) *Checker {
	return &Checker{conn: conn, kube: kube, sizes: map[string]uint64{}}
}

// Check returns a state to wait in unless the pool is active and has its storage.
// It goes before a volume is created, and before one that is not there counts as lost or deleted.
func (c *Checker) Check(ctx context.Context, name string) error {
	pool, err := c.conn.Pool(ctx, name)
	if hypervisor.IsNotFound(err) {
		return notready.Waiting("there is no pool %q on %s; create it", name, c.conn.Facts().Hostname)
	}
	if err != nil {
		return err
	}
	finding, err := c.Look(ctx, pool)
	if finding.Problem != "" {
		return notready.Waiting("%s", finding.Problem)
	}
	return err
}

// Look examines a pool's folder. A pool that has none is in order if it is active.
func (c *Checker) Look(ctx context.Context, pool *hypervisor.Pool) (Finding, error) {
	if pool.Active && !storagexml.HoldsFiles(pool.Definition) {
		return Finding{}, nil
	}
	l := look{Checker: c, pool: pool}
	c.mu.Lock()
	l.watchedSize, l.watched = c.sizes[pool.Name]
	c.mu.Unlock()

	finding, err := l.find(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
	case finding.Problem == "":
		c.sizes[pool.Name] = storagexml.PoolCapacity(l.pool.Definition)
	case l.watched:
		delete(c.sizes, pool.Name)
		c.conn.AnnouncePool(pool.Name)
	}
	return finding, err
}

type look struct {
	*Checker
	pool        *hypervisor.Pool
	watched     bool
	watchedSize uint64
}

func (l *look) find(ctx context.Context) (Finding, error) {
	inactive := Finding{Problem: fmt.Sprintf("pool %q is not active; see the status of its Pool, or start it with virsh pool-start", l.pool.Name)}
	if !l.pool.Active {
		return inactive, nil
	}
	gone, found, err := l.seekVolumes(ctx)
	if err == nil && !found && (len(gone) > 0 || !l.watched) {
		var finding Finding
		if finding, err = l.weigh(ctx, gone); err == nil {
			return finding, nil
		}
	}
	if hypervisor.IsPoolDown(err) {
		return inactive, nil
	}
	return Finding{}, err
}

// weigh has libvirt list the folder afresh, which stops the pool if the folder is gone.
func (l *look) weigh(ctx context.Context, gone []hypervisor.VolumeID) (Finding, error) {
	measured, err := l.conn.MeasurePool(ctx, l.pool)
	if err != nil {
		return Finding{}, err
	}
	l.pool = measured
	listed, err := l.conn.Volumes(ctx, l.pool)
	if err != nil {
		return Finding{}, err
	}
	// A list that libvirt was too busy to refresh still has the volumes that are gone, so they are read again.
	if len(gone) > 0 {
		var found bool
		if gone, found, err = l.seekVolumes(ctx); found || err != nil {
			return Finding{}, err
		}
	}
	record, err := records.OfPool[Recorded](l.pool.Name).Read(ctx, l.conn)
	if err != nil {
		return Finding{}, err
	}

	finding := Finding{Vanished: len(gone) > 0}
	seen := evidence{
		vanished: len(gone), watched: l.watched,
		empty: !slices.ContainsFunc(listed, func(id hypervisor.VolumeID) bool { return !slices.Contains(gone, id) }),
	}
	wayOut := "If its files are gone for good, put any file in that folder"
	if record != nil {
		if record.State.Replaced {
			return finding, nil
		}
		known := cmp.Or(l.watchedSize, record.State.Size)
		seen.resized = known != 0 && !SameSize(known, storagexml.PoolCapacity(l.pool.Definition))
		wayOut = WayOut
	}
	if seen.missing() {
		finding.Problem = fmt.Sprintf("the storage of pool %q seems not to be mounted: %s has none of the pool's volumes, and its file system has %s; mount it. %s",
			l.pool.Name, l.pool.Definition.Target.Path, storagexml.RoughSize(storagexml.PoolCapacity(l.pool.Definition)), wayOut)
	}
	return finding, nil
}

// WayOut ends the message about the missing storage of a pool that has a Pool.
const WayOut = "If it is gone for good, give the Pool the annotation " + v1alpha1.AnnotationStorageReplaced + " with a new value"

// Expects says whether the host's records put complete volumes in a pool that are not known to be lost. The pool need not be active.
func (c *Checker) Expects(ctx context.Context, pool string) (expects bool, err error) {
	err = c.eachComplete(ctx, pool, func(_ hypervisor.VolumeID, lost bool) (bool, error) {
		expects = !lost
		return expects, nil
	})
	return expects, err
}

// seekVolumes reads the pool's complete volumes until it has found one. Those known to be lost do not count as gone.
func (l *look) seekVolumes(ctx context.Context) (gone []hypervisor.VolumeID, found bool, err error) {
	err = l.eachComplete(ctx, l.pool.Name, func(id hypervisor.VolumeID, lost bool) (bool, error) {
		_, err := l.conn.Volume(ctx, id)
		if hypervisor.IsVolumeGone(err) {
			if !lost {
				gone = append(gone, id)
			}
			return false, nil
		}
		// A file that libvirt cannot read is there all the same.
		if found = err == nil || (hypervisor.IsRefused(err) && !hypervisor.IsPoolDown(err)); found {
			return true, nil
		}
		return true, err
	})
	return gone, found, err
}

// eachComplete visits the pool's volumes that are complete and have a resource, until visit says that it is done.
func (c *Checker) eachComplete(ctx context.Context, pool string, visit func(id hypervisor.VolumeID, lost bool) (done bool, err error)) error {
	resources := &v1alpha1.VolumeList{}
	if err := c.kube.List(ctx, resources, client.UnsafeDisableDeepCopy); err != nil && !apimeta.IsNoMatchError(err) {
		return fmt.Errorf("list Volumes: %w", err)
	}
	for i := range resources.Items {
		resource := &resources.Items[i]
		if cmp.Or(resource.Spec.ForProvider.Pool, resource.Status.AtProvider.Pool) != pool {
			continue
		}
		identity, reason := c.stateHere(resource)
		if identity == nil {
			continue
		}
		id := hypervisor.VolumeID{Pool: pool, Name: identity.Name}
		record, err := records.OfVolume[struct{ Phase string }](id).ReadIfReadable(ctx, c.conn)
		if err != nil {
			return err
		}
		if record == nil || record.State.Phase != "Complete" {
			continue
		}
		if done, err := visit(id, reason == v1alpha1.ReasonLost); done || err != nil {
			return err
		}
	}
	return nil
}

// stateHere gives a Volume's identity and the reason of its Ready on this host. The identity is nil if it is not here.
func (c *Checker) stateHere(resource *v1alpha1.Volume) (*v1alpha1.Identity, xpv2.ConditionReason) {
	states, facts := resource.Status.Hosts, c.conn.Facts()
	if len(states) == 0 {
		states = []v1alpha1.Replica{{Identity: resource.Status.Identity, Reason: resource.GetCondition(xpv2.TypeReady).Reason}}
	}
	for _, state := range states {
		if id := state.Identity; id != nil && (id.Hostname == facts.Hostname || id.HostUUID == facts.UUID) {
			return id, state.Reason
		}
	}
	return nil, ""
}
