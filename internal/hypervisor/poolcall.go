package hypervisor

import (
	"context"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// slowFactor is how many call timeouts a slow change of a pool may take.
const slowFactor = 3

// readPool is read for a call about a pool or one of its volumes. It fails with a PoolStuckError if the pool does not answer.
func readPool[T any](ctx context.Context, c *Conn, pool, name string, fn func(*libvirt.Libvirt) (T, error)) (T, error) {
	return callPool(ctx, c, poolCall{pool: pool, name: name, timeout: c.timeout}, fn)
}

// readAllPools is readPool for a call that takes the lock of every pool: the list of pools, and a look-up by path or key.
// It is not sent while any pool is stuck.
func readAllPools[T any](ctx context.Context, c *Conn, name string, fn func(*libvirt.Libvirt) (T, error)) (T, error) {
	return readPool(ctx, c, everyPool, name, fn)
}

// mutatePool is mutate for a call about a pool or one of its volumes.
func mutatePool(ctx context.Context, c *Conn, pool, name string, fn func(*libvirt.Libvirt) error) error {
	_, err := callPool(ctx, c, poolCall{pool: pool, name: name, mutating: true, timeout: c.timeout}, withoutResult(fn))
	return err
}

// mutatePoolSlowly is mutatePool for a change that takes long on healthy storage, such as starting or refreshing a large pool.
func mutatePoolSlowly(ctx context.Context, c *Conn, pool, name string, fn func(*libvirt.Libvirt) error) error {
	_, err := callPool(ctx, c, poolCall{pool: pool, name: name, mutating: true, timeout: slowFactor * c.timeout}, withoutResult(fn))
	return err
}

type poolCall struct {
	pool, name string
	mutating   bool
	timeout    time.Duration
}

// callPool gives each call a link to itself, since libvirtd serves five calls of a client at a time and this one may never end.
// On a dedicated connection a call has that already, and neither waits for a turn nor becomes overdue.
func callPool[T any](ctx context.Context, c *Conn, p poolCall, fn func(*libvirt.Libvirt) (T, error)) (value T, err error) {
	if c.timeout == 0 {
		if err := c.pools.check(p.pool); err != nil {
			return value, err
		}
		c.target.meter.countCall(p.name, p.mutating)
		return call(ctx, c, c.writer, p.name, fn)
	}
	if err := ctx.Err(); err != nil {
		return value, fmt.Errorf("%s: %w", p.name, err)
	}
	turn, err := c.pools.enter(ctx, p.pool, p.name, p.mutating)
	if err != nil {
		return value, err
	}
	c.target.meter.countCall(p.name, p.mutating)
	defer func(start time.Time) { c.target.meter.observeCall(p.name, start, err) }(time.Now())

	done := make(chan outcome[T], 1)
	go func() {
		value, err := takeTurn(c, p, turn, fn)
		done <- outcome[T]{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case err := <-turn.stuck:
		return value, err
	case <-c.life.Done():
		return value, c.unreachable(context.Cause(c.life))
	case <-ctx.Done():
		return value, fmt.Errorf("%s: %w", p.name, ctx.Err())
	}
}

// takeTurn holds the turn until the host answers or the connection ends, even if the caller has given up.
func takeTurn[T any](c *Conn, p poolCall, turn *poolTurn, fn func(*libvirt.Libvirt) (T, error)) (value T, err error) {
	defer c.pools.leave(turn)
	defer context.AfterFunc(c.life, func() { c.pools.leave(turn) })()
	l, err := c.idleLink()
	if err != nil {
		return value, err
	}
	defer time.AfterFunc(p.timeout, func() {
		// If the whole host is silent, the pool is not to blame.
		if c.ping() {
			c.pools.markOverdue(turn)
		}
	}).Stop()
	value, err = fn(l.rpc)
	if err = c.classify(l, p.name, err); !IsUnreachable(err) {
		c.pools.noteAnswer(p.pool)
	}
	c.idleLinks <- l
	return value, err
}

// idleLink gives a link that has no call in flight.
func (c *Conn) idleLink() (*link, error) {
	select {
	case l := <-c.idleLinks:
		return l, nil
	default:
		if c.life.Err() != nil {
			return nil, c.unreachable(context.Cause(c.life))
		}
		dialing, cancel := context.WithTimeout(c.life, c.timeout)
		defer cancel()
		return c.dial(dialing, nil)
	}
}
