package storage

import (
	"cmp"
	"context"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// PoolLock is held to stop or remove a pool, and shared to claim a name in it.
func PoolLock(pool string) string {
	return "pool/" + pool
}

// volumeLock leaves the pool out, since one volume can be in two pools, and holds on all hosts if the pool is shared.
type volumeLock struct {
	name              string
	everywhere, alone bool
}

// Lock keeps all other work of the provider off the volumes in write, and all but other readers off those in read.
func (v View) Lock(ctx context.Context, write, read []hypervisor.VolumeID) (unlock func(), err error) {
	var wanted []volumeLock
	for i, id := range slices.Concat(write, read) {
		shared, err := v.IsShared(ctx, id.Pool)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, volumeLock{name: id.Name, everywhere: shared, alone: i < len(write)})
	}

	var unlocks []func()
	unlock = func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}
	for _, lock := range inLockOrder(wanted) {
		unlockOne, err := v.acquire(ctx, lock)
		if err != nil {
			unlock()
			return nil, err
		}
		unlocks = append(unlocks, unlockOne)
	}
	return unlock, nil
}

// inLockOrder sorts, so that two callers never wait for each other. Of duplicates, the first stays.
func inLockOrder(locks []volumeLock) []volumeLock {
	rank := map[bool]int{true: 1}
	compare := func(a, b volumeLock) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(rank[a.everywhere], rank[b.everywhere]))
	}
	slices.SortStableFunc(locks, compare)
	return slices.CompactFunc(locks, func(a, b volumeLock) bool { return compare(a, b) == 0 })
}

func (v View) acquire(ctx context.Context, lock volumeLock) (unlock func(), err error) {
	scope := v.Locks
	if lock.everywhere {
		scope = scope.Everywhere()
	}
	if lock.alone {
		return scope.Lock(ctx, "volume/"+lock.name)
	}
	return scope.LockShared(ctx, "volume/"+lock.name)
}

func (v View) lockToWrite(ctx context.Context, id hypervisor.VolumeID) (unlock func(), err error) {
	return v.Lock(ctx, []hypervisor.VolumeID{id}, nil)
}
