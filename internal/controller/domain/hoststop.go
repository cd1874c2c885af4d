package domain

import (
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// A host that shuts down first saves its guests or asks them to power off, while libvirt still answers. libvirt does not
// announce that, and a guest that is started again would hold the host up and then lose its power. So such a guest
// waits a little, which is enough for the host's last one, and longer while others stop as well.
const (
	pauseAfterOneStop = 5 * time.Second
	pauseAfterAWave   = time.Minute
	longestStopPause  = 5 * time.Minute
)

// hostStops is when the guests of a host were saved or powered off, without the provider having asked.
type hostStops struct {
	mu sync.Mutex
	// last is the latest stop, of the domain lastName. waveAt is the latest that came soon after another domain's.
	last, waveAt time.Time
	lastName     string
}

func (h *hostStops) add(name string, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if name != h.lastName && now.Sub(h.last) < pauseAfterAWave {
		h.waveAt = now
	}
	h.last, h.lastName = now, name
}

// pause says how much longer a guest that stopped at some time stays off.
func (h *hostStops) pause(stoppedAt, now time.Time) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	pause := pauseAfterOneStop
	if !h.waveAt.Before(stoppedAt) {
		pause = min(h.waveAt.Sub(stoppedAt)+pauseAfterAWave, longestStopPause)
	}
	return max(stoppedAt.Add(pause).Sub(now), 0)
}

// noteStop notices that the guest has been saved or has powered off since the last look, unasked.
func (e *external) noteStop(now time.Time) {
	m, memo := e.machine, e.memo
	switch {
	case m.active():
		memo.stoppedAt = time.Time{}
	case memo.runsOn && (m.activity == hypervisor.OffByItself || m.activity == hypervisor.OffBySave):
		memo.stoppedAt = now
		memo.host.add(e.Name, now)
	}
	memo.runsOn = m.active() && m.run.StoppingSince.IsZero()
}
