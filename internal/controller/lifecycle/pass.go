package lifecycle

import (
	"context"
	"errors"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// pass is one run of the managed reconciler: an Observe, and at most one change. It is the reconciler's external client,
// and turns NotReady into what makes that reconciler stand still, because any error there means a warning and backoff.
type pass struct {
	*Session
	kube        client.Client
	newExternal func(*Session) External

	external External
	unlock   func()
	// condition is what Ready must be after the pass, whatever the managed reconciler sets. Nil leaves it.
	condition *xpv2.Condition
	// halted is a NotReady that ends the pass.
	halted *notready.State
	// changed is set when Create, Update or Delete succeeded.
	changed bool
	// released is set when the finalizer is gone.
	released bool
}

// standStill is the observation on which the managed reconciler changes nothing.
var standStill = managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}

func (p *pass) Observe(ctx context.Context, _ resource.Managed) (managed.ExternalObservation, error) {
	if p.Deleting() && !meta.FinalizerExists(p.resource, managed.FinalizerName) {
		return managed.ExternalObservation{}, nil
	}
	observation, err := p.observe(ctx)
	if p.ours || (err == nil && observation.Exists) {
		p.bind()
	}
	if p.Deleting() {
		return p.whileDeleting(observation, err)
	}

	// A secret that cannot be written keeps Ready false, but must not keep a machine from starting or stopping.
	if state := p.publish(ctx, p.kube, observation.Details); state != nil && (p.ready == nil || !isFailure(conditionOf(p.ready))) {
		p.ready = state
	}
	switch {
	case err != nil:
		return standStill, p.halt(err)
	case !observation.Exists && !p.Allows(xpv2.ManagementActionCreate):
		return standStill, p.halt(notready.Waiting("there is no %s %q on %s, and managementPolicies do not allow Create; create it on the host, or correct the annotation %s",
			p.noun(), p.Name, p.Conn.Facts().Hostname, meta.AnnotationKeyExternalName))
	case p.ready != nil:
		p.setReady(conditionOf(p.ready))
	case observation.Exists && (observation.UpToDate || !p.Allows(xpv2.ManagementActionUpdate)):
		p.dropUnusedSelections()
		p.setReady(xpv2.Available())
	case observation.Exists && p.resource.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue:
		// It stays Ready, for its earlier generation, until the update is through.
	case observation.Exists && p.resource.GetManagedStatus().ObservedGeneration > 0:
		// It has been Ready before, so it is not being created.
		p.setReady(xpv2.Unavailable())
	default:
		p.setReady(xpv2.Creating())
	}
	return managed.ExternalObservation{ResourceExists: observation.Exists, ResourceUpToDate: observation.UpToDate}, nil
}

func (p *pass) observe(ctx context.Context) (observation Observation, err error) {
	ref := p.resource.GetProviderConfigReference()
	if ref == nil {
		return observation, notready.Invalid("providerConfigRef is missing; name a ProviderConfig or ClusterProviderConfig")
	}
	p.WakeOn(wake.Config(hosts.ConfigName(p.Owner.Namespace, *ref)))
	if p.Host, err = p.runtime.Hosts.Connect(ctx, p.Owner.Namespace, *ref); err != nil {
		return observation, err
	}
	p.Owner.ID = p.OwnerID
	if err := p.chooseName(); err != nil {
		if p.Deleting() {
			// Nothing was ever made under a name that libvirt cannot take.
			return observation, nil
		}
		return observation, err
	}
	p.WakeOnObject(p.Owner.Kind, p.Name)
	if p.unlock, err = p.Locks.Lock(ctx, "object/"+p.Owner.Kind+"/"+p.Name); err != nil {
		return observation, err
	}

	p.external = p.newExternal(p.Session)
	observation, err = p.external.Observe(ctx)
	if moved := p.checkHost(); moved != nil && !p.ours {
		return Observation{}, moved
	}
	return observation, err
}

func (p *pass) whileDeleting(observation Observation, err error) (managed.ExternalObservation, error) {
	p.setReady(xpv2.Deleting())
	switch {
	case err == nil:
		return managed.ExternalObservation{ResourceExists: observation.Exists}, nil
	case notready.Is(err, v1alpha1.ReasonConflict):
		return managed.ExternalObservation{}, nil
	case notready.Is(err, v1alpha1.ReasonLost):
		return standStill, nil
	default:
		return standStill, p.halt(err)
	}
}

func (p *pass) Create(ctx context.Context, _ resource.Managed) (managed.ExternalCreation, error) {
	err := p.change(ctx, External.Create)
	if p.changed {
		p.bind()
	}
	return managed.ExternalCreation{}, err
}

func (p *pass) Update(ctx context.Context, _ resource.Managed) (managed.ExternalUpdate, error) {
	return managed.ExternalUpdate{}, p.change(ctx, External.Update)
}

func (p *pass) Delete(ctx context.Context, _ resource.Managed) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, p.change(ctx, External.Delete)
}

// release lets a kind forget an object that is Lost, when its resource goes without deleting it. Nothing here keeps the resource.
func (p *pass) release(ctx context.Context) {
	if p.external != nil || !p.Allows(xpv2.ManagementActionUpdate) || p.resource.GetCondition(xpv2.TypeReady).Reason != v1alpha1.ReasonLost {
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

// Disconnect leaves the connection, which is shared.
func (p *pass) Disconnect(context.Context) error {
	return nil
}

func (p *pass) change(ctx context.Context, step func(External, context.Context) error) error {
	if p.halted != nil {
		return nil
	}
	defer p.runtime.Connections.BeginChange(p.Conn.Key(), p.Owner.Kind, p.Name)()
	observed := p.ready
	if err := step(p.external, ctx); err != nil {
		return p.halt(err)
	}
	if p.ready != nil && p.ready != observed {
		p.setReady(conditionOf(p.ready))
	}
	p.changed = true
	return nil
}

// halt swallows a NotReady, and gives back any other error.
func (p *pass) halt(err error) error {
	if p.halted = notready.Of(err); p.halted == nil {
		p.fail(err)
		return err
	}
	p.setReady(conditionOf(p.halted))
	return nil
}

// fail shows in Ready a failure that will be retried. A resource stays Ready through one only for a spec that was once in effect.
func (p *pass) fail(err error) {
	switch was := p.resource.GetCondition(xpv2.TypeReady); {
	case p.condition != nil && p.condition.Message == "":
		p.setReady(p.condition.WithMessage(err.Error()))
	case p.condition == nil && was.Status == corev1.ConditionTrue && was.ObservedGeneration != p.resource.GetGeneration():
		p.setReady(xpv2.Unavailable().WithMessage(err.Error()))
	}
}

func (p *pass) setReady(condition xpv2.Condition) {
	p.condition = &condition
	setCondition(p.resource, condition)
}

func (p *pass) bind() {
	p.resource.GetBinding().Identity = new(p.identity())
}

// finish has the last word on the conditions, and lets others at the object.
func (p *pass) finish() {
	if ready := p.condition; ready != nil {
		setCondition(p.resource, *ready)
		if isFailure(*ready) && p.resource.GetCondition(xpv2.TypeSynced).Status != corev1.ConditionFalse {
			setCondition(p.resource, xpv2.ReconcileError(errors.New(ready.Message)))
		}
		if ready.Reason == v1alpha1.ReasonPoolUnresponsive {
			p.WakeOn(wake.AnyObject(p.Conn.Key(), hypervisor.KindPool))
		}
	}
	if p.unlock != nil {
		p.unlock()
	}
}

func (p *pass) announce() {
	if p.external != nil {
		p.Announce(wake.Object(p.Conn.Key(), p.Owner.Kind, p.Name))
	}
}
