package hosts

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

// locks are keyed read-write locks that a context can give up on.
type locks struct {
	mu   sync.Mutex
	held map[lockKey]*lock
}

func (ls *locks) acquire(ctx context.Context, key lockKey, weight int64) (func(), error) {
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

func (ls *locks) join(key lockKey) *lock {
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

func (ls *locks) leave(key lockKey, l *lock) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(ls.held, key)
	}
}
