package storage

import (
	"context"
	"errors"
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
	facts, err := v.readSpace(ctx, pool)
	if err != nil {
		return 0, nil, err
	}
	c := v.catalog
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

// checkFree fails if a pool of devices cannot give a new volume its capacity. Its other volumes do not grow, so nothing is kept in reserve.
func (v View) checkFree(ctx context.Context, pool string, capacity uint64) error {
	facts, err := v.readSpace(ctx, pool)
	if err == nil && facts.Capacity != 0 && facts.Available < capacity {
		return &NoRoomError{Pool: pool, Needed: capacity, Room: facts.Available}
	}
	return err
}

func (v View) readSpace(ctx context.Context, pool string) (storagexml.PoolInfo, error) {
	// libvirt measures a pool only when it refreshes it.
	if _, err := v.now().Refresh(ctx, pool, fresh.Afresh); err != nil {
		return storagexml.PoolInfo{}, err
	}
	read, err := v.Conn.Pool(ctx, pool)
	if err != nil {
		return storagexml.PoolInfo{}, err
	}
	return storagexml.ReadPool(read.Definition), nil
}

// checkRoomAfter is checkRoomAgain if the last attempt failed for lack of room.
func (m *Maker) checkRoomAfter(ctx context.Context, earlier error) (needed uint64, err error) {
	if noRoom, ok := errors.AsType[*NoRoomError](earlier); ok {
		return m.checkRoomAgain(ctx, noRoom)
	}
	return 0, nil
}

// checkRoomAgain fails while an image that did not fit still would not, so that nothing is fetched in vain.
// It gives what the image is known to need in a pool of files.
func (m *Maker) checkRoomAgain(ctx context.Context, last *NoRoomError) (needed uint64, err error) {
	if last.Pool == m.id.Pool && m.backend.Kind != storagexml.File {
		return 0, m.checkFree(ctx, last.Pool, last.Needed)
	}
	pool, err := m.stagingPool(ctx)
	if err != nil {
		return 0, err
	}
	return last.Needed, m.inStagingPool(ctx, pool, func() error {
		_, release, err := m.reserve(ctx, pool, last.Needed)
		if err == nil {
			release()
		}
		return err
	})
}
