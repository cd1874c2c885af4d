package storage

import "github.com/providerlibvirt/provider-libvirt/internal/hypervisor"

// KnownRecord is CachedRecord by the volume's name.
func (h *Host) KnownRecord(id hypervisor.VolumeID) *Record {
	return h.CachedRecord(recordUUID(id))
}

// CachedRecord gives the volume's record that this connection last read or wrote under a UUID, or nil. It asks no host.
// The result is shared; do not change it.
func (h *Host) CachedRecord(uuid string) *Record {
	h.catalog.mu.Lock()
	defer h.catalog.mu.Unlock()
	return h.catalog.records[uuid]
}
