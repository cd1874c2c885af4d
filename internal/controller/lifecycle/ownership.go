package lifecycle

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Standing is what a resource may do with an object that is on the host.
type Standing int

const (
	// Ours means that the record names this resource.
	Ours Standing = iota + 1
	// Adopting means that Update is to write this resource's record, keeping the object as it is.
	Adopting
	// ReadOnly means that the object is someone else's, and the resource only observes.
	ReadOnly
)

// Judge decides what the resource may do with an object whose record names that owner, or which has no record (nil).
// It returns a Conflict if the answer is nothing.
func (s *Session) Judge(ctx context.Context, recorded *owner.Owner) (Standing, error) {
	if recorded != nil && *recorded == s.Owner {
		s.ours = true
		s.resource.GetBinding().AdoptUsed = asksToAdopt(s.resource)
		return Ours, nil
	}
	if err := s.checkHost(); err != nil {
		return 0, err
	}
	if onlyObserves(s.resource) {
		s.ours = true
		return ReadOnly, nil
	}

	what := fmt.Sprintf("%s %q on %s", s.noun(), s.Name, s.Conn.Facts().Hostname)
	if s.Deleting() {
		return 0, notready.Conflict("%s is not this resource's, and stays", what)
	}
	whose := "was not created by this resource"
	if recorded != nil {
		whose = "belongs to " + recorded.String()
		held, err := s.heldInCluster(ctx, *recorded)
		if err != nil {
			return 0, err
		}
		if held {
			return 0, notready.Conflict("%s %s, which is in this cluster, so it cannot be adopted; choose another name with the annotation %s, or read it with managementPolicies: [Observe]",
				what, whose, meta.AnnotationKeyExternalName)
		}
	}
	if s.resource.GetBinding().AdoptUsed {
		return 0, notready.Conflict("%s was this resource's, but the one there now %s, and the annotation %s acts only once; to take it back, remove the annotation and add it again, or delete this resource, which leaves the %s as it is",
			what, whose, v1alpha1.AnnotationAdopt, s.noun())
	}
	if !asksToAdopt(s.resource) {
		return 0, notready.Conflict("%s %s; choose another name with the annotation %s, read it with managementPolicies: [Observe], or take it over with the annotation %s: \"true\"",
			what, whose, meta.AnnotationKeyExternalName, v1alpha1.AnnotationAdopt)
	}
	if !s.Allows(xpv2.ManagementActionUpdate) {
		return 0, notready.Conflict("%s %s, and adopting it writes a record on the host; add Update to managementPolicies", what, whose)
	}
	s.ours = true
	return Adopting, nil
}

func asksToAdopt(object client.Object) bool {
	return object.GetAnnotations()[v1alpha1.AnnotationAdopt] == "true"
}

// heldInCluster says whether the recorded owner is another resource in this cluster that still manages this object.
// If that resource has no status yet, as after a restore, its external name decides.
func (s *Session) heldInCluster(ctx context.Context, recorded owner.Owner) (bool, error) {
	if recorded.Kind != s.Owner.Kind || (recorded.Namespace == s.Owner.Namespace && recorded.Name == s.Owner.Name) {
		return false, nil
	}
	s.WakeOn(wake.Resource(recorded.Kind, recorded.Namespace, recorded.Name))
	other, err := s.get(ctx, recorded.Kind, client.ObjectKey{Namespace: recorded.Namespace, Name: recorded.Name})
	if kerrors.IsNotFound(err) || apimeta.IsNoMatchError(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if identity, _ := StateOn(other, s.Host); identity != nil {
		return identity.Name == s.Name && hosts.SameHost(*identity, s.Identity(s.Name)), nil
	}
	return externalName(other) == s.Name, nil
}
