package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	xpevent "github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	// hostsAtOnce is how many hosts can use all their slots, or stall in them, before another has to wait for a worker.
	hostsAtOnce = 32

	stateMetricsInterval = 30 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the controller of the managed kind R, such as *v1alpha1.Pool.
func Setup[R Resource](mgr ctrl.Manager, rt *Runtime, newExternal func(*Session, R) External) error {
	kind := reflect.TypeFor[R]().Elem().Name()
	object, err := newOfKind[R](kind)
	if err != nil {
		return err
	}
	list, err := newOfKind[resource.ManagedList](kind + "List")
	if err != nil {
		return err
	}
	name := managed.ControllerName(kind)
	r := &reconciler{
		runtime:  rt,
		kind:     kind,
		kube:     mgr.GetClient(),
		recorder: xpevent.NewAPIRecorder(mgr.GetEventRecorderFor(name)),
		newExternal: func(s *Session) External {
			typed, _ := s.resource.(R)
			return newExternal(s, typed)
		},
		slots:   slots{limit: rt.PerHost},
		tracked: map[types.NamespacedName]*tracked{},
	}
	r.managed = r.newManaged(mgr)

	if err := mgr.Add(statemetrics.NewMRStateRecorder(uncopied{r.kube}, logging.NewLogrLogger(mgr.GetLogger()), rt.stateMetrics, list, stateMetricsInterval)); err != nil {
		return fmt.Errorf("add the state metrics of %s: %w", kind, err)
	}
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		WithOptions(controller.Options{MaxConcurrentReconciles: rt.PerHost * hostsAtOnce}).
		For(object, builder.WithPredicates(predicate.Funcs{UpdateFunc: wishChanged})).
		Watches(object, r.announcer()).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.enqueue = q.Add
			return nil
		})).
		Complete(r)
}

// uncopied lists the cache's own objects, for a reader that only counts them.
type uncopied struct {
	client.Client
}

func (c uncopied) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.Client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
}

// wishChanged ignores status, and the default external name, which the reconcile that wrote it has already acted on.
func wishChanged(e event.UpdateEvent) bool {
	was, now := e.ObjectOld, e.ObjectNew
	annotations := now.GetAnnotations()
	if meta.GetExternalName(was) == "" && meta.GetExternalName(now) == now.GetName() {
		annotations = maps.Clone(annotations)
		delete(annotations, meta.AnnotationKeyExternalName)
	}
	return was.GetUID() != now.GetUID() || was.GetGeneration() != now.GetGeneration() ||
		!maps.Equal(was.GetAnnotations(), annotations) || len(now.GetFinalizers()) < len(was.GetFinalizers())
}

// announcer tells those that refer to a resource, or select among its kind, when what they read of it has changed.
func (r *reconciler) announcer() handler.Funcs {
	announce := func(object client.Object) {
		r.runtime.Hub.Announce(wake.Resource(r.kind, object.GetNamespace(), object.GetName()))
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { announce(e.Object) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) {
			if r.noteVanished(e) {
				q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(e.Object)})
			}
			announce(e.Object)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			if asksToAdopt(e.ObjectOld) && !asksToAdopt(e.ObjectNew) {
				r.noteAdoptRemoved(client.ObjectKeyFromObject(e.ObjectNew), q)
			}
			r.cached(e.ObjectNew)
			was, _ := e.ObjectOld.(Resource)
			now, _ := e.ObjectNew.(Resource)
			if was.GetUID() != now.GetUID() || was.GetCondition(xpv2.TypeReady).Reason != now.GetCondition(xpv2.TypeReady).Reason ||
				!reflect.DeepEqual(was.GetBinding().Identity, now.GetBinding().Identity) || !maps.Equal(was.GetLabels(), now.GetLabels()) {
				announce(now)
			}
		},
	}
}

// noteAdoptRemoved lets the adopt annotation act again, even if it is back before the next reconcile.
func (r *reconciler) noteAdoptRemoved(key client.ObjectKey, q queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tracked[key]; t != nil {
		t.adoptRemoved.Store(true)
		q.Add(reconcile.Request{NamespacedName: key})
	}
}
