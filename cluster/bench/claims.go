package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness/install"
)

var (
	virtualMachine = schema.GroupVersionKind{Group: "compute.libvirt.crossplane.io", Version: "v1alpha1", Kind: "VirtualMachine"}
	instance       = schema.GroupVersionKind{Group: "compute.libvirt.m.crossplane.io", Version: "v1alpha1", Kind: "Instance"}
)

const catalogueFormat = `---
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata: {name: libvirt-catalogue}
data:
  namespace: %[1]s
  locations:
    default:
      providerConfig: %[1]s
      pool: %[2]s
      networks: {default: {network: lan}}
      images: {tiny: {pool: %[2]s, volume: %[3]s}}
`

const stoppedClaimFormat = `---
apiVersion: %[2]s
kind: %[3]s
metadata: {name: %[1]s}
spec: {image: tiny, memory: 256Mi, powerState: Stopped, writeConnectionSecretToRef: {name: %[1]s}}
`

// claimWork is the creation or the deletion of Count claims.
type claimWork struct {
	measured
	// writes are those of all clients, by method and resource.
	writes map[string]float64
}

func (w claimWork) duration() time.Duration { return w.took }

// claims sets stopped claims beside bare libvirt, and beside the first release.
func (b *bench) claims(ctx context.Context) (err error) {
	creations, deletions := make([]claimWork, b.Runs), make([]claimWork, b.Runs)
	for i := range b.Runs {
		bare, _, err := b.timeBare(ctx, b.Count)
		if err != nil {
			return err
		}
		if creations[i], deletions[i], err = b.cycleClaims(ctx, virtualMachine); err != nil {
			return err
		}
		creations[i].bare = bare
	}
	c, d := middle(creations, claimWork.duration), middle(deletions, claimWork.duration)
	b.add(timed(fmt.Sprintf("%d stopped claims, until all are Ready", b.Count), c.took, c.bare, "12 times bare", 12*c.bare))
	b.addBounded("  API writes per claim, by all clients", "%.1f", b.writesPerClaim(c), 50)
	b.perClaim(c)

	var oldCreating, oldDeleting claimWork
	err = b.withFirstRelease(ctx, func(old *bench) (err error) {
		oldCreating, oldDeleting, err = old.cycleClaims(ctx, virtualMachine)
		return err
	})
	if err != nil {
		return err
	}
	b.add(row{work: "  with the first release", provider: seconds(oldCreating.took), ratio: ratio(c.took, oldCreating.took)})
	b.add(row{work: "  its API writes per claim", provider: fmt.Sprintf("%.1f", b.writesPerClaim(oldCreating))})
	b.add(timed("Deleting them", d.took, 0, "half the time of the first release", oldDeleting.took/2))
	b.add(row{work: "  API writes per claim, by all clients", provider: fmt.Sprintf("%.1f", b.writesPerClaim(d))})
	b.perClaim(d)
	b.add(row{work: "  with the first release", provider: seconds(oldDeleting.took), ratio: ratio(d.took, oldDeleting.took)})
	return nil
}

// instances is one run of claims for the kind that has no composite behind it.
func (b *bench) instances(ctx context.Context) error {
	bare, _, err := b.timeBare(ctx, b.Count)
	if err != nil {
		return err
	}
	c, d, err := b.cycleClaims(ctx, instance)
	if err != nil {
		return err
	}
	b.add(timed(fmt.Sprintf("%d stopped Instances, until all are Ready", b.Count), c.took, bare, "12 times bare", 12*bare))
	b.addBounded("  API writes per claim, by all clients", "%.1f", b.writesPerClaim(c), 50)
	b.perClaim(c)
	b.add(row{work: "Deleting them", provider: seconds(d.took)})
	return nil
}

func (b *bench) writesPerClaim(w claimWork) (each float64) {
	for _, writes := range w.writes {
		each += writes / float64(b.Count)
	}
	return each
}

func (b *bench) perClaim(w claimWork) {
	if b.Verbose {
		for _, kind := range slices.Sorted(maps.Keys(w.writes)) {
			if w.writes[kind] >= float64(b.Count)/20 {
				b.add(row{work: "    " + kind, provider: fmt.Sprintf("%.2f", w.writes[kind]/float64(b.Count))})
			}
		}
	}
	b.perResource(w.usage, b.Count)
}

// cycleClaims creates and deletes Count claims on a new site.
func (b *bench) cycleClaims(ctx context.Context, kind schema.GroupVersionKind) (creating, deleting claimWork, err error) {
	var manifest strings.Builder
	for i := range b.Count {
		fmt.Fprintf(&manifest, stoppedClaimFormat, pairName(i), kind.GroupVersion(), kind.Kind)
	}
	err = b.onSite(ctx, host.Options{}, func(s *site) (err error) {
		platform := s.manifest("Network", "lan", "subnets: [{cidr: 192.168.77.0/24}]") + fmt.Sprintf(catalogueFormat, s.host.Name, pool, guest.Small)
		if err := errors.Join(s.apply(ctx, platform), s.kubectl(ctx, "", "wait", "--for=condition=Ready", "--timeout=2m", "network/lan")); err != nil {
			return err
		}
		creating, err = s.measureClaims(ctx, func() error {
			if err := s.apply(ctx, manifest.String()); err != nil {
				return err
			}
			return s.waitClaims(ctx, kind)
		})
		if err != nil {
			return err
		}
		deleting, err = s.measureClaims(ctx, func() error {
			if err := s.kubectl(ctx, "", "delete", kind.Kind, "--all", "--wait=false"); err != nil {
				return err
			}
			return errors.Join(s.waitGone(ctx, kind), s.waitGone(ctx, v1alpha1.VolumeGroupVersionKind))
		})
		return err
	})
	return creating, deleting, err
}

func (s *site) waitClaims(ctx context.Context, kind schema.GroupVersionKind) error {
	ready := map[string]bool{}
	return s.watch(ctx, s.host.Name, install.ListOf(kind), func(object runtime.Object) bool {
		var claim install.Object
		if fields, ok := object.(runtime.Unstructured); ok && runtime.DefaultUnstructuredConverter.FromUnstructured(fields.UnstructuredContent(), &claim) == nil &&
			claim.Status.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue {
			ready[claim.Name] = true
		}
		return len(ready) >= s.Count
	})
}

// measureClaims also counts the writes that trail behind the work.
func (s *site) measureClaims(ctx context.Context, work func() error) (w claimWork, err error) {
	before, err := s.settledWrites(ctx)
	if err != nil {
		return w, err
	}
	if w.measured, err = s.measure(ctx, work); err != nil {
		return w, err
	}
	w.writes, err = s.settledWrites(ctx)
	for kind, writes := range before {
		w.writes[kind] -= writes
	}
	return w, err
}

// settledWrites waits until etcd is still, and gives the API server's count of writes. A write that changes nothing counts too.
func (b *bench) settledWrites(ctx context.Context) (map[string]float64, error) {
	writes := map[string]float64{}
	if err := b.untilStill(ctx); err != nil {
		return writes, err
	}
	text, err := b.cluster.Kubectl(ctx, "", "get", "--raw", "/metrics")
	if err != nil {
		return writes, err
	}
	metrics, err := harness.ParseMetrics(text)
	for _, series := range metrics["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if (slices.Contains(writeMethods, labels["verb"]) || labels["verb"] == "APPLY") && labels["resource"] != "leases" {
			writes[strings.TrimSuffix(labels["resource"]+"/"+labels["subresource"], "/")+" "+labels["verb"]+" "+labels["code"]] += series.GetCounter().GetValue()
		}
	}
	return writes, err
}
