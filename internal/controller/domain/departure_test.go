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
		evidence evidence
		want     presence
	}{
		"new":                                   {evidence{ending: unseen}, here},
		"new, after a namesake left":            {evidence{ending: byMigration}, here},
		"destroyed and undefined":               {evidence{existed: true, wasActive: true, ending: endedHere}, here},
		"undefined while off, unseen":           {evidence{existed: true, ending: unseen}, here},
		"off after a reboot of the host":        {evidence{activity: hypervisor.Off, existed: true, wasActive: true, ending: unseen}, here},
		"migrated, and still defined":           {evidence{activity: hypervisor.OffByMigration, ending: unseen}, migrated},
		"found running on another host":         {evidence{activity: hypervisor.Off, ending: unseen, elsewhere: true}, migrated},
		"migrated before status said running":   {evidence{existed: true, ending: byMigration}, migrated},
		"gone while nobody looked":              {evidence{existed: true, wasActive: true, ending: unseen}, vanished},
		"the event of its end comes late":       {evidence{recorded: suspected, ending: endedHere, now: at.Add(time.Second)}, back},
		"a much later run ends":                 {evidence{recorded: suspected, ending: endedHere, now: at.Add(time.Hour)}, away},
		"libvirt has forgotten the migration":   {evidence{recorded: certain, activity: hypervisor.Off, ending: unseen}, away},
		"status was lost":                       {evidence{recorded: certain, ending: unseen}, away},
		"on its way back":                       {evidence{recorded: certain, activity: hypervisor.PausedByJob}, away},
		"the way back failed":                   {evidence{recorded: certain, activity: hypervisor.OffByCrash, ending: endedHere}, away},
		"running here again":                    {evidence{recorded: certain, activity: hypervisor.Running}, back},
		"allowed to start":                      {evidence{recorded: certain, activity: hypervisor.OffByMigration, startHere: "20260102T030405Z"}, here},
		"allowed to start after an earlier one": {evidence{recorded: certain, startHere: "earlier"}, away},
	} {
		if got := tc.evidence.presence(); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}
