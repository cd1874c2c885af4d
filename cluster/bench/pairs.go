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

// createPairs applies n overlays and n stopped domains at once, and waits until all are Ready.
func (s *site) createPairs(ctx context.Context, n int) (took time.Duration, u usage, err error) {
	return s.createPairsOn(ctx, n, s.configRef)
}

// createPairsOn is createPairs with pairs that take turns among some values of providerConfigRef.
func (s *site) createPairsOn(ctx context.Context, n int, configRefs ...string) (took time.Duration, u usage, err error) {
	m, err := s.measure(ctx, func() error { return s.addPairs(ctx, 0, n, configRefs...) })
	return m.took, m.usage, err
}

// addPairs takes a site that has some pairs to n, and waits until all are Ready.
func (s *site) addPairs(ctx context.Context, has, n int, configRefs ...string) error {
	parameters := "powerState: Stopped"
	if s.seeded {
		parameters += `, cloudInit: {userData: {value: "#cloud-config"}}`
	}
	var manifest strings.Builder
	for i := has; i < n; i++ {
		on := *s
		on.configRef = configRefs[i%len(configRefs)]
		manifest.WriteString(on.overlay(pairName(i)) + on.domain(pairName(i), parameters))
	}
	if err := s.apply(ctx, manifest.String()); err != nil {
		return err
	}
	return s.waitPairs(ctx, n)
}

func (s *site) waitPairs(ctx context.Context, n int) error {
	return errors.Join(s.waitReady(ctx, &v1alpha1.DomainList{}, n), s.waitReady(ctx, &v1alpha1.VolumeList{}, n))
}

// barePairs times one virsh process that makes n overlays and domains, and another that removes them.
// The domains are the provider's own first one under other names, so libvirt has the same to do.
func (s *site) barePairs(ctx context.Context, n int) (creating, deleting time.Duration, err error) {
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
	if _, _, err := s.createPairs(ctx, 1); err != nil {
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

func (s *site) measure(ctx context.Context, work func() error) (m measured, err error) {
	m.usage, err = s.metered(ctx, func() (err error) {
		m.took, err = stopwatch(work)
		return err
	})
	return m, err
}

// timeBare is barePairs on a new site.
func (b *bench) timeBare(ctx context.Context, n int) (creating, deleting time.Duration, err error) {
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		creating, deleting, err = s.barePairs(ctx, n)
		return err
	})
	return creating, deleting, err
}

// cycle creates and deletes n pairs on a new site.
func (b *bench) cycle(ctx context.Context, n int, seeded bool) (creating, deleting measured, err error) {
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		s.seeded = seeded
		if creating.took, creating.usage, err = s.createPairs(ctx, n); err != nil {
			return err
		}
		deleting, err = s.measure(ctx, func() error { return s.clear(ctx) })
		return err
	})
	return creating, deleting, err
}

// createAndDelete is the baseline and then a cycle, for Count pairs.
func (b *bench) createAndDelete(ctx context.Context) (creating, deleting measured, err error) {
	bareCreating, bareDeleting, err := b.timeBare(ctx, b.Count)
	if err == nil {
		creating, deleting, err = b.cycle(ctx, b.Count, false)
	}
	creating.bare, deleting.bare = bareCreating, bareDeleting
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
	b.add(row{work: "  against the closer target", target: "2.5 times bare", verdict: met(c.took <= c.bare*5/2)})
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

// timePairs creates Count pairs on a new site.
func (b *bench) timePairs(ctx context.Context) (took time.Duration, err error) {
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		took, _, err = s.createPairs(ctx, b.Count)
		return err
	})
	return took, err
}

func (b *bench) scale(ctx context.Context) (err error) {
	if b.baseline == 0 {
		if b.baseline, err = median(b.Runs, func(int) (time.Duration, error) { return b.timePairs(ctx) }); err != nil {
			return err
		}
	}
	bare, _, err := b.timeBare(ctx, b.Scale)
	if err != nil {
		return err
	}
	return b.onSite(ctx, host.Options{}, func(s *site) error {
		took, u, err := s.createPairs(ctx, b.Scale)
		if err != nil {
			return err
		}
		allowed := b.allowedGrowth()
		target := fmt.Sprintf("%.3g times the time for %d", allowed, b.Count)
		b.add(timed(pairs(b.Scale)+", until all are Ready", took, bare, target, time.Duration(allowed*float64(b.baseline))))
		b.add(row{work: fmt.Sprintf("  times the time for %d", b.Count), provider: ratio(took, b.baseline)})
		b.perResource(u, 2*b.Scale)
		return s.idle(ctx, "Idle with them", 200, 3)
	})
}

// allowedGrowth lets ten times the work cost twelve times as much.
func (b *bench) allowedGrowth() float64 { return 1.2 * float64(b.Scale) / float64(b.Count) }

// seeded compares a large apply with a small one, for domains that have a cloud-init disk.
func (b *bench) seeded(ctx context.Context) (err error) {
	creations, deletions := make([]measured, b.Runs), make([]measured, b.Runs)
	for i := range b.Runs {
		if creations[i], deletions[i], err = b.cycle(ctx, b.Count, true); err != nil {
			return err
		}
	}
	creating, deleting, err := b.cycle(ctx, b.Scale, true)
	if err != nil {
		return err
	}
	compare := func(work string, large, small measured) {
		b.add(row{work: work, provider: seconds(large.took)})
		b.add(row{work: fmt.Sprintf("  for %d", b.Count), provider: seconds(small.took)})
		b.addBounded(fmt.Sprintf("  times the time for %d", b.Count), "%.1f", large.took.Seconds()/small.took.Seconds(), b.allowedGrowth())
		b.addBounded(fmt.Sprintf("  times the libvirt calls for %d", b.Count), "%.1f", large.usage.of(callsMetric)/small.usage.of(callsMetric), b.allowedGrowth())
		b.perResource(large.usage, 2*b.Scale)
	}
	compare(pairs(b.Scale)+" with cloud-init, until all are Ready", creating, middle(creations, measured.duration))
	compare("Deleting them", deleting, middle(deletions, measured.duration))
	return nil
}
