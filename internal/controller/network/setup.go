// Package network is the controller of Network.
package network

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
)

// Setup adds the Network controller.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	return lifecycle.Setup(mgr, rt, nil, func(s *lifecycle.Session, cr *v1alpha1.Network) lifecycle.External {
		return &external{Session: s, cr: cr}
	})
}
