package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
)

// replica is a replicated resource on one host of its group. It has a place in the work queue, a slot and a backoff of
// its own, so that one host's trouble does not affect another. It is reconciled like any resource, but on a copy,
// whose status it reports to the whole resource instead of writing it.
type replica struct {
	host string
	// key and tracked are those of the whole resource.
	key     client.ObjectKey
	tracked *tracked

	// problem is the Problem of the group's member.
	problem atomic.Pointer[error]
	stopped atomic.Bool
	report  atomic.Pointer[report]

	// version is what the replica was last woken for. Only the whole's reconcile uses it.
	version string
	// whole is the stored resource. Only the replica's reconcile uses it.
	whole Resource
}

// report is how a replica's last reconcile ended.
type report struct {
	copy    Resource
	details map[string]string
	// gone is true once a deleting resource has nothing left on the host.
	gone bool
}

// reportOf gives the last report, if that is about this resource and not an earlier one of its name.
func (c *replica) reportOf(whole Resource) *report {
	if last := c.report.Load(); last != nil && last.copy.GetUID() == whole.GetUID() {
		return last
	}
	return nil
}

// directReplicas starts and stops replicas as the group's members come and go, and wakes them when the resource has changed.
// It runs after status has been written, so that they read what was written.
func (r *reconciler) directReplicas(t *tracked, last *pass) {
	whole := last.resource
	if last.members != nil || !whole.IsReplicated() || hosts.GroupOf(whole) == "" {
		maps.DeleteFunc(t.replicas, func(host string, old *tracked) bool {
			left := !slices.ContainsFunc(last.members, func(m hosts.Member) bool { return m.Name == host })
			if left {
				old.replica.stop(old)
			}
			return left
		})
	}
	for _, member := range last.members {
		if t.replicas[member.Name] == nil {
			r.startReplica(t, client.ObjectKeyFromObject(whole), member)
		}
		t.replicas[member.Name].replica.problem.Store(&member.Problem)
	}
	if len(t.replicas) == 0 {
		return
	}
	version := fmt.Sprint(whole.GetUID(), whole.GetGeneration(), meta.WasDeleted(whole), whole.GetAnnotations(), whole.GetFinalizers(),
		whole.GetCondition(xpv2.TypeReady).Reason, whole.GetHost())
	for _, other := range t.replicas {
		if now := fmt.Sprint(version, *other.replica.problem.Load()); now != other.replica.version {
			other.replica.version = now
			other.waiter.Wake()
		}
	}
}

func (r *reconciler) startReplica(t *tracked, whole client.ObjectKey, member hosts.Member) {
	// No resource can have this name.
	key := client.ObjectKey{Namespace: whole.Namespace, Name: whole.Name + "@" + member.Name}
	started := r.newTracked(key)
	started.replica = &replica{host: member.Name, key: whole, tracked: t}
	started.replica.problem.Store(&member.Problem)
	if t.replicas == nil {
		t.replicas = map[string]*tracked{}
	}
	t.replicas[member.Name] = started
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.tracked[key]; old != nil {
		// It may have been stopped and not have run since, and hold a slot.
		r.slots.leave(old)
	}
	r.tracked[key] = started
}

// stop has the replica forgotten at its next reconcile. What it has made stays on its host.
func (c *replica) stop(t *tracked) {
	c.stopped.Store(true)
	t.enqueue()
}

// loadReplica makes the copy that a replica works on: the resource, with this host's status.
func (r *reconciler) loadReplica(ctx context.Context, c *replica) (copied Resource, err error) {
	if c.stopped.Load() {
		return nil, kerrors.NewNotFound(schema.GroupResource{Resource: r.kind}, c.key.Name)
	}
	if c.whole, err = r.load(ctx, c.key, c.tracked); err != nil {
		// Only the whole's reconcile may end a replica, since the resource may be back by then.
		c.whole = nil
		return clone(r.empty), client.IgnoreNotFound(err)
	}
	copied = clone(c.whole)
	if last := c.reportOf(c.whole); last != nil {
		statusOf(copied).Set(statusOf(clone(last.copy)))
		return copied, nil
	}
	stored := storedReplica(c.whole, c.host)
	*copied.GetBinding() = v1alpha1.Binding{Identity: stored.Identity.DeepCopy(), AdoptUsed: stored.AdoptUsed, Selections: copied.GetBinding().Selections}
	copied.GetManagedStatus().Conditions = []xpv2.Condition{conditionOfReplica(stored)}
	copied.SetHost(c.host)
	return copied, nil
}

// mayRun is false until the resource has its finalizer, and while it is paused.
func (c *replica) mayRun() bool {
	whole := c.whole
	return whole != nil && whole.IsReplicated() && hosts.GroupOf(whole) != "" && meta.FinalizerExists(whole, managed.FinalizerName) &&
		!meta.IsPaused(whole) && len(whole.GetManagementPolicies()) > 0
}

// finish reports to the whole resource, and says when to come back.
func (c *replica) finish(t *tracked, stored Resource, last *pass, result reconcile.Result) reconcile.Result {
	finishStatus(stored, last.resource)
	// A host that was never reached has nothing to delete.
	neverReached := last.Deleting() && last.external == nil && last.resource.GetBinding().Identity == nil
	now := &report{copy: last.resource, details: last.details, gone: last.finalized || neverReached}
	was := c.reportOf(stored)
	c.report.Store(now)

	before, _ := encodeStatus(stored)
	after, _ := encodeStatus(now.copy)
	if was == nil || was.gone != now.gone || !maps.Equal(was.details, now.details) || !bytes.Equal(before, after) {
		c.tracked.waiter.Wake()
	}
	if now.gone || now.copy.GetCondition(xpv2.TypeReady).Reason != stored.GetCondition(xpv2.TypeReady).Reason {
		last.announce()
	}
	if now.gone {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: t.requeueAfter(last, result)}
}
