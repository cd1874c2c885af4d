// Package storage is the one view of a host's volumes. It says what state a volume is in and who uses it, also on other
// hosts that share its pool. It is the only code that makes, grows and removes the volumes of Volume resources.
package storage

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Freshness says how old a remembered reading may be.
type Freshness int

const (
	// Routine is for a check that is made again and again. libvirt has no event for a file, so it can miss what was just done by hand.
	Routine Freshness = iota
	// Afresh is for a step that cannot be undone. It shows all that was done before the request that led to the step.
	Afresh
)

// Reconcile is the reconcile for which a View reads.
type Reconcile interface {
	// WakeOn has it run again when the topic is announced.
	WakeOn(topic wake.Topic)
	// SinceWoken is the time since the event or edit that caused it.
	SinceWoken() time.Duration
}

// View is a host's storage as one resource sees it.
type View struct {
	hosts.Host
	Owner owner.Owner

	// asked is how far back Afresh reaches. Resources that queue up share one reading, since they asked before it was taken.
	asked  time.Time
	wakeOn func(wake.Topic)
}

// For gives the view of a reconcile, which is woken when something that it waits for changes.
func For(host hosts.Host, o owner.Owner, r Reconcile) View {
	return View{Host: host, Owner: o, asked: time.Now().Add(-r.SinceWoken()), wakeOn: r.WakeOn}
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

// since is the time before which a reading is too old, given the age that Routine allows.
func (v View) since(f Freshness, routine time.Duration) time.Time {
	if f == Afresh {
		return v.asked
	}
	return time.Now().Add(-routine)
}

func (v View) domains(ctx context.Context, f Freshness) ([]*inventory.Domain, error) {
	return inventory.Domains(ctx, v.Conn, time.Since(v.since(f, inventory.Routine)))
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
