package placement

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// Volume is the Placer of a Volume that is not replicated: it is where its record is, and else on the host of the first Domain that uses it.
func Volume(ctx context.Context, session *lifecycle.Session, v *v1alpha1.Volume) (string, error) {
	session.WakeOn(ledger.Offered(v.Namespace, v.Name))
	if v.Status.Identity != nil && v.GetHost() != "" {
		var err error
		if wasCutOff(v) {
			err = followVolume(ctx, session, v)
		}
		return v.GetHost(), err
	}
	s, err := newSearch(ctx, session)
	if err != nil {
		return "", err
	}
	granted, offered := s.Ledger().GrantTo(v)
	if v.GetHost() == "" && s.isDown(granted) && meta.FinalizerExists(v, managed.FinalizerName) {
		// The finalizer comes just before the volume is made, and the host in status just after.
		v.SetHost(granted)
	}
	if host, err := s.findVolume(ctx, v); host != "" || err != nil || s.Deleting() {
		return host, err
	}
	if offered {
		return granted, nil
	}
	v.SetHost("")
	return "", notready.Waiting("the volume is made on the host of the first Domain that uses it, and no such Domain has a host yet; for a volume on every host, set replicated: true")
}

// findVolume names the host that has a Volume's record, or the volume that it is to take over. It gives "" only if there is certain to be none.
func (s *search) findVolume(ctx context.Context, v *v1alpha1.Volume) (string, error) {
	switch {
	case v.Status.Identity != nil && v.GetHost() != "":
		return v.GetHost(), nil
	case v.Status.Identity != nil:
		return s.hostOfIdentity(v.Status.Identity)
	}
	name := cmp.Or(meta.GetExternalName(v), v.Name)
	var found []string
	for _, r := range s.up() {
		brief, cancel := context.WithTimeout(ctx, ledger.Patience)
		owns, err := s.volumesOn(r, v).Owns(brief, name)
		cancel()
		if err != nil {
			return "", err
		}
		if owns {
			found = append(found, r.Name)
		}
	}
	if len(found) == 0 && takesExisting(v) && !meta.WasDeleted(v) {
		var err error
		if found, err = s.hostsWithVolume(ctx, v, name); err != nil {
			return "", err
		}
	}
	switch {
	case len(found) > 1:
		return "", notready.Conflict("volume %q is on several hosts: %s; remove the one that is not wanted, with its record, or name its host's ClusterProviderConfig instead of the group", name, notready.List(found))
	case len(found) == 1:
		return found[0], nil
	case s.isDown(v.GetHost()):
		// It may have been made there just before.
		return v.GetHost(), nil
	}
	if err := s.checkNowhere(hypervisor.KindVolume, v); err != nil || mayCreate(v) || meta.WasDeleted(v) {
		return "", err
	}
	return "", notready.Waiting("no host of HostGroup %q has a volume %q, and the managementPolicies of Volume %q do not allow %s; create it on a host, or correct the annotation %s",
		s.Group.Name, name, v.Name, xpv2.ManagementActionCreate, meta.AnnotationKeyExternalName)
}

// hostsWithVolume names the hosts that have a volume, whoever made it. Of those that share its pool it names the first.
func (s *search) hostsWithVolume(ctx context.Context, v *v1alpha1.Volume, name string) (found []string, err error) {
	pool, err := s.poolOf(ctx, v)
	if err != nil {
		return nil, err
	}
	for _, r := range s.up() {
		if !r.Allows(v.Namespace) {
			continue
		}
		volumes := s.volumesOn(r, v)
		vol, err := volumes.Inspect(ctx, hypervisor.VolumeID{Pool: pool.name, Name: name}, v.Spec.ForProvider.Format)
		if err != nil {
			return nil, err
		}
		if vol.Facts == nil {
			continue
		}
		found = append(found, r.Name)
		if commitment, err := volumes.Commitment(ctx, pool.name); err != nil || commitment.Shared {
			return found, err
		}
	}
	return found, nil
}
