// Package claims does for a VirtualMachine or Instance what the composition function cannot. It carries out the claim's
// tasks, which are its Secrets, its Service and the check of its protection, and it shows what a deletion waits for.
package claims

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// Setup adds the controllers, which need the kinds Domain and Volume.
func Setup(mgr ctrl.Manager, hub *wake.Hub, secrets *watched.Reader) error {
	return errors.Join(setupDeletion(mgr), setupTasks(mgr, hub, secrets))
}
