package domain

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// This file keeps a running guest's filters in force while the rest of its spec waits. Otherwise a team could hold off
// the platform's antiSpoof by deleting a Secret that its machine needs.

// planGuard says whether there is such work. The cause is what the spec waits for.
func (e *external) planGuard(ctx context.Context, cause error) bool {
	blocked := notready.Of(cause)
	if blocked == nil || hypervisor.IsUnreachable(cause) || e.standing != lifecycle.Ours || !e.machine.active() || e.step != none ||
		e.power() == v1alpha1.PowerStopped || !e.Allows(xpv2.ManagementActionUpdate) || !slices.ContainsFunc(e.spec.Interfaces, nic.IsFiltered) {
		return false
	}
	// If the interfaces are what the spec waits for, the cause says so already.
	if plan, err := nic.Resolve(ctx, e.Session, e.cr, e.nicMachine()); err == nil && plan.CanTighten() {
		e.guard = plan
		e.SetReady(blocked)
	}
	return e.guard != nil
}

// applyGuard leaves the definition as it is. That gets its filters once the spec can be carried out.
func (e *external) applyGuard(ctx context.Context) error {
	next := e.state
	next.Interfaces = e.guard.State
	next.Interfaces.Identities = e.state.Interfaces.Identities
	if err := e.writeRecord(ctx, e.machine.handle, next); err != nil {
		return err
	}
	if err := e.guard.Reserve(ctx); err != nil {
		return err
	}
	if err := e.machine.parse(); err != nil {
		return err
	}
	for mac, filter := range e.guard.Unfiltered() {
		running := liveplan.Pluggables(e.machine.live)[domainxml.KeyedDevicePath(domainxml.TagInterface, mac)]
		if err := e.ignoreStateChange(ctx, e.Conn.UpdateDevice(ctx, e.machine.handle, liveplan.WithFilter(running, filter))); err != nil {
			return err
		}
	}
	return nil
}
