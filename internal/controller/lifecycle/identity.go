package lifecycle

import (
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func externalName(r Resource) string {
	if name := meta.GetExternalName(r); name != "" {
		return name
	}
	return r.GetName()
}

func (s *Session) noun() string {
	return strings.ToLower(s.Owner.Kind)
}

// checkHost returns Invalid if the config leads to another host than the one where the object was last seen.
func (s *Session) checkHost() error {
	return judgeHost(s.noun(), s.resource.GetBinding().Identity, s.Identity(s.Name), onlyObserves(s.resource))
}

// judgeHost is the decision of checkHost. It matters only when the resource's own record is not on the host.
// A new name and UUID at the old address may be the same machine or a replacement. Only a resource that changes nothing can ignore that.
func judgeHost(noun string, was *v1alpha1.Identity, now v1alpha1.Identity, observes bool) error {
	const forget = "set managementPolicies: [Observe] and delete this resource"
	switch {
	case was == nil || hosts.SameHost(*was, now):
		return nil
	case was.Address != now.Address || was.Daemon != now.Daemon:
		return notready.Invalid("%s %q is on %s at %s, but its provider config now leads to another host, %s at %s; point the config back, or, to forget the %s, %s",
			noun, was.Name, was.Hostname, was.Address, now.Hostname, now.Address, noun, forget)
	case observes:
		return nil
	default:
		return notready.Invalid("%s %q was on %s, but %s now answers as %s with a new UUID, and does not have this resource's %s; if that is another host, bring the first one back; if the %s is gone for good, %s, and then create it again",
			noun, was.Name, was.Hostname, now.Address, now.Hostname, noun, noun, forget)
	}
}

// chooseName sets the libvirt name. A deleting resource keeps the name that it had, whatever its annotation says.
func (s *Session) chooseName() error {
	s.Name = externalName(s.resource)
	was := s.resource.GetBinding().Identity
	switch {
	case was == nil:
		return checkName(s.Name)
	case s.Deleting():
		s.Name = was.Name
	case was.Name != s.Name:
		return notready.Invalid("this resource is %s %q, and cannot become %q; set the annotation %s back to %q", s.noun(), was.Name, s.Name, meta.AnnotationKeyExternalName, was.Name)
	}
	return nil
}

// checkName refuses a name that cannot be a file name on the host. The API server does not validate annotations.
func checkName(name string) error {
	if !owner.IsUsableName(name) {
		return notready.Invalid("%.60q cannot be a name in libvirt; set the annotation %s to at most %d bytes, without slashes, control characters or spaces at its ends",
			name, meta.AnnotationKeyExternalName, owner.MaxNameLength)
	}
	return nil
}
