// Package guests learns about running guests in the background: the addresses that their agents and the ARP table report, and when they stop.
package guests

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	askWhileWaiting  = 300 * time.Millisecond
	askWhileSettling = 2 * time.Second
	// askAtRest is the least time between the queries that routine reconciles cause.
	askAtRest = 5 * time.Second
	// settleTime is how long a guest gets, once its agent answers, to bring all its addresses up.
	settleTime = time.Minute
	// A query holds one of libvirtd's twenty workers, for seconds if the agent is mute. Those known to be so queue apart.
	queriesAtOnce     = 8
	muteQueriesAtOnce = 2
)

// Host is what is known of the running guests of one host. It lasts as long as its connection, and can all be learned again.
type Host struct {
	// Stops tells a host that is shutting down from a guest that has powered off.
	Stops Stops

	conn *hypervisor.Conn
	hub  *wake.Hub
	// keep is how long a guest is remembered whose resource is not reconciled again.
	keep time.Duration
	// answering and mute bound the agent queries in flight.
	answering, mute chan struct{}
	// conns are the connections of those queries.
	conns *lender[*hypervisor.Conn]

	mu      sync.Mutex
	byKey   map[guestKey]*Guest
	sweptAt time.Time
}

// NewHost makes a Host that knows no guest yet.
func NewHost(conn *hypervisor.Conn, hub *wake.Hub, keep time.Duration) *Host {
	return &Host{
		conn: conn, hub: hub, keep: keep, byKey: map[guestKey]*Guest{},
		answering: make(chan struct{}, queriesAtOnce), mute: make(chan struct{}, muteQueriesAtOnce),
		conns: newLender(queriesAtOnce+muteQueriesAtOnce, func() (*hypervisor.Conn, error) { return conn.Dedicated(conn.Context()) }),
	}
}

// guestKey keeps a resource that only observes a domain from setting the pace for its owner.
type guestKey struct {
	resource owner.Owner
	uuid     string
}

// Guest is one run of one domain. It has at most one query in flight.
type Guest struct {
	host       *Host
	name, uuid string
	hurry      chan struct{}
	// agentSilent is true if the last query had no answer. The next one then has a timeout, and needs no ping.
	agentSilent atomic.Bool
	// usedAt is under the host's mutex.
	usedAt time.Time

	mu sync.Mutex
	// known is by MAC. Until the domain has been seen off, a missing MAC is looked up in what was published.
	known   map[string]knownInterface
	seenOff bool
	// ports has, for each network port of this run, the revision of its network at which it was there.
	ports map[string]uint64
	// waitingSince is zero unless the domain waits for an address, and watchers are those that it keeps fast, by MAC.
	waitingSince time.Time
	watchers     map[string]*networks.LeaseWatcher

	wanted queries
	// epoch changes when answers on their way have become too old to use.
	epoch        int
	agent        agentAnswer
	firstAnswer  time.Time
	arp          []address.Sighting
	asking       bool
	askedAt      time.Time
	settlingTill time.Time
}

// queries is what the last reconcile wanted asked.
type queries struct {
	// domainID tells one run from the next.
	domainID   int
	agent, arp bool
	// fastUntil is in the future while the domain waits.
	fastUntil time.Time
}

type agentAnswer struct {
	sightings []address.Sighting
	settled   bool
	// failure is why the last query had no answer.
	failure string
}

// Guest gives what a resource knows of the domain with that name and UUID.
func (h *Host) Guest(resource owner.Owner, name, uuid string) *Guest {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.sweptAt) > h.keep {
		maps.DeleteFunc(h.byKey, func(_ guestKey, g *Guest) bool { return time.Since(g.usedAt) > h.keep })
		h.sweptAt = time.Now()
	}
	g := h.byKey[guestKey{resource, uuid}]
	if g == nil {
		g = &Guest{host: h, name: name, uuid: uuid, hurry: make(chan struct{}, 1)}
		h.byKey[guestKey{resource, uuid}] = g
	}
	g.usedAt = time.Now()
	return g
}

// Forget drops a guest that is being deleted.
func (h *Host) Forget(resource owner.Owner, uuid string) {
	h.mu.Lock()
	g := h.byKey[guestKey{resource, uuid}]
	delete(h.byKey, guestKey{resource, uuid})
	h.mu.Unlock()
	if g != nil {
		g.Stopped()
	}
}

// Topic is announced when an answer differs from the one before.
func (g *Guest) Topic() wake.Topic {
	return wake.Object(g.host.conn.Key(), "Guest", g.uuid)
}

// Stopped forgets all that was true of the last run.
func (g *Guest) Stopped() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for mac, w := range g.watchers {
		w.SetWaiting(mac, time.Time{})
	}
	g.known, g.seenOff, g.watchers, g.arp, g.ports = nil, true, nil, nil, nil
	g.wanted, g.waitingSince, g.settlingTill, g.firstAnswer = queries{}, time.Time{}, time.Time{}, time.Time{}
	g.dropAnswer()
}

func (g *Guest) dropAnswer() {
	g.epoch++
	g.agent, g.askedAt = agentAnswer{}, time.Time{}
}

// Running notes the state of the agent's channel. What an agent said ends with its connection.
func (g *Guest) Running(domainID int, connected bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wanted.domainID != domainID || g.wanted.agent != connected {
		g.wanted.domainID, g.wanted.agent, g.firstAnswer = domainID, connected, time.Time{}
		g.dropAnswer()
		g.hurryUp()
	}
}

// Ask starts the queries that are due, in the background.
func (g *Guest) Ask(arp bool, fastUntil time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wanted.fastUntil.IsZero() && !fastUntil.IsZero() {
		g.hurryUp()
	}
	g.wanted.arp, g.wanted.fastUntil = arp, fastUntil
	if time.Now().Before(fastUntil) {
		// More addresses may follow the one that is waited for.
		g.settlingTill = time.Now().Add(settleTime)
	}
	if _, more := g.pause(); !g.asking && (g.wanted.agent || arp) && (more || time.Since(g.askedAt) > askAtRest) {
		g.asking = true
		go g.run()
	}
}

// pause says when to ask again without being told to.
func (g *Guest) pause() (pause time.Duration, more bool) {
	now := time.Now()
	waiting := now.Before(g.wanted.fastUntil)
	switch {
	case !g.wanted.agent:
		return askWhileSettling, waiting && g.wanted.arp
	case g.agent.failure != "" && waiting:
		return time.Second, true
	case waiting || g.askedAt.IsZero():
		return askWhileWaiting, true
	default:
		return askWhileSettling, now.Before(g.settlingTill)
	}
}

func (g *Guest) run() {
	life := g.host.conn.Context()
	var arpAt time.Time
	for {
		g.mu.Lock()
		wanted, epoch, lane := g.wanted, g.epoch, g.host.answering
		if g.agent.failure != "" {
			lane = g.host.mute
		}
		_, urgent := g.pause()
		g.askedAt = time.Now()
		g.mu.Unlock()

		if wanted.agent {
			sightings, err := g.askAgent(life, lane, !urgent)
			g.noteAgent(epoch, sightings, err)
		}
		if wanted.arp && time.Since(arpAt) >= askWhileSettling {
			// It fails outright on some kernels, and then has nothing to add.
			sightings, _ := g.host.conn.ARPAddresses(life, g.name, g.uuid)
			g.noteARP(epoch, sightings)
			arpAt = time.Now()
		}

		g.mu.Lock()
		pause, more := g.pause()
		g.asking = more
		g.mu.Unlock()
		if !more {
			return
		}
		select {
		case <-life.Done():
			return
		case <-g.hurry:
		case <-time.After(pause):
		}
	}
}

func (g *Guest) noteAgent(epoch int, sightings []address.Sighting, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if epoch != g.epoch {
		return
	}
	answer := agentAnswer{sightings: slices.DeleteFunc(sightings, func(s address.Sighting) bool { return !address.Usable(s.IP) })}
	if err != nil {
		answer.failure, g.firstAnswer = err.Error(), time.Time{}
	} else if g.firstAnswer.IsZero() {
		g.firstAnswer = time.Now()
	}
	answer.settled = err == nil && time.Since(g.firstAnswer) >= settleTime
	if (answer.failure == "") != (g.agent.failure == "") || answer.settled != g.agent.settled || !slices.Equal(answer.sightings, g.agent.sightings) {
		g.agent = answer
		g.host.hub.Announce(g.Topic())
	}
}

func (g *Guest) noteARP(epoch int, sightings []address.Sighting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if epoch == g.epoch && !slices.Equal(sightings, g.arp) {
		g.arp = sightings
		g.host.hub.Announce(g.Topic())
	}
}

// AgentFailure is why the last query of the agent had no answer. It is empty if it had one.
func (g *Guest) AgentFailure() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.agent.failure
}

// hurryUp cuts the pause between two queries short.
func (g *Guest) hurryUp() {
	select {
	case g.hurry <- struct{}{}:
	default:
	}
}
