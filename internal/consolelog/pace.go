package consolelog

import (
	"time"

	"golang.org/x/time/rate"
)

const (
	// A log is looked at often while it changes, and less and less often while it does not.
	shortestPause = 2 * time.Second
	longestPause  = 15 * time.Second
	// afterStop is how long a stopped guest's log is still looked at, since virtlogd may be behind.
	afterStop = 5 * time.Second

	// A guest gets burst downloads at once, as for its boot, and one more for each steadyInterval.
	burst          = 10
	steadyInterval = 30 * time.Second

	hostDownloadsPerSecond = 4
)

// pace says when one log is looked at and downloaded.
type pace struct {
	pause     time.Duration
	downloads *rate.Limiter
}

func newPace() pace {
	return pace{downloads: rate.NewLimiter(rate.Every(steadyInterval), burst)}
}

// next gives the pause after a look.
func (p *pace) next(changed bool) time.Duration {
	if changed {
		p.pause = 0
	}
	p.pause = min(max(p.pause*3/2, shortestPause), longestPause)
	return p.pause
}

// download counts a download, and says how long it must wait.
func (p *pace) download(now time.Time) time.Duration {
	return p.downloads.ReserveN(now, 1).DelayFrom(now)
}
