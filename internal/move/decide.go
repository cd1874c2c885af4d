package move

import "github.com/providerlibvirt/provider-libvirt/internal/hypervisor"

// sighting is what one host shows of a move.
type sighting struct {
	// answered is false for a host that could not be read. The rest is then unknown.
	answered bool
	// stage is empty if it has no record of this move, and activity is zero if it has no such domain.
	stage    Stage
	activity hypervisor.Activity
}

// direction is how a move is settled.
type direction int

const (
	forward direction = iota + 1
	back
	// unknown needs the host that does not answer.
	unknown
	// twice needs a person: the machine has been put to use on both hosts, and either may have the data that counts.
	twice
)

// decide settles a move by what the two hosts show. At least one has answered, and has a record.
func decide(source, destination sighting) direction {
	defined, runs := destination.activity != 0, destination.activity == hypervisor.Running
	// A commit whose caller died can land late. It does not count once the way back has removed the domain.
	committed := destination.stage == Arrived || destination.stage == Committed && defined
	switch {
	case !destination.answered && source.stage == Committing:
		return unknown
	case !destination.answered:
		return back
	case destination.stage == "" && defined:
		return twice
	case !committed && !runs && !source.answered:
		return unknown
	case !committed && !runs:
		return back
	// The destination has a domain only once it has all the data. So a guest that somebody has let run there is as good as committed.
	// A source that has the domain and no record has given the destination up.
	case source.activity == hypervisor.Running || source.stage == Returned || source.stage == "" && source.activity != 0:
		return twice
	default:
		return forward
	}
}
