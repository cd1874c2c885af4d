package v1alpha1

import (
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Quiesce says whether a running guest's file systems are frozen for the instant of a snapshot.
// +kubebuilder:validation:Enum=IfPossible;Required;Never
type Quiesce string

// The values of Quiesce.
const (
	QuiesceIfPossible Quiesce = "IfPossible"
	QuiesceRequired   Quiesce = "Required"
	QuiesceNever      Quiesce = "Never"
)

// Consistency is the state in which a snapshot has a machine's disks.
type Consistency string

// The values of Consistency.
const (
	// ConsistencyFileSystem means that the guest's file systems were frozen.
	ConsistencyFileSystem Consistency = "FileSystem"
	// ConsistencyCrash means that the disks are as after a power cut.
	ConsistencyCrash Consistency = "Crash"
	// ConsistencyStopped means that the machine was off.
	ConsistencyStopped Consistency = "Stopped"
)

// Reasons for which a Snapshot is not Ready.
const (
	// ReasonExporting means that the copy is complete, and on its way to the export's store.
	ReasonExporting xpv2.ConditionReason = "Exporting"
	// ReasonSnapshotFailed means that the last attempt left no copy.
	ReasonSnapshotFailed xpv2.ConditionReason = "SnapshotFailed"
	// ReasonGuestFrozen means that the guest may still be frozen, and cannot be thawed yet.
	ReasonGuestFrozen xpv2.ConditionReason = "GuestFrozen"
	// ReasonExportFailed means that the export could not be written, read or deleted.
	ReasonExportFailed xpv2.ConditionReason = "ExportFailed"
)

// SnapshotDiskName is the name of a disk in its Domain's spec, or else its device name, such as vda.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
type SnapshotDiskName string

// SnapshotParameters describe a snapshot.
// +kubebuilder:validation:XValidation:rule="has(self.domainRef) != has(self.domain)",message="name the machine with exactly one of domainRef and domain"
type SnapshotParameters struct {
	// DomainRef names the Domain whose disks are copied. Immutable.
	// +optional
	DomainRef *Reference `json:"domainRef,omitempty"`

	// Domain is the libvirt name of the machine whose disks are copied. Immutable.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Domain string `json:"domain,omitempty"`

	// Disks are the disks to copy, by their names in the Domain or by their device names. The default is every writable disk. Immutable.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Disks []SnapshotDiskName `json:"disks,omitempty"`

	// Pool is the libvirt name of the pool that gets the copies. It must hold files. The default is each disk's own. Immutable.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Pool string `json:"pool,omitempty"`

	// Quiesce says whether the guest's agent freezes its file systems first: IfPossible, Required or Never. Immutable.
	// +optional
	// +kubebuilder:default=IfPossible
	Quiesce Quiesce `json:"quiesce,omitempty"`

	// Export sends the copies to S3 or an OCI registry. It may be added later. If it is dropped, what was exported stays.
	// +optional
	Export *SnapshotExport `json:"export,omitempty"`
}

// SnapshotExport is where a snapshot is stored away from its host.
// +kubebuilder:validation:XValidation:rule="!self.url.startsWith('s3:') || has(self.credentialsSecretRef)",message="an s3:// URL needs credentialsSecretRef, whose Secret names the server"
type SnapshotExport struct {
	// URL is s3://BUCKET/FOLDER or oci://REGISTRY/REPOSITORY. Each snapshot gets a folder or tags of its own there. A change exports the snapshot again, and leaves the earlier export.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(s3://[A-Za-z0-9._-]+(/[A-Za-z0-9._-]+)*|oci://[^/@?#[:space:]]+(/[a-z0-9._-]+)+)/?$')",message="write the URL like s3://bucket/folder or oci://registry.example/repository, with no login or tag"
	URL string `json:"url"`

	// CredentialsSecretRef names a Secret with the keys that a Volume's source takes.
	// +optional
	CredentialsSecretRef *Reference `json:"credentialsSecretRef,omitempty"`

	// KeepLocal keeps the copies on the host once they are exported.
	// +optional
	// +kubebuilder:default=true
	KeepLocal *bool `json:"keepLocal,omitempty"`
}

// SourceOf gives the image that the export has of one disk of the Snapshot with that external name.
func (e SnapshotExport) SourceOf(snapshot, disk string) ImageSource {
	base := strings.TrimSuffix(e.URL, "/")
	if strings.HasPrefix(base, "oci:") {
		return ImageSource{URL: base + ":" + snapshot + "." + disk, CredentialsSecretRef: e.CredentialsSecretRef}
	}
	folder := base + "/" + snapshot + "/"
	return ImageSource{URL: folder + disk + ".qcow2", ChecksumURL: folder + "SHA256SUMS", CredentialsSecretRef: e.CredentialsSecretRef}
}

// SnapshotObservation is a snapshot as its host records it.
type SnapshotObservation struct {
	// Host is the provider config of the snapshot's host.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// Domain is the libvirt name of the machine.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Domain string `json:"domain,omitempty"`

	// TakenAt is the instant that the copies show. It is set once they are complete, and never changes.
	// +optional
	TakenAt *metav1.Time `json:"takenAt,omitempty"`

	// Consistency is FileSystem if the guest's file systems were frozen, Stopped if the machine was off, and else Crash.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Consistency Consistency `json:"consistency,omitempty"`

	// Disks are the copies.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Disks []SnapshotDisk `json:"disks,omitempty"`
}

// SnapshotDisk is the copy of one disk, in qcow2.
type SnapshotDisk struct {
	// Name is the disk's name in its Domain, or else its device name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Pool is the libvirt name of the copy's pool. It is empty once only the export is kept.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Pool string `json:"pool,omitempty"`

	// Volume is the libvirt name of the copy. It is empty once only the export is kept.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Volume string `json:"volume,omitempty"`

	// Capacity is the size that a guest sees.
	// +kubebuilder:validation:MaxLength=32
	Capacity string `json:"capacity"`

	// URL is where the export has the copy, as a Volume's source.url takes it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	URL string `json:"url,omitempty"`

	// Checksum is that of the exported copy, as a Volume's source.checksum takes it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Checksum string `json:"checksum,omitempty"`
}

// SnapshotSpec is the desired state of a Snapshot.
// +kubebuilder:validation:XValidation:rule="!('Create' in self.managementPolicies) || 'Update' in self.managementPolicies",message="managementPolicies with Create need Update too: write [Observe, Create, Update]"
type SnapshotSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider describes the snapshot.
	ForProvider SnapshotParameters `json:"forProvider"`
}

// SnapshotStatus is the observed state of a Snapshot.
type SnapshotStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`
	Binding                    `json:",inline"`

	// AtProvider is the snapshot as its host records it.
	// +optional
	AtProvider SnapshotObservation `json:"atProvider,omitempty"`
}

// A Snapshot is a full copy of a machine's disks at one instant. It is taken once, and outlives the machine.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,libvirt}
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.spec.providerConfigRef == oldSelf.spec.providerConfigRef || (oldSelf.spec.providerConfigRef.kind == 'ClusterProviderConfig' && self.spec.providerConfigRef.kind == 'HostGroup')",message="providerConfigRef is immutable, except from a ClusterProviderConfig to a HostGroup that lists it: an object cannot move to another host; create a new resource there"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.forProvider.domainRef) ? has(oldSelf.spec.forProvider.domainRef) && self.spec.forProvider.domainRef == oldSelf.spec.forProvider.domainRef : !has(oldSelf.spec.forProvider.domainRef)) && (has(self.spec.forProvider.domain) ? has(oldSelf.spec.forProvider.domain) && self.spec.forProvider.domain == oldSelf.spec.forProvider.domain : !has(oldSelf.spec.forProvider.domain)) && (has(self.spec.forProvider.disks) ? has(oldSelf.spec.forProvider.disks) && self.spec.forProvider.disks == oldSelf.spec.forProvider.disks : !has(oldSelf.spec.forProvider.disks)) && (has(self.spec.forProvider.pool) ? has(oldSelf.spec.forProvider.pool) && self.spec.forProvider.pool == oldSelf.spec.forProvider.pool : !has(oldSelf.spec.forProvider.pool)) && self.spec.forProvider.quiesce == oldSelf.spec.forProvider.quiesce",message="the machine, disks, pool and quiesce are immutable, as a snapshot is taken once: create a new Snapshot"
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="HOST",type="string",JSONPath=".status.atProvider.host"
// +kubebuilder:printcolumn:name="DOMAIN",type="string",JSONPath=".status.atProvider.domain"
// +kubebuilder:printcolumn:name="TAKEN",type="string",JSONPath=".status.atProvider.takenAt"
// +kubebuilder:printcolumn:name="CONSISTENCY",type="string",JSONPath=".status.atProvider.consistency"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type Snapshot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec SnapshotSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status SnapshotStatus `json:"status,omitempty"`
}

// GetBinding returns what ties the resource to its object.
func (s *Snapshot) GetBinding() *Binding { return &s.Status.Binding }

// SnapshotList is a list of Snapshots.
// +kubebuilder:object:root=true
type SnapshotList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	// Items are the Snapshots.
	Items []Snapshot `json:"items"`
}

// SnapshotGroupVersionKind identifies the Snapshot kind.
var SnapshotGroupVersionKind = SchemeGroupVersion.WithKind("Snapshot")

func init() { register(&Snapshot{}, &SnapshotList{}) }
