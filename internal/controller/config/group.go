package config

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	xpevent "github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	groupController = "hostgroup"
	// groupPace is the least time between two readings of a group's hosts, and so between two writes of its figures.
	groupPace = time.Second
)

// groupReconciler is the controller of HostGroup. It decides nothing about machines: placement reads the hosts, and never these figures.
type groupReconciler struct {
	kube     client.Client
	live     client.Reader
	users    users
	runtime  *lifecycle.Runtime
	recorder xpevent.Recorder

	// queue is set before the first reconcile.
	queue queue

	mu      sync.Mutex
	tracked map[string]*trackedGroup
}

// trackedGroup is what is kept of a group between reconciles.
type trackedGroup struct {
	waiter *wake.Waiter
	// reportedAt is when the last reading of its hosts ended.
	reportedAt time.Time
}

// SetupGroups adds the controller of HostGroup. It is apart from Setup since the kind may not be activated.
func SetupGroups(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	if err := metrics.Registry.Register(groupCollector{kube: mgr.GetClient()}); err != nil {
		return fmt.Errorf("register the metrics of HostGroups: %w", err)
	}
	r := &groupReconciler{
		kube: mgr.GetClient(), live: mgr.GetAPIReader(), users: usersOf(mgr), runtime: rt,
		recorder: xpevent.NewAPIRecorder(mgr.GetEventRecorderFor(groupController)), tracked: map[string]*trackedGroup{},
	}
	return ctrl.NewControllerManagedBy(mgr).
		Named(groupController).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Watches(&v1alpha1.HostGroup{}, r.onGroup()).
		Watches(&v1alpha1.ClusterProviderConfig{}, r.onConfig()).
		Watches(&v1alpha1.ProviderConfigUsage{}, recount(func(usage *v1alpha1.ProviderConfigUsage) (client.ObjectKey, bool) {
			return client.ObjectKey{Name: usage.ProviderConfigReference.Name}, isOfGroup(usage)
		})).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			r.queue = q
			return nil
		})).
		Complete(r)
}

func (r *groupReconciler) track(req reconcile.Request) *trackedGroup {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tracked[req.Name] == nil {
		r.tracked[req.Name] = &trackedGroup{waiter: r.runtime.Hub.NewWaiter(func() { r.queue.AddAfter(req, groupPace) })}
	}
	return r.tracked[req.Name]
}

func (r *groupReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	t := r.track(req)
	t.waiter.Reset()
	// The group is read from the API server. The cache could lack the members just written.
	group := &v1alpha1.HostGroup{}
	err := r.live.Get(ctx, req.NamespacedName, group)
	if kerrors.IsNotFound(err) {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.tracked, req.Name)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	next, err := r.reconcile(ctx, group, t)
	if kerrors.IsConflict(err) || kerrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: staleRetry}, nil
	}
	return reconcile.Result{RequeueAfter: next}, err
}

// reconcile says when to come back.
func (r *groupReconciler) reconcile(ctx context.Context, group *v1alpha1.HostGroup, t *trackedGroup) (next time.Duration, err error) {
	var blocker user
	if meta.WasDeleted(group) {
		if blocker, err = r.users.first(ctx, groupName(group), t.waiter); err != nil {
			return 0, err
		}
		if blocker.name == "" {
			return 0, changeFinalizer(ctx, r.kube, group, inUseFinalizer, controllerutil.RemoveFinalizer)
		}
	} else if err := changeFinalizer(ctx, r.kube, group, inUseFinalizer, controllerutil.AddFinalizer); err != nil {
		return 0, err
	}
	t.waiter.On(ledger.Changed(group.Name))
	members, err := r.updateMembers(ctx, group)
	if err != nil {
		return 0, err
	}
	if wait := groupPace - time.Since(t.reportedAt); wait > 0 {
		return wait, nil
	}
	defer func() { t.reportedAt = time.Now() }()
	if err := r.updateStatus(ctx, members, t.waiter, blocker); err != nil {
		return 0, err
	}
	return r.runtime.Poll, nil
}

func groupName(group *v1alpha1.HostGroup) string {
	return hosts.ConfigName("", xpv2.ProviderConfigReference{Kind: v1alpha1.HostGroupGroupVersionKind.Kind, Name: group.Name})
}

// updateMembers writes who is in the group. That waits for no host and no pace, since only status keeps a host that is taken off the list.
func (r *groupReconciler) updateMembers(ctx context.Context, group *v1alpha1.HostGroup) (hosts.Group, error) {
	members, err := r.runtime.Hosts.Group(ctx, group)
	if err != nil {
		return members, err
	}
	var kept []v1alpha1.GroupHost
	for i, m := range members.Members {
		stays := true
		if m.Leaving {
			if stays, err = r.runtime.Ledger.Holds(ctx, group.Name, m.Name); err != nil {
				return members, err
			}
		}
		// The members begin with the hosts in status.
		if stays && i < len(group.Status.Hosts) {
			kept = append(kept, group.Status.Hosts[i])
		} else if stays {
			kept = append(kept, v1alpha1.GroupHost{Name: m.Name})
		}
	}
	if sameMembers(group.Status.Hosts, kept) {
		return members, nil
	}
	group.Status.Hosts = kept
	if err := r.kube.Status().Update(ctx, group); err != nil {
		return members, fmt.Errorf("update the members: %w", err)
	}
	return r.runtime.Hosts.Group(ctx, group)
}

// updateStatus reads the hosts, and writes status if it has changed. blocker is a resource that keeps a deleted group from going.
func (r *groupReconciler) updateStatus(ctx context.Context, members hosts.Group, waiter *wake.Waiter, blocker user) error {
	group := members.HostGroup
	survey, err := r.readHosts(ctx, members, waiter)
	if err != nil {
		return err
	}
	before := group.Status.DeepCopy()
	report(group, survey.Hosts, survey.Account())
	was, ready := before.GetCondition(xpv2.TypeReady), groupReady(survey.Hosts)
	group.Status.SetConditions(ready.WithObservedGeneration(group.Generation))
	if blocker.name != "" {
		group.Status.SetConditions(terminating(group, fmt.Sprintf("HostGroup %q", group.Name), blocker))
	}
	if group.Status.Users, err = r.users.count(ctx, groupName(group)); err != nil {
		return err
	}
	if equality.Semantic.DeepEqual(before, &group.Status) {
		return nil
	}
	if err := r.kube.Status().Update(ctx, group); err != nil {
		return fmt.Errorf("update the status: %w", err)
	}
	if ready.Status == corev1.ConditionFalse && ready.Reason != v1alpha1.ReasonWaitingForDependency && !ready.Equal(was) {
		r.recorder.Event(group, xpevent.Event{Type: xpevent.TypeWarning, Reason: xpevent.Reason(ready.Reason), Message: ready.Message})
	}
	return nil
}

// readHosts reads each host with the group's pools, and wakes the group when they change.
func (r *groupReconciler) readHosts(ctx context.Context, group hosts.Group, waiter *wake.Waiter) (*ledger.Survey, error) {
	survey, err := r.runtime.Ledger.Survey(ctx, group)
	if err != nil {
		return nil, err
	}
	pools, err := storage.Pools(ctx, r.kube)
	if err != nil {
		return nil, err
	}
	pools = slices.DeleteFunc(pools, func(pool v1alpha1.Pool) bool { return hosts.GroupOf(&pool) != group.Name })
	var reading sync.WaitGroup
	for _, host := range survey.Hosts {
		waiter.On(taken(host.Name))
		waiter.On(released(host.Name))
		waiter.On(wake.Config(host.Name))
		if host.Err != nil {
			if host.Problem == nil && host.Host.Conn != nil {
				// The host is connected and was too slow. Nothing will announce that it answers again.
				waiter.Wake()
			}
			continue
		}
		for _, kind := range []string{hypervisor.KindDomain, hypervisor.KindPool, hypervisor.KindVolume} {
			waiter.On(wake.AnyObject(host.Host.Conn.Key(), kind))
		}
		reading.Go(func() {
			for i := range pools {
				if replica := pools[i].Status.Replica(host.Name); replica != nil && replica.Identity != nil {
					// A pool that cannot be read is left out. Its Pool tells why.
					_ = survey.ReadPool(ctx, host, replica.Identity.Name)
				}
			}
		})
	}
	reading.Wait()
	return survey, nil
}
