package config

import (
	"cmp"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
)

// object is something on a host, with the resource that its record names.
type object = v1alpha1.UnclaimedObject

// claim is how firmly a resource holds the object whose record names it.
type claim int

const (
	claimNone claim = iota
	// claimPending is that of a resource that has not found its object yet, or has only just made it.
	claimPending
	claimFirm
)

// claimOf judges the resource that an object's record names. here is the object's identity on the config's host.
func claimOf(r lifecycle.Resource, o object, config string, here v1alpha1.Identity) claim {
	if meta.WasDeleted(r) && keepsObject(r) {
		return claimNone
	}
	if volume, ok := r.(*v1alpha1.Volume); ok && cmp.Or(volume.Status.AtProvider.Pool, o.Pool) != o.Pool {
		return claimNone
	}
	if _, ok := r.(*v1alpha1.Snapshot); ok {
		// Its record goes by the resource's name alone.
		here.Name = cmp.Or(meta.GetExternalName(r), r.GetName())
	}
	// A resource that is on every host of a group is bound to each on its own.
	binding := r.GetBinding()
	everywhere := hosts.GroupOf(r) != "" && r.IsReplicated()
	for identity := range binding.Identities() {
		switch onHost := hosts.SameHost(*identity, here); {
		case onHost && identity.Name == here.Name:
			return claimFirm
		case onHost || !everywhere:
			return claimNone
		}
	}
	switch {
	case cmp.Or(meta.GetExternalName(r), r.GetName()) != here.Name:
		return claimNone
	case len(binding.Hosts) > 0 && binding.Replica(config) == nil:
		// The host has left the group.
		return claimNone
	case r.GetHost() == config:
		return claimFirm
	default:
		return claimPending
	}
}

func keepsObject(r lifecycle.Resource) bool {
	policies := r.GetManagementPolicies()
	return !slices.Contains(policies, xpv2.ManagementActionDelete) && !slices.Contains(policies, xpv2.ManagementActionAll)
}

// listing is a config's last list of unclaimed objects.
type listing struct {
	// partial is true if an object may have been unclaimed without being on the list: before the first survey, or if the list was cut.
	partial bool
	// owners has the entries by their resource alone.
	owners map[object]bool
}

func ownerOf(o object) object {
	return object{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

func listingOf(config *v1alpha1.ClusterProviderConfig) listing {
	last := config.Status.HostSurvey
	l := listing{partial: last.SurveyedFor != config.UID || last.UnclaimedCount > int64(len(last.Unclaimed)), owners: map[object]bool{}}
	for _, o := range last.Unclaimed {
		l.owners[ownerOf(o)] = true
	}
	return l
}

// isUnclaimed lets a pending claim count only for a new object. So a rebuilt cluster lists its machines until they are bound,
// which protects them if the host goes down first, and a new object never flickers through the list.
func (l listing) isUnclaimed(o object, c claim) bool {
	return c == claimNone || (c == claimPending && (l.partial || l.owners[ownerOf(o)]))
}

// surveyOf sorts and cuts the list. It takes over the slice.
func surveyOf(config *v1alpha1.ClusterProviderConfig, unclaimed []object) v1alpha1.HostSurvey {
	slices.SortFunc(unclaimed, func(a, b object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.ExternalName, b.ExternalName))
	})
	unclaimed = slices.Compact(unclaimed)
	return v1alpha1.HostSurvey{SurveyedFor: config.UID, Unclaimed: unclaimed[:min(len(unclaimed), v1alpha1.MaxUnclaimed)], UnclaimedCount: int64(len(unclaimed))}
}
