// Package adapter runs Crossplane's managed reconciler, which chooses between Create, Update and Delete under the
// management policies. It changes two things about that reconciler, and no other package changes any.
//
// It works in memory. On its own it writes to the API server about ten times per creation, mostly to guard objects whose
// names are not known beforehand. Ours are known, and have a record on the host. So its client stores nothing,
// and the caller writes status once, after all passes.
//
// Waiting is no failure. A waiting state reaches the reconciler as an error, so that it stops and reports no success.
// The adapter then drops the warning and the backoff that follow an error.
package adapter

import (
	"cmp"
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Pass is the provider's side of one run of the reconciler: an Observe, and at most one Create, Update or Delete.
type Pass interface {
	managed.ExternalClient
	resource.Finalizer
	// Start is called first, with the copy of the resource that the reconciler and the pass both work on.
	Start(resource.Managed)
	// Waiting says whether the error that the pass returned is a state to wait in.
	Waiting() bool
	// Reported says whether an event has described a change already. The reconciler's own is then dropped,
	// because Kubernetes' client discards an object's events after a burst.
	Reported() bool
}

// Adapter runs the reconciler for one kind.
type Adapter struct {
	Kind schema.GroupVersionKind
	// Scheme must know Kind. Each run scans it, so it should know little else.
	Scheme   *runtime.Scheme
	Recorder event.Recorder
	// Poll is the poll interval. A resource's annotation may choose another, down to MinPoll.
	Poll, MinPoll time.Duration
	// Options are passed on to the reconciler.
	Options []managed.ReconcilerOption
}

// Run runs the reconciler once, on a copy of the resource. It fails if the reconciler makes an unexpected call to its client.
func (a *Adapter) Run(ctx context.Context, mg resource.Managed, pass Pass) (reconcile.Result, error) {
	kube := &memoryClient{adapter: a, original: mg, pass: pass}
	result, err := managed.NewReconciler(clientOnly{kube: kube}, resource.ManagedKind(a.Kind), append([]managed.ReconcilerOption{
		managed.WithExternalConnector(managed.ExternalConnectorFn(func(context.Context, resource.Managed) (managed.ExternalClient, error) { return pass, nil })),
		managed.WithFinalizer(pass),
		managed.WithRecorder(eventFilter{Recorder: a.Recorder, pass: pass}),
		managed.WithManagementPolicies(),
		managed.WithPollInterval(a.Poll),
		managed.WithMinPollInterval(a.MinPoll),
		// The pass writes the external name and the config's usage along with the finalizer.
		managed.WithInitializers(),
		managed.WithProviderConfigUsageCleaner(resource.NewNopProviderConfigUsageCleaner()),
		// A creation needs no guard.
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithCriticalAnnotationUpdater(managed.CriticalAnnotationUpdateFn(dropCreateAnnotations)),
	}, a.Options...)...).Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(mg)})
	if pass.Waiting() {
		result = reconcile.Result{RequeueAfter: a.Poll}
		if own, ok := meta.GetPollInterval(mg); ok {
			result.RequeueAfter = max(own, a.MinPoll)
		}
	}
	return result, cmp.Or(kube.refused, err)
}

func dropCreateAnnotations(_ context.Context, o client.Object) error {
	meta.RemoveAnnotations(o, meta.AnnotationKeyExternalCreatePending, meta.AnnotationKeyExternalCreateSucceeded, meta.AnnotationKeyExternalCreateFailed)
	return nil
}

// clientOnly is all of a manager that managed.NewReconciler uses. No real manager is behind it.
type clientOnly struct {
	manager.Manager
	kube client.Client
}

func (m clientOnly) GetClient() client.Client   { return m.kube }
func (m clientOnly) GetScheme() *runtime.Scheme { return m.kube.Scheme() }

// eventFilter drops the reconciler's warning about a waiting state, and its repeated reports of a change.
type eventFilter struct {
	event.Recorder
	pass Pass
}

func (f eventFilter) Event(object runtime.Object, e event.Event) {
	if e.Type == event.TypeWarning && !f.pass.Waiting() || e.Type == event.TypeNormal && !f.pass.Reported() {
		f.Recorder.Event(object, e)
	}
}

func (f eventFilter) WithAnnotations(keysAndValues ...string) event.Recorder {
	return eventFilter{Recorder: f.Recorder.WithAnnotations(keysAndValues...), pass: f.pass}
}
