package filterxml

import (
	"net/netip"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
)

var (
	anyIPv4, anyIPv6 = netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")
	noIPv4, noIPv6   = netip.MustParsePrefix("0.0.0.0/32"), netip.MustParsePrefix("::/128")
	linkLocal        = netip.MustParsePrefix("fe80::/64")
	multicast        = netip.MustParsePrefix("ff00::/8")
)

// belowClientPorts are the ports from which Linux and Windows open no connection, unless a program asks for one.
var belowClientPorts = portRange{1, 32767}

func frameProtocol(prefix netip.Prefix) string {
	if prefix.Addr().Is4() {
		return "ip"
	}
	return "ipv6"
}

// addresses are those that the guest may use. A guest with no IPv6 address gets no link-local one either, and so no say
// in neighbour discovery. Any other has only the one that follows from its MAC, since a router's is link-local too.
func (i Input) addresses() []netip.Prefix {
	switch {
	case !i.AntiSpoof:
		return []netip.Prefix{anyIPv4, anyIPv6}
	case slices.ContainsFunc(i.Own, func(p netip.Prefix) bool { return p.Addr().Is6() }):
		return append(slices.Clone(i.Own), address.Single(address.FromMAC(linkLocal, i.MAC)))
	default:
		return i.Own
	}
}

// framesFromGuest admits only IP and ARP: a frame with a VLAN tag would pass the rules about connections unseen.
func framesFromGuest(i Input) (rules []rule) {
	arp := newRule(500, accept, out, "arp")
	if i.AntiSpoof {
		arp = arp.with("arpsrcmacaddr", i.MAC)
		rules = append(rules,
			newRule(100, drop, out, "mac", "match", "no", "srcmacaddr", i.MAC),
			// These are the answers of DHCP servers, router advertisements and redirects.
			newRule(100, drop, out, "ip", "protocol", "udp", "srcportstart", "67"),
			newRule(100, drop, out, "ip", "protocol", "udp", "dstportstart", "68"),
			newRule(100, drop, out, "ipv6", "protocol", "udp", "dstportstart", "546"),
			newRule(100, drop, out, "ipv6", "protocol", "icmpv6", "type", "134"),
			newRule(100, drop, out, "ipv6", "protocol", "icmpv6", "type", "137"),
			// A guest that has no address yet asks for one, and checks that nobody else has it.
			newRule(500, accept, out, "ip", "protocol", "udp", "srcportstart", "68", "dstportstart", "67").at("src", noIPv4),
			arp.at("arpsrc", noIPv4))
		if slices.ContainsFunc(i.Own, func(p netip.Prefix) bool { return p.Addr().Is6() }) {
			for _, kind := range []string{"133", "135", "143"} {
				rules = append(rules, newRule(500, accept, out, "ipv6", "protocol", "icmpv6", "type", kind).at("src", noIPv6))
			}
		}
	}
	if HasRules(i.Firewall) {
		rules = append(rules, i.Routing.frames(i.addresses())...)
	}
	for _, own := range i.addresses() {
		if rules = append(rules, newRule(500, accept, out, frameProtocol(own)).at("src", own)); own.Addr().Is4() {
			rules = append(rules, arp.at("arpsrc", own))
		}
	}
	// QEMU announces a guest that has moved by RARP.
	return append(rules, newRule(500, accept, out, "mac", "protocolid", "rarp"), newRule(900, drop, out, "mac"))
}

func (r Routing) frames(sources []netip.Prefix) (rules []rule) {
	for _, closed := range r.Closed {
		rules = append(rules, newRule(200, drop, out, frameProtocol(closed)).at("dst", closed))
	}
	if r.HostMAC == "" {
		return rules
	}
	for _, subnet := range append(slices.Clone(r.Within), linkLocal) {
		for _, source := range sources {
			if frameProtocol(source) == frameProtocol(subnet) {
				rules = append(rules, newRule(300, accept, out, frameProtocol(subnet)).at("src", source).at("dst", subnet))
			}
		}
	}
	return append(rules, newRule(400, drop, out, "ip", "dstmacaddr", r.HostMAC), newRule(400, drop, out, "ipv6", "dstmacaddr", r.HostMAC))
}

// framesToGuest gives the guest only the IPv6 packets for its own addresses. No rule can tell for which address a
// neighbour advertisement is, so a guest can draw another's packets to its MAC, but it never gets them.
func framesToGuest(i Input, w firewall) (rules []rule) {
	destinations := []netip.Prefix{anyIPv4, anyIPv6}
	if i.AntiSpoof {
		destinations = append(slices.DeleteFunc(slices.Clone(i.addresses()), func(p netip.Prefix) bool { return p.Addr().Is4() }), multicast, anyIPv4)
	}
	for _, to := range destinations {
		rules = append(rules, newRule(500, accept, in, frameProtocol(to)).at("dst", to))
		if w.closesUDP() {
			rules = append(rules, w.openUDP(to)...)
		}
	}
	// The rules about connections do not see what the host sends or routes to the guest. They stop the guest's answer,
	// which is enough for TCP. A UDP service would still get its packet.
	if w.closesUDP() {
		for _, protocol := range []string{"ip", "ipv6"} {
			rules = append(rules, newRule(400, drop, in, protocol, "protocol", "udp").toPorts(belowClientPorts))
		}
	}
	return append(rules, newRule(500, accept, in, "arp"), newRule(900, drop, in, "mac"))
}

func (w firewall) closesUDP() bool {
	return w.active && !slices.Equal(w.ingress, everything)
}

// openUDP admits the listed UDP ports, and the answers of DHCP and NTP, whose clients have fixed ports.
func (w firewall) openUDP(to netip.Prefix) []rule {
	udp := newRule(300, accept, in, frameProtocol(to), "protocol", "udp").at("dst", to)
	rules := []rule{udp.with("srcportstart", "123", "dstportstart", "123"), udp.with("srcportstart", "547", "dstportstart", "546")}
	if to.Addr().Is4() {
		rules[1] = udp.with("srcportstart", "67", "dstportstart", "68")
	}
	for _, o := range w.ingress {
		if (o.protocol == "" || o.protocol == "udp") && frameProtocol(o.peer) == frameProtocol(to) {
			rules = append(rules, udp.at("src", o.peer).toPorts(o.ports))
		}
	}
	return rules
}
