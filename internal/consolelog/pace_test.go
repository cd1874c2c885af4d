package consolelog

import (
	"testing"
	"time"
)

func TestAGuestThatNeverStopsPrintingIsReadTwiceAMinute(t *testing.T) {
	p, began, downloads := newPace(), time.Now(), 0
	for now := began; now.Sub(began) < time.Hour; downloads++ {
		wait := p.download(now)
		if downloads < burst && wait > 0 || wait > steadyInterval {
			t.Fatalf("download %d waits for %s", downloads, wait)
		}
		now = now.Add(wait + p.next(true))
	}
	if most := burst + 121; downloads > most {
		t.Errorf("got %d downloads in an hour, want at most %d", downloads, most)
	}
}

func TestAQuietLogIsLookedAtSeldomUntilItChanges(t *testing.T) {
	p := newPace()
	for range 10 {
		p.next(false)
	}
	if quiet, changed := p.next(false), p.next(true); quiet != longestPause || changed != shortestPause {
		t.Errorf("got the pauses %s and %s", quiet, changed)
	}
}
