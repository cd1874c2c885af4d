package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Snapshot is one that a claim lists. Only status has more than its name.
type Snapshot struct {
	Name        string               `json:"name"`
	TakenAt     *metav1.Time         `json:"takenAt,omitempty"`
	Consistency v1alpha1.Consistency `json:"consistency,omitempty"`
}

// Backups says when a machine is backed up.
type Backups struct {
	Schedule string `json:"schedule"`
	TimeZone string `json:"timeZone"`
	Keep     int32  `json:"keep"`
}

// Schedule is a composed SnapshotSchedule, without a status.
type Schedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec v1alpha1.SnapshotScheduleSpec `json:"spec"`
}

// store is what a location offers for snapshots and backups. It is read anew each time, so that a bucket or a Secret can be replaced.
type store struct {
	pool string
	// export leads to the tenant's own folder. It is nil unless the claim needs it, and the catalogue has it.
	export *v1alpha1.SnapshotExport
}

// exportURL is what a Snapshot accepts, and also a bare registry, since the tenant's folder follows.
var exportURL = regexp.MustCompile(`^(s3://[A-Za-z0-9._-]+(/[A-Za-z0-9._-]+)*|oci://[^/@?#\s]+(/[a-z0-9._-]+)*)/?$`)

// store reads as much of a location as the claim needs.
func (c *catalogue) store(claim Claim, observed Observed) (s store, problem *Condition) {
	spec := claim.Spec
	field, from := "backups", spec.RestoreFrom
	restoresBackup := from != nil && from.Backup != "" && !(machine{claim: claim, spec: spec}).wasRestored()
	if spec.Backups == nil {
		field = "restoreFrom"
	}
	if spec.Backups == nil && len(spec.Snapshots) == 0 && (from == nil || from.Backup == "") {
		return s, nil
	}
	location, unreadable := c.location(spec.Location)
	if unreadable != nil {
		// A machine outlives its catalogue, and so do its backups.
		if observed.Schedule != nil {
			template := observed.Schedule.Spec.Template.ForProvider
			return store{pool: template.Pool, export: template.Export}, nil
		}
		if spec.Backups == nil && !restoresBackup {
			return s, nil
		}
		return s, unreadable
	}
	var isText bool
	if s.pool, isText = location.optionalText("snapshotPool"); !isText {
		c.warn("%s.snapshotPool is not text in quotes, and is ignored", location.path)
	}
	if s.export, problem = c.export(location, claim, field); spec.Backups == nil && !restoresBackup {
		return s, nil
	}
	return s, problem
}

func (c *catalogue) export(location entry, claim Claim, field string) (*v1alpha1.SnapshotExport, *Condition) {
	backups, problem := location.child("backups")
	if problem != nil {
		return nil, problem
	}
	if len(backups.values) == 0 {
		return nil, because(v1alpha1.ReasonInvalid, "%s: location %q has no store for backups; ask the platform team to add backups to it in the catalogue", field, claim.Spec.Location)
	}
	url, _ := backups.text("url")
	ref, _ := backups.child("credentialsSecretRef")
	secret, _ := ref.text("name")
	if !exportURL.MatchString(url) || (secret == "" && (backups.has("credentialsSecretRef") || strings.HasPrefix(url, "s3:"))) {
		return nil, because(ReasonInvalidCatalogue, "the catalogue's %s must be like {url: s3://bucket, credentialsSecretRef: {name: s3}}: %s", backups.path, askToCorrect)
	}
	// A composite without a claim has no namespace. No namespace has a dot in its name.
	export := &v1alpha1.SnapshotExport{URL: strings.TrimSuffix(url, "/") + "/" + cmp.Or(claim.tenant(), "no.namespace"), KeepLocal: new(false)}
	if secret != "" {
		export.CredentialsSecretRef = &v1alpha1.Reference{Name: secret}
	}
	return export, nil
}

func (m machine) snapshotParameters() v1alpha1.SnapshotParameters {
	return v1alpha1.SnapshotParameters{DomainRef: &v1alpha1.Reference{Name: m.placement.Name}, Pool: m.store.pool}
}

// snapshots gives the listed ones, and one that has left the list while it is restored. They come once the machine's location is certain, or its disks need them.
func (m machine) snapshots() map[Key]*Resource[v1alpha1.SnapshotParameters] {
	snapshots := map[Key]*Resource[v1alpha1.SnapshotParameters]{}
	wanted := m.spec.Snapshots
	if from := m.spec.RestoreFrom; from != nil && m.takenAt(snapshotKey(from.Snapshot)) != nil && !m.wasRestored() {
		wanted = append(slices.Clone(wanted), Snapshot{Name: from.Snapshot})
	}
	for _, listed := range wanted {
		key, snapshot := snapshotKey(listed.Name), &Resource[v1alpha1.SnapshotParameters]{}
		snapshot.Spec.ForProvider = m.snapshotParameters()
		if observed := m.observed.Snapshots[key]; observed != nil {
			snapshot.Spec.ForProvider.Pool = observed.Spec.ForProvider.Pool
		} else if from := m.spec.RestoreFrom; !m.observed.state(KeyMachine).made && (from == nil || from.Snapshot != listed.Name) {
			continue
		}
		snapshot.seal(v1alpha1.SnapshotGroupVersionKind.Kind, m.nameOf(key), *m.placement, m.claim)
		snapshots[key] = snapshot
	}
	return snapshots
}

// schedule gives nil for a machine that has no backups. A mistake in the catalogue leaves the backups where they go.
func (m machine) schedule() *Schedule {
	wanted, observed, parameters := m.spec.Backups, m.observed.Schedule, m.snapshotParameters()
	if parameters.Export = m.store.export; parameters.Export == nil && observed != nil {
		parameters.Export = observed.Spec.Template.ForProvider.Export
	}
	if wanted == nil || parameters.Export == nil || (observed == nil && !m.observed.state(KeyMachine).made) {
		return nil
	}
	s := &Schedule{Spec: v1alpha1.SnapshotScheduleSpec{Schedule: wanted.Schedule, TimeZone: wanted.TimeZone, Keep: wanted.Keep}}
	s.Spec.Template.ProviderConfigReference, s.Spec.Template.ForProvider = m.placement.config(), parameters
	s.APIVersion, s.Kind = v1alpha1.SchemeGroupVersion.String(), v1alpha1.SnapshotScheduleGroupVersionKind.Kind
	s.Name, s.Namespace, s.Annotations = scheduleName(m.placement.Name, m.placement.Hostname), m.placement.Namespace, map[string]string{annotationDigest: digest(sortedJSON(s.Spec))[:16]}
	return s
}

// scheduleName is the Domain's name where that can be a label's value. Otherwise it ends in a digest that is too long for another team to match.
func scheduleName(name, hostname string) string {
	if name == hostname {
		return name
	}
	return hostname[:min(len(hostname), 30)] + "-" + digest(name)[:32]
}

func (m machine) takenAt(key Key) *metav1.Time {
	if observed := m.observed.Snapshots[key]; observed != nil && observed.DeletionTimestamp == nil {
		return observed.Status.AtProvider.TakenAt
	}
	return nil
}

func (m machine) snapshotStatus() (taken []Snapshot) {
	for _, listed := range m.spec.Snapshots {
		key := snapshotKey(listed.Name)
		if listed.TakenAt = m.takenAt(key); listed.TakenAt != nil {
			listed.Consistency = m.observed.Snapshots[key].Status.AtProvider.Consistency
			taken = append(taken, listed)
		}
	}
	return taken
}

// explainSnapshot is empty if the reason says all that is known.
func (m machine) explainSnapshot(key Key, cause xpv2.Condition) string {
	ask := askAbout(key, m.nameOf(key))
	switch {
	case strings.Contains(cause.Message, "the copies may take"):
		return fmt.Sprintf("%s: its storage has no room for it; remove another snapshot, or %s", key.title(), ask)
	case cause.Reason == v1alpha1.ReasonSnapshotFailed || cause.Reason == v1alpha1.ReasonGuestFrozen:
		return fmt.Sprintf("%s: it could not be taken, and is tried again; take it from the list, or %s", key.title(), ask)
	case cause.Reason == v1alpha1.ReasonLost:
		return fmt.Sprintf("%s: it is missing from its host, and is never taken again; take it from the list, or %s", key.title(), ask)
	case cause.Reason == v1alpha1.ReasonInvalid:
		return fmt.Sprintf("%s: location %q cannot store it; take it from the list, and ask the platform team for a snapshotPool in the catalogue", key.title(), m.spec.Location)
	}
	return ""
}

// waitsForSchedule is nil once the provider has accepted the schedule. A run that fails does not make the machine unready.
func (m machine) waitsForSchedule(desired *Schedule) *Condition {
	observed := m.observed.Schedule
	if desired == nil || observed == nil || observed.Annotations[annotationDigest] != desired.Annotations[annotationDigest] ||
		observed.GetCondition(xpv2.TypeReady).ObservedGeneration != observed.Generation {
		return because(ReasonUpdating, "backups: the schedule is being set up")
	}
	// This message is about the claim's own words, and names nothing of the platform's.
	if ready := observed.GetCondition(xpv2.TypeReady); ready.Reason == v1alpha1.ReasonInvalid {
		return because(ready.Reason, "backups.%s", ready.Message)
	}
	return nil
}

// backupWarning tells of snapshots and backups that are in trouble, for the message of a Ready claim.
func (m machine) backupWarning() (warning string) {
	for _, listed := range m.spec.Snapshots {
		if key := snapshotKey(listed.Name); m.takenAt(key) != nil && m.observed.state(key).ready.Status == corev1.ConditionFalse {
			warning += "; " + m.explain(key, m.observed.state(key).ready).Message
		}
	}
	if observed := m.observed.Schedule; m.spec.Backups != nil && observed != nil && observed.GetCondition(xpv2.TypeReady).Status == corev1.ConditionFalse {
		warning += "; its last backup is not good: ask the platform team about SnapshotSchedule " + observed.Name
	}
	return warning
}
