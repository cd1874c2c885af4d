package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationDeleteSnapshots lets the snapshots of a Volume's RBD image be deleted with it, when set to "true".
const AnnotationDeleteSnapshots = Group + "/delete-snapshots"

// VolumeParameters describe a volume.
// +kubebuilder:validation:XValidation:rule="[has(self.poolRef), has(self.poolSelector), has(self.pool)].exists_one(x, x)",message="name the pool with exactly one of poolRef, poolSelector and pool"
// +kubebuilder:validation:XValidation:rule="size([has(self.source), has(self.backingStore), has(self.cloneFrom)].filter(x, x)) <= 1",message="write at most one of source, backingStore and cloneFrom"
// +kubebuilder:validation:XValidation:rule="!has(self.backingStore) || !has(self.format) || self.format == 'qcow2'",message="an overlay is always qcow2: drop format, or use cloneFrom for a full copy"
// +kubebuilder:validation:XValidation:rule="(has(self.poolRef) ? has(oldSelf.poolRef) && self.poolRef == oldSelf.poolRef : !has(oldSelf.poolRef)) && (has(self.poolSelector) ? has(oldSelf.poolSelector) && self.poolSelector == oldSelf.poolSelector : !has(oldSelf.poolSelector)) && (has(self.pool) ? has(oldSelf.pool) && self.pool == oldSelf.pool : !has(oldSelf.pool))",message="the pool is immutable: create a Volume in the other pool with cloneFrom"
// +kubebuilder:validation:XValidation:rule="(has(self.format) ? has(oldSelf.format) && self.format == oldSelf.format : !has(oldSelf.format))",message="format is immutable: create a Volume with cloneFrom and the other format"
// +kubebuilder:validation:XValidation:rule="(has(self.backingStore) ? has(oldSelf.backingStore) && self.backingStore == oldSelf.backingStore : !has(oldSelf.backingStore))",message="backingStore is immutable: create a new Volume on the new base"
// +kubebuilder:validation:XValidation:rule="(has(self.cloneFrom) ? has(oldSelf.cloneFrom) && self.cloneFrom == oldSelf.cloneFrom : !has(oldSelf.cloneFrom))",message="cloneFrom is immutable: create a new Volume"
// +kubebuilder:validation:XValidation:rule="has(self.source) == has(oldSelf.source)",message="source cannot be added or removed, as a volume is filled only once: create a new Volume"
// +kubebuilder:validation:XValidation:rule="(has(self.permissions) ? has(oldSelf.permissions) && self.permissions == oldSelf.permissions : !has(oldSelf.permissions))",message="permissions are immutable, as libvirt sets them only at creation: change them on the host"
// +kubebuilder:validation:XValidation:rule="!has(self.replicated) || !self.replicated || has(self.source) || has(self.cloneFrom)",message="a replicated volume is never written to, so it needs content: write source or cloneFrom"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.replicated) || !oldSelf.replicated || (has(self.replicated) && self.replicated)",message="replicated cannot be turned off, as every host may have overlays of the volume: create a Volume with cloneFrom"
// +kubebuilder:validation:XValidation:rule="!has(self.backingStore) || !has(self.backingStore.snapshotRef)",message="a snapshot is never the base of an overlay: restore it with cloneFrom"
type VolumeParameters struct {
	// PoolRef names the Pool that holds the volume. Immutable.
	// +optional
	PoolRef *Reference `json:"poolRef,omitempty"`

	// PoolSelector picks the Pool that holds the volume. Immutable.
	// +optional
	PoolSelector *Selector `json:"poolSelector,omitempty"`

	// Pool is the libvirt name of the pool that holds the volume. Immutable.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Pool string `json:"pool,omitempty"`

	// Capacity is the size that a guest sees, such as 20Gi. It grows in place and never shrinks. It defaults to the size of the content.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity(string(self).endsWith('Ki') || string(self).endsWith('k') ? '1k' : '1M'))",message="capacity is in bytes unless it has a unit: write it like 20Gi"
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isGreaterThan(quantity('1Pi'))",message="capacity is at most 1Pi"
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity(string(oldSelf)))",message="capacity cannot be lowered, as shrinking destroys data: keep it, or create a smaller Volume"
	Capacity *resource.Quantity `json:"capacity,omitempty"`

	// Format defaults to that of content in raw or iso, else to qcow2 in a pool of files and to raw in any other. Content in another format is converted. Immutable.
	// +optional
	// +kubebuilder:validation:Enum=qcow2;raw;iso
	Format string `json:"format,omitempty"`

	// Source is an image to fill the volume with, once.
	// +optional
	Source *ImageSource `json:"source,omitempty"`

	// BackingStore makes the volume a copy-on-write overlay of another. Immutable.
	// +optional
	BackingStore *VolumeOrigin `json:"backingStore,omitempty"`

	// CloneFrom makes the volume a full, independent copy of another, or of a disk in a Snapshot. Immutable.
	// +optional
	CloneFrom *VolumeOrigin `json:"cloneFrom,omitempty"`

	// CloneIfNoOverlay makes a full copy of backingStore's volume where the pool has no overlays, as with LVM and Ceph.
	// +optional
	CloneIfNoOverlay bool `json:"cloneIfNoOverlay,omitempty"`

	// Replicated puts the volume on every host of its HostGroup, with the same bytes, or once in a shared pool. It can then never grow or be a writable disk.
	// +optional
	Replicated bool `json:"replicated,omitempty"`

	// Wipe overwrites the volume with zeros before it is deleted. It defaults to true for a volume that the provider makes in a logical or disk pool.
	// +optional
	Wipe *bool `json:"wipe,omitempty"`

	// Permissions are those that the volume is created with. The mode defaults to "0600". Immutable.
	// +optional
	Permissions *Permissions `json:"permissions,omitempty"`

	// XMLPatches change the volume's XML in order, at creation only.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	XMLPatches []XMLPatch `json:"xmlPatches,omitempty"`
}

// ImageSource is a disk image to import: qcow2, raw, ISO, vmdk, vhd, vhdx or vdi. It may be in a tar archive, OVA or Vagrant box, and compressed with gzip, bzip2, xz or zstd.
// +kubebuilder:validation:XValidation:rule="!has(self.checksum) || !has(self.checksumURL)",message="write at most one of checksum and checksumURL"
// +kubebuilder:validation:XValidation:rule="!has(self.member) || !has(self.verbatim) || !self.verbatim",message="verbatim stores the whole archive: drop member or verbatim"
// +kubebuilder:validation:XValidation:rule="(has(self.checksum) ? has(oldSelf.checksum) && self.checksum == oldSelf.checksum : !has(oldSelf.checksum))",message="source.checksum is immutable: a new image is a new Volume"
type ImageSource struct {
	// URL is http://, https://, s3://BUCKET/KEY, oci:// (a containerDisk) or file:// (under the provider's --image-dir). Changing it retries a failed import and never repeats a finished one.
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule="self.matches('^((https?|oci|s3)://[^/[:space:]]|file:///)[^[:cntrl:]]*$')",message="write a URL that starts with http://, https://, oci:// or file:///, or with s3://"
	URL string `json:"url"`

	// Checksum is sha256:HEX or sha512:HEX of the bytes as served; for a containerDisk, of the file in /disk. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^(sha256:[0-9a-fA-F]{64}|sha512:[0-9a-fA-F]{128})$')",message="write the checksum as sha256: and 64 hex digits, or sha512: and 128"
	Checksum string `json:"checksum,omitempty"`

	// ChecksumURL is where the image's checksum is published: a list such as SHA256SUMS, in GNU or BSD form, or a digest alone. Its signature is not checked.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule="self.matches('^((https?|s3)://[^/[:space:]]|file:///)[^[:cntrl:]]*$')",message="write a URL that starts with http://, https:// or file:///, or with s3://"
	ChecksumURL string `json:"checksumURL,omitempty"`

	// Member is the path of the disk inside a tar archive, OVA or Vagrant box. It defaults to the archive's only disk.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/|(^|/)[.][.](/|$)')",message="member is a path inside the archive, such as box.img: write it without a leading / and without .."
	Member string `json:"member,omitempty"`

	// Verbatim stores the bytes as they are served, as for an initrd. They are not unpacked or converted, and need not be a disk.
	// +optional
	Verbatim bool `json:"verbatim,omitempty"`

	// CredentialsSecretRef names a Secret with any of username and password, token, ca.crt and .dockerconfigjson; for s3://, with endpoint, region, accessKeyID, secretAccessKey and ca.crt.
	// +optional
	CredentialsSecretRef *Reference `json:"credentialsSecretRef,omitempty"`
}

// VolumeOrigin names the volume that another is made from.
// +kubebuilder:validation:XValidation:rule="[has(self.volumeRef), has(self.volumeSelector), has(self.volume), has(self.snapshotRef)].exists_one(x, x)",message="name the volume with exactly one of volumeRef, volumeSelector and volume, or in cloneFrom with snapshotRef alone"
type VolumeOrigin struct {
	// VolumeRef names a Volume.
	// +optional
	VolumeRef *Reference `json:"volumeRef,omitempty"`

	// VolumeSelector picks a Volume.
	// +optional
	VolumeSelector *Selector `json:"volumeSelector,omitempty"`

	// Volume names any volume on the host.
	// +optional
	Volume *VolumeName `json:"volume,omitempty"`

	// SnapshotRef names a disk of a Snapshot, which may be on any host. Only cloneFrom takes it.
	// +optional
	SnapshotRef *SnapshotReference `json:"snapshotRef,omitempty"`
}

// SnapshotReference names one disk of a Snapshot in the same namespace.
type SnapshotReference struct {
	// Name is the Snapshot's metadata.name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Disk is the disk's name in the Snapshot's status. It defaults to the Snapshot's only disk.
	// +optional
	Disk SnapshotDiskName `json:"disk,omitempty"`
}

// VolumeObservation is a volume as the host reports it.
type VolumeObservation struct {
	// Host is the provider config of the volume's host. For a replicated volume, it is the host that these figures are from.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// Pool is the libvirt name of the volume's pool.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Pool string `json:"pool,omitempty"`

	// Path is the volume's file or device on the host, or its name on the storage server.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path,omitempty"`

	// Format is the format in which domains are given the volume.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Format string `json:"format,omitempty"`

	// Capacity is the size that a guest sees.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Capacity string `json:"capacity,omitempty"`

	// Allocation is the space that the volume takes on the host.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Allocation string `json:"allocation,omitempty"`

	// BackingStore is the path of the volume that this one overlays.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	BackingStore string `json:"backingStore,omitempty"`

	// ContentID names the bytes that a replicated volume has on every host. Once it is set, the source is never read again.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	ContentID string `json:"contentID,omitempty"`

	// Progress is how far an import has come: a percentage or, when the server sends no length, the amount received.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Progress string `json:"progress,omitempty"`
}

// VolumeSpec is the desired state of a Volume.
// +kubebuilder:validation:XValidation:rule="self.providerConfigRef == oldSelf.providerConfigRef || (oldSelf.providerConfigRef.kind == 'ClusterProviderConfig' && self.providerConfigRef.kind == 'HostGroup')",message="providerConfigRef is immutable, except from a ClusterProviderConfig to a HostGroup that lists it: an object cannot move to another host; create a new resource there"
// +kubebuilder:validation:XValidation:rule="!('Create' in self.managementPolicies) || 'Update' in self.managementPolicies",message="managementPolicies with Create need Update too: write [Observe, Create, Update]"
type VolumeSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider describes the volume.
	ForProvider VolumeParameters `json:"forProvider"`
}

// VolumeStatus is the observed state of a Volume.
type VolumeStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`
	Binding                    `json:",inline"`

	// AtProvider is the volume as the host reports it.
	// +optional
	AtProvider VolumeObservation `json:"atProvider,omitempty"`
}

// A Volume is a disk in a libvirt pool: blank, imported, an overlay or a clone.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,libvirt}
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.atProvider) || !has(oldSelf.status.atProvider.contentID) || !has(self.spec.forProvider.capacity) || (has(oldSelf.spec.forProvider.capacity) && !quantity(string(self.spec.forProvider.capacity)).isGreaterThan(quantity(string(oldSelf.spec.forProvider.capacity))))",message="a replicated volume cannot grow, as its copies must stay alike: give its overlays the capacity, or create a new Volume"
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="HOST",type="string",JSONPath=".status.atProvider.host"
// +kubebuilder:printcolumn:name="POOL",type="string",JSONPath=".status.atProvider.pool"
// +kubebuilder:printcolumn:name="FORMAT",type="string",JSONPath=".status.atProvider.format"
// +kubebuilder:printcolumn:name="CAPACITY",type="string",JSONPath=".status.atProvider.capacity"
// +kubebuilder:printcolumn:name="PROGRESS",type="string",JSONPath=".status.atProvider.progress"
// +kubebuilder:printcolumn:name="PATH",type="string",JSONPath=".status.atProvider.path",priority=1
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type Volume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec VolumeSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status VolumeStatus `json:"status,omitempty"`
}

// GetBinding returns what ties the resource to its object.
func (v *Volume) GetBinding() *Binding { return &v.Status.Binding }

// VolumeList is a list of Volumes.
// +kubebuilder:object:root=true
type VolumeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	// Items are the Volumes.
	Items []Volume `json:"items"`
}

// VolumeGroupVersionKind identifies the Volume kind.
var VolumeGroupVersionKind = SchemeGroupVersion.WithKind("Volume")

func init() { register(&Volume{}, &VolumeList{}) }
