package domain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// nextState is the record as it should be.
func (e *external) nextState() state {
	next := e.comparison.state
	next.ConsoleLog = e.inputs.consoleLog
	next.Interfaces = e.inputs.interfaces.State
	if e.machine != nil && !maps.Equal(next.Disks, e.state.Disks) {
		next.Kept = e.state.keptAfter(next.Disks, e.machine.observed.Disks)
	} else {
		next.Kept = e.state.Kept
	}
	if next.RestartToken = e.spec.RestartToken; next.RestartToken == "" {
		next.RestartToken = e.state.RestartToken
	}
	if next.Adopted && e.spec.PowerState == "" {
		next.Restarting = e.powerInput().restarts() || e.state.Restarting && !e.machine.active()
	}
	// A machine that joins a group keeps its record as it is, unless it joins a spread group too.
	if next.Placement = e.state.Placement; e.Group != nil {
		if now := placement.RecordOf(e.cr); e.machine == nil || now.SpreadGroup != "" || next.Placement.Group != "" {
			next.Placement = now
		}
	}
	return next
}

func (e *external) needsRecord() bool {
	next := e.nextState()
	return e.standing != lifecycle.Ours || !next.equal(&e.state)
}

// save writes the definition and the record, as far as they have changed. What must happen to the running guest
// is noted first: a note of a change that is then not made is harmless, and a change without its note would be lost.
func (e *external) save(ctx context.Context) error {
	c, m := e.comparison, e.machine
	if c.merged != nil {
		// A definition replaces the whole of the last one, which a snapshot may have changed while the volumes were made ready.
		if xml, err := e.Conn.DefinedDomainXML(ctx, m.handle); err != nil || xml != m.definedXML {
			return hypervisor.IgnoreNotFound(err)
		}
	}
	if err := e.saveMoves(ctx, c.moves, c.accepted); err != nil {
		return err
	}
	if err := e.changeConsoleLog(ctx); err != nil {
		return err
	}
	if err := e.discardSavedState(ctx); err != nil {
		return err
	}
	if newToken := e.powerInput().hasNewToken(); m.active() && (c.merged != nil || newToken) {
		r := e.run
		if c.merged != nil {
			r = r.AfterRedefinition(m.defined, c.merged, m.live, c.namer)
		}
		r.Restart = r.Restart || newToken
		if err := e.saveRun(ctx, r); err != nil {
			return err
		}
	}
	if !m.active() && c.merged != nil {
		if err := e.noteInSavedGuest(ctx); err != nil {
			return err
		}
	}
	var err error
	if c.merged != nil {
		err = e.define(ctx)
	} else {
		err = e.writeRecord(ctx, m.handle, e.nextState())
	}
	switch {
	case err != nil:
		return err
	case e.standing == lifecycle.Adopting:
		e.Event("Adopted", fmt.Sprintf("took over domain %q", e.Name))
	case len(c.redefined) > 0:
		e.Event("Redefined", "changed the definition in "+strings.Join(c.redefined, ", "))
	}
	return nil
}

// define stores the merged XML, and then records how libvirt normalised it.
func (e *external) define(ctx context.Context) error {
	c, next := e.comparison, e.nextState()
	if err := owner.NewRecord(e.Owner, next).Embed(c.merged); err != nil {
		return err
	}
	domain, err := e.Conn.DefineDomain(ctx, drift.Format(c.merged))
	if hypervisor.IsRefused(err) {
		return notready.Invalid("libvirt refuses the definition of domain %q (%v); correct the spec", e.Name, err)
	}
	if err != nil {
		return err
	}
	if err := e.ensureConsoleLog(ctx); err != nil {
		return err
	}
	xml, err := e.Conn.DefinedDomainXML(ctx, domain)
	if err != nil {
		return hypervisor.IgnoreNotFound(err)
	}
	stored, err := drift.Parse(xml)
	if err != nil {
		return fmt.Errorf("read the domain's XML: %w", err)
	}
	settled, ignored := c.declared.Settle(stored)
	if settled.Equal(next.Baseline) {
		return nil
	}
	if len(ignored) > 0 && len(e.spec.XMLPatches) > 0 {
		paths := make([]string, len(ignored))
		for i, path := range ignored {
			paths[i] = string(path)
		}
		slices.Sort(paths)
		e.Warn("PatchIgnored", "libvirt did not keep "+notready.List(paths)+"; check xmlPatches against its domain XML format")
	}
	next.Baseline = settled
	return e.writeRecord(ctx, domain, next)
}

func (e *external) writeRecord(ctx context.Context, domain hypervisor.Domain, s state) error {
	metadata, err := recordMetadata(owner.NewRecord(e.Owner, s))
	if err != nil {
		return err
	}
	return e.Conn.SetDefinedDomainMetadata(ctx, domain, metadata)
}
