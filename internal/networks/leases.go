package networks

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// libvirt has no event for a lease, so each network in use has one watcher that lists them.
const (
	leasesWhileWaiting = 100 * time.Millisecond
	leasesAtRest       = 2 * time.Second
	// Patience is how long a domain's wait keeps the watchers fast. One that takes longer is not about to end.
	Patience = 5 * time.Minute
)

// Leases is one listing of a network's leases, each under its MAC and under its address. It is never changed.
type Leases struct {
	byKey  map[string][]address.Lease
	readAt time.Time
}

func newLeases(leases []address.Lease, readAt time.Time) *Leases {
	table := &Leases{byKey: map[string][]address.Lease{}, readAt: readAt}
	for _, lease := range leases {
		for _, key := range []string{lease.MAC, lease.IP.String()} {
			table.byKey[key] = append(table.byKey[key], lease)
		}
	}
	return table
}

// At gives the leases of an address.
func (t *Leases) At(ip netip.Addr) []address.Lease {
	return t.byKey[ip.String()]
}

// Holder gives the MAC that has a lease of an address, or nothing.
func (t *Leases) Holder(ip netip.Addr) string {
	if leases := t.At(ip); len(leases) > 0 {
		return leases[0].MAC
	}
	return ""
}

// HeldBy gives an interface's leases. A DHCPv6 lease may lack a MAC, and counts if its address is declared.
func (t *Leases) HeldBy(nic address.Interface) []address.Lease {
	leases := slices.Clone(t.byKey[nic.MAC])
	for _, ip := range nic.Declared {
		for _, lease := range t.At(ip) {
			if lease.MAC == "" {
				leases = append(leases, lease)
			}
		}
	}
	return leases
}

// LeaseWatcher lists one network's leases in the background, and announces each change.
type LeaseWatcher struct {
	host *Host
	name string
	// hurry cuts a slow pause short.
	hurry chan struct{}

	mu      sync.Mutex
	network *hypervisor.Network
	table   *Leases
	running bool
	// until is when the watcher ends, unless a reconcile asks for it again.
	until time.Time
	// waiting holds, by MAC, how long each waiting interface keeps the watcher fast.
	waiting map[string]time.Time
}

// Watcher gives a network's lease watcher, and keeps it for another while.
func (h *Host) Watcher(view *View) *LeaseWatcher {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := view.Object.Name
	w := h.watchers[name]
	if w == nil {
		maps.DeleteFunc(h.watchers, func(_ string, other *LeaseWatcher) bool { return other.abandoned() })
		w = &LeaseWatcher{host: h, name: name, hurry: make(chan struct{}, 1), table: &Leases{}, waiting: map[string]time.Time{}}
		h.watchers[name] = w
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.network, w.until = view.Object, time.Now().Add(h.interest)
	return w
}

func (w *LeaseWatcher) abandoned() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.running && time.Now().After(w.until)
}

// Leases gives a network's leases. If they cannot be listed it gives the last listing, since any source of addresses may fail.
func (h *Host) Leases(ctx context.Context, view *View, level fresh.Level) *Leases {
	if !view.Current().ServesDHCP() {
		return &Leases{}
	}
	w := h.Watcher(view)
	w.mu.Lock()
	table := w.table
	w.mu.Unlock()
	if level == fresh.Routine && time.Since(table.readAt) < 2*leasesAtRest {
		return table
	}
	table, err := w.refresh(ctx)
	if err != nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("cannot list leases", "network", w.name, "error", err)
	}
	return table
}

// WatchLeases wakes the waiter when the leases of these MACs or addresses change.
func (h *Host) WatchLeases(waiter *wake.Waiter, view *View, keys ...string) {
	if !view.Current().ServesDHCP() {
		return
	}
	w := h.Watcher(view)
	for _, key := range keys {
		waiter.On(w.topic(key))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.running {
		w.running = true
		go w.run()
	}
}

// SetWaiting keeps the watcher fast for an interface until then. The zero time ends that.
func (w *LeaseWatcher) SetWaiting(mac string, until time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Now().After(until) {
		delete(w.waiting, mac)
		return
	}
	if len(w.waiting) == 0 {
		select {
		case w.hurry <- struct{}{}:
		default:
		}
	}
	w.waiting[mac] = until
}

func (w *LeaseWatcher) topic(key string) wake.Topic {
	return wake.Object(w.host.conn.Key(), "Lease", w.name+"/"+key)
}

func (w *LeaseWatcher) run() {
	ctx := w.host.conn.Context()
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

// next gives the pause before the next listing, and says whether the watcher goes on.
func (w *LeaseWatcher) next() (pause time.Duration, wanted bool) {
	w.mu.Lock()
	now := time.Now()
	maps.DeleteFunc(w.waiting, func(_ string, until time.Time) bool { return now.After(until) })
	waits := slices.Collect(maps.Values(w.waiting))
	w.running = now.Before(w.until)
	wanted = w.running
	w.mu.Unlock()
	if len(waits) == 0 {
		return leasesAtRest, wanted
	}
	// The host's mutex is taken before a watcher's, so this comes after the unlock.
	w.host.noteLeaseWait(w.name, slices.MinFunc(waits, time.Time.Compare).Add(-Patience))
	return leasesWhileWaiting, wanted
}

func (w *LeaseWatcher) refresh(ctx context.Context) (*Leases, error) {
	w.mu.Lock()
	object := w.network
	w.mu.Unlock()
	started := time.Now()
	leases, err := w.host.conn.Leases(ctx, object)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || started.Before(w.table.readAt) {
		return w.table, err
	}
	before := w.table
	w.table = newLeases(leases, started)
	for key, now := range w.table.byKey {
		if !slices.Equal(before.byKey[key], now) {
			w.host.hub.Announce(w.topic(key))
		}
	}
	for key := range before.byKey {
		if w.table.byKey[key] == nil {
			w.host.hub.Announce(w.topic(key))
		}
	}
	return w.table, nil
}
