package networkxml

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const (
	subnet          = "subnets: [{cidr: 10.0.0.0/24}]"
	reservedOnly    = "subnets: [{cidr: 10.0.0.0/24, dhcp: {reservedOnly: true}}]"
	placeholderHost = "DHCP host 10.0.0.0 00:00:00:00:00:00"
)

// edited makes edits as libvirt would, and refuses those that it would.
func edited(t failer, d *Definition, edits ...Edit) *Definition {
	t.Helper()
	for _, edit := range edits {
		d = newDefinition(d.root.Copy())
		if edit.Remove {
			i := slices.IndexFunc(d.items, func(i item) bool { return i.Entry == edit.Entry })
			d.items[i].element.Parent().RemoveChild(d.items[i].element)
		} else if other, clashes := d.entries.clash(edit.Entry); clashes {
			t.Fatalf("adding %s clashes with %s", edit.Entry, other)
		} else {
			element, err := drift.Parse(edit.XML)
			must(t, err)
			if edit.Subnet < 0 {
				ensure(d.root, "dns").AddChild(element)
			} else {
				ensure(d.root.SelectElements("ip")[edit.Subnet], "dhcp").AddChild(element)
			}
		}
		d = newDefinition(d.root)
	}
	return d
}

func describeEdits(edits []Edit) []string {
	var words []string
	for _, edit := range edits {
		words = append(words, map[bool]string{true: "-", false: "+"}[edit.Remove]+edit.Entry.String())
	}
	return words
}

// running gives a network that was created from a spec and started, and on which a domain has reserved 10.0.0.4.
func running(t failer, forProvider string) (Network, State) {
	t.Helper()
	plan, err := render(t, forProvider).Plan(Network{}, nil)
	must(t, err)
	edits, err := booking(nil, web).Edits(plan.Merged)
	must(t, err)
	d := edited(t, plan.Merged, edits...)
	return Network{Stored: d, Live: d}, plan.State
}

func TestAChangeIsMadeLiveOrWaitsForARestart(t *testing.T) {
	const reserved, named, upper = "DHCP host 10.0.0.4 m1 web", "DNS host 10.0.0.4 web", "DHCP range 10.0.0.128 10.0.0.254"
	for name, tc := range map[string]struct {
		from, to               string
		edits, restart, stored []string
	}{
		"a new range comes before the old one goes": {
			from: subnet, to: "subnets: [{cidr: 10.0.0.0/24, dhcp: {ranges: [{start: 10.0.0.50, end: 10.0.0.60}]}}]",
			edits:  []string{"+DHCP range 10.0.0.50 10.0.0.60", "-" + upper},
			stored: []string{"DHCP range 10.0.0.50 10.0.0.60", reserved, named},
		},
		"a subnet that grows takes its reservations along": {
			from: subnet, to: "subnets: [{cidr: 10.0.0.0/23}]",
			restart: []string{"subnets"}, stored: []string{"DHCP range 10.0.1.0 10.0.1.254", reserved, named},
		},
		"DHCP that is turned off keeps no reservation": {
			from: subnet, to: "subnets: [{cidr: 10.0.0.0/24, dhcp: {enabled: false}}]",
			edits: []string{"-" + upper, "-" + reserved}, stored: []string{named},
		},
		"reservedOnly keeps DHCP on while the range goes": {
			from: subnet, to: reservedOnly,
			edits: []string{"+" + placeholderHost, "-" + upper}, stored: []string{placeholderHost, reserved, named},
		},
		"a range comes before reservedOnly goes": {
			from: reservedOnly, to: subnet,
			edits: []string{"+" + upper, "-" + placeholderHost}, stored: []string{upper, reserved, named},
		},
		"reservedOnly makes dnsmasq start serving DHCP": {
			from: "subnets: [{cidr: 10.0.0.0/24, dhcp: {enabled: false}}]", to: reservedOnly,
			edits:  []string{"+DHCP range 10.0.0.1 10.0.0.1", "+" + placeholderHost, "-DHCP range 10.0.0.1 10.0.0.1"},
			stored: []string{placeholderHost, named},
		},
		"a TFTP root waits": {
			from: subnet, to: "subnets: [{cidr: 10.0.0.0/24, dhcp: {boot: {tftpRoot: /srv/tftp}}}]",
			restart: []string{"subnets.dhcp.boot"}, stored: []string{upper, reserved, named},
		},
		"records wait while DNS is off": {
			from: subnet + ", dns: {enabled: false}", to: subnet + ", dns: {txt: [{name: a, value: b}]}",
			restart: []string{"dns.enabled"}, stored: []string{upper, reserved, "TXT record a"},
		},
		"the network's name for a reserved address replaces the domain's": {
			from: subnet, to: subnet + ", dns: {hosts: [{ip: 10.0.0.4, hostnames: [www]}]}",
			edits: []string{"-" + named, "+DNS host 10.0.0.4 www"}, stored: []string{upper, reserved, "DNS host 10.0.0.4 www"},
		},
		"every waiting field is named": {
			from: subnet, to: subnet + ", mode: route, mtu: 1400, dnsmasqOptions: [no-ping]",
			restart: []string{"dnsmasqOptions", "mode", "mtu"}, stored: []string{upper, reserved, named},
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, state := running(t, tc.from)
			plan, err := render(t, tc.to).Plan(network, &state)
			must(t, err)
			want(t, "edits", describeEdits(plan.Edits), tc.edits)
			want(t, "restart", plan.Restart, tc.restart)
			want(t, "stored", listed(plan.Merged), tc.stored)
		})
	}
}

func TestANetworkDoesNotTakeADomainsAddress(t *testing.T) {
	network, state := running(t, subnet)
	_, err := render(t, "subnets: [{cidr: 10.0.0.0/24, dhcp: {hosts: [{ip: 10.0.0.4, name: printer}]}}]").Plan(network, &state)
	wantError(t, err, "clashes with DHCP host 10.0.0.4 m1 web")
}

func TestAdoptionDoesNotReplaceASubnet(t *testing.T) {
	d := parse(t, "<forward/><ip address='10.0.0.1' prefix='23'/>")
	declared, err := tryRender(t, subnet, d.Inherit())
	must(t, err)
	_, err = declared.Plan(Network{Stored: d}, nil)
	wantError(t, err, "adopt it with 10.0.0.0/23")
}

func TestAdoptingAReservedOnlySubnetChangesOnlyWhatTheSpecAsks(t *testing.T) {
	const host, handMadeRange = "<host mac='m1' ip='10.0.0.4'/>", "<range start='10.0.0.50' end='10.0.0.60'/>"
	for _, tc := range []struct {
		dhcp, spec string
		pending    []string
	}{
		{host, subnet, nil},
		{host, reservedOnly, nil},
		{host, "subnets: [{cidr: 10.0.0.0/24, dhcp: {reservedOnly: false}}]", []string{"subnets.dhcp.ranges"}},
		{host + handMadeRange, reservedOnly, []string{"subnets.dhcp.ranges", "subnets.dhcp.reservedOnly"}},
	} {
		d := parse(t, "<forward/><ip address='10.0.0.1' prefix='24'><dhcp>"+tc.dhcp+"</dhcp></ip>")
		declared, err := tryRender(t, tc.spec, d.Inherit())
		must(t, err)
		plan, err := declared.Plan(Network{Stored: d, Live: d}, nil)
		must(t, err)
		want(t, tc.dhcp+" adopted as "+tc.spec, plan.Pending(Network{Stored: d, Live: d}), tc.pending)
	}
}

var anySpec = rapid.Custom(func(t *rapid.T) string {
	some := func(format string) string {
		var items []string
		values := rapid.Permutation([]int{1, 2, 3}).Draw(t, "values")
		for _, n := range rapid.SliceOfDistinct(rapid.IntRange(0, 2), rapid.ID).Draw(t, "entries") {
			items = append(items, fmt.Sprintf(format, n+1, values[n]))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	ranges := "leaseTime: " + rapid.SampledFrom([]string{"1h", "2h"}).Draw(t, "lease") + ", ranges: " + some("{start: 10.0.0.1%[1]d0, end: 10.0.0.1%[1]d%[2]d}")
	return "subnets: [{cidr: 10.0.0.0/24, dhcp: {" + rapid.SampledFrom([]string{ranges, ranges, "reservedOnly: true"}).Draw(t, "ranges") + ", hosts: " + some("{ip: 10.0.0.1%d, name: h%d}") + "}}]" +
		", dns: {hosts: " + some("{ip: 10.0.0.1%d, hostnames: [h%d]}") + ", txt: " + some("{name: t%d, value: v%d}") + "}"
})

func TestEntriesConvergeHoweverOftenAnUpdateIsCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		network, state := running(t, anySpec.Draw(t, "first"))
		update := func(declared *Declaration, cut bool) *Plan {
			plan, err := declared.Plan(network, &state)
			must(t, err)
			made := len(plan.Edits)
			if cut {
				made = rapid.IntRange(0, made).Draw(t, "edits made")
			}
			network, state = Network{Stored: plan.Merged, Live: edited(t, network.Live, plan.Edits[:made]...)}, plan.State
			return plan
		}
		for _, spec := range rapid.SliceOfN(anySpec, 0, 3).Draw(t, "interrupted") {
			update(render(t, spec), true)
		}
		last := render(t, anySpec.Draw(t, "last"))
		update(last, false)
		update(last, false)
		if plan := update(last, false); plan.Define || len(plan.Edits)+len(plan.Restart)+len(plan.State.Retired) > 0 {
			t.Fatalf("not settled: %+v", plan)
		}
		wanted := slices.Sorted(slices.Values(append(listed(last.Definition), "DHCP host 10.0.0.4 m1 web", "DNS host 10.0.0.4 web")))
		want(t, "stored", slices.Sorted(slices.Values(listed(network.Stored))), wanted)
		want(t, "differences of the running network", Differences(network.Stored, network.Live), nil)
	})
}

var web = Reservation{Network: "lan", MAC: "m1", Hostname: "web", Addresses: []netip.Addr{parseIP("10.0.0.4")}}

func booking(held []Reservation, wanted ...Reservation) Booking {
	return Booking{Held: held, Wanted: wanted, LeasedTo: func(ip netip.Addr) string { return map[string]string{"10.0.0.222": "m2"}[ip.String()] }}
}

func TestADomainChangesOnlyItsOwnEntries(t *testing.T) {
	const host, name = "<host mac='m1' name='web' ip='10.0.0.4'/>", "<host ip='10.0.0.4'><hostname>web</hostname></host>"
	held := []Reservation{web}
	moved, roaming := web, web
	moved.Addresses, roaming.Addresses = []netip.Addr{parseIP("10.0.0.5")}, nil
	follows := booking([]Reservation{roaming}, roaming)
	follows.Found = map[string][]netip.Addr{"m1": {parseIP("192.0.2.1"), parseIP("10.0.0.200"), parseIP("10.0.0.201")}}
	declaredByNetwork := booking(held)
	declaredByNetwork.Declared = []Entry{{Section: SectionDHCPHost, IP: web.Addresses[0], MAC: "m1", Name: "web"}}

	for title, tc := range map[string]struct {
		booking   Booking
		dhcp, dns string
		edits     []string
		taken     string
	}{
		"reserved already": {booking: booking(held, web), dhcp: host, dns: name},
		"moving": {
			booking: booking(held, moved), dhcp: host, dns: name,
			edits: []string{"-DHCP host 10.0.0.4 m1 web", "-DNS host 10.0.0.4 web", "+DHCP host 10.0.0.5 m1 web", "+DNS host 10.0.0.5 web"},
		},
		"a name follows the guest, and leaves a namesake alone": {
			booking: follows, dns: name + "<host ip='10.0.0.222'><hostname>web</hostname></host>",
			edits: []string{"-DNS host 10.0.0.4 web", "+DNS host 10.0.0.200 web"},
		},
		"the loser of a race releases nothing":         {booking: booking(held), dhcp: strings.Replace(host, "m1", "m2", 1), dns: name},
		"the network's own entry is not released":      {booking: declaredByNetwork, dhcp: host},
		"a hand-made reservation is not a name's":      {booking: booking([]Reservation{roaming}), dhcp: host},
		"an address that has other names keeps those":  {booking: booking(held, web), dhcp: host, dns: strings.Replace(name, ">web<", ">www<", 1)},
		"another MAC has the address":                  {booking: booking(held, web), dhcp: "<host mac='m2' ip='10.0.0.4'/>", taken: "DHCP host 10.0.0.4 m2"},
		"the MAC was given another address by hand":    {booking: booking(nil, moved), dhcp: "<host mac='m1' ip='10.0.0.4'/>", taken: "DHCP host 10.0.0.4 m1"},
		"the name resolves to another machine already": {booking: booking(nil, roaming), dns: name, taken: "DNS host 10.0.0.4 web"},
	} {
		t.Run(title, func(t *testing.T) {
			edits, err := tc.booking.Edits(parse(t, "<dns>"+tc.dns+"</dns><ip address='10.0.0.1' prefix='24'><dhcp><range start='10.0.0.128' end='10.0.0.254'/>"+tc.dhcp+"</dhcp></ip>"))
			if tc.taken != "" {
				wantError(t, err, tc.taken)
				return
			}
			must(t, err)
			want(t, "edits", describeEdits(edits), tc.edits)
		})
	}
}
