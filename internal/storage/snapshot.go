package storage

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// A snapshot's copies are qcow2 volumes whose record names the Snapshot. QEMU or libvirt makes their files, so they have no Maker.
// Their names are random, so whatever has such a name is the snapshot's.

// Background is the view for work that outlives the reconcile.
func (v View) Background() View {
	return v.detached()
}

// VolumeAt reads the volume that is a disk's file or device. It gives nil for one that is in no active pool.
func (v View) VolumeAt(ctx context.Context, file, format string) (*Volume, error) {
	id, inPool, err := v.idOf(ctx, path.Clean(file))
	if err != nil || !inPool {
		return nil, err
	}
	vol, err := v.Inspect(ctx, id, format)
	if vol.State == Absent {
		// libvirt may not have listed it yet.
		if _, err = v.now().Refresh(ctx, id.Pool, fresh.Afresh); err == nil {
			vol, err = v.Inspect(ctx, id, format)
		}
	}
	if err != nil || vol.Facts == nil {
		return nil, err
	}
	return &vol, nil
}

// FolderForCopies gives the folder of a pool. It waits for one that is down, and refuses one that holds no files.
func (v View) FolderForCopies(ctx context.Context, name string) (string, error) {
	p, err := v.pool(ctx, name)
	switch {
	case hypervisor.IsNotFound(err) || err == nil && !p.active:
		return "", v.WaitForPool(name, err)
	case err != nil:
		return "", err
	case !p.HoldsFiles():
		return "", notready.Invalid("pool %q is of type %s, and a snapshot's copies are files; create the Snapshot again with a pool of type dir, fs or netfs", name, p.Type)
	}
	return p.Folder, v.checkMounted(ctx, name)
}

// MostRoom is the most space that a flat qcow2 copy of a disk takes. The volume is nil for a disk that is in no pool.
func (v View) MostRoom(ctx context.Context, vol *Volume, capacity uint64) (uint64, error) {
	if vol == nil {
		return withTables(capacity, capacity), nil
	}
	bases, err := v.Bases(ctx, "disks", *vol.Facts)
	if err != nil {
		return 0, err
	}
	var data uint64
	for _, layer := range slices.Insert(bases, 0, *vol.Facts) {
		most, err := v.mostData(ctx, layer, capacity)
		if err != nil {
			return 0, err
		}
		data += most
	}
	return withTables(min(data, capacity), capacity), nil
}

// withTables adds what qcow2 needs for itself: ten bytes for each cluster of 64 KiB, and its first tables.
func withTables(data, capacity uint64) uint64 {
	return data + capacity/(6<<10) + 1<<20
}

// mostData is what one layer of a chain can add to a copy. Its allocation is no bound: qcow2 may be compressed, and each block
// of 4 KiB in a raw file may become a cluster of 64 KiB.
func (v View) mostData(ctx context.Context, layer storagexml.Facts, capacity uint64) (uint64, error) {
	const blocksPerCluster = 16
	switch format := storagexml.DiskFormat(layer.Format); {
	case layer.Kind != storagexml.File:
		return capacity, nil
	case format == storagexml.Raw:
		return min(layer.Allocation*blocksPerCluster, layer.Length), nil
	case format != storagexml.Qcow2:
		return capacity, nil
	}
	id, _, err := v.idOf(ctx, layer.Path)
	if err != nil {
		return 0, err
	}
	most := capacity
	err = v.dedicated(ctx, func(conn *hypervisor.Conn) error {
		// The tables of a file that a guest writes to may be behind, or may not add up.
		length := int64(layer.Length)
		if data, err := image.Measure(&volumeReader{ctx: ctx, conn: conn, id: id, length: length}, length); err == nil {
			most = max(uint64(data), layer.Allocation)
		}
		return nil
	})
	return most, err
}

// ReserveForCopies promises copies the most that they may take of a pool, until release.
func (v View) ReserveForCopies(ctx context.Context, pool string, most uint64) (release func(), err error) {
	_, release, err = v.reserve(ctx, pool, most)
	return release, err
}

// CheckNotFull fails once half of what a pool keeps free for its guests has gone.
func (v View) CheckNotFull(ctx context.Context, name string) error {
	p, err := v.Conn.Pool(ctx, name)
	if err == nil {
		_, err = v.Measure(ctx, p)
	}
	if err == nil {
		p, err = v.Conn.Pool(ctx, name)
	}
	if err != nil {
		return ignoreRefusal(err)
	}
	if space := storagexml.ReadPool(p.Definition); p.Active && space.Available < min(space.Capacity/reserveShare, maxReserve)/2 {
		return fmt.Errorf("pool %q is down to %s of free space, which its guests need; free some, or grow the pool", name, storagexml.RoughSize(space.Available))
	}
	return nil
}

func copyRecord(id hypervisor.VolumeID, p phase) RecordState {
	return RecordState{Pool: id.Pool, Name: id.Name, Via: via(v1alpha1.VolumeParameters{}), Phase: p, Format: storagexml.Qcow2}
}

// BeginCopy records a copy as unfinished, before its file is made.
func (v View) BeginCopy(ctx context.Context, id hypervisor.VolumeID) error {
	unlock, err := v.Locks.LockShared(ctx, PoolLock(id.Pool))
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := v.FolderForCopies(ctx, id.Pool); err != nil {
		return err
	}
	return v.WriteRecord(ctx, copyRecord(id, importing))
}

// CheckAtRest waits while a guest writes to a stopped machine's disk, and refuses one that libvirt cannot copy.
func (v View) CheckAtRest(ctx context.Context, original Volume) error {
	if original.Facts.Misread() {
		return notready.Invalid("%v, or take the snapshot while the machine runs", original.Facts.MisreadError("copying"))
	}
	if _, err := v.Usable(ctx, "disks", original.ID, original.Facts.Format); err != nil {
		return err
	}
	return v.checkUnwritten(ctx, "disks", original)
}

// CloneToCopy fills a copy from a volume that is at rest. It cannot be stopped, since libvirt would go on.
func (v View) CloneToCopy(ctx context.Context, id hypervisor.VolumeID, original Volume) error {
	p, err := v.Conn.Pool(ctx, id.Pool)
	if err != nil {
		return err
	}
	creation, err := storagexml.Clone(v1alpha1.VolumeParameters{Format: storagexml.Qcow2},
		storagexml.Place{Pool: id.Pool, PoolType: p.Definition.Type, Name: id.Name}, storagexml.Origin{Pool: original.ID.Pool, Facts: *original.Facts})
	if err != nil {
		return invalid(err)
	}
	sure := context.WithoutCancel(ctx)
	return v.dedicated(sure, func(conn *hypervisor.Conn) error {
		if err := conn.CloneVolume(sure, p, creation.XML, original.ID); err != nil {
			return err
		}
		// A clone is left in the host's cache, and libvirt has no call to flush it. A resize to the same size does.
		// libvirt refuses that for a file that takes more room than its capacity, which only the host then writes out.
		facts, err := v.read(sure, id, storagexml.Qcow2)
		if err != nil || facts.Allocation > facts.Capacity {
			return err
		}
		return conn.GrowVolume(sure, id, facts.Capacity)
	})
}

// IsUnchanged says whether a volume is as it was when it was inspected. A device does not tell.
func (v View) IsUnchanged(ctx context.Context, vol Volume) (bool, error) {
	now, err := v.read(ctx, vol.ID, vol.Facts.Format)
	return now.Capacity == vol.Facts.Capacity && (now.Kind != storagexml.File || now.Modified.Equal(vol.Facts.Modified)), err
}

// ErrNoCopy says that a copy's file is missing, or is not what was asked for.
var ErrNoCopy = errors.New("libvirt has left no complete copy")

// CompleteCopy records a copy as complete, and describes it. The caller has seen the job that wrote it end.
func (v View) CompleteCopy(ctx context.Context, id hypervisor.VolumeID, capacity uint64) (storagexml.Facts, error) {
	vol, err := v.inspectAfresh(ctx, id)
	if err != nil {
		return storagexml.Facts{}, err
	}
	if vol.Facts == nil || vol.Facts.Probed != storagexml.Qcow2 || vol.Facts.Capacity < capacity || vol.Facts.BackingPath != "" {
		return storagexml.Facts{}, fmt.Errorf("%w in %s", ErrNoCopy, id)
	}
	made := copyRecord(id, complete)
	made.Size, made.Length = vol.Facts.Capacity, vol.Facts.Length
	return *vol.Facts, v.WriteRecord(ctx, made)
}

// inspectAfresh is Inspect for a file that QEMU makes and libvirt deletes, neither of which tells the pool.
func (v View) inspectAfresh(ctx context.Context, id hypervisor.VolumeID) (Volume, error) {
	if _, err := v.FolderForCopies(ctx, id.Pool); err != nil {
		return Volume{}, err
	}
	if done, err := v.now().Refresh(ctx, id.Pool, fresh.Afresh); err != nil {
		return Volume{}, err
	} else if !done {
		return Volume{}, notready.Waiting("libvirt is busy with a volume in pool %q, and shows %s only after that", id.Pool, id.Name)
	}
	return v.Inspect(ctx, id, "")
}

// RemoveCopy deletes a copy, finished or not, once nothing uses it.
func (v View) RemoveCopy(ctx context.Context, id hypervisor.VolumeID) error {
	vol, err := v.Inspect(ctx, id, "")
	if err == nil && vol.Record != nil && vol.State == Absent {
		vol, err = v.inspectAfresh(ctx, id)
	}
	if err != nil || vol.Record == nil || vol.Record.Owner != v.Owner {
		// Without this owner's record it was never begun, or has been adopted.
		return err
	}
	if _, err = v.Remove(ctx, vol, Removal{}); err == nil && vol.State == PoolDown {
		// Remove has only started the pool.
		return v.WaitForPool(id.Pool, nil)
	}
	return err
}

// refuseCopy gives the state of a domain that asks to write to a snapshot's copy, and nil for any other volume.
func refuseCopy(field string, vol Volume) error {
	if vol.Record == nil || vol.Record.Owner.Kind != v1alpha1.SnapshotGroupVersionKind.Kind {
		return nil
	}
	return notready.Invalid("%s: volume %s is part of a snapshot, and must stay as it is; restore it into a new Volume with cloneFrom.snapshotRef, or set readOnly", field, vol.ID)
}
