package compose

import (
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// imageUsers are the resources that depend on a machine's image. In a rebuild that is only the new root disk.
func (m machine) imageUsers() []Key {
	if m.rebuilding() {
		return []Key{m.key(keyRoot)}
	}
	return []Key{keyRoot + m.rebuildSuffix(), KeyMachine}
}

// correct moves a machine to another image or location, if nothing has been made from the first.
//
// The fields that say so are immutable, so the resources are replaced. They are first paused, and are dropped only after
// the provider has seen that and has still made nothing. So no correction deletes anything on a host, or waits for one.
func (m machine) correct(kept *placement, offers *catalogue) decision {
	observed := m.observed
	field, was, outdated := "image", kept.ImageName, m.imageUsers()
	var next *placement
	var problem *Condition
	if kept.LocationName != m.spec.Location {
		field, was, outdated = "location", kept.LocationName, slices.Concat(observed.keys(), outdated)
		next, problem = m.newPlacement(offers)
	} else {
		next, problem = m.withClaimsImage(*kept, offers)
	}
	if observed.anyMade(outdated...) {
		return decision{placement: kept, problem: because(v1alpha1.ReasonInvalid,
			"%s: a disk was made before the change took effect; set %[1]s back to %q, or create a new machine", field, was)}
	}
	if problem != nil {
		return decision{placement: kept, problem: problem, paused: outdated}
	}

	d := decision{placement: next, problem: because(ReasonUpdating, "%s: the change is being applied", field)}
	for _, key := range outdated {
		s := observed.state(key)
		if !s.exists {
			continue
		}
		if !slices.Equal(s.policies, observePolicies) || !s.current() {
			return decision{placement: kept, problem: d.problem, paused: outdated}
		}
		d.dropped = append(d.dropped, key)
	}
	return d
}
