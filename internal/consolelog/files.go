package consolelog

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// This file makes and removes a log's folder, files and pool.

// Ensure makes what is missing of a log, and keeps what it has. A guest does not start without the folder.
func (h *Host) Ensure(ctx context.Context, log Log) error {
	return h.locked(ctx, log, func() error {
		if _, err := h.conn.Volume(ctx, log.volume(currentFile)); !hypervisor.IsRefused(err) {
			return err
		}
		return h.open(ctx, log)
	})
}

// Clear is Remove for a log that is about to be made. It finds what an earlier machine with the same UUID has left, even without a pool.
func (h *Host) Clear(ctx context.Context, log Log) error {
	return h.locked(ctx, log, func() error {
		if _, err := h.define(ctx, log); err != nil {
			return err
		}
		return h.remove(ctx, log)
	})
}

// Remove removes a log's files, folder and pool. No guest may be writing to it.
func (h *Host) Remove(ctx context.Context, log Log) error {
	return h.locked(ctx, log, func() error { return h.remove(ctx, log) })
}

// Fetch makes the log of a machine that is about to arrive, and begins it with the end of its log on another host.
func (h *Host) Fetch(ctx context.Context, log Log, from *Host) error {
	// What libvirt refuses to clear is of an earlier stay of the same machine.
	if err := h.Clear(ctx, log); err != nil && !hypervisor.IsRefused(err) {
		return err
	}
	if err := h.Ensure(ctx, log); err != nil {
		return err
	}
	// A log that cannot be copied, as onto a full disk, is no reason to keep a machine where it is.
	if text, err := from.read(ctx, log); err == nil && len(text) > 0 {
		// libvirt reads the folder after an upload, and no image begins with an empty line.
		_ = h.conn.UploadVolume(ctx, log.volume(currentFile), hypervisor.Upload{Content: bytes.NewReader(append([]byte("\n"), text...))})
	}
	return nil
}

func (h *Host) locked(ctx context.Context, log Log, work func() error) error {
	unlock, err := h.locks.Lock(ctx, locks.Object(hypervisor.KindPool, log.pool()))
	if err != nil {
		return err
	}
	defer unlock()
	if err = ctx.Err(); err == nil {
		err = work()
	}
	if err != nil {
		return fmt.Errorf("the console log in %s on %s: %w", log.folder(), h.conn.Facts().Hostname, err)
	}
	return nil
}

// define gives the log's pool. It has no autostart, since a guest needs only the folder.
func (h *Host) define(ctx context.Context, log Log) (*hypervisor.Pool, error) {
	if pool, err := h.conn.Pool(ctx, log.pool()); !hypervisor.IsNotFound(err) {
		return pool, err
	}
	xml, err := (&libvirtxml.StoragePool{Type: "dir", Name: log.pool(), Target: &libvirtxml.StoragePoolTarget{Path: log.folder()}}).Marshal()
	if err == nil {
		err = h.conn.DefinePool(ctx, log.pool(), xml)
	}
	if err != nil {
		return nil, err
	}
	return h.conn.Pool(ctx, log.pool())
}

// start makes the folder of a stopped pool, and starts the pool.
func (h *Host) start(ctx context.Context, pool *hypervisor.Pool) error {
	if err := h.conn.MakePoolFolder(ctx, pool); err != nil {
		return err
	}
	return h.conn.StartPool(ctx, pool)
}

// open starts the log's pool anew, and makes the files that it lacks. libvirt then knows each by name, whatever virtlogd renames.
func (h *Host) open(ctx context.Context, log Log) error {
	pool, err := h.define(ctx, log)
	if err == nil && pool.Active {
		err = h.conn.StopPool(ctx, pool)
	}
	if err == nil {
		err = h.start(ctx, pool)
	}
	if err != nil {
		return err
	}
	listed, err := h.conn.Volumes(ctx, pool)
	if err != nil {
		return err
	}
	// The current file comes last, so that a log which has it has all.
	for _, file := range slices.Backward(files) {
		if slices.Contains(listed, log.volume(file)) {
			continue
		}
		xml, err := storagexml.NewFile(file, storagexml.Raw, nil)
		if err == nil {
			err = h.conn.CreateVolume(ctx, pool, xml)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) remove(ctx context.Context, log Log) error {
	h.forget(log)
	pool, err := h.conn.Pool(ctx, log.pool())
	if err != nil {
		return hypervisor.IgnoreNotFound(err)
	}
	if err = h.removeFolder(ctx, pool); hypervisor.IsRefused(err) {
		// The folder was gone already, or has more rotated files than usual. libvirt lists those when the pool starts.
		if pool, err = h.conn.Pool(ctx, log.pool()); err == nil {
			err = h.removeFolder(ctx, pool)
		}
	}
	if err != nil {
		return err
	}
	return h.conn.UndefinePool(ctx, pool)
}

// removeFolder deletes the files that a pool lists, stops it, and removes its folder.
func (h *Host) removeFolder(ctx context.Context, pool *hypervisor.Pool) error {
	if !pool.Active {
		if err := h.start(ctx, pool); err != nil {
			return err
		}
	}
	listed, err := h.conn.Volumes(ctx, pool)
	if err != nil {
		return err
	}
	for _, id := range listed {
		if err := h.conn.DeleteVolume(ctx, id); err != nil {
			return err
		}
	}
	if err := h.conn.StopPool(ctx, pool); err != nil {
		return err
	}
	return h.conn.RemovePoolFolder(ctx, pool)
}
