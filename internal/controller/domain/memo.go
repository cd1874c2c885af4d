package domain

import (
	"context"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

type fingerprint = [sha256.Size]byte

// memo is the cache of one Domain between reconciles, so that an idle domain costs no parsing or rendering.
// Losing it costs only that work, and an early retry. It needs no mutex, since a resource has one reconcile at a time.
type memo struct {
	// connection is the context of the connection that the memo was made on.
	connection context.Context
	// xml is the fingerprint of the XML that summary was read from.
	xml     fingerprint
	summary *summary
	// inputs is the fingerprint of all that settled was worked out from.
	inputs  fingerprint
	settled *comparison

	starts starts
	// starting is the start that libvirt has not answered yet, if there is one.
	starting *startCall
	// runsOn is true while the guest runs and was not asked to stop, and stoppedAt is when it stopped all the same.
	runsOn    bool
	stoppedAt time.Time
	// resumedAt is when a guest that had run out of space was last let run.
	resumedAt time.Time
	// noDeparture is true once the host is known to have no record of one.
	noDeparture bool
	// noMove is true once the host is known to have no record of a move. moves are those that have failed.
	noMove bool
	moves  moveAttempts
	// accountedFor is true once the machine is known not to have left the host before this connection was made.
	accountedFor bool
	// released is true once a deletion has removed the reservations that the domain's record names.
	released bool
	// logRemoved is true once a deletion has removed the console log.
	logRemoved bool
	// frozenStopSince is when a guest whose QEMU does not answer was first to stop.
	frozenStopSince time.Time
	// pressedAt is when the power button was last pressed.
	pressedAt time.Time
	usedAt    time.Time
}

// forgetAfter is how long the memo of a resource that has gone is kept.
const forgetAfter = time.Hour

// memos has the memo of each Domain.
type memos struct {
	mu      sync.Mutex
	byOwner map[owner.Owner]*memo
	sweptAt time.Time
}

// of gives a resource's memo. A new connection starts a new one, since events may have been missed.
func (all *memos) of(s *lifecycle.Session) *memo {
	all.mu.Lock()
	defer all.mu.Unlock()
	now := time.Now()
	if now.Sub(all.sweptAt) > forgetAfter {
		all.sweptAt = now
		maps.DeleteFunc(all.byOwner, func(_ owner.Owner, m *memo) bool { return now.Sub(m.usedAt) > forgetAfter })
	}
	m := all.byOwner[s.Owner]
	switch {
	case m == nil:
		m = &memo{connection: s.Conn.Context()}
	case m.connection != s.Conn.Context():
		// A move may be what ends the connection, and its failures must add up all the same.
		m = &memo{connection: s.Conn.Context(), moves: m.moves}
	}
	all.byOwner[s.Owner] = m
	m.usedAt = now
	return m
}

// forget drops what was known of a domain that is gone.
func (m *memo) forget() {
	m.summary, m.settled, m.starts = nil, nil, starts{}
}
