// Package address turns what the guest agent, DHCP and ARP say into the addresses of each interface,
// and those into the keys of a connection secret.
package address

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Bounds on what a guest can make the provider publish for one interface and family, and remember for one interface.
const (
	maxPerFamily = 24
	maxWeighed   = 1024
)

// Sighting is an address that the agent or the host's ARP table saw on a MAC.
type Sighting struct {
	MAC string
	IP  netip.Addr
}

// Lease is a DHCP lease. An IPv6 lease may have no MAC.
type Lease struct {
	MAC string     `json:"mac,omitempty"`
	IP  netip.Addr `json:"ip"`
	// Expiry is in Unix seconds, and moves on with every DHCP exchange. It is 0 for an infinite lease.
	Expiry int64 `json:"expiry"`
}

// Interface is what is declared of one interface.
type Interface struct {
	MAC      string
	Declared []netip.Addr
	// Static are those declared addresses that libvirt does not hand out. They are taken on trust, until the agent reports others instead.
	Static []netip.Addr
	// Stale are leases from before this boot.
	Stale []Lease
}

// Answers is what the sources say now. One that failed says nothing.
type Answers struct {
	Agent []Sighting
	// AgentSettled means that the guest has been up long enough for the agent's list to be complete.
	AgentSettled bool
	Leases       []Lease
	ARP          []Sighting
}

// Address is an address and how it was learned.
type Address struct {
	IP     netip.Addr
	Source v1alpha1.AddressSource
}

// Known is what has been learned of an interface since its domain started.
type Known struct {
	// Addresses has the preferred one first.
	Addresses []Address
	// Weighed are the addresses from leases and ARP that are no longer news, so cannot undo what the agent once said.
	Weighed []netip.Addr
}

// Merge gives what is known after new answers. Silence takes nothing away: only an answer that contradicts does.
func Merge(nic Interface, before Known, answers Answers) Known {
	after := Known{Weighed: slices.Clone(before.Weighed)}
	var trusted []netip.Addr
	for _, v6 := range []bool{false, true} {
		e := gather(nic, before, answers, v6)
		found := e.decide(slices.Contains(before.Weighed, e.lease))
		for _, ip := range append(e.arp, e.lease) {
			if ip.IsValid() && !slices.Contains(after.Weighed, ip) {
				after.Weighed = append(after.Weighed, ip)
			}
		}
		if !e.contradicts(nic.Static, before) {
			trusted = append(trusted, slices.DeleteFunc(slices.Clone(nic.Static), func(ip netip.Addr) bool { return !Usable(ip) || ip.Is6() != v6 })...)
		}
		found = slices.DeleteFunc(found, func(a Address) bool { return slices.Contains(nic.Static, a.IP) })
		sortByPreference(found, nic, before)
		after.Addresses = append(after.Addresses, found[:min(len(found), maxPerFamily)]...)
	}
	after.Addresses = append(after.Addresses, from(v1alpha1.SourceDeclared, trusted...)...)
	sortByPreference(after.Addresses, nic, before)
	after.Weighed = after.Weighed[max(0, len(after.Weighed)-maxWeighed):]
	return after
}

// Usable says whether another machine could reach an address: it is not loopback, link-local, multicast or all zeros.
func Usable(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.Is4In6() && ip.Zone() == ""
}

// Holds says whether a lease is this interface's.
func (nic Interface) Holds(lease Lease) bool {
	if lease.MAC == "" {
		return slices.Contains(nic.Declared, lease.IP)
	}
	return strings.EqualFold(lease.MAC, nic.MAC)
}

// evidence is all that bears on one family of one interface.
type evidence struct {
	previous   []Address
	agent, arp []netip.Addr
	// lease is the newest of this boot, if there is one.
	lease netip.Addr
	// complete means that the agent lists every address there is.
	complete bool
}

func gather(nic Interface, before Known, answers Answers, v6 bool) evidence {
	wanted := func(ip netip.Addr) bool { return Usable(ip) && ip.Is6() == v6 }
	seen := func(sightings []Sighting) (ips []netip.Addr) {
		for _, s := range sightings {
			if strings.EqualFold(s.MAC, nic.MAC) && wanted(s.IP) {
				ips = append(ips, s.IP)
			}
		}
		slices.SortFunc(ips, netip.Addr.Compare)
		return slices.Compact(ips)
	}
	e := evidence{agent: seen(answers.Agent), arp: seen(answers.ARP), complete: answers.AgentSettled}

	var newest Lease
	for _, lease := range answers.Leases {
		// An infinite lease never moves, so one of this boot cannot be told from an older one.
		stale := lease.Expiry != 0 && slices.Contains(nic.Stale, lease)
		if !nic.Holds(lease) || !wanted(lease.IP) || stale {
			continue
		}
		if !newest.IP.IsValid() || cmp.Or(cmp.Compare(lease.Expiry, newest.Expiry), newest.IP.Compare(lease.IP)) > 0 {
			newest = lease
		}
	}
	e.lease = newest.IP

	for _, a := range before.Addresses {
		passedOn := a.Source == v1alpha1.SourceLease &&
			slices.ContainsFunc(answers.Leases, func(l Lease) bool { return l.IP == a.IP && l.MAC != "" && !nic.Holds(l) })
		if wanted(a.IP) && a.Source != v1alpha1.SourceDeclared && !passedOn {
			e.previous = append(e.previous, a)
		}
	}
	e.arp = slices.DeleteFunc(e.arp, func(ip netip.Addr) bool { return slices.Contains(before.Weighed, ip) && indexOf(e.previous, ip) < 0 })
	return e
}

// contradicts says whether the agent's last word is that the guest has addresses of this family, and no static one among them.
func (e evidence) contradicts(static []netip.Addr, before Known) bool {
	isStatic := func(ip netip.Addr) bool { return slices.Contains(static, ip) }
	if len(e.agent) > 0 {
		return !slices.ContainsFunc(e.agent, isStatic)
	}
	return slices.ContainsFunc(e.previous, func(a Address) bool {
		trusted := slices.ContainsFunc(before.Addresses, func(b Address) bool { return isStatic(b.IP) && b.IP.Is4() == a.IP.Is4() })
		return a.Source == v1alpha1.SourceAgent && !trusted && !e.complete
	})
}

func (e evidence) decide(leaseWeighed bool) []Address {
	isNew := func(ip netip.Addr) bool { return indexOf(e.previous, ip) < 0 }
	cameFrom := func(source v1alpha1.AddressSource) bool {
		return slices.ContainsFunc(e.previous, func(a Address) bool { return a.Source == source })
	}
	var found []Address
	switch {
	// While a guest boots, its agent lists only some of the addresses that it will have again.
	case len(e.agent) > 0 && (e.complete || slices.ContainsFunc(e.agent, isNew)):
		found = from(v1alpha1.SourceAgent, e.agent...)
	case len(e.agent) == 0 && e.lease.IsValid() && isNew(e.lease) &&
		(len(e.previous) == 0 || e.complete || !leaseWeighed || cameFrom(v1alpha1.SourceLease)):
		found = from(v1alpha1.SourceLease, e.lease)
	case e.complete && e.lease.IsValid():
		found = from(v1alpha1.SourceLease, e.lease)
	case e.complete:
		// The guest says that it has none.
	case slices.ContainsFunc(e.arp, isNew) && !e.lease.IsValid() && len(e.agent) == 0 && (len(e.previous) == 0 || cameFrom(v1alpha1.SourceARP)):
		found = from(v1alpha1.SourceARP, e.arp...)
	default:
		found = e.previous
	}
	for i, a := range found {
		if a.IP == e.lease {
			found[i].Source = v1alpha1.SourceLease
		} else if a.Source == v1alpha1.SourceLease && e.lease.IsValid() {
			// It outlasts a newer lease only on the agent's word.
			found[i].Source = v1alpha1.SourceAgent
		}
	}
	return found
}

func from(source v1alpha1.AddressSource, ips ...netip.Addr) []Address {
	addresses := make([]Address, len(ips))
	for i, ip := range ips {
		addresses[i] = Address{ip, source}
	}
	return addresses
}

func indexOf(addresses []Address, ip netip.Addr) int {
	return slices.IndexFunc(addresses, func(a Address) bool { return a.IP == ip })
}

// sortByPreference puts declared addresses first, IPv4 before IPv6, and then keeps the order there was.
func sortByPreference(addresses []Address, nic Interface, before Known) {
	slices.SortFunc(addresses, func(a, b Address) int {
		declaredA, declaredB := slices.Index(nic.Declared, a.IP), slices.Index(nic.Declared, b.IP)
		knownA, knownB := indexOf(before.Addresses, a.IP), indexOf(before.Addresses, b.IP)
		return cmp.Or(
			prefer(declaredA >= 0, declaredB >= 0),
			prefer(a.IP.Is4(), b.IP.Is4()),
			cmp.Compare(declaredA, declaredB),
			prefer(knownA >= 0, knownB >= 0),
			cmp.Compare(knownA, knownB),
			prefer(a.Source == v1alpha1.SourceLease, b.Source == v1alpha1.SourceLease),
			a.IP.Compare(b.IP),
		)
	})
}

func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// IPs gives the addresses without their sources.
func IPs(addresses []Address) []netip.Addr {
	var found []netip.Addr
	for _, a := range addresses {
		found = append(found, a.IP)
	}
	return found
}
