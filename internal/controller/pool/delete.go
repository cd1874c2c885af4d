package pool

import (
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

func (e *external) observeDeleting(ctx context.Context) (observation lifecycle.Observation, err error) {
	if e.record == nil {
		return observation, nil
	}
	if _, err := e.Judge(ctx, e.record.GetOwner()); err != nil {
		return observation, err
	}
	e.report()
	return lifecycle.Observation{Exists: true}, nil
}

// Delete unregisters the pool and leaves its data.
func (e *external) Delete(ctx context.Context) error {
	unlock, err := e.Locks.Lock(ctx, storage.PoolLock(e.Name))
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.readPool(ctx); err != nil {
		return err
	}
	if e.recorded() {
		e.state = e.record.State
		if err := e.unregister(ctx); err != nil {
			return err
		}
	}
	if e.record.State.Login {
		if err := e.Conn.RemoveRecord(ctx, e.secretUUID()); err != nil {
			return err
		}
	}
	return records.OfPool[state](e.Name).Remove(ctx, e.Conn)
}

func (e *external) unregister(ctx context.Context) error {
	if e.pool == nil && e.record.State.Definition == "" {
		return nil
	}
	if inUse := e.Volumes().CheckPoolUnused(ctx, e.Name, e.pool); inUse != nil {
		if notready.Of(inUse) == nil || hypervisor.IsUnreachable(inUse) {
			return inUse
		}
		// Its volumes can be deleted only from a pool that runs.
		if err := e.revive(ctx); err != nil {
			return err
		}
		return inUse
	}
	if e.pool == nil {
		return nil
	}
	if e.pool.Active && e.pool.Definition.Type == string(v1alpha1.PoolLogical) {
		if empty, err := e.isEmpty(ctx); err != nil {
			return err
		} else if !empty {
			return e.leaveRunning(ctx)
		}
	}
	if e.pool.Active {
		if err := e.Conn.StopPool(ctx, e.pool); err != nil {
			return err
		}
	}
	return hypervisor.IgnoreNotFound(e.Conn.UndefinePool(ctx, e.pool))
}

// leaveRunning gives up a pool on a volume group that has logical volumes. libvirt undefines only a stopped pool,
// and stopping this one would deactivate them all, whoever uses them.
func (e *external) leaveRunning(ctx context.Context) error {
	if err := e.Conn.SetPoolAutostart(ctx, e.pool, false); err != nil {
		return err
	}
	e.Event("LeftRunning", fmt.Sprintf("Pool %q stays on the host, as stopping it would deactivate the other volumes of its volume group; after the host's next boot, virsh pool-undefine removes it", e.Name))
	return nil
}

// leftRunning says whether the pool is one that an earlier resource of this name created and left running.
func (e *external) leftRunning() bool {
	return e.pool != nil && e.pool.Definition.Type == string(v1alpha1.PoolLogical) && e.pool.Definition.UUID == e.Owner.UUID()
}

func (e *external) revive(ctx context.Context) error {
	if err := e.acceptStorage(ctx); err != nil {
		return err
	}
	if e.pool == nil {
		// Not through define, whose Conflict would let the resource go.
		if err := e.Conn.DefinePool(ctx, e.Name, e.record.State.Definition); err != nil {
			return err
		}
	}
	return e.start(ctx)
}
