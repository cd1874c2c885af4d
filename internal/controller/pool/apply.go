package pool

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/mount"
)

// Create defines the pool: as it last was, if it has been undefined by hand.
func (e *external) Create(ctx context.Context) error {
	if e.state.Definition != "" {
		return e.define(ctx, e.state.Definition)
	}
	e.state.Baseline = storagexml.PoolSchema.Declare(e.declared)
	if err := e.allowFolder(ctx); err != nil {
		return err
	}
	if err := e.save(ctx); err != nil {
		return err
	}
	return e.define(ctx, drift.Format(e.declared))
}

func (e *external) define(ctx context.Context, xml string) error {
	err := e.Conn.DefinePool(ctx, e.Name, xml)
	switch {
	case !hypervisor.IsRefused(err):
		return err
	case hypervisor.IsPoolConflict(err):
		return notready.Conflict("pool %q would share its storage with another (%v); choose another path or source, or use that pool by its name", e.Name, err)
	default:
		return notready.Invalid("libvirt refuses pool %q: %v", e.Name, err)
	}
}

// Update takes every step that is due, in an order in which any of them can be the last before a crash.
func (e *external) Update(ctx context.Context) error {
	if e.standing == lifecycle.Adopting && !e.pool.Active {
		if err := e.allowFolder(ctx); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{e.acceptStorage, e.updateLogin, e.updateDefinition, e.dropLogin, e.updateAutostart, e.run} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if e.standing == lifecycle.Adopting {
		e.Event("Adopted", "Took over pool "+e.Name)
	}
	return nil
}

func (e *external) updateLogin(ctx context.Context) error {
	if !e.logsIn() {
		return nil
	}
	e.state.Login = true
	if err := e.save(ctx); err != nil || e.login == nil {
		return err
	}
	return e.Conn.SetPoolPassword(ctx, e.login, e.password)
}

func (e *external) dropLogin(ctx context.Context) error {
	if e.logsIn() || !e.state.Login {
		return nil
	}
	if err := e.Conn.RemoveRecord(ctx, e.secretUUID()); err != nil {
		return err
	}
	e.state.Login = false
	return e.save(ctx)
}

func (e *external) updateDefinition(ctx context.Context) error {
	baseline := e.merge.Baseline
	if e.redefines() {
		e.state.Restart = e.state.Restart || (e.pool.Active && len(e.merge.Changes) > 0)
		if err := e.save(ctx); err != nil {
			return err
		}
		if err := e.define(ctx, drift.Format(e.merge.Merged)); err != nil {
			return err
		}
		var err error
		if e.settings, err = e.Conn.PoolSettings(ctx, e.pool); err != nil {
			return err
		}
	}
	stored, err := drift.Parse(e.settings.XML)
	if err != nil {
		return err
	}
	if e.redefines() {
		baseline = storagexml.PoolSchema.Settle(e.declared, stored)
	}
	if e.redefines() || e.state.Definition == "" {
		e.state.Definition = drift.Format(stored)
	}
	e.state.Baseline = baseline
	return e.save(ctx)
}

func (e *external) updateAutostart(ctx context.Context) error {
	if want, differs := e.autostart(); differs {
		return e.Conn.SetPoolAutostart(ctx, e.pool, want)
	}
	return nil
}

// run starts the pool, after stopping it if it is behind its definition.
func (e *external) run(ctx context.Context) error {
	if e.pool.Active && !e.restart {
		e.state.MakeFolder = false
		return e.save(ctx)
	}
	unlock, err := e.Locks.Lock(ctx, storage.PoolLock(e.Name))
	if err != nil {
		return err
	}
	defer unlock()
	if e.restart {
		if can, err := e.canRestart(ctx); err != nil || !can {
			return err
		}
		if err := e.Conn.StopPool(ctx, e.pool); err != nil {
			return err
		}
		// Making the folder is what gives it new permissions.
		e.state.MakeFolder = true
	}
	e.state.Restart = false
	if err := e.save(ctx); err != nil {
		return err
	}
	return e.start(ctx)
}

// start needs the pool's lock, since a deleting Volume may start it too.
func (e *external) start(ctx context.Context) error {
	pool, err := e.Conn.Pool(ctx, e.Name)
	if err != nil || pool.Active {
		return err
	}
	isDir := pool.Definition.Type == string(v1alpha1.PoolDir)
	if isDir && e.state.MakeFolder {
		err = e.Conn.MakePoolFolder(ctx, pool)
	}
	if err == nil {
		err = e.Conn.StartPool(ctx, pool)
	}
	switch {
	case isDir && !e.state.MakeFolder && hypervisor.IsSystemError(err):
		return notready.Because(v1alpha1.ReasonStorageMissing, "pool %q does not start: %v; mount its storage. %s", e.Name, err, mount.WayOut)
	case hypervisor.IsRefused(err):
		return notready.Because(v1alpha1.ReasonStartFailed, "pool %q does not start: %v; check its path and source on the host, which the provider never formats", e.Name, err)
	case err != nil:
		return err
	}
	e.state.MakeFolder = false
	return e.save(ctx)
}
