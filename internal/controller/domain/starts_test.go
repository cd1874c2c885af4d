package domain

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

func TestThePauseAfterARunDependsOnHowItEnded(t *testing.T) {
	const s = time.Second
	for name, tc := range map[string]struct {
		how    hypervisor.Activity
		uptime time.Duration
		want   []time.Duration
	}{
		"crashing at once":      {hypervisor.OffByCrash, s, []time.Duration{0, 2 * s, 4 * s, 8 * s, 16 * s, 32 * s, 64 * s, 128 * s, 256 * s, 300 * s}},
		"powering off at once":  {hypervisor.OffByItself, s, []time.Duration{0, 2 * s, 4 * s}},
		"crashing now and then": {hypervisor.Crashed, time.Hour, []time.Duration{0, 0, 0}},
		"destroyed by hand":     {hypervisor.Off, s, []time.Duration{0, 0, 0}},
	} {
		var history starts
		var pauses []time.Duration
		now := time.Now()
		for range tc.want {
			history.started(now)
			now = now.Add(tc.uptime)
			history.ended(tc.how, now)
			pause := max(history.notBefore.Sub(now), 0)
			pauses, now = append(pauses, pause), now.Add(pause)
		}
		if !slices.Equal(pauses, tc.want) {
			t.Errorf("%s: got %v, want %v", name, pauses, tc.want)
		}
	}
}

func TestAChangedSpecIsTriedAtOnce(t *testing.T) {
	var history starts
	history.failed(errors.New("no disk"), time.Now())
	if history.resetOnEdit(0); history.notBefore.IsZero() {
		t.Error("the same spec is tried at once")
	}
	if history.resetOnEdit(1); !history.notBefore.IsZero() {
		t.Error("a changed spec waits")
	}
}
