package lifecycle

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// maxPasses is how many changes in a row one reconcile makes before it takes the object to be unwilling to settle.
const maxPasses = 12

// reconciler runs the managed reconciler on one kind until a resource stands still, and then writes its status once.
type reconciler struct {
	runtime     *Runtime
	kind        string
	kube        client.Client
	recorder    event.Recorder
	managed     reconcile.Reconciler
	newExternal func(*Session) External
	slots       slots
	// vanished holds a Resource by its name.
	vanished sync.Map

	mu      sync.Mutex
	enqueue func(reconcile.Request)
	tracked map[types.NamespacedName]*tracked
}

// tracked is what is kept of a resource between reconciles. None of it matters after a restart.
type tracked struct {
	waiter  *wake.Waiter
	enqueue func()
	// wokenAt is when there was last a reason to reconcile. Being handed a slot is none.
	wokenAt atomic.Pointer[time.Time]
	// hasNews is set from an announcement until the reconcile that follows it.
	hasNews atomic.Bool
	// adoptRemoved is set from a removal of the adopt annotation until the reconcile that follows it.
	adoptRemoved atomic.Bool
	// slot is the line whose slot was handed to this resource. The mutex of slots guards it.
	slot *line
	// written is the resource as last written, until the cache has caught up. The reconciler's mutex guards it.
	written Resource

	// The rest belongs to the resource's own reconcile.
	current    *pass
	stored     Resource
	failures   int
	generation int64
	// usageChecked spares the later passes of one reconcile from asking a cache that is behind.
	usageChecked bool
	// restUntil keeps an object that will not settle from waking itself with its own events, within restGeneration.
	restUntil      time.Time
	restGeneration int64
}

func (r *reconciler) track(key types.NamespacedName) *tracked {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tracked[key] == nil {
		enqueue := r.enqueue
		t := &tracked{enqueue: func() { enqueue(reconcile.Request{NamespacedName: key}) }}
		t.waiter = r.runtime.Hub.NewWaiter(func() {
			t.wokenAt.Store(new(time.Now()))
			t.hasNews.Store(true)
			t.enqueue()
		})
		r.tracked[key] = t
	}
	return r.tracked[key]
}

func (r *reconciler) forget(key types.NamespacedName, t *tracked) {
	t.waiter.Reset()
	r.slots.leave(t)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tracked, key)
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	t := r.track(req.NamespacedName)
	stored, err := r.load(ctx, req.NamespacedName, t)
	if kerrors.IsNotFound(err) {
		r.forget(req.NamespacedName, t)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	if rest := time.Until(t.restUntil); rest > 0 && t.restGeneration == stored.GetGeneration() {
		r.slots.leave(t)
		return reconcile.Result{RequeueAfter: rest}, nil
	}

	config := ""
	if ref := stored.GetProviderConfigReference(); ref != nil {
		config = hosts.ConfigName(req.Namespace, *ref)
	}
	taken, queued := r.slots.take(config, t, urgencyOf(stored, t))
	if !queued || t.generation != stored.GetGeneration() {
		t.wokenAt.Store(new(time.Now()))
		t.generation = stored.GetGeneration()
	}
	if !taken {
		return reconcile.Result{}, nil
	}
	defer r.slots.give(config)
	t.hasNews.Store(false)

	t.stored, t.usageChecked = stored, false
	defer func() { t.stored, t.current = nil, nil }()
	last, result, err := r.settle(ctx, req, t)
	if last.released {
		last.announce()
		if r.vanished.CompareAndDelete(req.NamespacedName, stored) {
			r.forget(req.NamespacedName, t)
		}
		return reconcile.Result{}, err
	}
	if err == nil && r.vanishedAt(req.NamespacedName) != stored {
		err = r.saveStatus(ctx, t, last)
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: nextLook(t, last, result)}, nil
}

// settle runs passes for as long as they change something, and gives the last.
func (r *reconciler) settle(ctx context.Context, req reconcile.Request, t *tracked) (last *pass, result reconcile.Result, err error) {
	current, wokenAt := t.stored, *t.wokenAt.Load()
	if removed := t.adoptRemoved.Swap(false); current.GetBinding().AdoptUsed && (removed || !asksToAdopt(current)) {
		current = clone(current)
		current.GetBinding().AdoptUsed = false
	}
	for range maxPasses {
		t.waiter.Reset()
		last = &pass{kube: r.kube, newExternal: r.newExternal, Session: &Session{
			Owner:   owner.Owner{Kind: r.kind, Namespace: req.Namespace, Name: req.Name},
			Options: r.runtime.Options, Kube: r.kube, Log: log.FromContext(ctx),
			runtime: r.runtime, resource: current, waiter: t.waiter, recorder: r.recorder, wokenAt: wokenAt,
			reported: last != nil && last.reported,
		}}
		t.current = last
		if result, err = r.run(ctx, req, last); err != nil || !last.changed {
			break
		}
		last.announce()
		current = last.resource
	}
	return last, result, err
}

func (r *reconciler) run(ctx context.Context, req reconcile.Request, p *pass) (reconcile.Result, error) {
	defer p.finish()
	return r.managed.Reconcile(ctx, req)
}

func urgencyOf(stored Resource, t *tracked) urgency {
	switch {
	case stored.GetManagedStatus().ObservedGeneration != stored.GetGeneration() || !isReady(stored):
		return unsettled
	case t.hasNews.Load():
		return woken
	default:
		return polled
	}
}

func isReady(r Resource) bool {
	return r.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue && !meta.WasDeleted(r)
}
