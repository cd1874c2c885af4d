package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HostGroupGroupVersionKind identifies the HostGroup kind.
var HostGroupGroupVersionKind = SchemeGroupVersion.WithKind("HostGroup")

func init() { register(&HostGroup{}, &HostGroupList{}) }

// LabelTenant names the tenant whose quota and spread groups a resource counts toward. Without it, the tenant is the namespace.
const LabelTenant = Group + "/tenant"

// AnyTenant is the tenant of the quota that each tenant has who is not listed.
const AnyTenant = "*"

// HostName is the name of a ClusterProviderConfig.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="write the metadata.name of a ClusterProviderConfig, such as kvm1"
type HostName string

// HostGroupSpec lists the hosts of a group, and says how full they may get.
type HostGroupSpec struct {
	// Hosts are ClusterProviderConfigs with one ownerID. Each one's allowedNamespaces still holds.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	Hosts []HostName `json:"hosts"`

	// Overcommit is how many times over a host's room may be given out.
	// +optional
	// +kubebuilder:default={}
	Overcommit Overcommit `json:"overcommit,omitzero"`

	// CPUModel is the CPU, such as EPYC-Rome, of each new domain that has the hosts' architecture and names no CPU of its own.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	CPUModel string `json:"cpuModel,omitempty"`

	// Quotas limit what each tenant may have on the group. A tenant without one has no limit.
	// +optional
	// +listType=map
	// +listMapKey=tenant
	// +kubebuilder:validation:MaxItems=1024
	Quotas []Quota `json:"quotas,omitempty"`
}

// Overcommit has a factor for each thing that a host gives out. A factor of 1 gives out no more than there is.
type Overcommit struct {
	// CPU is the number of vCPUs for each of a host's CPUs.
	// +optional
	// +kubebuilder:default="4"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && quantity(string(self)).isGreaterThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1000'))",message="write a factor above 0 and up to 1000, such as \"1.5\""
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is the factor for a host's memory.
	// +optional
	// +kubebuilder:default="1"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && quantity(string(self)).isGreaterThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1000'))",message="write a factor above 0 and up to 1000, such as \"1.5\""
	Memory *resource.Quantity `json:"memory,omitempty"`

	// Storage is the factor for a pool's capacity. LVM and partitions are never overcommitted, since their volumes take all their room at once.
	// +optional
	// +kubebuilder:default="2"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && quantity(string(self)).isGreaterThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1000'))",message="write a factor above 0 and up to 1000, such as \"1.5\""
	Storage *resource.Quantity `json:"storage,omitempty"`
}

// Quota is the most that a tenant may have on a group. What is left out has no limit. Lowering a quota stops nothing.
type Quota struct {
	// Tenant is a namespace or a value of the label libvirt.m.crossplane.io/tenant. "*" is each tenant that is not listed.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^([*]|[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)$')",message="write the whole name of a tenant, or \"*\" for each tenant that is not listed"
	Tenant string `json:"tenant"`

	// Machines is the number of Domains, running or not.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Machines *int64 `json:"machines,omitempty"`

	// VCPUs is the sum of their vCPUs.
	// +optional
	// +kubebuilder:validation:Minimum=0
	VCPUs *int64 `json:"vcpus,omitempty"`

	// Memory is the sum of their memory, such as 128Gi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && (string(self) == '0' || !quantity(string(self)).isLessThan(quantity('1Mi'))) && !quantity(string(self)).isGreaterThan(quantity('1Ei'))",message="a bare number is bytes: write a unit, such as 128Gi, and at most 1Ei"
	Memory *resource.Quantity `json:"memory,omitempty"`

	// Storage is the sum of the capacities of the Volumes that are not replicated, such as 2Ti.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && (string(self) == '0' || !quantity(string(self)).isLessThan(quantity('1Mi'))) && !quantity(string(self)).isGreaterThan(quantity('1Ei'))",message="a bare number is bytes: write a unit, such as 2Ti, and at most 1Ei"
	Storage *resource.Quantity `json:"storage,omitempty"`
}

// A HostGroup is a provider config for several hosts that act as one. Its Pools, Networks and replicated Volumes are on every host,
// and each of its Domains is placed on one.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider,libvirt}
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="OPEN-HOSTS",type="string",JSONPath=".status.openHosts"
// +kubebuilder:printcolumn:name="MACHINES",type="integer",JSONPath=".status.machines"
// +kubebuilder:printcolumn:name="VCPUS",type="integer",JSONPath=".status.vcpus.room"
// +kubebuilder:printcolumn:name="FREE-VCPUS",type="integer",JSONPath=".status.vcpus.free"
// +kubebuilder:printcolumn:name="MEMORY",type="string",JSONPath=".status.memory.room"
// +kubebuilder:printcolumn:name="FREE-MEMORY",type="string",JSONPath=".status.memory.free"
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users",priority=1
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type HostGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec lists the hosts and the quotas.
	Spec HostGroupSpec `json:"spec"`

	// Status shows each host's room and each tenant's use.
	// +optional
	Status HostGroupStatus `json:"status,omitempty"`
}

// HostGroupList is a list of HostGroups.
// +kubebuilder:object:root=true
type HostGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []HostGroup `json:"items"`
}
