package storage

import (
	"context"
	"fmt"
	"io"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// This file has what block devices and Ceph need beyond what files do.

// refreshDevices refreshes a pool of block devices. libvirt answers for those from its last listing:
// it shows a logical volume that was removed by hand, and gives a new ZFS volume the size of another.
// It leaves out iSCSI, where a refresh that fails while the target is away would log the host out under its guests.
func (v View) refreshDevices(ctx context.Context, name string) error {
	p, err := v.pool(ctx, name)
	if err != nil || !p.active || p.Kind() != storagexml.Block || !storagexml.BackendOf(p.Type).Creates {
		return hypervisor.IgnoreNotFound(err)
	}
	_, err = v.Refresh(ctx, name, fresh.Afresh)
	return err
}

// zero has the host overwrite all of a volume.
func (v View) zero(ctx context.Context, id hypervisor.VolumeID) error {
	return v.dedicated(ctx, func(conn *hypervisor.Conn) error { return conn.WipeVolume(ctx, id) })
}

// zeroRange overwrites part of a device. The zeros travel as holes, which libvirt writes out.
func (v View) zeroRange(ctx context.Context, id hypervisor.VolumeID, from, to uint64) error {
	if from >= to {
		return nil
	}
	return v.Conn.UploadVolume(ctx, id, hypervisor.Upload{Content: io.LimitReader(zeros{}, int64(to-from)), Offset: from, Sparse: true})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// explainClone adds the likely cause to a refusal for which libvirt gives none.
func (m *Maker) explainClone(err error, original Volume) error {
	if m.backend.Kind != storagexml.Network || !hypervisor.IsRefused(err) {
		return err
	}
	return fmt.Errorf("%w; libvirt cannot clone an RBD image that has changed since it was last cloned: copy it with rbd cp %s, refresh the pool and clone the copy", err, original.Facts.Path)
}

// deleteImage deletes an RBD image. Ceph refuses one that has snapshots, and libvirt leaves one on each image that it has cloned.
// libvirt cannot tell its own from an administrator's, so none is removed unless the resource says so.
func (v View) deleteImage(ctx context.Context, vol Volume, withSnapshots bool) error {
	remove := v.Conn.DeleteVolume
	if withSnapshots {
		remove = v.Conn.DeleteVolumeWithSnapshots
	}
	err := remove(ctx, vol.ID)
	switch {
	case !hypervisor.IsRefused(err) || hypervisor.IsWrongState(err):
		return err
	case withSnapshots:
		return notready.InUse("Ceph refuses to delete image %s, as it does while it has clones or a client has it open (%v); delete or flatten the clones that rbd children %[1]s lists", vol.Facts.Path, err)
	default:
		return notready.InUse("Ceph refuses to delete image %s, as it does while it has snapshots, and libvirt leaves one on each image that it has cloned (%v); "+
			"see rbd snap ls %[1]s, and delete them all with the annotation %[3]s: \"true\"", vol.Facts.Path, err, v1alpha1.AnnotationDeleteSnapshots)
	}
}

// checkGone waits while a logical volume that libvirt does not list may be merely inactive. Only LVM's refusal of its name tells.
func (v View) checkGone(ctx context.Context, id hypervisor.VolumeID, p *pool) error {
	if p.Type != "logical" {
		return nil
	}
	read, err := v.Conn.Pool(ctx, id.Pool)
	if err != nil {
		return err
	}
	xml, err := storagexml.Smallest(storagexml.Place{Pool: p.Name, PoolType: p.Type, Name: id.Name})
	if err != nil {
		return err
	}
	if err = v.Conn.CreateVolume(ctx, read, xml); hypervisor.IsRefused(err) {
		return notready.Waiting("volume %s is not listed, and may be an inactive logical volume that still has its data; run lvchange -ay %s, or, if it is gone, %s",
			id, p.PathsOf(id.Name)[0], ForgetCommand(id))
	}
	if err != nil {
		return err
	}
	return v.Conn.DeleteVolume(ctx, id)
}
