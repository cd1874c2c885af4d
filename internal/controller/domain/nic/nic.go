// Package nic is all that a Domain does about its interfaces: finding their networks, assigning and reserving addresses and names,
// filtering their traffic, and learning which addresses the guest has.
package nic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// Machine is a domain as its host has it.
type Machine struct {
	UUID string
	// Persistent is nil before the domain is defined, and Live unless it runs.
	Persistent, Live *libvirtxml.Domain
	// DefinedPorts and LivePorts are by MAC.
	DefinedPorts, LivePorts map[string]nicxml.Port
	State                   State
	// Adopted means that the provider did not create the domain.
	Adopted bool
	// Starting means that the domain is off and is to be started next.
	Starting bool
}

// State is what a domain's record remembers of its interfaces.
type State struct {
	Identities []nicxml.Identity `json:"identities,omitempty"`
	// Reservations are written here before they are made, and stay until they are released.
	Reservations []networkxml.Reservation `json:"reservations,omitempty"`
	// StaleLeases are those that the domain had while it was off. A lease outlives its guest, so only a renewed one counts.
	StaleLeases []address.Lease `json:"staleLeases,omitempty"`
	// Assigned are the addresses of the interfaces with address pools or antiSpoof.
	Assigned []address.Assignment `json:"assigned,omitempty"`
	// Filters are named here before they are defined, and stay until they are removed.
	Filters []string `json:"filters,omitempty"`
}

// Equal says whether two states say the same.
func (s State) Equal(other State) bool {
	return slices.Equal(s.Identities, other.Identities) && slices.Equal(s.StaleLeases, other.StaleLeases) && s.sameReservations(other) &&
		slices.Equal(s.Assigned, other.Assigned) && slices.Equal(s.Filters, other.Filters)
}

func (s State) sameReservations(other State) bool {
	return slices.EqualFunc(s.Reservations, other.Reservations, networkxml.Reservation.Equal)
}

// Inherited is another owner's state as the resource that observes or adopts its machine starts with it:
// the interfaces keep their names, MACs and hardware.
func (s State) Inherited() State {
	s.Identities = slices.Clone(s.Identities)
	for i := range s.Identities {
		s.Identities[i].Inherited = true
	}
	return s
}

// Hostname is the name that the guest is to give itself.
func Hostname(cr *v1alpha1.Domain) string {
	interfaces := cr.Spec.ForProvider.Interfaces
	if len(interfaces) == 0 {
		return cr.Name
	}
	return cmp.Or(string(interfaces[primary(interfaces)].Hostname), cr.Name)
}

// primary is the index of the first interface that waits for an address, or 0.
func primary(interfaces []v1alpha1.Interface) int {
	for i := range interfaces {
		if waits(interfaces, i) {
			return i
		}
	}
	return 0
}

func waits(interfaces []v1alpha1.Interface, i int) bool {
	nic := interfaces[i]
	if nic.WaitFor != "" {
		return nic.WaitFor != v1alpha1.WaitForNone
	}
	return nic.User == nil && (i == 0 || len(nic.Addresses) > 0)
}

// follow gives each interface its network's name. Beside an error, those that could be followed have theirs.
func follow(ctx context.Context, s *lifecycle.Session, interfaces []v1alpha1.Interface) ([]nicxml.Interface, error) {
	followed := make([]nicxml.Interface, len(interfaces))
	var first error
	for i, nic := range interfaces {
		followed[i] = nicxml.Interface{Interface: nic, NetworkName: nic.Network}
		if nic.NetworkRef != nil || nic.NetworkSelector != nil {
			var err error
			_, followed[i].NetworkName, err = lifecycle.Resolve[*v1alpha1.Network](ctx, s, field(nic.Name, "network"), nic.NetworkRef, nic.NetworkSelector)
			first = cmp.Or(first, err)
		}
	}
	return followed, first
}

func (m Machine) identify(s *lifecycle.Session, interfaces []nicxml.Interface) ([]nicxml.Identity, error) {
	return nicxml.Identify(interfaces, nicxml.Machine{Devices: m.devices(), Saved: m.State.Identities, Adopted: m.Adopted, DeriveMAC: s.Owner.MAC})
}

func (m Machine) devices() []nicxml.Device {
	return nicxml.Devices(cmp.Or(m.Persistent, m.Live))
}

func field(name, part string) string {
	return fmt.Sprintf("interfaces[%s].%s", name, part)
}

func taken(err error) *networkxml.TakenError {
	found, _ := errors.AsType[*networkxml.TakenError](err)
	return found
}
