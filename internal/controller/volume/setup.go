// Package volume is the controller of Volume.
package volume

import (
	"context"
	"fmt"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Setup adds the controller of Volume.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	if err := metrics.Registry.Register(storage.ImportedBytes); err != nil {
		return fmt.Errorf("register the import metric: %w", err)
	}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &v1alpha1.Volume{}, storage.BaseIndex, storage.BaseKeys); err != nil {
		return fmt.Errorf("index Volumes by their base: %w", err)
	}
	jobs := &storage.Jobs{}
	return lifecycle.Setup(mgr, rt, placement.Volume, func(s *lifecycle.Session, resource *v1alpha1.Volume) lifecycle.External {
		return &external{Session: s, resource: resource, spec: resource.Spec.ForProvider, jobs: jobs, storage: s.Volumes()}
	})
}
