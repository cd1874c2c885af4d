package networkxml

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// Definition is the XML of a network, running or stored. It is never changed, so it can be shared.
type Definition struct {
	// Subnets are in libvirt's order.
	Subnets []Subnet

	root    *etree.Element
	items   []item
	entries entrySet
}

// Subnet is one <ip> of a definition.
type Subnet struct {
	Prefix  netip.Prefix
	Gateway netip.Addr
	DHCP    bool
	// ReservedOnly means that DHCP has no range here, so it answers only machines with a reservation.
	ReservedOnly bool
	Boot         v1alpha1.DHCPBoot
}

// Parse reads a network's XML.
func Parse(xml string) (*Definition, error) {
	root, err := drift.Parse(xml)
	if err != nil {
		return nil, fmt.Errorf("read a network's XML: %w", err)
	}
	return newDefinition(root), nil
}

// newDefinition indexes a network's root element, which the caller must not change afterwards.
func newDefinition(root *etree.Element) *Definition {
	d := &Definition{root: root, entries: newEntrySet()}
	collect := func(section Section, subnet int, elements []*etree.Element) {
		for _, element := range elements {
			i := item{Entry: readEntry(section, element), element: element, subnet: subnet}
			d.items = append(d.items, i)
			d.entries.add(i.Entry)
		}
	}
	for _, route := range root.SelectElements("route") {
		usePrefix(route)
	}
	for i, ip := range root.SelectElements("ip") {
		usePrefix(ip)
		ranges, hosts := ip.FindElements("dhcp/range"), ip.FindElements("dhcp/host")
		collect(SectionRange, i, ranges)
		collect(SectionDHCPHost, i, hosts)
		d.Subnets = append(d.Subnets, Subnet{
			Prefix: prefixOf(ip), Gateway: parseIP(drift.Value(ip, "@address")),
			DHCP: len(ranges)+len(hosts) > 0, ReservedOnly: len(ranges) == 0 && len(hosts) > 0,
			Boot: v1alpha1.DHCPBoot{
				File: drift.Value(ip, "dhcp/bootp/@file"), Server: v1alpha1.IPAddress(drift.Value(ip, "dhcp/bootp/@server")), TFTPRoot: drift.Value(ip, "tftp/@root"),
			},
		})
	}
	collect(SectionDNSHost, -1, root.FindElements("dns/host"))
	collect(SectionTXT, -1, root.FindElements("dns/txt"))
	collect(SectionSRV, -1, root.FindElements("dns/srv"))
	return d
}

// usePrefix spells a subnet or route as Render does. libvirt also takes a netmask, or neither, but not both.
func usePrefix(e *etree.Element) {
	ip := parseIP(drift.Value(e, "@address"))
	e.CreateAttr("family", family(ip))
	if mask := parseIP(drift.Value(e, "@netmask")); mask.Is4() {
		bits, _ := net.IPMask(mask.AsSlice()).Size()
		e.RemoveAttr("netmask")
		e.CreateAttr("prefix", strconv.Itoa(bits))
	}
	if e.SelectAttr("prefix") != nil {
		return
	}
	bits, _ := net.IP(ip.AsSlice()).DefaultMask().Size()
	if ip.Is6() {
		bits = 64
	}
	if ip.IsUnspecified() {
		bits = 0
	}
	e.CreateAttr("prefix", strconv.Itoa(bits))
}

func prefixOf(e *etree.Element) netip.Prefix {
	return netip.PrefixFrom(parseIP(drift.Value(e, "@address")), number(drift.Value(e, "@prefix"))).Masked()
}

// Name is the network's name.
func (d *Definition) Name() string { return drift.Value(d.root, "name") }

// UUID is the network's UUID.
func (d *Definition) UUID() string { return drift.Value(d.root, "uuid") }

// Bridge is the name of the network's bridge, if it has one.
func (d *Definition) Bridge() string { return drift.Value(d.root, "bridge/@name") }

// Connections is how many interfaces libvirt has attached to a running network.
func (d *Definition) Connections() int { return number(drift.Value(d.root, "@connections")) }

// Mode is the network's mode as the API spells it, or as libvirt does where the API has no word for it.
func (d *Definition) Mode() v1alpha1.NetworkMode {
	mode := v1alpha1.NetworkMode(cmp.Or(drift.Value(d.root, "forward/@mode"), "nat"))
	switch {
	case d.root.SelectElement("forward") == nil || mode == "none":
		return v1alpha1.NetworkIsolated
	case mode == v1alpha1.NetworkBridge && d.Bridge() == "":
		return v1alpha1.NetworkMacvtap
	default:
		return mode
	}
}

// OwnsBridge says whether libvirt makes the network's bridge and gives it addresses. Otherwise the network lies outside the host.
func (d *Definition) OwnsBridge() bool {
	return d.needsSubnet() || d.Mode() == v1alpha1.NetworkIsolated
}

func (d *Definition) needsSubnet() bool {
	return slices.Contains([]v1alpha1.NetworkMode{v1alpha1.NetworkNAT, v1alpha1.NetworkRouted, v1alpha1.NetworkOpen}, d.Mode())
}

// ServesDHCP says whether libvirt serves DHCP in any subnet.
func (d *Definition) ServesDHCP() bool {
	return slices.ContainsFunc(d.Subnets, func(s Subnet) bool { return s.DHCP })
}

// HandsOut says whether an address lies in a subnet where libvirt serves DHCP.
func (d *Definition) HandsOut(ip netip.Addr) bool {
	i := d.subnetOf(ip)
	return i >= 0 && d.Subnets[i].DHCP
}

// Contains says whether an address lies in one of the subnets.
func (d *Definition) Contains(ip netip.Addr) bool {
	return d.subnetOf(ip) >= 0
}

func (d *Definition) subnetOf(ip netip.Addr) int {
	return slices.IndexFunc(d.Subnets, func(s Subnet) bool { return s.Prefix.Contains(ip) })
}

func (d *Definition) subnetAt(prefix netip.Prefix) int {
	return slices.IndexFunc(d.Subnets, func(s Subnet) bool { return s.Prefix == prefix })
}

func (d *Definition) dnsEnabled() bool {
	return drift.Value(d.root, "dns/@enable") != "no"
}

// Record is the network's ownership record, or nil.
func (d *Definition) Record() (*owner.Record[State], error) {
	return owner.Extract[State](d.root)
}

// XML writes the definition with a record.
func (d *Definition) XML(record *owner.Record[State]) (string, error) {
	root := d.root.Copy()
	if err := record.Embed(root); err != nil {
		return "", err
	}
	return drift.Format(root), nil
}

// frame is a copy of the XML without its entries: the part that only a restart changes.
func (d *Definition) frame() *etree.Element {
	root := d.root.Copy()
	for _, path := range []string{"ip/dhcp/range", "ip/dhcp/host", "dns/host", "dns/txt", "dns/srv"} {
		removeAll(root.FindElements(path))
	}
	dropIfEmpty(root.FindElements("ip/dhcp"))
	dropIfEmpty(root.FindElements("dns"))
	return root
}

// CheckApart gives a ConflictError if two networks could not run side by side.
func (d *Definition) CheckApart(other *Definition) error {
	if d.OwnsBridge() && other.OwnsBridge() && d.Bridge() != "" && d.Bridge() == other.Bridge() {
		return conflict("bridge: network %q has the bridge %s already; choose another name, or leave the choice to libvirt", other.Name(), d.Bridge())
	}
	for _, ours := range d.Subnets {
		for _, theirs := range other.Subnets {
			if ours.Prefix.Overlaps(theirs.Prefix) {
				return conflict("subnets: %s overlaps %s of network %q; choose another range, or remove that network", ours.Prefix, theirs.Prefix, other.Name())
			}
		}
	}
	return nil
}

// Claims says whether the definition asks for a subnet or a bridge that an earlier one, which may be nil, does not have.
func (d *Definition) Claims(earlier *Definition) bool {
	return earlier == nil || d.Bridge() != earlier.Bridge() ||
		slices.ContainsFunc(d.Subnets, func(s Subnet) bool { return earlier.subnetAt(s.Prefix) < 0 })
}
