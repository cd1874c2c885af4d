package guests

import (
	"sync"
	"time"
)

// A host that shuts down first saves its guests or asks them to power off, while libvirt still answers. libvirt does not
// announce that, and a guest that is started again would hold the host up and then lose its power. So such a guest
// waits a little, which is enough for the host's last one, and longer while others stop as well.
const (
	pauseAfterOneStop = 5 * time.Second
	pauseAfterAWave   = time.Minute
	longestStopPause  = 5 * time.Minute
)

// Stops is when the guests of a host were saved or powered off, without the provider having asked.
type Stops struct {
	mu sync.Mutex
	// last is the latest stop, of the domain lastName. waveAt is the latest that came soon after another domain's.
	last, waveAt time.Time
	lastName     string
}

// Add notes that a guest has stopped.
func (h *Stops) Add(name string, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if name != h.lastName && now.Sub(h.last) < pauseAfterAWave {
		h.waveAt = now
	}
	h.last, h.lastName = now, name
}

// Pause says how much longer a guest that stopped at some time stays off.
func (h *Stops) Pause(stoppedAt, now time.Time) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	pause := pauseAfterOneStop
	if !h.waveAt.Before(stoppedAt) {
		pause = min(h.waveAt.Sub(stoppedAt)+pauseAfterAWave, longestStopPause)
	}
	return max(stoppedAt.Add(pause).Sub(now), 0)
}
