package storage

import (
	"bytes"
	"context"
	"path"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// This file reads, copies and removes small files that are in no pool, such as a machine's firmware variables.

// File reads the file at a path. It gives nil if there is none.
func (v View) File(ctx context.Context, file string) (*storagexml.Facts, error) {
	pools, _, err := v.pools(ctx)
	if err != nil {
		return nil, err
	}
	return v.readPath(ctx, pools, file)
}

// Files reads the files of a folder, by path.
func (v View) Files(ctx context.Context, folder string) (map[string]storagexml.Facts, error) {
	return v.peek(ctx, folder, func(string) bool { return true })
}

// FetchFile copies a file of another host to the same path on this one. It overwrites none. libvirt gives it its owner at the machine's start.
func (v View) FetchFile(ctx context.Context, sender View, file storagexml.Facts) error {
	var data []byte
	if err := sender.atFile(ctx, file.Path, false, func(id hypervisor.VolumeID) (err error) {
		data, err = sender.Conn.ReadVolume(ctx, id, 0, file.Length)
		return err
	}); err != nil {
		return err
	}
	return v.atFile(ctx, file.Path, true, func(id hypervisor.VolumeID) error {
		pool, err := v.Conn.Pool(ctx, id.Pool)
		if err != nil {
			return err
		}
		xml, err := storagexml.NewFile(id.Name, storagexml.Raw, nil)
		if err != nil {
			return err
		}
		if err := v.Conn.CreateVolume(ctx, pool, xml); err != nil || len(data) == 0 {
			return err
		}
		return v.Conn.UploadVolume(ctx, id, hypervisor.Upload{Content: bytes.NewReader(data)})
	})
}

// RemoveFile removes a file or an empty folder, if it is there.
func (v View) RemoveFile(ctx context.Context, file string) error {
	found, err := v.peek(ctx, path.Dir(file), func(other string) bool { return other == file })
	if len(found) == 0 {
		return err
	}
	return v.atFile(ctx, file, false, func(id hypervisor.VolumeID) error { return v.Conn.DeleteVolume(ctx, id) })
}

// atFile shows a file as a volume while do runs.
func (v View) atFile(ctx context.Context, file string, createFolder bool, do func(hypervisor.VolumeID) error) error {
	pool, end, err := v.openFolder(ctx, path.Dir(file), createFolder)
	if err != nil {
		return err
	}
	defer end()
	return do(hypervisor.VolumeID{Pool: pool, Name: path.Base(file)})
}
