package pool

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/mount"
)

// lostPoll is how soon a pool with replaced storage looks again whether its volumes are known to be lost.
const lostPoll = 10 * time.Second

// checkStorage brings a running pool's figures up to date, and returns StorageMissing if its folder is only a mount point.
func (e *external) checkStorage(ctx context.Context) error {
	if err := e.measure(ctx); err != nil {
		return err
	}
	if e.pool == nil || !e.pool.Active || !storagexml.HoldsFiles(e.pool.Definition) || e.accepts() {
		return nil
	}
	finding, err := e.Storage.Mounts.Look(ctx, e.pool)
	if err != nil {
		return err
	}
	if finding.Problem != "" {
		return notready.Because(v1alpha1.ReasonStorageMissing, "%s", finding.Problem)
	}
	if size := storagexml.PoolCapacity(e.pool.Definition); !mount.SameSize(size, e.state.Size) {
		e.state.Size = size
	}
	if e.state.Replaced = e.state.Replaced && finding.Vanished; e.state.Replaced {
		e.WakeAfter(lostPoll)
	}
	return nil
}

func (e *external) measure(ctx context.Context) error {
	if e.pool == nil {
		return nil
	}
	if done, err := e.Storage.Measure(ctx, e.pool); !done {
		return err
	}
	// The folder's permissions are measured too, and are part of the settings.
	return e.readPool(ctx)
}

// allowFolder lets a pool that is new to this resource have its folder made, unless volumes should be in it already.
func (e *external) allowFolder(ctx context.Context) error {
	expects, err := e.Storage.Mounts.Expects(ctx, e.Name)
	e.state.MakeFolder = !expects
	return err
}

// accepts says whether the storage-replaced annotation has a value that has not been acted on.
func (e *external) accepts() bool {
	token := e.resource.Annotations[v1alpha1.AnnotationStorageReplaced]
	return token != "" && token != e.state.Accepted && e.standing != lifecycle.ReadOnly
}

func (e *external) acceptStorage(ctx context.Context) error {
	if !e.accepts() {
		return nil
	}
	e.state.Accepted, e.state.Replaced = e.resource.Annotations[v1alpha1.AnnotationStorageReplaced], true
	e.state.MakeFolder = e.pool == nil || !e.pool.Active
	if err := e.save(ctx); err != nil {
		return err
	}
	e.Event("StorageReplaced", "Accepted the folder of pool "+e.Name+" as it is; volumes that it lacks are lost")
	return nil
}
