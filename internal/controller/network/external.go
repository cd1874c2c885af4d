package network

import (
	"context"
	"errors"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

type external struct {
	*lifecycle.Session
	cr *v1alpha1.Network

	view      *networks.View
	standing  lifecycle.Standing
	autostart bool
	declared  *networkxml.Declaration
	plan      *networkxml.Plan
	// restart is set when changes wait for a restart and no guest is in the way.
	restart bool
}

func (e *external) Observe(ctx context.Context) (lifecycle.Observation, error) {
	err := e.look(ctx)
	if hypervisor.IsNotFound(err) {
		e.cr.Status.AtProvider = v1alpha1.NetworkObservation{}
		return lifecycle.Observation{}, nil
	}
	if err != nil {
		return lifecycle.Observation{}, err
	}
	if e.Deleting() {
		return lifecycle.Observation{Exists: true}, e.checkUnused(ctx)
	}
	if e.autostart, err = e.Conn.NetworkAutostart(ctx, e.view.Object); err != nil {
		return lifecycle.Observation{}, err
	}
	e.cr.Status.AtProvider = observe(e.view.Network, e.autostart)
	observation := lifecycle.Observation{Exists: true, Details: details(e.Name, e.cr.Status.AtProvider)}
	if err := e.makePlan(); err != nil {
		return observation, err
	}
	e.reportPending()

	if !e.Allows(xpv2.ManagementActionUpdate) {
		observation.UpToDate = true
		if e.view.Live == nil {
			return observation, notready.Waiting("network %q is not running, and managementPolicies do not allow Update; start it on the host", e.Name)
		}
		return observation, nil
	}
	if err := e.planRestart(ctx, fresh.Routine); err != nil {
		return observation, err
	}
	observation.UpToDate = !e.mustDefine() && len(e.plan.Edits) == 0 && e.view.Live != nil && !e.restart && e.autostart == e.wantAutostart() && !e.Networks.DnsmasqCheckDue(e.Name)
	return observation, nil
}

// look reads the network, and judges whose it is.
func (e *external) look(ctx context.Context) (err error) {
	if e.view, err = e.Networks.Read(ctx, e.Name, fresh.Afresh); err != nil {
		return err
	}
	if e.view.RecordErr != nil {
		return fmt.Errorf("network %q: %w", e.Name, e.view.RecordErr)
	}
	e.standing, err = e.Judge(ctx, e.view.Record.GetOwner())
	return err
}

func (e *external) makePlan() (err error) {
	var last *networkxml.State
	inherited := e.view.Stored.Inherit()
	if e.standing == lifecycle.Ours {
		last = &e.view.Record.State
		inherited = last.Inherited
	}
	if e.declared, err = networkxml.Render(e.Name, e.view.Stored.UUID(), e.cr.Spec.ForProvider, inherited); err == nil {
		e.plan, err = e.declared.Plan(e.view.Network, last)
	}
	if err != nil || e.plan.LacksPlaceholder() {
		e.WakeOn(e.Networks.Freed(e.Name))
	}
	return asState(err)
}

func (e *external) mustDefine() bool {
	return e.plan.Define || !e.view.Object.Persistent
}

func (e *external) wantAutostart() bool {
	adopted := e.plan.State.Inherited != nil
	return ptr.Deref(e.cr.Spec.ForProvider.Autostart, !adopted || e.autostart)
}

func (e *external) Create(ctx context.Context) error {
	declared, err := networkxml.Render(e.Name, e.Owner.UUID(), e.cr.Spec.ForProvider, nil)
	if err != nil {
		return asState(err)
	}
	plan, err := declared.Plan(networkxml.Network{}, nil)
	if err != nil {
		return asState(err)
	}
	return e.define(ctx, plan.Merged, plan.State, nil)
}

func (e *external) Update(ctx context.Context) error {
	if e.mustDefine() || len(e.plan.Edits) > 0 {
		if err := e.converge(ctx); err != nil {
			return err
		}
		// The stored definition may still be one step behind, and a network keeps what it starts with.
		if e.mustDefine() {
			return nil
		}
	}
	if e.autostart != e.wantAutostart() {
		if err := e.Conn.SetNetworkAutostart(ctx, e.view.Object, !e.autostart); err != nil {
			return err
		}
	}
	switch {
	case e.view.Live == nil:
		return e.start(ctx)
	case e.restart:
		return e.restartIfIdle(ctx)
	case e.Networks.DnsmasqCheckDue(e.Name):
		return e.Networks.CheckDnsmasq(ctx, e.view)
	default:
		return nil
	}
}

// converge plans again under the lock, since a domain may have reserved an address since Observe.
func (e *external) converge(ctx context.Context) error {
	unlock, err := e.Networks.LockEntries(ctx, e.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.look(ctx); err != nil {
		return err
	}
	if err := e.makePlan(); err != nil {
		return err
	}
	if e.mustDefine() {
		if err := e.redefine(ctx); err != nil {
			return err
		}
	}
	return e.Networks.Apply(ctx, e.view, networks.Changes{Live: e.plan.Edits})
}

func (e *external) redefine(ctx context.Context) error {
	if err := e.define(ctx, e.plan.Merged, e.plan.State, e.view.Stored); err != nil {
		return err
	}
	after, err := e.Networks.Read(ctx, e.Name, fresh.Afresh)
	if err != nil {
		return err
	}
	if state, changed := e.declared.Settle(e.plan.State, after.Stored); changed {
		return e.define(ctx, after.Stored, state, after.Stored)
	}
	return nil
}

func (e *external) define(ctx context.Context, definition *networkxml.Definition, state networkxml.State, earlier *networkxml.Definition) error {
	xml, err := definition.XML(owner.NewRecord(e.Owner, state))
	if err != nil {
		return err
	}
	if definition.Claims(earlier) {
		// libvirt picks a bridge name as it defines, and can give two at once the same.
		unlock, err := e.Networks.LockSubnets(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if err := e.checkApart(ctx, definition, true); err != nil {
			return err
		}
	}
	return e.Conn.DefineNetwork(ctx, xml)
}

// checkApart does what libvirt does not: it starts a network inside another. With stopped, it also minds
// the networks that their resources are about to start.
func (e *external) checkApart(ctx context.Context, definition *networkxml.Definition, stopped bool) error {
	names, err := e.Conn.NetworkNames(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == e.Name {
			continue
		}
		other, err := e.Networks.Read(ctx, name, fresh.Routine)
		if hypervisor.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		if other.Live != nil {
			err = definition.CheckApart(other.Live)
		}
		if err == nil && stopped && other.Record != nil {
			err = definition.CheckApart(other.Stored)
		}
		if err != nil {
			e.WakeOnObject(hypervisor.KindNetwork, name)
			return asState(err)
		}
	}
	return nil
}

func (e *external) start(ctx context.Context) error {
	if err := e.checkApart(ctx, e.view.Stored, false); err != nil {
		return err
	}
	unlock, err := e.Networks.LockEntries(ctx, e.Name)
	if err != nil {
		return err
	}
	defer unlock()
	err = e.Conn.StartNetwork(ctx, e.view.Object)
	switch {
	case hypervisor.IsWrongState(err):
		// Someone else was first. The next look tells.
		return nil
	case hypervisor.IsRefused(err):
		return notready.Because(v1alpha1.ReasonStartFailed, "network %q does not start: %v; correct the spec or the host, and it is tried again", e.Name, err)
	default:
		return err
	}
}

func (e *external) Delete(ctx context.Context) error {
	unlock, err := e.Networks.LockUse(ctx, e.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.checkUnused(ctx); err != nil {
		return err
	}
	if e.view.Live != nil {
		if err := e.stop(ctx); err != nil {
			return err
		}
	}
	return hypervisor.IgnoreNotFound(e.Conn.UndefineNetwork(ctx, e.view.Object))
}

func (e *external) stop(ctx context.Context) error {
	unlock, err := e.Networks.LockEntries(ctx, e.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.Conn.StopNetwork(ctx, e.view.Object); !hypervisor.IsWrongState(err) {
		return hypervisor.IgnoreNotFound(err)
	}
	return nil
}

// asState gives the state in which a network waits when it cannot be as declared.
func asState(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*networkxml.ConflictError](err); ok {
		return notready.Conflict("%v", err)
	}
	return notready.Invalid("%v", err)
}
