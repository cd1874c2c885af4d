package drift_test

import (
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

var schema = drift.Schema{
	"/d/disk":    {Key: drift.By("@dev"), Derived: map[string][]string{"@bus": {"address", "@queues"}}},
	"/d/sound":   {Repeats: true},
	"/d/boot":    {Ordered: true},
	"/d/memory":  {Keep: true},
	"/d/display": {Secret: []string{"passwd"}},
}

func parse(t interface{ Fatal(...any) }, body string) *etree.Element {
	root, err := drift.Parse("<d>" + body + "</d>")
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestMerge(t *testing.T) {
	for name, tc := range map[string]struct{ last, declared, observed, want, changes string }{
		"what libvirt fills in is no drift": {
			last: `<cpu mode='a'/>`, declared: `<cpu mode='a'/>`, observed: `<cpu mode='a' check='no'><x/></cpu><pm/>`,
			want: `<cpu mode='a' check='no'><x/></cpu><pm/>`,
		},
		"a declared value is put back": {
			last: `<cpu mode='a'>1</cpu>`, declared: `<cpu mode='a'>1</cpu>`, observed: `<cpu mode='b'>2</cpu>`,
			want: `<cpu mode='a'>1</cpu>`, changes: "set /d/cpu/@mode, set /d/cpu",
		},
		"an attribute that is no longer declared goes": {
			last: `<disk dev='a' cache='no'/>`, declared: `<disk dev='a'/>`, observed: `<disk dev='a' cache='no' io='x'/>`,
			want: `<disk dev='a' io='x'/>`, changes: "remove /d/disk[a]/@cache",
		},
		"a keyed element goes whole, and a foreign one stays": {
			last: `<disk dev='a'/>`, declared: `<disk dev='c'/>`, observed: `<disk dev='a'><address/></disk><disk dev='b'/>`,
			want: `<disk dev='b'/><disk dev='c'/>`, changes: "add /d/disk[c], remove /d/disk[a]",
		},
		"order does not matter": {
			last: `<disk dev='a'/><disk dev='b'/>`, declared: `<disk dev='b'/><disk dev='a'/>`, observed: `<disk dev='a'/><disk dev='b'/>`,
			want: `<disk dev='a'/><disk dev='b'/>`,
		},
		"unless the list is ordered": {
			last: `<boot n='1'/><boot n='2'/>`, declared: `<boot n='2'/><boot n='1'/>`, observed: `<boot n='1'/><boot n='2'/>`,
			want: `<boot n='2'/><boot n='1'/>`, changes: "set /d/boot",
		},
		"a container stays for a foreign child": {
			last: `<tune><pin/></tune>`, observed: `<tune><pin/><shares/></tune>`,
			want: `<tune><shares/></tune>`, changes: "remove /d/tune/pin",
		},
		"and goes without one": {
			last: `<tune><pin/></tune>`, observed: `<tune mode='filled'><pin/></tune>`, changes: "remove /d/tune",
		},
		"a kept element stays": {last: `<memory>1</memory>`, observed: `<memory>1</memory>`, want: `<memory>1</memory>`},
		"what was derived from a changed part is dropped": {
			last: `<disk dev='a' bus='x'/>`, declared: `<disk dev='a' bus='y'/>`, observed: `<disk dev='a' bus='x' queues='2'><address/><alias/></disk>`,
			want: `<disk dev='a' bus='y'><alias/></disk>`, changes: "set /d/disk[a]/@bus",
		},
		"a repeating element is added beside a foreign one": {
			declared: `<sound model='new'/>`, observed: `<sound model='own'/>`,
			want: `<sound model='own'/><sound model='new'/>`, changes: "add /d/sound",
		},
		"and is told from it when it changes": {
			last: `<sound model='a' n='1'/>`, declared: `<sound model='a' n='2'/>`, observed: `<sound model='own' n='1'/><sound model='a' n='1' slot='3'/>`,
			want: `<sound model='own' n='1'/><sound model='a' n='2' slot='3'/>`, changes: "set /d/sound/@n",
		},
		"an element whose key libvirt fills in is found by its content": {
			last: `<disk file='f'/>`, observed: `<disk dev='a' file='own'/><disk dev='b' file='f'/>`,
			want: `<disk dev='a' file='own'/>`, changes: "remove /d/disk[]",
		},
		"elements of another namespace are others": {
			declared: `<q:arg xmlns:q='q'/>`, observed: `<arg/>`, want: `<arg/><q:arg xmlns:q='q'/>`, changes: "add /d/q:arg",
		},
	} {
		t.Run(name, func(t *testing.T) {
			observed := parse(t, tc.observed)
			result, err := schema.Merge(schema.Declare(parse(t, tc.last)), parse(t, tc.declared), observed)
			if err != nil {
				t.Fatal(err)
			}
			var changes []string
			for _, change := range result.Changes {
				changes = append(changes, string(change.Op)+" "+string(change.Path))
			}
			got := []string{drift.Format(result.Merged), strings.Join(changes, ", "), drift.Format(observed)}
			want := []string{drift.Format(parse(t, tc.want)), tc.changes, drift.Format(parse(t, tc.observed))}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("merged, changes and the input afterwards (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatLibvirtNormalisedIsNoDriftUntilSomeoneChangesIt(t *testing.T) {
	declared := parse(t, `<memory unit='GiB'>1</memory><sound model='ALIAS'/>`)
	stored := parse(t, `<memory unit='KiB'>1048576</memory><sound model='real'/>`)
	baseline := schema.Settle(declared, stored)
	if result, _ := schema.Merge(baseline, declared, stored); len(result.Changes) > 0 || !result.Baseline.Equal(baseline) {
		t.Errorf("a settled object has the changes %v and the baseline %v", result.Changes, result.Baseline)
	}

	result, _ := schema.Merge(baseline, declared, parse(t, `<memory unit='KiB'>512</memory><sound model='real'/>`))
	if got, want := drift.Format(result.Merged), `<d><memory unit='GiB'>1</memory><sound model='real'/></d>`; len(result.Changes) != 1 || got != want {
		t.Errorf("got %s with the changes %v, want %s with one", got, result.Changes, want)
	}
}

func TestNoBaselineDependsOnASecret(t *testing.T) {
	one, other := parse(t, `<display passwd='one'/>`), parse(t, `<display passwd='other'/>`)
	for _, stored := range []*etree.Element{one, parse(t, ``), parse(t, `<display passwd='cut'/>`)} {
		if a, b := schema.Settle(one, stored), schema.Settle(other, stored); !a.Equal(b) {
			t.Errorf("two passwords give the baselines %v and %v", a, b)
		}
	}
	if result, _ := schema.Merge(schema.Declare(one), other, one); len(result.Changes) != 1 {
		t.Errorf("a new password gives the changes %v, want one", result.Changes)
	}
}

func TestTheBaselineKeepsItsStoredFormat(t *testing.T) {
	got := schema.Settle(parse(t, "\n  <cpu mode=\"a\">x &lt; y</cpu>\n"), parse(t, `<cpu mode='b'>x &lt; y</cpu>`))
	want := drift.Baseline{Declared: `<d><cpu mode='a'>x &lt; y</cpu></d>`, Normalised: []string{"e124fcb86a69"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedBaselineIsAnError(t *testing.T) {
	if _, err := schema.Merge(drift.Baseline{Declared: "<d"}, parse(t, ``), parse(t, ``)); err == nil {
		t.Error("got no error")
	}
}

func TestTextSurvivesFormatting(t *testing.T) {
	const text = "a<b>&'\"\n\tc"
	e := etree.NewElement("d")
	e.CreateAttr("v", text)
	e.SetText(text)
	formatted := drift.Format(e)
	again, err := drift.Parse(formatted)
	if err != nil || drift.Value(again, "@v") != text || again.Text() != text {
		t.Errorf("%s reads as %v, %v", formatted, again, err)
	}
}
