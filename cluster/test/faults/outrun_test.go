//go:build e2e

package faults

import (
	"context"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var rounds = flag.Int("rounds", 3, "how often TestVolumesDeletedAsTheyAreMade kills the provider")

// Each volume is deleted a little later than the one before, so that deletions meet every stage of an import.
func TestVolumesDeletedAsTheyAreMadeLeaveNothing(t *testing.T) {
	const perRound, stagger = 8, 8 * time.Millisecond
	e, p := behindProxy(t, harness.HostOptions{})
	image := serveImages(t)
	for round := range *rounds {
		var pools []*v1alpha1.Pool
		for i := range perRound {
			pools = append(pools, e.Pool(fmt.Sprint("pool", round, "-", i)))
			e.Create(pools[i])
		}
		for _, pool := range pools {
			e.WaitReady(pool)
		}
		harness.KillProvider(t)
		p.cut()
		harness.StartProvider(t)
		waitReconnected(e, p)

		var undefining atomic.Bool
		p.setJudge(func(f frame) verdict {
			if f.mutation() != "StoragePoolUndefine" {
				return pass
			}
			undefining.Store(true)
			return loseCall
		})
		for i, pool := range pools {
			parameters := image("image")
			parameters.PoolRef = harness.Ref(pool)
			volume := e.Volume(fmt.Sprint("volume", round, "-", i), parameters)
			e.Create(volume)
			time.Sleep(time.Duration(i) * stagger)
			e.Delete(pool, volume)
		}
		waitUntil(e, "a pool's undefine", undefining.Load)
		p.cut()
		e.WaitGone(e.Resources()...)
		waitEmpty(t, e, pools...)
	}
}

// A call that is on its way to the daemon is carried out even if the provider has stopped waiting for it.
func TestAVolumeDeletedWhileACallIsOnItsWayLeavesNothing(t *testing.T) {
	t.Parallel()
	e, p := behindProxy(t, harness.HostOptions{})
	image := serveImages(t)
	for i, call := range []string{"SecretDefineXML", "StorageVolCreateXML"} {
		pool := e.Pool(fmt.Sprint("pool", i))
		e.Create(pool)
		e.WaitReady(pool)
		parameters := image("image")
		parameters.PoolRef = harness.Ref(pool)
		volume := e.Volume(fmt.Sprint("volume", i), parameters)

		held, release := holdCall(t, p, call)
		e.Create(volume)
		waitUntil(e, call, held)
		e.Delete(volume)
		// The first look stops the import, and the second finds out whether it has stopped.
		lookAgain(e, volume)
		lookAgain(e, volume)
		release()
		p.waitForDaemon(e)
		p.cut()

		e.Remove(volume, pool)
		waitEmpty(t, e, pool)
	}
}

// holdCall keeps the next such call in the proxy until it is released. Its reply is lost, so that waitForDaemon can tell its end.
func holdCall(t *testing.T, p *proxy, call string) (held func() bool, release func()) {
	var caught, sent atomic.Bool
	released, isReleased := sync.NewCond(&p.mu), false
	p.setJudge(func(f frame) verdict {
		if f.mutation() != call || caught.Swap(true) {
			return pass
		}
		for !isReleased {
			released.Wait()
		}
		sent.Store(true)
		return loseReply
	})
	let := func() {
		p.locked(func() { isReleased = true })
		released.Broadcast()
	}
	t.Cleanup(let)
	return caught.Load, func() {
		let()
		harness.Eventually(t, func() error { return unless(sent.Load(), "the call is still held") })
	}
}

// The API server looks for finalizers before it admits a deletion, and so overlooks one that is added meanwhile.
func TestADeletionThatOverlooksTheFinalizerLeavesNothing(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	pool := e.Pool("pool")
	parameters := serveImages(t)("image")
	parameters.PoolRef = harness.Ref(pool)
	domain := e.Domain("vm")
	domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	resources := []harness.Managed{e.Volume("volume", parameters), e.Network("lan"), domain}
	for _, resource := range resources {
		meta.AddAnnotations(resource, map[string]string{meta.AnnotationKeyReconciliationPaused: "true"})
	}
	e.Create(append(objects(resources), pool)...)
	e.WaitReady(pool)

	held, release := holdDeletions(t, e, domain)
	deleted := make(chan error, len(resources))
	for _, resource := range resources {
		copied := resource.DeepCopyObject().(client.Object)
		go func() { deleted <- e.Client.Delete(t.Context(), copied) }()
	}
	waitUntil(e, "every deletion at the webhook", func() bool { return held() >= len(resources) })
	for _, resource := range resources {
		e.Update(resource, func() { meta.RemoveAnnotations(resource, meta.AnnotationKeyReconciliationPaused) })
	}
	e.Eventually(allReady(e, resources...))
	release()
	for range resources {
		harness.Must(t, <-deleted)
	}

	e.Remove(append(objects(resources), pool)...)
	waitEmpty(t, e, pool)
}

// holdDeletions has a slow admission webhook keep the deletions in the namespace waiting. A dry run on probe shows when it is in force.
func holdDeletions(t *testing.T, e *harness.Env, probe client.Object) (held func() int, release func()) {
	var dryRuns, deletions atomic.Int32
	released, release := context.WithCancel(t.Context())
	server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		if *request.DryRun {
			dryRuns.Add(1)
		} else {
			deletions.Add(1)
			<-released.Done()
		}
		return admission.Allowed("")
	})})
	t.Cleanup(server.Close)
	webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "slow.webhook.example",
		ClientConfig: admissionv1.WebhookClientConfig{
			URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: []string{v1alpha1.SchemeGroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"*"}},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.Namespace}},
		FailurePolicy:     new(admissionv1.Ignore), SideEffects: new(admissionv1.SideEffectClassNone),
		TimeoutSeconds: new(int32(30)), AdmissionReviewVersions: []string{"v1"},
	}}}
	e.Create(webhook)
	t.Cleanup(func() { e.Delete(webhook) })
	e.Eventually(func() error {
		return errors.Join(e.Client.Delete(t.Context(), probe, client.DryRunAll), unless(dryRuns.Load() > 0, "the webhook is not in force"))
	})
	return func() int { return int(deletions.Load()) }, release
}
