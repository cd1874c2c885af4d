// Package domain reconciles Domains: it defines them, changes them in place, keeps them on or off, and moves them between hosts.
package domain

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// Setup adds the Domain controller.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	memos := &memos{byOwner: map[owner.Owner]*memo{}}
	mover := move.NewMover(rt.Hosts)
	return lifecycle.Setup(mgr, rt, placement.Domain, func(s *lifecycle.Session, cr *v1alpha1.Domain) lifecycle.External {
		return &external{Session: s, cr: cr, spec: &cr.Spec.ForProvider, memo: memos.of(s), mover: mover}
	})
}
