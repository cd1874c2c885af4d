package guests

import (
	"context"
	"time"
)

// routinePatience is how long a routine query waits for a connection that another is using, before it gets a new one.
const routinePatience = 2 * time.Second

// connection has a context that ends when it does.
type connection interface {
	comparable
	Context() context.Context
}

// lender keeps the connections that agent queries have used, since each new one costs the host a login.
type lender[C connection] struct {
	open func() (C, error)
	// idle has the connections that nobody is using. Whoever takes a zero or a closed one opens another in its place.
	idle chan C
}

// newLender makes a lender for at most that many queries at a time.
func newLender[C connection](queries int, open func() (C, error)) *lender[C] {
	l := &lender[C]{open: open, idle: make(chan C, queries)}
	l.idle <- *new(C)
	return l
}

// lend calls use with a connection that has no call in flight.
func (l *lender[C]) lend(routine bool, use func(C) error) (err error) {
	conn := l.take(routine)
	defer func() { l.idle <- conn }()
	if conn == *new(C) || conn.Context().Err() != nil {
		if conn, err = l.open(); err != nil {
			return err
		}
	}
	return use(conn)
}

// take gives zero if none is idle. Polls come in batches, so a routine query waits: else the largest batch would decide how many are open.
func (l *lender[C]) take(routine bool) (conn C) {
	if routine {
		select {
		case conn = <-l.idle:
		case <-time.After(routinePatience):
		}
		return conn
	}
	select {
	case conn = <-l.idle:
	default:
	}
	return conn
}
