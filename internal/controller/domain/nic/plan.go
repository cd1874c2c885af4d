package nic

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// Plan is what a domain's interfaces need.
type Plan struct {
	// State belongs in the domain's record before Reserve and before a start.
	State State

	s         *lifecycle.Session
	machine   Machine
	discovery *discovery
	// attachments are in the order of the spec.
	attachments []attachment
	// unsettled holds, by network, the bookings that still need edits.
	unsettled map[string]networkxml.Booking
}

// attachment is one interface of the spec, with its device.
type attachment struct {
	nicxml.Interface
	id nicxml.Identity
	// network is also known for an inherited device whose source the spec leaves out.
	network string
}

// Resolve plans a domain's interfaces, and changes nothing. What cannot be had is named in a notready.State.
func Resolve(ctx context.Context, s *lifecycle.Session, cr *v1alpha1.Domain, m Machine) (*Plan, error) {
	interfaces, err := follow(ctx, s, cr.Spec.ForProvider.Interfaces)
	if err != nil {
		return nil, err
	}
	ids, err := m.identify(s, interfaces)
	if err != nil {
		return nil, notready.Invalid("%v", err)
	}
	p := &Plan{s: s, machine: m, discovery: newDiscovery(s, cr, m), attachments: m.attach(interfaces, ids)}

	// A recent view is enough to see that nothing is to be reserved. Anything else is decided on what the host says now.
	if !m.Starting && p.build(ctx, fresh.Routine) == nil && p.Settled() && p.State.sameReservations(m.State) {
		return p, nil
	}
	if err := p.build(ctx, fresh.Afresh); err != nil {
		return nil, err
	}
	return p, nil
}

func (m Machine) attach(interfaces []nicxml.Interface, ids []nicxml.Identity) []attachment {
	attachments := make([]attachment, len(interfaces))
	for i, nic := range interfaces {
		attachments[i] = attachment{Interface: nic, id: ids[i], network: nic.NetworkName}
		if device, ok := nicxml.Find(m.devices(), ids[i].MAC); ok && nicxml.Render(nic, ids[i]).Source == nil {
			attachments[i].network = device.Network
		}
	}
	return attachments
}

func (p *Plan) build(ctx context.Context, level fresh.Level) error {
	p.State, p.unsettled = State{StaleLeases: p.machine.State.StaleLeases}, map[string]networkxml.Booking{}
	for _, a := range p.attachments {
		p.State.Identities = append(p.State.Identities, a.id)
	}
	if err := p.checkDistinct(); err != nil {
		return err
	}
	var leases []address.Lease
	for _, name := range p.networkNames(p.machine.State.Reservations) {
		p.s.WakeOnObject(hypervisor.KindNetwork, name)
		view, err := p.s.Networks.Read(ctx, name, level)
		if hypervisor.IgnoreNotFound(err) != nil {
			return err
		}
		if err := p.checkUsable(name, view); err != nil {
			return err
		}
		if view == nil {
			continue
		}
		table := p.s.Networks.Leases(ctx, view, level)
		leases = append(leases, p.ownLeases(name, table)...)
		if err := p.book(ctx, view, table); err != nil {
			return err
		}
	}
	return p.noteLeases(ctx, leases)
}

// networkNames lists the networks of the interfaces and of some reservations, sorted so that locks are always taken in one order.
func (p *Plan) networkNames(reservations []networkxml.Reservation) []string {
	var names []string
	for _, a := range p.attachments {
		names = append(names, a.network)
	}
	for _, r := range reservations {
		names = append(names, r.Network)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// checkUsable takes nil for a network that does not exist. One that is down keeps no domain from stopping or staying off.
func (p *Plan) checkUsable(name string, view *networks.View) error {
	for _, a := range p.attachments {
		if a.network != name || (view != nil && view.Live != nil) {
			continue
		}
		defined, _ := nicxml.Find(p.machine.devices(), a.id.MAC)
		switch {
		case defined.Network == name && !p.machine.Starting:
		case view == nil:
			return notready.Waiting("%s: there is no network %q on %s; create it", field(a.Name, "network"), name, p.s.Conn.Facts().Hostname)
		default:
			return notready.Waiting("%s: network %q is not running; see its Network's conditions, or start it with virsh net-start", field(a.Name, "network"), name)
		}
	}
	return nil
}

func (p *Plan) checkDistinct() error {
	for i, a := range p.attachments {
		for _, earlier := range p.attachments[:i] {
			if a.network == "" || a.network != earlier.network {
				continue
			}
			if slices.ContainsFunc(a.declared(), func(ip netip.Addr) bool { return slices.Contains(earlier.declared(), ip) }) ||
				(a.Hostname != "" && strings.EqualFold(string(a.Hostname), string(earlier.Hostname))) ||
				(a.DUID != "" && strings.EqualFold(string(a.DUID), string(earlier.DUID))) {
				return notready.Invalid("interfaces %s and %s ask network %q for the same address, hostname or duid; give each its own", earlier.Name, a.Name, a.network)
			}
		}
	}
	return nil
}

func (a attachment) declared() []netip.Addr {
	return address.Parse(a.Addresses...)
}

func (a attachment) addressing() address.Interface {
	return address.Interface{MAC: a.id.MAC, Declared: a.declared()}
}

func (p *Plan) ownLeases(name string, table *networks.Leases) []address.Lease {
	var leases []address.Lease
	for _, a := range p.attachments {
		if a.network == name {
			leases = append(leases, table.HeldBy(a.addressing())...)
		}
	}
	return leases
}

// noteLeases remembers the leases of a domain that is off, whoever starts it next. One that merely expires changes no record.
func (p *Plan) noteLeases(ctx context.Context, leases []address.Lease) error {
	unnoted := func(lease address.Lease) bool { return !slices.Contains(p.State.StaleLeases, lease) }
	if p.machine.Live != nil || !slices.ContainsFunc(leases, unnoted) {
		return nil
	}
	if p.machine.Persistent != nil {
		// A guest that is restored from a saved state goes on with the lease that it has.
		if saved, err := p.s.Conn.HasManagedSave(ctx, p.s.Name); err != nil || saved {
			return err
		}
	}
	slices.SortFunc(leases, func(a, b address.Lease) int { return cmp.Or(a.IP.Compare(b.IP), cmp.Compare(a.MAC, b.MAC)) })
	p.State.StaleLeases = leases
	return nil
}

// Devices gives the interfaces in the order of the spec. Each has its MAC, in lower case.
func (p *Plan) Devices() []libvirtxml.DomainInterface {
	var devices []libvirtxml.DomainInterface
	for _, a := range p.attachments {
		devices = append(devices, nicxml.Render(a.Interface, a.id))
	}
	return devices
}

// Hold keeps the domain's networks from being restarted or deleted while it is defined, started or plugged in.
func (p *Plan) Hold(ctx context.Context) (release func(), err error) {
	var releases []func()
	release = func() {
		for _, release := range releases {
			release()
		}
	}
	for _, name := range p.networkNames(nil) {
		held, err := p.s.Networks.Hold(ctx, name)
		if err == nil {
			releases = append(releases, held)
			err = p.checkStillUsable(ctx, name)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (p *Plan) checkStillUsable(ctx context.Context, name string) error {
	view, err := p.s.Networks.Read(ctx, name, fresh.Routine)
	if hypervisor.IgnoreNotFound(err) != nil {
		return err
	}
	return p.checkUsable(name, view)
}
