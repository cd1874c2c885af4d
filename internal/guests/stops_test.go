package guests

import (
	"testing"
	"time"
)

func TestAGuestStaysOffLongerWhileOthersStopToo(t *testing.T) {
	const s = time.Second
	type stop struct {
		name string
		at   time.Duration
	}
	// The guest in question is "a", which stops at zero.
	for name, tc := range map[string]struct {
		stops []stop
		want  time.Duration
	}{
		"alone":                    {[]stop{{"a", 0}}, 5 * s},
		"again":                    {[]stop{{"a", -10 * s}, {"a", 0}}, 5 * s},
		"long after others":        {[]stop{{"b", -100 * s}, {"c", -90 * s}, {"a", 0}}, 5 * s},
		"just after another":       {[]stop{{"b", -10 * s}, {"a", 0}}, 60 * s},
		"just before another":      {[]stop{{"a", 0}, {"b", 3 * s}}, 63 * s},
		"among guests without end": {[]stop{{"a", 0}, {"b", 280 * s}, {"c", 290 * s}}, 300 * s},
	} {
		var host Stops
		zero := time.Now()
		for _, stop := range tc.stops {
			host.Add(stop.name, zero.Add(stop.at))
		}
		if got := host.Pause(zero, zero); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
	if got := new(Stops).Pause(time.Time{}, time.Now()); got != 0 {
		t.Errorf("a guest that did not stop by itself waits %s", got)
	}
}
