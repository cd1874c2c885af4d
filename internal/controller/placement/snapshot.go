package placement

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
)

// Snapshot is the Placer of a Snapshot: it is where its record is, and else on its machine's host.
func Snapshot(ctx context.Context, session *lifecycle.Session, resource *v1alpha1.Snapshot) (string, error) {
	if resource.Status.AtProvider.TakenAt != nil && resource.GetHost() != "" {
		return resource.GetHost(), nil
	}
	s, err := newSearch(ctx, session)
	if err != nil {
		return "", err
	}
	kind := v1alpha1.SnapshotGroupVersionKind.Kind
	found, err := s.hostsThat(ctx, func(ctx context.Context, r *ledger.Reading) (bool, error) {
		record, err := snapshot.Snapshot{View: r.Host.Storage.View(ownerOn(r, kind, resource), time.Now(), s.WakeOn)}.Read(ctx)
		return record != nil, err
	})
	switch {
	case err != nil:
		return "", err
	case len(found) > 0:
		return found[0], nil
	case s.isDown(resource.GetHost()):
		// An attempt may have begun there.
		return resource.GetHost(), nil
	}
	if err := s.checkNowhere(kind, resource); err != nil || s.Deleting() {
		return "", err
	}
	// No attempt has left anything, so the next follows the machine.
	resource.Status.Identity = nil
	return s.hostOfMachine(ctx, resource.Spec.ForProvider)
}

func (s *search) hostOfMachine(ctx context.Context, spec v1alpha1.SnapshotParameters) (string, error) {
	if spec.DomainRef != nil {
		domain, err := lifecycle.Follow[*v1alpha1.Domain](ctx, s.Session, "domainRef", spec.DomainRef, nil)
		switch {
		case err != nil:
			return "", err
		case domain.GetHost() == "":
			return "", notready.Waiting("domainRef: Domain %q has no host yet", domain.Name)
		case s.survey.Host(domain.GetHost()) == nil:
			return "", notready.Invalid("domainRef: Domain %q is on %s, which HostGroup %q does not list; create the Snapshot again with the Domain's providerConfigRef", domain.Name, domain.GetHost(), s.Group.Name)
		}
		return domain.GetHost(), nil
	}
	found, err := s.hostsThat(ctx, func(ctx context.Context, r *ledger.Reading) (bool, error) {
		_, err := r.Host.Conn.Domain(ctx, spec.Domain)
		return err == nil && r.Allows(s.Owner.Namespace), hypervisor.IgnoreNotFound(err)
	})
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", notready.Waiting("no host of HostGroup %q that answers has a domain %q; create it", s.Group.Name, spec.Domain)
	case len(found) > 1:
		return "", notready.Waiting("domain %q is on several hosts: %s; unless it is being moved, create the Snapshot again with domainRef", spec.Domain, notready.List(found))
	}
	return found[0], nil
}

// hostsThat names the hosts that answer, and of which a question is true.
func (s *search) hostsThat(ctx context.Context, ask func(context.Context, *ledger.Reading) (bool, error)) (found []string, err error) {
	for _, r := range s.up() {
		brief, cancel := context.WithTimeout(ctx, ledger.Patience)
		yes, err := ask(brief, r)
		cancel()
		if err != nil {
			return nil, err
		}
		if yes {
			found = append(found, r.Name)
		}
	}
	return found, nil
}
