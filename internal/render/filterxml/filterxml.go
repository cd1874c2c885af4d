// Package filterxml renders the libvirt network filter of one interface, from its antiSpoof and its firewall.
//
// Each filter stands alone, since a host may lack libvirt's stock ones. It has two layers, and a packet must pass both:
// rules about frames, which see all that enters or leaves the guest, and rules about connections, which know replies.
package filterxml

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const namePrefix = "crossplane-"

// Name is the name of the filter of a domain's interface.
func Name(uuid, mac string) string {
	return namePrefix + uuid + "-" + strings.ReplaceAll(mac, ":", "")
}

// IsNameOf says whether a filter is the one that the provider makes for the interface with that MAC.
func IsNameOf(filter, mac string) bool {
	return strings.HasPrefix(filter, namePrefix) && strings.HasSuffix(filter, "-"+strings.ReplaceAll(mac, ":", ""))
}

// Input is all that a filter follows from.
type Input struct {
	Name, MAC string
	AntiSpoof bool
	// Own are the addresses that AntiSpoof lets the guest use.
	Own      []netip.Prefix
	Firewall *v1alpha1.Firewall
	// Routing matters only with a firewall.
	Routing Routing
}

// Routing is where libvirt's networks keep a guest from going through its host. libvirt lets an interface that has
// rules about connections skip those networks' rules, so its filter must repeat them.
type Routing struct {
	// Closed are the subnets of the host's other NAT and isolated networks.
	Closed []netip.Prefix
	// HostMAC is the host's MAC if the interface's own network is isolated, and Within are then that network's subnets.
	HostMAC string
	Within  []netip.Prefix
}

// HasRules says whether a firewall limits anything.
func HasRules(firewall *v1alpha1.Firewall) bool {
	return firewall != nil && (firewall.Ingress != nil || firewall.Egress != nil)
}

// Filter is a network filter.
type Filter struct {
	Name  string
	rules []rule
}

// Render gives an interface's filter. An error is about the firewall.
func Render(in Input) (*Filter, error) {
	var w firewall
	if HasRules(in.Firewall) {
		var err error
		if w, err = readFirewall(*in.Firewall); err != nil {
			return nil, err
		}
	}
	return &Filter{Name: in.Name, rules: slices.Concat(framesFromGuest(in), framesToGuest(in, w), w.connections())}, nil
}

// XML writes the filter. The UUID is that of the filter that it replaces, or empty.
func (f *Filter) XML(uuid string) string {
	root := etree.NewElement("filter")
	root.CreateAttr("name", f.Name)
	root.CreateAttr("chain", "root")
	if uuid != "" {
		root.CreateElement("uuid").SetText(uuid)
	}
	for _, r := range f.rules {
		root.AddChild(r.element())
	}
	return drift.Format(root)
}

// Is says whether a host's filter has exactly these rules. libvirt drops an attribute that it does not know, which widens a rule.
func (f *Filter) Is(xml string) bool {
	root, err := drift.Parse(xml)
	if err != nil || root.SelectAttrValue("chain", "root") != "root" || root.SelectElement("filterref") != nil {
		return false
	}
	return slices.EqualFunc(f.rules, root.SelectElements("rule"), func(r rule, stored *etree.Element) bool { return spell(r.element()) == spell(stored) })
}

// Admits says whether a host's filter names an IPv4 address as one of the guest's own.
func Admits(xml string, ip netip.Addr) bool {
	root, err := drift.Parse(xml)
	return err == nil && root.FindElement("rule[@action='accept']/arp[@arpsrcipaddr='"+ip.String()+"']") != nil
}

// spell writes an element in one way, whatever the order of its attributes and the form of its addresses.
func spell(e *etree.Element) string {
	var parts []string
	for _, a := range e.Attr {
		value := a.Value
		if ip, err := netip.ParseAddr(value); err == nil {
			value = ip.String()
		}
		parts = append(parts, a.Key+"="+value)
	}
	slices.Sort(parts)
	for _, child := range e.ChildElements() {
		parts = append(parts, spell(child))
	}
	return fmt.Sprint(e.Tag, parts)
}

// The actions and directions of rules. Out is from the guest.
const (
	accept, drop   = "accept", "drop"
	in, out, inOut = "in", "out", "inout"
)

// rule is one rule. libvirt sorts them by priority, and may reorder those of one priority.
type rule struct {
	priority          int
	action, direction string
	// protocol is the element that matches, and attributes are its names and values in turn.
	protocol   string
	attributes []string
	// stateless makes a rule about connections match single packets.
	stateless bool
}

func newRule(priority int, action, direction, protocol string, attributes ...string) rule {
	return rule{priority: priority, action: action, direction: direction, protocol: protocol, attributes: attributes}
}

func (r rule) with(attributes ...string) rule {
	r.attributes = slices.Concat(r.attributes, attributes)
	return r
}

// at narrows a rule to the addresses of one side: src, dst or arpsrc.
func (r rule) at(side string, prefix netip.Prefix) rule {
	if prefix.Bits() == 0 {
		return r
	}
	return r.with(side+"ipaddr", prefix.Masked().Addr().String(), side+"ipmask", strconv.Itoa(prefix.Bits()))
}

func (r rule) toPorts(ports portRange) rule {
	if ports.first == 0 {
		return r
	}
	return r.with("dstportstart", strconv.Itoa(ports.first), "dstportend", strconv.Itoa(ports.last))
}

func (r rule) element() *etree.Element {
	e := etree.NewElement("rule")
	e.CreateAttr("action", r.action)
	e.CreateAttr("direction", r.direction)
	e.CreateAttr("priority", strconv.Itoa(r.priority))
	if r.stateless {
		e.CreateAttr("statematch", "false")
	}
	match := e.CreateElement(r.protocol)
	for pair := range slices.Chunk(r.attributes, 2) {
		match.CreateAttr(pair[0], pair[1])
	}
	return e
}
