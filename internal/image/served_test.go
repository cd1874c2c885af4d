package image

import (
	"testing"
	"time"
)

func TestWhichServersAreTooSlow(t *testing.T) {
	for name, c := range map[string]struct {
		first, each int
		every       time.Duration
		endsAfter   time.Duration
	}{
		"a byte every 20 s":          {1, 1, 20 * time.Second, 2 * time.Minute},
		"a fast start earns no time": {1 << 30, 1, 20 * time.Second, 2*time.Minute + 20*time.Second},
		"16Ki a second":              {16 << 10, 16 << 10, time.Second, 2 * time.Minute},
		"18Ki a second":              {18 << 10, 18 << 10, time.Second, time.Hour},
		"bursts with long pauses":    {4 << 20, 4 << 20, 100 * time.Second, time.Hour},
	} {
		p, elapsed := pace{period: defaultPatience}, c.every
		for n := c.first; p.add(n, c.every) == nil && elapsed < time.Hour; n = c.each {
			elapsed += c.every
		}
		if elapsed != c.endsAfter {
			t.Errorf("%s: lasted %s, want %s", name, elapsed, c.endsAfter)
		}
	}
}
