package domain

import (
	"errors"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
)

// wish is what a Domain's placement and its host's config ask for.
type wish struct {
	// wanted is true if the machine is to move. preview is true if it only would be under a drain.
	wanted, preview bool
	// pin is the host that placement names, if that is another.
	pin string
	// forbidden says why the placement lets it go nowhere.
	forbidden string
}

func wishOf(placement v1alpha1.Placement, host *v1alpha1.ClusterProviderConfig) (w wish) {
	pinned := string(placement.Host) == host.Name
	if !pinned {
		w.pin = string(placement.Host)
	}
	w.wanted = w.pin != "" || host.Spec.Maintenance == v1alpha1.MaintenanceDrain
	w.preview = !w.wanted && host.Spec.Maintenance == v1alpha1.MaintenanceCordon
	switch {
	case placement.OnMove == v1alpha1.MoveNever:
		w.forbidden = "its onMove is Never (choose Live or LiveOrRestart)"
	case pinned:
		w.forbidden = "placement.host pins it to " + host.Name + " (name another host, or drop it)"
	}
	return w
}

// callOffInput is all that decides whether a move that is under way goes on.
type callOffInput struct {
	wish
	to                  *v1alpha1.ClusterProviderConfig
	deleting, mayUpdate bool
	// leaving is true if the destination is leaving the group.
	leaving bool
	// restoring is true if the machine's claim has begun to give it other disks.
	restoring bool
	// stops is true if a guest that moves live is to be stopped.
	stops bool
}

// why is empty for a move that goes on. Any other edit waits for it.
func (in callOffInput) why() string {
	switch {
	case in.deleting:
		return "the Domain is being deleted"
	case !in.mayUpdate:
		return "managementPolicies no longer allow Update"
	case !in.wanted:
		return "neither placement.host nor a drain asks for it any more"
	case in.forbidden != "":
		return in.forbidden
	case in.pin != "" && in.pin != in.to.Name:
		return "placement.host is now " + in.pin
	case in.to.Spec.Maintenance != "":
		return in.to.Name + " is under maintenance"
	case in.leaving:
		return in.to.Name + " is leaving the group"
	case in.restoring:
		return "its claim is being restored"
	case in.stops:
		return "the guest is to be stopped"
	default:
		return ""
	}
}

const (
	maxMoveAttempts = 5
	// firstMovePause follows the first failure. Each further one is four times as long.
	firstMovePause = 2 * time.Second
)

// moveAttempts is what is remembered of the moves that have failed in a row.
type moveAttempts struct {
	failures  int
	failure   string
	notBefore time.Time
	// notLive is true once a live move has not converged.
	notLive bool
	// queued is true while the machine waits for a slot on its own host.
	queued bool
}

// failed notes a failure, and says whether the move is to be given up. A guest is not restarted for nothing twice,
// and a move that does not converge would only slow it down again.
func (a *moveAttempts) failed(status move.Status, failure string, policy v1alpha1.MovePolicy, now time.Time) (giveUp bool) {
	a.failure, a.notBefore = failure, now.Add(firstMovePause<<(2*a.failures))
	a.failures++
	if errors.Is(status.Failure, move.ErrNoConvergence) {
		a.notLive = true
		return policy != v1alpha1.MoveLiveOrRestart
	}
	return status.Restarted || a.failures >= maxMoveAttempts
}
