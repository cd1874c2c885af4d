package storage

import (
	"context"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/nfs"
)

// Removal says how a volume is to be deleted.
type Removal struct {
	// Wipe is nil for the default that the volume got when it was made.
	Wipe *bool
	// Snapshots lets the snapshots of an RBD image go with it.
	Snapshots bool
}

// Remove deletes a volume that has a record, and then the record, once nothing uses it.
// If it must be wiped first, Remove gives the rest of the work, which is slow.
func (v View) Remove(ctx context.Context, vol Volume, how Removal) (rest func(context.Context) error, err error) {
	if vol.State == PoolDown {
		return nil, v.startPool(ctx, vol)
	}
	unlock, err := v.lockToWrite(ctx, vol.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if vol.State == Foreign {
		return nil, v.Disown(ctx, vol.ID)
	}
	p, err := v.pool(ctx, vol.ID.Pool)
	if err != nil {
		return nil, err
	}
	if vol.Facts == nil && vol.State != Partial {
		return nil, v.removeMissing(ctx, vol, p)
	}
	if err := v.checkUnused(ctx, vol, User.Any); err != nil {
		return nil, err
	}
	if !ptr.Deref(how.Wipe, vol.Record.State.Wipe) || vol.Facts == nil {
		return nil, v.remove(ctx, vol, p, how)
	}
	if err := v.CheckWipe(ctx, p.Name); err != nil {
		return nil, err
	}
	// With this record no domain is given the volume.
	state := vol.Record.State
	state.Phase, state.Watermarked = wiping, false
	background := v.detached()
	return func(ctx context.Context) error {
		if err := background.zero(ctx, vol.ID); err != nil {
			return busy(vol.ID, err)
		}
		return background.remove(ctx, vol, p, how)
	}, v.WriteRecord(ctx, state)
}

// CheckWipe says whether libvirt can wipe the volumes of a pool.
func (v View) CheckWipe(ctx context.Context, pool string) error {
	p, err := v.pool(ctx, pool)
	if err != nil {
		return err
	}
	if err := storagexml.CheckWipe(p.Name, p.Type); err != nil {
		return invalid(err)
	}
	return nil
}

// removeMissing forgets a volume that is gone. Its overlays hold the name, since they would take any new volume for their base.
func (v View) removeMissing(ctx context.Context, vol Volume, p *pool) error {
	if vol.State == Lost {
		if err := v.checkUnused(ctx, vol, User.BuildsOn); err != nil {
			return err
		}
		if err := v.checkGone(ctx, vol.ID, p); err != nil {
			return err
		}
	}
	// libvirt may still list it.
	if err := v.Conn.DeleteVolume(ctx, vol.ID); ignoreRefusal(err) != nil {
		return err
	}
	return v.forget(ctx, vol, p)
}

// remove leaves a LUN, which only its server can remove.
func (v View) remove(ctx context.Context, vol Volume, p *pool, how Removal) (err error) {
	switch backend := storagexml.BackendOf(p.Type); {
	case backend.Kind == storagexml.Network && vol.Facts != nil:
		err = v.deleteImage(ctx, vol, how.Snapshots)
	case backend.Creates || (vol.Facts != nil && vol.Facts.Kind == storagexml.File):
		err = nfs.ExplainDelete(ctx, v.Conn, vol.ID, v.Conn.DeleteVolume(ctx, vol.ID))
	}
	if p.Type == "disk" && hypervisor.IsRefused(err) && !hypervisor.IsWrongState(err) {
		return notready.Waiting("libvirt cannot delete partition %s (%v); remove it on the host with parted, run virsh pool-refresh %s, "+
			"and make no new partition until this Volume is gone", vol.ID.Name, err, p.Name)
	}
	if err != nil {
		return busy(vol.ID, err)
	}
	return v.forget(ctx, vol, p)
}

func busy(id hypervisor.VolumeID, err error) error {
	if hypervisor.IsWrongState(err) {
		return notready.InUse("volume %s cannot be removed yet, as when libvirt is still copying to or from it: %v", id, err)
	}
	return err
}

// forget removes all that the host remembers of a volume that is gone, with the record last.
func (v View) forget(ctx context.Context, vol Volume, p *pool) error {
	if err := v.removeStagingOf(ctx, vol.Record); err != nil {
		return busy(vol.ID, err)
	}
	if vol.phase() != complete && p.HoldsFiles() {
		if err := v.removeFlag(ctx, vol.ID); err != nil {
			return err
		}
	}
	s, err := v.subjectOf(ctx, vol)
	if err == nil && len(s.paths) > 0 {
		err = ForgetMove(ctx, v.Conn, s.paths[0])
	}
	if err != nil {
		return err
	}
	v.catalog.noteGone(vol.ID)
	return v.removeRecord(ctx, vol.ID)
}

// checkUnused returns InUse while a user that counts needs the volume, or while that cannot be told.
func (v View) checkUnused(ctx context.Context, vol Volume, counts func(User) bool) error {
	const keep = "keep the volume with managementPolicies: [Observe, Create, Update]"
	users, err := v.Users(ctx, vol, counts)
	switch names := users.Named(counts); {
	case err != nil:
		return err
	case names != "" && vol.Facts == nil && vol.State == Lost:
		return notready.InUse("volume %s is lost, and is the base of %s, which a new volume of its name would corrupt; put its file back, or remove those users", vol.ID, names)
	case names != "":
		return notready.InUse("volume %s is in use by %s; remove those users, or %s", vol.ID, names, keep)
	case len(users.Unknown) > 0:
		return notready.InUse("volume %s may be in use: %s; it waits until that is known, or you can %s", vol.ID, strings.Join(users.Unknown, "; "), keep)
	}
	return nil
}

// startPool starts an inactive pool of this cluster's, as after a reboot, even if its Pool is gone. It leaves any other alone.
func (v View) startPool(ctx context.Context, vol Volume) error {
	v.wakeOnObject(hypervisor.KindPool, vol.ID.Pool)
	if !hypervisor.IsPoolDown(vol.Cause) {
		return vol.Cause
	}
	waiting := notready.Waiting("volume %s cannot be deleted while its pool is missing or inactive; start the pool, or give the volume up with managementPolicies: [Observe]", vol.ID)
	unlock, err := v.Locks.Lock(ctx, PoolLock(vol.ID.Pool))
	if err != nil {
		return err
	}
	defer unlock()

	p, err := v.Conn.Pool(ctx, vol.ID.Pool)
	if hypervisor.IsNotFound(err) {
		return waiting
	}
	if err != nil || p.Active {
		return err
	}
	r, err := records.OfPool[struct{}](p.Name).ReadIfReadable(ctx, v.Conn)
	if err != nil {
		return err
	}
	if r == nil || r.Owner.ID != v.Owner.ID {
		return waiting
	}
	if err := v.Conn.StartPool(ctx, p); !hypervisor.IsRefused(err) {
		return err
	}
	return waiting
}
