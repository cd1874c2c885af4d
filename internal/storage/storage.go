// Package storage is the one view of a host's volumes. It says what state a volume is in and who uses it, also on other
// hosts that share its pool. It is the only code that makes, grows and removes volumes.
package storage

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/mount"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Host is the storage of one host, with all that is cached of it. It lasts as long as its connection.
type Host struct {
	Conn      *hypervisor.Conn
	Inventory *inventory.Inventory
	Locks     locks.Scope
	// Kube reads this provider's kinds from the cache.
	Kube client.Reader
	// Peers gives the other hosts that may share storage with a resource of the namespace.
	Peers func(ctx context.Context, namespace string) ([]Peer, error)
	// Mounts tells a pool's storage from an empty mount point.
	Mounts *mount.Checker

	catalog *catalog
}

// NewHost makes a host's storage, with nothing cached yet.
func NewHost(conn *hypervisor.Conn, domains *inventory.Inventory, scope locks.Scope, kube client.Reader, peers func(context.Context, string) ([]Peer, error)) *Host {
	return &Host{Conn: conn, Inventory: domains, Locks: scope, Kube: kube, Peers: peers, Mounts: mount.NewChecker(conn, kube), catalog: newCatalog()}
}

// View is a host's storage as one reconcile sees it.
type View struct {
	*Host
	Owner owner.Owner

	// asked is how far back Afresh reaches. Resources that queue up share one reading, since they asked before it was taken.
	asked  time.Time
	wakeOn func(wake.Topic)
}

// View gives the view of a reconcile that was woken at that time. It calls wakeOn with the topics that the reconcile waits for.
func (h *Host) View(o owner.Owner, wokenAt time.Time, wakeOn func(wake.Topic)) View {
	return View{Host: h, Owner: o, asked: wokenAt, wakeOn: wakeOn}
}

// detached is the view for background work, which outlives the reconcile.
func (v View) detached() View {
	v.wakeOn = func(wake.Topic) {}
	return v.now()
}

// now is the view for which Afresh means no older than this moment.
func (v View) now() View {
	v.asked = time.Now()
	return v
}

func (v View) domains(ctx context.Context, f fresh.Level) ([]*inventory.Domain, error) {
	return v.Inventory.Domains(ctx, f, v.asked)
}

func (v View) wakeOnObject(kind, name string) {
	v.wakeOn(wake.Object(v.Conn.Key(), kind, name))
}

// ignoreRefusal drops an error that libvirt itself answered with.
func ignoreRefusal(err error) error {
	if hypervisor.IsRefused(err) {
		return nil
	}
	return err
}
