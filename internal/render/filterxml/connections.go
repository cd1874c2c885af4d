package filterxml

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// maxOpenings bounds a firewall. libvirt runs a program for each rule, three times, while it holds up all other filters.
const maxOpenings = 256

// portRange is zero for every port.
type portRange struct{ first, last int }

// opening is one protocol, one range of ports and one range of addresses that a firewall admits.
type opening struct {
	// protocol is empty for every one.
	protocol v1alpha1.Protocol
	ports    portRange
	peer     netip.Prefix
}

var everything = []opening{{peer: anyIPv4}, {peer: anyIPv6}}

// firewall is a Firewall with its lists multiplied out.
type firewall struct {
	active          bool
	ingress, egress []opening
}

func readFirewall(spec v1alpha1.Firewall) (w firewall, err error) {
	w.active = true
	if w.ingress, err = readOpenings(spec.Ingress); err != nil {
		return w, fmt.Errorf("ingress: %w", err)
	}
	if w.egress, err = readOpenings(spec.Egress); err != nil {
		return w, fmt.Errorf("egress: %w", err)
	}
	if n := len(w.ingress) + len(w.egress); n > maxOpenings {
		return w, fmt.Errorf("it has %d pairs of ports and cidrs, and %d is the most; join them into ranges", n, maxOpenings)
	}
	return w, nil
}

func readOpenings(rules *[]v1alpha1.FirewallRule) (openings []opening, err error) {
	if rules == nil {
		return everything, nil
	}
	for _, r := range *rules {
		peers, err := Prefixes(r.CIDRs)
		if err != nil {
			return nil, err
		}
		if len(peers) == 0 {
			peers = []netip.Prefix{anyIPv4, anyIPv6}
		}
		ranges := make([]portRange, max(1, len(r.Ports)))
		for i, text := range r.Ports {
			if ranges[i], err = readPorts(text); err != nil {
				return nil, err
			}
		}
		for _, peer := range peers {
			for _, ports := range ranges {
				openings = append(openings, opening{r.Protocol, ports, peer})
			}
		}
	}
	return openings, nil
}

// Prefixes reads ranges of addresses.
func Prefixes(ranges []v1alpha1.AddressRange) (prefixes []netip.Prefix, err error) {
	for _, text := range ranges {
		prefix, err := netip.ParsePrefix(string(text))
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return prefixes, nil
}

func readPorts(text v1alpha1.PortRange) (portRange, error) {
	from, to, _ := strings.Cut(string(text), "-")
	first, errFirst := strconv.Atoi(from)
	last, errLast := strconv.Atoi(cmp.Or(to, from))
	if errFirst != nil || errLast != nil || first < 1 || first > last {
		return portRange{}, fmt.Errorf("%q is no range of ports; write the lower port first, such as \"8000-8100\"", text)
	}
	return portRange{first, last}, nil
}

// element is the one that matches the opening's connections. Each is for one family, <all/> too.
func (o opening) element() string {
	switch protocol := cmp.Or(string(o.protocol), "all"); {
	case o.peer.Addr().Is4():
		return protocol
	case o.protocol == v1alpha1.ProtocolICMP:
		return "icmpv6"
	default:
		return protocol + "-ipv6"
	}
}

// neighbourTypes are the ICMPv6 messages without which a guest has no IPv6: multicast groups, routers and neighbours.
var neighbourTypes = []string{"130", "131", "133", "134", "135", "136", "143"}

// connections gives the rules that know replies. For each that accepts, libvirt adds the one for the way back.
func (w firewall) connections() (rules []rule) {
	if !w.active {
		return nil
	}
	// DHCP answers from another address than the one that was asked, and neighbour discovery has no connections.
	rules = []rule{
		newRule(500, accept, out, "udp", "srcportstart", "68", "dstportstart", "67"),
		newRule(500, accept, out, "udp-ipv6", "srcportstart", "546", "dstportstart", "547"),
	}
	for _, kind := range neighbourTypes {
		rules = append(rules, newRule(500, accept, in, "icmpv6", "type", kind), newRule(500, accept, out, "icmpv6", "type", kind))
	}
	for i := range rules {
		rules[i].stateless = true
	}
	// Errors about an admitted connection, such as that a packet is too large, count as its replies.
	rules = append(rules, newRule(500, accept, inOut, "icmp", "state", "RELATED"), newRule(500, accept, inOut, "icmpv6", "state", "RELATED"))
	for _, o := range w.ingress {
		rules = append(rules, newRule(500, accept, in, o.element()).at("src", o.peer).toPorts(o.ports))
	}
	for _, o := range w.egress {
		rules = append(rules, newRule(500, accept, out, o.element()).at("dst", o.peer).toPorts(o.ports))
	}
	return append(rules, newRule(900, drop, inOut, "all"), newRule(900, drop, inOut, "all-ipv6"))
}
