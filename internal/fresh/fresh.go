// Package fresh says how old a cached reading of a host may be. Every cache takes its Level.
package fresh

import "time"

// Level is how fresh a reading must be.
type Level int

const (
	// Routine is for a check that is repeated. The reading may be minutes old, and so miss a change for which libvirt has no event.
	Routine Level = iota
	// Afresh is for a step that cannot be undone. The reading began after the event or edit that caused the reconcile.
	// Reconciles that queue up can still share one.
	Afresh
)

// Since is the time before which a reading is too old. wokenAt is the time of the event or edit, and routineAge is the cache's own limit.
func (l Level) Since(wokenAt time.Time, routineAge time.Duration) time.Time {
	if l == Afresh {
		return wokenAt
	}
	return time.Now().Add(-routineAge)
}
