// Package stats serves the CPU, memory, disk and network figures of running Domains as metrics.
//
// The figures are collected in the background, and a scrape only joins the last ones with the Domains in the cache.
// So a scrape never waits for a host, and a series ends with its Domain.
package stats

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// machine names a domain on the host of a config.
type machine struct {
	config, uuid string
}

// sample is one reading of a machine.
type sample struct {
	hypervisor.Stats
	at time.Time
	// host is the key of its connection.
	host string
	// macs are those of its Interfaces.
	macs map[string]string
	// answered says that QEMU gave its figures, and frozen that it has left a question unanswered.
	answered, frozen bool
}

type collector struct {
	kube     client.Reader
	fleet    *hosts.Fleet
	interval time.Duration

	mu      sync.Mutex
	samples map[machine]sample
}

// Setup adds the collection of statistics, unless it is turned off.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	if rt.StatsInterval == 0 {
		return nil
	}
	return mgr.Add(&collector{kube: mgr.GetClient(), fleet: rt.Hosts, interval: rt.StatsInterval, samples: map[machine]sample{}})
}

// Start runs only on the leader, so a standby serves no series.
func (c *collector) Start(ctx context.Context) error {
	if err := metrics.Registry.Register(c); err != nil {
		return fmt.Errorf("register the metrics of machines: %w", err)
	}
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	for readers := map[string]*reader{}; ; {
		c.startRounds(ctx, readers)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// startRounds gives each config that has running machines a reader, and hands it a round unless one is still waiting.
func (c *collector) startRounds(ctx context.Context, readers map[string]*reader) {
	rounds := map[string]round{}
	for _, d := range c.running(ctx) {
		m := machineOf(d)
		if _, begun := rounds[m.config]; !begun {
			rounds[m.config] = round{ref: refOf(d), namespaces: map[string]string{}}
		}
		rounds[m.config].namespaces[m.uuid] = d.Namespace
	}
	for config, r := range readers {
		if _, wanted := rounds[config]; !wanted {
			close(r.rounds)
			delete(readers, config)
		}
	}
	for config, next := range rounds {
		if readers[config] == nil {
			readers[config] = &reader{collector: c, config: config, rounds: make(chan round, 1)}
			go readers[config].run(ctx)
		}
		select {
		case readers[config].rounds <- next:
		default:
		}
	}
	c.drop(func(_ machine, s sample) bool { return !c.isFresh(s, time.Now()) })
}

// running gives the cache's own Domains whose machines have a QEMU process; do not change them.
func (c *collector) running(ctx context.Context) (running []*v1alpha1.Domain) {
	var domains v1alpha1.DomainList
	// It fails only until the cache has started.
	_ = c.kube.List(ctx, &domains, client.UnsafeDisableDeepCopy)
	for i := range domains.Items {
		d := &domains.Items[i]
		if state := d.Status.AtProvider.State; state != "" && state != v1alpha1.DomainStopped && d.GetProviderConfigReference() != nil {
			running = append(running, d)
		}
	}
	return running
}

func refOf(d *v1alpha1.Domain) xpv2.ProviderConfigReference {
	if hosts.GroupOf(d) != "" {
		return hosts.Ref(d.GetHost())
	}
	return *d.GetProviderConfigReference()
}

func machineOf(d *v1alpha1.Domain) machine {
	return machine{config: hosts.ConfigName(d.Namespace, refOf(d)), uuid: d.Status.AtProvider.UUID}
}

// isFresh allows for a round that is late, or waits for frozen machines.
func (c *collector) isFresh(s sample, now time.Time) bool {
	return now.Sub(s.at) < 2*c.interval+maxFrozen*hypervisor.FrozenAfter
}

func (c *collector) sampleOf(m machine) sample {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.samples[m]
}

func (c *collector) keep(m machine, s sample) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.samples[m] = s
}

func (c *collector) drop(which func(machine, sample) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.samples, which)
}

// frozenOn has the UUIDs of a host's frozen machines, whichever config leads to them.
func (c *collector) frozenOn(host string) map[string]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	frozen := map[string]bool{}
	for m, s := range c.samples {
		if s.frozen && s.host == host {
			frozen[m.uuid] = true
		}
	}
	return frozen
}
