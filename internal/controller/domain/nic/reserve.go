package nic

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"slices"
	"strings"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// book plans the domain's reservations on one network.
func (p *Plan) book(ctx context.Context, view *networks.View, leases *networks.Leases) error {
	name := view.Object.Name
	booking := networkxml.Booking{Held: on(name, p.machine.State.Reservations), LeasedTo: leases.Holder, Found: map[string][]netip.Addr{}}
	for _, a := range p.attachments {
		if a.network != name || !a.reserves() {
			continue
		}
		r := a.reservation()
		if err := p.checkReservation(ctx, a, r, view, leases); err != nil {
			return err
		}
		booking.Wanted = append(booking.Wanted, r)
		booking.Found[r.MAC] = p.found(ctx, a)
		if p.predatesRecord(a) {
			booking.Held = append(booking.Held, r)
		}
	}
	if len(booking.Wanted)+len(booking.Held) == 0 {
		return nil
	}
	changes, err := view.Changes(booking)
	if err != nil {
		return p.explain(ctx, name, err)
	}
	kept := slices.Clone(booking.Wanted)
	for _, held := range booking.Held {
		if !slices.ContainsFunc(kept, held.Equal) && view.Remains(booking, held) {
			kept = append(kept, held)
		}
	}
	p.State.Reservations = append(p.State.Reservations, kept...)
	if !changes.None() {
		booking.Held = kept
		p.unsettled[name] = booking
	}
	return nil
}

func (a attachment) reserves() bool {
	return len(a.declared()) > 0 || a.Hostname != ""
}

func (a attachment) reservation() networkxml.Reservation {
	return networkxml.Reservation{Network: a.network, MAC: a.id.MAC, Addresses: a.declared(), Hostname: string(a.Hostname), DUID: strings.ToLower(string(a.DUID))}
}

// predatesRecord says whether an interface may have entries that no record names:
// its machine is being adopted, or was undefined by hand and is being defined again.
func (p *Plan) predatesRecord(a attachment) bool {
	undefined := p.machine.Persistent == nil && p.discovery.cr.Status.AtProvider.UUID != ""
	return len(p.machine.State.Identities) == 0 && (a.id.Inherited || undefined)
}

func on(name string, reservations []networkxml.Reservation) []networkxml.Reservation {
	return slices.DeleteFunc(slices.Clone(reservations), func(r networkxml.Reservation) bool { return r.Network != name })
}

// found gives the addresses that an interface's host name is to resolve to. With antiSpoof the guest's word does not count.
func (p *Plan) found(ctx context.Context, a attachment) []netip.Addr {
	if p.machine.Live == nil || a.Hostname == "" || a.antiSpoof() {
		return nil
	}
	var ips []netip.Addr
	for _, found := range p.discovery.learn(ctx, a).Addresses {
		ips = append(ips, found.IP)
	}
	return ips
}

func (p *Plan) checkReservation(ctx context.Context, a attachment, r networkxml.Reservation, view *networks.View, leases *networks.Leases) error {
	if err := r.CheckAddresses(view.Current()); err != nil {
		if r.CheckAddresses(view.Stored) == nil {
			return notready.Waiting("%s: network %q has the subnet for it only after its restart; stop the guests that its RestartRequired condition names",
				field(a.Name, "addresses"), r.Network)
		}
		return notready.Invalid("%s: %v", field(a.Name, "addresses"), err)
	}
	if p.machine.Live != nil && slices.ContainsFunc(p.machine.State.Reservations, r.Equal) {
		return nil
	}
	// dnsmasq would keep the reservation, and silently give the guest another address.
	for _, ip := range r.Addresses {
		for _, lease := range leases.At(ip) {
			if a.addressing().Holds(lease) {
				continue
			}
			p.s.Networks.WatchLeases(p.s.Waiter(), view, ip.String())
			name, holder := p.whose(ctx, lease.MAC)
			return p.refuse(ctx, p.rival(a, holder, ip, ""), "%s: %s is leased to %s on network %q%s", field(a.Name, "addresses"), ip, name, r.Network, until(lease)).
				or("choose another address, or wait for that lease to end")
		}
	}
	return nil
}

func until(lease address.Lease) string {
	if lease.Expiry == 0 {
		return ""
	}
	return " until " + time.Unix(lease.Expiry, 0).UTC().Format(time.RFC3339)
}

// explain turns an entry that is in the way into a Conflict that names its owner.
func (p *Plan) explain(ctx context.Context, name string, err error) error {
	clash := taken(err)
	if clash == nil {
		return err
	}
	p.s.WakeOn(p.s.Networks.Freed(name))
	asker := p.attachments[slices.IndexFunc(p.attachments, func(a attachment) bool { return a.id.MAC == clash.MAC })]
	mac := clash.By.MAC
	if view, _ := p.view(ctx, name); mac == "" && view != nil {
		mac = cmp.Or(view.Current().ReservedFor(clash.By.IP).MAC, p.s.Networks.Leases(ctx, view, fresh.Routine).Holder(clash.By.IP))
	}
	var whose string
	var holder client.ObjectKey
	if mac != "" {
		whose, holder = p.whose(ctx, mac)
		whose = ", for " + whose
	}
	return p.refuse(ctx, p.rival(asker, holder, clash.By.IP, clash.By.Name), "interfaces[%s]: its address or name is taken on network %q by %s%s", asker.Name, name, clash.By, whose).
		or("choose another, or remove that entry or its owner")
}

// whose names the domain with a MAC, and its resource, as far as they can be found.
func (p *Plan) whose(ctx context.Context, mac string) (name string, holder client.ObjectKey) {
	domains, err := p.s.Domains(ctx, fresh.Routine)
	if err != nil {
		p.s.Log.V(1).Info("cannot tell whose a MAC is", "error", err)
	}
	domain := domainWith(mac, domains)
	if domain == nil {
		return "the MAC " + mac, holder
	}
	if domain.Owner != nil {
		holder = client.ObjectKey{Namespace: domain.Owner.Namespace, Name: domain.Owner.Name}
	}
	return fmt.Sprintf("domain %q", domain.Name), holder
}

func domainWith(mac string, domains []*inventory.Domain) *inventory.Domain {
	for _, domain := range domains {
		if slices.ContainsFunc(domain.Interfaces, func(nic inventory.Interface) bool { return strings.EqualFold(nic.MAC, mac) }) {
			return domain
		}
	}
	return nil
}

// Settled says whether the host has the entries and filters that the domain needs, and no others of the domain's.
func (p *Plan) Settled() bool {
	return len(p.unsettled) == 0 && p.filters.settled()
}

// Reserve makes and removes the domain's DHCP and DNS entries, and then its filters. State must be in the domain's record by now.
func (p *Plan) Reserve(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(p.unsettled)) {
		if err := p.s.Networks.Book(ctx, name, p.unsettled[name]); err != nil {
			return p.explain(ctx, name, err)
		}
		delete(p.unsettled, name)
	}
	return p.applyFilters(ctx)
}

// Release removes the entries and filters of a domain that is being deleted. It comes before undefining, which takes the record away.
func Release(ctx context.Context, s *lifecycle.Session, uuid string, state State) error {
	s.Guests.Forget(s.Owner, uuid)
	for _, name := range (&Plan{}).networkNames(state.Reservations) {
		view, err := s.Networks.Read(ctx, name, fresh.Routine)
		if err == nil {
			err = s.Networks.Book(ctx, name, networkxml.Booking{Held: on(name, state.Reservations), LeasedTo: s.Networks.Leases(ctx, view, fresh.Routine).Holder})
		}
		if hypervisor.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return s.Networks.RemoveFilters(ctx, state.Filters)
}

// Leftovers finds the entries and filters of a deleting resource whose domain was undefined by hand, and took its record along.
// They are those that the spec asks for, unless another domain has the interface's MAC.
func Leftovers(ctx context.Context, s *lifecycle.Session, cr *v1alpha1.Domain) (state State, err error) {
	// A Network that cannot be followed any more has gone with its entries.
	interfaces, _ := follow(ctx, s, cr.Spec.ForProvider.Interfaces)
	m := Machine{}
	for _, was := range cr.Status.AtProvider.Interfaces {
		m.State.Identities = append(m.State.Identities, nicxml.Identity{Name: was.Name, MAC: was.MAC, Inherited: true})
	}
	ids, _ := m.identify(s, interfaces)
	for _, a := range m.attach(interfaces, ids) {
		if name := filterxml.Name(cr.Status.AtProvider.UUID, a.id.MAC); a.filtered() {
			// A host that has no filters refuses the question.
			if filter, err := s.Conn.Filter(ctx, name); filter.XML != "" {
				state.Filters = append(state.Filters, name)
			} else if err != nil && !hypervisor.IsRefused(err) {
				return state, err
			}
		}
		if a.network == "" || !a.reserves() && !a.antiSpoof() {
			continue
		}
		view, err := s.Networks.Read(ctx, a.network, fresh.Afresh)
		if hypervisor.IgnoreNotFound(err) != nil {
			return state, err
		}
		for _, ip := range address.Parse(cr.Status.AtProvider.AssignedAddresses...) {
			if view != nil && a.antiSpoof() && view.Current().Contains(ip) {
				a.assigned = append(a.assigned, address.Assignment{IP: ip})
			}
		}
		if view == nil || !view.Remains(networkxml.Booking{LeasedTo: s.Networks.Leases(ctx, view, fresh.Routine).Holder}, a.reservation()) {
			continue
		}
		domains, err := s.Domains(ctx, fresh.Afresh)
		if err != nil {
			return state, err
		}
		if domainWith(a.id.MAC, domains) == nil {
			state.Reservations = append(state.Reservations, a.reservation())
		}
	}
	return state, nil
}
