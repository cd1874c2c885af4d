package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// patience bounds every wait.
const patience = 30 * time.Minute

// until repeats check at an interval and returns when it first passed.
func until(ctx context.Context, interval time.Duration, check func() (bool, error)) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if done, err := check(); done || err != nil {
			return time.Now(), err
		}
		select {
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		case <-time.After(interval):
		}
	}
}

// watch shows done each object of a kind in a namespace, and each change, until it returns true.
// Polling instead would load the API server whose speed is being measured.
func (b *bench) watch(ctx context.Context, namespace string, kind client.ObjectList, done func(runtime.Object) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		// From version 0 the server sends what its cache holds, without first waiting for the cache to catch up.
		from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		watcher, err := b.kube.Watch(ctx, kind, client.InNamespace(namespace), from)
		if err != nil {
			return err
		}
		for event := range watcher.ResultChan() {
			if done(event.Object) {
				watcher.Stop()
				return nil
			}
		}
	}
}

// waitReady waits until n of the site's resources of a kind are Ready.
func (s *site) waitReady(ctx context.Context, kind client.ObjectList, n int) error {
	ready := map[string]bool{}
	err := s.watch(ctx, s.host.Name, kind, func(object runtime.Object) bool {
		if r, ok := object.(harness.Conditioned); ok && r.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue {
			ready[r.GetName()] = true
		}
		return len(ready) >= n
	})
	if err != nil {
		return fmt.Errorf("%d of %d in %T are Ready: %w", len(ready), n, kind, err)
	}
	return nil
}

// clear deletes the site's resources with one command, and waits until they are gone.
func (s *site) clear(ctx context.Context) error {
	if err := s.kubectl(ctx, "", "delete", "domains,volumes,networks", "--all", "--wait=false"); err != nil {
		return err
	}
	return errors.Join(s.waitGone(ctx, v1alpha1.DomainGroupVersionKind), s.waitGone(ctx, v1alpha1.VolumeGroupVersionKind), s.waitGone(ctx, v1alpha1.NetworkGroupVersionKind))
}

// waitGone waits until the site has no object of a kind.
func (s *site) waitGone(ctx context.Context, kind schema.GroupVersionKind) error {
	_, err := until(ctx, 100*time.Millisecond, func() (bool, error) {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		err := s.kube.List(ctx, list, client.InNamespace(s.host.Name), client.Limit(1))
		return len(list.Items) == 0, err
	})
	if err != nil {
		return fmt.Errorf("wait until each %s is gone: %w", kind.Kind, err)
	}
	return nil
}

// etcdChanges counts the objects that have been stored or deleted.
func (b *bench) etcdChanges(ctx context.Context) (float64, error) {
	text, err := process.Output(process.Command(ctx, process.Answers(b.cluster.EtcdURL()+"/metrics")...))
	if err != nil {
		return 0, err
	}
	metrics, err := harness.ParseMetrics(text)
	return metrics.Sum("etcd_debugging_mvcc_current_revision"), err
}

// untilStill waits for two seconds in which nothing changes in etcd.
func (b *bench) untilStill(ctx context.Context) error {
	var last float64
	_, err := until(ctx, 2*time.Second, func() (bool, error) {
		now, err := b.etcdChanges(ctx)
		still := now == last
		last = now
		return still, err
	})
	return err
}
