package network

import (
	"context"
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// The locks, in the order in which they are taken.

// useLock is shared by domains that are joining a network, and exclusive for stopping it.
func useLock(name string) string { return "the use of network " + name }

// entriesLock covers reading a network and writing to it, since a definition replaces every entry.
func entriesLock(name string) string { return "the entries of network " + name }

// claimsLock covers checking a new subnet or bridge against all others and defining it.
const claimsLock = "the subnets of the host"

// Freed is announced when an entry has left a network.
func Freed(conn *hypervisor.Conn, name string) wake.Topic {
	return wake.Object(conn.Key(), "NetworkEntry", name)
}

// Hold keeps a network from being restarted or deleted until release is called.
func Hold(ctx context.Context, s *lifecycle.Session, name string) (release func(), err error) {
	return s.LockShared(ctx, useLock(name))
}

// Changes are the edits that a domain needs in a network's two definitions.
type Changes struct {
	live, stored []networkxml.Edit
}

// None says whether the network is as the domain needs it.
func (c Changes) None() bool {
	return len(c.live)+len(c.stored) == 0
}

// Changes plans a domain's booking.
func (v *View) Changes(booking networkxml.Booking) (changes Changes, err error) {
	booking.Declared = v.Declared()
	if v.Live != nil {
		if changes.live, err = booking.Edits(v.Live); err != nil {
			return changes, err
		}
	}
	if v.Object.Persistent {
		changes.stored, err = booking.Edits(v.Stored)
	}
	return changes, err
}

// Remains says whether the network still has an entry of a reservation that the booking no longer wants.
func (v *View) Remains(booking networkxml.Booking, held networkxml.Reservation) bool {
	booking.Declared = v.Declared()
	return booking.Remains(held, v.Stored) || (v.Live != nil && booking.Remains(held, v.Live))
}

// Book makes a network hold what a domain wants, and no more of what it held. Nothing changes if any of it is taken.
func Book(ctx context.Context, s *lifecycle.Session, name string, booking networkxml.Booking) error {
	unlock, err := s.Lock(ctx, entriesLock(name))
	if err != nil {
		return err
	}
	defer unlock()
	view, err := Read(ctx, s.Conn, name)
	if err != nil {
		return err
	}
	changes, err := view.Changes(booking)
	if err != nil || changes.None() {
		return err
	}
	err = changes.apply(ctx, s, view)
	if _, readErr := Read(ctx, s.Conn, name); err == nil {
		err = readErr
	}
	return err
}

func (c Changes) apply(ctx context.Context, s *lifecycle.Session, view *View) error {
	if slices.ContainsFunc(slices.Concat(c.live, c.stored), func(edit networkxml.Edit) bool { return edit.Remove }) {
		defer s.Announce(Freed(s.Conn, view.Object.Name))
	}
	edit := func(edits []networkxml.Edit, copies hypervisor.NetworkCopies) error {
		for _, edit := range networkxml.Combine(edits) {
			if err := s.Conn.EditNetwork(ctx, view.Object, edit, copies); err != nil {
				return fmt.Errorf("change %s of network %q: %w", edit.Entry, view.Object.Name, err)
			}
		}
		return nil
	}
	if slices.Equal(c.live, c.stored) {
		return edit(c.live, hypervisor.NetworkLive|hypervisor.NetworkStored)
	}
	if err := edit(c.stored, hypervisor.NetworkStored); err != nil {
		return err
	}
	return edit(c.live, hypervisor.NetworkLive)
}
