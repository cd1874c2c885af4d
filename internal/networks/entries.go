package networks

import (
	"context"
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// The locks follow, in the order in which they are taken.

// LockUse keeps domains from joining a network, while it is stopped.
func (h *Host) LockUse(ctx context.Context, name string) (unlock func(), err error) {
	return h.locks.Lock(ctx, useLock(name))
}

// Hold keeps a network from being restarted or deleted, while a domain joins it.
func (h *Host) Hold(ctx context.Context, name string) (release func(), err error) {
	return h.locks.LockShared(ctx, useLock(name))
}

func useLock(name string) string { return "the use of network " + name }

// LockEntries covers reading a network and writing to it, since a definition replaces every entry.
func (h *Host) LockEntries(ctx context.Context, name string) (unlock func(), err error) {
	return h.locks.Lock(ctx, "the entries of network "+name)
}

// LockSubnets covers checking a new subnet or bridge against all others, and defining it.
func (h *Host) LockSubnets(ctx context.Context) (unlock func(), err error) {
	return h.locks.Lock(ctx, "the subnets of the host")
}

// Freed is announced when an entry has left a network.
func (h *Host) Freed(name string) wake.Topic {
	return wake.Object(h.conn.Key(), "NetworkEntry", name)
}

// Changes are edits to a network's two definitions.
type Changes struct {
	Live, Stored []networkxml.Edit
}

// None says whether the network is as the domain needs it.
func (c Changes) None() bool {
	return len(c.Live)+len(c.Stored) == 0
}

// Changes plans a domain's booking.
func (v *View) Changes(booking networkxml.Booking) (changes Changes, err error) {
	booking.Declared = v.Declared()
	if v.Live != nil {
		if changes.Live, err = booking.Edits(v.Live); err != nil {
			return changes, err
		}
	}
	if v.Object.Persistent {
		changes.Stored, err = booking.Edits(v.Stored)
	}
	return changes, err
}

// Remains says whether the network still has an entry of a reservation that the booking no longer wants.
func (v *View) Remains(booking networkxml.Booking, held networkxml.Reservation) bool {
	booking.Declared = v.Declared()
	return booking.Remains(held, v.Stored) || (v.Live != nil && booking.Remains(held, v.Live))
}

// Book makes a network hold what a domain wants, and no more of what it held. Nothing changes if any of it is taken.
func (h *Host) Book(ctx context.Context, name string, booking networkxml.Booking) error {
	unlock, err := h.LockEntries(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	view, err := h.Read(ctx, name, fresh.Afresh)
	if err != nil {
		return err
	}
	changes, err := view.Changes(booking)
	if err != nil || changes.None() {
		return err
	}
	err = h.Apply(ctx, view, changes)
	if _, readErr := h.Read(ctx, name, fresh.Afresh); err == nil {
		err = readErr
	}
	return err
}

// Apply edits a network. The caller holds LockEntries.
func (h *Host) Apply(ctx context.Context, view *View, c Changes) error {
	if slices.ContainsFunc(slices.Concat(c.Live, c.Stored), func(edit networkxml.Edit) bool { return edit.Remove }) {
		defer h.hub.Announce(h.Freed(view.Object.Name))
	}
	edit := func(edits []networkxml.Edit, copies hypervisor.NetworkCopies) error {
		for _, edit := range networkxml.Combine(edits) {
			if err := h.conn.EditNetwork(ctx, view.Object, edit, copies); err != nil {
				return fmt.Errorf("change %s of network %q: %w", edit.Entry, view.Object.Name, err)
			}
		}
		return nil
	}
	if slices.Equal(c.Live, c.Stored) {
		return edit(c.Live, hypervisor.NetworkLive|hypervisor.NetworkStored)
	}
	if err := edit(c.Stored, hypervisor.NetworkStored); err != nil {
		return err
	}
	return edit(c.Live, hypervisor.NetworkLive)
}
