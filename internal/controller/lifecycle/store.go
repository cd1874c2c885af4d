package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Every write to a resource is a patch. An update would send the spec back in Go's spelling, 2Gi for 2048Mi, and so change it.

// load reads a resource from the cache, or from our own last write while the cache is behind it. The result must not be changed.
func (r *reconciler) load(ctx context.Context, key types.NamespacedName, t *tracked) (Resource, error) {
	if t.replica != nil {
		return r.loadReplica(ctx, t.replica)
	}
	// This is read before the cache: if it is nil, the cache has caught up.
	written := t.written.Load()
	cached := clone(r.empty)
	err := r.kube.Get(ctx, key, cached, client.UnsafeDisableDeepCopy)
	switch gone := r.vanishedAt(key); {
	case gone != nil && (kerrors.IsNotFound(err) || gone.GetUID() == cached.GetUID()):
		return gone, nil
	case err != nil:
		return nil, err
	case gone != nil:
		// A new resource of that name is the same owner, and takes the object as it is.
		r.vanished.CompareAndDelete(key, gone)
	}
	if written != nil && isNewer(*written, cached) {
		return *written, nil
	}
	t.written.CompareAndSwap(written, nil)
	return cached, nil
}

func isNewer(written, cached client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(written.GetResourceVersion(), cached.GetResourceVersion())
	return written.GetUID() == cached.GetUID() && err == nil && order > 0
}

// saveStatus writes status if it differs from the stored one, and reports a new reason of Ready.
// The patch names no resource version, because nobody else writes status.
func (p *pass) saveStatus(ctx context.Context, stored Resource) error {
	finishStatus(stored, p.resource)
	before, errBefore := encodeStatus(stored)
	after, errAfter := encodeStatus(p.resource)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	same := bytes.Equal(before, after)
	if !same && onlyReachability(stored, p.resource) && !p.runtime.pacer.admit(p.tracked) {
		return nil
	}
	if p.runtime.pacer.leave(p.tracked); same {
		return nil
	}
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/metadata/uid", "value": %q}, {"op": "add", "path": "/status", "value": %s}]`, stored.GetUID(), after)
	written := clone(p.resource)
	if err := p.reconciler.kube.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	p.tracked.wrote(written)
	if ready := p.resource.GetCondition(xpv2.TypeReady); ready.Reason != stored.GetCondition(xpv2.TypeReady).Reason {
		p.announce()
		if needsPerson(ready) {
			p.Warn(string(ready.Reason), ready.Message)
		}
	}
	return nil
}

func encodeStatus(r Resource) ([]byte, error) {
	return json.Marshal(statusOf(r).Interface())
}

func statusOf(r Resource) reflect.Value {
	return reflect.ValueOf(r).Elem().FieldByName("Status")
}

// patchMetadata makes a change to the stored resource, unless that has been edited meanwhile, and then to the pass's copy.
func (p *pass) patchMetadata(ctx context.Context, change func(Resource)) error {
	written := clone(p.resource)
	change(written)
	if err := p.reconciler.kube.Patch(ctx, written, client.MergeFromWithOptions(p.resource, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("write finalizers: %w", err)
	}
	change(p.resource)
	p.resource.SetResourceVersion(written.GetResourceVersion())
	p.tracked.wrote(written)
	return nil
}

// trackUsage records that the resource uses its config. The garbage collector removes the usage with the resource.
func (p *pass) trackUsage(ctx context.Context) error {
	user, usage := p.resource, &v1alpha1.ProviderConfigUsage{}
	key := client.ObjectKey{Namespace: user.GetNamespace(), Name: string(user.GetUID())}
	err := p.Kube.Get(ctx, key, usage, client.UnsafeDisableDeepCopy)
	config, apiVersion := *user.GetProviderConfigReference(), v1alpha1.SchemeGroupVersion.String()
	labels := map[string]string{xpv2.LabelKeyProviderName: config.Name, xpv2.LabelKeyProviderKind: config.Kind}
	if err == nil && usage.ProviderConfigReference != config {
		// The resource has joined a group.
		joined := usage.DeepCopy()
		joined.SetProviderConfigReference(config)
		meta.AddLabels(joined, labels)
		err = p.reconciler.kube.Patch(ctx, joined, client.MergeFrom(usage))
	} else if kerrors.IsNotFound(err) {
		usage.ObjectMeta = metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels:          labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: p.Owner.Kind, Name: user.GetName(), UID: user.GetUID(), Controller: new(true)}},
		}
		usage.SetProviderConfigReference(config)
		usage.SetResourceReference(xpv2.TypedReference{APIVersion: apiVersion, Kind: p.Owner.Kind, Name: user.GetName()})
		err = client.IgnoreAlreadyExists(p.reconciler.kube.Create(ctx, usage))
	}
	if err != nil && !kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("record the use of the provider config: %w", err)
	}
	return nil
}

func clone(r Resource) Resource {
	copied, _ := r.DeepCopyObject().(Resource)
	return copied
}
