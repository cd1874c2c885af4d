package storage

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// CheckBlank says whether Blank can work, without waiting for it.
func (m *Maker) CheckBlank() error {
	if _, err := storagexml.Blank(m.spec, m.place); err != nil {
		return invalid(err)
	}
	return nil
}

// Blank makes an empty volume. It is slow where the backend keeps old bytes, which it must zero.
func (m *Maker) Blank(ctx context.Context) error {
	creation, err := storagexml.Blank(m.spec, m.place)
	if err != nil {
		return invalid(err)
	}
	s := steps{Creation: creation, create: m.createFrom(creation.XML)}
	if m.backend.KeepsOldBytes {
		s.slow, s.fill = true, func(ctx context.Context, _ *RecordState) error { return m.zero(ctx, m.id) }
	}
	return m.make(ctx, s)
}

// CheckOverlay waits unless the base is all there, and no domain may write to it.
func (v View) CheckOverlay(ctx context.Context, base Volume) error {
	if err := v.CheckCurrent(ctx, "backingStore", base); err != nil {
		return err
	}
	// Only the first overlay turns a volume into a base, so only that one needs a fresh look at every domain.
	var users Users
	var err error
	if len(v.catalog.overlaysOf(base.Facts.Path)) == 0 {
		users, err = v.Users(ctx, base, User.MayWrite)
	} else if users.Found, err = v.Attachments(ctx, base, fresh.Routine); len(users.Named(User.MayWrite)) > 0 {
		// libvirt has no event for a disk that is taken from a stopped domain.
		users.Found, err = v.Attachments(ctx, base, fresh.Afresh)
		v.wakeOnUsers(users.Found)
	}
	if writers := users.Named(User.Writes); writers != "" {
		return notready.Waiting("backingStore: volume %s is being written by %s; stop it and take the disk from it, or stop it and use cloneFrom", base.ID, writers)
	}
	if writers := users.Named(User.MayWrite); writers != "" {
		return notready.Waiting("backingStore: volume %s is a writable disk of %s, whose next start would corrupt an overlay; take the disk from it, or use cloneFrom", base.ID, writers)
	}
	return err
}

// Overlay makes a volume that holds only what differs from its base. The caller has locked the base, and checked it with CheckOverlay.
func (m *Maker) Overlay(ctx context.Context, base Volume) error {
	creation, err := storagexml.Overlay(m.spec, m.place, storagexml.Origin{Pool: base.ID.Pool, Facts: *base.Facts})
	if err != nil {
		return invalid(err)
	}
	return m.make(ctx, steps{Creation: creation, create: m.createFrom(creation.XML)})
}

// CheckClone says whether Clone can work, without waiting for it.
func (m *Maker) CheckClone(original Volume) error {
	if _, err := storagexml.Clone(m.spec, m.place, storagexml.Origin{Pool: original.ID.Pool, Facts: *original.Facts}); err != nil {
		return invalid(err)
	}
	return nil
}

// CheckUnwritten waits while a guest writes to a volume, since a copy of it would be torn.
func (v View) CheckUnwritten(ctx context.Context, original Volume) error {
	return v.checkUnwritten(ctx, "cloneFrom", original)
}

func (v View) checkUnwritten(ctx context.Context, field string, original Volume) error {
	if err := v.CheckCurrent(ctx, field, original); err != nil {
		return err
	}
	// Every start and every change of a running domain has an event.
	found, err := v.Attachments(ctx, original, fresh.Routine)
	users := Users{Found: found}
	v.wakeOnUsers(found)
	if shared, sharedErr := v.IsShared(ctx, original.ID.Pool); err == nil && (shared || sharedErr != nil) {
		users, err = v.Users(ctx, original, User.Writes)
	}
	if writers := users.Named(User.Writes); writers != "" {
		return notready.Waiting("%s: volume %s is being written by %s; stop it", field, original.ID, writers)
	}
	return err
}

// Clone makes a full copy. It takes no lock on the original: libvirt refuses to delete or resize a volume that is being copied.
func (m *Maker) Clone(ctx context.Context, original Volume) error {
	// The job may have waited long for its turn.
	m.View = m.now()
	original, err := m.Usable(ctx, "cloneFrom", original.ID, original.Facts.Format)
	if err != nil {
		return err
	}
	creation, err := storagexml.Clone(m.spec, m.place, storagexml.Origin{Pool: original.ID.Pool, Facts: *original.Facts})
	if err != nil {
		return invalid(err)
	}
	if err := m.CheckUnwritten(ctx, original); err != nil {
		return err
	}
	if m.backend.Kind == storagexml.File && original.Facts.Kind == storagexml.File {
		_, release, err := m.reserve(ctx, m.id.Pool, min(original.Facts.Allocation, original.Facts.Length))
		if err != nil {
			return err
		}
		defer release()
	}
	return m.make(ctx, steps{
		Creation: creation, slow: true,
		create: func(ctx context.Context, conn *hypervisor.Conn) error {
			return m.explainClone(conn.CloneVolume(ctx, m.pool, creation.XML, original.ID), original)
		},
		fill: func(ctx context.Context, made *RecordState) error {
			// A guest that started meanwhile has torn the copy.
			if err := m.now().CheckUnwritten(ctx, original); err != nil {
				return err
			}
			return m.finish(ctx, made.Format, original.Facts.Capacity)
		},
	})
}

// finish deals with what lies past the bytes that were written: it grows a file, and zeroes the rest of a device.
// It comes before the volume counts as complete, so that a guest's first boot sees the declared size.
func (m *Maker) finish(ctx context.Context, format string, written uint64) error {
	facts, err := m.readNew(ctx, format)
	capacity := storagexml.Capacity(m.spec)
	switch {
	case err != nil:
		return err
	case m.backend.KeepsOldBytes:
		return m.zeroRange(ctx, m.id, written, facts.Capacity)
	case facts.Capacity >= capacity:
		return nil
	case facts.Misread():
		return image.Unusable("%v", facts.MisreadError("growing"))
	default:
		return m.Conn.GrowVolume(ctx, m.id, facts.GrownTo(capacity))
	}
}
