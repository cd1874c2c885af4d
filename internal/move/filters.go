package move

import (
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// checkFilters finds out whether the destination would enforce the machine's filters. libvirt would move the guest either way.
func (p *Plan) checkFilters(ctx context.Context) error {
	if len(p.Filters) == 0 {
		return nil
	}
	if _, err := p.To.Conn.Filter(ctx, p.Filters[0]); hypervisor.IsRefused(err) || p.To.Conn.Facts().Daemon != hypervisor.DaemonSystem {
		p.Refusals.add("has no network filters, which antiSpoof and firewall need (install and start libvirt's nwfilter driver)")
		return nil
	}
	for _, domain := range p.shapes() {
		for _, port := range nicxml.Ports(domain) {
			if port.Filter == "" || port.Network == "" {
				continue
			}
			there, err := p.To.Networks.Read(ctx, port.Network, fresh.Routine)
			if hypervisor.IgnoreNotFound(err) != nil {
				return err
			}
			if there != nil && !there.Current().CanFilter() {
				p.refuseOnce("cannot filter interfaces on its network %q, which is no Linux bridge (make the networks alike)", port.Network)
			}
		}
	}
	if !p.Firewalled {
		return nil
	}
	filters, err := p.To.Networks.BridgesFilter(ctx, p.To.Volumes(p.Owner).Setting, fresh.Afresh)
	if err == nil && !filters {
		p.Refusals.add("would not enforce the machine's firewall (%s)", networks.BridgeRemedy)
	}
	return err
}

// copyFilters comes before the guest arrives, so that it never runs there without its rules.
func (a *attempt) copyFilters(ctx context.Context) error {
	for _, name := range a.Filters {
		filter, err := a.From.Conn.Filter(ctx, name)
		if err != nil {
			return err
		}
		if filter.XML == "" {
			return fmt.Errorf("filter %s is gone: %w", name, errChanged)
		}
		// One that an earlier stay has left there may have another UUID.
		if err := a.To.Conn.RemoveFilter(ctx, name); err != nil {
			return err
		}
		if err := a.To.Conn.DefineFilter(ctx, filter.XML); err != nil {
			return err
		}
	}
	return nil
}
