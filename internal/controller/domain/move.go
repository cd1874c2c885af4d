package domain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// This file follows a move to another host that has begun. move_plan.go decides whether one begins.

// progressInterval is how often a move's progress is written to status.
const progressInterval = 2 * time.Second

// observeMove reports on the machine's move, if it has one. While that holds the machine, the result is all there is to observe:
// the domain is not even read, since a migration makes such calls wait.
func (e *external) observeMove(ctx context.Context) (seen lifecycle.Observation, held bool, err error) {
	if hosts.GroupOf(e.cr) == "" {
		return seen, false, nil
	}
	// The job comes first: had it ended after the record was read, a move that is over would look interrupted.
	job := e.mover.Job(e.Owner)
	status := job.Status()
	record, err := e.readMove(ctx, job != nil)
	if err != nil {
		return seen, true, err
	}
	if status.Arrived && status.To != e.Config {
		host, err := e.Fleet().Connect(ctx, e.Owner.Namespace, hosts.Ref(status.To))
		if e.WakeOn(wake.Config(status.To)); err == nil {
			err = e.ObserveOn(host)
		}
		return seen, true, err
	}
	if record == nil && !status.Running {
		e.finishMove(job)
		return seen, false, nil
	}
	if job == nil {
		status.MoveObservation = v1alpha1.MoveObservation{From: record.From.Config, To: record.To.Config, Phase: record.Phase()}
	}
	maySettle := e.Allows(xpv2.ManagementActionUpdate) || e.Deleting()
	if !maySettle && !status.Running {
		status.Unsettled = errors.New("managementPolicies do not allow Update, so the move is neither finished nor undone; allow it")
	}
	e.reportMove(status)
	if status.Running {
		if why, err := e.whyCallOff(ctx, status); err == nil && why != "" {
			job.CallOff(why)
		}
		e.WakeAfter(progressInterval)
	} else if wait := time.Until(status.RetryAt); wait > 0 {
		e.WakeAfter(wait)
	} else if maySettle {
		// This is the one change that an Observe sets off: a move that has begun must end, even while the spec cannot be carried out.
		abandon := e.cr.GetAnnotations()[v1alpha1.AnnotationStartHere] == record.ID
		e.mover.Settle(e.Owner, *record, abandon, e.Waiter().Wake)
	}
	// A job removes its record last.
	inService := record != nil && record.InService() || record == nil && (status.Arrived || status.Phase == v1alpha1.MoveReturning)
	if inService && !e.Deleting() {
		return seen, false, nil
	}
	return e.holdForMove(ctx, status)
}

func (e *external) readMove(ctx context.Context, hasJob bool) (*move.Record, error) {
	if e.memo.noMove && !hasJob {
		return nil, nil
	}
	record, err := move.Read(ctx, e.Conn, e.Owner)
	e.memo.noMove = record == nil && err == nil && !hasJob
	return record, err
}

// holdForMove leaves the machine, and what is published of it, as they are.
func (e *external) holdForMove(ctx context.Context, status move.Status) (lifecycle.Observation, bool, error) {
	seen := lifecycle.Observation{Exists: true, UpToDate: true}
	if _, err := e.Judge(ctx, &e.Owner); err != nil {
		return seen, true, err
	}
	switch what := fmt.Sprintf("the move from %s to %s", status.From, status.To); {
	case e.Deleting():
		return seen, true, notready.Because(xpv2.ReasonDeleting, "%s ends first; see the condition %s", what, v1alpha1.TypeMoving)
	case status.Unsettled != nil:
		e.SetReady(notready.Because(xpv2.ReasonUnavailable, "%s was interrupted: %v", what, status.Unsettled))
	case status.Restarted:
		e.SetReady(notready.Because(xpv2.ReasonUnavailable, "the guest is shut down for %s, and started after it", what))
	default:
		e.KeepReady(status.Generation, what+" is under way; edits wait until it is over")
	}
	return seen, true, nil
}

func (e *external) reportMove(status move.Status) {
	e.cr.Status.AtProvider.Move = &status.MoveObservation
	if status.Unsettled != nil {
		e.setMoving(corev1.ConditionTrue, v1alpha1.ReasonMoveInterrupted, "%v", status.Unsettled)
	} else {
		e.setMoving(corev1.ConditionTrue, v1alpha1.ReasonMoveUnderWay, "from %s to %s", status.From, status.To)
	}
}

func (e *external) setMoving(status corev1.ConditionStatus, reason xpv2.ConditionReason, format string, args ...any) {
	e.SetCondition(xpv2.Condition{Type: v1alpha1.TypeMoving, Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// whyCallOff is empty while a move is still wanted as it began.
func (e *external) whyCallOff(ctx context.Context, status move.Status) (string, error) {
	from, errFrom := e.config(ctx, status.From)
	to, errTo := e.config(ctx, status.To)
	unattached, err := e.unattachedVolume(ctx)
	if err := errors.Join(errFrom, errTo, err); err != nil {
		return "", err
	}
	e.WakeOn(wake.Config(status.To))
	e.WakeOn(wake.Group(hosts.GroupOf(e.cr)))
	return callOffInput{
		restoring: unattached != "",
		leaving:   meta.WasDeleted(to) || e.Group != nil && !slices.Contains(e.Group.Spec.Hosts, v1alpha1.HostName(to.Name)),
		wish:      wishOf(e.placement(), from), to: to, deleting: e.Deleting(), mayUpdate: e.Allows(xpv2.ManagementActionUpdate),
		stops: status.Live && e.spec.PowerState == v1alpha1.PowerStopped,
	}.why(), nil
}

// finishMove reports how a move has ended. The job is nil if there was none.
func (e *external) finishMove(job *move.Job) {
	e.cr.Status.AtProvider.Move = nil
	if e.cr.GetCondition(v1alpha1.TypeMoving).Status == corev1.ConditionTrue {
		e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonStaying, "")
	}
	if job == nil {
		return
	}
	status := job.Status()
	e.mover.Finish(e.Owner)
	switch {
	case status.Arrived:
		e.memo.moves = moveAttempts{}
		e.Event("Moved", describeMove(status))
	case errors.Is(status.Failure, move.ErrCalledOff):
		e.Event("MoveCalledOff", fmt.Sprintf("the machine stays on %s, and does not move to %s: %v", status.From, status.To, status.Failure))
	case status.Failure == nil:
		e.Warn("MoveFailed", fmt.Sprintf("the move to %s was interrupted by a restart of the provider, and has been undone", status.To))
	default:
		failure := fmt.Sprintf("the move to %s failed, and has been undone: %v", status.To, status.Failure)
		e.Warn("MoveFailed", failure)
		if e.memo.moves.failed(status, failure, e.placement().OnMove, time.Now()) {
			e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMoveGivenUp, "%s. To try again, edit this Domain, or call the move off and ask for it again", failure)
			e.memo.moves = moveAttempts{}
		}
	}
}

func describeMove(status move.Status) string {
	const precision = time.Millisecond
	text := fmt.Sprintf("moved from %s to %s (%s)", status.From, status.To, status.Kind())
	if status.Duration > 0 {
		text += fmt.Sprintf(" in %s", status.Duration.Round(precision))
	}
	if status.Downtime > 0 {
		text += fmt.Sprintf(", with %s of downtime", status.Downtime.Round(precision))
	}
	return text
}

// followMoved looks for the machine on the group's other hosts when its own has lost it, since status may be from a backup
// that is older than a move. One that this connection has seen migrate by hand is left to observeDeparture.
func (e *external) followMoved(ctx context.Context) error {
	if e.machine != nil || e.Group == nil || e.cr.Status.Identity == nil || e.Conn.Ending(e.Name) == hypervisor.EndedByMigration {
		return nil
	}
	if departure, err := e.readDeparture(ctx); departure != nil || err != nil {
		return err
	}
	host, err := placement.MovedDomain(ctx, e.Session, e.cr)
	if host == nil {
		return err
	}
	return e.ObserveOn(*host)
}
