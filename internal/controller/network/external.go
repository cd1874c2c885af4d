package network

import (
	"context"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

type external struct {
	s  *lifecycle.Session
	cr *v1alpha1.Network

	view      *View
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
	if e.s.Deleting() {
		return lifecycle.Observation{Exists: true}, e.checkUnused(ctx)
	}
	if e.autostart, err = e.s.Conn.NetworkAutostart(ctx, e.view.Object); err != nil {
		return lifecycle.Observation{}, err
	}
	e.cr.Status.AtProvider = observe(e.view.Network, e.autostart)
	observation := lifecycle.Observation{Exists: true, Details: details(e.s.Name, e.cr.Status.AtProvider)}
	if err := e.makePlan(); err != nil {
		return observation, err
	}
	e.reportPending()

	if !e.s.Allows(xpv2.ManagementActionUpdate) {
		observation.UpToDate = true
		if e.view.Live == nil {
			return observation, lifecycle.Waiting("network %q is not running, and managementPolicies do not allow Update; start it on the host", e.s.Name)
		}
		return observation, nil
	}
	if err := e.weighRestart(ctx, inventory.Routine); err != nil {
		return observation, err
	}
	observation.UpToDate = !e.mustDefine() && len(e.plan.Edits) == 0 && e.view.Live != nil && !e.restart && e.autostart == e.wantAutostart() && !e.doubtsDnsmasq()
	return observation, nil
}

// look reads the network, and judges whose it is.
func (e *external) look(ctx context.Context) (err error) {
	if e.view, err = Read(ctx, e.s.Conn, e.s.Name); err != nil {
		return err
	}
	if e.view.recordErr != nil {
		return fmt.Errorf("network %q: %w", e.s.Name, e.view.recordErr)
	}
	e.standing, err = e.s.Judge(ctx, e.view.record.GetOwner())
	return err
}

func (e *external) makePlan() (err error) {
	var last *networkxml.State
	inherited := e.view.Stored.Inherit()
	if e.standing == lifecycle.Ours {
		last = &e.view.record.State
		inherited = last.Inherited
	}
	if e.declared, err = networkxml.Render(e.s.Name, e.view.Stored.UUID(), e.cr.Spec.ForProvider, inherited); err == nil {
		e.plan, err = e.declared.Plan(e.view.Network, last)
	}
	if err != nil {
		e.s.WakeOn(Freed(e.s.Conn, e.s.Name))
	}
	return verdict(err)
}

func (e *external) mustDefine() bool {
	return e.plan.Define || !e.view.Object.Persistent
}

func (e *external) wantAutostart() bool {
	adopted := e.plan.State.Inherited != nil
	return ptr.Deref(e.cr.Spec.ForProvider.Autostart, !adopted || e.autostart)
}

func (e *external) Create(ctx context.Context) error {
	declared, err := networkxml.Render(e.s.Name, e.s.Owner.UUID(), e.cr.Spec.ForProvider, nil)
	if err != nil {
		return verdict(err)
	}
	plan, err := declared.Plan(networkxml.Network{}, nil)
	if err != nil {
		return verdict(err)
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
		if err := e.s.Conn.SetNetworkAutostart(ctx, e.view.Object, !e.autostart); err != nil {
			return err
		}
	}
	switch {
	case e.view.Live == nil:
		return e.start(ctx)
	case e.restart:
		return e.restartIfIdle(ctx)
	case e.doubtsDnsmasq():
		return e.checkDnsmasq(ctx)
	default:
		return nil
	}
}

// converge plans again under the lock, since a domain may have reserved an address since Observe.
func (e *external) converge(ctx context.Context) error {
	unlock, err := e.s.Lock(ctx, entriesLock(e.s.Name))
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
	return Changes{live: e.plan.Edits}.apply(ctx, e.s, e.view)
}

func (e *external) redefine(ctx context.Context) error {
	if err := e.define(ctx, e.plan.Merged, e.plan.State, e.view.Stored); err != nil {
		return err
	}
	after, err := Read(ctx, e.s.Conn, e.s.Name)
	if err != nil {
		return err
	}
	if state, changed := e.declared.Settle(e.plan.State, after.Stored); changed {
		return e.define(ctx, after.Stored, state, after.Stored)
	}
	return nil
}

func (e *external) define(ctx context.Context, definition *networkxml.Definition, state networkxml.State, earlier *networkxml.Definition) error {
	xml, err := definition.XML(owner.NewRecord(e.s.Owner, state))
	if err != nil {
		return err
	}
	if definition.Claims(earlier) {
		// libvirt picks a bridge name as it defines, and can give two at once the same.
		unlock, err := e.s.Lock(ctx, claimsLock)
		if err != nil {
			return err
		}
		defer unlock()
		if err := e.checkApart(ctx, definition, true); err != nil {
			return err
		}
	}
	return e.s.Conn.DefineNetwork(ctx, xml)
}

// checkApart does what libvirt does not: it starts a network inside another. With stopped, it also minds
// the networks that their resources are about to start.
func (e *external) checkApart(ctx context.Context, definition *networkxml.Definition, stopped bool) error {
	names, err := e.s.Conn.NetworkNames(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == e.s.Name {
			continue
		}
		other, err := Recall(ctx, e.s.Conn, name)
		if hypervisor.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		if other.Live != nil {
			err = definition.CheckApart(other.Live)
		}
		if err == nil && stopped && other.record != nil {
			err = definition.CheckApart(other.Stored)
		}
		if err != nil {
			e.s.WakeOnObject(hypervisor.KindNetwork, name)
			return verdict(err)
		}
	}
	return nil
}

func (e *external) start(ctx context.Context) error {
	if err := e.checkApart(ctx, e.view.Stored, false); err != nil {
		return err
	}
	unlock, err := e.s.Lock(ctx, entriesLock(e.s.Name))
	if err != nil {
		return err
	}
	defer unlock()
	err = e.s.Conn.StartNetwork(ctx, e.view.Object)
	switch {
	case hypervisor.IsWrongState(err):
		// Someone else was first. The next look tells.
		return nil
	case hypervisor.IsRefused(err):
		return lifecycle.Because(v1alpha1.ReasonStartFailed, "network %q does not start: %v; correct the spec or the host, and it is tried again", e.s.Name, err)
	default:
		return err
	}
}

func (e *external) Delete(ctx context.Context) error {
	unlock, err := e.s.Lock(ctx, useLock(e.s.Name))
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
	return hypervisor.IgnoreNotFound(e.s.Conn.UndefineNetwork(ctx, e.view.Object))
}

func (e *external) stop(ctx context.Context) error {
	unlock, err := e.s.Lock(ctx, entriesLock(e.s.Name))
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.s.Conn.StopNetwork(ctx, e.view.Object); !hypervisor.IsWrongState(err) {
		return hypervisor.IgnoreNotFound(err)
	}
	return nil
}
