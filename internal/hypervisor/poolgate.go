package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// maxPoolCalls is how many calls about pools a host has at a time, overdue ones included.
// libvirtd has 20 workers by default, and the rest stay free for domains, networks and other clients.
const maxPoolCalls = 12

// maxSpareReads is how many reads a host may have beyond those, all about the pool that answered last.
// Over a slow link, one read at a time would set the pace of a large apply.
const maxSpareReads = 4

// everyPool stands for the pool of a call that takes the lock of each.
const everyPool = ""

// PoolStuckError means that a call about a pool is overdue on a host that otherwise answers.
// Nothing is known about the pool, and a change that was sent may yet happen.
type PoolStuckError struct {
	// Pool is empty if the overdue call is about all pools, so that it does not show which one is at fault.
	Pool string
	// Call is the overdue call.
	Call string
}

func (e *PoolStuckError) Error() string {
	what := fmt.Sprintf("pool %q", e.Pool)
	if e.Pool == everyPool {
		what = "one of the host's pools"
	}
	return fmt.Sprintf("%s does not answer (%s is overdue), though the host does; check the storage behind it, such as its NFS server or Ceph cluster. Work goes on by itself once it answers", what, e.Call)
}

// IsPoolStuck says whether a call failed, or was not sent, because a pool does not answer.
func IsPoolStuck(err error) bool {
	_, ok := errors.AsType[*PoolStuckError](err)
	return ok
}

// poolGate decides which calls about pools are sent to one host, whichever config they come by.
//
// libvirt holds a pool's lock while it waits for the pool's storage, and each further call about that pool then holds one
// of its workers. So a pool has one read and one change at a time, and none is sent while one is overdue.
// Only a pool that is seen to answer gets spare reads, so one that hangs takes them once, and not again at each reconnect.
type poolGate struct {
	// announce tells that a pool has stopped answering, or answers again.
	announce func(pool string)

	mu            sync.Mutex
	waiting, sent []*poolTurn
	// answering is the pool that answered last, or empty.
	answering string
}

// poolTurn is one call's place at the gate.
type poolTurn struct {
	pool, call string
	mutating   bool
	// admitted gets nil when the call may be sent, or else the reason why it will not be.
	admitted chan error
	// stuck gets an error if the call becomes overdue.
	stuck          chan error
	overdue, spare bool
}

// enter waits until a call may be sent. The caller must leave once the host has answered it.
func (g *poolGate) enter(ctx context.Context, pool, call string, mutating bool) (*poolTurn, error) {
	turn := &poolTurn{pool: pool, call: call, mutating: mutating, admitted: make(chan error, 1), stuck: make(chan error, 1)}
	g.mu.Lock()
	g.waiting = append(g.waiting, turn)
	g.admit()
	g.mu.Unlock()
	select {
	case err := <-turn.admitted:
		return turn, err
	case <-ctx.Done():
		g.leave(turn)
		return nil, fmt.Errorf("%s: %w", call, ctx.Err())
	}
}

// leave gives up a turn. Leaving twice does no harm.
func (g *poolGate) leave(turn *poolTurn) {
	isTurn := func(other *poolTurn) bool { return other == turn }
	g.mu.Lock()
	recovered := turn.overdue
	turn.overdue = false
	g.waiting, g.sent = slices.DeleteFunc(g.waiting, isTurn), slices.DeleteFunc(g.sent, isTurn)
	g.admit()
	g.mu.Unlock()
	if recovered {
		g.announce(turn.pool)
	}
}

// noteAnswer tells that the host has answered a call about a pool.
func (g *poolGate) noteAnswer(pool string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answering = pool
}

// markOverdue fails a call that is still unanswered, and all that wait for its pool.
func (g *poolGate) markOverdue(turn *poolTurn) {
	g.mu.Lock()
	unanswered := slices.Contains(g.sent, turn)
	if unanswered {
		turn.overdue, g.answering = true, ""
		turn.stuck <- g.refusal(turn.pool)
		g.admit()
	}
	g.mu.Unlock()
	if unanswered {
		g.announce(turn.pool)
	}
}

// admit answers the waiting calls that can be answered, in the order in which they came.
func (g *poolGate) admit() {
	g.waiting = slices.DeleteFunc(g.waiting, func(turn *poolTurn) bool {
		err := g.refusal(turn.pool)
		if err == nil {
			isAhead := func(sent *poolTurn) bool { return sent.pool == turn.pool && sent.mutating == turn.mutating }
			turn.spare = g.isFull() || slices.ContainsFunc(g.sent, isAhead)
			if turn.spare && (turn.mutating || turn.pool == everyPool || turn.pool != g.answering || g.spares() >= maxSpareReads) {
				return false
			}
			g.sent = append(g.sent, turn)
		}
		turn.admitted <- err
		return true
	})
}

func (g *poolGate) spares() (n int) {
	for _, sent := range g.sent {
		if sent.spare {
			n++
		}
	}
	return n
}

func (g *poolGate) isFull() bool { return len(g.sent)-g.spares() >= maxPoolCalls }

// refusal gives the reason not to send a call about the pool, if there is one.
func (g *poolGate) refusal(pool string) error {
	var blamed *poolTurn
	full := g.isFull() && !slices.ContainsFunc(g.sent, func(sent *poolTurn) bool { return !sent.overdue })
	for _, sent := range g.sent {
		// A call about one pool is blamed before one about all, since it has a name to give.
		if sent.overdue && (full || pool == everyPool || pool == sent.pool) && (blamed == nil || blamed.pool == everyPool) {
			blamed = sent
		}
	}
	if blamed == nil {
		return nil
	}
	return &PoolStuckError{Pool: blamed.pool, Call: blamed.call}
}

// check is refusal for a call that takes no turn.
func (g *poolGate) check(pool string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusal(pool)
}

// StuckPools names the host's pools that have an overdue call, in order. An Event of KindPool tells when one comes or goes.
func (c *Conn) StuckPools() []string {
	c.pools.mu.Lock()
	defer c.pools.mu.Unlock()
	var names []string
	for _, sent := range c.pools.sent {
		if sent.overdue && sent.pool != everyPool {
			names = append(names, sent.pool)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// poolGates has a gate for each host that is connected. The zero value is ready to use.
type poolGates struct {
	mu    sync.Mutex
	gates map[string]*poolGate
	users map[string]int
}

// join gives the host's gate to a connection, for as long as life lasts.
func (gs *poolGates) join(life context.Context, host string, notify func(Event)) *poolGate {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.gates == nil {
		gs.gates, gs.users = map[string]*poolGate{}, map[string]int{}
	}
	if gs.users[host]++; gs.users[host] == 1 {
		gs.gates[host] = &poolGate{announce: func(pool string) { notify(Event{Host: host, Kind: KindPool, Name: pool}) }}
	}
	context.AfterFunc(life, func() {
		gs.mu.Lock()
		defer gs.mu.Unlock()
		if gs.users[host]--; gs.users[host] == 0 {
			delete(gs.gates, host)
			delete(gs.users, host)
		}
	})
	return gs.gates[host]
}
