package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// fleet fills Hosts hosts with Count pairs each, and measures a restart, idling and an outage with them.
func (b *bench) fleet(ctx context.Context) error {
	// Polls would only slow the filling down.
	if err := b.restartProvider(ctx, "--poll=1h"); err != nil {
		return err
	}
	return b.onSites(ctx, max(b.Hosts, 2), nil, func(sites []*site) error {
		group, filling := errgroup.WithContext(ctx)
		group.SetLimit(4)
		for i, s := range sites {
			group.Go(func() error {
				defer fmt.Fprintf(os.Stderr, "  filled host %d of %d\n", i+1, len(sites))
				return s.addPairs(filling, 0, b.Count, s.configRef)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		first := sites[0]
		for _, other := range sites[1:] {
			first.metering = append(first.metering, other.host.Name)
		}
		work := fmt.Sprintf("%s on %d hosts", pairs(len(sites)*b.Count), len(sites))
		if err := first.restart(ctx, work, len(sites)*b.Count); err != nil {
			return err
		}
		if err := first.idle(ctx, "Idle with them", 1024, 5); err != nil {
			return err
		}
		return errors.Join(first.outage(ctx, sites[len(sites)/2:]), b.restartProvider(ctx, "--poll=1h"))
	})
}

// restart times a new provider until it has read all domains, and has made a new machine meanwhile.
func (s *site) restart(ctx context.Context, work string, domains int) error {
	// The same machine is made before, to tell its mutating calls from any others.
	alone, err := s.measure(ctx, func() error { return s.addPairs(ctx, s.Count, s.Count+1, s.configRef) })
	if err != nil {
		return err
	}
	before, err := s.versions(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := errors.Join(s.restartProvider(ctx), s.addPairs(ctx, s.Count+1, s.Count+2, s.configRef)); err != nil {
		return err
	}
	made := time.Since(began)
	var metrics harness.Metrics
	read, err := until(ctx, 2*time.Second, func() (done bool, err error) {
		metrics, err = harness.TryMetrics(ctx)
		// Each reconcile of a domain asks for its autostart once.
		busy := metrics.Sum("workqueue_depth") + metrics.Sum("controller_runtime_active_workers")
		return busy == 0 && metrics.Sum(callsMetric, "call=DomainGetAutostart") >= float64(domains), err
	})
	if err != nil {
		return err
	}
	after, err := s.versions(ctx)
	rewritten := 0.0
	for uid, version := range before {
		if after[uid] != version {
			rewritten++
		}
	}
	s.add(timed("Restart with "+work+", until all are read", read.Sub(began), 0, "120 s", 2*time.Minute))
	s.add(timed("  until a new machine is Ready", made, 0, "120 s", 2*time.Minute))
	s.addBounded("  mutating calls beyond the new machine's", "%.0f", changes(metrics.Sum)-changes(alone.usage.of), 0)
	s.add(row{work: "  refreshes of pools", provider: fmt.Sprint(metrics.Sum(callsMetric, refreshes...))})
	s.addBounded("  resources that were written", "%.0f", rewritten, 0)
	return err
}

// refreshes only bring libvirt's list of a pool up to date. How many a new disk needs depends on when the last one was.
var refreshes = []string{"mutating=true", "call=StoragePoolRefresh"}

func changes(sum func(name string, labels ...string) float64) float64 {
	return sum(callsMetric, "mutating=true") - sum(callsMetric, refreshes...)
}

// versions gives the resource version of each Domain and Volume.
func (b *bench) versions(ctx context.Context) (map[types.UID]string, error) {
	versions := map[types.UID]string{}
	for _, kind := range []string{"DomainList", "VolumeList"} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(kind))
		if err := b.kube.List(ctx, list); err != nil {
			return nil, err
		}
		for i := range list.Items {
			versions[list.Items[i].UID] = list.Items[i].ResourceVersion
		}
	}
	return versions, nil
}

// outage freezes the daemons of other sites and lets them go on. All along it edits a machine of this site, and watches etcd.
func (s *site) outage(ctx context.Context, others []*site) error {
	tellAll := func(command string) (err error) {
		for _, other := range others {
			err = errors.Join(err, other.host.Run(ctx, "lab", command, host.DaemonService))
		}
		return err
	}
	var slowest, recovery time.Duration
	var busiest float64
	group, watching := errgroup.WithContext(ctx)
	over := make(chan struct{})
	group.Go(func() (err error) {
		slowest, busiest, err = s.editUntil(watching, over)
		return err
	})
	group.Go(func() (err error) {
		defer close(over)
		if err := errors.Join(tellAll("pause"), rest(watching, s.Idle), tellAll("resume")); err != nil {
			return err
		}
		recovery, err = stopwatch(func() (err error) {
			for _, other := range others {
				err = errors.Join(err, other.waitPairs(watching, s.Count))
			}
			return err
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.add(timed(fmt.Sprintf("%d of those hosts silent for %s, and back: the slowest edit on another", len(others), s.Idle), slowest, 0, "2 s", 2*time.Second))
	s.add(row{work: "  most changes in etcd per second, over " + editInterval.String(), provider: fmt.Sprintf("%.0f", busiest)})
	s.add(row{work: "  from their return until all are Ready", provider: seconds(recovery)})
	return nil
}

const editInterval = 3 * time.Second

// editUntil keeps changing a domain's memory. It gives the longest time until a change was in effect, and etcd's highest rate of changes.
func (s *site) editUntil(ctx context.Context, over <-chan struct{}) (slowest time.Duration, busiest float64, err error) {
	for memory := 200; ; memory++ {
		began := time.Now()
		before, err := s.etcdChanges(ctx)
		if err != nil {
			return 0, 0, err
		}
		domain := &v1alpha1.Domain{ObjectMeta: metav1.ObjectMeta{Namespace: s.host.Name, Name: pairName(0)}}
		if err := s.kube.Patch(ctx, domain, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"forProvider": {"memory": "%dMi"}}}`, memory))); err != nil {
			return 0, 0, err
		}
		landed, err := until(ctx, 50*time.Millisecond, func() (bool, error) {
			err := s.kube.Get(ctx, client.ObjectKeyFromObject(domain), domain)
			return domain.Status.ObservedGeneration == domain.Generation, err
		})
		if err != nil {
			return 0, 0, err
		}
		slowest = max(slowest, landed.Sub(began))
		select {
		case <-over:
			return slowest, busiest, nil
		case <-time.After(editInterval):
		}
		after, err := s.etcdChanges(ctx)
		if err != nil {
			return 0, 0, err
		}
		busiest = max(busiest, (after-before)/time.Since(began).Seconds())
	}
}
