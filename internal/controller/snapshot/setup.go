// Package snapshot is the controller of Snapshot.
package snapshot

import (
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// A store is asked whether it still has an export once in checkInterval, since it may charge for each request.
const (
	checkInterval = 15 * time.Minute
	maxChecked    = 100_000
)

// Setup adds the controller of Snapshot.
func Setup(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	jobs, checked := &storage.Jobs{}, expirable.NewLRU[string, struct{}](maxChecked, nil, checkInterval)
	return lifecycle.Setup(mgr, rt, placement.Snapshot, func(s *lifecycle.Session, resource *v1alpha1.Snapshot) lifecycle.External {
		return &external{Session: s, resource: resource, spec: resource.Spec.ForProvider, jobs: jobs, checked: checked, snapshot: snapshot.Snapshot{View: s.Volumes()}}
	})
}
