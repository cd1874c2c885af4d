// Package config has the controllers of ProviderConfig, ClusterProviderConfig and HostGroup. They report on their hosts,
// and keep them and their Secrets for as long as resources need them.
package config

import (
	"context"
	"errors"
	"fmt"
	"time"

	xpevent "github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
)

const (
	controllerName = "providerconfig"
	workers        = 8
	// usageBatch is how long changes of usages are collected for one write of status.users.
	usageBatch = time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the controllers of the configs, and of their hosts' surveys.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	return errors.Join(setupConfigs(mgr, rt), setupSurvey(mgr, rt), metrics.Registry.Register(configCollector{kube: mgr.GetClient()}))
}

// setupConfigs adds the one controller of both kinds of config.
func setupConfigs(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	r := &reconciler{
		kube: mgr.GetClient(), live: mgr.GetAPIReader(), users: usersOf(mgr), runtime: rt,
		recorder: xpevent.NewAPIRecorder(mgr.GetEventRecorderFor(controllerName)),
		tracked:  map[client.ObjectKey]*tracked{},
	}
	byConfig := func(usage client.Object) []string { return []string{configOfUsage(usage)} }
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &v1alpha1.ProviderConfigUsage{}, usageIndex, byConfig); err != nil {
		return fmt.Errorf("index ProviderConfigUsages: %w", err)
	}
	ignoreStatus := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() ||
			len(e.ObjectNew.GetFinalizers()) < len(e.ObjectOld.GetFinalizers())
	}})
	return ctrl.NewControllerManagedBy(mgr).
		Named(controllerName).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Watches(&v1alpha1.ProviderConfig{}, &handler.EnqueueRequestForObject{}, ignoreStatus).
		Watches(&v1alpha1.ClusterProviderConfig{}, &handler.EnqueueRequestForObject{}, ignoreStatus).
		Watches(&v1alpha1.ProviderConfigUsage{}, recount(func(usage *v1alpha1.ProviderConfigUsage) (client.ObjectKey, bool) {
			return hosts.KeyOf(configOfUsage(usage)), !isOfGroup(usage)
		})).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			r.queue = q
			return nil
		})).
		Complete(r)
}
