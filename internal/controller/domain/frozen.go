package domain

import (
	"context"
	"errors"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// This file handles a machine whose QEMU does not answer. libvirt then makes most calls about it wait, so none of those is made.

// frozenError ends the reading of such a machine.
type frozenError struct {
	handle hypervisor.Domain
}

func (frozenError) Error() string {
	return "the domain's QEMU does not answer"
}

func (e *external) checkAnswers(ctx context.Context, handle hypervisor.Domain) (err error) {
	var open time.Duration
	if handle.Active() {
		if open, err = e.Conn.Unanswered(ctx, handle.Listed()); open >= hypervisor.FrozenAfter {
			return frozenError{handle}
		}
	}
	e.memo.frozenStopSince = time.Time{}
	return err
}

// observeUnread handles a machine that could not be read. A frozen one is not Ready. If it is to stop, it is forced off
// after its shutdownTimeout, in which its QEMU may come back.
func (e *external) observeUnread(ctx context.Context, cause error) (lifecycle.Observation, error) {
	frozen, isFrozen := errors.AsType[frozenError](cause)
	if !isFrozen {
		return lifecycle.Observation{}, cause
	}
	seen := lifecycle.Observation{Exists: true}
	if err := e.identifyFrozen(ctx, frozen.handle); err != nil {
		return seen, err
	}
	waiting := notready.Because(xpv2.ReasonUnavailable,
		"the QEMU of domain %q does not answer; check the storage that it opens, or have it forced off with powerState: Stopped or a new restartToken", e.Name)
	in := e.powerInput()
	stops := e.Allows(xpv2.ManagementActionUpdate) && (in.wanted() == v1alpha1.PowerStopped || in.hasNewToken())
	if e.Deleting() {
		stops = e.Allows(xpv2.ManagementActionDelete)
	}
	if !stops || !in.ours {
		e.memo.frozenStopSince = time.Time{}
		return seen, waiting
	}
	if e.memo.frozenStopSince.IsZero() {
		e.memo.frozenStopSince = in.now
	}
	// The guest counts as asked, since a press of its power button would only wait.
	in.run.StoppingSince, in.pressedAt = e.memo.frozenStopSince, in.now
	plan := in.planStop()
	if e.step = plan.step; e.step == none {
		e.WakeAfter(plan.wait)
		return seen, notready.Because(xpv2.ReasonUnavailable, "the QEMU of domain %q does not answer, and is forced off if that lasts for %s", e.Name, in.shutdownTimeout())
	}
	e.SetReady(waiting)
	return seen, nil
}

// identifyFrozen is identify from the record alone.
func (e *external) identifyFrozen(ctx context.Context, handle hypervisor.Domain) error {
	xml, err := e.Conn.DomainMetadata(ctx, handle, owner.MetadataNamespace)
	if err != nil {
		return err
	}
	var found *record
	if element, unreadable := drift.Parse(xml); unreadable == nil {
		if found, err = owner.Decode[state](element.Text()); err != nil {
			return err
		}
	}
	// Without a record it may be ours all the same, if it was undefined by hand. Only its XML could tell.
	if found == nil {
		return notready.Because(xpv2.ReasonUnavailable, "the QEMU of domain %q does not answer; check the storage that it opens, or end it with virsh destroy", e.Name)
	}
	if e.standing, err = e.Judge(ctx, found.GetOwner()); err != nil {
		return err
	}
	e.machine, e.state = &machine{handle: handle, activity: hypervisor.Running, frozen: true, summary: &summary{}}, found.State
	return nil
}
