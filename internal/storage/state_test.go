package storage

import "testing"

func TestEveryRecordAndContentHasItsState(t *testing.T) {
	contents := []content{unseen, missing, partial, short, present}
	for recorded, want := range map[phase][5]State{
		"":        {PoolDown, Absent, Partial, Partial, Foreign},
		importing: {PoolDown, Absent, Partial, Partial, Foreign},
		wiping:    {PoolDown, Absent, Partial, Partial, Partial},
		complete:  {PoolDown, Lost, Lost, Lost, Complete},
	} {
		for i, found := range contents {
			if got := stateOf(recorded, found); got != want[i] {
				t.Errorf("phase %q with content %d: got %s, want %s", recorded, found, got, want[i])
			}
		}
	}
}
