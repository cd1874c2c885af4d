package domain

import (
	"fmt"
	"regexp"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

const (
	// A guest that ran this long before it ended is not in a crash loop.
	steadyAfter = 2 * time.Minute
	// A start fails for something that has no event, such as a missing file, so it is tried again soon.
	longestRetry      = 15 * time.Second
	longestCrashPause = 5 * time.Minute
)

// starts is the backoff of a domain that does not start, or does not stay up.
type starts struct {
	generation int64
	// startedAt is when the provider started the guest that it takes to be running.
	startedAt           time.Time
	refusals, earlyEnds int
	notBefore           time.Time
	// failure completes the sentence "domain x …".
	failure string
}

// resetOnEdit ends the backoff when the spec has changed.
func (s *starts) resetOnEdit(generation int64) {
	if s.generation != generation {
		*s = starts{generation: generation}
	}
}

func (s *starts) running() bool {
	return !s.startedAt.IsZero()
}

func (s *starts) started(now time.Time) {
	s.startedAt, s.refusals = now, 0
}

// stopped notes that the provider itself ends the run.
func (s *starts) stopped() {
	s.startedAt = time.Time{}
}

// timestamp is in QEMU's messages, and would make each failure a new status to write.
var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z `)

// failed notes a start that libvirt refused, and returns how long to wait.
func (s *starts) failed(err error, now time.Time) time.Duration {
	wait := doubled(s.refusals, longestRetry)
	s.refusals++
	s.notBefore = now.Add(wait)
	s.failure = fmt.Sprintf("does not start (%s); it is tried again until the cause is gone", timestamp.ReplaceAllString(err.Error(), ""))
	return wait
}

// ended notes the end of a run, and reports whether it was a crash. Being destroyed by hand is not the guest's fault.
func (s *starts) ended(how hypervisor.Activity, now time.Time) (crashed bool) {
	crashed = how == hypervisor.Crashed || how == hypervisor.OffByCrash
	if now.Sub(s.startedAt) >= steadyAfter {
		s.earlyEnds = 0
	}
	s.startedAt = time.Time{}
	if !crashed && how != hypervisor.OffByItself {
		return false
	}
	if s.earlyEnds++; s.earlyEnds > 1 {
		wait, what := doubled(s.earlyEnds-1, longestCrashPause), "powered itself off"
		if crashed {
			what = "crashed"
		}
		s.notBefore = now.Add(wait)
		s.failure = fmt.Sprintf("%s soon after %d starts in a row, and is started again after %s; look at its console, and at its QEMU log on the host", what, s.earlyEnds, wait)
	}
	return crashed
}

func doubled(times int, limit time.Duration) time.Duration {
	const enough = 16
	return min(time.Second<<min(times, enough), limit)
}
