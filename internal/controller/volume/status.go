package volume

import (
	"cmp"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// report fills in status. What is known of a volume stays while its pool is down.
func (e *external) report() {
	vol := e.volume
	if vol.State == storage.PoolDown && e.resource.Status.AtProvider.Pool == vol.ID.Pool {
		return
	}
	status := e.resetStatus(vol.ID.Pool)
	if vol.State != storage.Complete && vol.State != storage.Foreign {
		return
	}
	status.Path, status.Format, status.BackingStore = vol.Facts.Path, vol.Facts.Format, vol.Facts.BackingPath
	status.Capacity, status.Allocation = storagexml.Size(vol.Facts.Capacity), storagexml.RoughSize(vol.Facts.Allocation)
	if e.spec.Source != nil || e.spec.CloneFrom != nil {
		status.Progress = "100%"
	}
}

// resetStatus empties atProvider of all that a host reports.
func (e *external) resetStatus(pool string) *v1alpha1.VolumeObservation {
	status := &e.resource.Status.AtProvider
	*status = v1alpha1.VolumeObservation{Host: status.Host, ContentID: cmp.Or(e.pinned, status.ContentID), Pool: pool}
	return status
}

func (e *external) details() map[string]string {
	vol := e.volume
	return map[string]string{"name": vol.ID.Name, "pool": vol.ID.Pool, "path": vol.Facts.Path, "format": vol.Facts.Format}
}
