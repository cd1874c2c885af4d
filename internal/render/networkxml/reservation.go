package networkxml

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// Reservation is what one interface of a domain asks of a network. The domain's record holds it before any entry is made,
// so the entries can always be found again.
type Reservation struct {
	Network   string       `json:"network"`
	MAC       string       `json:"mac"`
	Addresses []netip.Addr `json:"addresses,omitempty"`
	Hostname  string       `json:"hostname,omitempty"`
	DUID      string       `json:"duid,omitempty"`
}

// Equal says whether two reservations ask the same.
func (r Reservation) Equal(other Reservation) bool {
	return r.Network == other.Network && r.MAC == other.MAC && r.Hostname == other.Hostname && r.DUID == other.DUID && slices.Equal(r.Addresses, other.Addresses)
}

func (r Reservation) declaresFamilyOf(ip netip.Addr) bool {
	return slices.ContainsFunc(r.Addresses, func(declared netip.Addr) bool { return declared.Is4() == ip.Is4() })
}

// CheckAddresses says why a network cannot give the reservation's addresses to anyone.
func (r Reservation) CheckAddresses(d *Definition) error {
	if !d.OwnsBridge() {
		return nil
	}
	reserved := map[int]netip.Addr{}
	for _, ip := range r.Addresses {
		i := d.subnetOf(ip)
		switch {
		case len(d.Subnets) == 0:
			return fmt.Errorf("network %q has no subnet to reserve %s in; give it one, or drop addresses", r.Network, ip)
		case i < 0:
			var subnets []string
			for _, s := range d.Subnets {
				subnets = append(subnets, s.Prefix.String())
			}
			return fmt.Errorf("%s is outside network %q; choose an address in %s", ip, r.Network, strings.Join(subnets, " or "))
		case ip == d.Subnets[i].Gateway || !assignable(d.Subnets[i].Prefix, ip):
			return fmt.Errorf("%s is the gateway, the first address or the broadcast address of %s; choose another", ip, d.Subnets[i].Prefix)
		case !d.Subnets[i].DHCP:
			continue
		case reserved[i].IsValid():
			return fmt.Errorf("DHCP gives an interface one address of each family; keep one of %s and %s", reserved[i], ip)
		case ip.Is6() && r.Hostname == "" && r.DUID == "":
			return fmt.Errorf("DHCPv6 does not know a guest by its MAC; to reserve %s, set hostname or duid", ip)
		}
		reserved[i] = ip
	}
	return nil
}

// Booking is all that one domain has and wants on one network.
type Booking struct {
	// Wanted are the reservations of the spec, and Held those of the domain's record.
	Wanted, Held []Reservation
	// Found gives, by MAC, the addresses that the guest has. A host name follows them where none is declared.
	Found map[string][]netip.Addr
	// LeasedTo gives the MAC that has a lease on an address, or "".
	LeasedTo func(netip.Addr) string
	// Declared are the entries of the network's own resource, which no domain changes.
	Declared []Entry
}

// TakenError means that an entry of someone else is in a reservation's way.
type TakenError struct {
	// MAC is that of the interface that asked.
	MAC string
	By  Entry
}

func (e *TakenError) Error() string {
	return fmt.Sprintf("%s is in the way", e.By)
}

// Edits gives the changes that make one definition hold what is wanted, and nothing that is only held.
func (b Booking) Edits(d *Definition) ([]Edit, error) {
	var wanted []item
	var askedBy []Reservation
	for _, r := range b.Wanted {
		for _, i := range b.items(r, d) {
			wanted, askedBy = append(wanted, i), append(askedBy, r)
		}
	}
	var edits []Edit
	removed := map[Entry]bool{}
	for _, i := range d.items {
		if b.holds(i.Entry, d) && !slices.ContainsFunc(wanted, func(w item) bool { return w.Entry == i.Entry }) {
			edits, removed[i.Entry] = append(edits, i.remove()), true
		}
	}
	for n, i := range wanted {
		missing, err := b.missing(askedBy[n], i, d, removed)
		if err != nil {
			return nil, err
		}
		if missing {
			edits = append(edits, i.add())
		}
	}
	return edits, b.checkNames(d)
}

// Remains says whether a definition has an entry of a held reservation that no wanted one accounts for.
func (b Booking) Remains(held Reservation, d *Definition) bool {
	b.Held = []Reservation{held}
	return slices.ContainsFunc(d.items, func(i item) bool {
		return b.holds(i.Entry, d) && !slices.ContainsFunc(b.Wanted, func(r Reservation) bool { return b.owns(r, i.Entry, d) })
	})
}

func (b Booking) items(r Reservation, d *Definition) []item {
	var items []item
	add := func(section Section, subnet int, element *etree.Element) {
		items = append(items, item{Entry: readEntry(section, element), element: element, subnet: subnet})
	}
	named := slices.Clone(r.Addresses)
	for _, ip := range r.Addresses {
		if d.HandsOut(ip) && ip.Is4() {
			add(SectionDHCPHost, d.subnetOf(ip), dhcpHost(ip, r.MAC, "", r.Hostname))
		} else if d.HandsOut(ip) {
			add(SectionDHCPHost, d.subnetOf(ip), dhcpHost(ip, "", r.DUID, r.Hostname))
		}
	}
	for _, ip := range b.Found[r.MAC] {
		if d.Contains(ip) && !(Reservation{Addresses: named}).declaresFamilyOf(ip) {
			named = append(named, ip)
		}
	}
	// A name in a DHCP host resolves only once it is leased, and libvirt takes none without an address.
	for _, ip := range named {
		if r.Hostname != "" && d.dnsEnabled() && d.Contains(ip) {
			add(SectionDNSHost, -1, dnsHost(ip, r.Hostname))
		}
	}
	return items
}

func (b Booking) missing(r Reservation, wanted item, d *Definition, removed map[Entry]bool) (bool, error) {
	for _, key := range wanted.keys() {
		other, taken := d.entries.byKey[key]
		switch {
		case !taken || removed[other]:
		// An address has one DNS host, and whoever named it first keeps it.
		case wanted.Section == SectionDNSHost:
			return false, nil
		// An entry that already gives this client this address does the job, whoever made it.
		case other.IP == wanted.IP && other.MAC+other.DUID != "" && other.MAC == wanted.MAC && other.DUID == wanted.DUID:
			return false, nil
		case other == wanted.Entry && (b.holds(other, d) || slices.Contains(b.Declared, other)):
			return false, nil
		default:
			return false, &TakenError{MAC: r.MAC, By: other}
		}
	}
	return true, nil
}

// checkNames keeps a new reservation from a name that resolves to another machine.
func (b Booking) checkNames(d *Definition) error {
	for _, r := range b.Wanted {
		if r.Hostname == "" || slices.ContainsFunc(b.Held, func(held Reservation) bool { return held.Hostname == r.Hostname }) {
			continue
		}
		for _, i := range d.items {
			if i.Section == SectionDNSHost && slices.Contains(strings.Fields(strings.ToLower(i.Name)), strings.ToLower(r.Hostname)) &&
				!slices.Contains(r.Addresses, i.IP) && !slices.Contains(b.Found[r.MAC], i.IP) {
				return &TakenError{MAC: r.MAC, By: i.Entry}
			}
		}
	}
	return nil
}

func (b Booking) holds(e Entry, d *Definition) bool {
	return slices.ContainsFunc(b.Held, func(r Reservation) bool { return b.owns(r, e, d) })
}

func (b Booking) owns(r Reservation, e Entry, d *Definition) bool {
	var ours bool
	switch {
	case e.Section == SectionDHCPHost && e.IP.Is4():
		ours = e.MAC == r.MAC && r.declaresFamilyOf(e.IP)
	case e.Section == SectionDHCPHost:
		ours = e.Name == r.Hostname && e.DUID == r.DUID && slices.Contains(r.Addresses, e.IP)
	case e.Section == SectionDNSHost && r.Hostname != "" && e.Name == r.Hostname:
		// Two domains can ask for one name at the same moment. The entry is then that of the one with the address.
		host := d.ReservedFor(e.IP)
		others := host.MAC != "" && host.MAC != r.MAC
		if r.declaresFamilyOf(e.IP) {
			ours = !others && slices.Contains(r.Addresses, e.IP)
		} else {
			ours = !others && slices.Contains([]string{"", r.MAC}, b.LeasedTo(e.IP))
		}
	}
	return ours && !slices.Contains(b.Declared, e)
}
