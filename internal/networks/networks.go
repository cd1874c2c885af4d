// Package networks is the one view of a host's networks: their definitions, their DHCP and DNS entries, and their leases.
package networks

import (
	"context"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// routineAge bounds how long a change to an entry goes unseen, since libvirt sends no event for one.
const routineAge = 10 * time.Second

// Host is the networks of one host, with all that is cached of them. It lasts as long as its connection.
type Host struct {
	conn  *hypervisor.Conn
	locks locks.Scope
	hub   *wake.Hub
	// interest is how long a lease watcher runs for a domain that is not reconciled again.
	interest time.Duration

	// mu guards the maps, which are by the network's name.
	mu sync.Mutex
	// views spares the domains of a network from each reading its XML, which grows with their number.
	views    map[string]*View
	watchers map[string]*LeaseWatcher
	dnsmasq  map[string]dnsmasqCheck

	// bridges has a lock of its own.
	bridges bridgeCheck
}

// NewHost makes a host's networks, with nothing cached yet.
func NewHost(conn *hypervisor.Conn, scope locks.Scope, hub *wake.Hub, interest time.Duration) *Host {
	return &Host{
		conn: conn, locks: scope, hub: hub, interest: interest,
		views: map[string]*View{}, watchers: map[string]*LeaseWatcher{}, dnsmasq: map[string]dnsmasqCheck{},
	}
}

// View is a network as it was read. It is shared; do not change it.
type View struct {
	networkxml.Network
	// Object is what libvirt's calls take.
	Object *hypervisor.Network
	// Record is nil for a foreign network, and when RecordErr says why it cannot be read.
	Record    *owner.Record[networkxml.State]
	RecordErr error

	revision uint64
	readAt   time.Time
}

// Read gives a view of a network. Afresh always asks the host, so under LockEntries its result stays true.
func (h *Host) Read(ctx context.Context, name string, level fresh.Level) (*View, error) {
	view := &View{revision: h.conn.Revision(hypervisor.KindNetwork, name), readAt: time.Now()}
	h.mu.Lock()
	cached := h.views[name]
	h.mu.Unlock()
	if level == fresh.Routine && cached != nil && time.Since(cached.readAt) < routineAge && cached.revision == view.revision {
		return cached, nil
	}
	err := view.load(ctx, h.conn, name)

	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		delete(h.views, name)
		return nil, err
	}
	if cached := h.views[name]; cached == nil || cached.readAt.Before(view.readAt) {
		h.views[name] = view
	}
	return view, nil
}

func (v *View) load(ctx context.Context, conn *hypervisor.Conn, name string) (err error) {
	if v.Object, err = conn.Network(ctx, name); err != nil {
		return err
	}
	if v.Stored, err = networkxml.Parse(v.Object.StoredXML); err != nil {
		return err
	}
	v.Record, v.RecordErr = v.Stored.Record()
	if v.Object.LiveXML != "" {
		v.Live, err = networkxml.Parse(v.Object.LiveXML)
	}
	return err
}

// Pools are the network's address pools. The view may be nil.
func (v *View) Pools() []networkxml.Pool {
	if v == nil || v.Record == nil {
		return nil
	}
	return v.Record.State.Pools
}

// Declared are the entries of the network's own resource.
func (v *View) Declared() []networkxml.Entry {
	if v.Record == nil {
		return nil
	}
	return v.Record.State.Entries
}
