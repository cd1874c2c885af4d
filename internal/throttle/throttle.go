// Package throttle keeps a burst of routine work from taking the processor. Go has no priorities: when thousands of tasks are due
// at once, as when many hosts come back, each call of an edit would otherwise wait for a core behind hundreds of them.
package throttle

import (
	"runtime"
	"sync"
	"time"
)

const (
	// placesPerCore is enough to keep a core busy while some tasks wait for an answer.
	placesPerCore = 8
	// longestStay is several times what a task takes on a near host. One that lasts longer is waiting, and needs no core.
	longestStay = 25 * time.Millisecond
)

// Throttle lets a few tasks start at a time, in the order of their arrival.
type Throttle struct {
	places chan struct{}
}

// New makes a Throttle for the cores that the process may use.
func New() *Throttle {
	return &Throttle{places: make(chan struct{}, runtime.GOMAXPROCS(0)*placesPerCore)}
}

// Enter waits for a place. The place is freed by leave or after a moment, so that slow and stalled hosts hold up no others.
func (t *Throttle) Enter() (leave func()) {
	t.places <- struct{}{}
	free := sync.OnceFunc(func() { <-t.places })
	overdue := time.AfterFunc(longestStay, free)
	return func() {
		overdue.Stop()
		free()
	}
}
