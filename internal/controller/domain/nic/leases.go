package nic

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/network"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// libvirt has no event for a lease, so each network in use has one watcher that lists them.
const (
	leasesWhileWaiting = 100 * time.Millisecond
	leasesAtRest       = 2 * time.Second
	// patience is how long a domain's wait keeps the watchers fast. One that takes longer is not about to end.
	patience = 5 * time.Minute
)

// leaseTable is one listing of a network's leases, each under its MAC and under its address. It is never changed.
type leaseTable struct {
	byKey  map[string][]address.Lease
	readAt time.Time
}

func newLeaseTable(leases []address.Lease, readAt time.Time) *leaseTable {
	table := &leaseTable{byKey: map[string][]address.Lease{}, readAt: readAt}
	for _, lease := range leases {
		for _, key := range []string{lease.MAC, lease.IP.String()} {
			table.byKey[key] = append(table.byKey[key], lease)
		}
	}
	return table
}

func (t *leaseTable) at(ip netip.Addr) []address.Lease {
	return t.byKey[ip.String()]
}

func (t *leaseTable) holder(ip netip.Addr) string {
	if leases := t.at(ip); len(leases) > 0 {
		return leases[0].MAC
	}
	return ""
}

func (t *leaseTable) heldBy(nic address.Interface) []address.Lease {
	leases := slices.Clone(t.byKey[nic.MAC])
	for _, ip := range nic.Declared {
		for _, lease := range t.at(ip) {
			if lease.MAC == "" {
				leases = append(leases, lease)
			}
		}
	}
	return leases
}

type leaseWatchers struct {
	mu        sync.Mutex
	byNetwork map[string]*leaseWatcher
}

type leaseWatcher struct {
	conn *hypervisor.Conn
	hub  *wake.Hub
	name string
	// hurry cuts a slow pause short.
	hurry chan struct{}

	mu      sync.Mutex
	network *hypervisor.Network
	table   *leaseTable
	running bool
	// until is when the watcher ends, unless a reconcile asks for it again.
	until time.Time
	// waiting holds, by MAC, how long each waiting interface keeps the watcher fast.
	waiting map[string]time.Time
}

func watcherOf(s *lifecycle.Session, view *network.View) *leaseWatcher {
	all := hypervisor.Shared(s.Conn, func() *leaseWatchers { return &leaseWatchers{byNetwork: map[string]*leaseWatcher{}} })
	all.mu.Lock()
	defer all.mu.Unlock()
	name := view.Object.Name
	w := all.byNetwork[name]
	if w == nil {
		maps.DeleteFunc(all.byNetwork, func(_ string, other *leaseWatcher) bool { return other.abandoned() })
		w = &leaseWatcher{conn: s.Conn, hub: s.Hub(), name: name, hurry: make(chan struct{}, 1), table: &leaseTable{}, waiting: map[string]time.Time{}}
		all.byNetwork[name] = w
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.network, w.until = view.Object, time.Now().Add(interest(s))
	return w
}

// interest is how long background work goes on for a domain that is not reconciled again.
func interest(s *lifecycle.Session) time.Duration {
	return 2*s.Options.Poll + time.Minute
}

func (w *leaseWatcher) abandoned() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.running && time.Now().After(w.until)
}

// leasesOf gives a network's leases: as they are now if fresh, else as they were a moment ago.
// Where they cannot be listed it gives the last that could, for any source of addresses may fail.
func leasesOf(ctx context.Context, s *lifecycle.Session, view *network.View, fresh bool) *leaseTable {
	if !view.Current().ServesDHCP() {
		return &leaseTable{}
	}
	w := watcherOf(s, view)
	w.mu.Lock()
	table := w.table
	w.mu.Unlock()
	if !fresh && time.Since(table.readAt) < 2*leasesAtRest {
		return table
	}
	table, err := w.refresh(ctx)
	if err != nil {
		s.Log.V(1).Info("cannot list leases", "network", w.name, "error", err)
	}
	return table
}

// watchLeases wakes the resource when the leases of these MACs or addresses change.
func watchLeases(s *lifecycle.Session, view *network.View, keys ...string) {
	if !view.Current().ServesDHCP() {
		return
	}
	w := watcherOf(s, view)
	for _, key := range keys {
		s.WakeOn(w.topic(key))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.running {
		w.running = true
		go w.run()
	}
}

// setWaiting keeps the watcher fast for an interface until then. The zero time ends that.
func (w *leaseWatcher) setWaiting(mac string, until time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().After(until) {
		delete(w.waiting, mac)
		return
	}
	if len(w.waiting) == 0 {
		signal(w.hurry)
	}
	w.waiting[mac] = until
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func (w *leaseWatcher) topic(key string) wake.Topic {
	return wake.Object(w.conn.Key(), "Lease", w.name+"/"+key)
}

func (w *leaseWatcher) run() {
	ctx := w.conn.Context()
	for pause, wanted := w.next(); wanted; pause, wanted = w.next() {
		select {
		case <-ctx.Done():
			return
		case <-w.hurry:
		case <-time.After(pause):
		}
		if _, err := w.refresh(ctx); hypervisor.IsNotFound(err) {
			w.mu.Lock()
			w.until = time.Time{}
			w.mu.Unlock()
		}
	}
}

func (w *leaseWatcher) next() (pause time.Duration, wanted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(w.waiting, func(_ string, until time.Time) bool { return now.After(until) })
	for _, until := range w.waiting {
		network.NoteLeaseWait(w.conn, w.hub, w.name, until.Add(-patience))
	}
	w.running = now.Before(w.until)
	if len(w.waiting) > 0 {
		return leasesWhileWaiting, w.running
	}
	return leasesAtRest, w.running
}

func (w *leaseWatcher) refresh(ctx context.Context) (*leaseTable, error) {
	w.mu.Lock()
	object := w.network
	w.mu.Unlock()
	started := time.Now()
	leases, err := w.conn.Leases(ctx, object)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || started.Before(w.table.readAt) {
		return w.table, err
	}
	before := w.table
	w.table = newLeaseTable(leases, started)
	for key, now := range w.table.byKey {
		if !slices.Equal(before.byKey[key], now) {
			w.hub.Announce(w.topic(key))
		}
	}
	for key := range before.byKey {
		if w.table.byKey[key] == nil {
			w.hub.Announce(w.topic(key))
		}
	}
	return w.table, nil
}
