package filterxml

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const testMAC = "52:54:00:12:34:56"

// frame is a frame by the attributes that rules match it with. Its addresses are under srcipaddr, dstipaddr and arpsrcipaddr.
type frame struct {
	direction, protocol string
	values              map[string]string
}

func newFrame(direction, protocol, values string) frame {
	f := frame{direction, protocol, map[string]string{"srcmacaddr": testMAC, "arpsrcmacaddr": testMAC, "protocolid": protocol}}
	for pair := range strings.FieldsSeq(values) {
		key, value, _ := strings.Cut(pair, "=")
		f.values[key] = value
	}
	return f
}

func (r rule) matches(f frame) bool {
	if r.direction != f.direction || r.protocol != f.protocol && r.protocol != "mac" {
		return false
	}
	wanted := map[string]string{}
	for pair := range slices.Chunk(r.attributes, 2) {
		wanted[pair[0]] = pair[1]
	}
	number := func(text string) int {
		n, _ := strconv.Atoi(text)
		return n
	}
	for key, want := range wanted {
		got := f.values[key]
		var ok bool
		switch {
		case key == "match", strings.HasSuffix(key, "mask"), key == "dstportend":
			continue
		case strings.HasSuffix(key, "ipaddr"):
			ip, _ := netip.ParseAddr(got)
			ok = netip.MustParsePrefix(want + "/" + wanted[strings.TrimSuffix(key, "addr")+"mask"]).Contains(ip)
		case key == "dstportstart":
			ok = number(want) <= number(got) && number(got) <= max(number(want), number(wanted["dstportend"]))
		default:
			ok = got == want
		}
		if ok == (wanted["match"] == "no") {
			return false
		}
	}
	return true
}

// verdict is what the rules about frames do with one. It fails if that depends on the order of rules of one priority.
func verdict(t *testing.T, filter *Filter, f frame) string {
	t.Helper()
	first := rule{priority: 1000}
	for _, r := range filter.rules {
		if r.matches(f) && r.priority < first.priority {
			first = r
		}
	}
	if slices.ContainsFunc(filter.rules, func(r rule) bool { return r.matches(f) && r.priority == first.priority && r.action != first.action }) {
		t.Errorf("%v is both accepted and dropped", f)
	}
	return first.action
}

func TestFrames(t *testing.T) {
	own := []netip.Prefix{netip.MustParsePrefix("10.0.0.5/32"), netip.MustParsePrefix("fd00::5/128")}
	dns := &v1alpha1.Firewall{Ingress: &[]v1alpha1.FirewallRule{{Protocol: "udp", Ports: []v1alpha1.PortRange{"53"}, CIDRs: []v1alpha1.AddressRange{"10.0.0.0/8", "fd00::/8"}}}}
	dual, only4, walled := Input{AntiSpoof: true, Own: own}, Input{AntiSpoof: true, Own: own[:1]}, Input{Firewall: dns}
	both := Input{AntiSpoof: true, Own: own, Firewall: dns, Routing: Routing{HostMAC: "host", Within: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}}}
	for name, c := range map[string]struct {
		in    Input
		frame frame
		want  string
	}{
		"its address":               {dual, newFrame(out, "ip", "srcipaddr=10.0.0.5"), accept},
		"another address":           {dual, newFrame(out, "ip", "srcipaddr=10.0.0.6"), drop},
		"another MAC":               {dual, newFrame(out, "ip", "srcipaddr=10.0.0.5 srcmacaddr=other"), drop},
		"ARP for another address":   {dual, newFrame(out, "arp", "arpsrcipaddr=10.0.0.6"), drop},
		"ARP with another MAC":      {dual, newFrame(out, "arp", "arpsrcipaddr=10.0.0.5 arpsrcmacaddr=other"), drop},
		"asking DHCP":               {dual, newFrame(out, "ip", "srcipaddr=0.0.0.0 protocol=udp srcportstart=68 dstportstart=67"), accept},
		"serving DHCP":              {dual, newFrame(out, "ip", "srcipaddr=10.0.0.5 protocol=udp srcportstart=1 dstportstart=68"), drop},
		"serving DHCPv6":            {dual, newFrame(out, "ipv6", "srcipaddr=fd00::5 protocol=udp dstportstart=546"), drop},
		"advertising routes":        {dual, newFrame(out, "ipv6", "srcipaddr=fe80::5054:ff:fe12:3456 protocol=icmpv6 type=134"), drop},
		"its link-local address":    {dual, newFrame(out, "ipv6", "srcipaddr=fe80::5054:ff:fe12:3456"), accept},
		"the router's":              {dual, newFrame(out, "ipv6", "srcipaddr=fe80::1"), drop},
		"checking an address":       {dual, newFrame(out, "ipv6", "srcipaddr=:: dstipaddr=ff02::1:ff00:5 protocol=icmpv6 type=135"), accept},
		"advertising from nowhere":  {dual, newFrame(out, "ipv6", "srcipaddr=:: dstipaddr=ff02::1 protocol=icmpv6 type=136"), drop},
		"another's packet":          {dual, newFrame(in, "ipv6", "dstipaddr=fd00::6"), drop},
		"IPv6 without an address":   {only4, newFrame(out, "ipv6", "srcipaddr=fe80::5054:ff:fe12:3456"), drop},
		"a VLAN tag":                {dual, newFrame(out, "vlan", ""), drop},
		"a VLAN tag past firewalls": {walled, newFrame(in, "vlan", ""), drop},
		"listed UDP":                {walled, newFrame(in, "ip", "protocol=udp srcipaddr=10.9.9.9 dstportstart=53"), accept},
		"UDP from elsewhere":        {walled, newFrame(in, "ip", "protocol=udp srcipaddr=11.9.9.9 dstportstart=53"), drop},
		"a UDP reply":               {walled, newFrame(in, "ipv6", "protocol=udp dstportstart=40000"), accept},
		"listed UDP for another":    {both, newFrame(in, "ipv6", "protocol=udp srcipaddr=fd00::9 dstipaddr=fd00::6 dstportstart=53"), drop},
		"isolated, to the host":     {both, newFrame(out, "ip", "srcipaddr=10.0.0.5 dstipaddr=10.0.0.1 dstmacaddr=host"), accept},
		"isolated, through it":      {both, newFrame(out, "ip", "srcipaddr=10.0.0.5 dstipaddr=10.1.0.1 dstmacaddr=host"), drop},
		"isolated, through a guest": {both, newFrame(out, "ip", "srcipaddr=10.0.0.5 dstipaddr=10.1.0.1 dstmacaddr=router"), accept},
	} {
		c.in.MAC = testMAC
		filter, err := Render(c.in)
		if err != nil {
			t.Fatal(err)
		}
		if got := verdict(t, filter, c.frame); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAFilterIsNotOneWithOtherRules(t *testing.T) {
	filter, err := Render(Input{Name: "f", MAC: testMAC, Firewall: &v1alpha1.Firewall{Ingress: &[]v1alpha1.FirewallRule{{Protocol: "tcp", Ports: []v1alpha1.PortRange{"22"}}}}})
	if err != nil || !filter.Is(filter.XML("uuid")) {
		t.Fatalf("it is not itself: %v", err)
	}
	for old, edit := range map[string]string{"dstportstart": "dstport", "</filter>": `<filterref filter="open"/></filter>`, "root": "arp", filter.XML(""): ""} {
		if filter.Is(strings.Replace(filter.XML(""), old, edit, 1)) {
			t.Errorf("%.40q in place of %.40q goes unseen", edit, old)
		}
	}
}

func TestTooLargeAFirewallIsRefused(t *testing.T) {
	large := v1alpha1.FirewallRule{Protocol: "tcp", Ports: slices.Repeat([]v1alpha1.PortRange{"22"}, 16)}
	if _, err := Render(Input{Firewall: &v1alpha1.Firewall{Ingress: new(slices.Repeat([]v1alpha1.FirewallRule{large}, 9))}}); err == nil || !strings.Contains(err.Error(), "256 is the most") {
		t.Errorf("got %v", err)
	}
}
