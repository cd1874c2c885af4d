// Package hosts turns provider configs into connected hosts, and decides which namespace may use which.
package hosts

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/guests"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Host is the handle of a connected host. Background work may keep it after the reconcile that got it has ended.
//
// Its caches and watchers belong to one connection. They start empty after a reconnect, since events may have been missed.
type Host struct {
	// Config is the name of the config through which the host was reached, as ConfigName gives it.
	Config   string
	Conn     *hypervisor.Conn
	OwnerID  string
	VirtType string
	// Namespaced is true for a ProviderConfig, which gives no access to the provider's own files.
	Namespaced bool

	// Locks are shared by all configs that lead to this host, and outlast a connection.
	Locks     locks.Scope
	Inventory *inventory.Inventory
	Storage   *storage.Host
	Networks  *networks.Host
	Guests    *guests.Host
	Consoles  *consolelog.Host

	fleet *Fleet
}

// Volumes is the host's storage for work that wakes no resource. Afresh means no older than this call.
func (h Host) Volumes(o owner.Owner) storage.View {
	return h.Storage.View(o, time.Now(), func(wake.Topic) {})
}

// hostOf gives the host of a config's connection, and makes its caches on first use.
func (f *Fleet) hostOf(conn *hypervisor.Conn, c Config) Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	h, known := f.byConn[conn]
	if !known {
		h = f.newHost(conn, c.Namespaced())
		f.byConn[conn] = h
		context.AfterFunc(conn.Context(), func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.byConn, conn)
		})
	}
	h.Config, h.OwnerID, h.VirtType = c.Name(), c.Settings.OwnerID, c.Settings.VirtType
	return h
}

func (f *Fleet) newHost(conn *hypervisor.Conn, namespaced bool) Host {
	// Background work for a resource goes on for two polls after its last reconcile, and then takes it to be gone.
	interest := 2*f.Poll + time.Minute
	h := Host{Conn: conn, Namespaced: namespaced, Locks: f.locks.On(conn.Key()), Inventory: inventory.New(conn, f.domainReads), fleet: f}
	h.Storage = storage.NewHost(conn, h.Inventory, h.Locks, f.Kube, h.storagePeers)
	h.Networks = networks.NewHost(conn, h.Locks, f.Hub, interest)
	h.Guests = guests.NewHost(conn, f.Hub, 2*interest)
	h.Consoles = consolelog.NewHost(conn, h.Locks)
	return h
}
