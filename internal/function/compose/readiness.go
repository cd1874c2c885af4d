package compose

import (
	"cmp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
)

// readiness lists the resources that the claim waits for, and gives its condition. That is a mistake in the claim if there is one,
// and else what the first of them waits for. Disks come first, since the machine waits for them,
// except for those that wait for the machine to get a host.
func (m machine) readiness(desired Desired) (unready []Key, condition Condition) {
	taskProblem, taskWait := m.waitsForTasks()
	first, last := combine(m.problem, taskProblem), cmp.Or(taskWait, m.available())
	check := func(key Key, annotations map[string]string) {
		switch wait := m.waitsFor(key, annotations[annotationDigest]); {
		case wait == nil:
		case m.awaitsMachine(key):
			unready, last = append(unready, key), wait
		default:
			unready, first = append(unready, key), cmp.Or(first, wait)
		}
	}
	for _, key := range m.wantedDisks() {
		if volume := desired.Volumes[key]; volume != nil {
			check(key, volume.Annotations)
		}
	}
	if desired.Domain != nil {
		check(KeyMachine, desired.Domain.Annotations)
	}
	for _, key := range sortedKeys(desired.Snapshots) {
		// One that has been taken may be on a host that the machine has left, so its trouble is only a warning.
		if m.takenAt(key) == nil {
			check(key, desired.Snapshots[key].Annotations)
		}
	}
	if m.switching() || m.runsOnOldDisks() {
		first = cmp.Or(first, m.explainSwitch())
	}
	if m.spec.Backups != nil {
		if wait := m.waitsForSchedule(desired.Schedule); wait != nil {
			unready, first = append(unready, KeyBackups), cmp.Or(first, wait)
		}
	}
	return unready, *cmp.Or(first, last)
}

// waitsFor is nil if a resource is Ready with the spec that has this digest.
func (m machine) waitsFor(key Key, digest string) *Condition {
	s := m.observed.state(key)
	applied := s.Annotations[annotationDigest] == digest
	switch {
	case s.deleting():
		return m.explainDeleting(key)
	case !applied && m.refused(key):
		return because(xpv2.ReasonReconcileError, "%s: the cluster refuses its settings; ask the platform team to read the events of %s %s", key.title(), m.claim.Kind, m.claim.Name)
	case applied && m.justJoined(s):
		return nil
	case !applied || !s.current():
		return inProgress(key, s)
	case s.ready.Status != corev1.ConditionTrue && s.ready.Message != "":
		return m.explain(key, s.ready)
	case s.synced.Status == corev1.ConditionFalse:
		return m.explain(key, s.synced)
	case s.ready.Status != corev1.ConditionTrue || s.ready.ObservedGeneration != s.Generation:
		return inProgress(key, s)
	default:
		return nil
	}
}

func inProgress(key Key, s state) *Condition {
	if !s.made || s.ready.Reason == xpv2.ReasonCreating {
		return because(xpv2.ReasonCreating, "%s: it is being made", key.title())
	}
	return because(ReasonUpdating, "%s: a change is being applied", key.title())
}

// refused says whether the API server refused a resource when Crossplane last applied it. Crossplane tells only the composite.
func (m machine) refused(key Key) bool {
	keys, found := strings.CutPrefix(m.claim.Status.GetCondition(xpv2.TypeSynced).Message, "Unsynced resources: ")
	return found && slices.Contains(strings.Fields(strings.ReplaceAll(keys, ",", "")), string(key))
}

// available is the condition of a Ready claim. Crossplane writes conditions after the composite's secret, and it takes
// a write to wake a VirtualMachine. With the addresses in the message, every change of them reaches its secret at once.
func (m machine) available() *Condition {
	message := "the machine is " + strings.ToLower(string(m.spec.PowerState))
	if m.observed.Addresses != "" {
		message += " at " + m.observed.Addresses
	}
	if fields := m.pendingChanges(); len(fields) > 0 {
		message += "; set a new restartToken to apply the change of " + strings.Join(fields, ", ")
	}
	return &Condition{Reason: xpv2.ReasonAvailable, Message: message + m.backupWarning()}
}
