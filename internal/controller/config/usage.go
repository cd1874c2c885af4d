package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	usageIndex = "config"
	pageSize   = 200
)

func configOfUsage(object client.Object) string {
	usage, _ := object.(*v1alpha1.ProviderConfigUsage)
	return hosts.ConfigName(usage.Namespace, usage.ProviderConfigReference)
}

// usages lists the config's usages. They are the cache's own objects, and must not be changed.
func (r *reconciler) usages(ctx context.Context, c hosts.Config) ([]v1alpha1.ProviderConfigUsage, error) {
	var list v1alpha1.ProviderConfigUsageList
	err := r.kube.List(ctx, &list, client.MatchingFields{usageIndex: c.Name()}, client.InNamespace(c.Object.GetNamespace()), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("list ProviderConfigUsages: %w", err)
	}
	return list.Items, nil
}

// anyUser names a resource that still needs the config, or returns "". The config is reconciled again when that resource goes.
func (r *reconciler) anyUser(ctx context.Context, c hosts.Config, waiter *wake.Waiter) (string, error) {
	usages, err := r.usages(ctx, c)
	if err != nil {
		return "", err
	}
	if len(usages) > 0 {
		users := make([]string, len(usages))
		for i, usage := range usages {
			users[i] = fmt.Sprintf("%s %s/%s", usage.ResourceReference.Kind, usage.Namespace, usage.ResourceReference.Name)
		}
		return slices.Min(users), nil
	}
	// Deleting a namespace, or a composite in the foreground, removes the usages before the resources. So the resources are listed too.
	for _, kind := range []string{"Pool", "Network", "Volume", "Domain"} {
		user, err := r.lastUserOfKind(ctx, c, kind)
		if err != nil {
			return "", fmt.Errorf("list the %ss that use it: %w", kind, err)
		}
		if user != nil {
			waiter.On(wake.Resource(kind, user.GetNamespace(), user.GetName()))
			return fmt.Sprintf("%s %s", kind, client.ObjectKeyFromObject(user)), nil
		}
	}
	return "", nil
}

// lastUserOfKind returns the last user on the first page that has one. That one tends to be deleted last, so the config is woken less often.
func (r *reconciler) lastUserOfKind(ctx context.Context, c hosts.Config, kind string) (client.Object, error) {
	for next := ""; ; {
		object, err := r.kube.Scheme().New(v1alpha1.SchemeGroupVersion.WithKind(kind + "List"))
		if err != nil {
			return nil, err
		}
		list, _ := object.(resource.ManagedList)
		err = r.live.List(ctx, list, client.InNamespace(c.Object.GetNamespace()), client.Limit(pageSize), client.Continue(next))
		if apimeta.IsNoMatchError(err) || kerrors.IsNotFound(err) {
			// The kind is not activated.
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, item := range slices.Backward(list.GetItems()) {
			if uses(item, c) {
				return item, nil
			}
		}
		if next = list.GetContinue(); next == "" {
			return nil, nil
		}
	}
}

func uses(item resource.Managed, c hosts.Config) bool {
	user, ok := item.(resource.TypedProviderConfigReferencer)
	if !ok || user.GetProviderConfigReference() == nil || !meta.FinalizerExists(item, managed.FinalizerName) {
		return false
	}
	return hosts.ConfigName(item.GetNamespace(), *user.GetProviderConfigReference()) == c.Name()
}
