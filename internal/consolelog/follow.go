package consolelog

import (
	"bytes"
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// lookTimeout bounds one look at a log, with its download and the wait for that.
const lookTimeout = 5 * time.Minute

// Reading is what is known of a log.
type Reading struct {
	// Text is shared; do not change it. It counts only once Known.
	Text  []byte
	Known bool
	// Err says why the last looks failed.
	Err error
}

// Guest is the writer of a log, as its Domain has just seen it.
type Guest struct {
	Name   string
	Active bool
	// Wake is called when the Reading has changed.
	Wake func()
	// Interest is how long the log is followed unless Follow is called again.
	Interest time.Duration
}

// follower reads one log in the background. The Host's mutex guards its last three fields.
type follower struct {
	host *Host
	log  Log
	stop context.CancelFunc
	// stirred says that the guest has started, stopped or rebooted.
	stirred chan struct{}
	expiry  *time.Timer

	pace     pace
	seen     stamp
	failures int

	guest    Guest
	revision uint64
	reading  Reading
}

// Follow gives the last reading of a log, and keeps that up to date in the background. It asks the host nothing.
// libvirt has no event for a file, so the log is polled, but only while its guest runs and just after.
func (h *Host) Follow(log Log, guest Guest) Reading {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.followers[log]
	if f == nil {
		ctx, stop := context.WithCancel(h.conn.Context())
		f = &follower{host: h, log: log, stop: stop, stirred: make(chan struct{}, 1), pace: newPace()}
		f.expiry = time.AfterFunc(guest.Interest, func() { h.forget(log) })
		h.followers[log] = f
		go f.run(ctx)
	}
	// A guest that ends at once may never be seen active, but it leaves events.
	revision := h.conn.Revision(hypervisor.KindDomain, guest.Name)
	if revision != f.revision || guest.Active != f.guest.Active {
		select {
		case f.stirred <- struct{}{}:
		default:
		}
	}
	f.guest, f.revision = guest, revision
	f.expiry.Reset(guest.Interest)
	return f.reading
}

func (h *Host) forget(log Log) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f := h.followers[log]; f != nil {
		f.stop()
		delete(h.followers, log)
	}
}

func (f *follower) run(ctx context.Context) {
	defer f.expiry.Stop()
	for stirredAt := time.Now(); ; {
		lookedAt := time.Now()
		changed, err := f.look(ctx)
		active := f.note(err)
		var again <-chan time.Time
		if pause := f.pace.next(changed); active || err != nil || lookedAt.Sub(stirredAt) < afterStop {
			again = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return
		case <-again:
		case <-f.stirred:
			stirredAt = time.Now()
			f.pace.next(true)
		}
	}
}

// look reads the log if it has changed.
func (f *follower) look(ctx context.Context) (changed bool, err error) {
	h := f.host
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	now, err := h.stampOf(ctx, f.log.volume(currentFile))
	if hypervisor.IsPoolDown(err) {
		// The host has rebooted.
		if err = h.Ensure(ctx, f.log); err == nil {
			now, err = h.stampOf(ctx, f.log.volume(currentFile))
		}
	}
	if err != nil || now == f.seen {
		return false, err
	}
	select {
	case <-ctx.Done():
	case <-time.After(f.pace.download(time.Now())):
	}
	if err := h.downloads.Wait(ctx); err != nil {
		return false, err
	}
	text, err := h.read(ctx, f.log)
	if err != nil {
		return false, err
	}
	f.seen = now

	h.mu.Lock()
	defer h.mu.Unlock()
	if !f.reading.Known || !bytes.Equal(text, f.reading.Text) {
		f.reading = Reading{Text: text, Known: true}
		f.guest.Wake()
	}
	return true, nil
}

// note keeps the outcome of a look, and says whether the guest is active. One failure is not reported, since a rotation can cause it.
func (f *follower) note(err error) (active bool) {
	const reported = 3
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	if f.failures++; err == nil {
		f.failures, f.reading.Err = 0, nil
	} else if f.failures == reported {
		f.reading.Err = err
		f.guest.Wake()
	}
	return f.guest.Active
}
