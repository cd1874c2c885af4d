package storage

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/parsed"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// maxBases bounds the readings of bases that are kept for a host.
const maxBases = 1000

// catalog remembers what has been read of a host's storage, so that a question about all volumes costs no call per volume.
// Its answers are candidates: callers confirm each on the host. It lasts as long as the connection.
type catalog struct {
	parsed      *parsed.Cache[string, *Record]
	bases       *lru.Cache[backing, sharedBase]
	pools       *poolList
	recordsRead *reading
	looseRead   *reading

	mu sync.Mutex
	// records is keyed by UUID. It has nil for the record of something that is no volume.
	records map[string]*Record
	byKey   map[recordKey]hypervisor.VolumeID
	seen    map[hypervisor.VolumeID]volumeReading
	// overlays is keyed by the base's path.
	overlays map[string]map[hypervisor.VolumeID]struct{}
	loose    looseFiles
	// promised is the room that running imports and clones will take, by pool.
	promised map[string]uint64
}

// recordKey is all that a resource knows of its volume without status or references.
type recordKey struct {
	owner     owner.Owner
	name, via string
}

func keyOf(r *Record) recordKey {
	return recordKey{owner: r.Owner, name: r.State.Name, via: r.State.Via}
}

// volumeReading is the last reading of a volume. One that comes from a record has only its base.
type volumeReading struct {
	storagexml.Facts
	at time.Time
	// checked is the file as it was when its tables were last found to be complete.
	checked version
}

// version changes when a file is written.
type version struct {
	modified time.Time
	length   uint64
}

func versionOf(facts storagexml.Facts) version {
	return version{modified: facts.Modified, length: facts.Length}
}

func newCatalog() *catalog {
	bases, _ := lru.New[backing, sharedBase](maxBases) // Only a size below one fails.
	return &catalog{
		parsed: parsed.NewCache[string, *Record](), bases: bases,
		pools: newPoolList(), recordsRead: newReading(), looseRead: newReading(),
		records:  map[string]*Record{},
		byKey:    map[recordKey]hypervisor.VolumeID{},
		seen:     map[hypervisor.VolumeID]volumeReading{},
		overlays: map[string]map[hypervisor.VolumeID]struct{}{},
		promised: map[string]uint64{},
	}
}

// noteRecord takes nil for a record that is not there.
func (c *catalog) noteRecord(uuid string, r *Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.records[uuid]
	if old == r && r != nil {
		return
	}
	if old != nil && c.byKey[keyOf(old)] == old.State.id() {
		delete(c.byKey, keyOf(old))
	}
	switch {
	case r == nil:
		delete(c.records, uuid)
	case recordUUID(r.State.id()) != uuid:
		c.records[uuid] = nil
	default:
		id := r.State.id()
		c.records[uuid], c.byKey[keyOf(r)] = r, id
		if _, known := c.seen[id]; !known || r.State.Phase == importing {
			c.set(id, volumeReading{Facts: storagexml.Facts{BackingPath: r.State.Backing}})
		}
	}
}

func (c *catalog) hasRecord(uuid string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, known := c.records[uuid]
	return known
}

func (c *catalog) find(key recordKey) (id hypervisor.VolumeID, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, found = c.byKey[key]
	return id, found
}

func (c *catalog) recordedIn(pool string) []hypervisor.VolumeID {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(c.recorded())), func(id hypervisor.VolumeID) bool { return id.Pool != pool })
	return slices.SortedFunc(slices.Values(ids), compareIDs)
}

// recorded needs the mutex.
func (c *catalog) recorded() map[hypervisor.VolumeID]*Record {
	byID := make(map[hypervisor.VolumeID]*Record, len(c.records))
	for _, r := range c.records {
		if r != nil {
			byID[r.State.id()] = r
		}
	}
	return byID
}

func (c *catalog) noteFacts(id hypervisor.VolumeID, facts storagexml.Facts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(id, volumeReading{Facts: facts, at: time.Now(), checked: c.seen[id].checked})
}

func (c *catalog) noteChecked(id hypervisor.VolumeID, facts storagexml.Facts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(id, volumeReading{Facts: facts, at: time.Now(), checked: versionOf(facts)})
}

func (c *catalog) lastRead(id hypervisor.VolumeID) volumeReading {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen[id]
}

func (c *catalog) noteGone(id hypervisor.VolumeID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(id)
}

func (c *catalog) set(id hypervisor.VolumeID, s volumeReading) {
	c.drop(id)
	c.seen[id] = s
	if s.BackingPath == "" {
		return
	}
	base := path.Clean(s.BackingPath)
	if c.overlays[base] == nil {
		c.overlays[base] = map[hypervisor.VolumeID]struct{}{}
	}
	c.overlays[base][id] = struct{}{}
}

func (c *catalog) drop(id hypervisor.VolumeID) {
	base := path.Clean(c.seen[id].BackingPath)
	delete(c.seen, id)
	if delete(c.overlays[base], id); len(c.overlays[base]) == 0 {
		delete(c.overlays, base)
	}
}

// overlaysOf gives the volumes that were last seen with that base.
func (c *catalog) overlaysOf(base string) []hypervisor.VolumeID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Keys(c.overlays[base]), compareIDs)
}

// basePaths gives every path that a volume was last seen to have as its base.
func (c *catalog) basePaths() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.overlays))
}

// knownFile is a volume that has been read.
type knownFile struct {
	storagexml.Facts
	recorded bool
}

// byPath gives the volumes that have been read.
func (c *catalog) byPath() map[string]knownFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	recorded, files := c.recorded(), make(map[string]knownFile, len(c.seen))
	for id, s := range c.seen {
		if !s.at.IsZero() {
			files[s.Path] = knownFile{Facts: s.Facts, recorded: recorded[id] != nil}
		}
	}
	return files
}

// unread is a volume that must be read again, and the format in its record.
type unread struct {
	id     hypervisor.VolumeID
	format string
}

// noteListing forgets the volumes that a pool no longer lists, and gives those that must be read: any that was last read before since,
// and a foreign image that can have a base and was last read before sinceIfImage, since it may have been given another.
// An overlay is kept until it is seen to be gone.
func (c *catalog) noteListing(pool string, listed []hypervisor.VolumeID, since, sinceIfImage time.Time) (stale []unread) {
	c.mu.Lock()
	defer c.mu.Unlock()
	recorded, present := c.recorded(), make(map[hypervisor.VolumeID]bool, len(listed))
	for _, id := range listed {
		present[id] = true
		switch s, r := c.seen[id], recorded[id]; {
		case r == nil && (s.at.Before(since) || s.Format == storagexml.Qcow2 && s.at.Before(sinceIfImage)):
			stale = append(stale, unread{id: id})
		case r != nil && r.State.Phase == complete && s.at.Before(since):
			stale = append(stale, unread{id: id, format: r.State.Format})
		}
	}
	for id, s := range c.seen {
		switch {
		case id.Pool != pool || present[id]:
		case s.BackingPath == "":
			c.drop(id)
		default:
			// If the name comes back, it may be another volume.
			c.seen[id] = volumeReading{Facts: s.Facts}
		}
	}
	return stale
}

func compareIDs(a, b hypervisor.VolumeID) int {
	return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Name, b.Name))
}
