package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// maxAbandoned is how many calls may hang on a link before it is given up. Five would block it for good.
const maxAbandoned = 3

// read makes a call that changes nothing on the host. The name labels errors and metrics.
// After a timeout fn goes on running, so it must hand back its result and write to nothing else.
func read[T any](ctx context.Context, c *Conn, name string, fn func(*libvirt.Libvirt) (T, error)) (T, error) {
	c.target.meter.countCall(name, false)
	return call(ctx, c, c.reader, name, fn)
}

// mutate makes a call that changes the host.
func mutate(ctx context.Context, c *Conn, name string, fn func(*libvirt.Libvirt) error) error {
	_, err := mutateFor(ctx, c, name, withoutResult(fn))
	return err
}

func withoutResult(fn func(*libvirt.Libvirt) error) func(*libvirt.Libvirt) (struct{}, error) {
	return func(l *libvirt.Libvirt) (struct{}, error) { return struct{}{}, fn(l) }
}

// mutateFor is mutate for a call whose result is needed.
func mutateFor[T any](ctx context.Context, c *Conn, name string, fn func(*libvirt.Libvirt) (T, error)) (T, error) {
	c.target.meter.countCall(name, true)
	return call(ctx, c, c.writer, name, fn)
}

type outcome[T any] struct {
	value T
	err   error
}

func call[T any](ctx context.Context, c *Conn, l *link, name string, fn func(*libvirt.Libvirt) (T, error)) (value T, err error) {
	defer func(start time.Time) { c.target.meter.observeCall(name, start, err) }(time.Now())
	if err := ctx.Err(); err != nil {
		return value, fmt.Errorf("%s: %w", name, err)
	}
	var deadline <-chan time.Time
	if c.timeout > 0 {
		timer := time.NewTimer(c.timeout)
		defer timer.Stop()
		deadline = timer.C
	}

	done := make(chan outcome[T], 1)
	go func() {
		value, err := fn(l.rpc)
		done <- outcome[T]{value, err}
	}()

	select {
	case result := <-done:
		return result.value, c.classify(l, name, result.err)
	case <-c.life.Done():
		return value, c.unreachable(context.Cause(c.life))
	case <-deadline:
		err = c.unreachable(fmt.Errorf("%s got no answer within %s", name, c.timeout))
	case <-ctx.Done():
		err = fmt.Errorf("%s: %w", name, ctx.Err())
	}

	// One hung call says little about the host, so it does not cost the others their connection.
	if l.abandoned.Add(1) >= maxAbandoned && IsUnreachable(err) {
		c.close(fmt.Errorf("%w: %w", errSilent, errors.Unwrap(err)))
	}
	go func() {
		<-done
		l.abandoned.Add(-1)
	}()
	return value, err
}

// errSilent marks the end of a connection whose host has stopped answering.
var errSilent = errors.New("the host is silent")

// ping says whether the host shows a sign of life, and ends the connection if it does not.
func (c *Conn) ping() bool {
	_, err := call(c.life, c, c.reader, "ConnectGetLibVersion", (*libvirt.Libvirt).ConnectGetLibVersion)
	if IsUnreachable(err) {
		c.close(fmt.Errorf("%w: %w", errSilent, errors.Unwrap(err)))
	}
	return c.life.Err() == nil
}
