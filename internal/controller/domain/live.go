package domain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// changeLive makes every planned change that it can, so that one that fails holds up no other.
func (e *external) changeLive(ctx context.Context) error {
	var failures []error
	for _, change := range e.comparison.live.changes {
		r := e.run.editable()
		err := e.applyLive(ctx, change)
		final := e.isFinal(ctx, change, err)
		switch {
		case err != nil && e.overtaken(ctx, err):
			return nil
		case change.action == unplugDevice && (err == nil || hypervisor.IsRefused(err)):
			// QEMU refuses a second request while the first is open, which is no reason to give up.
			asked := r.Unplugs[change.path]
			asked.Requests, asked.AskedAt = asked.Requests+1, time.Now()
			r.Unplugs[change.path] = asked
		case final:
			e.Warn("NotChangedLive", fmt.Sprintf("%s waits for a restart, as the running machine cannot take the change: %v", change.field, err))
			r.Refused[change.path] = change.digest
		case err != nil:
			failures = append(failures, fmt.Errorf("cannot change %s on the running guest: %w", change.field, err))
			continue
		case change.action == moveBalloon:
			r.Balloon = balloon{From: change.from, To: change.to}
		default:
			e.Event("ChangedLive", "changed "+change.field+" on the running guest")
			continue
		}
		failures = append(failures, e.saveRun(ctx, r))
	}
	return errors.Join(failures...)
}

// isFinal says whether libvirt refused a change that the running machine cannot take, and a restarted one can.
// Some such refusals have a general code, so the machine is asked whether it has what the change needs.
func (e *external) isFinal(ctx context.Context, change liveChange, err error) bool {
	switch {
	case !hypervisor.IsRefused(err):
		return false
	case hypervisor.IsNotPossibleLive(err) || change.action == plugVCPUs:
		return true
	case change.action == moveBalloon:
		return e.machine.live.FindElement("devices/memballoon/alias") == nil
	case change.action != plugDevice:
		return false
	}
	xml, err := e.Conn.LiveDomainXML(ctx, e.machine.handle)
	if err != nil {
		return false
	}
	live, err := drift.Parse(xml)
	return err == nil && !domainxml.HasRoomFor(pluggables(e.machine.defined)[change.path], e.machine.defined, live)
}

func (e *external) applyLive(ctx context.Context, change liveChange) error {
	domain := e.machine.handle
	switch change.action {
	case unplugDevice:
		return e.Conn.UnplugDevice(ctx, domain, change.device)
	case plugDevice:
		return e.Conn.PlugDevice(ctx, domain, change.device)
	case updateDevice:
		return e.Conn.UpdateDevice(ctx, domain, change.device)
	case plugVCPUs:
		return e.Conn.PlugVCPUs(ctx, domain, change.to)
	default:
		return e.Conn.Balloon(ctx, domain, change.to)
	}
}

// saveRun does nothing if the guest has stopped meanwhile, since its run has ended with it.
func (e *external) saveRun(ctx context.Context, r run) error {
	metadata, err := r.metadata()
	if err != nil {
		return err
	}
	e.run = r
	return e.unlessOvertaken(ctx, e.Conn.SetLiveDomainMetadata(ctx, e.machine.handle, metadata))
}

// overtaken says whether a call failed because the domain has started, stopped or gone since it was observed.
func (e *external) overtaken(ctx context.Context, err error) bool {
	if !hypervisor.IsRefused(err) {
		return false
	}
	activity, err := e.Conn.DomainActivity(ctx, e.machine.handle)
	return hypervisor.IsNotFound(err) || err == nil && activity.Active() != e.machine.active()
}

func (e *external) unlessOvertaken(ctx context.Context, err error) error {
	if e.overtaken(ctx, err) {
		return nil
	}
	return err
}
