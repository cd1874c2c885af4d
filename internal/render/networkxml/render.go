// Package networkxml renders a Network, merges it into what libvirt holds, and plans the changes to single DHCP and DNS
// entries that a running network can take, both the Network's own and those that domains reserve.
package networkxml

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/xmlpatch"
)

const dnsmasqNamespace = "http://libvirt.org/schemas/network/dnsmasq/1.0"

// Declaration is the XML that a spec asks for.
type Declaration struct {
	*Definition
	// withoutDHCP are the subnets in which nobody's DHCP entries may stay.
	withoutDHCP []netip.Prefix
	inherited   *Inherited
	pools       []Pool
	// patches is a digest of the xmlPatches, and empty without any.
	patches string
}

// Render gives the network that a spec declares. For an adopted network, what it inherited stands in for the defaults.
func Render(name, uuid string, spec v1alpha1.NetworkParameters, inherited *Inherited) (*Declaration, error) {
	doc := etree.NewDocument()
	root := doc.CreateElement("network")
	root.CreateElement("name").SetText(name)
	root.CreateElement("uuid").SetText(uuid)
	renderLink(root, spec, inherited)
	renderDomain(root, spec, inherited)
	renderDNS(root, ptr.Deref(spec.DNS, v1alpha1.NetworkDNS{}))
	withoutDHCP, err := renderSubnets(root, spec.Subnets, inherited)
	if err != nil {
		return nil, err
	}
	for _, route := range spec.Routes {
		prefix, err := netip.ParsePrefix(string(route.CIDR))
		if err != nil {
			return nil, fmt.Errorf("routes: %w", err)
		}
		addElement(root, "route", "address", prefix.Addr().String(), "prefix", strconv.Itoa(prefix.Bits()), "gateway", canonical(route.Gateway))
	}
	for _, option := range spec.DnsmasqOptions {
		root.CreateAttr("xmlns:dnsmasq", dnsmasqNamespace)
		addElement(ensure(root, "dnsmasq:options"), "dnsmasq:option", "value", string(option))
	}
	if err := xmlpatch.Apply(doc, spec.XMLPatches); err != nil {
		return nil, err
	}
	declared := &Declaration{Definition: newDefinition(doc.Root()), withoutDHCP: withoutDHCP, inherited: inherited, patches: digest(spec.XMLPatches)}
	if declared.pools, err = readPools(spec.AddressPools); err != nil {
		return nil, err
	}
	return declared, declared.checkEntries()
}

func digest(patches []v1alpha1.XMLPatch) string {
	if len(patches) == 0 {
		return ""
	}
	var values []string
	for _, p := range patches {
		values = append(values, string(p.Op), p.Path, p.XML, ptr.Deref(p.Value, ""))
	}
	return drift.Digest(values...)
}

func renderLink(root *etree.Element, spec v1alpha1.NetworkParameters, inherited *Inherited) {
	mode := cmp.Or(spec.Mode, v1alpha1.NetworkNAT)
	if spec.Mode == "" && inherited != nil {
		mode = inherited.Mode
	}
	if mode == v1alpha1.NetworkMacvtap {
		// libvirt knows it as a bridge that has a device in place of a name.
		mode = v1alpha1.NetworkBridge
	}
	if mode != v1alpha1.NetworkIsolated {
		forward := addElement(root, "forward", "mode", string(mode), "dev", string(spec.ForwardDevice))
		if spec.ForwardDevice != "" {
			addElement(forward, "interface", "dev", string(spec.ForwardDevice))
		}
	}
	if spec.Bridge != "" {
		addElement(root, "bridge", "name", string(spec.Bridge))
	}
	if spec.MTU != nil {
		addElement(root, "mtu", "size", decimal(*spec.MTU))
	}
}

func renderDomain(root *etree.Element, spec v1alpha1.NetworkParameters, inherited *Inherited) {
	name, localOnly := string(spec.Domain), true
	if inherited != nil && inherited.Domain != "" {
		name, localOnly = cmp.Or(name, inherited.Domain), inherited.LocalOnly
	}
	if spec.DNS != nil {
		localOnly = ptr.Deref(spec.DNS.LocalOnly, localOnly)
	}
	if name != "" {
		addElement(root, "domain", "name", name, "localOnly", yesNo(localOnly))
	}
}

func renderDNS(root *etree.Element, spec v1alpha1.NetworkDNS) {
	dns := root.CreateElement("dns")
	if spec.Enabled != nil {
		dns.CreateAttr("enable", yesNo(*spec.Enabled))
	}
	for _, forwarder := range spec.Forwarders {
		addElement(dns, "forwarder", "domain", string(forwarder.Domain), "addr", canonical(forwarder.Address))
	}
	for _, host := range spec.Hosts {
		dns.AddChild(dnsHost(parseIP(host.IP), host.Hostnames...))
	}
	for _, srv := range spec.SRV {
		addElement(dns, "srv", "service", srv.Service, "protocol", srv.Protocol, "domain", string(srv.Domain), "target", string(srv.Target),
			"port", decimal(srv.Port), "priority", decimal(srv.Priority), "weight", decimal(srv.Weight))
	}
	for _, txt := range spec.TXT {
		addElement(dns, "txt", "name", string(txt.Name), "value", quoteForDnsmasq(txt.Value))
	}
	dropIfEmpty([]*etree.Element{dns})
}

func dnsHost[S ~string](ip netip.Addr, names ...S) *etree.Element {
	host := newElement("host", "ip", ip.String())
	for _, name := range names {
		host.CreateElement("hostname").SetText(string(name))
	}
	return host
}

func dhcpHost(ip netip.Addr, mac, duid, name string) *etree.Element {
	return newElement("host", "mac", strings.ToLower(mac), "id", strings.ToLower(duid), "name", name, "ip", ip.String())
}

var dnsmasqSyntax = regexp.MustCompile(`[,#"\\]|^ | $|  `)

// quoteForDnsmasq keeps a value one string. libvirt copies it into dnsmasq's configuration as it is,
// where a comma would split it and a hash would end it.
func quoteForDnsmasq(value string) string {
	if !dnsmasqSyntax.MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}
