package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
)

// rest lets time pass, for a measurement of what happens meanwhile.
func rest(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// idle watches a provider that has nothing to change.
func (s *site) idle(ctx context.Context, work string, mostMiB, mostPercent float64) error {
	// Events about the last creations are still being written.
	if err := rest(ctx, s.Idle/4); err != nil {
		return err
	}
	u, err := s.metered(ctx, func() error { return rest(ctx, s.Idle) })
	if err != nil {
		return err
	}
	s.addBounded(fmt.Sprintf("%s for %s: resident", work, s.Idle), "%.0f MiB", u.after.Sum(memoryMetric)/mib, mostMiB)
	s.addBounded("  share of a core", "%.1f%%", 100*u.of(cpuMetric)/s.Idle.Seconds(), mostPercent)
	s.add(row{work: "  libvirt calls", provider: fmt.Sprint(u.of(callsMetric))})
	s.addBounded("  of them mutating", "%.0f", u.of(callsMetric, "mutating=true"), 0)
	s.addBounded("  API writes, and so changes in etcd", "%.0f", u.apiWrites(), 0)
	return nil
}

// guests counts the connections that a provider opens while it polls running guests and their agents.
func (b *bench) guests(ctx context.Context) error {
	const count = 4
	return b.onSite(ctx, host.Options{Bridge: true}, func(s *site) error {
		for i := range count {
			manifest := s.overlay(pairName(i)) + s.domain(pairName(i), "interfaces: [{name: eth0, bridge: "+host.BridgeName+"}]")
			if err := errors.Join(s.apply(ctx, manifest), s.waitReady(ctx, &v1alpha1.DomainList{}, i+1)); err != nil {
				return err
			}
		}
		// A guest is asked often for a minute after it has got its address.
		if err := rest(ctx, 70*time.Second); err != nil {
			return err
		}
		u, err := s.metered(ctx, func() error { return rest(ctx, s.Idle) })
		if err != nil {
			return err
		}
		b.addBounded(fmt.Sprintf("Idle for %s with %d guests that have agents: new connections", s.Idle, count), "%.0f", u.of(callsMetric, "call=ConnectOpen"), 0)
		b.add(row{work: "  questions to the agents", provider: fmt.Sprint(u.of(callsMetric, "call=QEMUDomainAgentCommand"))})
		return nil
	})
}
