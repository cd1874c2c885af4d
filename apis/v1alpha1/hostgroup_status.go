package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
)

// HostGroupStatus is a group's room, and who uses it.
type HostGroupStatus struct {
	xpv2.ProviderConfigStatus `json:",inline"`

	// OpenHosts is how many of the hosts take new machines, such as 2/3.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	OpenHosts string `json:"openHosts,omitempty"`

	// GroupLoad is the sum of all hosts.
	GroupLoad `json:",inline"`

	// Hosts are the listed hosts, and those that were taken off the list and still have machines or disks. The oldest members come first.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=2048
	Hosts []GroupHost `json:"hosts,omitempty"`

	// Tenants are those who have a quota of their own, and then all others who use the group.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=2048
	Tenants []Tenant `json:"tenants,omitempty"`
}

// GroupLoad is what a host or a whole group has, and has given out.
type GroupLoad struct {
	// Machines are the domains that are defined or have been promised a place, running or not, ours or foreign.
	// +optional
	Machines int64 `json:"machines"`

	// VCPUs is the room for their vCPUs.
	// +optional
	VCPUs *Count `json:"vcpus,omitempty"`

	// Memory is the room for their memory.
	// +optional
	Memory *Bytes `json:"memory,omitempty"`
}

// HostState says whether a host takes new machines, or why not.
// +kubebuilder:validation:MaxLength=32
type HostState string

// The states of a group's host.
const (
	HostOpen     HostState = "Open"
	HostCordoned HostState = "Cordoned"
	HostLeaving  HostState = "Leaving"
	HostDown     HostState = "Down"
	HostUnusable HostState = "Unusable"
)

// GroupHost is one host of a group.
type GroupHost struct {
	// Name is the host's ClusterProviderConfig.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// State is Open for a host that takes new machines. Otherwise it is Cordoned, Leaving, Down or Unusable.
	// +optional
	State HostState `json:"state,omitempty"`

	// Message says why the host is not Open.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Message string `json:"message,omitempty"`

	// GroupLoad has only what this cluster knows of while the host is Down.
	GroupLoad `json:",inline"`

	// Pools are those of the group's Pools that are active on the host. A very large group shows only the first few.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Pools []GroupPool `json:"pools,omitempty"`
}

// GroupPool is the room in a pool on one host.
type GroupPool struct {
	// Name is the pool's name in libvirt.
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`

	Bytes `json:",inline"`
}

// Count is the room for something that is counted.
type Count struct {
	// Room is what may be given out, overcommit included.
	Room int64 `json:"room"`

	// Committed is what has been given out. It can exceed the room, as when somebody defines a domain by hand.
	Committed int64 `json:"committed"`

	// Free is what is left for new machines. A host that is not Open has nothing free.
	Free int64 `json:"free"`
}

// Bytes is the room for memory or disks, in whole Mi.
type Bytes struct {
	// Room is what may be given out, overcommit included.
	Room resource.Quantity `json:"room"`

	// Committed is what has been given out. It can exceed the room, as when somebody makes a domain or volume by hand.
	Committed resource.Quantity `json:"committed"`

	// Free is what is left for new machines. A host that is not Open has nothing free.
	Free resource.Quantity `json:"free"`
}

// Tenant is what one tenant has on a group, beside its quota.
type Tenant struct {
	// Name is a namespace, or a value of the label libvirt.m.crossplane.io/tenant.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Used is what counts toward the quota.
	Used Amounts `json:"used"`

	// Quota is the tenant's own, or else that of "*". What is left out has no limit.
	// +optional
	Quota Amounts `json:"quota,omitzero"`
}

// Amounts are the things that a quota limits.
type Amounts struct {
	// Machines is the number of Domains, running or not.
	// +optional
	Machines *int64 `json:"machines,omitempty"`

	// VCPUs is the sum of their vCPUs.
	// +optional
	VCPUs *int64 `json:"vcpus,omitempty"`

	// Memory is the sum of their memory.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// Storage is the sum of the capacities of the Volumes that are not replicated.
	// +optional
	Storage *resource.Quantity `json:"storage,omitempty"`
}
