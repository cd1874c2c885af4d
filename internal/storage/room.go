package storage

import (
	"context"
	"fmt"
	"math"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// An import or a clone leaves a fiftieth of its pool free, up to maxReserve, since guests pause once their disks cannot grow.
const (
	reserveShare = 50
	maxReserve   = 1 << 30
)

// NoRoomError says that a volume does not fit in its pool.
type NoRoomError struct {
	Pool string
	// Needed is the least that the volume takes. Room is what it could have.
	Needed, Room uint64
}

func (e *NoRoomError) Error() string {
	return fmt.Sprintf("it needs at least %s, and pool %q has %s of space left for it; free some, or grow the pool",
		storagexml.RoughSize(e.Needed), e.Pool, storagexml.RoughSize(e.Room))
}

// roomFor is what a new volume may take of a pool, while other volumes that are being filled have been promised some.
// It has no bound in a pool that does not tell its capacity.
func roomFor(capacity, available, promised uint64) uint64 {
	if capacity == 0 {
		return math.MaxUint64
	}
	return available - min(available, promised+min(capacity/reserveShare, maxReserve))
}

// reserve promises a volume the bytes that it is known to need, until release. It gives the most that the volume may take.
func (v View) reserve(ctx context.Context, pool string, needed uint64) (room uint64, release func(), err error) {
	// libvirt measures a pool only when it refreshes it.
	if _, err := v.now().Refresh(ctx, pool, fresh.Afresh); err != nil {
		return 0, nil, err
	}
	read, err := v.Conn.Pool(ctx, pool)
	if err != nil {
		return 0, nil, err
	}
	facts, c := storagexml.ReadPool(read.Definition), v.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if room = roomFor(facts.Capacity, facts.Available, c.promised[pool]); room == 0 || needed > room {
		return 0, nil, &NoRoomError{Pool: pool, Needed: max(needed, 1), Room: room}
	}
	c.promised[pool] += needed
	return room, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.promised[pool] -= needed
	}, nil
}
