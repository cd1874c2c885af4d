// Package placement gives a Domain or Volume on a HostGroup its host, and admits its growth. The hosts are the truth:
// a resource is where its record is, and only one that is certain to be nowhere gets a new place.
package placement

import (
	"context"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// search is one reconcile's look at the hosts of its group.
type search struct {
	*lifecycle.Session
	survey *ledger.Survey
}

func newSearch(ctx context.Context, s *lifecycle.Session) (*search, error) {
	s.WakeOn(wake.Group(s.Group.Name))
	group, err := s.Fleet().Group(ctx, s.Group)
	if err != nil {
		return nil, err
	}
	for _, member := range group.Members {
		s.WakeOn(wake.Config(member.Name))
	}
	survey, err := s.Ledger().Survey(ctx, group)
	return &search{Session: s, survey: survey}, err
}

// up gives the hosts that answered.
func (s *search) up() []*ledger.Reading {
	return slices.DeleteFunc(slices.Clone(s.survey.Hosts), func(r *ledger.Reading) bool { return r.Err != nil })
}

func ownerOn(r *ledger.Reading, kind string, resource lifecycle.Resource) owner.Owner {
	return owner.Owner{ID: r.Host.OwnerID, Kind: kind, Namespace: resource.GetNamespace(), Name: resource.GetName()}
}

// takesExisting says whether a resource means an object that it did not make.
func takesExisting(r lifecycle.Resource) bool {
	return r.GetAnnotations()[v1alpha1.AnnotationAdopt] == "true" || !mayCreate(r)
}

func mayCreate(r lifecycle.Resource) bool {
	policies := r.GetManagementPolicies()
	return slices.Contains(policies, xpv2.ManagementActionCreate) || slices.Contains(policies, xpv2.ManagementActionAll)
}

// hostOfIdentity finds the host of a resource whose status has an identity and does not name the config.
func (s *search) hostOfIdentity(identity *v1alpha1.Identity) (string, error) {
	for _, r := range s.up() {
		if hosts.SameHost(*identity, r.Host.Identity("")) {
			return r.Name, nil
		}
	}
	return "", notready.Waiting("%q is on %s at %s, which is not among the hosts of HostGroup %q that answer; add it to the group's hosts, or bring it back",
		identity.Name, identity.Hostname, identity.Address, s.Group.Name)
}

// checkNowhere is for a resource whose object no host has shown. It fails if a host that could not be asked may have it.
func (s *search) checkNowhere(kind string, resource lifecycle.Resource) error {
	for _, r := range s.survey.Hosts {
		switch state := notready.Of(r.Problem); {
		case r.Err == nil || r.Leaving && r.Config == nil:
		case state != nil && !r.Leaving:
			reason := v1alpha1.ReasonWaitingForDependency
			if state.Reason == v1alpha1.ReasonInvalid {
				reason = v1alpha1.ReasonUnschedulable
			}
			return notready.Because(reason, "nothing is placed on HostGroup %q for now: %s", s.Group.Name, state.Message)
		case mayHave(r.Config.Status.HostSurvey, kind, resource) || takesExisting(resource) && r.Allows(resource.GetNamespace()):
			return notready.Because(v1alpha1.ReasonHostUnreachable, "%s %q may be on %s, which cannot be read (%v); bring that host back, or, to start anew on another, take it out of the hosts of HostGroup %q",
				strings.ToLower(kind), resource.GetName(), r.Name, r.Err, s.Group.Name)
		}
	}
	return nil
}

// mayHave goes by what was last found on a host.
func mayHave(survey v1alpha1.HostSurvey, kind string, resource lifecycle.Resource) bool {
	return survey.UnclaimedCount > v1alpha1.MaxUnclaimed || slices.ContainsFunc(survey.Unclaimed, func(o v1alpha1.UnclaimedObject) bool {
		return o.Kind == kind && o.Namespace == resource.GetNamespace() && o.Name == resource.GetName()
	})
}

// isDown says whether a host is a member that could not be read.
func (s *search) isDown(host string) bool {
	r := s.survey.Host(host)
	return r != nil && r.Err != nil
}
