// Package nfs has what files need in a pool on an NFS server, which does not let the host's root do as it likes.
package nfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// user is a numeric user and group.
type user struct{ uid, gid int64 }

// Permissions gives those with which a new file is usable by both libvirt and QEMU. That is the declared ones, which may be nil,
// unless the pool is on an export with root_squash and they name no owner or group.
//
// There libvirt acts as the server's anonymous user and cannot hand a file to QEMU. So the file gets that user, and QEMU's group.
func Permissions(ctx context.Context, conn *hypervisor.Conn, pool *hypervisor.Pool, volume string, declared *v1alpha1.Permissions) (*v1alpha1.Permissions, error) {
	want := cmp.Or(declared, &v1alpha1.Permissions{})
	if !isNFS(pool.Definition) || want.Owner != nil || want.Group != nil {
		return declared, nil
	}
	p := probe{conn: conn, pool: pool, id: hypervisor.VolumeID{Pool: pool.Name, Name: ".provider-libvirt-probe-" + drift.Digest(conn.Facts().Hostname, volume)}}
	// libvirt insists on giving a raw file to root, and leaves a qcow2 file to whoever made it.
	anonymous, err := p.owner(ctx, storagexml.Qcow2, nil)
	if hypervisor.IsRefused(err) && !hypervisor.IsPoolDown(err) {
		return nil, notready.Waiting("no file can be made in pool %q (%v); if its export is writable, has room and has root_squash, run this on the NFS server: chown nobody %s",
			pool.Name, err, pool.Definition.Source.Dir.Path)
	}
	if err != nil || anonymous.uid == 0 {
		return declared, err
	}
	if qemu, known := qemuUser(conn.Facts().Capabilities); known && qemu.uid != 0 && qemu.uid != anonymous.uid {
		shared := &v1alpha1.Permissions{Mode: cmp.Or(want.Mode, "0660"), Owner: &anonymous.uid, Group: &qemu.gid}
		// An export with all_squash refuses the group, and there QEMU is the anonymous user too.
		if _, err := p.owner(ctx, storagexml.Raw, shared); !hypervisor.IsRefused(err) {
			return shared, err
		}
	}
	return &v1alpha1.Permissions{Mode: want.Mode, Owner: &anonymous.uid, Group: &anonymous.gid}, nil
}

// ExplainDelete adds the remedy to libvirt's refusal to delete a file that QEMU owns, and gives back any other error as it is.
//
// libvirt leaves a file with QEMU's user once a guest has had it read-only, and on NFS it deletes a file as its owner.
func ExplainDelete(ctx context.Context, conn *hypervisor.Conn, id hypervisor.VolumeID, refusal error) error {
	if !hypervisor.IsSystemError(refusal) {
		return refusal
	}
	pool, err := conn.Pool(ctx, id.Pool)
	if err != nil {
		return errors.Join(refusal, err)
	}
	fileOwner, err := ownerOf(ctx, conn, id)
	if err != nil {
		return errors.Join(refusal, err)
	}
	if qemu, known := qemuUser(conn.Facts().Capabilities); !known || qemu.uid == 0 || fileOwner.uid != qemu.uid || !storagexml.HoldsFiles(pool.Definition) {
		return refusal
	}
	return notready.Waiting("volume %s cannot be deleted (%v); it belongs to QEMU's user, who on NFS must be able to write to the pool's folder, so run this on the host: chown %d %s",
		id, refusal, fileOwner.uid, pool.Definition.Target.Path)
}

func isNFS(pool *libvirtxml.StoragePool) bool {
	source := pool.Source
	return pool.Type == string(v1alpha1.PoolNetFS) && source != nil && source.Dir != nil &&
		(source.Format == nil || source.Format.Type == "auto" || source.Format.Type == "nfs")
}

// qemuUser reads whom a host runs QEMU as, which its capabilities give as "+UID:+GID".
func qemuUser(capabilities *libvirtxml.Caps) (qemu user, known bool) {
	for _, model := range capabilities.Host.SecModel {
		if model.Name == "dac" && len(model.Labels) > 0 {
			uid, gid, _ := strings.Cut(model.Labels[0].Value, ":")
			qemu, err := parseUser(uid, gid)
			return qemu, err == nil
		}
	}
	return qemu, false
}

func parseUser(uid, gid string) (u user, err error) {
	if u.uid, err = strconv.ParseInt(uid, 10, 64); err == nil {
		u.gid, err = strconv.ParseInt(gid, 10, 64)
	}
	return u, err
}

func ownerOf(ctx context.Context, conn *hypervisor.Conn, id hypervisor.VolumeID) (user, error) {
	volume, err := conn.Volume(ctx, id)
	if err != nil {
		return user{}, err
	}
	if volume.Target == nil || volume.Target.Permissions == nil {
		return user{}, fmt.Errorf("libvirt names no owner of volume %s", id)
	}
	return parseUser(volume.Target.Permissions.Owner, volume.Target.Permissions.Group)
}

// probe is an empty file that is made and deleted to see what the server allows. The next attempt removes one that a crash has left.
type probe struct {
	conn *hypervisor.Conn
	pool *hypervisor.Pool
	id   hypervisor.VolumeID
}

// owner gives whom the file belonged to.
func (p probe) owner(ctx context.Context, format string, permissions *v1alpha1.Permissions) (user, error) {
	ctx = context.WithoutCancel(ctx)
	xml, err := storagexml.NewFile(p.id.Name, format, permissions)
	if err == nil {
		err = p.conn.DeleteVolume(ctx, p.id)
	}
	if err == nil {
		err = p.conn.CreateVolume(ctx, p.pool, xml)
	}
	if err != nil {
		return user{}, err
	}
	made, err := ownerOf(ctx, p.conn, p.id)
	return made, errors.Join(err, p.conn.DeleteVolume(ctx, p.id))
}
