package domain

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

const (
	defaultShutdownTimeout = 2 * time.Minute
	// deletionShutdownTimeout is shorter, so that a guest that ignores the request does not hold up all that is deleted with it.
	deletionShutdownTimeout = 15 * time.Second
	// pressInterval is how often the power button is pressed, since a guest that is still booting misses it.
	pressInterval = 5 * time.Second
)

// step is the next thing to do about a domain's power.
type step int

const (
	none step = iota
	start
	// resume lets a paused or sleeping guest run, also so that it can shut down.
	resume
	askToStop
	// forceOff turns off a guest that did not shut down in time.
	forceOff
	// turnOff turns off a guest that cannot be asked, or is not to be.
	turnOff
	// cancelShutdown forgets a shutdown that is no longer wanted.
	cancelShutdown
)

// powerInput is all that the decisions about a domain's power depend on. Its methods are pure.
type powerInput struct {
	spec     *v1alpha1.DomainParameters
	state    state
	run      liveplan.Run
	activity hypervisor.Activity
	// ours is true if the domain has this resource's record, and starting while libvirt has not answered a start.
	ours, deleting, starting bool
	// specUsable is false while the spec cannot be carried out. restartRequired means that the definition is
	// as declared, and the guest needs a restart to match it.
	specUsable, restartRequired bool
	// pressedAt is when the power button was last pressed.
	pressedAt, now time.Time
}

// powerPlan is the next step for a guest that has a QEMU process.
type powerPlan struct {
	step step
	// stopping is true while the guest is being stopped, and wait is then how long there is nothing to do.
	stopping bool
	wait     time.Duration
}

// wanted is the power state to enforce. An adopted domain has none unless its spec says so.
func (in powerInput) wanted() v1alpha1.PowerState {
	switch {
	case in.spec.PowerState != "":
		return in.spec.PowerState
	case in.state.Adopted && !in.state.Restarting:
		return v1alpha1.PowerUnmanaged
	default:
		return v1alpha1.PowerRunning
	}
}

// autostart is the setting that the domain should have, given the one that it has.
func (in powerInput) autostart(current bool) bool {
	if in.state.Adopted {
		return ptr.Deref(in.spec.Autostart, current)
	}
	return ptr.Deref(in.spec.Autostart, in.wanted() != v1alpha1.PowerStopped)
}

// mayRestart is true for a running guest of ours, unless its spec forbids stopping it or starting it.
func (in powerInput) mayRestart() bool {
	return in.ours && in.activity.Active() && (in.spec.PowerState == "" || in.spec.PowerState == v1alpha1.PowerRunning)
}

// hasNewToken reports whether the restart token asks for a restart that is not noted yet.
func (in powerInput) hasNewToken() bool {
	return in.mayRestart() && in.spec.RestartToken != "" && in.spec.RestartToken != in.state.RestartToken
}

// restarts reports whether the running guest is to be stopped and started.
func (in powerInput) restarts() bool {
	automatic := in.spec.RestartPolicy == v1alpha1.RestartAutomatic && in.restartRequired
	return in.specUsable && in.mayRestart() && (automatic || in.run.Restart || in.hasNewToken())
}

func (in powerInput) shutdownTimeout() time.Duration {
	switch {
	case in.spec.ShutdownTimeout != nil:
		return in.spec.ShutdownTimeout.Duration
	case in.deleting:
		return deletionShutdownTimeout
	default:
		return defaultShutdownTimeout
	}
}

func (in powerInput) isSuspended() bool {
	return in.activity == hypervisor.PausedByUser || in.activity == hypervisor.Sleeping
}

// planActive decides what happens to a guest that has a QEMU process.
func (in powerInput) planActive() powerPlan {
	switch {
	case in.deleting || in.wanted() == v1alpha1.PowerStopped || in.restarts():
		return in.planStop()
	case !in.run.StoppingSince.IsZero() && in.specUsable:
		return powerPlan{step: cancelShutdown}
	case in.wanted() == v1alpha1.PowerRunning && in.isSuspended():
		return powerPlan{step: resume}
	default:
		return powerPlan{}
	}
}

// planStop decides the next step of a shutdown. The guest is asked first, and forced off after the timeout.
func (in powerInput) planStop() powerPlan {
	plan, asked := powerPlan{stopping: true}, !in.run.StoppingSince.IsZero()
	untilDeadline, untilPress := in.run.StoppingSince.Add(in.shutdownTimeout()).Sub(in.now), in.pressedAt.Add(pressInterval).Sub(in.now)
	switch {
	case in.activity == hypervisor.Crashed || in.shutdownTimeout() == 0 || in.starting || in.deleting && in.activity != hypervisor.Running:
		plan.step = turnOff
	case asked && untilDeadline <= 0:
		plan.step = forceOff
	case in.isSuspended():
		plan.step = resume
	case !asked || untilPress <= 0:
		plan.step = askToStop
	default:
		plan.wait = min(untilDeadline, untilPress)
	}
	return plan
}
