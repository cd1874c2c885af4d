package lifecycle

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Every write here is a patch. An update would send the spec back in Go's spelling, 2Gi for 2048Mi, and so change it.

// load reads a resource from the cache, or from our own last write while the cache is behind it.
// The result is shared; each pass changes a copy.
func (r *reconciler) load(ctx context.Context, key types.NamespacedName, t *tracked) (Resource, error) {
	// Taken first: once it has been dropped, the cache is known to have caught up.
	r.mu.Lock()
	written := t.written
	r.mu.Unlock()
	cached, err := newOfKind[Resource](r.kind)
	if err != nil {
		return nil, err
	}
	err = r.kube.Get(ctx, key, cached, client.UnsafeDisableDeepCopy)
	switch gone := r.vanishedAt(key); {
	case gone != nil && (kerrors.IsNotFound(err) || gone.GetUID() == cached.GetUID()):
		return gone, nil
	case err != nil:
		return nil, err
	case gone != nil:
		// A new resource of that name is the same owner, and takes the object as it is.
		r.vanished.CompareAndDelete(key, gone)
	}
	if isNewer(written, cached) {
		return written, nil
	}
	r.cached(cached)
	return cached, nil
}

// cached drops the copy of our last write once the cache has it.
func (r *reconciler) cached(object client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tracked[client.ObjectKeyFromObject(object)]; t != nil && !isNewer(t.written, object) {
		t.written = nil
	}
}

func isNewer(written Resource, cached client.Object) bool {
	if written == nil || written.GetUID() != cached.GetUID() {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(written.GetResourceVersion(), cached.GetResourceVersion())
	return err == nil && order > 0
}

func (r *reconciler) wrote(t *tracked, object Resource) {
	object.SetManagedFields(nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	t.written = object
}

func clone(r Resource) Resource {
	copied, _ := r.DeepCopyObject().(Resource)
	return copied
}

func encodeStatus(r Resource) (json.RawMessage, error) {
	return json.Marshal(reflect.ValueOf(r).Elem().FieldByName("Status").Interface())
}

type patchOperation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// saveStatus writes status if it has changed. It needs no lock against other writers, as this is its only one.
func (r *reconciler) saveStatus(ctx context.Context, t *tracked, last *pass) error {
	current := last.resource
	if current == t.stored {
		return nil
	}
	if isInEffect(current) {
		current.GetManagedStatus().ObservedGeneration = current.GetGeneration()
	}
	keepTransitionTimes(t.stored, current)
	before, err := encodeStatus(t.stored)
	if err != nil {
		return err
	}
	after, err := encodeStatus(current)
	if err != nil || string(before) == string(after) {
		return err
	}
	patch, err := json.Marshal([]patchOperation{
		{Op: "replace", Path: "/metadata/uid", Value: fmt.Appendf(nil, "%q", current.GetUID())},
		{Op: "add", Path: "/status", Value: after},
	})
	if err != nil {
		return err
	}
	written, err := r.blank(current)
	if err != nil {
		return err
	}
	if err := r.kube.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	r.wrote(t, written)

	was, now := t.stored.GetCondition(xpv2.TypeReady), current.GetCondition(xpv2.TypeReady)
	if was.Reason != now.Reason {
		last.announce()
		if isFailure(now) {
			last.Warn(string(now.Reason), now.Message)
		}
	}
	return nil
}

// blank is an empty object with a resource's name, for the API server's answer to be read into.
func (r *reconciler) blank(like client.Object) (Resource, error) {
	object, err := newOfKind[Resource](r.kind)
	if err == nil {
		object.SetNamespace(like.GetNamespace())
		object.SetName(like.GetName())
	}
	return object, err
}

type metadataPatch struct {
	Metadata struct {
		ResourceVersion string            `json:"resourceVersion"`
		Finalizers      []string          `json:"finalizers"`
		Annotations     map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
}

func (r *reconciler) patchMetadata(ctx context.Context, t *tracked, object resource.Object, annotations map[string]string) error {
	var patch metadataPatch
	patch.Metadata.ResourceVersion, patch.Metadata.Finalizers, patch.Metadata.Annotations = object.GetResourceVersion(), object.GetFinalizers(), annotations
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	written, err := r.blank(object)
	if err != nil {
		return err
	}
	if err := r.kube.Patch(ctx, written, client.RawPatch(types.MergePatchType, body)); err != nil {
		return fmt.Errorf("write finalizers: %w", err)
	}
	object.SetResourceVersion(written.GetResourceVersion())
	r.wrote(t, written)
	return nil
}

// AddFinalizer also writes the default external name and the usage of the config. It waits until the host has been reached,
// so that a resource whose config is missing or wrong can simply be deleted.
func (r *reconciler) AddFinalizer(ctx context.Context, object resource.Object) error {
	t := r.track(client.ObjectKeyFromObject(object))
	if t.current.external == nil {
		return nil
	}
	if !meta.FinalizerExists(object, managed.FinalizerName) || meta.GetExternalName(object) == "" {
		name := map[string]string{meta.AnnotationKeyExternalName: t.current.Name}
		meta.AddFinalizer(object, managed.FinalizerName)
		meta.AddAnnotations(object, name)
		if err := r.patchMetadata(ctx, t, object, name); err != nil {
			return err
		}
	}
	return r.trackUsage(ctx, t)
}

func (r *reconciler) RemoveFinalizer(ctx context.Context, object resource.Object) error {
	t := r.track(client.ObjectKeyFromObject(object))
	if meta.FinalizerExists(object, managed.FinalizerName) {
		t.current.release(ctx)
		meta.RemoveFinalizer(object, managed.FinalizerName)
		if err := r.patchMetadata(ctx, t, object, nil); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	t.current.released = true
	return nil
}

// trackUsage records that the resource uses its config. The garbage collector removes the usage with the resource.
func (r *reconciler) trackUsage(ctx context.Context, t *tracked) error {
	if t.usageChecked {
		return nil
	}
	user := t.current.resource
	usage := &v1alpha1.ProviderConfigUsage{}
	key := client.ObjectKey{Namespace: user.GetNamespace(), Name: string(user.GetUID())}
	err := r.kube.Get(ctx, key, usage, client.UnsafeDisableDeepCopy)
	if kerrors.IsNotFound(err) {
		config, gvk := *user.GetProviderConfigReference(), v1alpha1.SchemeGroupVersion.WithKind(r.kind)
		usage.ObjectMeta = metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels:          map[string]string{xpv2.LabelKeyProviderName: config.Name, xpv2.LabelKeyProviderKind: config.Kind},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: user.GetName(), UID: user.GetUID(), Controller: new(true)}},
		}
		usage.SetProviderConfigReference(config)
		usage.SetResourceReference(xpv2.TypedReference{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: user.GetName()})
		err = client.IgnoreAlreadyExists(r.kube.Create(ctx, usage))
	}
	if err != nil && !kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("record the use of the provider config: %w", err)
	}
	t.usageChecked = true
	return nil
}
