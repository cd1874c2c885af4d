package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
)

// The overcommit lets a small machine hold all the domains, which never run.
const groupFormat = `apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: HostGroup
metadata: {name: %s}
spec:
  hosts: [%s]
  overcommit: {cpu: "1000", memory: "1000"}
  quotas: [{tenant: "*", memory: 1Pi, storage: 1Pi}]
`

// group takes turns between machines that name their hosts and machines that are placed, on the same three hosts.
func (b *bench) group(ctx context.Context) error {
	return b.onSites(ctx, 3, nil, func(sites []*site) (err error) {
		s, configRefs := sites[0], []string{sites[0].configRef}
		for _, other := range sites[1:] {
			s.metering, configRefs = append(s.metering, other.host.Name), append(configRefs, other.configRef)
		}
		placed, named := make([]measured, b.Runs), make([]measured, b.Runs)
		for i := range b.Runs {
			if named[i], err = s.createAndClear(ctx, configRefs...); err != nil {
				return err
			}
			if placed[i], err = s.createOnGroup(ctx); err != nil {
				return err
			}
		}
		p, n := middle(placed, measured.duration), middle(named, measured.duration)
		b.add(timed(pairs(b.Count)+", on a group of three", p.took, 0, "1.3 times the time with named hosts", n.took*13/10))
		b.addRange(placed)
		b.perResource(p.usage, 2*b.Count)
		b.add(row{work: "  when each names its host", provider: seconds(n.took), ratio: ratio(p.took, n.took)})
		b.addRange(named)
		b.perResource(n.usage, 2*b.Count)
		return nil
	})
}

// onSites is onSite for n sites, counting those that it is given.
func (b *bench) onSites(ctx context.Context, n int, sites []*site, measure func([]*site) error) error {
	if len(sites) == n {
		return measure(sites)
	}
	return b.onSite(ctx, host.Options{}, func(s *site) error { return b.onSites(ctx, n, append(sites, s), measure) })
}

func (s *site) createAndClear(ctx context.Context, configRefs ...string) (m measured, err error) {
	m.took, m.usage, err = s.createPairsOn(ctx, s.Count, configRefs...)
	return m, errors.Join(err, s.clear(ctx))
}

// createOnGroup makes a group for the one run, so that the runs with named hosts do not pay for keeping its status.
func (s *site) createOnGroup(ctx context.Context) (m measured, err error) {
	name := newName()
	if err := s.apply(ctx, fmt.Sprintf(groupFormat, name, strings.Join(s.metering, ", "))); err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, s.kubectl(ctx, "", "delete", "--timeout=2m", "hostgroup/"+name)) }()
	if err := s.kubectl(ctx, "", "wait", "--for=condition=Ready", "--timeout=2m", "hostgroup/"+name); err != nil {
		return m, err
	}
	return s.createAndClear(ctx, "{kind: HostGroup, name: "+name+"}")
}
