package domain

import (
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

func TestWhereAMachineIs(t *testing.T) {
	const unseen, endedHere, byMigration = hypervisor.EndingUnseen, hypervisor.EndedHere, hypervisor.EndedByMigration
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	certain, suspected := &departure{At: at, Migrated: true}, &departure{At: at}
	for name, tc := range map[string]struct {
		signs signs
		want  whereabouts
	}{
		"new":                                   {signs{ending: unseen}, here},
		"new, after a namesake left":            {signs{ending: byMigration}, here},
		"destroyed and undefined":               {signs{existed: true, wasActive: true, ending: endedHere}, here},
		"undefined while off, unseen":           {signs{existed: true, ending: unseen}, here},
		"off after a reboot of the host":        {signs{activity: hypervisor.Off, existed: true, wasActive: true, ending: unseen}, here},
		"migrated, and still defined":           {signs{activity: hypervisor.OffByMigration, ending: unseen}, migrated},
		"found running on another host":         {signs{activity: hypervisor.Off, ending: unseen, elsewhere: true}, migrated},
		"migrated before status said running":   {signs{existed: true, ending: byMigration}, migrated},
		"gone while nobody looked":              {signs{existed: true, wasActive: true, ending: unseen}, vanished},
		"the event of its end comes late":       {signs{recorded: suspected, ending: endedHere, now: at.Add(time.Second)}, back},
		"a much later run ends":                 {signs{recorded: suspected, ending: endedHere, now: at.Add(time.Hour)}, away},
		"libvirt has forgotten the migration":   {signs{recorded: certain, activity: hypervisor.Off, ending: unseen}, away},
		"status was lost":                       {signs{recorded: certain, ending: unseen}, away},
		"on its way back":                       {signs{recorded: certain, activity: hypervisor.PausedByJob}, away},
		"the way back failed":                   {signs{recorded: certain, activity: hypervisor.OffByCrash, ending: endedHere}, away},
		"running here again":                    {signs{recorded: certain, activity: hypervisor.Running}, back},
		"allowed to start":                      {signs{recorded: certain, activity: hypervisor.OffByMigration, consent: "20260102T030405Z"}, here},
		"allowed to start after an earlier one": {signs{recorded: certain, consent: "earlier"}, away},
	} {
		if got := tc.signs.whereabouts(); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}
