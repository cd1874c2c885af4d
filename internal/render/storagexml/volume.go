package storagexml

import (
	"cmp"
	"errors"
	"fmt"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/xmlpatch"
)

// The formats that a volume can be created in.
const (
	Qcow2 = "qcow2"
	Raw   = "raw"
	ISO   = "iso"
)

const (
	// sizeUnit is what libvirt rounds the size of a qcow2 file to.
	sizeUnit = 1024
	// smallestCluster makes an empty qcow2 file shorter than any image that is uploaded over it, as an upload never truncates.
	smallestCluster = 512
)

// rbdImport is how an image gets into Ceph.
const rbdImport = "put the image there in raw format with rbd import on the host, run virsh pool-refresh, and use cloneFrom within that pool"

// Place is where a volume is to be made.
type Place struct {
	Pool, PoolType, Name string
}

// Origin is the volume that an overlay or a clone is made from.
type Origin struct {
	Pool string
	Facts
}

// Content is an image that is about to be uploaded.
type Content struct {
	Format string
	// Size is what a guest would see, or 0 if that is not known yet.
	Size uint64
}

// Creation is how to make a volume.
type Creation struct {
	XML    string
	Format string
	// Backing is the path of an overlay's base.
	Backing string
	// Sparse says that an upload may skip zeros.
	Sparse bool
	// Owner and Group are those asked for a file, if any.
	Owner, Group string
}

// Capacity is the declared capacity in bytes, rounded up as libvirt would, or 0 if there is none.
func Capacity(spec v1alpha1.VolumeParameters) uint64 {
	if spec.Capacity == nil {
		return 0
	}
	return roundUp(uint64(max(spec.Capacity.Value(), 0)))
}

func roundUp(size uint64) uint64 {
	return (size + sizeUnit - 1) / sizeUnit * sizeUnit
}

// Check says whether the pool can hold such a volume at all, so that nothing is fetched or waited for in vain.
func Check(spec v1alpha1.VolumeParameters, at Place) error {
	backend := BackendOf(at.PoolType)
	refuse := func(reason string) error {
		return fmt.Errorf("pool %q is of type %s, %s", at.Pool, at.PoolType, reason)
	}
	switch {
	case !backend.Creates:
		return refuse("in which libvirt cannot create volumes: make it on the storage server, then observe or adopt it by its libvirt name")
	case spec.BackingStore != nil && backend.Kind != File:
		return refuse("which has no overlays: use cloneFrom")
	case spec.Format == Qcow2 && backend.Kind != File:
		return refuse("whose volumes are raw: drop format")
	case spec.Source != nil && !backend.Imports:
		return refuse("to which libvirt cannot upload: " + rbdImport)
	case spec.CloneFrom != nil && backend.Clones == NoClones:
		return refuse("in which libvirt cannot clone: use source")
	case spec.Wipe != nil && *spec.Wipe:
		return CheckWipe(at.Pool, at.PoolType)
	}
	return nil
}

// CheckWipe says whether libvirt can wipe the volumes of a pool.
func CheckWipe(pool, poolType string) error {
	if BackendOf(poolType).Wipes {
		return nil
	}
	return fmt.Errorf("pool %q is of type %s, whose volumes libvirt cannot wipe: drop wipe", pool, poolType)
}

// Smallest renders the smallest raw volume of a pool of devices.
func Smallest(at Place) (string, error) {
	creation, err := render(v1alpha1.VolumeParameters{}, at, shape{format: Raw, capacity: sizeUnit})
	return creation.XML, err
}

// Blank renders an empty volume.
func Blank(spec v1alpha1.VolumeParameters, at Place) (Creation, error) {
	if spec.Capacity == nil {
		return Creation{}, errors.New("a new volume needs a size or content: write capacity, source, backingStore or cloneFrom")
	}
	return render(spec, at, shape{format: formatIn(spec, at, Qcow2), capacity: Capacity(spec)})
}

// Overlay renders a volume that holds only its differences from a base.
func Overlay(spec v1alpha1.VolumeParameters, at Place, base Origin) (Creation, error) {
	if base.Kind != File && base.Kind != Block {
		return Creation{}, fmt.Errorf("backingStore: %s is a %s volume, and a base must be a file or a block device: use cloneFrom", base.Path, base.Kind)
	}
	capacity, err := atLeast(spec, base.Capacity, "its base")
	if err != nil {
		return Creation{}, err
	}
	return render(spec, at, shape{format: Qcow2, capacity: capacity, backing: &base.Facts})
}

// Clone renders a full copy, converted if the formats differ. A copy in a file may come out at the original's size.
func Clone(spec v1alpha1.VolumeParameters, at Place, original Origin) (Creation, error) {
	switch reach := BackendOf(at.PoolType).Clones; {
	case reach == SamePool && original.Pool != at.Pool:
		return Creation{}, fmt.Errorf("cloneFrom: libvirt cannot copy from pool %q to pool %q: %s", original.Pool, at.Pool, rbdImport)
	case reach == AnyLocalPool && original.Kind != File && original.Kind != Block:
		return Creation{}, fmt.Errorf("cloneFrom: libvirt cannot copy from pool %q to pool %q: clone within one pool, or copy it on the host with rbd export", original.Pool, at.Pool)
	case original.Misread():
		return Creation{}, fmt.Errorf("cloneFrom: %w", original.MisreadError("cloning"))
	}
	capacity, err := atLeast(spec, original.Capacity, "the original")
	if err != nil {
		return Creation{}, err
	}
	format := original.Format
	if format != Raw && format != ISO {
		format = Qcow2
	}
	return render(spec, at, shape{format: formatIn(spec, at, format), capacity: capacity})
}

// importedFormat is the format of the volume that holds an image. Another hypervisor's image becomes qcow2, where the pool allows that.
func importedFormat(spec v1alpha1.VolumeParameters, at Place, content Content) string {
	if content.Format == Raw || content.Format == ISO {
		return formatIn(spec, at, content.Format)
	}
	return formatIn(spec, at, Qcow2)
}

// Converts says whether an image must be converted for its volume.
func Converts(spec v1alpha1.VolumeParameters, at Place, content Content) bool {
	return DiskFormat(importedFormat(spec, at, content)) != DiskFormat(content.Format)
}

// Converted renders the volume that an image is converted into. A file comes out at the image's size.
func Converted(spec v1alpha1.VolumeParameters, at Place, content Content) (Creation, error) {
	// libvirt would raise the capacity to whole KiB but not the allocation, and so make an LVM snapshot.
	capacity, err := atLeast(spec, roundUp(content.Size), "the image")
	if err != nil {
		return Creation{}, err
	}
	return render(spec, at, shape{format: importedFormat(spec, at, content), capacity: capacity})
}

// RawOverlay renders a qcow2 file of a size over a base that is taken for raw, so that making it parses nothing.
func RawOverlay(name, basePath string, size uint64, wanted *v1alpha1.Permissions) (string, error) {
	creation, err := render(v1alpha1.VolumeParameters{Permissions: wanted}, Place{PoolType: "dir", Name: name},
		shape{format: Qcow2, capacity: roundUp(size), backing: &Facts{Path: basePath, Format: Raw}})
	return creation.XML, err
}

// Import renders the volume that an image is uploaded into as it is. A file starts small, and is grown after the upload.
func Import(spec v1alpha1.VolumeParameters, at Place, content Content) (Creation, error) {
	format := importedFormat(spec, at, content)
	capacity, err := atLeast(spec, content.Size, "the image")
	if err != nil {
		return Creation{}, err
	}
	if BackendOf(at.PoolType).Kind != File {
		if capacity == 0 {
			return Creation{}, fmt.Errorf("the image's size is not known beforehand, and a volume of a %s pool cannot grow: write capacity", at.PoolType)
		}
		return render(spec, at, shape{format: format, capacity: capacity})
	}
	// It is made in the image's format because libvirt probes it again only when no other volume is being created.
	if format == Qcow2 {
		creation, err := render(spec, at, shape{format: format, capacity: sizeUnit, clusterSize: smallestCluster})
		creation.Sparse = true
		return creation, err
	}
	creation, err := render(spec, at, shape{format: format})
	creation.Sparse = true
	return creation, err
}

// Copy renders the volume that another host's replica is uploaded into, byte for byte. It also gives the number of those bytes.
func Copy(spec v1alpha1.VolumeParameters, at Place, original Facts) (creation Creation, length uint64, err error) {
	backend, format := BackendOf(at.PoolType), DiskFormat(original.Format)
	switch {
	case !backend.Imports || (original.Kind != File && original.Kind != Block):
		return Creation{}, 0, fmt.Errorf("libvirt cannot copy a %s volume from another host into pool %q of type %s: use a shared pool, or pools of files", original.Kind, at.Pool, at.PoolType)
	case format != Raw && (format != Qcow2 || backend.Kind != File):
		return Creation{}, 0, fmt.Errorf("the volume is %s on other hosts, and pool %q of type %s takes no copy of that: create a new Volume with format: raw", original.Format, at.Pool, at.PoolType)
	}
	if length = original.Capacity; original.Kind == File {
		length = original.Length
	}
	// A device may be larger than was declared, since its pool rounds sizes up.
	spec.Format, spec.Capacity = original.Format, nil
	creation, err = Import(spec, at, Content{Format: original.Format, Size: roundUp(original.Capacity)})
	return creation, length, err
}

func formatIn(spec v1alpha1.VolumeParameters, at Place, natural string) string {
	if BackendOf(at.PoolType).Kind != File && natural == Qcow2 {
		natural = Raw
	}
	return cmp.Or(spec.Format, natural)
}

func atLeast(spec v1alpha1.VolumeParameters, size uint64, of string) (uint64, error) {
	if declared := Capacity(spec); declared != 0 && declared < size {
		return 0, fmt.Errorf("capacity %s is less than the %s of %s: raise it, or leave it out", spec.Capacity, Size(size), of)
	}
	return cmp.Or(Capacity(spec), size), nil
}

type shape struct {
	format      string
	capacity    uint64
	clusterSize uint64
	backing     *Facts
}

func render(spec v1alpha1.VolumeParameters, at Place, s shape) (Creation, error) {
	volume := libvirtxml.StorageVolume{
		Name:     at.Name,
		Capacity: &libvirtxml.StorageVolumeSize{Unit: "bytes", Value: s.capacity},
		// Less than all of it would make an LVM snapshot, which dies when it fills.
		Allocation: &libvirtxml.StorageVolumeSize{Unit: "bytes", Value: s.capacity},
		Target:     &libvirtxml.StorageVolumeTarget{},
	}
	if spec.Permissions != nil {
		volume.Target.Permissions = new(permissions(*spec.Permissions))
	}
	if BackendOf(at.PoolType).Kind == File {
		volume.Allocation.Value = 0
		volume.Target.Format = &libvirtxml.StorageVolumeTargetFormat{Type: DiskFormat(s.format)}
		if s.format == Qcow2 {
			// libvirt would pick the format of 2011, which cannot discard.
			volume.Target.Compat = "1.1"
		}
	}
	if s.clusterSize != 0 {
		volume.Target.ClusterSize = &libvirtxml.StorageVolumeTargetClusterSize{Unit: "B", Value: s.clusterSize}
	}
	if s.backing != nil {
		volume.BackingStore = &libvirtxml.StorageVolumeBackingStore{
			Path: s.backing.Path, Format: &libvirtxml.StorageVolumeTargetFormat{Type: DiskFormat(s.backing.Format)},
		}
	}
	text, err := volume.Marshal()
	if err != nil {
		return Creation{}, fmt.Errorf("render the volume: %w", err)
	}
	if text, err = xmlpatch.ApplyText(text, spec.XMLPatches); err != nil {
		return Creation{}, err
	}
	return describe(text, s.format, BackendOf(at.PoolType).Kind)
}

// describe reads the patched XML, so that the record says what was really made.
func describe(text, format string, kind Kind) (Creation, error) {
	var patched libvirtxml.StorageVolume
	if err := patched.Unmarshal(text); err != nil {
		return Creation{}, fmt.Errorf("xmlPatches: the result is not a volume: %w", err)
	}
	creation := Creation{XML: text, Format: format}
	if target := patched.Target; kind == File && target != nil && target.Format != nil && target.Format.Type != DiskFormat(format) {
		creation.Format = target.Format.Type
	}
	if target := patched.Target; kind == File && target != nil && target.Permissions != nil {
		creation.Owner, creation.Group = target.Permissions.Owner, target.Permissions.Group
	}
	if patched.BackingStore != nil {
		creation.Backing = patched.BackingStore.Path
	}
	return creation, nil
}
