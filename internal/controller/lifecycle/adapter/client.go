package adapter

import (
	"context"
	"fmt"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memoryClient is the reconciler's client for one run. It has no API server behind it. It answers the five calls that the
// reconciler is known to make, and refuses all others, so that a write added by a later Crossplane is not lost unnoticed.
type memoryClient struct {
	adapter  *Adapter
	pass     Pass
	original resource.Managed
	// working is the copy that Get handed out.
	working resource.Managed
	refused error
}

// refuse also fails the run, in case the reconciler ignores the error.
func (c *memoryClient) refuse(call string) error {
	c.refused = fmt.Errorf("the managed reconciler made an unexpected call to its client, %s; package adapter must be taught to handle it", call)
	return c.refused
}

// Get expects the resource, once, and its connection secret. The pass writes that secret, so here it is never found.
func (c *memoryClient) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if _, ok := object.(*corev1.Secret); ok && c.isConnectionSecret(key) {
		return kerrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	if c.working != nil || key != client.ObjectKeyFromObject(c.original) || reflect.TypeOf(object) != reflect.TypeOf(c.original) {
		return c.refuse(fmt.Sprintf("Get of %T %s", object, key))
	}
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(c.original.DeepCopyObject()).Elem())
	object.GetObjectKind().SetGroupVersionKind(c.adapter.Kind)
	c.working, _ = object.(resource.Managed)
	c.pass.Start(c.working)
	return nil
}

// Create expects the connection secret, with no values.
func (c *memoryClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	if secret, ok := object.(*corev1.Secret); ok && c.isConnectionSecret(client.ObjectKeyFromObject(secret)) && len(secret.Data) == 0 {
		return nil
	}
	return c.refuse(fmt.Sprintf("Create of %T", object))
}

// Update expects the resource, with the annotation that announces a creation.
func (c *memoryClient) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	if object == c.working && !meta.GetExternalCreatePending(object).IsZero() {
		return nil
	}
	return c.refuse(fmt.Sprintf("Update of %T", object))
}

// Update expects the resource's status, which the caller reads from the working copy.
func (s subResource) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	if s.name == "status" && object == s.kube.working {
		return nil
	}
	return s.refuse("Update")
}

func (c *memoryClient) isConnectionSecret(key client.ObjectKey) bool {
	owner, ok := c.original.(resource.LocalConnectionSecretOwner)
	return ok && owner.GetWriteConnectionSecretToReference() != nil &&
		key == client.ObjectKey{Namespace: owner.GetNamespace(), Name: owner.GetWriteConnectionSecretToReference().Name}
}

type subResource struct {
	kube *memoryClient
	name string
}

func (s subResource) refuse(call string) error                           { return s.kube.refuse(call + " of " + s.name) }
func (c *memoryClient) Scheme() *runtime.Scheme                          { return c.adapter.Scheme }
func (c *memoryClient) Status() client.SubResourceWriter                 { return subResource{c, "status"} }
func (c *memoryClient) SubResource(name string) client.SubResourceClient { return subResource{c, name} }

// The rest of client.Client is refused.

func (c *memoryClient) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return c.refuse("List")
}

func (c *memoryClient) Apply(context.Context, runtime.ApplyConfiguration, ...client.ApplyOption) error {
	return c.refuse("Apply")
}

func (c *memoryClient) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return c.refuse("Patch")
}

func (c *memoryClient) Delete(context.Context, client.Object, ...client.DeleteOption) error {
	return c.refuse("Delete")
}

func (c *memoryClient) DeleteAllOf(context.Context, client.Object, ...client.DeleteAllOfOption) error {
	return c.refuse("DeleteAllOf")
}

func (c *memoryClient) GroupVersionKindFor(runtime.Object) (schema.GroupVersionKind, error) {
	return schema.GroupVersionKind{}, c.refuse("GroupVersionKindFor")
}

func (c *memoryClient) IsObjectNamespaced(runtime.Object) (bool, error) {
	return false, c.refuse("IsObjectNamespaced")
}

func (c *memoryClient) RESTMapper() apimeta.RESTMapper {
	_ = c.refuse("RESTMapper")
	return apimeta.NewDefaultRESTMapper(nil)
}

func (s subResource) Get(context.Context, client.Object, client.Object, ...client.SubResourceGetOption) error {
	return s.refuse("Get")
}

func (s subResource) Create(context.Context, client.Object, client.Object, ...client.SubResourceCreateOption) error {
	return s.refuse("Create")
}

func (s subResource) Patch(context.Context, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
	return s.refuse("Patch")
}

func (s subResource) Apply(context.Context, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
	return s.refuse("Apply")
}
