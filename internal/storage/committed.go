package storage

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Commitment is how large a pool is, and how large its volumes may become.
type Commitment struct {
	// Capacity is 0 if the pool does not tell.
	Capacity uint64
	// Thin is true if volumes take room only as they are written.
	Thin   bool
	Shared bool
	// Volumes has the capacity of each volume by its name, whoever made it.
	Volumes map[string]uint64
}

// poolSize is a pool's capacity, and when it was read. Storage can grow without an event.
type poolSize struct {
	capacity uint64
	at       time.Time
}

// Commitment is a routine reading of a pool. It fails with a state to wait in if the pool is missing or inactive.
func (v View) Commitment(ctx context.Context, name string) (Commitment, error) {
	p, err := v.pool(ctx, name)
	if hypervisor.IsNotFound(err) || err == nil && !p.active {
		return Commitment{}, v.WaitForPool(name, err)
	}
	if err != nil {
		return Commitment{}, err
	}
	size := p.size.Load()
	if size == nil || time.Since(size.at) > routineListing {
		read, err := v.Conn.Pool(ctx, name)
		if err != nil {
			return Commitment{}, err
		}
		size = &poolSize{capacity: storagexml.PoolCapacity(read.Definition), at: time.Now()}
		p.size.Store(size)
	}
	if _, err := v.surveyPool(ctx, p, fresh.Routine); err != nil {
		return Commitment{}, err
	}
	shared, err := v.IsShared(ctx, name)
	return Commitment{Capacity: size.capacity, Thin: isThin(p.Type), Shared: shared, Volumes: v.catalog.capacitiesIn(name)}, err
}

func (c *catalog) capacitiesIn(pool string) map[string]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	capacities := map[string]uint64{}
	for id, reading := range c.seen {
		if id.Pool == pool {
			capacities[id.Name] = reading.Capacity
		}
	}
	return capacities
}

// ReadRecords reads the host's records, unless that has been done on this connection.
func (v View) ReadRecords(ctx context.Context) error {
	return v.readRecords(ctx, fresh.Routine)
}

// Owns says whether the view's owner has the record of a volume of that name, in any pool.
func (v View) Owns(ctx context.Context, name string) (bool, error) {
	if err := v.ReadRecords(ctx); err != nil {
		return false, err
	}
	id, found := v.catalog.ownedBy(v.Owner, name)
	if !found {
		return false, nil
	}
	// An administrator may have removed the record.
	record, err := v.Record(ctx, id)
	return record != nil && record.Owner == v.Owner, err
}

func (c *catalog) ownedBy(o owner.Owner, name string) (hypervisor.VolumeID, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, id := range c.byKey {
		if key.name == name && key.owner == o {
			return id, true
		}
	}
	return hypervisor.VolumeID{}, false
}
