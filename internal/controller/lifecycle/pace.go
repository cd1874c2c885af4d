package lifecycle

import (
	"bytes"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/time/rate"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// How many resources may report that their host has gone or come back: at once, and then each second.
const (
	pacedBurst     = 100
	pacedPerSecond = 25
)

// onlyReachability says whether all that is new in status is that the host has gone or come back.
// Such a write can wait: the config's status says the same at once, and any later reconcile finds it again.
func onlyReachability(stored, current Resource) bool {
	was, now := stored.GetCondition(xpv2.TypeReady), current.GetCondition(xpv2.TypeReady)
	gone := now.Reason == v1alpha1.ReasonHostUnreachable
	back := was.Reason == v1alpha1.ReasonHostUnreachable && now.Reason == xpv2.ReasonAvailable
	if !gone && !back || was.ObservedGeneration != now.ObservedGeneration {
		return false
	}
	rest := clone(current)
	rest.SetConditions(was, stored.GetCondition(xpv2.TypeSynced))
	before, errBefore := encodeStatus(stored)
	after, errAfter := encodeStatus(rest)
	return errBefore == nil && errAfter == nil && bytes.Equal(before, after)
}

// pacer spreads out the status writes that a network fault causes, since it hits all resources of many hosts at once.
// A resource that must wait gives its worker back, and is reconciled again at its turn. If its host is back by then, it writes nothing.
type pacer struct {
	limiter *rate.Limiter

	mu sync.Mutex
	// waiting may also have resources that have left since.
	waiting []*tracked
}

// turn is where a resource stands with the pacer.
type turn int

const (
	noTurn turn = iota
	awaitsTurn
	hasTurn
)

func newPacer() *pacer {
	return &pacer{limiter: rate.NewLimiter(pacedPerSecond, pacedBurst)}
}

// admit says whether a resource may write now, and else queues it.
func (p *pacer) admit(t *tracked) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t.turn == hasTurn || len(p.waiting) == 0 && p.limiter.Allow() {
		t.turn = noTurn
		return true
	}
	if t.turn == noTurn {
		if t.turn, p.waiting = awaitsTurn, append(p.waiting, t); len(p.waiting) == 1 {
			p.scheduleTurn()
		}
	}
	return false
}

// leave is for a resource that has nothing to wait for any more.
func (p *pacer) leave(t *tracked) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.turn = noTurn
}

func (p *pacer) scheduleTurn() {
	time.AfterFunc(p.limiter.Reserve().Delay(), p.giveTurn)
}

// giveTurn wakes the resource that has waited longest.
func (p *pacer) giveTurn() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.waiting) > 0 {
		next := p.waiting[0]
		if p.waiting[0], p.waiting = nil, p.waiting[1:]; next.turn == awaitsTurn {
			next.turn = hasTurn
			next.enqueue()
			break
		}
	}
	if len(p.waiting) > 0 {
		p.scheduleTurn()
	}
}
