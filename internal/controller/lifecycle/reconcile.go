package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// maxPasses is how many changes one reconcile makes. An object that needs more is tried again after a backoff.
const maxPasses = 12

// Reconcile loads a resource, runs passes until one changes nothing, writes status once, and says when to come back.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	t := r.track(req.NamespacedName)
	stored, err := r.load(ctx, req.NamespacedName, t)
	if kerrors.IsNotFound(err) {
		r.forget(req.NamespacedName, t)
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if t.replica != nil && !t.replica.mayRun() {
		r.slots.leave(t)
		return reconcile.Result{RequeueAfter: r.runtime.Poll}, nil
	}
	if wait := time.Until(t.cooldownUntil); wait > 0 && t.generation == stored.GetGeneration() {
		r.slots.leave(t)
		return reconcile.Result{RequeueAfter: wait}, nil
	}

	config, rank := t.slotConfig(stored), priorityOf(stored, t.hasEvent.Load())
	acquired, queued := r.slots.acquire(config, t, rank)
	if !queued || t.generation != stored.GetGeneration() {
		t.wokenAt.Store(new(time.Now()))
		t.generation, t.cooldownUntil = stored.GetGeneration(), time.Time{}
	}
	if !acquired {
		// The resource is enqueued again when it gets a slot.
		return reconcile.Result{}, nil
	}
	defer r.slots.release(config)
	if rank != unsettled {
		leave := r.runtime.routine.Enter()
		defer leave()
	}
	t.hasEvent.Store(false)

	last, result, err := r.runPasses(ctx, t, stored)
	if t.replica != nil {
		return t.replica.finish(t, stored, last, result), err
	}
	defer r.directReplicas(t, last)
	if last.finalized {
		last.announce()
		if r.vanished.CompareAndDelete(req.NamespacedName, stored) {
			r.forget(req.NamespacedName, t)
		}
		return reconcile.Result{}, err
	}
	if err == nil && r.vanishedAt(req.NamespacedName) != stored {
		err = last.saveStatus(ctx, stored)
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: t.requeueAfter(last, result)}, nil
}

// runPasses runs Crossplane's reconciler for as long as it changes something, and returns the last pass.
func (r *reconciler) runPasses(ctx context.Context, t *tracked, current Resource) (p *pass, result reconcile.Result, err error) {
	if removed := t.adoptRemoved.Swap(false); current.GetBinding().AdoptUsed && (removed || !asksToAdopt(current)) {
		current = clone(current)
		current.GetBinding().AdoptUsed = false
	}
	wokenAt := *t.wokenAt.Load()
	for i := range maxPasses {
		t.waiter.Reset()
		p = &pass{reconciler: r, tracked: t, first: i == 0, unlock: func() {}, Session: &Session{
			Owner:   owner.Owner{Kind: r.kind, Namespace: current.GetNamespace(), Name: current.GetName()},
			Options: r.runtime.Options, Kube: r.kube, Log: log.FromContext(ctx),
			runtime: r.runtime, resource: current, waiter: t.waiter, recorder: r.adapter.Recorder, wokenAt: wokenAt, reported: i > 0,
		}}
		if t.replica != nil {
			p.Whole = t.replica.whole
		}
		if result, err = p.run(ctx); err != nil || !p.changed {
			break
		}
		p.announce()
		current = p.resource
	}
	return p, result, err
}

// pass is one run of Crossplane's reconciler, and is its ExternalClient and Finalizer. The methods follow in the order of their calls.
type pass struct {
	*Session
	reconciler *reconciler
	tracked    *tracked
	outcome    outcome
	// external is the kind's own code. It is nil until the host has been reached.
	external External
	// members are set instead by a pass that gathers the replicas of a resource.
	members []hosts.Member
	// details are those that Observe gave.
	details map[string]string
	unlock  func()
	// first is true for the first pass of a reconcile.
	first bool
	// changed is set when Create, Update or Delete succeeded.
	changed bool
	// finalized is set when the finalizer has been removed.
	finalized bool
}

func (p *pass) run(ctx context.Context) (reconcile.Result, error) {
	defer func() { p.unlock() }()
	result, err := p.reconciler.adapter.Run(ctx, p.resource, p)
	if p.external != nil {
		p.resource.SetHost(hosts.KeyOf(p.Config).Name)
	}
	ready := p.setReady()
	setCondition(p.resource, syncedCondition(p.outcome, ready, p.resource.GetCondition(xpv2.TypeSynced)))
	switch {
	case p.members != nil:
	case ready.Reason == xpv2.ReasonAvailable:
		p.dropUnusedSelections()
	case ready.Reason == v1alpha1.ReasonPoolUnresponsive && p.Conn != nil:
		p.WakeOn(wake.AnyObject(p.Conn.Key(), hypervisor.KindPool))
	}
	return result, err
}

func (p *pass) Start(mg resource.Managed) {
	p.resource, _ = mg.(Resource)
	p.outcome = outcome{
		previous: p.resource.GetCondition(xpv2.TypeReady), generation: p.resource.GetGeneration(),
		everReady: p.resource.GetManagedStatus().ObservedGeneration > 0,
		deleting:  p.Deleting(), mayUpdate: p.Allows(xpv2.ManagementActionUpdate),
	}
}

func (p *pass) Observe(ctx context.Context, _ resource.Managed) (managed.ExternalObservation, error) {
	if p.Deleting() && !meta.FinalizerExists(p.resource, managed.FinalizerName) {
		return managed.ExternalObservation{}, nil
	}
	seen, err := p.observe(ctx)
	if p.external != nil && (p.ours || err == nil && seen.Exists) {
		p.bind()
	}
	p.details = seen.Details
	switch {
	case !p.Deleting():
		// A secret that cannot be written keeps Ready false, but must not keep a machine from starting or stopping.
		if state := p.publish(ctx, seen.Details); state != nil && (p.ready == nil || !needsPerson(conditionOf(p.ready))) {
			p.ready = state
		}
		if err == nil && !seen.Exists && !p.Allows(xpv2.ManagementActionCreate) {
			err = notready.Waiting("there is no %s %q on %s, and managementPolicies do not allow Create; create it on the host, or correct the annotation %s",
				p.noun(), p.Name, p.Conn.Facts().Hostname, meta.AnnotationKeyExternalName)
		}
	case notready.Is(err, v1alpha1.ReasonConflict):
		// The object is somebody else's, so there is nothing to delete.
		seen.Exists, err = false, nil
	case notready.Is(err, v1alpha1.ReasonLost):
		// The data is gone, but its record is still to be deleted.
		seen.Exists, err = true, nil
	}
	if err != nil {
		if err = p.stop(err); p.Waiting() && !p.Deleting() {
			// Crossplane stops at an error before it adds the finalizer, but a waiting resource may have an object.
			p.outcome.failure = client.IgnoreNotFound(p.AddFinalizer(ctx, p.resource))
		}
		return managed.ExternalObservation{}, cmp.Or(p.outcome.failure, err)
	}
	p.outcome.seen = &seen
	// Crossplane's metric of the time to readiness reads the condition before the pass ends.
	p.setReady()
	return managed.ExternalObservation{ResourceExists: seen.Exists, ResourceUpToDate: seen.UpToDate}, nil
}

// observe connects to the host, locks the object and calls the kind's Observe.
func (p *pass) observe(ctx context.Context) (seen Observation, err error) {
	ref := p.resource.GetProviderConfigReference()
	if ref == nil {
		return seen, notready.Invalid("providerConfigRef is missing; name a ProviderConfig or ClusterProviderConfig")
	}
	if hosts.GroupOf(p.resource) != "" {
		if p.gathers() {
			return p.gather(ctx)
		}
		host, err := p.hostInGroup(ctx)
		if host == "" || err != nil {
			return seen, err
		}
		ref = new(hosts.Ref(host))
	}
	p.WakeOn(wake.Config(hosts.ConfigName(p.Owner.Namespace, *ref)))
	if p.Host, err = p.runtime.Hosts.Connect(ctx, p.Owner.Namespace, *ref); err != nil {
		return seen, err
	}
	p.Owner.ID = p.OwnerID
	if err := p.chooseName(); err != nil {
		if p.Deleting() {
			// Nothing was ever made under a name that libvirt cannot take.
			return seen, nil
		}
		return seen, err
	}
	p.WakeOnObject(p.Owner.Kind, p.Name)
	unlock, err := p.Locks.Lock(ctx, locks.Object(p.Owner.Kind, p.Name))
	if err != nil {
		return seen, err
	}
	p.unlock, p.external = unlock, p.reconciler.newExternal(p.Session)
	if seen, err = p.external.Observe(ctx); errors.Is(err, errRebound) {
		p.unlock()
		p.unlock, p.external, p.ours = func() {}, nil, false
		return p.observe(ctx)
	}
	if moved := p.checkHost(); moved != nil && !p.ours {
		return Observation{}, moved
	}
	return seen, err
}

// AddFinalizer also writes the default external name and the usage of the config. It waits until the host has been reached,
// so that a resource whose config is missing or wrong can simply be deleted.
func (p *pass) AddFinalizer(ctx context.Context, _ resource.Object) error {
	if p.external == nil && p.members == nil || !p.first || p.Whole != nil {
		return nil
	}
	if !meta.FinalizerExists(p.resource, managed.FinalizerName) || meta.GetExternalName(p.resource) == "" {
		if err := p.patchMetadata(ctx, func(r Resource) {
			meta.AddFinalizer(r, managed.FinalizerName)
			meta.SetExternalName(r, p.Name)
		}); err != nil {
			return err
		}
	}
	return p.trackUsage(ctx)
}

func (p *pass) Create(ctx context.Context, _ resource.Managed) (managed.ExternalCreation, error) {
	err := p.change(ctx, p.external.Create)
	if err == nil {
		p.bind()
	}
	return managed.ExternalCreation{}, err
}

func (p *pass) Update(ctx context.Context, _ resource.Managed) (managed.ExternalUpdate, error) {
	return managed.ExternalUpdate{}, p.change(ctx, p.external.Update)
}

func (p *pass) Delete(ctx context.Context, _ resource.Managed) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, p.change(ctx, p.external.Delete)
}

func (p *pass) change(ctx context.Context, step func(context.Context) error) error {
	defer p.runtime.Connections.BeginChange(p.Conn.Key(), p.Owner.Kind, p.Name)()
	if err := step(ctx); err != nil {
		return p.stop(err)
	}
	p.changed = true
	return nil
}

func (p *pass) RemoveFinalizer(ctx context.Context, _ resource.Object) error {
	if meta.FinalizerExists(p.resource, managed.FinalizerName) {
		if err := p.endMove(ctx); err != nil {
			return p.stop(err)
		}
		p.releaseLost(ctx)
	}
	if meta.FinalizerExists(p.resource, managed.FinalizerName) && p.Whole == nil {
		if err := p.noteKept(ctx); err != nil {
			return err
		}
		if err := p.patchMetadata(ctx, func(r Resource) { meta.RemoveFinalizer(r, managed.FinalizerName) }); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	p.finalized = true
	return nil
}

// releaseLost calls the kind's Release for a Lost resource whose policies do not allow Delete. A failure is only logged.
func (p *pass) releaseLost(ctx context.Context) {
	if p.external != nil || !p.outcome.mayUpdate || p.outcome.previous.Reason != v1alpha1.ReasonLost {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, p.Options.CallTimeout)
	defer cancel()
	_, err := p.observe(ctx)
	if releaser, ok := p.external.(Releaser); ok && p.ours && (err == nil || notready.Is(err, v1alpha1.ReasonLost)) {
		err = releaser.Release(ctx)
	}
	if err != nil && !notready.Is(err, v1alpha1.ReasonLost) {
		p.Log.Info("The record of a lost object stays on its host", "error", err.Error())
	}
}

// Disconnect keeps the connection, which is shared.
func (p *pass) Disconnect(context.Context) error { return nil }

func (p *pass) Waiting() bool  { return p.outcome.isWaiting() }
func (p *pass) Reported() bool { return p.reported }

// stop notes the error that ends the pass, as a waiting state or as a failure, and returns it.
func (p *pass) stop(err error) error {
	if p.outcome.waiting = notready.Of(err); p.outcome.waiting != nil {
		return p.outcome.waiting
	}
	p.outcome.failure = err
	return err
}

func (p *pass) setReady() xpv2.Condition {
	p.outcome.notReady = p.ready
	ready := readyCondition(p.outcome)
	setCondition(p.resource, ready)
	return ready
}

// bind records in status which object on which host the resource has.
func (p *pass) bind() {
	p.resource.GetBinding().Identity = new(p.Identity(p.Name))
}

// announce wakes the other resources that wait for the object.
func (p *pass) announce() {
	if p.external != nil {
		p.Announce(wake.Object(p.Conn.Key(), p.Owner.Kind, p.Name))
	}
}
