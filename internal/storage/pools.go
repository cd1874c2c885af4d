package storage

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// How old a Routine reading of a pool may be.
const (
	routineListing = 30 * time.Second
	routineVolume  = 10 * time.Minute
	// routineRefresh keeps a burst of new volumes from having libvirt read the whole pool for each.
	routineRefresh = time.Minute
)

// pool is what is remembered of a pool. It is read again when an event names it.
type pool struct {
	storagexml.PoolInfo
	// read is the pool as libvirt gave it, for calls on it. Its capacity and free space may be out of date.
	read   *hypervisor.Pool
	active bool
	size   atomic.Pointer[poolSize]
}

type poolState struct {
	pool     *pool
	revision uint64

	refreshed *reading
	// refreshEnded is when libvirt last finished a refresh. Only a later listing shows what that found.
	refreshEnded atomic.Pointer[time.Time]
	// nextMeasurement is set after a slow one.
	nextMeasurement atomic.Pointer[time.Time]
	// listed has a reading for each level of freshness, since they read different volumes again.
	listed [fresh.Afresh + 1]*reading
}

// poolList has a host's pools. Only its first reading asks libvirt for the list, which hangs if any one pool does.
type poolList struct {
	first *reading

	mu     sync.Mutex
	byName map[string]*poolState
	// revision is that of the last event that was looked at.
	revision uint64
}

func newPoolList() *poolList {
	return &poolList{first: newReading(), byName: map[string]*poolState{}}
}

func (l *poolList) stateOf(name string) *poolState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.add(name)
}

func (l *poolList) add(name string) *poolState {
	if l.byName[name] == nil {
		l.byName[name] = &poolState{refreshed: newReading(), listed: [...]*reading{newReading(), newReading()}}
		l.byName[name].refreshEnded.Store(&beginning)
	}
	return l.byName[name]
}

// names adds the pools that events have named.
func (l *poolList) names(conn *hypervisor.Conn) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if revision := conn.Revision(hypervisor.KindPool, ""); revision != l.revision {
		changed, known := conn.ChangedSince(hypervisor.KindPool, l.revision)
		for _, name := range changed {
			l.add(name)
		}
		if l.revision = revision; !known {
			l.first.expire()
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.byName)), func(name string) bool { return name == "" || isPeek(name) })
}

// pool fails with libvirt's not-found for a pool that is not there.
func (v View) pool(ctx context.Context, name string) (*pool, error) {
	l, revision := v.catalog.pools, v.Conn.Revision(hypervisor.KindPool, name)
	l.mu.Lock()
	state := l.add(name)
	known, current := state.pool, state.revision == revision
	l.mu.Unlock()
	if known != nil && current {
		return known, nil
	}

	read, err := v.Conn.Pool(ctx, name)
	l.mu.Lock()
	defer l.mu.Unlock()
	if hypervisor.IsNotFound(err) && v.Conn.Revision(hypervisor.KindPool, name) == revision {
		delete(l.byName, name)
	}
	if err != nil {
		return nil, err
	}
	state.pool, state.revision = &pool{PoolInfo: storagexml.ReadPool(read.Definition), read: read, active: read.Active}, revision
	state.listed[fresh.Routine].expire()
	return state.pool, nil
}

// pools gives the host's pools, and says which could not be read.
func (v View) pools(ctx context.Context) (pools []*pool, unknown []string, err error) {
	l := v.catalog.pools
	err = l.first.ensure(ctx, beginning, func() error {
		names, err := v.Conn.PoolNames(ctx)
		for _, name := range names {
			if isPeek(name) {
				// A provider that was killed has left it.
				v.endPeek(ctx, name)
			} else {
				l.stateOf(name)
			}
		}
		return err
	})
	if unknown, err = addIfStuck(unknown, err); err != nil {
		return nil, nil, err
	}
	for _, name := range l.names(v.Conn) {
		p, err := v.pool(ctx, name)
		if p != nil {
			pools = append(pools, p)
		} else if unknown, err = addIfStuck(unknown, hypervisor.IgnoreNotFound(err)); err != nil {
			return nil, nil, err
		}
	}
	return pools, unknown, nil
}

// addIfStuck turns the error of a pool that does not answer into one more thing that is unknown.
func addIfStuck(unknown []string, err error) ([]string, error) {
	if !hypervisor.IsPoolStuck(err) {
		return unknown, err
	}
	if !slices.Contains(unknown, err.Error()) {
		unknown = append(unknown, err.Error())
	}
	return unknown, nil
}

// idAt gives the name that a file has, or would have, in the pool that holds its folder.
func idAt(pools []*pool, file string) (id hypervisor.VolumeID, found bool) {
	for _, p := range pools {
		if p.HoldsFiles() && p.Folder == path.Dir(file) {
			return hypervisor.VolumeID{Pool: p.Name, Name: path.Base(file)}, true
		}
	}
	return id, false
}

// Refresh has libvirt look for volumes that came or went without it. It says whether that was done:
// libvirt refuses whenever a volume of the pool is being made.
func (v View) Refresh(ctx context.Context, pool string, f fresh.Level) (done bool, err error) {
	state := v.catalog.pools.stateOf(pool)
	err = state.refreshed.ensure(ctx, f.Since(v.asked, routineRefresh), func() error {
		defer func() { state.refreshEnded.Store(new(time.Now())) }()
		return v.Conn.RefreshPool(ctx, pool)
	})
	return err == nil, ignoreRefusal(err)
}

// survey brings the catalog up to date with the pools that can hold an overlay of a volume in the named one: all that hold files,
// and that pool itself. It gives the host's pools, those that libvirt would not refresh, and what could not be read.
func (v View) survey(ctx context.Context, own string, f fresh.Level) (result surveyed, err error) {
	if err := v.readRecords(ctx, f); err != nil {
		return result, err
	}
	if result.pools, result.unknown, err = v.pools(ctx); err != nil {
		return result, err
	}
	for _, p := range result.pools {
		// LVM's snapshots are overlays too, and go with their origin.
		if !p.HoldsFiles() && (p.Name != own || p.Type != "logical") {
			continue
		}
		current, err := v.surveyPool(ctx, p, f)
		if result.unknown, err = addIfStuck(result.unknown, err); err != nil {
			return result, err
		}
		if !current && (p.Type == "dir" || p.HoldsFiles() && p.active) {
			result.behind = append(result.behind, p)
		}
	}
	return result, nil
}

type surveyed struct {
	pools []*pool
	// behind are the pools whose folders may hold files that libvirt does not list.
	behind  []*pool
	unknown []string
}

// surveyPool says false if the pool's listing may lack files. For a pool that does not answer it says true, with the error.
func (v View) surveyPool(ctx context.Context, p *pool, f fresh.Level) (current bool, err error) {
	if !p.active {
		return false, nil
	}
	if f == fresh.Afresh {
		if current, err = v.Refresh(ctx, p.Name, f); err != nil {
			return true, err
		}
	}
	c := v.catalog
	state, listedSince := c.pools.stateOf(p.Name), f.Since(v.asked, routineListing)
	if ended := *state.refreshEnded.Load(); current && ended.After(listedSince) {
		listedSince = ended
	}
	err = state.listed[f].ensure(ctx, listedSince, func() error {
		listed, err := v.Conn.VolumesIn(ctx, p.Name)
		if err != nil {
			return err
		}
		// To read every volume for each deletion would cost the square of their number.
		since := time.Now().Add(-routineVolume)
		if f == fresh.Afresh {
			since = v.asked.Add(-time.Minute)
		}
		for _, stale := range c.noteListing(p.Name, listed, since, f.Since(v.asked, routineVolume)) {
			// libvirt refuses to read a volume that has gone meanwhile, or that it cannot open.
			if _, err := v.read(ctx, stale.id, stale.format); ignoreRefusal(err) != nil {
				return err
			}
		}
		return nil
	})
	if hypervisor.IsPoolDown(err) {
		return false, nil
	}
	return current || err != nil, err
}

func isPeek(pool string) bool {
	return strings.HasPrefix(pool, peekPrefix)
}

// WaitForPool is the state of waiting for a pool that is missing or inactive.
func (v View) WaitForPool(pool string, cause error) error {
	v.wakeOnObject(hypervisor.KindPool, pool)
	switch {
	case hypervisor.IsNotFound(cause):
		return notready.Waiting("there is no pool %q on %s; create it", pool, v.Conn.Facts().Hostname)
	case cause == nil || hypervisor.IsPoolDown(cause):
		return notready.Waiting("pool %q is not active; see the status of its Pool, or start it with virsh pool-start", pool)
	default:
		return cause
	}
}

// checkMounted waits while a pool's folder is only the mount point of its storage.
func (v View) checkMounted(ctx context.Context, pool string) error {
	err := v.Mounts.Check(ctx, pool)
	if err != nil {
		v.wakeOnObject(hypervisor.KindPool, pool)
	}
	return err
}

// missingOrUnmounted says what it means that a recorded volume is not in its pool.
func (v View) missingOrUnmounted(ctx context.Context, vol *Volume) (content, error) {
	err := v.checkMounted(ctx, vol.ID.Pool)
	if _, waits := errors.AsType[*notready.State](err); waits {
		vol.Cause = err
		return unseen, nil
	}
	return missing, err
}
