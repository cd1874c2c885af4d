package nic

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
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

// guests is what is known of the domains of one connection. It can all be learned again.
type guests struct {
	answering, mute chan struct{}

	mu      sync.Mutex
	byKey   map[guestKey]*guest
	sweptAt time.Time
}

// guestKey keeps a resource that only observes a domain from setting the pace for its owner.
type guestKey struct {
	resource owner.Owner
	uuid     string
}

// guest is one run of one domain, and the queries about it, of which there is one at a time.
type guest struct {
	all        *guests
	conn       *hypervisor.Conn
	hub        *wake.Hub
	name, uuid string
	hurry      chan struct{}
	// usedAt is under the lock of all.
	usedAt time.Time

	mu sync.Mutex
	// known is by MAC. Until the domain has been seen off, a missing MAC is looked up in what was published.
	known   map[string]memory
	seenOff bool
	// ports has, for each network port of this run, the revision of its network at which it was there.
	ports map[string]uint64
	// waitingSince is zero unless the domain waits for an address, and watchers are those that it keeps fast, by MAC.
	waitingSince time.Time
	watchers     map[string]*leaseWatcher

	wish wish
	// epoch changes when answers on their way have become too old to use.
	epoch        int
	agent        agentAnswer
	firstAnswer  time.Time
	arp          []address.Sighting
	asking       bool
	askedAt      time.Time
	settlingTill time.Time
}

// wish is what the last reconcile wanted asked.
type wish struct {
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

func guestsOf(conn *hypervisor.Conn) *guests {
	return hypervisor.Shared(conn, func() *guests {
		return &guests{answering: make(chan struct{}, queriesAtOnce), mute: make(chan struct{}, muteQueriesAtOnce), byKey: map[guestKey]*guest{}}
	})
}

func guestOf(s *lifecycle.Session, uuid string) *guest {
	all := guestsOf(s.Conn)
	all.mu.Lock()
	defer all.mu.Unlock()
	if unused := 2 * interest(s); time.Since(all.sweptAt) > unused {
		maps.DeleteFunc(all.byKey, func(_ guestKey, g *guest) bool { return time.Since(g.usedAt) > unused })
		all.sweptAt = time.Now()
	}
	g := all.byKey[guestKey{s.Owner, uuid}]
	if g == nil {
		g = &guest{all: all, conn: s.Conn, hub: s.Hub(), name: s.Name, uuid: uuid, hurry: make(chan struct{}, 1)}
		all.byKey[guestKey{s.Owner, uuid}] = g
	}
	g.usedAt = time.Now()
	return g
}

func forgetGuest(s *lifecycle.Session, uuid string) {
	all := guestsOf(s.Conn)
	all.mu.Lock()
	g := all.byKey[guestKey{s.Owner, uuid}]
	delete(all.byKey, guestKey{s.Owner, uuid})
	all.mu.Unlock()
	if g != nil {
		g.stopped()
	}
}

func (g *guest) topic() wake.Topic {
	return wake.Object(g.conn.Key(), "Guest", g.uuid)
}

// stopped forgets all that was true of the last run.
func (g *guest) stopped() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for mac, w := range g.watchers {
		w.setWaiting(mac, time.Time{})
	}
	g.known, g.seenOff, g.watchers, g.arp, g.ports = nil, true, nil, nil, nil
	g.wish, g.waitingSince, g.settlingTill, g.firstAnswer = wish{}, time.Time{}, time.Time{}, time.Time{}
	g.dropAnswer()
}

func (g *guest) dropAnswer() {
	g.epoch++
	g.agent, g.askedAt = agentAnswer{}, time.Time{}
}

// running notes the state of the agent's channel. What an agent said ends with its connection.
func (g *guest) running(domainID int, connected bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wish.domainID != domainID || g.wish.agent != connected {
		g.wish.domainID, g.wish.agent, g.firstAnswer = domainID, connected, time.Time{}
		g.dropAnswer()
		signal(g.hurry)
	}
}

// ask starts the queries that are due, in the background.
func (g *guest) ask(arp bool, fastUntil time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wish.fastUntil.IsZero() && !fastUntil.IsZero() {
		signal(g.hurry)
	}
	g.wish.arp, g.wish.fastUntil = arp, fastUntil
	if time.Now().Before(fastUntil) {
		// More addresses may follow the one that is waited for.
		g.settlingTill = time.Now().Add(settleTime)
	}
	if _, more := g.pause(); !g.asking && (g.wish.agent || arp) && (more || time.Since(g.askedAt) > askAtRest) {
		g.asking = true
		go g.run()
	}
}

// pause says when to ask again without being told to.
func (g *guest) pause() (pause time.Duration, more bool) {
	now := time.Now()
	waiting := now.Before(g.wish.fastUntil)
	switch {
	case !g.wish.agent:
		return askWhileSettling, waiting && g.wish.arp
	case g.agent.failure != "" && waiting:
		return time.Second, true
	case waiting || g.askedAt.IsZero():
		return askWhileWaiting, true
	default:
		return askWhileSettling, now.Before(g.settlingTill)
	}
}

func (g *guest) run() {
	life, end := context.WithCancel(g.conn.Context())
	defer end()
	line := &agentLine{guest: g}
	var arpAt time.Time
	for {
		g.mu.Lock()
		wish, epoch, lane := g.wish, g.epoch, g.all.answering
		if g.agent.failure != "" {
			lane = g.all.mute
		}
		g.askedAt = time.Now()
		g.mu.Unlock()

		if wish.agent {
			sightings, err := line.ask(life, lane)
			g.heard(epoch, sightings, err)
		}
		if wish.arp && time.Since(arpAt) >= askWhileSettling {
			// It fails outright on some kernels, and then has nothing to add.
			sightings, _ := g.conn.ARPAddresses(life, g.name, g.uuid)
			g.sawInARP(epoch, sightings)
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

func (g *guest) heard(epoch int, sightings []address.Sighting, err error) {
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
		g.hub.Announce(g.topic())
	}
}

func (g *guest) sawInARP(epoch int, sightings []address.Sighting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if epoch == g.epoch && !slices.Equal(sightings, g.arp) {
		g.arp = sightings
		g.hub.Announce(g.topic())
	}
}

// agentLine is a connection of its own to one guest's agent. A query that hangs takes only this with it.
type agentLine struct {
	guest *guest
	conn  *hypervisor.Conn
}

func (l *agentLine) ask(life context.Context, lane chan struct{}) (sightings []address.Sighting, err error) {
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
	case <-life.Done():
		return nil, life.Err()
	}
	if l.conn == nil {
		if l.conn, err = l.guest.conn.Dedicated(life); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(life, 3*hypervisor.AgentTimeout)
	defer cancel()
	if sightings, err = l.conn.AgentAddresses(ctx, l.guest.name, l.guest.uuid); err != nil && !hypervisor.IsRefused(err) {
		l.conn.Close()
		l.conn = nil
	}
	return sightings, err
}
