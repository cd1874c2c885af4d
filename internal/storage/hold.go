package storage

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// CheckCurrent waits while a volume no longer has its disk's latest data, because an administrator has moved the disk.
func (v View) CheckCurrent(ctx context.Context, field string, vol Volume) error {
	if err := vol.checkStaying(field); err != nil {
		return err
	}
	move, err := LookUpMove(ctx, v.Conn, vol.Facts.Path)
	if move != nil {
		return notready.Waiting("%s: the disk in volume %s was moved on the host, and its latest data is in %s; use that, or undo the move as its Domain's condition %s says",
			field, vol.ID, move.To, v1alpha1.TypeDiskMoved)
	}
	return err
}

// CheckWritable says whether a guest may be given a volume to write to: not if it is a base, nor while a guest on another host writes to it.
// What cannot be asked does not hold the guest up, since one sick pool or host would then stop all others.
func (v View) CheckWritable(ctx context.Context, field string, vol Volume) error {
	if err := vol.checkStaying(field); err != nil {
		return err
	}
	shared, err := v.IsShared(ctx, vol.ID.Pool)
	if err != nil {
		return err
	}
	isOverlay := func(u User) bool { return u.Domain == "" }
	writesElsewhere := func(u User) bool { return u.Host != "" && u.Writes() && !u.Shareable }
	var users Users
	if shared {
		users, err = v.Users(ctx, vol, func(u User) bool { return isOverlay(u) || writesElsewhere(u) })
	} else {
		users, err = v.Overlays(ctx, vol, fresh.Afresh)
	}
	if overlays := users.Named(isOverlay); overlays != "" {
		return notready.Invalid("%s: volume %s is the base of %s, which writing to it would corrupt; give the domain an overlay of its own (backingStore), or set readOnly", field, vol.ID, overlays)
	}
	if writers := users.Named(writesElsewhere); writers != "" {
		return notready.Waiting("%s: volume %s is being written by %s; stop that, or mark the disk as shareable in both", field, vol.ID, writers)
	}
	return err
}
