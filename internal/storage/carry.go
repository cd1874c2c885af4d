package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/nfs"
)

// This file makes a moving machine's volumes on its new host.

// VolumeOf names the volume that a domain's source is. It says false for one that is in no pool.
func (v View) VolumeOf(ctx context.Context, source inventory.Source) (id hypervisor.VolumeID, inPool bool, err error) {
	switch {
	case source.Volume != "":
		return hypervisor.VolumeID{Pool: source.Pool, Name: source.Volume}, true, nil
	case source.Path != "":
		return v.idOf(ctx, source.Path)
	}
	pools, _, err := v.pools(ctx)
	for _, p := range pools {
		if name, found := strings.CutPrefix(source.Name, p.Source+"/"); found && p.Type == "rbd" && source.Protocol == "rbd" {
			return hypervisor.VolumeID{Pool: p.Name, Name: name}, true, nil
		}
	}
	return id, false, err
}

// Glance reads a volume without judging it, so a guest on another host may be writing to it. It gives nil if there is none.
func (v View) Glance(ctx context.Context, id hypervisor.VolumeID, format string) (*storagexml.Facts, error) {
	facts, err := v.read(ctx, id, format)
	if hypervisor.IsVolumeGone(err) {
		var there bool
		if there, err = v.Appeared(ctx, id); !there {
			return nil, err
		}
		facts, err = v.read(ctx, id, format)
	}
	if err != nil {
		return nil, err
	}
	return &facts, nil
}

// PoolInfo describes a pool. It fails with a state to wait in unless the pool is active and mounted.
func (v View) PoolInfo(ctx context.Context, name string) (storagexml.PoolInfo, error) {
	p, err := v.pool(ctx, name)
	if hypervisor.IsNotFound(err) || err == nil && !p.active {
		err = v.WaitForPool(name, err)
	}
	if err != nil {
		return storagexml.PoolInfo{}, err
	}
	return p.PoolInfo, v.checkMounted(ctx, name)
}

// SetAside keeps bytes of a pool from other copies and imports until release. It fails with a NoRoomError if they are not free.
func (v View) SetAside(ctx context.Context, pool storagexml.PoolInfo, bytes uint64) (release func(), err error) {
	if !pool.HoldsFiles() {
		return func() {}, v.checkFree(ctx, pool.Name, bytes)
	}
	_, release, err = v.reserve(ctx, pool.Name, bytes)
	return release, err
}

// Unchanged says whether a file has not been written between two readings. It cannot tell for a device.
func Unchanged(before, after storagexml.Facts) bool {
	return before.Kind != storagexml.File || versionOf(before) == versionOf(after)
}

// Arrival is a volume of another host that is to be on this one.
type Arrival struct {
	// Original has its record and its facts.
	Original Volume
	Passage  Passage
	// Spec is that of its resource, if it has one.
	Spec v1alpha1.VolumeParameters
	// Flat leaves the original's base out.
	Flat bool
}

func (a Arrival) state(p phase) RecordState {
	state := a.Original.Record.State
	state.Phase, state.Length, state.Passage = p, 0, a.Passage
	if a.Flat {
		state.Backing = ""
	}
	return state
}

// Share gives a volume that this host sees already its record.
func (v View) Share(ctx context.Context, a Arrival) error {
	return v.as(a.Original.Record.Owner).WriteRecord(ctx, a.state(complete))
}

// MakeTarget makes the empty volume into which QEMU copies a running guest's disk.
func (v View) MakeTarget(ctx context.Context, a Arrival) error {
	return v.receive(ctx, a, func(spec v1alpha1.VolumeParameters, at storagexml.Place) (storagexml.Creation, error) {
		return storagexml.Target(spec, at, *a.Original.Facts, a.Flat)
	})
}

// receive creates a volume under a record that marks it as Arriving. It never takes a name that anything else has.
func (v View) receive(ctx context.Context, a Arrival, render func(v1alpha1.VolumeParameters, storagexml.Place) (storagexml.Creation, error)) error {
	id, v := a.Original.ID, v.as(a.Original.Record.Owner)
	pool, err := v.Conn.Pool(ctx, id.Pool)
	if err != nil {
		return err
	}
	if a.Spec.Permissions, err = nfs.Permissions(ctx, v.Conn, pool, id.Name, a.Spec.Permissions); err != nil {
		return err
	}
	creation, err := render(a.Spec, storagexml.Place{Pool: id.Pool, PoolType: pool.Definition.Type, Name: id.Name})
	if err != nil {
		return err
	}
	// With no record seen, the claim fails on any that is there.
	m := &Maker{View: v, pool: pool, id: id, backend: storagexml.BackendOf(pool.Definition.Type)}
	if err := m.claim(ctx, a.state(importing)); err != nil {
		return err
	}
	sure := context.WithoutCancel(ctx)
	if err := v.Conn.CreateVolume(sure, pool, creation.XML); err != nil {
		return m.withdraw(sure, err)
	}
	return nil
}

// Fetch copies a volume that nothing writes to, byte for byte, from a volume of the sender: the original, or its flattened copy.
// It adds to copied as the bytes arrive.
func (v View) Fetch(ctx context.Context, a Arrival, sender View, from hypervisor.VolumeID, copied *atomic.Int64) error {
	id, format := a.Original.ID, a.Original.Facts.Format
	before, err := sender.read(ctx, from, format)
	if err != nil {
		return err
	}
	var sparse bool
	var length uint64
	if err := v.receive(ctx, a, func(spec v1alpha1.VolumeParameters, at storagexml.Place) (creation storagexml.Creation, err error) {
		creation, length, err = storagexml.Copy(spec, at, before)
		sparse = creation.Sparse
		return creation, err
	}); err != nil {
		return err
	}
	download := sender.Conn.DownloadVolume(ctx, from, 0, 0)
	defer download.Close()
	content := &received{Reader: io.TeeReader(download, tally{copied})}
	if err := v.Conn.UploadVolume(ctx, id, hypervisor.Upload{Content: content, Sparse: sparse}); err != nil {
		return err
	}
	if got := uint64(content.length.Load()); got != length {
		return fmt.Errorf("only %d of the %d bytes of volume %s came", got, length, id)
	}
	if before.Format != storagexml.Qcow2 {
		return nil
	}
	// libvirt does not flush an upload. It has qemu-img resize a qcow2 file, which does.
	return ignoreRefusal(v.Conn.GrowVolume(ctx, id, before.Capacity))
}

// tally counts what is written to it.
type tally struct{ sum *atomic.Int64 }

func (t tally) Write(p []byte) (int, error) {
	t.sum.Add(int64(len(p)))
	return len(p), nil
}

// Flatten copies an overlay with all that its bases hold into a file of its pool. The caller deletes that file.
func (v View) Flatten(ctx context.Context, overlay Volume, name string, needed uint64) error {
	pool, err := v.Conn.Pool(ctx, overlay.ID.Pool)
	if err != nil {
		return err
	}
	at := storagexml.Place{Pool: pool.Name, PoolType: pool.Definition.Type, Name: name}
	creation, err := storagexml.Clone(v1alpha1.VolumeParameters{}, at, storagexml.Origin{Pool: pool.Name, Facts: *overlay.Facts})
	if err != nil {
		return err
	}
	_, release, err := v.reserve(ctx, pool.Name, needed)
	if err != nil {
		return err
	}
	defer release()
	return v.dedicated(ctx, func(conn *hypervisor.Conn) error { return conn.CloneVolume(ctx, pool, creation.XML, overlay.ID) })
}

// SameContent says whether two hosts' volumes are copies of one replicated volume. Only a copy is certain to have a content ID.
func SameContent(a, b Volume) bool {
	return a.State == Complete && b.State == Complete && a.Record.Owner == b.Record.Owner && a.ContentID() == b.ContentID() &&
		cmp.Or(a.Record.State.ContentID, b.Record.State.ContentID) != "" &&
		a.Facts.Path == b.Facts.Path && a.Facts.Capacity == b.Facts.Capacity && a.Facts.Length == b.Facts.Length
}

// Fetch gives a domain on this host the generated volumes that it has on another.
func (l *Ledger) Fetch(ctx context.Context, from *Ledger) error {
	var files []*GeneratedFile
	for _, volume := range from.Volumes {
		facts, err := from.view.Glance(ctx, volume.ID(), storagexml.Raw)
		if err != nil {
			return err
		}
		if facts == nil || !volume.Complete {
			continue
		}
		shared, err := l.view.IsShared(ctx, volume.Pool)
		if err != nil {
			return err
		}
		if shared {
			l.note(volume)
			continue
		}
		data, readErr := from.view.Conn.ReadVolume(ctx, volume.ID(), 0, facts.Length)
		pool, poolErr := l.view.Conn.Pool(ctx, volume.Pool)
		if err := errors.Join(readErr, poolErr); err != nil {
			return err
		}
		volume.Complete = false
		files = append(files, &GeneratedFile{GeneratedVolume: volume, Field: "first boot", Data: data, pool: pool})
	}
	if len(files) == 0 && len(l.Volumes) > 0 {
		return l.save(ctx)
	}
	return l.Write(ctx, files)
}

// Drop removes the ledger of a domain that is on another host, with the volumes that only this host has and nothing uses.
func (l *Ledger) Drop(ctx context.Context) error {
	if l.Inherited || len(l.Volumes) == 0 {
		return nil
	}
	var local []GeneratedVolume
	for _, volume := range l.Volumes {
		shared, err := l.view.IsShared(ctx, volume.Pool)
		if err != nil {
			return err
		}
		if !shared {
			local = append(local, volume)
		}
	}
	if err := l.Discard(ctx, local, false, func(GeneratedVolume, string) {}); err != nil {
		return err
	}
	l.Volumes = nil
	return l.save(ctx)
}
