package config

import (
	"context"
	"maps"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// An informer calls these handlers once the cache has the change, so whoever they wake reads it.
// They do not wait for the group's reconcile, which is paced and asks the hosts.

// announceGroup announces wake.Group, and queues the group's own reconcile.
func (r *groupReconciler) announceGroup(name string, q queue) {
	r.runtime.Hub.Announce(wake.Group(name))
	q.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
}

func (r *groupReconciler) onGroup() handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { r.announceGroup(e.Object.GetName(), q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { r.announceGroup(e.Object.GetName(), q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			was, _ := e.ObjectOld.(*v1alpha1.HostGroup)
			now, _ := e.ObjectNew.(*v1alpha1.HostGroup)
			if groupChanged(was, now) {
				r.announceGroup(now.Name, q)
			}
		},
	}
}

func (r *groupReconciler) onConfig() handler.EventHandler {
	announce := func(ctx context.Context, config client.Object, q queue) {
		var groups v1alpha1.HostGroupList
		if err := r.kube.List(ctx, &groups, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the HostGroups")
		}
		for i := range groups.Items {
			if group := &groups.Items[i]; hosts.Includes(group, config.GetName()) {
				r.announceGroup(group.Name, q)
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { announce(ctx, e.Object, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { announce(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			was, _ := e.ObjectOld.(*v1alpha1.ClusterProviderConfig)
			now, _ := e.ObjectNew.(*v1alpha1.ClusterProviderConfig)
			if memberChanged(was, now) {
				announce(ctx, now, q)
			}
		},
	}
}

// groupChanged ignores the figures in status, which change with every placement.
func groupChanged(was, now *v1alpha1.HostGroup) bool {
	return was.UID != now.UID || was.Generation != now.Generation || len(now.Finalizers) < len(was.Finalizers) || !sameMembers(was.Status.Hosts, now.Status.Hosts)
}

func sameMembers(a, b []v1alpha1.GroupHost) bool {
	return slices.EqualFunc(a, b, func(a, b v1alpha1.GroupHost) bool { return a.Name == b.Name })
}

func memberChanged(was, now *v1alpha1.ClusterProviderConfig) bool {
	return was.UID != now.UID || was.Generation != now.Generation || !maps.Equal(was.Labels, now.Labels) ||
		!was.GetCondition(xpv2.TypeReady).Equal(now.GetCondition(xpv2.TypeReady)) ||
		!equality.Semantic.DeepEqual(was.Status.Host, now.Status.Host) || !equality.Semantic.DeepEqual(was.Status.HostSurvey, now.Status.HostSurvey)
}
