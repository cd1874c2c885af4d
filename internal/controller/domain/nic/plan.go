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
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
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
	filters   filterPlan
	// promised are the addresses that status had before this pass, and unpublished is true if it must get another first.
	promised    []netip.Addr
	unpublished bool
}

// attachment is one interface of the spec, with its device.
type attachment struct {
	nicxml.Interface
	id nicxml.Identity
	// network and source are also known for an inherited device whose source the spec leaves out.
	network, source string
	// assigned are all of its addresses if it has address pools or antiSpoof, and else none.
	assigned []address.Assignment
	pools    []networkxml.Pool
}

// Resolve plans a domain's interfaces, and changes nothing. What cannot be had is named in a notready.State.
func Resolve(ctx context.Context, s *lifecycle.Session, cr *v1alpha1.Domain, m Machine) (*Plan, error) {
	if err := checkRefused(s, cr); err != nil {
		return nil, err
	}
	interfaces, err := follow(ctx, s, cr.Spec.ForProvider.Interfaces)
	if err != nil {
		return nil, err
	}
	ids, err := m.identify(s, interfaces)
	if err != nil {
		return nil, notready.Invalid("%v", err)
	}
	p := &Plan{s: s, machine: m, discovery: newDiscovery(s, cr, m), attachments: m.attach(interfaces, ids)}
	p.promised = address.Parse(cr.Status.AtProvider.AssignedAddresses...)

	// A recent view is enough to see that nothing is to be reserved. Anything else is decided on what the host says now.
	if m.Starting || p.build(ctx, fresh.Routine) != nil || !p.Settled() || !p.State.sameReservations(m.State) {
		if err := p.build(ctx, fresh.Afresh); err != nil {
			noteRefused(s, err)
			return nil, err
		}
	}
	if err := p.planFilters(ctx); err != nil {
		return nil, err
	}
	return p, p.publish()
}

func (m Machine) attach(interfaces []nicxml.Interface, ids []nicxml.Identity) []attachment {
	attachments := make([]attachment, len(interfaces))
	for i, nic := range interfaces {
		a := attachment{Interface: nic, id: ids[i], network: nic.NetworkName, source: nic.Source()}
		if device, ok := nicxml.Find(m.devices(), a.id.MAC); ok && a.source == "" {
			a.network, a.source = device.Network, device.Source
		}
		a.assigned = m.assignedTo(a.id.MAC, a.source)
		attachments[i] = a
	}
	return attachments
}

// asRunning gives an interface with the source and the addresses that the running guest has, until its restart.
func (m Machine) asRunning(a attachment) attachment {
	if port, plugged := m.LivePorts[a.id.MAC]; plugged && port.Source != a.source && port.Network != Detour(m.UUID) {
		a.network, a.source, a.assigned = port.Network, port.Source, m.assignedTo(a.id.MAC, port.Source)
	}
	return a
}

func (p *Plan) build(ctx context.Context, level fresh.Level) error {
	p.State, p.unsettled = State{StaleLeases: p.machine.State.StaleLeases}, map[string]networkxml.Booking{}
	for _, a := range p.attachments {
		p.State.Identities = append(p.State.Identities, a.id)
	}
	if err := p.checkDistinct(); err != nil {
		return err
	}
	if err := p.assign(ctx, "", nil, nil); err != nil {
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
		if err := p.assign(ctx, name, view, table); err != nil {
			return err
		}
		leases = append(leases, p.ownLeases(name, table)...)
		if err := p.book(ctx, view, table); err != nil {
			return err
		}
	}
	p.State.Assigned = p.assignments()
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
		// Without its network, the seed of a guest with a pool's address would lose that address.
		case defined.Network == name && !p.machine.Starting && (view != nil || !a.pooled()):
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
			if slices.ContainsFunc(a.asked(), func(ip netip.Addr) bool { return slices.Contains(earlier.asked(), ip) }) ||
				(a.Hostname != "" && strings.EqualFold(string(a.Hostname), string(earlier.Hostname))) ||
				(a.DUID != "" && strings.EqualFold(string(a.DUID), string(earlier.DUID))) {
				return notready.Invalid("interfaces %s and %s ask network %q for the same address, hostname or duid; give each its own", earlier.Name, a.Name, a.network)
			}
		}
	}
	return nil
}

// asked are the addresses in the spec.
func (a attachment) asked() []netip.Addr {
	return address.Parse(a.Addresses...)
}

// declared are the addresses that the guest is to have.
func (a attachment) declared() []netip.Addr {
	if len(a.assigned) == 0 {
		return a.asked()
	}
	// The spec's order stands, since a reservation that changes is made anew.
	asked, assigned := a.asked(), ips(a.assigned)
	return append(slices.DeleteFunc(slices.Clone(asked), func(ip netip.Addr) bool { return !slices.Contains(assigned, ip) }),
		slices.DeleteFunc(slices.Clone(assigned), func(ip netip.Addr) bool { return slices.Contains(asked, ip) })...)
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
		device := nicxml.Render(a.Interface, a.id)
		if a.filtered() {
			device.FilterRef = &libvirtxml.DomainInterfaceFilterRef{Filter: filterxml.Name(p.machine.UUID, a.id.MAC)}
		}
		devices = append(devices, device)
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
