package networkxml

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Pool is an address pool. libvirt knows nothing of it, so the network's record keeps it, and domains read it there.
type Pool struct {
	Prefix        netip.Prefix    `json:"cidr"`
	Gateway       netip.Addr      `json:"gateway,omitzero"`
	Ranges        []address.Range `json:"ranges,omitempty"`
	Nameservers   []netip.Addr    `json:"nameservers,omitempty"`
	SearchDomains []string        `json:"searchDomains,omitempty"`
}

func (p Pool) equal(other Pool) bool {
	return p.Prefix == other.Prefix && p.Gateway == other.Gateway && slices.Equal(p.Ranges, other.Ranges) &&
		slices.Equal(p.Nameservers, other.Nameservers) && slices.Equal(p.SearchDomains, other.SearchDomains)
}

func readPools(specs []v1alpha1.AddressPool) (pools []Pool, err error) {
	for _, spec := range specs {
		pool := Pool{Gateway: parseIP(string(spec.Gateway)), Nameservers: address.Parse(spec.Nameservers...)}
		if pool.Prefix, err = netip.ParsePrefix(string(spec.CIDR)); err != nil {
			return nil, fmt.Errorf("addressPools: %w", err)
		}
		for _, r := range spec.Ranges {
			first, last := parseIP(string(r.Start)), parseIP(string(r.End))
			if last.Less(first) {
				return nil, fmt.Errorf("addressPools[%s]: the range from %s ends before it, at %s; write the lower address as start", spec.CIDR, first, last)
			}
			pool.Ranges = append(pool.Ranges, address.Range{First: first, Last: last})
		}
		for _, domain := range spec.SearchDomains {
			pool.SearchDomains = append(pool.SearchDomains, string(domain))
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

// CanGive says whether a guest may have an address: it is in the subnet, and is not its first, its last or its gateway.
func (p Pool) CanGive(ip netip.Addr) bool {
	return p.Prefix.Contains(ip) && assignable(p.Prefix, ip) && ip != p.Gateway
}

// DHCPPools describes each subnet in which libvirt serves DHCP as a pool.
func (d *Definition) DHCPPools() (pools []Pool) {
	for i, subnet := range d.Subnets {
		if !subnet.DHCP {
			continue
		}
		pool := Pool{Prefix: subnet.Prefix, Gateway: subnet.Gateway}
		for _, item := range d.items {
			if item.Section == SectionRange && item.subnet == i {
				pool.Ranges = append(pool.Ranges, address.Range{First: item.IP, Last: item.End})
			}
		}
		pools = append(pools, pool)
	}
	return pools
}

// ReservedTo gives the IPv4 address that DHCP keeps for a MAC, or the zero value.
func (d *Definition) ReservedTo(mac string) netip.Addr {
	return d.entries.byKey[Entry{Section: SectionDHCPHost, MAC: mac}].IP
}

// IsNamed says whether the network's DNS has a record for an address.
func (d *Definition) IsNamed(ip netip.Addr) bool {
	_, named := d.entries.byKey[Entry{Section: SectionDNSHost, IP: ip}]
	return named
}

// HostMAC is the MAC of a bridge that libvirt makes.
func (d *Definition) HostMAC() string { return drift.Value(d.root, "mac/@address") }

// CanFilter says whether the network is a Linux bridge. On any other, libvirt drops an interface's filter or has it see nothing.
func (d *Definition) CanFilter() bool {
	return (d.OwnsBridge() || d.Mode() == v1alpha1.NetworkBridge) && d.root.FindElement(".//virtualport") == nil
}
