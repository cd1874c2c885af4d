package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
)

// DomainState is what a domain is doing.
type DomainState string

// The states of a domain.
const (
	DomainRunning  DomainState = "Running"
	DomainStopped  DomainState = "Stopped"
	DomainStopping DomainState = "Stopping"
	DomainPaused   DomainState = "Paused"
	DomainCrashed  DomainState = "Crashed"
)

// DomainStatus is the observed state of a Domain.
type DomainStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`
	Binding                    `json:",inline"`

	// ConsoleLogSecret is the Secret that the console log was last written to. It is deleted when the spec names another, or none.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ConsoleLogSecret string `json:"consoleLogSecret,omitempty"`

	// AtProvider is the machine as it runs, or as it is defined while it is off.
	// +optional
	AtProvider DomainObservation `json:"atProvider,omitempty"`
}

// DomainObservation is a machine as the host reports it.
type DomainObservation struct {
	// Host is the provider config of the machine's host. On a HostGroup it is set before anything is made there.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// Move is set while the machine moves to another host.
	// +optional
	Move *MoveObservation `json:"move,omitempty"`

	// PromisedVolumes have room on that host until the machine is defined. They count toward its quota even while the host is down.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	PromisedVolumes []PromisedVolume `json:"promisedVolumes,omitempty"`

	// UUID is the domain's UUID in libvirt.
	// +optional
	UUID string `json:"uuid,omitempty"`

	// State is Running, Stopped, Stopping, Paused or Crashed.
	// +optional
	State DomainState `json:"state,omitempty"`

	// IP is the address of the primary interface.
	// +optional
	IP string `json:"ip,omitempty"`

	// Interfaces are the network interfaces and their addresses.
	// +optional
	// +listType=atomic
	Interfaces []InterfaceObservation `json:"interfaces,omitempty"`

	// AssignedAddresses are kept for the machine, also while it is off: those of interfaces with address pools or antiSpoof.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2048
	// +kubebuilder:validation:items:MaxLength=45
	AssignedAddresses []string `json:"assignedAddresses,omitempty"`

	// Disks are all disks of the machine, also those that the spec does not name.
	// +optional
	// +listType=atomic
	Disks []DiskObservation `json:"disks,omitempty"`

	// VCPUs is the number of virtual CPUs that are plugged in.
	// +optional
	VCPUs int32 `json:"vcpus,omitempty"`

	// MaxVCPUs is how far vcpus can rise without a restart.
	// +optional
	MaxVCPUs int32 `json:"maxVcpus,omitempty"`

	// Memory is what the guest has now. Without a balloon driver in the guest, that is maxMemory.
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// MaxMemory is how far memory can rise without a restart.
	// +optional
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`

	// VirtType is kvm, or qemu for emulation.
	// +optional
	VirtType string `json:"virtType,omitempty"`

	// Arch is the guest's architecture.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Arch string `json:"arch,omitempty"`

	// Machine is QEMU's machine type, with its version.
	// +optional
	Machine string `json:"machine,omitempty"`

	// Firmware is bios or efi.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Firmware string `json:"firmware,omitempty"`

	// DefaultCPUModel is the cpuModel that the HostGroup had when the machine was created. It holds while the spec has no cpu.mode or cpu.model.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	DefaultCPUModel string `json:"defaultCPUModel,omitempty"`

	// Video is the model of the first video card, if there is one.
	// +optional
	Video string `json:"video,omitempty"`

	// Autostart is whether libvirt starts the domain when the host boots.
	// +optional
	Autostart *bool `json:"autostart,omitempty"`

	// Graphics is where the display listens.
	// +optional
	Graphics *GraphicsObservation `json:"graphics,omitempty"`

	// PendingChanges are the fields in which the machine differs from the spec. Under the Observe policy they are a dry run.
	// +optional
	// +listType=atomic
	PendingChanges []string `json:"pendingChanges,omitempty"`
}

// PromisedVolume is the room that a HostGroup has set aside for one Volume of a new machine.
type PromisedVolume struct {
	// Name is that of the Volume.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Pool is the libvirt name of its pool.
	// +kubebuilder:validation:MaxLength=1024
	Pool string `json:"pool"`

	// Bytes is its capacity, or 1 for an image whose size is not known yet.
	Bytes int64 `json:"bytes"`
}

// DiskObservation is a disk as the host reports it.
type DiskObservation struct {
	// Name is the disk's name in the spec. A disk that the spec does not name has none.
	// +optional
	Name string `json:"name,omitempty"`

	// Target is the disk's device name, such as vda.
	// +optional
	Target string `json:"target,omitempty"`

	// Source is the path or URL of the disk's content. An empty drive has none.
	// +optional
	Source string `json:"source,omitempty"`
}

// GraphicsObservation is where a display listens.
type GraphicsObservation struct {
	// Type is vnc or spice.
	Type string `json:"type"`

	// Listen is the address on the host.
	// +optional
	Listen string `json:"listen,omitempty"`

	// Port is the TCP port. One that libvirt picks is known only while the domain runs.
	// +optional
	Port int32 `json:"port,omitempty"`
}
