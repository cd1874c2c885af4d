package domain

import (
	"context"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// startPatience is how long a reconcile waits for a start. One with much memory or slow storage goes on in the background.
const startPatience = 10 * time.Second

// startCall is a request to start a domain. Its err may be read once done is closed.
type startCall struct {
	done chan struct{}
	err  error
}

// planStart decides whether a domain that is off or has crashed is started now.
func (e *external) planStart() step {
	m, starts, now := e.machine, &e.memo.starts, time.Now()
	if e.power() != v1alpha1.PowerRunning || m.active() && m.activity != hypervisor.Crashed || !e.Allows(xpv2.ManagementActionUpdate) {
		return none
	}
	starts.resetOnEdit(e.cr.Generation)
	if starts.running() && starts.ended(m.activity, now) {
		e.Warn("GuestCrashed", "the guest crashed, and will be started again")
	}
	if wait := starts.notBefore.Sub(now); wait > 0 {
		e.WakeAfter(wait)
		e.SetReady(e.startFailed())
		return none
	}
	if wait := e.Guests.Stops.Pause(e.memo.stoppedAt, now); wait > 0 {
		e.WakeAfter(wait)
		e.SetReady(notready.Because(xpv2.ReasonUnavailable, "domain %q was saved or has powered off, and is started again shortly unless its host is shutting down", e.Name))
		return none
	}
	if m.active() {
		return turnOff
	}
	return start
}

func (e *external) startFailed() *notready.State {
	return notready.Because(v1alpha1.ReasonStartFailed, "domain %q %s", e.Name, e.memo.starts.failure)
}

// start asks for a start over a connection of its own, which has no deadline, so that libvirt's answer is never lost.
func (e *external) start(ctx context.Context) error {
	if err := e.ensureConsoleLog(ctx); err != nil {
		return err
	}
	conn, err := e.Conn.Dedicated(e.Conn.Context())
	if err != nil {
		return err
	}
	call, domain := &startCall{done: make(chan struct{})}, e.machine.handle
	e.memo.starting = call
	go func() {
		defer close(call.done)
		defer conn.Close()
		call.err = conn.StartDomain(conn.Context(), domain)
	}()
	select {
	case <-call.done:
	case <-ctx.Done():
	case <-time.After(startPatience):
		go func(wake func()) {
			<-call.done
			wake()
		}(e.Waiter().Wake)
	}
	return e.finishStart(ctx)
}

// finishStart takes libvirt's answer to a start, if one was asked for. It returns a NotReady until there is one, and for a refusal.
func (e *external) finishStart(ctx context.Context) error {
	call := e.memo.starting
	if call == nil {
		return nil
	}
	select {
	case <-call.done:
		e.memo.starting = nil
	default:
		return notready.Because(xpv2.ReasonUnavailable, "libvirt is still starting domain %q; if that does not end, check the storage that it opens, or set powerState: Stopped", e.Name)
	}
	if call.err == nil {
		e.memo.starts.started(time.Now())
		e.Event("Started", "started the domain")
		return nil
	}
	if !hypervisor.IsRefused(call.err) {
		return call.err
	}
	// Somebody else may have started or removed the domain first.
	if domain, err := e.Conn.Domain(ctx, e.Name); err != nil || domain.Active() {
		return hypervisor.IgnoreNotFound(err)
	}
	saved, err := e.Conn.HasManagedSave(ctx, e.Name)
	if err != nil {
		return hypervisor.IgnoreNotFound(err)
	}
	e.WakeAfter(e.memo.starts.failed(call.err, time.Now()))
	if saved {
		e.memo.starts.failure += ". It resumes a saved guest, which needs the disks and files that it ran with; to discard that and boot afresh, give restartToken a new value"
	}
	return e.startFailed()
}

// noteStop notices that the guest has been saved or has powered off since the last look, unasked.
func (e *external) noteStop(now time.Time) {
	m, memo := e.machine, e.memo
	switch {
	case m.active():
		memo.stoppedAt = time.Time{}
	case memo.runsOn && (m.activity == hypervisor.OffByItself || m.activity == hypervisor.OffBySave):
		memo.stoppedAt = now
		e.Guests.Stops.Add(e.Name, now)
	}
	memo.runsOn = m.active() && m.run.StoppingSince.IsZero()
}
