package domain

import (
	"context"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

const (
	defaultShutdownTimeout = 2 * time.Minute
	// deletionShutdownTimeout is shorter, so that a guest that ignores the request does not hold up all that is deleted with it.
	deletionShutdownTimeout = 15 * time.Second
	// A guest that is still booting misses the power button, so it is pressed again.
	pressAgainAfter = 5 * time.Second
)

// step is the next thing to do about a domain's power.
type step int

const (
	none step = iota
	start
	// resume lets a paused or sleeping guest run, also so that it can shut down.
	resume
	askToStop
	// force is the end of a shutdown that took too long.
	force
	// clearAway turns off a guest that cannot be asked.
	clearAway
	// keepRunning forgets a shutdown that is no longer wanted.
	keepRunning
)

// power is the power state to enforce now. An adopted domain has none unless its spec says so.
func (e *external) power() v1alpha1.PowerState {
	switch {
	case e.spec.PowerState != "":
		return e.spec.PowerState
	case e.state.Adopted && !e.state.Restarting:
		return v1alpha1.PowerUnmanaged
	default:
		return v1alpha1.PowerRunning
	}
}

func (e *external) wantedAutostart() bool {
	if e.state.Adopted {
		return ptr.Deref(e.spec.Autostart, e.machine.autostart)
	}
	return ptr.Deref(e.spec.Autostart, e.power() != v1alpha1.PowerStopped)
}

// mayRestart is true for a running guest of ours, unless its spec forbids stopping it or starting it.
func (e *external) mayRestart() bool {
	return e.standing == lifecycle.Ours && e.machine.active() && (e.spec.PowerState == "" || e.spec.PowerState == v1alpha1.PowerRunning)
}

func (e *external) newToken() bool {
	return e.mayRestart() && e.spec.RestartToken != "" && e.spec.RestartToken != e.state.RestartToken
}

// restarts says whether the running guest is to be stopped and started.
func (e *external) restarts() bool {
	if e.comparison == nil || !e.mayRestart() {
		return false
	}
	automatic := e.spec.RestartPolicy == v1alpha1.RestartAutomatic && e.comparison.merged == nil && len(e.comparison.live.restart) > 0
	return automatic || e.run.Restart || e.newToken()
}

// planRunning decides what happens to a guest that has a QEMU process.
func (e *external) planRunning() step {
	activity := e.machine.activity
	switch {
	case !e.Allows(xpv2.ManagementActionUpdate):
	case e.power() == v1alpha1.PowerStopped || e.restarts():
		next, waiting := e.planStop(defaultShutdownTimeout)
		e.SetReady(notready.Because(xpv2.ReasonUnavailable, "%s", waiting))
		return next
	case !e.run.StoppingSince.IsZero() && e.comparison != nil:
		return keepRunning
	case e.power() != v1alpha1.PowerRunning:
	case activity == hypervisor.PausedByUser || activity == hypervisor.Sleeping:
		return resume
	}
	return none
}

// planStop decides the next step of a shutdown, and says what it waits for. The guest is asked first, and forced after the timeout.
func (e *external) planStop(timeout time.Duration) (next step, waiting string) {
	if e.spec.ShutdownTimeout != nil {
		timeout = e.spec.ShutdownTimeout.Duration
	}
	activity, since, now := e.machine.activity, e.run.StoppingSince, time.Now()
	waiting = fmt.Sprintf("domain %q was asked to shut down, and is forced off if it takes over %s", e.Name, timeout)
	switch {
	case activity == hypervisor.Crashed || timeout == 0 || e.memo.starting != nil || e.Deleting() && activity != hypervisor.Running:
		return clearAway, waiting
	case !since.IsZero() && now.Sub(since) >= timeout:
		return force, waiting
	case activity == hypervisor.PausedByUser || activity == hypervisor.Sleeping:
		return resume, waiting
	case since.IsZero() || now.Sub(e.memo.pressedAt) >= pressAgainAfter:
		return askToStop, waiting
	}
	e.WakeAfter(min(since.Add(timeout).Sub(now), e.memo.pressedAt.Add(pressAgainAfter).Sub(now)))
	return none, waiting
}

// takeStep takes any step but a start.
func (e *external) takeStep(ctx context.Context) error {
	domain := e.machine.handle
	switch e.step {
	case resume:
		if e.machine.activity == hypervisor.Sleeping {
			return e.unlessOvertaken(ctx, e.Conn.WakeDomain(ctx, domain))
		}
		if e.machine.activity == hypervisor.PausedByIOError {
			e.memo.resumedAt = time.Now()
		}
		return e.unlessOvertaken(ctx, e.Conn.ResumeDomain(ctx, domain))
	case askToStop:
		return e.askToStop(ctx)
	case force, clearAway:
		e.memo.starts.stopped()
		err := e.Conn.DestroyDomain(ctx, domain)
		if err == nil && e.step == force {
			e.Warn("ShutdownForced", "the guest did not shut down within its shutdownTimeout, and was forced off")
		}
		return e.unlessOvertaken(ctx, err)
	case keepRunning:
		r := e.run.editable()
		r.StoppingSince = time.Time{}
		return e.saveRun(ctx, r)
	default:
		return nil
	}
}

func (e *external) askToStop(ctx context.Context) error {
	if e.run.StoppingSince.IsZero() {
		r := e.run.editable()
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
