package v1alpha1

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReasonStorageMissing says that a pool's folder is gone, or is the empty mount point of its storage.
const ReasonStorageMissing xpv2.ConditionReason = "StorageMissing"

// AnnotationStorageReplaced tells a Pool that is StorageMissing to accept its folder as it is, and to create the folder if it is gone. Each new value acts once.
const AnnotationStorageReplaced = Group + "/storage-replaced"

// PoolType is libvirt's name for a storage backend.
// +kubebuilder:validation:Enum=dir;fs;netfs;logical;disk;zfs;iscsi;rbd
type PoolType string

// The types of pool that a Pool can define.
const (
	PoolDir     PoolType = "dir"
	PoolFS      PoolType = "fs"
	PoolNetFS   PoolType = "netfs"
	PoolLogical PoolType = "logical"
	PoolDisk    PoolType = "disk"
	PoolZFS     PoolType = "zfs"
	PoolISCSI   PoolType = "iscsi"
	PoolRBD     PoolType = "rbd"
)

// PoolParameters describe a storage pool.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.type) || (has(self.type) && self.type == oldSelf.type)",message="type is immutable: create another Pool and clone the volumes into it"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.path) || (has(self.path) && self.path == oldSelf.path)",message="path is immutable, as volumes would not move with it: create another Pool"
// +kubebuilder:validation:XValidation:rule="!has(self.source) || (has(self.type) && self.type != 'dir')",message="a dir pool has no source: write path, or set type to fs, netfs, logical, disk, zfs, iscsi or rbd"
// +kubebuilder:validation:XValidation:rule="!has(self.permissions) || !has(self.type) || self.type == 'dir'",message="only a dir pool takes permissions: set them on the file system itself, or on each Volume"
// +kubebuilder:validation:XValidation:rule="!has(self.path) || !has(self.type) || !(self.type in ['zfs', 'rbd'])",message="zfs and rbd pools have no path: write source.name"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || !(self.type in ['fs', 'disk']) || (has(self.source) && has(self.source.devices) && size(self.source.devices) == 1)",message="fs and disk pools need one device: write source: {devices: [/dev/sdb]}"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'netfs' || (has(self.source) && has(self.source.dir) && has(self.source.hosts) && size(self.source.hosts) == 1)",message="a netfs pool needs one host and a folder: write source: {hosts: [{name: nfs.example}], dir: /export}"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'iscsi' || (has(self.source) && has(self.source.devices) && size(self.source.devices) == 1 && has(self.source.hosts) && size(self.source.hosts) == 1)",message="an iscsi pool needs one host and one target: write source: {hosts: [{name: san.example}], devices: [iqn.2024-01.example:disks]}"
// +kubebuilder:validation:XValidation:rule="!has(self.type) || self.type != 'rbd' || (has(self.source) && has(self.source.name) && has(self.source.hosts) && size(self.source.hosts) > 0)",message="an rbd pool needs monitors and a Ceph pool: write source: {hosts: [{name: mon.example}], name: rbd}"
// +kubebuilder:validation:XValidation:rule="!has(self.source) || !has(self.source.auth) || (has(self.type) && self.type in ['iscsi', 'rbd'])",message="only iscsi and rbd pools log in: drop source.auth"
type PoolParameters struct {
	// Type is the storage backend. The default is dir; an adopted pool keeps its type.
	// +optional
	Type PoolType `json:"type,omitempty"`

	// Path is the pool's folder or mount point, by default /var/lib/libvirt/images/NAME. For block pools it is the folder of their device nodes.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^/[^[:cntrl:]]+$')",message="write an absolute path on one line, such as /var/lib/libvirt/images/team-a"
	Path string `json:"path,omitempty"`

	// Source is the storage behind the pool. It must exist already, because the provider never formats a device.
	// +optional
	Source *PoolSource `json:"source,omitempty"`

	// Permissions are the mode, owner and group of a dir pool's folder.
	// +optional
	Permissions *Permissions `json:"permissions,omitempty"`

	// Autostart starts the pool when the host boots. The default is true; an adopted pool keeps its setting.
	// +optional
	Autostart *bool `json:"autostart,omitempty"`

	// Shared says that other hosts use the same storage. The provider then asks those hosts too before it deletes or grows a volume. The default is true for netfs, rbd and iscsi.
	// +optional
	Shared *bool `json:"shared,omitempty"`

	// XMLPatches change the pool's XML, in order. Use them for settings that have no field.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	XMLPatches []XMLPatch `json:"xmlPatches,omitempty"`
}

// IsShared says whether other hosts see the pool's storage. Pool.IsShared also knows the type of an adopted or observed pool.
func (p PoolParameters) IsShared() bool {
	if p.Shared != nil {
		return *p.Shared
	}
	return p.Type == PoolNetFS || p.Type == PoolRBD || p.Type == PoolISCSI
}

// PoolSource is the storage behind a pool.
type PoolSource struct {
	// Devices are block devices on the host or, for iscsi, the target's IQN.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^[^-[:cntrl:]][^[:cntrl:]]*$`
	Devices []string `json:"devices,omitempty"`

	// Hosts are the file server, the iSCSI portal or the Ceph monitors.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Hosts []PoolHost `json:"hosts,omitempty"`

	// Dir is the folder that a file server exports.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[^-[:cntrl:]][^[:cntrl:]]*$`
	Dir string `json:"dir,omitempty"`

	// Name is the volume group, ZFS pool or Ceph pool. For logical and zfs it defaults to the pool's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^-[:cntrl:]][^[:cntrl:]]*$`
	Name string `json:"name,omitempty"`

	// Format is the file system (ext4, xfs), the protocol (nfs, cifs, glusterfs) or the partition table (dos, gpt).
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z0-9+]+$`
	Format string `json:"format,omitempty"`

	// Auth is the login to an iSCSI target (CHAP) or a Ceph cluster.
	// +optional
	Auth *PoolAuth `json:"auth,omitempty"`
}

// PoolHost is a storage server.
type PoolHost struct {
	// Name is the server's host name or address.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9:][A-Za-z0-9:._-]*$`
	Name string `json:"name"`

	// Port is the server's port. The default is the protocol's usual one.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// PoolAuth is a login to a storage server.
type PoolAuth struct {
	// Username is the CHAP user, or the Ceph user without "client.".
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^-[:cntrl:]][^[:cntrl:]]*$`
	Username string `json:"username"`

	// PasswordSecretRef holds the CHAP password, or the Ceph key as "ceph auth get-key" prints it.
	PasswordSecretRef KeyReference `json:"passwordSecretRef"`
}

// PoolObservation is a pool as the host reports it.
type PoolObservation struct {
	// Host is the provider config of the host that these figures are from.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// UUID is the pool's UUID in libvirt.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	UUID string `json:"uuid,omitempty"`

	// Type is the storage backend.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Type string `json:"type,omitempty"`

	// State is Active or Inactive.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	State string `json:"state,omitempty"`

	// Path is where the pool's volumes appear on the host.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path,omitempty"`

	// Autostart says whether the pool starts when the host boots.
	// +optional
	Autostart *bool `json:"autostart,omitempty"`

	// Capacity is the size of the storage, as libvirt last measured it.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Capacity string `json:"capacity,omitempty"`

	// Allocation is how much of the storage is used.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Allocation string `json:"allocation,omitempty"`

	// Available is how much of the storage is free.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Available string `json:"available,omitempty"`
}

// PoolSpec is the desired state of a Pool.
// +kubebuilder:validation:XValidation:rule="self.providerConfigRef == oldSelf.providerConfigRef || (oldSelf.providerConfigRef.kind == 'ClusterProviderConfig' && self.providerConfigRef.kind == 'HostGroup')",message="providerConfigRef is immutable, except from a ClusterProviderConfig to a HostGroup that lists it: an object cannot move to another host; create a new resource there"
// +kubebuilder:validation:XValidation:rule="!('Create' in self.managementPolicies) || 'Update' in self.managementPolicies",message="managementPolicies with Create need Update too: write [Observe, Create, Update]"
type PoolSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider describes the pool.
	ForProvider PoolParameters `json:"forProvider"`
}

// PoolStatus is the observed state of a Pool.
type PoolStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`
	Binding                    `json:",inline"`

	// AtProvider is the pool as the host reports it.
	// +optional
	AtProvider PoolObservation `json:"atProvider,omitempty"`
}

// A Pool is a place on a libvirt host that holds volumes. Deleting it leaves the data.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,libvirt}
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="TYPE",type="string",JSONPath=".status.atProvider.type"
// +kubebuilder:printcolumn:name="CAPACITY",type="string",JSONPath=".status.atProvider.capacity"
// +kubebuilder:printcolumn:name="AVAILABLE",type="string",JSONPath=".status.atProvider.available"
// +kubebuilder:printcolumn:name="PATH",type="string",JSONPath=".status.atProvider.path",priority=1
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec PoolSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status PoolStatus `json:"status,omitempty"`
}

// GetBinding returns the part of status that ties the resource to its pool.
func (p *Pool) GetBinding() *Binding { return &p.Status.Binding }

// IsShared says whether other hosts see the pool's storage. If the spec names no type, the type that the host reports decides the default.
func (p *Pool) IsShared() bool {
	parameters := p.Spec.ForProvider
	parameters.Type = cmp.Or(parameters.Type, PoolType(p.Status.AtProvider.Type))
	return parameters.IsShared()
}

// PoolList is a list of Pools.
// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	// Items are the Pools.
	Items []Pool `json:"items"`
}

// PoolGroupVersionKind identifies the Pool kind.
var PoolGroupVersionKind = SchemeGroupVersion.WithKind("Pool")

func init() { register(&Pool{}, &PoolList{}) }
