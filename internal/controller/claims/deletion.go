package claims

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource/unstructured/composite"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
)

const (
	// ownerIndex finds the composed resources that are being deleted, by their composite's UID.
	ownerIndex = "deletingPartOf"
	// annotationKey is where Crossplane keeps a composed resource's key.
	annotationKey = "crossplane.io/composition-resource-name"
	// pollInterval catches a claim that is deleted after its resources, since claims are not watched.
	pollInterval = 30 * time.Second
)

// owner is a composite. Its namespace is that of its resources, and is ignored for a composite that has none.
type owner struct {
	client.ObjectKey

	kind schema.GroupVersionKind
	uid  types.UID
}

// ownersOf gives the composite of a machine's resource that is being deleted.
func ownersOf(_ context.Context, object client.Object) []owner {
	ref := metav1.GetControllerOfNoCopy(object)
	if !meta.WasDeleted(object) || ref == nil || object.GetAnnotations()[compose.AnnotationPlacement] == "" {
		return nil
	}
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: ref.Name}
	return []owner{{ObjectKey: key, kind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), uid: ref.UID}}
}

func indexByOwner(object client.Object) (uids []string) {
	for _, o := range ownersOf(context.Background(), object) {
		uids = append(uids, string(o.uid))
	}
	return uids
}

// setupDeletion adds the controller that shows on a claim what its deletion waits for. Crossplane calls no function once a deletion has begun.
func setupDeletion(mgr ctrl.Manager) error {
	controller := builder.TypedControllerManagedBy[owner](mgr).Named("claims")
	for _, kind := range []client.Object{&v1alpha1.Domain{}, &v1alpha1.Volume{}} {
		if err := mgr.GetFieldIndexer().IndexField(context.Background(), kind, ownerIndex, indexByOwner); err != nil {
			return err
		}
		controller.Watches(kind, handler.TypedEnqueueRequestsFromMapFunc(ownersOf))
	}
	return controller.Complete(deletionReporter{kube: mgr.GetClient()})
}

type deletionReporter struct {
	kube client.Client
}

func (r deletionReporter) Reconcile(ctx context.Context, o owner) (reconcile.Result, error) {
	part, err := r.firstPart(ctx, o)
	if err != nil || part == nil {
		return reconcile.Result{}, err
	}
	switch err := r.report(ctx, o, part); {
	case kerrors.IsForbidden(err) || apimeta.IsNoMatchError(err):
		log.FromContext(ctx).V(1).Info("A claim cannot show what its deletion waits for; apply deletion.yaml", "error", err.Error())
		return reconcile.Result{}, nil
	case kerrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: pollInterval}, nil
}

// firstPart gives the resource that a deletion waits for, if any: the Domain, for which its Volumes wait, and then the first of those.
func (r deletionReporter) firstPart(ctx context.Context, o owner) (resource.Managed, error) {
	ofOwner := client.MatchingFields{ownerIndex: string(o.uid)}
	var domains v1alpha1.DomainList
	if err := r.kube.List(ctx, &domains, ofOwner); err != nil {
		return nil, fmt.Errorf("list Domains: %w", err)
	}
	if len(domains.Items) > 0 {
		return &domains.Items[0], nil
	}
	var volumes v1alpha1.VolumeList
	if err := r.kube.List(ctx, &volumes, ofOwner); err != nil || len(volumes.Items) == 0 {
		return nil, err
	}
	return new(slices.MinFunc(volumes.Items, func(a, b v1alpha1.Volume) int { return cmp.Compare(a.Name, b.Name) })), nil
}

// report writes MachineReady of an Instance, or of the VirtualMachine behind a composite, if that is being deleted.
func (r deletionReporter) report(ctx context.Context, o owner, part resource.Managed) error {
	claim := composite.New(composite.WithGroupVersionKind(o.kind), composite.WithSchema(composite.SchemaLegacy))
	if err := r.kube.Get(ctx, o.ObjectKey, claim.GetUnstructured()); err != nil || claim.GetUID() != o.uid {
		return err
	}
	if ref := claim.GetClaimReference(); ref != nil {
		claim = composite.New(composite.WithGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)))
		if err := r.kube.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, claim.GetUnstructured()); err != nil {
			return err
		}
	}
	waits := compose.Deleting(compose.Key(part.GetAnnotations()[annotationKey]), part.GetName(), part.GetCondition(xpv2.TypeReady).Reason)
	condition := xpv2.Condition{
		Type: compose.TypeMachineReady, Status: corev1.ConditionFalse, Reason: waits.Reason, Message: waits.Message,
		LastTransitionTime: metav1.Now(), ObservedGeneration: claim.GetGeneration(),
	}
	if !meta.WasDeleted(claim) || claim.GetCondition(condition.Type).Equal(condition) {
		return nil
	}
	claim.SetConditions(condition)
	return r.kube.Status().Update(ctx, claim.GetUnstructured())
}
