package pool

import (
	"sync"
	"time"
)

// pauses has the pools that are not to be measured at present.
type pauses struct{ paused sync.Map }

type hostPool struct{ host, pool string }

func (p *pauses) start(host, pool string, length time.Duration) {
	key := hostPool{host, pool}
	p.paused.Store(key, struct{}{})
	time.AfterFunc(length, func() { p.paused.Delete(key) })
}

func (p *pauses) over(host, pool string) bool {
	_, paused := p.paused.Load(hostPool{host, pool})
	return !paused
}
