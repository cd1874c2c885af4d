package storage

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// beginning is older than any reading.
var beginning = time.Unix(0, 0)

// reading is a question to the host whose answer callers share: those who queue while it is asked need not ask again.
type reading struct {
	turn *semaphore.Weighted
	// started is when the last reading that succeeded began.
	started atomic.Pointer[time.Time]
}

func newReading() *reading {
	r := &reading{turn: semaphore.NewWeighted(1)}
	r.expire()
	return r
}

// ensure calls read, unless a reading has begun after since.
func (r *reading) ensure(ctx context.Context, since time.Time, read func() error) error {
	if r.started.Load().After(since) {
		return nil
	}
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	if r.started.Load().After(since) {
		return nil
	}
	started := time.Now()
	if err := read(); err != nil {
		return err
	}
	r.started.Store(&started)
	return nil
}

func (r *reading) expire() {
	r.started.Store(&time.Time{})
}
