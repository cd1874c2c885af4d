// Package locks has named read-write locks that a context can give up on. They keep the provider's own reconciles and jobs apart.
package locks

import (
	"context"
	"fmt"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
)

// How much of a lock's semaphore each way of holding it takes.
const (
	shared    = 1
	exclusive = math.MaxInt32
)

// lockKey has no host for a lock that holds on all hosts.
type lockKey struct{ host, name string }

type lock struct {
	*semaphore.Weighted
	users int
}

// Table holds all locks of one provider. The zero value is ready to use.
type Table struct {
	mu   sync.Mutex
	held map[lockKey]*lock
}

// Scope is the locks of one host, whichever config leads to it, or those that hold on all hosts.
type Scope struct {
	table *Table
	host  string
}

// Object names the lock that a resource holds on its object throughout a pass.
func Object(kind, name string) string {
	return "object/" + kind + "/" + name
}

// On gives the locks of the host with that key.
func (ls *Table) On(host string) Scope {
	return Scope{table: ls, host: host}
}

// Everywhere gives the locks that hold on all hosts.
func (s Scope) Everywhere() Scope {
	return Scope{table: s.table}
}

// Lock holds a name against everyone else.
func (s Scope) Lock(ctx context.Context, name string) (unlock func(), err error) {
	return s.table.acquire(ctx, lockKey{host: s.host, name: name}, exclusive)
}

// LockShared holds a name against Lock, but not against other LockShared.
// Do not take one name twice: a Lock that queued in between would block the second.
func (s Scope) LockShared(ctx context.Context, name string) (unlock func(), err error) {
	return s.table.acquire(ctx, lockKey{host: s.host, name: name}, shared)
}

func (ls *Table) acquire(ctx context.Context, key lockKey, weight int64) (func(), error) {
	l := ls.join(key)
	if err := l.Acquire(ctx, weight); err != nil {
		ls.leave(key, l)
		return nil, fmt.Errorf("wait for other work on %s: %w", key.name, err)
	}
	return sync.OnceFunc(func() {
		l.Release(weight)
		ls.leave(key, l)
	}), nil
}

func (ls *Table) join(key lockKey) *lock {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.held == nil {
		ls.held = map[lockKey]*lock{}
	}
	if ls.held[key] == nil {
		ls.held[key] = &lock{Weighted: semaphore.NewWeighted(exclusive)}
	}
	ls.held[key].users++
	return ls.held[key]
}

func (ls *Table) leave(key lockKey, l *lock) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(ls.held, key)
	}
}
