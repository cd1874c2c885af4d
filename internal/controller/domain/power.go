package domain

import (
	"context"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// powerInput gathers what the decisions about power depend on.
func (e *external) powerInput() powerInput {
	in := powerInput{
		spec: e.spec, state: e.state, run: e.run, ours: e.standing == lifecycle.Ours, deleting: e.Deleting(),
		starting: e.memo.starting != nil, pressedAt: e.memo.pressedAt, now: time.Now(),
	}
	if e.machine != nil {
		in.activity = e.machine.activity
	}
	if c := e.comparison; c != nil {
		in.specUsable, in.restartRequired = true, c.merged == nil && len(c.live.Restart) > 0
	}
	return in
}

func (e *external) power() v1alpha1.PowerState {
	return e.powerInput().wanted()
}

func (e *external) wantedAutostart() bool {
	return e.powerInput().autostart(e.machine.autostart)
}

// planActive returns the next step for a guest that has a QEMU process, and a message while that guest is being stopped.
func (e *external) planActive() (next step, stopping string) {
	in := e.powerInput()
	plan := in.planActive()
	if plan.wait > 0 {
		e.WakeAfter(plan.wait)
	}
	if plan.stopping {
		stopping = fmt.Sprintf("domain %q was asked to shut down, and is forced off if it takes over %s", e.Name, in.shutdownTimeout())
	}
	return plan.step, stopping
}

// planRunning is planActive for a domain that is not being deleted. One that is being stopped is not Ready.
func (e *external) planRunning() step {
	if !e.Allows(xpv2.ManagementActionUpdate) {
		return none
	}
	next, stopping := e.planActive()
	if stopping != "" {
		e.SetReady(notready.Because(xpv2.ReasonUnavailable, "%s", stopping))
	}
	return next
}

// takeStep takes any step but a start.
func (e *external) takeStep(ctx context.Context) error {
	domain := e.machine.handle
	switch e.step {
	case resume:
		if e.machine.activity == hypervisor.Sleeping {
			return e.ignoreStateChange(ctx, e.Conn.WakeDomain(ctx, domain))
		}
		if e.machine.activity == hypervisor.PausedByIOError {
			e.memo.resumedAt = time.Now()
		}
		return e.ignoreStateChange(ctx, e.Conn.ResumeDomain(ctx, domain))
	case askToStop:
		return e.askToStop(ctx)
	case forceOff, turnOff:
		e.memo.starts.stopped()
		err := e.Conn.DestroyDomain(ctx, domain)
		if err == nil && e.step == forceOff {
			e.Warn("ShutdownForced", "the guest did not shut down within its shutdownTimeout, and was forced off")
		}
		return e.ignoreStateChange(ctx, err)
	case cancelShutdown:
		r := e.run
		r.StoppingSince = time.Time{}
		return e.saveRun(ctx, r)
	default:
		return nil
	}
}

func (e *external) askToStop(ctx context.Context) error {
	if e.run.StoppingSince.IsZero() {
		r := e.run
		r.StoppingSince = time.Now().UTC()
		if err := e.saveRun(ctx, r); err != nil {
			return err
		}
		e.Event("ShutdownRequested", "asked the guest to shut down")
	}
	e.memo.starts.stopped()
	e.memo.pressedAt = time.Now()
	// libvirt refuses while the guest is paused or already going down. The deadline covers both.
	if err := e.Conn.PressPowerButton(ctx, e.machine.handle); !hypervisor.IsRefused(err) {
		return err
	}
	return nil
}
