package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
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

func isOfGroup(usage *v1alpha1.ProviderConfigUsage) bool {
	return usage.ProviderConfigReference.Kind == v1alpha1.HostGroupGroupVersionKind.Kind
}

// recount queues the config or group of a usage that comes or goes. A usage also moves, when its resource joins a group.
func recount(keyOf func(*v1alpha1.ProviderConfigUsage) (key client.ObjectKey, ours bool)) handler.EventHandler {
	add := func(object client.Object, q queue) {
		usage, _ := object.(*v1alpha1.ProviderConfigUsage)
		if key, ours := keyOf(usage); ours {
			q.AddAfter(reconcile.Request{NamespacedName: key}, usageBatch)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { add(e.Object, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { add(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			if configOfUsage(e.ObjectOld) != configOfUsage(e.ObjectNew) {
				add(e.ObjectOld, q)
				add(e.ObjectNew, q)
			}
		},
	}
}

// users finds the resources that use a config or a group, which it takes by the name that hosts.ConfigName gives.
type users struct {
	kube client.Client
	live client.Reader
}

func usersOf(mgr ctrl.Manager) users {
	return users{kube: mgr.GetClient(), live: mgr.GetAPIReader()}
}

// usages gives the cache's own objects, which must not be changed.
func (u users) usages(ctx context.Context, config string) ([]v1alpha1.ProviderConfigUsage, error) {
	var list v1alpha1.ProviderConfigUsageList
	if err := u.kube.List(ctx, &list, client.MatchingFields{usageIndex: config}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list ProviderConfigUsages: %w", err)
	}
	return list.Items, nil
}

func (u users) count(ctx context.Context, config string) (int64, error) {
	usages, err := u.usages(ctx, config)
	return int64(len(usages)), err
}

// user is a resource that needs a config. The zero value is none.
type user struct {
	// name has the resource's kind, namespace and name.
	name string
	// group is set if the resource does not name the config, but is on its host through that HostGroup.
	group string
}

// first finds a resource that still needs the config. The waiter is woken when that resource goes.
func (u users) first(ctx context.Context, config string, waiter *wake.Waiter) (user, error) {
	usages, err := u.usages(ctx, config)
	if err != nil {
		return user{}, err
	}
	if len(usages) > 0 {
		all := make([]string, len(usages))
		for i, usage := range usages {
			all[i] = fmt.Sprintf("%s %s/%s", usage.ResourceReference.Kind, usage.Namespace, usage.ResourceReference.Name)
		}
		return user{name: slices.Min(all)}, nil
	}
	// A resource of a group has no usage of its host's config. And deleting a namespace, or a composite in the foreground,
	// removes the usages before the resources. So the resources are listed too.
	for _, kind := range []string{"Pool", "Network", "Volume", "Domain", "Snapshot"} {
		r, err := u.lastOfKind(ctx, config, kind)
		if err != nil {
			return user{}, fmt.Errorf("list the %ss that use it: %w", kind, err)
		}
		if r == nil {
			continue
		}
		waiter.On(wake.Resource(kind, r.GetNamespace(), r.GetName()))
		found := user{name: fmt.Sprintf("%s %s", kind, client.ObjectKeyFromObject(r))}
		if !names(r, config) {
			found.group = hosts.GroupOf(r)
		}
		return found, nil
	}
	return user{}, nil
}

// lastOfKind returns the last user on the first page that has one. That one tends to be deleted last, so the config is woken less often.
func (u users) lastOfKind(ctx context.Context, config, kind string) (lifecycle.Resource, error) {
	for next := ""; ; {
		object, err := u.kube.Scheme().New(v1alpha1.SchemeGroupVersion.WithKind(kind + "List"))
		if err != nil {
			return nil, err
		}
		list, _ := object.(resource.ManagedList)
		err = u.live.List(ctx, list, client.InNamespace(hosts.KeyOf(config).Namespace), client.Limit(pageSize), client.Continue(next))
		if apimeta.IsNoMatchError(err) || kerrors.IsNotFound(err) {
			// The kind is not activated.
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, item := range slices.Backward(list.GetItems()) {
			if r, _ := item.(lifecycle.Resource); meta.FinalizerExists(r, managed.FinalizerName) && (names(r, config) || hosts.Uses(r, config)) {
				return r, nil
			}
		}
		if next = list.GetContinue(); next == "" {
			return nil, nil
		}
	}
}

// names says whether a resource's providerConfigRef is that config or group.
func names(r lifecycle.Resource, config string) bool {
	ref := r.GetProviderConfigReference()
	return ref != nil && hosts.ConfigName(r.GetNamespace(), *ref) == config
}

// terminating is the condition of a deleted config or group that is held by a user. what describes the object.
func terminating(object client.Object, what string, by user) xpv2.Condition {
	message := fmt.Sprintf("%s goes once no resource uses it, and %s does; delete its resources", what, by.name)
	if by.group != "" {
		message = fmt.Sprintf("%s goes once no resource uses it, and %s is on its host through HostGroup %q; take %s out of that group's hosts, and delete the Domains and Volumes that are on it",
			what, by.name, by.group, object.GetName())
	}
	return providerconfig.Terminating().WithObservedGeneration(object.GetGeneration()).WithMessage(message)
}
