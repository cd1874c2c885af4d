package networks

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
)

// FilterCheckInterval is how long a change to a filter, or to what a firewall needs of its host, may go unseen. libvirt has no event for either.
const FilterCheckInterval = time.Minute

// BridgeRemedy says how a host comes to pass BridgesFilter.
const BridgeRemedy = "load the module br_netfilter, and set net.bridge.bridge-nf-call-iptables and net.bridge.bridge-nf-call-ip6tables to 1"

// SettingReader reads one of the host's kernel settings, by its path.
type SettingReader func(ctx context.Context, file string) (string, error)

// bridgeCheck is the last answer of BridgesFilter.
type bridgeCheck struct {
	filters bool
	at      time.Time
}

// BridgesFilter says whether packets between the ports of a bridge pass a filter's rules about connections.
// Where they do not, libvirt takes those rules all the same, and every port is open.
func (h *Host) BridgesFilter(ctx context.Context, read SettingReader, level fresh.Level) (bool, error) {
	// Machines that start together share one reading. So do those that wait for the host to be put right.
	recently := time.Now().Add(-time.Second)
	unlock, err := h.locks.Lock(ctx, "the check of the host's bridges")
	if err != nil {
		return false, err
	}
	defer unlock()
	if h.bridges.at.After(recently) || h.bridges.filters && h.bridges.at.After(level.Since(recently, FilterCheckInterval/2)) {
		return h.bridges.filters, nil
	}
	check := bridgeCheck{filters: true, at: time.Now()}
	for _, setting := range []string{"bridge-nf-call-iptables", "bridge-nf-call-ip6tables"} {
		// Without the module there is no such folder, and libvirt refuses.
		value, err := read(ctx, "/proc/sys/net/bridge/"+setting)
		if err != nil && !hypervisor.IsRefused(err) {
			return false, err
		}
		check.filters = check.filters && value == "1"
	}
	h.bridges = check
	return check.filters, nil
}

// Routing says where libvirt keeps a guest from going through this host. The guest is on the network, or else on the bridge.
func (h *Host) Routing(ctx context.Context, network, bridge string) (routing filterxml.Routing, err error) {
	if network != "" {
		view, err := h.Read(ctx, network, fresh.Routine)
		if hypervisor.IgnoreNotFound(err) != nil {
			return routing, err
		}
		if view != nil {
			bridge = view.Current().Bridge()
		}
	}
	names, err := h.conn.NetworkNames(ctx)
	if err != nil {
		return routing, err
	}
	slices.Sort(names)
	for _, name := range names {
		view, err := h.Read(ctx, name, fresh.Routine)
		if hypervisor.IgnoreNotFound(err) != nil {
			return routing, err
		}
		if view == nil || view.Live == nil {
			continue
		}
		var subnets []netip.Prefix
		for _, subnet := range view.Live.Subnets {
			subnets = append(subnets, subnet.Prefix)
		}
		switch mode, own := view.Live.Mode(), view.Live.Bridge() == bridge; {
		case own && mode == v1alpha1.NetworkIsolated:
			routing.HostMAC, routing.Within = view.Live.HostMAC(), subnets
		case own:
		case mode == v1alpha1.NetworkIsolated:
			routing.Closed = append(routing.Closed, subnets...)
		case mode == v1alpha1.NetworkNAT:
			// libvirt routes IPv6 in this mode.
			routing.Closed = append(routing.Closed, slices.DeleteFunc(subnets, func(p netip.Prefix) bool { return p.Addr().Is6() })...)
		}
	}
	return routing, nil
}

// DefineFilter gives the host a filter, and fails unless libvirt has kept all of it.
func (h *Host) DefineFilter(ctx context.Context, filter *filterxml.Filter) error {
	stored, err := h.conn.Filter(ctx, filter.Name)
	if err != nil || filter.Is(stored.XML) {
		return err
	}
	if err := h.conn.DefineFilter(ctx, filter.XML(stored.UUID)); err != nil {
		return err
	}
	if stored, err = h.conn.Filter(ctx, filter.Name); err == nil && !filter.Is(stored.XML) {
		return fmt.Errorf("libvirt %s did not keep all rules of filter %s; upgrade it", h.conn.Facts().LibvirtVersion, filter.Name)
	}
	return err
}

// RemoveFilters removes those of the filters that the host has.
func (h *Host) RemoveFilters(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := h.conn.RemoveFilter(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
