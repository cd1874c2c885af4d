package storage

// CachedRecord gives the volume's record that this connection last read or wrote under a UUID, or nil. It asks no host.
// The result is shared; do not change it.
func (h *Host) CachedRecord(uuid string) *Record {
	h.catalog.mu.Lock()
	defer h.catalog.mu.Unlock()
	return h.catalog.records[uuid]
}
