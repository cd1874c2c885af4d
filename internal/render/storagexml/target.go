package storagexml

import (
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Target renders the empty volume into which QEMU copies a running guest's disk. It has the original's format and exact size,
// and its base unless it is flat.
func Target(spec v1alpha1.VolumeParameters, at Place, original Facts, flat bool) (Creation, error) {
	backend, format := BackendOf(at.PoolType), DiskFormat(original.Format)
	if !backend.Creates || format != Raw && (format != Qcow2 || backend.Kind != File) {
		return Creation{}, fmt.Errorf("pool %q of type %s cannot hold a new %s volume", at.Pool, at.PoolType, format)
	}
	s := shape{format: original.Format, capacity: original.Capacity}
	if original.BackingPath != "" && !flat {
		s.backing = &Facts{Path: original.BackingPath, Format: original.BackingFormat}
	}
	return render(spec, at, s)
}
