// Package controller starts the provider's controllers.
package controller

import (
	"context"
	"fmt"

	xpcontroller "github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/gate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/customresourcesgate"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/claims"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/config"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/network"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/pool"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/snapshot"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/snapshotschedule"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/stats"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/volume"
)

type setupFunc func(ctrl.Manager, *lifecycle.Runtime) error

// managedKinds can each be activated without the others.
var managedKinds = map[schema.GroupVersionKind]setupFunc{
	v1alpha1.PoolGroupVersionKind:     pool.Setup,
	v1alpha1.VolumeGroupVersionKind:   volume.Setup,
	v1alpha1.NetworkGroupVersionKind:  network.Setup,
	v1alpha1.DomainGroupVersionKind:   domain.Setup,
	v1alpha1.SnapshotGroupVersionKind: snapshot.Setup,
}

// Setup adds all controllers to the manager. Each starts once its kinds are installed, since Crossplane
// installs only those that are activated, and may do so at any time.
func Setup(mgr ctrl.Manager, options lifecycle.Options) error {
	rt, err := lifecycle.NewRuntime(mgr, options)
	if err != nil {
		return err
	}

	failures := make(chan error, 2*len(managedKinds)+5)
	installed := &gate.Gate[schema.GroupVersionKind]{}
	whenInstalled := func(setup setupFunc, kinds ...schema.GroupVersionKind) {
		kinds = append(kinds, configKinds...)
		installed.Register(func() {
			err := awaitServed(mgr.GetRESTMapper(), kinds)
			if err == nil {
				err = addWhenComplete(mgr, func(mgr ctrl.Manager) error { return setup(mgr, rt) })
			}
			if err != nil {
				failures <- fmt.Errorf("start a controller: %w", err)
			}
		}, kinds...)
	}
	whenInstalled(config.Setup)
	// Crossplane takes HostGroup for a managed kind, so it too exists only once it is activated.
	whenInstalled(config.SetupGroups, v1alpha1.HostGroupGroupVersionKind)
	whenInstalled(func(mgr ctrl.Manager, rt *lifecycle.Runtime) error { return claims.Setup(mgr, rt.Hub, rt.Watched) }, v1alpha1.DomainGroupVersionKind, v1alpha1.VolumeGroupVersionKind)
	whenInstalled(func(mgr ctrl.Manager, _ *lifecycle.Runtime) error { return snapshotschedule.Setup(mgr) }, v1alpha1.SnapshotScheduleGroupVersionKind, v1alpha1.SnapshotGroupVersionKind)
	whenInstalled(stats.Setup, v1alpha1.DomainGroupVersionKind)
	for kind, setup := range managedKinds {
		whenInstalled(setup, kind)
		whenInstalled(config.Follow(kind), kind)
	}
	if err := customresourcesgate.Setup(mgr, xpcontroller.Options{
		Logger: logging.NewLogrLogger(mgr.GetLogger()), Gate: installed, Groups: []string{v1alpha1.Group},
	}); err != nil {
		return fmt.Errorf("watch which kinds are installed: %w", err)
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer rt.Connections.Close()
		select {
		case err := <-failures:
			return err
		case <-ctx.Done():
			return nil
		}
	}))
}

var configKinds = []schema.GroupVersionKind{
	v1alpha1.ProviderConfigGroupVersionKind, v1alpha1.ClusterProviderConfigGroupVersionKind, v1alpha1.ProviderConfigUsageGroupVersionKind,
}
