package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// This file checks that the destination can run the machine: its machine type, its CPU and its networks.

// shapes are the XMLs that must work on the destination.
func (p *Plan) shapes() []*etree.Element {
	if p.Live {
		return []*etree.Element{p.defined, p.live}
	}
	return []*etree.Element{p.defined}
}

// refuseOnce adds a blocker that both XMLs or several devices may give.
func (p *Plan) refuseOnce(format string, args ...any) {
	if !slices.Contains(p.Refusals, fmt.Sprintf(format, args...)) {
		p.Refusals.add(format, args...)
	}
}

func (p *Plan) checkPlatform(ctx context.Context) error {
	facts := p.To.Conn.Facts()
	if p.Live && p.To.Address == "" {
		p.Refusals.add("has no migration.address (set it in its config)")
	}
	if p.Live && facts.UUID == p.From.Conn.Facts().UUID {
		p.Refusals.add("has the same UUID as %s (set host_uuid in its libvirtd.conf)", p.From.Config)
	}
	for _, domain := range p.shapes() {
		hardware := domainxml.Observe(domain)
		wanted := &v1alpha1.DomainParameters{Arch: hardware.Arch, VirtType: hardware.VirtType, Machine: hardware.Machine}
		if _, err := domainxml.Choose(domainxml.Host{Arch: facts.Arch, Capabilities: facts.Capabilities}, wanted); err != nil {
			p.refuseOnce("cannot run the machine type %s with %s (upgrade its QEMU, or set an older machine and restart the guest)", hardware.Machine, hardware.VirtType)
			continue
		}
		// An emulator starts with whatever it has of a CPU.
		if domain == p.live || hardware.VirtType == "kvm" {
			if err := p.checkCPU(ctx, domain, hypervisor.Platform{Arch: hardware.Arch, Machine: hardware.Machine, VirtType: hardware.VirtType}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) checkCPU(ctx context.Context, domain *etree.Element, platform hypervisor.Platform) (err error) {
	cpu := &libvirtxml.DomainCPU{}
	switch mode := drift.Value(domain, "cpu/@mode"); {
	case domain == p.live && (mode == "host-passthrough" || mode == "maximum"):
		// libvirt calls every host fit for these modes, so the source's own CPU is compared.
		cpu, err = p.From.Conn.HostModel(ctx, platform)
	case mode == "custom" && drift.Value(domain, "cpu/model") != "":
		err = cpu.Unmarshal(drift.Format(domain.SelectElement("cpu")))
	default:
		return nil
	}
	if err != nil || cpu == nil {
		return err
	}
	lacks, err := p.To.Conn.LacksOfCPU(ctx, platform, cpu)
	if lacks != "" {
		p.refuseOnce("cannot give the guest its CPU (set a cpu.model that both hosts have and restart the guest; libvirt says: %.300s)", lacks)
	}
	return err
}

func (p *Plan) checkInterfaces(ctx context.Context) error {
	for _, domain := range p.shapes() {
		for _, nic := range domainxml.Devices(domain, domainxml.TagInterface) {
			var err error
			if network := drift.Value(nic, "source/@network"); network != "" {
				err = p.checkNetwork(ctx, network, drift.Value(nic, "mac/@address"), domain == p.live)
			} else if link := cmp.Or(drift.Value(nic, "source/@bridge"), drift.Value(nic, "source/@dev")); link != "" {
				err = p.checkLink(ctx, link, link)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLink looks for a bridge or device of the host. Its absence counts only if libvirt shows it on the source.
func (p *Plan) checkLink(ctx context.Context, here, there string) error {
	if shown, _, err := p.From.Conn.HasInterface(ctx, here); !shown {
		return err
	}
	has, known, err := p.To.Conn.HasInterface(ctx, there)
	if known && !has {
		p.refuseOnce("lacks the bridge or device %s (create it)", there)
	}
	return err
}

func (p *Plan) checkNetwork(ctx context.Context, name, mac string, running bool) error {
	there, err := p.To.Networks.Read(ctx, name, fresh.Afresh)
	if hypervisor.IsNotFound(err) || err == nil && there.Live == nil {
		p.refuseOnce("lacks network %q, or has it stopped (put its Network on the group)", name)
		return nil
	}
	if err != nil {
		return err
	}
	here, err := p.From.Networks.Read(ctx, name, fresh.Routine)
	if err != nil {
		return err
	}
	reservation := p.reservationOf(name, mac)
	if running && !addressFollows(here.Current().Mode(), there.Current().Mode(), len(reservation.Addresses) > 0) {
		p.refuseOnce("has network %q in another mode, to which the guest's address would not follow (make the networks alike)", name)
	}
	for _, a := range p.Assigned {
		if a.Pooled && a.MAC == mac && a.Source == "network "+name && !slices.ContainsFunc(there.Pools(), func(pool networkxml.Pool) bool { return pool.CanGive(a.IP) }) {
			p.refuseOnce("has no address pool for %s on network %q (make the networks alike)", a.IP, name)
		}
	}
	if reservation.MAC != "" {
		p.checkReservation(ctx, there, reservation)
	}
	if here.Current().OwnsBridge() || here.Current().Bridge() == "" || there.Current().Bridge() == "" {
		return nil
	}
	return p.checkLink(ctx, here.Current().Bridge(), there.Current().Bridge())
}

// reservationOf is zero for an interface that has none.
func (l *Load) reservationOf(network, mac string) networkxml.Reservation {
	for _, r := range l.Reservations {
		if r.Network == network && strings.EqualFold(r.MAC, mac) {
			return r
		}
	}
	return networkxml.Reservation{}
}

// checkAddresses finds the addresses that would follow the running guest to no host, so that none need be asked.
func (l *Load) checkAddresses(ctx context.Context) error {
	for _, nic := range l.uses.Interfaces {
		if !nic.Live || nic.Network == "" {
			continue
		}
		view, err := l.From.Networks.Read(ctx, nic.Network, fresh.Routine)
		if err != nil {
			return err
		}
		if mode := view.Current().Mode(); !addressFollows(mode, mode, len(l.reservationOf(nic.Network, nic.MAC).Addresses) > 0) {
			l.LiveBlockers.add("each host has a network %q of its own, to which the guest's address would not follow (use a bridge, or declare the address on a NAT or isolated network)", nic.Network)
		}
	}
	return nil
}

// addressFollows says whether a running guest's address works on the destination. A lease stays behind,
// and a route to a routed network leads to one host.
func addressFollows(here, there v1alpha1.NetworkMode, declared bool) bool {
	onSegment := func(mode v1alpha1.NetworkMode) bool {
		return mode == v1alpha1.NetworkBridge || mode == v1alpha1.NetworkMacvtap
	}
	return onSegment(here) && onSegment(there) || declared && here == there && (here == v1alpha1.NetworkNAT || here == v1alpha1.NetworkIsolated)
}

func (p *Plan) checkReservation(ctx context.Context, there *networks.View, r networkxml.Reservation) {
	leases := p.To.Networks.Leases(ctx, there, fresh.Afresh)
	err := r.CheckAddresses(there.Current())
	if err == nil {
		_, err = there.Changes(networkxml.Booking{Wanted: []networkxml.Reservation{r}, LeasedTo: leases.Holder})
	}
	for _, ip := range r.Addresses {
		if holder := leases.Holder(ip); err == nil && holder != "" && !strings.EqualFold(holder, r.MAC) {
			err = fmt.Errorf("%s is leased to %s", ip, holder)
		}
	}
	if err != nil {
		p.refuseOnce("cannot reserve the machine's address or name on network %q (free it, or choose another: %v)", r.Network, err)
	}
}

// book makes or releases a machine's reservations on a host.
func book(ctx context.Context, host *networks.Host, reservations []networkxml.Reservation, wanted bool) error {
	for _, r := range reservations {
		view, err := host.Read(ctx, r.Network, fresh.Routine)
		if err == nil {
			booking := networkxml.Booking{Held: []networkxml.Reservation{r}, LeasedTo: host.Leases(ctx, view, fresh.Routine).Holder}
			if wanted {
				booking.Wanted = booking.Held
			}
			err = host.Book(ctx, r.Network, booking)
		}
		if hypervisor.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
