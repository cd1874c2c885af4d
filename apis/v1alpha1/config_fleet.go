package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
)

// Allocatable is what a host gives out to the machines on it, before a group's overcommit.
type Allocatable struct {
	// CPUs defaults to the host's number of logical CPUs.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	CPUs *int64 `json:"cpus,omitempty"`

	// Memory defaults to the host's memory less 1Gi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && (string(self) == '0' || !quantity(string(self)).isLessThan(quantity('1Mi'))) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))",message="a bare number is bytes: write a unit, such as 240Gi, and at most 1Pi"
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// Maintenance is how a host is taken out of service.
// +kubebuilder:validation:Enum=Cordon;Drain
type Maintenance string

// The kinds of maintenance.
const (
	// MaintenanceCordon keeps groups from placing new machines on the host. Those that it has stay.
	MaintenanceCordon Maintenance = "Cordon"
	// MaintenanceDrain also moves the host's machines to other hosts of their groups.
	MaintenanceDrain Maintenance = "Drain"
)

// MaxUnclaimed is the length at which a config's list of unclaimed objects is cut.
const MaxUnclaimed = 2048

// HostSurvey is what the provider last found on a ClusterProviderConfig's host. While the host is down, it tells what may be there.
type HostSurvey struct {
	// SurveyedFor is this config's UID, once this cluster has read what is on the host. A status restored from a backup has another.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	SurveyedFor types.UID `json:"surveyedFor,omitempty"`

	// Unclaimed are the objects that have a record with this ownerID and no resource: kept disks, or the machines of a lost cluster.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2048
	Unclaimed []UnclaimedObject `json:"unclaimed,omitempty"`

	// UnclaimedCount is their number, which is larger than the list if that was cut.
	// +optional
	UnclaimedCount int64 `json:"unclaimedCount,omitempty"`
}

// UnclaimedObject is an object on a host, and the resource that its record names.
type UnclaimedObject struct {
	// Kind is Domain, Volume, Network, Pool or Snapshot.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace is that of the resource.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// Name is that of the resource. A resource of this kind, namespace and name takes the object back.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// ExternalName is the object's name in libvirt.
	// +kubebuilder:validation:MaxLength=1024
	ExternalName string `json:"externalName"`

	// Pool is the libvirt name of a volume's pool.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Pool string `json:"pool,omitempty"`

	// Addresses are those that a domain was assigned, separated by spaces. No other machine gets them.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Addresses string `json:"addresses,omitempty"`
}
