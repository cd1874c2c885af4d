package domain

import (
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// noteInSavedGuest notes a redefinition in the run of a guest that is in a managed save, as save does for one that runs.
// The guest resumes as it was, and the note is what has it catch up.
func (e *external) noteInSavedGuest(ctx context.Context) error {
	m, c := e.machine, e.comparison
	xml, err := e.Conn.SavedDomainXML(ctx, m.handle.Listed())
	if err != nil || xml == "" {
		return err
	}
	saved, err := drift.Parse(xml)
	if err != nil {
		return fmt.Errorf("read the saved guest's XML: %w", err)
	}
	if err := liveplan.TakeRun(saved).AfterRedefinition(m.defined, c.merged, saved, c.namer).Embed(saved); err != nil {
		return err
	}
	err = e.Conn.SetSavedDomainXML(ctx, m.handle, drift.Format(saved))
	if hypervisor.IsRefused(err) {
		e.Warn("NotChangedLive", fmt.Sprintf("the saved guest resumes without this edit, which waits for a restart and is not listed: %v", err))
		return nil
	}
	return err
}

// discardSavedState acts on a new restart token of a domain that does not start, since its saved guest may be the cause.
func (e *external) discardSavedState(ctx context.Context) error {
	newToken := e.spec.RestartToken != "" && e.spec.RestartToken != e.state.RestartToken
	if !newToken || !e.failedToStart || e.standing != lifecycle.Ours || e.machine.active() {
		return nil
	}
	if saved, err := e.Conn.HasManagedSave(ctx, e.Name); err != nil || !saved {
		return err
	}
	if err := e.Conn.DiscardManagedSave(ctx, e.machine.handle); err != nil {
		return err
	}
	e.Warn("SavedStateDiscarded", "the saved guest could not be resumed, and restartToken discarded it")
	return nil
}
