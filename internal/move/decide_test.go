package move

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

const (
	absent  hypervisor.Activity = 0
	off                         = hypervisor.Off
	paused                      = hypervisor.PausedByUser
	running                     = hypervisor.Running
)

var silent sighting

func sees(stage Stage, activity hypervisor.Activity) sighting {
	return sighting{answered: true, stage: stage, activity: activity}
}

func TestDecide(t *testing.T) {
	for name, tc := range map[string]struct {
		source, destination sighting
		want                direction
	}{
		"nothing is made yet":                          {sees(Leaving, running), sees("", absent), back},
		"the copy is under way":                        {sees(Leaving, running), sees(Arriving, hypervisor.PausedByJob), back},
		"both are paused before the commit":            {sees(Committing, paused), sees(Arriving, paused), back},
		"both are paused after the commit":             {sees(Committing, paused), sees(Committed, paused), forward},
		"the destination rebooted after the commit":    {sees(Committing, paused), sees(Committed, off), forward},
		"the commit landed after the way back":         {sees(Committing, paused), sees(Committed, absent), back},
		"the source is cleared":                        {sees("", absent), sees(Arrived, running), forward},
		"the machine was undefined after it arrived":   {sees(Committing, off), sees(Arrived, absent), forward},
		"no commit can have begun":                     {sees(Leaving, paused), silent, back},
		"a commit may have begun":                      {sees(Committing, paused), silent, unknown},
		"the source is silent after the commit":        {silent, sees(Committed, paused), forward},
		"the source is silent before the commit":       {silent, sees(Arriving, paused), unknown},
		"somebody resumed the copy":                    {sees(Committing, paused), sees(Arriving, running), forward},
		"somebody resumed the original after":          {sees(Committing, running), sees(Committed, paused), twice},
		"somebody resumed the original before":         {sees(Committing, running), sees(Arriving, paused), back},
		"somebody started the copy after the return":   {sees(Returned, off), sees(Arriving, running), twice},
		"the destination has given the source up":      {sees(Committing, off), sees("", off), twice},
		"the source has given the destination up":      {sees("", running), sees(Committed, paused), twice},
		"the source has given it up, and is now off":   {sees("", off), sees(Committed, paused), twice},
		"the source has given it up before the commit": {sees("", running), sees(Arriving, paused), back},
	} {
		if got := decide(tc.source, tc.destination); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

// The states are few enough to try them all.
func TestNoDecisionDiscardsAGuestThatRunsOrACommit(t *testing.T) {
	all := func(stages ...Stage) []sighting {
		found := []sighting{silent}
		for _, stage := range stages {
			for activity := absent; activity <= hypervisor.Crashed; activity++ {
				found = append(found, sees(stage, activity))
			}
		}
		return found
	}
	for _, source := range all("", Leaving, Committing, Returned) {
		for _, destination := range all("", Arriving, Committed, Arrived) {
			mayBeCommitted := destination.stage == Arrived || destination.stage == Committed && destination.activity != absent || !destination.answered && source.stage == Committing
			switch decide(source, destination) {
			case back:
				if destination.activity == running || mayBeCommitted {
					t.Errorf("%+v and %+v go back", source, destination)
				}
			case forward:
				if source.activity == running || source.stage == Returned || destination.stage == "" || destination.stage != Arrived && destination.activity == absent {
					t.Errorf("%+v and %+v go forward", source, destination)
				}
			}
		}
	}
}

func TestTheRecordKeepsItsFormat(t *testing.T) {
	const stored = `libvirt.m.crossplane.io/record {"version":1,"owner":{"id":"default","kind":"Domain","namespace":"a","name":"web"},"state":{"id":"x1","stage":"Committing",` +
		`"from":{"config":"kvm1","identity":{"name":"web"}},"to":{"config":"kvm2","identity":{"name":"web"}},"domain":"web","uuid":"u","live":true,"autostart":true,` +
		`"volumes":[{"pool":"p","name":"v","shared":true,"wipe":false,"scratch":"s"}],"reservations":[{"network":"n","mac":"m"}],"nvram":{"path":"/n"},"tpm":{"path":"/t","shared":true}}}`
	record, err := owner.Decode[Record](stored)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := record.Encode(); again != stored || err != nil {
		t.Errorf("got %s, %v", again, err)
	}
	if key := keyOf(record.Owner); key.UUID != "fc8d675d-b1e4-5373-a53c-488e361e60ce" {
		t.Errorf("it is kept under %s", key.UUID)
	}
}

func TestBlockersOfTheHardware(t *testing.T) {
	const gpu, mirror = "<hostdev/><interface type='hostdev'/>", "<disk><target dev='vdb'/><mirror/></disk>"
	for name, tc := range map[string]struct {
		devices      string
		activity     hypervisor.Activity
		vouched      bool
		always, live string
	}{
		"plain":                      {"<disk/>", running, false, "", ""},
		"a host device":              {gpu, running, false, "it has a host device, which", "it runs with a host device"},
		"a host device, on its like": {gpu, running, true, "", "it runs with a host device"},
		"a folder, while it is off":  {"<filesystem/>", off, false, "a folder of the host", ""},
		"a block job":                {mirror, running, true, "disk vdb is being copied", ""},
		"paused":                     {"", hypervisor.PausedByIOError, false, "", "paused"},
	} {
		var h hardware
		if h.defined, _ = drift.Parse("<domain><devices>" + tc.devices + "</devices></domain>"); tc.activity.Active() {
			h.live = h.defined
		}
		always, live := h.blockers(tc.activity, tc.vouched)
		for _, pair := range [][2]string{{always.String(), tc.always}, {live.String(), tc.live}} {
			if !strings.Contains(pair[0], pair[1]) || pair[1] == "" && pair[0] != "" {
				t.Errorf("%s: got %q, want %q", name, pair[0], pair[1])
			}
		}
	}
}

func TestAddressFollows(t *testing.T) {
	for _, tc := range []struct {
		here, there    v1alpha1.NetworkMode
		declared, want bool
	}{
		{"bridge", "bridge", false, true},
		{"macvtap", "bridge", false, true},
		{"nat", "nat", false, false},
		{"nat", "nat", true, true},
		{"isolated", "isolated", true, true},
		{"route", "route", true, false},
		{"bridge", "nat", true, false},
	} {
		if got := addressFollows(tc.here, tc.there, tc.declared); got != tc.want {
			t.Errorf("%+v: got %t", tc, got)
		}
	}
}

func TestTLSName(t *testing.T) {
	type settings = v1alpha1.Migration
	for _, tc := range []struct {
		from, to settings
		want     string
	}{
		{settings{}, settings{Address: "10.0.0.1"}, ""},
		{settings{TLS: true}, settings{Address: "10.0.0.1"}, "own"},
		{settings{}, settings{Address: "kvm2.example", TLS: true}, "kvm2.example"},
		{settings{TLS: true, TLSName: "source"}, settings{Address: "fd00::1", TLS: true, TLSName: "named"}, "named"},
	} {
		if got := tlsName(tc.from, tc.to, "own"); got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestOnlyTheFirstRoundCountsAsProgress(t *testing.T) {
	round := firstRound{diskSize: 100}
	var got []bool
	for stats := range slices.Values([]hypervisor.MigrationStats{
		{}, {DiskSent: 60}, {DiskSent: 60}, {DiskSent: 120}, {DiskSent: 150},
		{DiskSent: 160, MemorySent: 10, MemoryRound: 1}, {DiskSent: 170, MemorySent: 10, MemoryRound: 1}, {DiskSent: 170, MemorySent: 90, MemoryRound: 2},
	}) {
		got = append(got, round.advance(stats))
	}
	if diff := cmp.Diff([]bool{false, true, false, true, false, true, false, false}, got); diff != "" {
		t.Error(diff)
	}
}
