package network

import (
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
)

// guests names the domains on the network, or plugged straight into its bridge, and wakes the resource when one changes.
// A domain that cannot be read counts, since it may be on the network.
func (e *external) guests(ctx context.Context, maxAge time.Duration, runningOnly bool) ([]string, error) {
	domains, err := inventory.Domains(ctx, e.s.Conn, maxAge)
	if err != nil {
		return nil, err
	}
	current := e.view.Current()
	uses := func(nic inventory.Interface) bool {
		onBridge := current.OwnsBridge() && nic.Bridge != "" && nic.Bridge == current.Bridge()
		return (nic.Network == e.s.Name || onBridge) && (nic.Live || !runningOnly)
	}
	var names []string
	for _, domain := range domains {
		if domain.Unread || slices.ContainsFunc(domain.Interfaces, uses) {
			names = append(names, domain.Name)
			e.s.WakeOnObject(hypervisor.KindDomain, domain.Name)
		}
	}
	return names, nil
}

func (e *external) checkUnused(ctx context.Context) error {
	if !e.s.Allows(xpv2.ManagementActionDelete) {
		return nil
	}
	guests, err := e.guests(ctx, e.s.SinceWoken(), false)
	if err != nil || len(guests) == 0 {
		return err
	}
	return lifecycle.InUse("network %q is used by these domains: %s; delete them, or move their interfaces to another network", e.s.Name, lifecycle.List(guests))
}

// weighRestart decides whether changes that need a restart can have it now, and reports those that cannot.
func (e *external) weighRestart(ctx context.Context, maxAge time.Duration) error {
	e.restart = false
	if len(e.plan.Restart) == 0 {
		e.s.SetCondition(lifecycle.RestartRequired(nil, ""))
		return nil
	}
	guests, err := e.guests(ctx, maxAge, true)
	switch {
	case err != nil:
		return err
	case len(guests) > 0:
		e.s.SetCondition(lifecycle.RestartRequired(e.plan.Restart, "the network restarts by itself once no guest runs on it; stop "+lifecycle.List(guests)))
	case e.view.Live.Connections() > 0:
		// They are of a domain that is starting or stopping this moment, or of another driver, such as LXC.
		e.s.WakeAfter(time.Second)
		e.s.SetCondition(lifecycle.RestartRequired(e.plan.Restart, "the network restarts by itself once libvirt counts no connection to it"))
	default:
		e.restart = true
	}
	return nil
}

func (e *external) restartIfIdle(ctx context.Context) error {
	unlock, err := e.s.Lock(ctx, useLock(e.s.Name))
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.look(ctx); err != nil || e.view.Live == nil {
		return err
	}
	if err := e.weighRestart(ctx, e.s.SinceWoken()); err != nil || !e.restart {
		return err
	}
	// A network that could not start again is better left running as it is.
	if err := e.checkApart(ctx, e.view.Stored, false); err != nil {
		return err
	}
	if err := e.stop(ctx); err != nil {
		return err
	}
	e.s.Event("Restarting", "no guest runs on the network, so it restarts to apply "+lifecycle.List(e.plan.Restart))
	return e.start(ctx)
}
