package lifecycle

import (
	"context"
	"maps"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// tracked is what is kept of a resource between reconciles. None of it matters after a restart.
type tracked struct {
	waiter  *wake.Waiter
	enqueue func()
	// wokenAt is the time of the last event, edit or poll. Deletions need a reading newer than this.
	wokenAt atomic.Pointer[time.Time]
	// hasEvent is true from an announcement until the next reconcile.
	hasEvent atomic.Bool
	// adoptRemoved is true from a removal of the adopt annotation until the next reconcile, even if the annotation is back by then.
	adoptRemoved atomic.Bool
	// written is the resource as last written, until the cache has caught up.
	written atomic.Pointer[Resource]
	// slot is the queue that has handed this resource a slot, and priority its rank while it waits for one. The mutex of slots guards both.
	slot     *slotQueue
	priority priority
	// turn is under the pacer's mutex.
	turn turn

	// replica is set if this is not a resource, but one of its replicas.
	replica *replica

	// Only the resource's own reconcile uses the rest.
	// replicas are by host.
	replicas   map[string]*tracked
	failures   int
	generation int64
	// cooldownUntil keeps an object that does not settle from being woken by its own changes. An edit ends it.
	cooldownUntil time.Time
}

func (t *tracked) wrote(object Resource) {
	object.SetManagedFields(nil)
	t.written.Store(&object)
}

func (r *reconciler) track(key client.ObjectKey) *tracked {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tracked[key] == nil {
		r.tracked[key] = r.newTracked(key)
	}
	return r.tracked[key]
}

func (r *reconciler) newTracked(key client.ObjectKey) *tracked {
	t := &tracked{enqueue: func() { r.queue.Add(reconcile.Request{NamespacedName: key}) }}
	t.waiter = r.runtime.Hub.NewWaiter(func() {
		t.wokenAt.Store(new(time.Now()))
		t.hasEvent.Store(true)
		t.enqueue()
	})
	return t
}

// slotConfig names the config whose slots the resource uses: its host's, or its group's while it has no one host.
func (t *tracked) slotConfig(r Resource) string {
	switch ref := r.GetProviderConfigReference(); {
	case ref == nil:
		return ""
	case t.replica != nil:
		return t.replica.host
	case hosts.GroupOf(r) != "" && !r.IsReplicated() && r.GetHost() != "":
		return r.GetHost()
	default:
		return hosts.ConfigName(r.GetNamespace(), *ref)
	}
}

func (r *reconciler) forget(key client.ObjectKey, t *tracked) {
	t.waiter.Reset()
	r.slots.leave(t)
	r.runtime.pacer.leave(t)
	for _, replica := range t.replicas {
		replica.replica.stop(replica)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tracked[key] == t {
		delete(r.tracked, key)
	}
}

// onUpdate keeps tracked in step with the cache, and announces a change of anything that references and selectors read.
func (r *reconciler) onUpdate(_ context.Context, e event.UpdateEvent, _ queue) {
	was, _ := e.ObjectOld.(Resource)
	now, _ := e.ObjectNew.(Resource)
	r.mu.Lock()
	t := r.tracked[client.ObjectKeyFromObject(now)]
	r.mu.Unlock()
	if t != nil {
		if written := t.written.Load(); written != nil && !isNewer(*written, now) {
			t.written.CompareAndSwap(written, nil)
		}
		if asksToAdopt(was) && !asksToAdopt(now) {
			t.adoptRemoved.Store(true)
			t.enqueue()
		}
	}
	if was.GetUID() != now.GetUID() || was.GetCondition(xpv2.TypeReady).Reason != now.GetCondition(xpv2.TypeReady).Reason ||
		was.GetHost() != now.GetHost() || !reflect.DeepEqual(was.GetBinding().Hosts, now.GetBinding().Hosts) ||
		!reflect.DeepEqual(was.GetBinding().Identity, now.GetBinding().Identity) || !maps.Equal(was.GetLabels(), now.GetLabels()) {
		r.announce(now)
	}
}

// onDelete announces a deletion, and keeps a resource that has vanished: the API server removed it although it had our finalizer.
// That happens when the finalizer is added during a deletion. The object may be on the host by then, so it is deleted from a copy.
func (r *reconciler) onDelete(_ context.Context, e event.DeleteEvent, q queue) {
	// An unknown final state is an old copy, whose finalizer may have been removed since.
	if gone, ok := e.Object.(Resource); ok && !e.DeleteStateUnknown && !meta.WasDeleted(gone) && meta.FinalizerExists(gone, managed.FinalizerName) {
		gone = clone(gone)
		gone.SetDeletionTimestamp(new(metav1.Now()))
		r.vanished.Store(client.ObjectKeyFromObject(gone), gone)
		q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(gone)})
	}
	r.announce(e.Object)
}

// vanishedAt returns the vanished resource of that name, or nil.
func (r *reconciler) vanishedAt(key client.ObjectKey) Resource {
	value, _ := r.vanished.Load(key)
	gone, _ := value.(Resource)
	return gone
}

func (r *reconciler) announce(object client.Object) {
	r.runtime.Hub.Announce(wake.Resource(r.kind, object.GetNamespace(), object.GetName()))
}
