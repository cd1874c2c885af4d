package lifecycle

import (
	"errors"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// maxMessage is the most bytes in a condition's message. Some of QEMU's errors are far longer.
const maxMessage = 4096

// outcome is what one pass knew and found. Ready and Synced follow from it.
type outcome struct {
	// previous is Ready before the pass.
	previous                       xpv2.Condition
	generation                     int64
	everReady, deleting, mayUpdate bool

	// seen is nil unless Observe succeeded.
	seen *Observation
	// notReady is the state from Session.SetReady, which lets the pass go on.
	notReady *notready.State
	// note goes with a true Ready. It names the hosts of a group that lack the object.
	note string
	// pending is true while no replica has reported on the present generation.
	pending bool
	// waiting is the state that ended the pass, and failure is any other error that did.
	waiting *notready.State
	failure error
}

func (o outcome) isWaiting() bool {
	return o.waiting != nil && o.failure == nil
}

// unchanged is the result that leaves a condition as it is, with the generation that it was set for.
var unchanged xpv2.Condition

// readyCondition decides Ready.
func readyCondition(o outcome) xpv2.Condition {
	cause := ""
	if o.failure != nil {
		cause = o.failure.Error()
	}
	wasReady := o.previous.Status == corev1.ConditionTrue
	switch {
	case o.waiting != nil:
		return conditionOf(o.waiting)
	case o.seen == nil && o.failure == nil:
		// Nothing was observed, as for a paused resource.
		return unchanged
	case o.deleting:
		return xpv2.Deleting().WithMessage(cause)
	case o.seen != nil && o.notReady != nil:
		return conditionOf(o.notReady)
	case o.pending:
		return unchanged
	case o.seen != nil && !o.seen.Exists:
		return xpv2.Creating().WithMessage(cause)
	case o.seen != nil && (o.seen.UpToDate || !o.mayUpdate):
		return xpv2.Available().WithMessage(o.note)
	case wasReady && o.failure != nil && o.previous.ObservedGeneration != o.generation:
		// An edit has failed.
		return xpv2.Unavailable().WithMessage(cause)
	case wasReady || o.seen == nil:
		// An update is under way, or a call failed and will be retried.
		return unchanged
	case o.everReady:
		return xpv2.Unavailable().WithMessage(cause)
	default:
		return xpv2.Creating().WithMessage(cause)
	}
}

// syncedCondition decides Synced, from the result of readyCondition and from the Synced that Crossplane's reconciler set.
func syncedCondition(o outcome, ready, crossplane xpv2.Condition) xpv2.Condition {
	switch {
	case crossplane.Status == corev1.ConditionFalse && !o.isWaiting():
		// The resource is paused, its policies are not supported, or a call failed.
		return unchanged
	case needsPerson(ready):
		return xpv2.ReconcileError(errors.New(ready.Message))
	case o.isWaiting():
		return xpv2.ReconcileSuccess()
	default:
		return unchanged
	}
}

// needsPerson says whether Ready is false for a reason that ordinary work does not resolve.
func needsPerson(ready xpv2.Condition) bool {
	return ready.Status == corev1.ConditionFalse && !slices.Contains([]xpv2.ConditionReason{
		xpv2.ReasonCreating, xpv2.ReasonDeleting, xpv2.ReasonUnavailable,
		v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonImporting, v1alpha1.ReasonWaitingForAddress, v1alpha1.ReasonInUse, v1alpha1.ReasonExporting,
	}, ready.Reason)
}

// finishStatus advances observedGeneration if the present generation is in effect. It also restores the time of
// each condition that ends the reconcile as it began it, so that nothing is written for that condition.
func finishStatus(stored, current Resource) {
	status, ready := current.GetManagedStatus(), current.GetCondition(xpv2.TypeReady)
	if ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == current.GetGeneration() && current.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionTrue {
		status.ObservedGeneration = current.GetGeneration()
	}
	for i, now := range status.Conditions {
		if was := stored.GetCondition(now.Type); was.Status == now.Status && was.Reason == now.Reason {
			status.Conditions[i].LastTransitionTime = was.LastTransitionTime
		}
	}
}

// RestartRequired is the condition that lists the fields waiting for a restart, or says that none is.
func RestartRequired(fields []string, remedy string) xpv2.Condition {
	if len(fields) == 0 {
		return xpv2.Condition{Type: v1alpha1.TypeRestartRequired, Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonNoChangesPending}
	}
	return xpv2.Condition{
		Type: v1alpha1.TypeRestartRequired, Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonChangesPending,
		Message: "waiting for a restart: " + strings.Join(fields, ", ") + "; " + remedy,
	}
}

func conditionOf(state *notready.State) xpv2.Condition {
	return xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: state.Reason, Message: state.Message}
}

func setCondition(r Resource, condition xpv2.Condition) {
	if condition == unchanged {
		return
	}
	condition.ObservedGeneration, condition.LastTransitionTime = r.GetGeneration(), metav1.Now()
	if len(condition.Message) > maxMessage {
		condition.Message = strings.ToValidUTF8(condition.Message[:maxMessage], "") + "…"
	}
	r.SetConditions(condition)
}
