package nic

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// filterPlan is how the host differs from the filters that the interfaces need.
type filterPlan struct {
	define []*filterxml.Filter
	bind   []hypervisor.Binding
	remove []string
	// unfiltered has, by MAC, the filters that running interfaces do not name yet.
	unfiltered map[string]string
	// lapse says why the running guest is not filtered as the spec says.
	lapse string
}

func (f filterPlan) settled() bool {
	return len(f.define)+len(f.bind)+len(f.remove) == 0
}

func (a attachment) antiSpoof() bool {
	return ptr.Deref(a.AntiSpoof, false)
}

// IsFiltered says whether an interface asks for a filter.
func IsFiltered(nic v1alpha1.Interface) bool {
	return ptr.Deref(nic.AntiSpoof, false) || filterxml.HasRules(nic.Firewall)
}

func (a attachment) filtered() bool {
	return IsFiltered(a.Interface.Interface)
}

// filterField is the field that messages about an interface's filter name.
func (a attachment) filterField() string {
	if filterxml.HasRules(a.Firewall) {
		return field(a.Name, "firewall")
	}
	return field(a.Name, "antiSpoof")
}

// Lapse says why the running guest is not filtered as the spec says. It is empty if it is.
func (p *Plan) Lapse() string {
	return p.filters.lapse
}

// Unfiltered has, by MAC, the filters that running interfaces do not name yet.
func (p *Plan) Unfiltered() map[string]string {
	return p.filters.unfiltered
}

// CanTighten says whether the running guest lacks rules that it can get without a restart.
func (p *Plan) CanTighten() bool {
	return len(p.filters.define)+len(p.filters.bind)+len(p.filters.unfiltered) > 0
}

func (p *Plan) planFilters(ctx context.Context) error {
	p.filters.unfiltered = map[string]string{}
	for _, a := range p.attachments {
		if !a.filtered() {
			continue
		}
		if p.machine.Live != nil && p.s.Options.Poll > networks.FilterCheckInterval {
			p.s.WakeAfter(networks.FilterCheckInterval)
		}
		if err := p.planFilter(ctx, a); err != nil {
			return err
		}
	}
	return p.planFormerFilters(ctx)
}

func (p *Plan) planFilter(ctx context.Context, a attachment) error {
	if err := p.checkCanFilter(ctx, a); err != nil {
		return err
	}
	stored, err := p.s.Conn.Filter(ctx, filterxml.Name(p.machine.UUID, a.id.MAC))
	if hypervisor.IsRefused(err) {
		return notready.Invalid("%s: the host has no network filters (%v); install and start libvirt's nwfilter driver", a.filterField(), err)
	} else if err != nil {
		return err
	}
	filter, err := p.renderFilter(ctx, a, stored.XML)
	if err != nil {
		return err
	}
	current := filter.Is(stored.XML)
	// The check starts a pool, which a resource that only observes may not do.
	if filterxml.HasRules(a.Firewall) && p.s.Allows(xpv2.ManagementActionUpdate) {
		if err := p.checkBridges(ctx, a, !current || p.machine.Starting); err != nil {
			return err
		}
	}
	if p.State.Filters = append(p.State.Filters, filter.Name); !current {
		p.filters.define = append(p.filters.define, filter)
	}
	port, plugged := p.machine.LivePorts[a.id.MAC]
	switch {
	case !plugged:
		return nil
	case !port.CanFilter:
		p.filters.lapse = fmt.Sprintf("%s: the running guest is still on %s, which cannot be filtered; restart it", a.filterField(), port.Source)
		return nil
	case port.Filter != filter.Name:
		p.filters.unfiltered[a.id.MAC] = filter.Name
	default:
		bound, err := p.s.Conn.BoundFilter(ctx, port.Device)
		if err != nil || bound == filter.Name && current {
			return err
		}
		if bound != filter.Name {
			p.filters.bind = append(p.filters.bind, hypervisor.Binding{Domain: p.s.Name, UUID: p.machine.UUID, MAC: a.id.MAC, Device: port.Device, Filter: filter.Name})
		}
	}
	p.filters.lapse = cmp.Or(p.filters.lapse, a.filterField()+": its rules are not in force on the running guest yet; if that lasts, see the conditions Synced and RestartRequired")
	return nil
}

// checkCanFilter refuses what libvirt would take without a word, and not enforce.
func (p *Plan) checkCanFilter(ctx context.Context, a attachment) error {
	if p.s.Conn.Facts().Daemon != hypervisor.DaemonSystem {
		return notready.Invalid("%s: a session daemon cannot filter an interface; use qemu:///system, or drop that field", a.filterField())
	}
	can := a.Macvtap == nil && a.User == nil && a.VirtualPort == nil
	if port, defined := p.machine.DefinedPorts[a.id.MAC]; defined && port.Source == a.source && a.id.Inherited {
		can = can && port.CanFilter
	}
	view, err := p.view(ctx, a.network)
	if err != nil {
		return err
	}
	if !can || view != nil && !view.Current().CanFilter() {
		return notready.Invalid("%s: libvirt filters only interfaces on a Linux bridge, and %s is none; use a bridge or a NAT, routed or isolated network, or drop that field", a.filterField(), a.source)
	}
	return nil
}

func (p *Plan) checkBridges(ctx context.Context, a attachment, afresh bool) error {
	level := fresh.Routine
	if afresh {
		level = fresh.Afresh
	}
	filters, err := p.s.Networks.BridgesFilter(ctx, p.s.Volumes().Setting, level)
	if err == nil && !filters {
		return notready.Invalid("%s: the host's bridges bypass firewalls, so every port would be open; on the host, %s", field(a.Name, "firewall"), networks.BridgeRemedy)
	}
	return err
}

// view gives nil for no name, and for a network that does not exist.
func (p *Plan) view(ctx context.Context, network string) (*networks.View, error) {
	if network == "" {
		return nil, nil
	}
	view, err := p.s.Networks.Read(ctx, network, fresh.Routine)
	return view, hypervisor.IgnoreNotFound(err)
}

// renderFilter goes by the network that the running guest is on, which is the spec's only after a restart.
func (p *Plan) renderFilter(ctx context.Context, a attachment, stored string) (filter *filterxml.Filter, err error) {
	running := p.machine.asRunning(a)
	in := filterxml.Input{Name: filterxml.Name(p.machine.UUID, a.id.MAC), MAC: a.id.MAC, AntiSpoof: a.antiSpoof(), Firewall: a.Firewall}
	if in.AntiSpoof {
		if in.Own, err = p.ownAddresses(ctx, a, stored); err == nil && len(in.Own) == 0 {
			err = notready.Invalid("%s: the provider does not know which addresses the guest gets on %s; declare them in addresses, or use a Network with addressPools or libvirt's DHCP",
				field(a.Name, "antiSpoof"), a.source)
		}
		if err == nil && running.source != a.source {
			in.Own, err = p.ownAddresses(ctx, running, stored)
		}
		if err != nil {
			return nil, err
		}
		if len(in.Own) == 0 {
			p.filters.lapse = fmt.Sprintf("%s: the running guest is still on %s, where it may use no address; restart it", field(a.Name, "antiSpoof"), running.source)
		}
	}
	if filterxml.HasRules(a.Firewall) {
		p.s.WakeOn(wake.AnyObject(p.s.Conn.Key(), hypervisor.KindNetwork))
		if in.Routing, err = p.s.Networks.Routing(ctx, running.network, strings.TrimPrefix(running.source, "bridge ")); err != nil {
			return nil, err
		}
	}
	if filter, err = filterxml.Render(in); err != nil {
		return nil, notready.Invalid("%s: %v", field(a.Name, "firewall"), err)
	}
	return filter, nil
}

// ownAddresses are those that antiSpoof lets the guest use. stored is the filter that it has.
func (p *Plan) ownAddresses(ctx context.Context, a attachment, stored string) ([]netip.Prefix, error) {
	allowed, err := filterxml.Prefixes(a.AllowedAddresses)
	if err != nil {
		return nil, notready.Invalid("%s: %v", field(a.Name, "allowedAddresses"), err)
	}
	view, err := p.view(ctx, a.network)
	if err != nil {
		return nil, err
	}
	own := ips(a.assigned)
	if view != nil {
		for _, subnet := range view.Current().Subnets {
			if subnet.Prefix.Addr().Is6() && subnet.Prefix.Bits() == 64 && !subnet.DHCP {
				own = append(own, address.FromMAC(subnet.Prefix, a.id.MAC))
			}
		}
	}
	if view != nil && p.machine.Live != nil {
		// A guest whose address was changed keeps the old one until it asks DHCP again. Nobody can reserve it meanwhile.
		// No other lease counts, since a guest can talk dnsmasq into any.
		for _, lease := range p.s.Networks.Leases(ctx, view, fresh.Routine).HeldBy(address.Interface{MAC: a.id.MAC}) {
			reserved := view.Current().ReservedFor(lease.IP)
			if filterxml.Admits(stored, lease.IP) && (!reserved.IP.IsValid() || reserved.MAC == a.id.MAC) && !slices.Contains(own, lease.IP) {
				own = append(own, lease.IP)
			}
		}
	}
	slices.SortFunc(own, netip.Addr.Compare)
	for _, ip := range own {
		allowed = append(allowed, address.Single(ip))
	}
	return allowed, nil
}

// planFormerFilters removes the filters that no interface has any more. The record names them until they are gone.
func (p *Plan) planFormerFilters(ctx context.Context) error {
	for _, name := range p.machine.State.Filters {
		if slices.Contains(p.State.Filters, name) {
			continue
		}
		stored, err := p.s.Conn.Filter(ctx, name)
		if err != nil {
			return err
		}
		if stored.XML == "" {
			continue
		}
		p.State.Filters = append(p.State.Filters, name)
		if uses(p.machine.DefinedPorts, name) || uses(p.machine.LivePorts, name) {
			continue
		}
		// A saved guest resumes with the interfaces that it had.
		if saved, err := p.s.Conn.HasManagedSave(ctx, p.s.Name); err != nil {
			return err
		} else if !saved {
			p.filters.remove = append(p.filters.remove, name)
		}
	}
	return nil
}

func uses(ports map[string]nicxml.Port, filter string) bool {
	for _, port := range ports {
		if port.Filter == filter {
			return true
		}
	}
	return false
}

func (p *Plan) applyFilters(ctx context.Context) error {
	for _, filter := range p.filters.define {
		if err := p.s.Networks.DefineFilter(ctx, filter); err != nil {
			return err
		}
	}
	for _, binding := range p.filters.bind {
		if err := p.s.Conn.BindFilter(ctx, binding); err != nil {
			return err
		}
		p.s.Warn("FilterRestored", fmt.Sprintf("put the filter of interface %s back, which had been removed on the host", binding.MAC))
	}
	return p.s.Networks.RemoveFilters(ctx, p.filters.remove)
}
