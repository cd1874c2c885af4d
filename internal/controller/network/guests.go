package network

import (
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// guests names the domains on the network, or plugged straight into its bridge, and wakes the resource when one changes.
// A domain that cannot be read counts, since it may be on the network.
func (e *external) guests(ctx context.Context, level fresh.Level, runningOnly bool) ([]string, error) {
	domains, err := e.Domains(ctx, level)
	if err != nil {
		return nil, err
	}
	current := e.view.Current()
	uses := func(nic inventory.Interface) bool {
		onBridge := current.OwnsBridge() && nic.Bridge != "" && nic.Bridge == current.Bridge()
		return (nic.Network == e.Name || onBridge) && (nic.Live || !runningOnly)
	}
	var names []string
	for _, domain := range domains {
		if domain.Unread || slices.ContainsFunc(domain.Interfaces, uses) {
			names = append(names, domain.Name)
			e.WakeOnObject(hypervisor.KindDomain, domain.Name)
		}
	}
	return names, nil
}

func (e *external) checkUnused(ctx context.Context) error {
	if !e.Allows(xpv2.ManagementActionDelete) {
		return nil
	}
	guests, err := e.guests(ctx, fresh.Afresh, false)
	if err != nil || len(guests) == 0 {
		return err
	}
	return notready.InUse("network %q is used by these domains: %s; delete them, or move their interfaces to another network", e.Name, notready.List(guests))
}

// planRestart decides whether changes that need a restart can have it now, and reports those that cannot.
func (e *external) planRestart(ctx context.Context, level fresh.Level) error {
	e.restart = false
	if len(e.plan.Restart) == 0 {
		e.SetCondition(lifecycle.RestartRequired(nil, ""))
		return nil
	}
	guests, err := e.guests(ctx, level, true)
	switch {
	case err != nil:
		return err
	case len(guests) > 0:
		e.SetCondition(lifecycle.RestartRequired(e.plan.Restart, "the network restarts by itself once no guest runs on it; stop "+notready.List(guests)))
	case e.view.Live.Connections() > 0:
		// They are of a domain that is starting or stopping this moment, or of another driver, such as LXC.
		e.WakeAfter(time.Second)
		e.SetCondition(lifecycle.RestartRequired(e.plan.Restart, "the network restarts by itself once libvirt counts no connection to it"))
	default:
		e.restart = true
	}
	return nil
}

func (e *external) restartIfIdle(ctx context.Context) error {
	unlock, err := e.Networks.LockUse(ctx, e.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.look(ctx); err != nil || e.view.Live == nil {
		return err
	}
	if err := e.planRestart(ctx, fresh.Afresh); err != nil || !e.restart {
		return err
	}
	// A network that could not start again is better left running as it is.
	if err := e.checkApart(ctx, e.view.Stored, false); err != nil {
		return err
	}
	if err := e.stop(ctx); err != nil {
		return err
	}
	e.Event("Restarting", "no guest runs on the network, so it restarts to apply "+notready.List(e.plan.Restart))
	return e.start(ctx)
}
