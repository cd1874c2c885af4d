package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// The provider's messages are written for the platform team, and name hosts, paths and other teams' machines.
// So none is passed on. A claim's message is built from the reason, from the resource's status, and from the field
// that the provider's message begins with.

// explain says in the claim's words what one of its resources waits for.
func (m machine) explain(key Key, cause xpv2.Condition) *Condition {
	var message string
	switch {
	case cause.Reason == v1alpha1.ReasonQuotaExceeded:
		message = m.explainQuota(key, cause.Message)
	case cause.Reason == v1alpha1.ReasonUnschedulable:
		message = m.explainUnschedulable(key, cause.Message)
	case key.IsSnapshot():
		message = m.explainSnapshot(key, cause)
	case key == KeyMachine:
		message = m.explainMachine(cause)
	case !m.awaitsMachine(key):
		message = m.explainDisk(key, cause)
	}
	return &Condition{Reason: cause.Reason, Message: cmp.Or(message, explainReason(key, m.observed.state(key).Name, cause.Reason))}
}

// explainReason is the message for a reason that means the same for every claim.
func explainReason(key Key, name string, reason xpv2.ConditionReason) string {
	what := "the provider cannot go on with it"
	switch reason {
	case v1alpha1.ReasonHostUnreachable:
		what = "its host does not answer"
	case v1alpha1.ReasonPoolUnresponsive:
		what = "its storage does not answer"
	case v1alpha1.ReasonWaitingForDependency:
		what = "it waits for the platform's host, storage or network"
	case v1alpha1.ReasonImporting:
		what = "it is being written"
	case v1alpha1.ReasonInUse:
		what = "something on its host still uses it"
	case v1alpha1.ReasonConflict:
		what = "something else on its host has its name"
	case v1alpha1.ReasonLost:
		what = "it is missing from its host"
	case xpv2.ReasonCreating:
		what = "it is being made"
	case xpv2.ReasonDeleting:
		what = "it is being deleted"
	case xpv2.ReasonReconcilePaused:
		what = "the platform team has paused it"
	}
	return fmt.Sprintf("%s: %s; if that lasts, %s", key.title(), what, askAbout(key, name))
}

// askAbout names the resource that has the details.
func askAbout(key Key, name string) string {
	kind := v1alpha1.VolumeGroupVersionKind.Kind
	if key == KeyMachine {
		kind = v1alpha1.DomainGroupVersionKind.Kind
	} else if key.IsSnapshot() {
		kind = v1alpha1.SnapshotGroupVersionKind.Kind
	}
	return "ask the platform team about " + kind + " " + name
}

func isAbout(cause xpv2.Condition, field string) bool {
	return strings.HasPrefix(cause.Message, field)
}

// imageSize finds the size of an image in the provider's message about a smaller capacity.
var imageSize = regexp.MustCompile(`^capacity \S+ is less than the (\d+[KMGTP]?i?) `)

// explainDisk is empty if the reason says all that is known.
func (m machine) explainDisk(key Key, cause xpv2.Condition) string {
	volume, made := m.observed.Volumes[key], m.observed.state(key).made
	field, wanted, actual := key.sizeField(), volume.Spec.ForProvider.Capacity, m.sizeOnHost(key)
	invalid, ask := cause.Reason == v1alpha1.ReasonInvalid, askAbout(key, volume.Name)
	unanswered := cause.Reason == v1alpha1.ReasonHostUnreachable || cause.Reason == v1alpha1.ReasonPoolUnresponsive
	restoring := m.explainRestore(key, cause, ask)
	switch tooSmall := imageSize.FindStringSubmatch(cause.Message); {
	case unanswered || cause.Reason == v1alpha1.ReasonConflict || cause.Reason == xpv2.ReasonReconcilePaused:
		return ""
	case restoring != "":
		return restoring
	case tooSmall != nil:
		return fmt.Sprintf("%s: %s is less than the %s of image %q; raise it, or leave it out", field, wanted, tooSmall[1], m.spec.Image)
	case invalid && wanted.less(actual):
		return fmt.Sprintf("%s: the disk has %s, and cannot shrink to %s; raise it to %[2]s or more", field, actual, wanted)
	case made && actual.less(wanted):
		return fmt.Sprintf("%s: the disk cannot grow to %s; set it back to %s, or %s", field, wanted, actual, ask)
	case isAbout(cause, "backingStore") || isAbout(cause, "cloneFrom"):
		return m.explainImage(ask)
	case made || cause.Reason == v1alpha1.ReasonImporting:
		return ""
	case wanted != "":
		return fmt.Sprintf("%s: location %q cannot make it at present; check that %s: %s is meant, or %s", key.title(), m.spec.Location, field, wanted, ask)
	default:
		return fmt.Sprintf("%s: location %q cannot make it at present; %s", key.title(), m.spec.Location, ask)
	}
}

func (m machine) explainImage(ask string) string {
	return fmt.Sprintf("root disk: image %q is not available at location %q yet; choose another image, or %s", m.spec.Image, m.spec.Location, ask)
}

// aboutImage matches the message of a Domain that cannot be placed for lack of its root disk's base.
var aboutImage = regexp.MustCompile(`^disks\[root\].*: (backingStore|cloneFrom): `)

// explainMachine is empty if the reason says all that is known.
func (m machine) explainMachine(cause xpv2.Condition) string {
	spec, ask := m.spec, askAbout(KeyMachine, m.observed.Domain.Name)
	switch reason := cause.Reason; {
	case reason == v1alpha1.ReasonWaitingForAddress || isAbout(cause, "interfaces["):
		return m.explainInterface(cause, ask)
	case isAbout(cause, "cloudInit.userData") && spec.UserDataFrom.IsSet() && m.claim.IsInstance():
		return "userDataFrom: " + spec.UserDataFrom.Missing()
	case isAbout(cause, "cloudInit.userData") && spec.UserDataFrom.IsSet():
		return "userDataFrom: it is being passed to the machine; if that lasts, " + ask
	case m.claim.IsInstance() && (isAbout(cause, "consoleLog.secretName") || (reason == v1alpha1.ReasonSecretNotWritten && strings.Contains(cause.Message, "console log"))):
		return "consoleLogSecretName: the Secret is another's, or cannot be written; delete it, or choose another name"
	case isAbout(cause, "consoleLog"):
		return "consoleLogSecretName: the log cannot be kept at present; leave the field out, or " + ask
	case isAbout(cause, "disks") && spec.RestoreFrom != nil:
		return "machine: it waits for its restored disks; if that lasts, " + ask
	case aboutImage.MatchString(cause.Message):
		return m.explainImage(ask)
	case isAbout(cause, "disks"):
		return "machine: it waits for its disks; if that lasts, " + ask
	case isAbout(cause, "cloudInit"):
		return fmt.Sprintf("machine: location %q has no storage for its userData; check the catalogue's seedPool, or %s", spec.Location, ask)
	case m.claim.IsInstance() && (isAbout(cause, "writeConnectionSecretToRef") || reason == v1alpha1.ReasonSecretNotWritten):
		return "writeConnectionSecretToRef: the Secret is another's, or cannot be written; delete it, or choose another name"
	case reason == v1alpha1.ReasonStartFailed:
		return fmt.Sprintf("machine: its host could not start it; check that cpus: %d and memory: %s are meant, or %s", spec.CPUs, spec.Memory, ask)
	case reason == v1alpha1.ReasonInvalid:
		return fmt.Sprintf("machine: its host refuses it; check that cpus: %d and memory: %s are meant, or %s", spec.CPUs, spec.Memory, ask)
	case reason == xpv2.ReasonUnavailable:
		return explainPower(m.observed.Domain.Status.AtProvider.State, ask)
	default:
		return ""
	}
}

func explainPower(state v1alpha1.DomainState, ask string) string {
	switch state {
	case v1alpha1.DomainStopping:
		return "machine: it was asked to shut down, and is forced off after two minutes"
	case v1alpha1.DomainPaused:
		return "machine: it is paused, as when its storage is full; if that lasts, " + ask
	default:
		return "machine: it is being started, stopped or changed; if that lasts, " + ask
	}
}

// explainDeleting is about a resource that is being deleted although the claim has it. It is made again once it is gone.
func (m machine) explainDeleting(key Key) *Condition {
	s := m.observed.state(key)
	if _, isData := key.dataDisk(); isData && m.observed.Domain != nil && m.observed.Domain.lists(key) {
		return because(xpv2.ReasonDeleting, "%s: it is being deleted, and the machine still has it; set its reclaimPolicy to Retain to keep it, or take it from the list", key.title())
	}
	if !s.made {
		return inProgress(key, s)
	}
	return new(Deleting(key, s.Name, s.ready.Reason))
}

// Deleting says what the deletion of a composed resource waits for, given the reason of its Ready condition.
func Deleting(key Key, name string, reason xpv2.ConditionReason) Condition {
	beforeDeletion := []xpv2.ConditionReason{"", xpv2.ReasonAvailable, xpv2.ReasonCreating, v1alpha1.ReasonUnschedulable, v1alpha1.ReasonQuotaExceeded}
	if slices.Contains(beforeDeletion, reason) {
		reason = xpv2.ReasonDeleting
	}
	return Condition{Reason: reason, Message: explainReason(key, name, reason)}
}
