package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

func pairName(i int) string { return fmt.Sprintf("vm-%04d", i) }

func pairs(n int) string { return fmt.Sprintf("%d overlays and %d stopped domains", n, n) }

// createFleet applies n overlays and n stopped domains at once, and waits until all are Ready.
func (s *site) createFleet(ctx context.Context, n int) (took time.Duration, u usage, err error) {
	return s.createFleetOn(ctx, n, s.configRef)
}

// createFleetOn is createFleet with pairs that take turns among some values of providerConfigRef.
func (s *site) createFleetOn(ctx context.Context, n int, configRefs ...string) (took time.Duration, u usage, err error) {
	var manifest strings.Builder
	for i := range n {
		on := *s
		on.configRef = configRefs[i%len(configRefs)]
		manifest.WriteString(on.overlay(pairName(i)) + on.domain(pairName(i), "powerState: Stopped"))
	}
	u, err = s.metered(ctx, func() (err error) {
		took, err = stopwatch(func() error {
			if err := s.apply(ctx, manifest.String()); err != nil {
				return err
			}
			return errors.Join(s.waitReady(ctx, &v1alpha1.DomainList{}, n), s.waitReady(ctx, &v1alpha1.VolumeList{}, n))
		})
		return err
	})
	return took, u, err
}

// bareFleet times one virsh process that makes n overlays and domains, and another that removes them.
// The domains are the provider's own first one under other names, so libvirt has the same to do.
func (s *site) bareFleet(ctx context.Context, n int) (creating, deleting time.Duration, err error) {
	model, err := s.modelDomain(ctx)
	if err != nil {
		return 0, 0, err
	}
	dir, err := os.MkdirTemp(layout.State, "bench-")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	var create, remove []string
	for i := range n {
		name := "bare-" + pairName(i)
		model.Name, model.UUID, model.Metadata = name, "", nil
		model.Devices.Disks[0].Source.File.File = filepath.Join(s.poolDir, name)
		xml, err := model.Marshal()
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(xml), 0o644)); err != nil {
			return 0, 0, err
		}
		create = append(create,
			fmt.Sprintf("vol-create-as %s %s 64M --format qcow2 --backing-vol %s --backing-vol-format qcow2", pool, name, guest.Small),
			"define "+filepath.Join(dir, name))
		remove = append(remove, "undefine "+name, "vol-delete "+name+" "+pool)
	}
	// Stopped, the provider does not answer the events that virsh causes.
	if err := process.Run(ctx, "lab", "stop", "provider"); err != nil {
		return 0, 0, err
	}
	creating, createErr := stopwatch(func() error { return s.virsh(ctx, create...) })
	deleting, deleteErr := stopwatch(func() error { return s.virsh(ctx, remove...) })
	return creating, deleting, errors.Join(createErr, deleteErr, s.restartProvider(ctx))
}

func (s *site) modelDomain(ctx context.Context) (*libvirtxml.Domain, error) {
	if _, _, err := s.createFleet(ctx, 1); err != nil {
		return nil, err
	}
	xml, err := process.Output(process.Command(ctx, "virsh", "--connect", s.host.URI(), "dumpxml", pairName(0)))
	if err != nil {
		return nil, err
	}
	model := &libvirtxml.Domain{}
	return model, errors.Join(model.Unmarshal(xml), s.clear(ctx))
}

// measured is one run of some work, by the provider and bare.
type measured struct {
	took, bare time.Duration
	usage      usage
}

func (m measured) duration() time.Duration { return m.took }

func (b *bench) createAndDelete(ctx context.Context) (creating, deleting measured, err error) {
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		creating.bare, deleting.bare, err = s.bareFleet(ctx, b.Count)
		return err
	})
	if err != nil {
		return creating, deleting, err
	}
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		if creating.took, creating.usage, err = s.createFleet(ctx, b.Count); err != nil {
			return err
		}
		deleting.usage, err = s.metered(ctx, func() (err error) {
			deleting.took, err = stopwatch(func() error { return s.clear(ctx) })
			return err
		})
		return err
	})
	return creating, deleting, err
}

func (b *bench) create(ctx context.Context) (err error) {
	creations, deletions := make([]measured, b.Runs), make([]measured, b.Runs)
	for i := range b.Runs {
		if creations[i], deletions[i], err = b.createAndDelete(ctx); err != nil {
			return err
		}
	}
	c, d := middle(creations, measured.duration), middle(deletions, measured.duration)
	b.baseline = c.took
	b.add(timed(pairs(b.Count)+", until all are Ready", c.took, c.bare, "6 times bare", 6*c.bare))
	b.addRange(creations)
	b.perResource(c.usage, 2*b.Count)
	b.add(timed("Deleting them", d.took, d.bare, "6 s, or 6 times bare", max(6*time.Second, 6*d.bare)))
	b.addRange(deletions)
	b.perResource(d.usage, 2*b.Count)
	return nil
}

func (b *bench) addRange(runs []measured) {
	shorter := func(a, b measured) int { return cmp.Compare(a.took, b.took) }
	b.add(row{work: "  fastest and slowest run", provider: seconds(slices.MinFunc(runs, shorter).took) + ", " + seconds(slices.MaxFunc(runs, shorter).took)})
}

// timeFleet creates Count pairs on a new site.
func (b *bench) timeFleet(ctx context.Context) (took time.Duration, err error) {
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		took, _, err = s.createFleet(ctx, b.Count)
		return err
	})
	return took, err
}

func (b *bench) scale(ctx context.Context) (err error) {
	if b.baseline == 0 {
		if b.baseline, err = median(b.Runs, func(int) (time.Duration, error) { return b.timeFleet(ctx) }); err != nil {
			return err
		}
	}
	var bare time.Duration
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		bare, _, err = s.bareFleet(ctx, b.Scale)
		return err
	})
	if err != nil {
		return err
	}
	return b.onSite(ctx, host.Options{}, func(s *site) error {
		took, u, err := s.createFleet(ctx, b.Scale)
		if err != nil {
			return err
		}
		// Ten times the work may take twelve times as long.
		allowed := 1.2 * float64(b.Scale) / float64(b.Count)
		target := fmt.Sprintf("%.3g times the time for %d", allowed, b.Count)
		b.add(timed(pairs(b.Scale)+", until all are Ready", took, bare, target, time.Duration(allowed*float64(b.baseline))))
		b.add(row{work: fmt.Sprintf("  times the time for %d", b.Count), provider: ratio(took, b.baseline)})
		b.perResource(u, 2*b.Scale)
		return s.idle(ctx)
	})
}

func (s *site) idle(ctx context.Context) error {
	rest := func(d time.Duration) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(d):
			return nil
		}
	}
	// Events about the last creations are still being written.
	if err := rest(s.Idle / 4); err != nil {
		return err
	}
	u, err := s.metered(ctx, func() error { return rest(s.Idle) })
	if err != nil {
		return err
	}
	resident, cpu := u.after.Sum(memoryMetric), 100*u.of(cpuMetric)/s.Idle.Seconds()
	mutating, writes := u.of(callsMetric, "mutating=true"), u.apiWrites()
	s.add(row{work: fmt.Sprintf("Idle with them for %s: resident", s.Idle), provider: mebibytes(resident), target: "200 MiB", verdict: met(resident <= 200*mib)})
	s.add(row{work: "  share of a core", provider: fmt.Sprintf("%.1f%%", cpu), target: "3%", verdict: met(cpu <= 3)})
	s.add(row{work: "  libvirt calls", provider: fmt.Sprint(u.of(callsMetric))})
	s.add(row{work: "  of them mutating", provider: fmt.Sprint(mutating), target: "0", verdict: met(mutating == 0)})
	s.add(row{work: "  API writes, and so changes in etcd", provider: fmt.Sprint(writes), target: "0", verdict: met(writes == 0)})
	return nil
}
