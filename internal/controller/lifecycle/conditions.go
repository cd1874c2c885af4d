package lifecycle

import (
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// maxMessage keeps QEMU's longer complaints from bloating status.
const maxMessage = 4096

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

func conditionOf(n *notready.State) xpv2.Condition {
	return xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: n.Reason, Message: n.Message}
}

// progressReasons are the reasons for not being Ready that are part of ordinary work, and pass without anybody's help.
var progressReasons = []xpv2.ConditionReason{
	xpv2.ReasonCreating, xpv2.ReasonDeleting, xpv2.ReasonUnavailable,
	v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonImporting, v1alpha1.ReasonWaitingForAddress, v1alpha1.ReasonInUse,
}

// isFailure says whether a Ready condition reports something that needs a person. Synced is then false, and a warning is recorded.
func isFailure(ready xpv2.Condition) bool {
	return ready.Status == corev1.ConditionFalse && !slices.Contains(progressReasons, ready.Reason)
}

// isInEffect says whether the conditions show the resource's present generation to be carried out.
func isInEffect(r Resource) bool {
	ready := r.GetCondition(xpv2.TypeReady)
	return ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == r.GetGeneration() &&
		r.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionTrue
}

func setCondition(r Resource, condition xpv2.Condition) {
	condition.ObservedGeneration = r.GetGeneration()
	condition.LastTransitionTime = metav1.Now()
	if len(condition.Message) > maxMessage {
		condition.Message = strings.ToValidUTF8(condition.Message[:maxMessage], "") + "…"
	}
	r.SetConditions(condition)
}

// keepTransitionTimes undoes the clock on conditions that end a reconcile as they began it, so that nothing is written for them.
func keepTransitionTimes(stored, current Resource) {
	conditions := current.GetManagedStatus().Conditions
	for i, now := range conditions {
		if was := stored.GetCondition(now.Type); was.Status == now.Status && was.Reason == now.Reason {
			conditions[i].LastTransitionTime = was.LastTransitionTime
		}
	}
}
