package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LabelSchedule names the SnapshotSchedule that made a Snapshot. A Snapshot without it is never pruned.
const LabelSchedule = Group + "/schedule"

// AnnotationScheduleUID tells that SnapshotSchedule from a later one of its name, which lists the Snapshot and never prunes it.
const AnnotationScheduleUID = Group + "/schedule-uid"

// SnapshotScheduleSpec says when Snapshots are made, and how many are kept.
// +kubebuilder:validation:XValidation:rule="!has(self.template.writeConnectionSecretToRef)",message="the Snapshots of a schedule cannot share one Secret: drop template.writeConnectionSecretToRef"
type SnapshotScheduleSpec struct {
	// Schedule has cron's five fields: minute, hour, day of the month, month and day of the week. It may also be @hourly, @daily, @weekly or @monthly.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^[[:space:]]*(@(hourly|daily|weekly|monthly)|[0-9*][^[:space:]]*([[:space:]]+[^[:space:]]+){4})[[:space:]]*$')",message="write the schedule as cron's five fields, such as \"0 2 * * *\" for 02:00 each day, or as @hourly, @daily, @weekly or @monthly"
	Schedule string `json:"schedule"`

	// TimeZone is that of the schedule, such as Europe/Berlin.
	// +optional
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// Keep is how many good Snapshots are kept. Older ones are deleted, with their exports.
	// +optional
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Keep int32 `json:"keep,omitempty"`

	// Suspend stops the schedule from making and deleting Snapshots.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Template is the spec of each new Snapshot.
	Template SnapshotSpec `json:"template"`
}

// SnapshotScheduleStatus is the observed state of a SnapshotSchedule.
type SnapshotScheduleStatus struct {
	xpv2.ConditionedStatus `json:",inline"`

	// LastRun is the time for which the last Snapshot was due.
	// +optional
	LastRun *metav1.Time `json:"lastRun,omitempty"`

	// NextRun is when the next Snapshot is due.
	// +optional
	NextRun *metav1.Time `json:"nextRun,omitempty"`

	// Snapshots are the good ones, newest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Snapshots []ScheduledSnapshot `json:"snapshots,omitempty"`
}

// ScheduledSnapshot is a good Snapshot of a schedule.
type ScheduledSnapshot struct {
	// Name is the Snapshot's.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// TakenAt is the instant that it shows.
	TakenAt metav1.Time `json:"takenAt"`
}

// A SnapshotSchedule makes Snapshots at set times, and deletes old ones. They stay when it is deleted.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,libvirt}
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label of the schedule's Snapshots: shorten it to 63 characters"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="SCHEDULE",type="string",JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="LAST-GOOD",type="date",JSONPath=".status.snapshots[0].takenAt"
// +kubebuilder:printcolumn:name="NEXT",type="string",JSONPath=".status.nextRun"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type SnapshotSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec SnapshotScheduleSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status SnapshotScheduleStatus `json:"status,omitempty"`
}

// GetCondition returns a condition of the schedule.
func (s *SnapshotSchedule) GetCondition(kind xpv2.ConditionType) xpv2.Condition {
	return s.Status.GetCondition(kind)
}

// SnapshotScheduleList is a list of SnapshotSchedules.
// +kubebuilder:object:root=true
type SnapshotScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	// Items are the SnapshotSchedules.
	Items []SnapshotSchedule `json:"items"`
}

// SnapshotScheduleGroupVersionKind identifies the SnapshotSchedule kind.
var SnapshotScheduleGroupVersionKind = SchemeGroupVersion.WithKind("SnapshotSchedule")

func init() { register(&SnapshotSchedule{}, &SnapshotScheduleList{}) }
