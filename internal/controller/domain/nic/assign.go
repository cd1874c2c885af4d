package nic

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// This file gives an interface all of its addresses before the guest starts. That is done on a network with address pools,
// where nothing else would, and with antiSpoof, whose filter must name them.

// assigner works out the addresses of one interface.
type assigner struct {
	*Plan
	a *attachment
	// dhcp is the definition of a network that libvirt runs, and leases are its own. Both are nil for a network outside the host.
	dhcp   *networkxml.Definition
	leases *networks.Leases
	// had are the interface's addresses in the record.
	had []netip.Addr
}

// assign sets the addresses of the interfaces on a network. With no name and no view, it does so for those on none.
func (p *Plan) assign(ctx context.Context, network string, view *networks.View, leases *networks.Leases) error {
	for i := range p.attachments {
		a := &p.attachments[i]
		if a.network != network {
			continue
		}
		if a.pools = view.Pools(); !p.s.Allows(xpv2.ManagementActionUpdate) {
			continue
		}
		as := assigner{Plan: p, a: a, had: ips(p.machine.assignedTo(a.id.MAC, a.source))}
		a.assigned = nil
		pools := a.pools
		if view != nil && view.Current().OwnsBridge() {
			as.dhcp, as.leases, a.pools, pools = view.Current(), leases, nil, view.Current().DHCPPools()
		}
		if len(a.pools) == 0 && !a.antiSpoof() {
			continue
		}
		if err := as.run(ctx, pools); err != nil {
			return err
		}
	}
	return nil
}

func (as assigner) run(ctx context.Context, pools []networkxml.Pool) error {
	for _, v4 := range []bool{true, false} {
		family := slices.DeleteFunc(slices.Clone(pools), func(pool networkxml.Pool) bool { return pool.Prefix.Addr().Is4() != v4 })
		asked := slices.DeleteFunc(as.a.asked(), func(ip netip.Addr) bool { return ip.Is4() != v4 })
		for _, ip := range asked {
			if err := as.claim(ctx, ip, family); err != nil {
				return err
			}
			as.add(ip, family)
		}
		if len(asked) > 0 || !as.chooses(family) {
			continue
		}
		ip, err := as.choose(ctx, family)
		if err != nil {
			return err
		}
		as.add(ip, family)
	}
	return nil
}

func (as assigner) add(ip netip.Addr, pools []networkxml.Pool) {
	as.a.assigned = append(as.a.assigned, address.Assignment{MAC: as.a.id.MAC, Source: as.a.source, IP: ip, Pooled: as.dhcp == nil && len(pools) > 0})
}

// chooses says whether the interface gets an address that it does not declare, from the pools of one family.
func (as assigner) chooses(pools []networkxml.Pool) bool {
	switch {
	case len(pools) == 0:
		return false
	case as.dhcp == nil:
		// An adopted guest has its own addresses.
		return !as.a.id.Inherited || slices.ContainsFunc(as.had, func(ip netip.Addr) bool { return canGive(pools, ip) })
	default:
		// DHCPv6 does not know a guest by its MAC.
		return len(pools[0].Ranges) > 0 && (pools[0].Prefix.Addr().Is4() || as.a.Hostname != "" || as.a.DUID != "")
	}
}

// claim checks a declared address. Where libvirt serves DHCP, its reservation does that.
func (as assigner) claim(ctx context.Context, ip netip.Addr, pools []networkxml.Pool) error {
	if as.dhcp != nil && as.dhcp.HandsOut(ip) || slices.Contains(as.had, ip) {
		return nil
	}
	if address.IsFromOtherMAC(ip, as.a.id.MAC) {
		return notready.Invalid("%s: %s is the address that a guest with another MAC gives itself; choose one without ff:fe in the middle", field(as.a.Name, "addresses"), ip)
	}
	if as.dhcp == nil && len(pools) > 0 && !canGive(pools, ip) {
		return notready.Invalid("%s: network %q cannot give %s; choose an address in %s that is not its first, its last or its gateway",
			field(as.a.Name, "addresses"), as.a.network, ip, pools[0].Prefix)
	}
	_, err := as.take(ctx, func(others *ledger.Addresses) (netip.Addr, error) {
		if holder, taken := others.Holders[ip]; taken {
			return netip.Addr{}, as.refuse(ctx, holder, "%s: %s is assigned to Domain %s", field(as.a.Name, "addresses"), ip, holder).
				or("choose another address, or delete that machine")
		}
		if as.dhcp == nil && others.Unknown != nil {
			return netip.Addr{}, others.Unknown
		}
		return ip, nil
	})
	return err
}

// choose keeps the address that the interface has. Else it takes the one that DHCP has for the guest, the one that status has promised, or a free one.
func (as assigner) choose(ctx context.Context, pools []networkxml.Pool) (netip.Addr, error) {
	usable := func(ip netip.Addr) bool { return canGive(pools, ip) && !as.usedByOwn(ip) && as.freeOnHost(ip) }
	if i := slices.IndexFunc(as.had, usable); i >= 0 {
		return as.had[i], nil
	}
	return as.take(ctx, func(others *ledger.Addresses) (netip.Addr, error) {
		if as.dhcp == nil && others.Unknown != nil {
			return netip.Addr{}, others.Unknown
		}
		unheld := func(ip netip.Addr) bool {
			_, held := others.Holders[ip]
			return !held && usable(ip)
		}
		if known := as.fromDHCP(); slices.ContainsFunc(known, usable) {
			return known[slices.IndexFunc(known, usable)], nil
		}
		if i := slices.IndexFunc(as.promised, unheld); i >= 0 {
			return as.promised[i], nil
		}
		tests := []func(netip.Addr) bool{func(ip netip.Addr) bool { return unheld(ip) && !others.Declared[ip] }}
		if as.dhcp != nil {
			// Each host has such a network of its own. An address that another host has too only keeps the machine from moving there.
			tests = append(tests, usable)
		}
		for _, free := range tests {
			for _, pool := range pools {
				if ip := address.Choose(pool.Ranges, as.a.id.MAC, free); ip.IsValid() {
					return ip, nil
				}
			}
		}
		return netip.Addr{}, notready.Waiting("%s: network %q has no free address in %s; add to its ranges, delete a machine, or declare an address",
			field(as.a.Name, "addresses"), as.a.network, pools[0].Prefix)
	})
}

// take gets a new address from the ledger.
func (as assigner) take(ctx context.Context, choose func(*ledger.Addresses) (netip.Addr, error)) (netip.Addr, error) {
	cr, shared := as.discovery.cr, false
	ip, err := as.s.Ledger().Assign(ctx, cr, as.s.Host, func(others *ledger.Addresses) (netip.Addr, error) {
		shared = others.Shared
		return choose(others)
	})
	if err != nil {
		if as.s.Group != nil {
			as.s.WakeOn(ledger.Freed(as.s.Group.Name))
		}
		return ip, err
	}
	as.unpublished = as.unpublished || shared && as.dhcp == nil && !slices.Contains(as.promised, ip)
	return ip, nil
}

// usedByOwn says whether another interface of the same domain has an address, or declares it.
func (as assigner) usedByOwn(ip netip.Addr) bool {
	return slices.ContainsFunc(as.attachments, func(other attachment) bool {
		return other.id.MAC != as.a.id.MAC && (slices.Contains(other.asked(), ip) || slices.Contains(other.declared(), ip))
	})
}

// freeOnHost says whether libvirt's DHCP can give an address to the interface.
func (as assigner) freeOnHost(ip netip.Addr) bool {
	if as.dhcp == nil {
		return true
	}
	mine := address.Interface{MAC: as.a.id.MAC, Declared: as.had}
	if entry := as.dhcp.ReservedFor(ip); entry.IP.IsValid() {
		// An IPv6 reservation has no MAC. Status still has the address of a domain that was undefined by hand.
		named := entry.Name == string(as.a.Hostname) && strings.EqualFold(entry.DUID, string(as.a.DUID))
		return entry.MAC == as.a.id.MAC || ip.Is6() && (slices.Contains(as.had, ip) || named && slices.Contains(as.promised, ip))
	}
	leases := as.leases.At(ip)
	return !slices.ContainsFunc(leases, func(lease address.Lease) bool { return !mine.Holds(lease) }) &&
		(len(leases) > 0 || slices.Contains(as.had, ip) || !as.dhcp.IsNamed(ip))
}

// fromDHCP are the addresses that DHCP has for the guest's MAC: the reserved one, and then the leased ones, the newest first.
func (as assigner) fromDHCP() []netip.Addr {
	if as.dhcp == nil {
		return nil
	}
	found := []netip.Addr{as.dhcp.ReservedTo(as.a.id.MAC)}
	leases := slices.Clone(as.leases.HeldBy(address.Interface{MAC: as.a.id.MAC}))
	slices.SortFunc(leases, func(a, b address.Lease) int { return int(b.Expiry - a.Expiry) })
	for _, lease := range leases {
		found = append(found, lease.IP)
	}
	return found
}

func canGive(pools []networkxml.Pool, ip netip.Addr) bool {
	return slices.ContainsFunc(pools, func(pool networkxml.Pool) bool { return pool.CanGive(ip) })
}

func ips(assignments []address.Assignment) (found []netip.Addr) {
	for _, assignment := range assignments {
		found = append(found, assignment.IP)
	}
	return found
}

// Addresses are the assigned ones, as status has them.
func (s State) Addresses() []string {
	return address.Texts(ips(s.Assigned))
}

func (m Machine) assignedTo(mac, source string) []address.Assignment {
	return slices.DeleteFunc(slices.Clone(m.State.Assigned), func(a address.Assignment) bool { return a.MAC != mac || a.Source != source })
}

// assignments are those of the spec's interfaces, and those that the running guest has until it is unplugged or restarted.
func (p *Plan) assignments() (all []address.Assignment) {
	for _, a := range p.attachments {
		all = append(all, a.assigned...)
	}
	for _, old := range p.machine.State.Assigned {
		inSpec := slices.ContainsFunc(p.attachments, func(a attachment) bool { return a.id.MAC == old.MAC && a.source == old.Source })
		if !inSpec && p.machine.LivePorts[old.MAC].Source == old.Source {
			all = append(all, old)
		}
	}
	return all
}

// publish lists the addresses in status. A new one that other hosts could give out too must be stored there before the record
// gets it, so that it is known to be taken even if the provider is killed and this host then goes down.
func (p *Plan) publish() error {
	status := &p.discovery.cr.Status.AtProvider
	if status.AssignedAddresses = p.State.Addresses(); !p.unpublished {
		return nil
	}
	p.s.WakeAfter(0)
	return notready.Because(xpv2.ReasonCreating, "assigned the addresses %s", notready.List(status.AssignedAddresses))
}
