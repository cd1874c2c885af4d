package networkxml

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const (
	// maxRange is libvirt's limit on the addresses in one range.
	maxRange = 65535
	// minDHCPv6Bits is dnsmasq's limit: it does not start with DHCP in a larger subnet.
	minDHCPv6Bits = 64
)

// Inherited is what a network was like when it was adopted.
type Inherited struct {
	Mode      v1alpha1.NetworkMode `json:"mode"`
	Domain    string               `json:"domain,omitempty"`
	LocalOnly bool                 `json:"localOnly,omitempty"`
	Subnets   []InheritedSubnet    `json:"subnets,omitempty"`
}

// InheritedSubnet is a subnet that an adopted network came with.
type InheritedSubnet struct {
	Prefix  netip.Prefix `json:"prefix"`
	Gateway netip.Addr   `json:"gateway"`
	DHCP    bool         `json:"dhcp,omitempty"`
	Ranges  []Entry      `json:"ranges,omitempty"`
}

// Inherit returns the values that replace the provider's defaults when the network is adopted.
func (d *Definition) Inherit() *Inherited {
	inherited := &Inherited{Mode: d.Mode(), Domain: drift.Value(d.root, "domain/@name"), LocalOnly: drift.Value(d.root, "domain/@localOnly") == "yes"}
	for _, s := range d.Subnets {
		inherited.Subnets = append(inherited.Subnets, InheritedSubnet{Prefix: s.Prefix, Gateway: s.Gateway, DHCP: s.DHCP})
	}
	for _, i := range d.items {
		if i.Section == SectionRange {
			inherited.Subnets[i.subnet].Ranges = append(inherited.Subnets[i.subnet].Ranges, i.Entry)
		}
	}
	return inherited
}

// subnetSpec is a subnet of a spec, with what it inherited.
type subnetSpec struct {
	v1alpha1.Subnet
	prefix    netip.Prefix
	inherited InheritedSubnet
}

// dhcpPriority decides which subnet of a family gets DHCP, since libvirt serves only one. Zero means that the subnet must not.
func (s subnetSpec) dhcpPriority() int {
	switch {
	case s.DHCP != nil && ptr.Deref(s.DHCP.Enabled, true):
		return 3
	case s.DHCP != nil:
		return 0
	case s.inherited.DHCP:
		return 2
	case s.inherited.Prefix.IsValid(), s.prefix.Addr().Is6() && s.prefix.Bits() < minDHCPv6Bits:
		return 0
	default:
		return 1
	}
}

func renderSubnets(root *etree.Element, subnets []v1alpha1.Subnet, inherited *Inherited) (withoutDHCP []netip.Prefix, err error) {
	specs := make([]subnetSpec, len(subnets))
	server := map[string]subnetSpec{}
	for i, subnet := range subnets {
		s := subnetSpec{Subnet: subnet}
		if s.prefix, err = netip.ParsePrefix(string(subnet.CIDR)); err != nil {
			return nil, fmt.Errorf("subnets: %w", err)
		}
		for _, old := range ptr.Deref(inherited, Inherited{}).Subnets {
			if old.Prefix == s.prefix {
				s.inherited = old
			}
		}
		if best, ok := server[family(s.prefix.Addr())]; s.dhcpPriority() > 0 && (!ok || s.dhcpPriority() > best.dhcpPriority()) {
			server[family(s.prefix.Addr())] = s
		}
		specs[i] = s
	}
	for _, s := range specs {
		gateway := cmp.Or(parseIP(s.Gateway), s.inherited.Gateway, s.prefix.Addr().Next())
		if !assignable(s.prefix, gateway) {
			return nil, fmt.Errorf("subnets[%s].gateway: a host cannot have the address %s there; write one from %s to %s", s.CIDR, gateway, s.prefix.Addr().Next(), lastHost(s.prefix))
		}
		ip := addElement(root, "ip", "address", gateway.String(), "prefix", strconv.Itoa(s.prefix.Bits()))
		if server[family(gateway)].prefix != s.prefix {
			withoutDHCP = append(withoutDHCP, s.prefix)
		} else if err := s.renderDHCP(ip, gateway); err != nil {
			return nil, fmt.Errorf("subnets[%s].dhcp: %w", s.CIDR, err)
		}
	}
	return withoutDHCP, nil
}

func (s subnetSpec) renderDHCP(subnet *etree.Element, gateway netip.Addr) error {
	spec, dhcp := ptr.Deref(s.DHCP, v1alpha1.SubnetDHCP{}), subnet.CreateElement("dhcp")
	if gateway.Is6() && s.prefix.Bits() < minDHCPv6Bits {
		return fmt.Errorf("dnsmasq serves DHCPv6 only with a prefix length of %d or more; write a smaller subnet, or enabled: false", minDHCPv6Bits)
	}
	ranges, err := s.ranges(spec)
	if err != nil {
		return err
	}
	for _, r := range ranges {
		element := addElement(dhcp, "range", "start", r.IP.String(), "end", r.End.String())
		if r.Value != "" {
			addElement(element, "lease", "expiry", r.Value, "unit", "seconds")
		}
	}
	if ptr.Deref(spec.ReservedOnly, false) {
		dhcp.AddChild(placeholder(s.prefix))
	}
	for _, host := range spec.Hosts {
		ip := parseIP(host.IP)
		if ip == gateway || !assignable(s.prefix, ip) {
			return fmt.Errorf("host %s has the gateway's address, or none that a guest can have there; choose another", host.IP)
		}
		dhcp.AddChild(dhcpHost(ip, string(host.MAC), string(host.DUID), string(host.Name)))
	}
	boot := ptr.Deref(spec.Boot, v1alpha1.DHCPBoot{})
	if boot.File != "" {
		addElement(dhcp, "bootp", "file", boot.File, "server", canonical(boot.Server))
	}
	if boot.TFTPRoot != "" {
		addElement(subnet, "tftp", "root", boot.TFTPRoot)
	}
	return nil
}

func (s subnetSpec) ranges(spec v1alpha1.SubnetDHCP) ([]Entry, error) {
	var ranges []Entry
	for _, declared := range spec.Ranges {
		r := Entry{Section: SectionRange, IP: parseIP(declared.Start), End: parseIP(declared.End)}
		switch {
		case !assignable(s.prefix, r.IP) || !assignable(s.prefix, r.End) || r.End.Less(r.IP):
			return nil, fmt.Errorf("the range %s to %s must run upward, between %s and %s", declared.Start, declared.End, s.prefix.Addr().Next(), lastHost(s.prefix))
		case tooLong(r.IP, r.End):
			return nil, fmt.Errorf("the range %s to %s is longer than libvirt takes; write at most 65,535 addresses, and in IPv6 let only the last group differ", r.IP, r.End)
		case slices.ContainsFunc(ranges, r.overlaps):
			return nil, fmt.Errorf("the range %s to %s overlaps another; write ranges that share no address", r.IP, r.End)
		}
		ranges = append(ranges, r)
	}
	switch {
	case len(ranges) > 0 || ptr.Deref(spec.ReservedOnly, false):
	case len(s.inherited.Ranges) > 0 || s.inherited.DHCP && spec.ReservedOnly == nil:
		ranges = slices.Clone(s.inherited.Ranges)
	default:
		ranges = []Entry{upperHalf(s.prefix)}
	}
	if spec.LeaseTime == "" {
		return ranges, nil
	}
	lease, err := time.ParseDuration(spec.LeaseTime)
	for i := range ranges {
		ranges[i].Value = strconv.Itoa(int(lease.Seconds()))
	}
	return ranges, err
}

func (e Entry) overlaps(other Entry) bool {
	return e.Section == SectionRange && other.Section == SectionRange && !e.End.Less(other.IP) && !other.End.Less(e.IP)
}

func upperHalf(prefix netip.Prefix) Entry {
	start := offset(prefix.Addr(), new(big.Int).Rsh(size(prefix), 1))
	end := lastHost(prefix)
	if tooLong(start, end) {
		end = offset(start, big.NewInt(maxRange-1))
	}
	return Entry{Section: SectionRange, IP: start, End: end}
}

func tooLong(start, end netip.Addr) bool {
	const lastGroup = 112
	if start.Is6() && !netip.PrefixFrom(start, lastGroup).Contains(end) {
		return true
	}
	return new(big.Int).Sub(integer(end), integer(start)).Cmp(big.NewInt(maxRange)) >= 0
}

// assignable says whether a machine can have an address. It cannot have that of the subnet itself, or IPv4's broadcast address.
func assignable(prefix netip.Prefix, ip netip.Addr) bool {
	return prefix.Contains(ip) && ip != prefix.Addr() && !lastHost(prefix).Less(ip)
}

func lastHost(prefix netip.Prefix) netip.Addr {
	last := offset(prefix.Addr(), new(big.Int).Sub(size(prefix), big.NewInt(1)))
	if last.Is4() {
		return last.Prev()
	}
	return last
}

func size(prefix netip.Prefix) *big.Int {
	return new(big.Int).SetBit(new(big.Int), prefix.Addr().BitLen()-prefix.Bits(), 1)
}

func integer(ip netip.Addr) *big.Int {
	return new(big.Int).SetBytes(ip.AsSlice())
}

// offset adds n to an address. The result must be inside the address's subnet.
func offset(ip netip.Addr, n *big.Int) netip.Addr {
	sum, _ := netip.AddrFromSlice(new(big.Int).Add(integer(ip), n).FillBytes(ip.AsSlice()))
	return sum
}
