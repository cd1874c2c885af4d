package networkxml

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// libvirt has no setting for dhcp.reservedOnly. A subnet behaves that way if it has DHCP hosts and no range, but with neither
// it has no DHCP at all, and domains would not reserve their addresses in it. So such a subnet gets a placeholder: a DHCP host
// that reserves an address that nobody can have for a client that does not exist.
const (
	placeholderMAC  = "00:00:00:00:00:00"
	placeholderDUID = "00:03:00:01:" + placeholderMAC
)

func placeholder(subnet netip.Prefix) *etree.Element {
	if subnet.Addr().Is6() {
		return dhcpHost(subnet.Addr(), "", placeholderDUID, "")
	}
	return dhcpHost(subnet.Addr(), placeholderMAC, "", "")
}

func (e Entry) isPlaceholder() bool {
	return e.MAC == placeholderMAC || e.DUID == placeholderDUID
}

func (d *Definition) hasPlaceholder(subnet netip.Prefix) bool {
	return d.entries.has[readEntry(SectionDHCPHost, placeholder(subnet))]
}

// omitsPlaceholder says whether a declared item is a placeholder that the network lacks and can do without, because its subnet
// has no range and keeps another DHCP host. Adopting such a subnet then changes nothing.
func (m merger) omitsPlaceholder(i item) bool {
	canDoWithout := func(in *Definition) bool {
		subnet := in.sameSubnet(m.declared.Definition, i)
		return !in.entries.has[i.Entry] && subnet >= 0 && in.Subnets[subnet].ReservedOnly && slices.ContainsFunc(in.items, func(other item) bool {
			remove, _ := m.mustRemove(other, in)
			return other.subnet == subnet && !remove
		})
	}
	return i.isPlaceholder() && canDoWithout(m.network.Stored) && canDoWithout(m.network.Current())
}

// LacksPlaceholder says whether a reserved-only subnet keeps its DHCP only through reservations that domains may release.
// The network must then be planned again after each release.
func (p *Plan) LacksPlaceholder() bool {
	return slices.ContainsFunc(p.State.Entries, func(e Entry) bool { return e.isPlaceholder() && !p.Merged.entries.has[e] })
}

// gatewayRange is a DHCP range of just the gateway's address, which dnsmasq gives to nobody. Removing it again makes libvirt
// restart dnsmasq. A subnet's first DHCP host does not always do that, and dnsmasq would then go on without DHCP.
func (d *Definition) gatewayRange(subnet int) item {
	gateway := d.Subnets[subnet].Gateway.String()
	element := newElement("range", "start", gateway, "end", gateway)
	return item{Entry: readEntry(SectionRange, element), element: element, subnet: subnet}
}

// Unreserved gives the reserved-only subnets in which an interface has no reservation and asks for none.
func (d *Definition) Unreserved(r Reservation) []netip.Prefix {
	var subnets []netip.Prefix
	for n, subnet := range d.Subnets {
		isFor := func(i item) bool {
			byName := i.MAC+i.DUID == "" && strings.EqualFold(i.Name, r.Hostname)
			return i.subnet == n && (i.MAC == r.MAC || i.DUID != "" && i.DUID == r.DUID || byName)
		}
		if subnet.ReservedOnly && !slices.ContainsFunc(r.Addresses, subnet.Prefix.Contains) && !slices.ContainsFunc(d.items, isFor) {
			subnets = append(subnets, subnet.Prefix)
		}
	}
	return subnets
}
