// Package pool is the controller of Pool.
package pool

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
)

// Setup adds the controller of Pool.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	return lifecycle.Setup(mgr, rt, nil, func(s *lifecycle.Session, resource *v1alpha1.Pool) lifecycle.External {
		return &external{Session: s, resource: resource, spec: resource.Spec.ForProvider}
	})
}
