// Package lifecycle is what the managed kinds share: it runs Crossplane's managed reconciler around a kind's Observe, Create,
// Update and Delete, and gives them the host, ownership, references, locks and waking. Start reading at reconcile.go.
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
	GetHost() string
	SetHost(config string)
	IsReplicated() bool
}

// External is what a kind implements: the work on one resource's object on its host.
//
// Each pass makes a new External, calls Observe, and then calls at most one of Create, Update and Delete, as the management
// policies allow. So Observe may leave its findings in the External for that call. When the call succeeds, another pass
// follows at once. The object is locked throughout a pass, so no other resource works on it.
//
// A method must not wait for the host or a guest. It names what it depends on with Session.WakeOn, and returns a state of
// package notready. That state becomes the Ready condition, and ends the reconcile without a backoff. Any other error is
// a failure, which is retried with a backoff. Errors appear in status and in the change log, so none may hold a secret value.
//
// The provider can be killed between any two calls to libvirt. So each method must leave the host in a state from which
// the next Observe can tell what remains to be done.
type External interface {
	// Observe reads the object and fills in status.atProvider. It must not change the host, except that it may go on with a job that
	// an earlier Update began. If the object or its record
	// exists, it must call Session.Judge and return Judge's error. It must report an object as absent only when libvirt says so.
	// For a deleting resource it must not follow references or read Secrets, since those may be gone already.
	Observe(ctx context.Context) (Observation, error)
	// Create defines the object with its record, or starts the job that does. It should leave the rest, such as
	// starting the object, to Update.
	Create(ctx context.Context) error
	// Update takes one or more steps toward the spec. It must not delete or replace data.
	Update(ctx context.Context) error
	// Delete takes one or more steps toward removing the object and its record, and is called until Observe finds neither.
	// It must return notready.InUse rather than remove an object that something uses.
	Delete(ctx context.Context) error
}

// Placer finds or chooses the one host of a resource on a HostGroup. It is called before each Observe, with a Session that
// has no Host yet. It returns the name of a config, or a state to wait in. For a deleting resource that is on no host it returns "".
type Placer[R Resource] func(context.Context, *Session, R) (host string, err error)

// Releaser is an External that cleans up when a Lost resource is deleted under policies that allow Update but not Delete.
type Releaser interface {
	// Release is called after an Observe that found the object to be the resource's own. It must delete no data.
	Release(ctx context.Context) error
}

// Observation is what Observe found. An object that exists and is up to date is Ready, unless Session.SetReady says otherwise.
type Observation struct {
	// Exists means that Create is not needed. For a deleting resource it means that something is left to remove.
	Exists bool
	// UpToDate means that Update has nothing to do now. That includes waiting for something already asked for.
	UpToDate bool
	// Details are written to the connection secret, even if Observe also returns an error. Nil leaves the secret as it is.
	// Otherwise, keys that the secret has and Details lacks are emptied.
	Details map[string]string
}
