package storagexml

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"libvirt.org/go/libvirtxml"
)

// Facts is what is true of a volume, whatever a guest has written to it.
type Facts struct {
	Kind Kind
	Path string
	// Format is the one that QEMU is told. Probed is libvirt's guess from a file's content.
	Format, Probed       string
	Capacity, Allocation uint64
	// Length is that of the file, whatever its format.
	Length uint64
	// The file's times. Changed is when its content or attributes last changed.
	Accessed, Modified, Changed time.Time
	// BackingPath and BackingFormat are those of an overlay's base.
	BackingPath, BackingFormat string
}

// Read interprets a volume's XML. A known format outranks libvirt's guess, since a guest can write a qcow2 header,
// with any size and backing file, to its raw disk.
func Read(volume *libvirtxml.StorageVolume, knownFormat string) Facts {
	facts := Facts{Kind: Kind(volume.Type), Capacity: bytesOf(volume.Capacity), Allocation: bytesOf(volume.Allocation), Length: bytesOf(volume.Physical)}
	if target := volume.Target; target != nil {
		facts.Path = target.Path
		if times := target.Timestamps; times != nil {
			facts.Accessed, facts.Modified, facts.Changed = timeOf(times.Atime), timeOf(times.Mtime), timeOf(times.Ctime)
		}
		// For a partition this element holds its type.
		if facts.Kind == File && target.Format != nil {
			facts.Probed = target.Format.Type
		}
	}
	facts.Format = cmp.Or(knownFormat, facts.Probed, Raw)
	if DiskFormat(facts.Format) == Raw {
		if facts.Misread() {
			facts.Capacity = facts.Length
		}
		return facts
	}
	if backing := volume.BackingStore; backing != nil {
		facts.BackingPath = backing.Path
		if backing.Format != nil {
			facts.BackingFormat = backing.Format.Type
		}
	}
	return facts
}

// Misread says that libvirt takes the volume for another format, and would resize or copy it as that.
func (f Facts) Misread() bool {
	return f.Probed != "" && DiskFormat(f.Probed) != DiskFormat(f.Format)
}

// GrownTo is the least size that libvirt will grow the volume to, and that holds a capacity. It refuses one below the allocation,
// which exceeds the capacity in a full qcow2 file, and in an RBD image, for which it counts whole objects of 4 MiB.
func (f Facts) GrownTo(capacity uint64) uint64 {
	return max(capacity, roundUp(f.Allocation))
}

// MisreadError explains why an action on a misread volume is refused.
func (f Facts) MisreadError(action string) error {
	return fmt.Errorf("%s is %s, but its content makes libvirt take it for %s, so %s it would destroy data: do that on the host with qemu-img -f %s",
		f.Path, f.Format, f.Probed, action, DiskFormat(f.Format))
}

// DiskFormat is a format as QEMU knows it, to which an ISO is raw.
func DiskFormat(format string) string {
	if format == ISO {
		return Raw
	}
	return format
}

// Size writes a number of bytes as a Kubernetes quantity, exactly.
func Size(bytes uint64) string {
	return resource.NewQuantity(int64(min(bytes, math.MaxInt64)), resource.BinarySI).String()
}

// RoughSize is Size rounded down to between two and five digits, for figures that change all the time.
func RoughSize(bytes uint64) string {
	unit := uint64(1)
	for bytes/unit >= 10*sizeUnit {
		unit *= sizeUnit
	}
	return Size(bytes / unit * unit)
}

// timeOf reads seconds since 1970, with a fraction. It is zero for anything else.
func timeOf(seconds string) time.Time {
	since, err := time.ParseDuration(seconds + "s")
	if err != nil {
		return time.Time{}
	}
	return time.Unix(0, int64(since))
}

// bytesOf needs no unit: libvirt reports sizes in bytes. It leaves out a length of 0.
func bytesOf(size *libvirtxml.StorageVolumeSize) uint64 {
	if size == nil {
		return 0
	}
	return size.Value
}
