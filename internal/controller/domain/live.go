package domain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// changeLive makes every planned change that it can, so that one that fails holds up no other.
func (e *external) changeLive(ctx context.Context) error {
	var failures []error
	failed := map[drift.Path]bool{}
	for _, change := range e.comparison.live.Changes {
		if failed[change.Needs] {
			continue
		}
		err := e.applyLive(ctx, change)
		failed[change.Path] = err != nil
		switch {
		case e.stateChanged(ctx, err):
			return nil
		// QEMU refuses a second request to unplug while the first is open, which is no reason to give up.
		case change.Action == liveplan.UnplugDevice && (err == nil || hypervisor.IsRefused(err)), change.Action == liveplan.SetMemory && err == nil:
			err = e.saveRun(ctx, e.run.AfterRequest(change, time.Now()))
		case err == nil:
			e.Event("ChangedLive", "changed "+change.Field+" on the running guest")
		case e.needsRestart(ctx, change, err):
			e.Warn("NotChangedLive", fmt.Sprintf("%s waits for a restart, as the running machine cannot take the change: %v", change.Field, err))
			err = e.saveRun(ctx, e.run.AfterRefusal(change))
		default:
			err = fmt.Errorf("cannot change %s on the running guest: %w", change.Field, err)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// needsRestart reports whether libvirt refused a change that the running machine cannot take, and a restarted one can.
func (e *external) needsRestart(ctx context.Context, change liveplan.Change, refusal error) bool {
	if final := hypervisor.IsNotPossibleLive(refusal); final || !hypervisor.IsRefused(refusal) {
		return final
	}
	// Earlier changes of this plan may have taken the last free slot, so the XML is read again.
	xml, err := e.Conn.LiveDomainXML(ctx, e.machine.handle)
	if err != nil {
		return false
	}
	live, err := drift.Parse(xml)
	return err == nil && change.IsBeyond(e.machine.defined, live)
}

func (e *external) applyLive(ctx context.Context, change liveplan.Change) error {
	domain := e.machine.handle
	switch change.Action {
	case liveplan.UnplugDevice:
		return e.Conn.UnplugDevice(ctx, domain, change.Device)
	case liveplan.PlugDevice:
		return e.Conn.PlugDevice(ctx, domain, change.Device)
	case liveplan.UpdateDevice:
		return e.Conn.UpdateDevice(ctx, domain, change.Device)
	case liveplan.SetLimits:
		return e.Conn.ThrottleDisk(ctx, domain, change.Device, change.Throttles)
	case liveplan.PlugVCPUs:
		return e.Conn.PlugVCPUs(ctx, domain, change.To)
	default:
		return e.Conn.Balloon(ctx, domain, change.To)
	}
}

// saveRun stores the run in the live XML. It does nothing if the guest has stopped meanwhile, since its run has ended with it.
func (e *external) saveRun(ctx context.Context, r liveplan.Run) error {
	metadata, err := runMetadata(r)
	if err != nil {
		return err
	}
	e.run = r
	return e.ignoreStateChange(ctx, e.Conn.SetLiveDomainMetadata(ctx, e.machine.handle, metadata))
}

// stateChanged reports whether a call failed because the domain has started, stopped or gone since it was observed.
func (e *external) stateChanged(ctx context.Context, err error) bool {
	if !hypervisor.IsRefused(err) {
		return false
	}
	activity, err := e.Conn.DomainActivity(ctx, e.machine.handle)
	return hypervisor.IsNotFound(err) || err == nil && activity.Active() != e.machine.active()
}

func (e *external) ignoreStateChange(ctx context.Context, err error) error {
	if e.stateChanged(ctx, err) {
		return nil
	}
	return err
}
