package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"time"

	xpevent "github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	"k8s.io/apimachinery/pkg/runtime"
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

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle/adapter"
)

const (
	// hostsAtOnce is how many hosts can use all their slots, or stall in them, before another has to wait for a worker.
	hostsAtOnce = 32
	// callsPerPass is how many call timeouts one pass may last.
	callsPerPass = 4

	stateMetricsInterval = 30 * time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// reconciler is the controller of one managed kind.
type reconciler struct {
	runtime *Runtime
	kind    string
	// empty is a resource of the kind with nothing set.
	empty       Resource
	kube        client.Client
	live        client.Reader
	adapter     *adapter.Adapter
	place       func(context.Context, *Session) (string, error)
	newExternal func(*Session) External
	// queue is set before the first reconcile.
	queue queue
	slots slots
	// vanished holds a Resource by its key: see onDelete.
	vanished sync.Map
	// keeping is held while a config's list of unclaimed objects is added to.
	keeping sync.Mutex

	mu      sync.Mutex
	tracked map[client.ObjectKey]*tracked
}

// Setup adds the controller of the managed kind R, such as *v1alpha1.Pool. A kind that is always replicated needs no Placer.
func Setup[R Resource](mgr ctrl.Manager, rt *Runtime, place Placer[R], newExternal func(*Session, R) External) error {
	kind := reflect.TypeFor[R]().Elem().Name()
	name := managed.ControllerName(kind)
	log := logging.NewLogrLogger(mgr.GetLogger().WithValues("controller", name))
	r := &reconciler{
		runtime: rt, kind: kind, empty: newOfKind[R](kind), kube: mgr.GetClient(), live: mgr.GetAPIReader(),
		slots: slots{limit: rt.PerHost, configs: map[string]*slotQueue{}}, tracked: map[client.ObjectKey]*tracked{},
		newExternal: func(s *Session) External {
			typed, _ := s.resource.(R)
			return newExternal(s, typed)
		},
		place: func(ctx context.Context, s *Session) (string, error) {
			typed, _ := s.resource.(R)
			return place(ctx, s, typed)
		},
		adapter: &adapter.Adapter{
			Kind: v1alpha1.SchemeGroupVersion.WithKind(kind), Scheme: runtime.NewScheme(),
			Recorder: xpevent.NewAPIRecorder(mgr.GetEventRecorderFor(name)), Poll: rt.Poll, MinPoll: shortestWait,
			Options: []managed.ReconcilerOption{managed.WithTimeout(callsPerPass * rt.CallTimeout), managed.WithLogger(log), managed.WithMetricRecorder(rt.metrics)},
		},
	}
	r.adapter.Scheme.AddKnownTypes(v1alpha1.SchemeGroupVersion, r.empty)
	if rt.ChangeLogger != nil {
		r.adapter.Options = append(r.adapter.Options, managed.WithChangeLogger(rt.ChangeLogger))
	}
	if err := mgr.Add(statemetrics.NewMRStateRecorder(noCopyClient{r.kube}, log, rt.stateMetrics, newOfKind[resource.ManagedList](kind+"List"), stateMetricsInterval)); err != nil {
		return fmt.Errorf("add the state metrics of %s: %w", kind, err)
	}
	return ctrl.NewControllerManagedBy(mgr).
		Named(name).
		WithOptions(controller.Options{MaxConcurrentReconciles: rt.PerHost * hostsAtOnce}).
		For(r.empty, builder.WithPredicates(predicate.Funcs{UpdateFunc: needsReconcile})).
		Watches(r.empty, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { r.announce(e.Object) },
			UpdateFunc: r.onUpdate, DeleteFunc: r.onDelete,
		}).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			r.queue = q
			return nil
		})).
		Complete(r)
}

// needsReconcile is true for a change of spec or annotations, and for a removed finalizer.
// It ignores the default external name, because the reconcile that wrote it has acted on it already.
func needsReconcile(e event.UpdateEvent) bool {
	was, now := e.ObjectOld, e.ObjectNew
	annotations := now.GetAnnotations()
	if meta.GetExternalName(was) == "" && meta.GetExternalName(now) == now.GetName() {
		annotations = maps.Clone(annotations)
		delete(annotations, meta.AnnotationKeyExternalName)
	}
	return was.GetUID() != now.GetUID() || was.GetGeneration() != now.GetGeneration() ||
		!maps.Equal(was.GetAnnotations(), annotations) || len(now.GetFinalizers()) < len(was.GetFinalizers())
}

// noCopyClient lists the cache's own objects, for a reader that only counts them.
type noCopyClient struct {
	client.Client
}

func (c noCopyClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.Client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
}
