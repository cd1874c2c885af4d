package config

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
)

const groupController = "hostgroup"

type groupReconciler struct {
	kube    client.Client
	runtime *lifecycle.Runtime
}

func setupGroups(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	r := &groupReconciler{kube: mgr.GetClient(), runtime: rt}
	return ctrl.NewControllerManagedBy(mgr).
		Named(groupController).
		Watches(&v1alpha1.HostGroup{}, r.onGroup()).
		Watches(&v1alpha1.ClusterProviderConfig{}, r.onConfig()).
		Complete(r)
}

func (r *groupReconciler) Reconcile(context.Context, reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, nil
}
