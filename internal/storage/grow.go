package storage

import (
	"context"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Grow enlarges a volume in place: through the guest that writes to it, whose QEMU holds its lock, or else through its pool.
func (v View) Grow(ctx context.Context, vol Volume, capacity uint64) error {
	p, err := v.pool(ctx, vol.ID.Pool)
	if err != nil {
		return err
	}
	if !storagexml.BackendOf(p.Type).Grows {
		return notready.Invalid("libvirt cannot resize volume %s in a pool of type %s; grow it to %s on the host and run virsh pool-refresh %s, or drop capacity",
			vol.ID, p.Type, storagexml.Size(capacity), vol.ID.Pool)
	}
	unlock, err := v.lockToWrite(ctx, vol.ID)
	if err != nil {
		return err
	}
	defer unlock()

	if err := v.CheckCurrent(ctx, "capacity", vol); err != nil {
		return err
	}
	// A guest on another host would not learn of the new size, and may be writing to the header.
	prevents := func(u User) bool { return u.BuildsOn() || (u.Live && (!u.Writable || u.Backing || u.Host != "")) }
	users, err := v.Users(ctx, vol, prevents)
	if err != nil {
		return err
	}
	if readers := users.Named(prevents); readers != "" {
		return notready.InUse("volume %s cannot grow while it is read by %s; grow the overlays instead, remove those users, or drop capacity", vol.ID, readers)
	}
	if i := slices.IndexFunc(users.Found, User.Writes); i >= 0 {
		return v.Conn.GrowAttachedVolume(ctx, users.Found[i].Domain, users.Found[i].Target, capacity)
	}
	switch {
	case len(users.Unknown) > 0:
		return notready.InUse("volume %s grows once it is known who uses it: %s", vol.ID, strings.Join(users.Unknown, "; "))
	case vol.Facts.Misread():
		return notready.Invalid("%v, or start its domain, under which it grows safely", vol.Facts.MisreadError("growing"))
	}
	return v.Conn.GrowVolume(ctx, vol.ID, vol.Facts.GrownTo(capacity))
}
