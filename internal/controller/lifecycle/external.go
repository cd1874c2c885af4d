// Package lifecycle is what the managed kinds share: it runs Crossplane's managed reconciler around a kind's Observe, Create,
// Update and Delete, and gives them the host, ownership, references, locks and waking.
package lifecycle

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Resource is a managed resource of this provider.
type Resource interface {
	resource.ModernManaged
	GetBinding() *v1alpha1.Binding
	GetManagedStatus() *xpv2.ManagedResourceStatus
}

// External is one resource's object on its host. It is made anew for each Observe, which is followed by at most one
// of the other three, so Observe can leave them a plan. After one of them succeeds, Observe runs again at once.
//
// Any of the four may return a NotReady, which sets Ready and waits. No two resources work on one object at a time.
type External interface {
	// Observe reads the object, calls Session.Judge if it or its record is there, and fills in status. It changes nothing.
	// For a deleting resource it reads nothing but the host, and Exists means that something is left to remove.
	Observe(ctx context.Context) (Observation, error)
	// Create only defines. The rest follows from what Observe then sees.
	Create(ctx context.Context) error
	// Update takes one or more steps toward the spec.
	Update(ctx context.Context) error
	// Delete takes one or more steps toward leaving nothing.
	Delete(ctx context.Context) error
}

// Releaser is an External with something to do when a Lost resource is deleted under policies that allow Update but not Delete.
type Releaser interface {
	// Release follows an Observe that found the object to be the resource's own. It must delete no data.
	Release(ctx context.Context) error
}

// Observation is where an object stands. One that exists and is up to date is Ready, unless Session.SetReady says otherwise.
type Observation struct {
	Exists bool
	// UpToDate means that Update has nothing to do now. That includes waiting for something already asked for.
	UpToDate bool
	// Details are written to the connection secret, also beside a NotReady. Nil leaves the secret as it is;
	// otherwise keys that the secret has and Details lacks are emptied.
	Details map[string]string
}
