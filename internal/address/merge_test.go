package address

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const (
	ours   = "52:54:00:00:00:01"
	theirs = "52:54:00:00:00:02"
)

var ip = netip.MustParseAddr

func seen(mac string, ips ...string) []Sighting {
	var sightings []Sighting
	for _, text := range ips {
		sightings = append(sightings, Sighting{mac, ip(text)})
	}
	return sightings
}

func leased(text string, expiry int64) Lease {
	return Lease{MAC: ours, IP: ip(text), Expiry: expiry}
}

func show(known Known) string {
	var words []string
	for _, a := range known.Addresses {
		words = append(words, a.IP.String()+"/"+string(a.Source))
	}
	return strings.Join(words, " ")
}

func TestAddressesFollowTheAnswersOverTime(t *testing.T) {
	type step struct {
		answers Answers
		want    string
	}
	first, second := leased("10.0.0.5", 100), leased("10.0.0.6", 200)
	for name, tc := range map[string]struct {
		nic   Interface
		steps []step
	}{
		"an agent brings loopback, link-local, IPv6 and IPv4 in turn": {steps: []step{
			{Answers{Agent: seen("00:00:00:00:00:00", "127.0.0.1", "::1")}, ""},
			{Answers{Agent: seen(ours, "169.254.1.1", "fe80::1")}, ""},
			{Answers{Agent: seen(ours, "fe80::1", "fd00::5")}, "fd00::5/Agent"},
			{Answers{Agent: seen(ours, "fd00::5", "10.0.0.5")}, "10.0.0.5/Agent fd00::5/Agent"},
		}},
		"a container bridge does not count": {steps: []step{
			{Answers{Agent: append(seen(theirs, "172.17.0.1"), seen(strings.ToUpper(ours), "10.0.0.5")...)}, "10.0.0.5/Agent"},
		}},
		"a lease of an earlier boot counts once it is renewed": {nic: Interface{Stale: []Lease{first}}, steps: []step{
			{Answers{Leases: []Lease{first}}, ""},
			{Answers{Leases: []Lease{leased("10.0.0.5", 101)}}, "10.0.0.5/Lease"},
		}},
		"an infinite lease always counts": {nic: Interface{Stale: []Lease{leased("10.0.0.5", 0)}}, steps: []step{
			{Answers{Leases: []Lease{leased("10.0.0.5", 0)}}, "10.0.0.5/Lease"},
		}},
		"the newest of two leases wins, back and forth": {steps: []step{
			{Answers{Leases: []Lease{first}}, "10.0.0.5/Lease"},
			{Answers{Leases: []Lease{first, second}}, "10.0.0.6/Lease"},
			{Answers{Leases: []Lease{leased("10.0.0.5", 300), second}}, "10.0.0.5/Lease"},
		}},
		"what the agent chose outlasts the agent, until there is a new lease": {steps: []step{
			{Answers{Leases: []Lease{first, second}, Agent: seen(ours, "10.0.0.5")}, "10.0.0.5/Agent"},
			{Answers{Leases: []Lease{first, second}}, "10.0.0.5/Agent"},
			{Answers{Leases: []Lease{leased("10.0.0.7", 300)}}, "10.0.0.7/Lease"},
		}},
		"a reboot takes nothing away, and a settled agent does": {steps: []step{
			{Answers{Agent: seen(ours, "10.0.0.5", "10.0.0.9", "fd00::5")}, "10.0.0.5/Agent 10.0.0.9/Agent fd00::5/Agent"},
			{Answers{}, "10.0.0.5/Agent 10.0.0.9/Agent fd00::5/Agent"},
			{Answers{Agent: seen(ours, "10.0.0.9")}, "10.0.0.5/Agent 10.0.0.9/Agent fd00::5/Agent"},
			{Answers{Agent: seen(ours, "10.0.0.9"), AgentSettled: true}, "10.0.0.9/Agent"},
		}},
		"the first address stays first": {steps: []step{
			{Answers{Agent: seen(ours, "10.0.0.9")}, "10.0.0.9/Agent"},
			{Answers{Agent: seen(ours, "10.0.0.2", "10.0.0.9")}, "10.0.0.9/Agent 10.0.0.2/Agent"},
		}},
		"a declared address comes first, and its lease needs no MAC": {nic: Interface{Declared: Parse("fd00::4")}, steps: []step{
			{Answers{Leases: []Lease{first, {IP: ip("fd00::4"), Expiry: 1}, {IP: ip("fd00::5"), Expiry: 2}}}, "fd00::4/Lease 10.0.0.5/Lease"},
		}},
		"a static address is taken on trust": {nic: Interface{Declared: Parse("10.0.0.4"), Static: Parse("10.0.0.4")}, steps: []step{
			{Answers{}, "10.0.0.4/Declared"},
			{Answers{Agent: seen(ours, "10.0.0.2", "10.0.0.4")}, "10.0.0.4/Declared 10.0.0.2/Agent"},
		}},
		"a static address goes while the agent reports another of its family": {nic: Interface{Declared: Parse("10.0.0.4"), Static: Parse("10.0.0.4")}, steps: []step{
			{Answers{Agent: seen(ours, "fd00::5")}, "10.0.0.4/Declared fd00::5/Agent"},
			{Answers{Agent: seen(ours, "10.0.0.2")}, "10.0.0.2/Agent fd00::5/Agent"},
			{Answers{}, "10.0.0.2/Agent fd00::5/Agent"},
			{Answers{Agent: seen(ours, "10.0.0.4"), AgentSettled: true}, "10.0.0.4/Declared"},
			{Answers{}, "10.0.0.4/Declared"},
		}},
		"an address that is leased on to another guest goes": {steps: []step{
			{Answers{Leases: []Lease{first}}, "10.0.0.5/Lease"},
			{Answers{}, "10.0.0.5/Lease"},
			{Answers{Leases: []Lease{{MAC: theirs, IP: first.IP, Expiry: 900}}}, ""},
		}},
		"ARP speaks only where nothing else has": {steps: []step{
			{Answers{ARP: seen(ours, "10.0.0.3")}, "10.0.0.3/ARP"},
			{Answers{ARP: seen(ours, "10.0.0.3"), Agent: seen(ours, "10.0.0.5")}, "10.0.0.5/Agent"},
			{Answers{ARP: seen(ours, "10.0.0.3")}, "10.0.0.5/Agent"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.nic.MAC = ours
			var known Known
			for i, step := range tc.steps {
				if known = Merge(tc.nic, known, step.answers); show(known) != step.want {
					t.Fatalf("step %d gives %q, want %q", i, show(known), step.want)
				}
			}
		})
	}
}

var (
	reachable = Parse("10.0.0.1", "10.0.0.2", "10.0.0.3", "192.0.2.1", "fd00::1", "2001:db8::1")
	anyIP     = rapid.SampledFrom(slices.Concat(reachable, Parse("127.0.0.1", "169.254.0.1", "0.0.0.0", "224.0.0.1", "::1", "fe80::1", "::")))
	anyMAC    = rapid.SampledFrom([]string{ours, ours, theirs, ""})

	anySightings = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Sighting { return Sighting{anyMAC.Draw(t, "mac"), anyIP.Draw(t, "ip")} }), 0, 6)
	anyLeases    = rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) Lease {
		return Lease{anyMAC.Draw(t, "mac"), anyIP.Draw(t, "ip"), rapid.Int64Range(0, 3).Draw(t, "expiry")}
	}), 0, 5, func(l Lease) netip.Addr { return l.IP })
	anyAnswers = rapid.Custom(func(t *rapid.T) Answers {
		return Answers{anySightings.Draw(t, "agent"), rapid.Bool().Draw(t, "settled"), anyLeases.Draw(t, "leases"), anySightings.Draw(t, "arp")}
	})
	anyHistory = rapid.SliceOfN(anyAnswers, 0, 4)
	plain      = Interface{MAC: ours}
)

func after(history []Answers) (known Known) {
	for _, answers := range history {
		known = Merge(plain, known, answers)
	}
	return known
}

func TestOnlyReachableAddressesOfTheOwnMACAreEverGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := anyHistory.Draw(t, "history")
		for _, a := range after(history).Addresses {
			told := slices.ContainsFunc(history, func(answers Answers) bool {
				return slices.Contains(slices.Concat(answers.Agent, answers.ARP), Sighting{ours, a.IP}) ||
					slices.ContainsFunc(answers.Leases, func(l Lease) bool { return l.MAC == ours && l.IP == a.IP })
			})
			if !told || !slices.Contains(reachable, a.IP) {
				t.Fatalf("gave %s", a.IP)
			}
		}
	})
}

func TestTheOrderOfAnswersDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, answers := after(anyHistory.Draw(t, "history")), anyAnswers.Draw(t, "answers")
		shuffled := Answers{
			rapid.Permutation(answers.Agent).Draw(t, "agent"), answers.AgentSettled,
			rapid.Permutation(answers.Leases).Draw(t, "leases"), rapid.Permutation(answers.ARP).Draw(t, "arp"),
		}
		if a, b := show(Merge(plain, before, answers)), show(Merge(plain, before, shuffled)); a != b {
			t.Fatalf("%q, but shuffled %q", a, b)
		}
	})
}

func TestAFailingSourceTakesNothingAway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answers := anyAnswers.Draw(t, "answers")
		known := Merge(plain, after(anyHistory.Draw(t, "history")), answers)
		if rapid.Bool().Draw(t, "the agent fails") {
			answers.Agent, answers.AgentSettled = nil, false
		}
		// A settled agent that lacks a family has contradicted it, unless a lease speaks for it.
		if rapid.Bool().Draw(t, "leases fail") && !answers.AgentSettled {
			answers.Leases = nil
		}
		if rapid.Bool().Draw(t, "ARP fails") {
			answers.ARP = nil
		}
		if diff := cmp.Diff(Strings(known.Addresses), Strings(Merge(plain, known, answers).Addresses)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAGuestCannotPublishWithoutBound(t *testing.T) {
	var flood []Sighting
	for next := ip("10.0.0.1"); len(flood) < 1000; next = next.Next() {
		flood = append(flood, Sighting{ours, next})
	}
	if got := len(Merge(plain, Known{}, Answers{Agent: flood}).Addresses); got != maxPerFamily {
		t.Fatalf("%d addresses, want %d", got, maxPerFamily)
	}
}

func TestLacksNamesWhatIsWaitedFor(t *testing.T) {
	for _, tc := range []struct {
		waitFor        v1alpha1.WaitFor
		declared, have []netip.Addr
		want           string
	}{
		{"None", nil, nil, ""},
		{"Any", nil, nil, "an address"},
		{"Any", nil, Parse("fd00::1"), ""},
		{"Any", Parse("10.0.0.4"), Parse("fd00::1"), "its reserved address 10.0.0.4"},
		{"IPv4", nil, Parse("fd00::1"), "an IPv4 address"},
		{"IPv4", Parse("10.0.0.4"), Parse("10.0.0.200"), "its reserved address 10.0.0.4"},
		{"IPv4", Parse("10.0.0.4", "fd00::4"), Parse("10.0.0.4"), ""},
		{"IPv6", nil, Parse("10.0.0.4"), "an IPv6 address"},
		{"DualStack", nil, nil, "an IPv4 address and an IPv6 address"},
		{"DualStack", nil, Parse("10.0.0.4", "fd00::1"), ""},
	} {
		if got := Lacks(tc.waitFor, tc.declared, from(v1alpha1.SourceAgent, tc.have...)); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}
