//go:build e2e

package upgrade_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness/install"
)

var (
	managedKinds = []schema.GroupVersionKind{
		v1alpha1.SchemeGroupVersion.WithKind("Pool"), v1alpha1.SchemeGroupVersion.WithKind("Volume"),
		v1alpha1.SchemeGroupVersion.WithKind("Network"), v1alpha1.SchemeGroupVersion.WithKind("Domain"),
	}
	compositeKinds = []schema.GroupVersionKind{
		{Group: "compute.libvirt.crossplane.io", Version: "v1alpha1", Kind: "XVirtualMachine"},
		{Group: "compute.libvirt.m.crossplane.io", Version: "v1alpha1", Kind: "Instance"},
	}
	claimKind = schema.GroupVersionKind{Group: "compute.libvirt.crossplane.io", Version: "v1alpha1", Kind: "VirtualMachine"}
	allKinds  = slices.Concat(managedKinds, compositeKinds, []schema.GroupVersionKind{claimKind})
)

// reconcileAll returns when every composite, and then every managed resource, has been reconciled anew and is Ready.
func (s *site) reconcileAll() {
	s.t.Helper()
	// A composite does not report a reconcile request as handled. But after a pause, only a whole run of its pipeline makes it Synced.
	s.annotate(compositeKinds, meta.AnnotationKeyReconciliationPaused, "true")
	s.awaitEach(compositeKinds, "paused", func(o install.Object) bool {
		return o.Status.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcilePaused
	})
	s.annotate(compositeKinds, meta.AnnotationKeyReconciliationPaused, "false")
	s.awaitEach(compositeKinds, "Synced", func(o install.Object) bool { return isTrue(o, xpv2.TypeSynced) })

	token := rand.Text()
	s.annotate(managedKinds, meta.AnnotationKeyReconcileRequestedAt, token)
	s.awaitEach(managedKinds, "reconciled", func(o install.Object) bool { return o.Status.LastHandledReconcileAt == token })
	s.awaitReady()
}

func (s *site) awaitReady() {
	s.t.Helper()
	s.awaitEach(allKinds, "Ready and Synced", func(o install.Object) bool { return isTrue(o, xpv2.TypeReady) && isTrue(o, xpv2.TypeSynced) })
}

func isTrue(o install.Object, condition xpv2.ConditionType) bool {
	return o.Status.GetCondition(condition).Status == corev1.ConditionTrue
}

func (s *site) awaitEach(kinds []schema.GroupVersionKind, what string, done func(install.Object) bool) {
	s.t.Helper()
	harness.Eventually(s.t, func() (err error) {
		for _, o := range s.List(kinds...) {
			if !done(o) {
				err = errors.Join(err, fmt.Errorf("want %s %s: %+v", o, what, o.Status))
			}
		}
		return err
	})
}

func (s *site) annotate(kinds []schema.GroupVersionKind, key, value string) {
	s.t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, value))
	for _, o := range s.List(kinds...) {
		harness.Must(s.t, s.Client.Patch(s.t.Context(), &metav1.PartialObjectMetadata{TypeMeta: o.TypeMeta, ObjectMeta: o.ObjectMeta}, patch))
	}
}

// compositeFields are Crossplane's own fields of a composite.
type compositeFields struct {
	Revision  corev1.LocalObjectReference `json:"compositionRevisionRef"`
	Resources []corev1.ObjectReference    `json:"resourceRefs"`
}

// fieldsOf reads them from spec.crossplane of an Instance, or from the spec of a claim's composite.
func (s *site) fieldsOf(composite install.Object) compositeFields {
	s.t.Helper()
	var spec struct {
		compositeFields

		Crossplane *compositeFields `json:"crossplane"`
	}
	harness.Must(s.t, json.Unmarshal(composite.Spec, &spec))
	if spec.Crossplane != nil {
		return *spec.Crossplane
	}
	return spec.compositeFields
}

// functionsOf returns the functions that a composite's revision of its Composition calls.
func (s *site) functionsOf(composite install.Object) []string {
	s.t.Helper()
	revision := s.fieldsOf(composite).Revision.Name
	return slices.Compact(strings.Fields(s.Do("get", "compositionrevision", revision, "--output=jsonpath={..functionRef.name}")))
}

// watchReadiness notes each time that a claim, composite or managed resource is not Ready, until stop is called.
func (s *site) watchReadiness() (stop func() []string) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var watchers sync.WaitGroup
	lapses := make([][]string, len(allKinds))
	for i, kind := range allKinds {
		// The API server ends a watch when the kind's definition changes.
		watchers.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) { lapses[i] = append(lapses[i], s.lapsesOf(ctx, kind)...) }, 50*time.Millisecond)
		})
	}
	return func() []string {
		cancel()
		watchers.Wait()
		return slices.Compact(slices.Concat(lapses...))
	}
}

// lapsesOf describes the objects of a kind that are not Ready, for as long as one watch lasts.
func (s *site) lapsesOf(ctx context.Context, kind schema.GroupVersionKind) (lapses []string) {
	watch, err := s.Client.Watch(ctx, install.ListOf(kind))
	if err != nil {
		return nil
	}
	defer watch.Stop()
	for event := range watch.ResultChan() {
		if raw, ok := event.Object.(*unstructured.Unstructured); ok && raw.GetKind() == kind.Kind {
			if o, err := install.Decode(raw); err != nil || !isTrue(o, xpv2.TypeReady) {
				lapses = append(lapses, fmt.Sprintf("%s: %+v (%v)", o, o.Status.Conditions, err))
			}
		}
	}
	return lapses
}
