package hypervisor

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Replacement stands for the bytes of a file's name that are not UTF-8. libvirt passes them on, even in XML.
const Replacement = "\uFFFD"

// VolumeID names a volume on a host.
type VolumeID struct {
	Pool, Name string
}

func (id VolumeID) String() string {
	return strings.ToValidUTF8(id.Pool+"/"+id.Name, Replacement)
}

// handle needs no look-up: the daemon finds a volume by its pool and name alone.
func (id VolumeID) handle() libvirt.StorageVol {
	return libvirt.StorageVol{Pool: id.Pool, Name: id.Name}
}

// IsVolumeGone says whether an active pool has no such volume. Of a missing or inactive pool nothing is known.
func IsVolumeGone(err error) bool {
	return hasCode(err, libvirt.ErrNoStorageVol)
}

// IsPoolDown says whether a volume could not be read because its pool is missing or inactive.
func IsPoolDown(err error) bool {
	return hasCode(err, libvirt.ErrNoStoragePool, libvirt.ErrOperationInvalid)
}

// IsNameTaken says whether a volume may not have been created because something else has its name.
// A file that libvirt has not listed gets the code that an inactive pool gets too.
func IsNameTaken(err error) bool {
	return hasCode(err, libvirt.ErrStorageVolExist) || IsWrongState(err)
}

// Volume reads a volume in one call. libvirt guesses its format from its content. The result is shared; do not change it.
func (c *Conn) Volume(ctx context.Context, id VolumeID) (*libvirtxml.StorageVolume, error) {
	text, err := readPool(ctx, c, id.Pool, "StorageVolGetXMLDesc", func(l *libvirt.Libvirt) (string, error) { return l.StorageVolGetXMLDesc(id.handle(), 0) })
	if err != nil {
		return nil, err
	}
	return c.volumes.Of(id, text, func(text string) (*libvirtxml.StorageVolume, error) {
		volume := &libvirtxml.StorageVolume{}
		if err := volume.Unmarshal(strings.Map(xmlCharacter, text)); err != nil {
			return nil, fmt.Errorf("read the XML of volume %s: %w", id, err)
		}
		return volume, nil
	})
}

// xmlCharacter replaces what XML forbids. libvirt lets some of it through from the name of a base, which a guest can write.
func xmlCharacter(r rune) rune {
	if r < ' ' && !strings.ContainsRune("\t\n\r", r) || r == 0xfffe || r == 0xffff {
		return utf8.RuneError
	}
	return r
}

// VolumeAt finds the volume that has a path.
func (c *Conn) VolumeAt(ctx context.Context, path string) (VolumeID, error) {
	found, err := readAllPools(ctx, c, "StorageVolLookupByPath", func(l *libvirt.Libvirt) (libvirt.StorageVol, error) { return l.StorageVolLookupByPath(path) })
	return VolumeID{Pool: found.Pool, Name: found.Name}, err
}

// Volumes lists the volumes of an active pool.
func (c *Conn) Volumes(ctx context.Context, pool *Pool) ([]VolumeID, error) {
	return c.listVolumes(ctx, pool.handle)
}

// VolumesIn is Volumes for a pool that has not been read.
func (c *Conn) VolumesIn(ctx context.Context, pool string) ([]VolumeID, error) {
	handle, err := c.lookUpPool(ctx, pool)
	if err != nil {
		return nil, err
	}
	return c.listVolumes(ctx, handle)
}

// StartTransientPool shows the files of a folder as a pool, until that is stopped. With create it makes a folder that is missing.
func (c *Conn) StartTransientPool(ctx context.Context, name, folder string, create bool) error {
	xml, err := (&libvirtxml.StoragePool{Type: "dir", Name: name, Target: &libvirtxml.StoragePoolTarget{Path: folder}}).Marshal()
	if err != nil {
		return fmt.Errorf("render a pool for %s: %w", folder, err)
	}
	var flags libvirt.StoragePoolCreateFlags
	if create {
		flags = libvirt.StoragePoolCreateWithBuild
	}
	return mutatePoolSlowly(ctx, c, name, "StoragePoolCreateXML", func(l *libvirt.Libvirt) error {
		_, err := l.StoragePoolCreateXML(xml, flags)
		return err
	})
}

// WipeVolume overwrites a volume with zeros. It lasts as long as that does, so it belongs on a dedicated connection.
func (c *Conn) WipeVolume(ctx context.Context, id VolumeID) error {
	return mutatePool(ctx, c, id.Pool, "StorageVolWipe", func(l *libvirt.Libvirt) error { return l.StorageVolWipe(id.handle(), 0) })
}

// AllVolumes lists the volumes of every active pool.
func (c *Conn) AllVolumes(ctx context.Context) ([]VolumeID, error) {
	pools, err := c.listPools(ctx, libvirt.ConnectListStoragePoolsActive)
	if err != nil {
		return nil, err
	}
	var all []VolumeID
	for _, pool := range pools {
		ids, err := c.listVolumes(ctx, pool)
		if err != nil && !IsPoolDown(err) {
			return nil, err
		}
		all = append(all, ids...)
	}
	return all, nil
}

// CreateVolume makes a volume. It never overwrites one.
func (c *Conn) CreateVolume(ctx context.Context, pool *Pool, xml string) error {
	return mutatePool(ctx, c, pool.Name, "StorageVolCreateXML", func(l *libvirt.Libvirt) error {
		_, err := l.StorageVolCreateXML(pool.handle, xml, 0)
		return err
	})
}

// CloneVolume makes a volume with the content of another. It lasts as long as the copy, so it belongs on a dedicated connection.
// libvirt finishes the copy even if the connection ends.
func (c *Conn) CloneVolume(ctx context.Context, pool *Pool, xml string, from VolumeID) error {
	return mutatePool(ctx, c, pool.Name, "StorageVolCreateXMLFrom", func(l *libvirt.Libvirt) error {
		_, err := l.StorageVolCreateXMLFrom(pool.handle, xml, from.handle(), 0)
		return err
	})
}

// GrowVolume enlarges a volume that no running domain has open. libvirt refuses to shrink it.
func (c *Conn) GrowVolume(ctx context.Context, id VolumeID, capacity uint64) error {
	return mutatePoolSlowly(ctx, c, id.Pool, "StorageVolResize", func(l *libvirt.Libvirt) error { return l.StorageVolResize(id.handle(), capacity, 0) })
}

// GrowAttachedVolume enlarges the disk at a running domain's target, and tells the guest. A larger disk is left as it is.
func (c *Conn) GrowAttachedVolume(ctx context.Context, domain, target string, capacity uint64) error {
	handle, err := read(ctx, c, "DomainLookupByName", func(l *libvirt.Libvirt) (libvirt.Domain, error) { return l.DomainLookupByName(domain) })
	if err != nil {
		return err
	}
	// Unlike a volume's resize, a block resize shrinks without being asked twice.
	current, err := read(ctx, c, "DomainGetBlockInfo", func(l *libvirt.Libvirt) (uint64, error) {
		_, size, _, err := l.DomainGetBlockInfo(handle, target, 0)
		return size, err
	})
	if err != nil || current >= capacity {
		return err
	}
	return mutate(ctx, c, "DomainBlockResize", func(l *libvirt.Libvirt) error {
		return l.DomainBlockResize(handle, target, capacity, libvirt.DomainBlockResizeBytes)
	})
}

// DeleteVolume deletes a volume if it is there. libvirt does so even from under a running guest.
func (c *Conn) DeleteVolume(ctx context.Context, id VolumeID) error {
	return c.deleteVolume(ctx, id, 0)
}

// DeleteVolumeWithSnapshots is DeleteVolume for an RBD image whose snapshots are to go too.
func (c *Conn) DeleteVolumeWithSnapshots(ctx context.Context, id VolumeID) error {
	return c.deleteVolume(ctx, id, libvirt.StorageVolDeleteWithSnapshots)
}

func (c *Conn) deleteVolume(ctx context.Context, id VolumeID, flags libvirt.StorageVolDeleteFlags) error {
	err := mutatePoolSlowly(ctx, c, id.Pool, "StorageVolDelete", func(l *libvirt.Libvirt) error { return l.StorageVolDelete(id.handle(), flags) })
	if IsVolumeGone(err) {
		return nil
	}
	return err
}

func (c *Conn) listVolumes(ctx context.Context, pool libvirt.StoragePool) ([]VolumeID, error) {
	return readPool(ctx, c, pool.Name, "StoragePoolListAllVolumes", func(l *libvirt.Libvirt) ([]VolumeID, error) {
		volumes, _, err := l.StoragePoolListAllVolumes(pool, 1, 0)
		ids := make([]VolumeID, len(volumes))
		for i, volume := range volumes {
			ids[i] = VolumeID{Pool: volume.Pool, Name: volume.Name}
		}
		return ids, err
	})
}
