package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PowerState is whether a domain should run.
// +kubebuilder:validation:Enum=Running;Stopped;Unmanaged
type PowerState string

// The power states that a Domain can ask for.
const (
	PowerRunning   PowerState = "Running"
	PowerStopped   PowerState = "Stopped"
	PowerUnmanaged PowerState = "Unmanaged"
)

// RestartPolicy is what happens when a change needs a restart.
// +kubebuilder:validation:Enum=Manual;Automatic
type RestartPolicy string

// The restart policies of a Domain.
const (
	RestartManual    RestartPolicy = "Manual"
	RestartAutomatic RestartPolicy = "Automatic"
)

// DomainParameters describe a virtual machine. On an adopted domain, what is unset stays as it is.
// +kubebuilder:validation:XValidation:rule="!has(self.vcpus) || !has(self.maxVcpus) || self.vcpus <= self.maxVcpus",message="vcpus is more than maxVcpus: raise maxVcpus, or leave it out"
// +kubebuilder:validation:XValidation:rule="!has(self.memory) || !has(self.maxMemory) || quantity(string(self.memory)).compareTo(quantity(string(self.maxMemory))) <= 0",message="memory is more than maxMemory: raise maxMemory, or leave it out"
// +kubebuilder:validation:XValidation:rule="!has(self.cpu) || !has(self.cpu.topology) || !(has(self.maxVcpus) || has(self.vcpus)) || self.cpu.topology.sockets * self.cpu.topology.cores * self.cpu.topology.threads == (has(self.maxVcpus) ? self.maxVcpus : self.vcpus)",message="cpu.topology: sockets x cores x threads must equal maxVcpus, or vcpus where that is unset"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.tpm) || has(self.tpm)",message="tpm cannot be removed: the guest may keep its disk keys there"
// +kubebuilder:validation:XValidation:rule="!has(self.machine) || !has(oldSelf.machine) || self.machine.contains('q35') == oldSelf.machine.contains('q35')",message="machine can move to another version of its chipset, not to another chipset: create a new Domain on the same volumes"
// +kubebuilder:validation:XValidation:rule="!has(self.boot) || !has(self.boot.order) || !has(self.disks) || self.disks.all(d, !has(d.bootOrder))",message="write either boot.order or bootOrder on devices, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.machine) || !self.machine.contains('q35') || !has(self.disks) || self.disks.all(d, !has(d.bus) || d.bus != 'ide')",message="a q35 machine has no IDE bus: write bus: sata, or machine: pc"
// +kubebuilder:validation:XValidation:rule="!has(self.cpu) || !has(self.cpu.numaCells) || !(has(self.memory) || has(self.maxMemory)) || !self.cpu.numaCells.all(c, has(c.memory)) || self.cpu.numaCells.map(c, quantity(string(c.memory)).asApproximateFloat()).sum() == quantity(string(has(self.maxMemory) ? self.maxMemory : self.memory)).asApproximateFloat()",message="cpu.numaCells: the cells' memory must add up to maxMemory, or to memory where that is unset; leave it out for an even split"
type DomainParameters struct {
	// Placement narrows the choice of a host in a HostGroup.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// PowerState is Running (the default), Stopped, or Unmanaged: never started or stopped by the provider.
	// +optional
	PowerState PowerState `json:"powerState,omitempty"`

	// RestartPolicy is Manual (the default), which reports RestartRequired, or Automatic, which shuts the guest down cleanly and starts it.
	// +optional
	RestartPolicy RestartPolicy `json:"restartPolicy,omitempty"`

	// RestartToken causes one clean stop and start each time it gets a new value.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	RestartToken string `json:"restartToken,omitempty"`

	// ShutdownTimeout is how long a guest has to shut down before it is forced off. The default is 2m, and 15s when the Domain is deleted.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="write shutdownTimeout with a unit, such as 90s or 2m"
	ShutdownTimeout *metav1.Duration `json:"shutdownTimeout,omitempty"`

	// Autostart has libvirt start the domain when the host boots. The default is true unless powerState is Stopped.
	// +optional
	Autostart *bool `json:"autostart,omitempty"`

	// VCPUs is the number of virtual CPUs, 1 by default. It rises live up to maxVcpus, and falls at the next boot.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	VCPUs *int32 `json:"vcpus,omitempty"`

	// MaxVCPUs is how far vcpus can rise without a restart. The default is vcpus.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	MaxVCPUs *int32 `json:"maxVcpus,omitempty"`

	// Memory is the guest's memory, such as 2Gi. It changes live, by balloon, up to maxMemory. A new domain needs it.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('4Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))",message="memory must be between 4Mi and 1Pi, and a bare number is bytes: write a unit, such as 2048Mi or 2Gi"
	Memory *resource.Quantity `json:"memory,omitempty"`

	// MaxMemory is how far memory can rise without a restart. The default is memory.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('4Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))",message="maxMemory must be between 4Mi and 1Pi, and a bare number is bytes: write a unit, such as 2048Mi or 2Gi"
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`

	// VirtType is kvm, or qemu for emulation. The default is the provider config's, else kvm where the host offers it.
	// +optional
	// +kubebuilder:validation:Enum=kvm;qemu
	VirtType string `json:"virtType,omitempty"`

	// Arch is the guest's architecture, by default the host's. It is immutable.
	// +optional
	// +kubebuilder:validation:Enum=x86_64;i686;aarch64;s390x;ppc64le;riscv64
	Arch string `json:"arch,omitempty"`

	// Machine is QEMU's machine type, such as q35, pc or pc-q35-7.2. The default follows from the architecture. Its version can change, its chipset cannot.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Machine string `json:"machine,omitempty"`

	// CPU is the model, topology, NUMA cells, features and pinning of the virtual CPUs.
	// +optional
	CPU *CPU `json:"cpu,omitempty"`

	// NUMA ties the guest's memory to NUMA nodes of the host.
	// +optional
	NUMA *NUMA `json:"numa,omitempty"`

	// Hugepages backs the guest's memory with huge pages, which the host must have reserved.
	// +optional
	Hugepages *Hugepages `json:"hugepages,omitempty"`

	// Features are hypervisor features that the guest sees.
	// +optional
	Features *Features `json:"features,omitempty"`

	// Clock is how the guest's hardware clock is set.
	// +optional
	Clock *Clock `json:"clock,omitempty"`

	// Firmware is BIOS or EFI, its files, and Secure Boot.
	// +optional
	Firmware *Firmware `json:"firmware,omitempty"`

	// SMBIOS are the strings by which the machine identifies itself to its guest, such as its serial number.
	// +optional
	SMBIOS *SMBIOS `json:"smbios,omitempty"`

	// TPM adds an emulated TPM. It cannot be removed.
	// +optional
	TPM *TPM `json:"tpm,omitempty"`

	// GuestAgent is the channel to the QEMU guest agent, which is there by default.
	// +optional
	GuestAgent *GuestAgent `json:"guestAgent,omitempty"`

	// Boot is the boot order, or a kernel on the host to boot directly.
	// +optional
	Boot *Boot `json:"boot,omitempty"`

	// Disks are keyed by name: reordering the list moves no device. List the root disk first.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="self.all(a, !has(a.target) || self.exists_one(b, has(b.target) && b.target == a.target))",message="two disks have the same target: give each its own, or leave target out"
	// +kubebuilder:validation:XValidation:rule="self.all(a, !has(a.bootOrder) || self.exists_one(b, has(b.bootOrder) && b.bootOrder == a.bootOrder))",message="two disks have the same bootOrder: give each its own"
	Disks []Disk `json:"disks,omitempty"`

	// Interfaces are keyed by name. The primary one is the first whose waitFor is not None.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Interfaces []Interface `json:"interfaces,omitempty"`

	FirstBoot `json:",inline"`

	// Graphics is a VNC or SPICE display. There is none by default.
	// +optional
	Graphics *Graphics `json:"graphics,omitempty"`

	// Video is the video card. A new x86 machine gets vga, and any other gets virtio if it has graphics.
	// +optional
	Video *Video `json:"video,omitempty"`

	// Consoles are text consoles. The default is one serial console on a pty.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Consoles []Console `json:"consoles,omitempty"`

	// ConsoleLog copies the end of what the guest prints on its serial console into a Secret.
	// +optional
	ConsoleLog *ConsoleLog `json:"consoleLog,omitempty"`

	// Filesystems are folders of the host that the guest can mount.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Filesystems []Filesystem `json:"filesystems,omitempty"`

	// HostDevices are PCI and USB devices of the host that are handed to the guest.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	HostDevices []HostDevice `json:"hostDevices,omitempty"`

	// XMLPatches change the rendered domain XML, in order, for what has no field.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	XMLPatches []XMLPatch `json:"xmlPatches,omitempty"`
}

// Placement narrows the choice of a machine's host, and says how it may move to another.
type Placement struct {
	// Host is the one ClusterProviderConfig that the machine may be on. Changing it moves the machine.
	// +optional
	Host HostName `json:"host,omitempty"`

	// HostSelector picks hosts by the labels of their ClusterProviderConfigs, when the machine is placed or moved.
	// +optional
	HostSelector *HostSelector `json:"hostSelector,omitempty"`

	// SpreadGroup keeps machines apart: no two of a tenant's machines with this value share a host.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	SpreadGroup string `json:"spreadGroup,omitempty"`

	// OnMove is Live (the default: move only if the guest can keep running, or is off), LiveOrRestart, or Never.
	// +optional
	OnMove MovePolicy `json:"onMove,omitempty"`
}

// HostSelector picks hosts by their labels.
type HostSelector struct {
	// MatchLabels are labels that the host's ClusterProviderConfig must have.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	MatchLabels map[string]LabelValue `json:"matchLabels"`
}

// DomainSpec is the desired state of a Domain.
// +kubebuilder:validation:XValidation:rule="self.providerConfigRef == oldSelf.providerConfigRef || (oldSelf.providerConfigRef.kind == 'ClusterProviderConfig' && self.providerConfigRef.kind == 'HostGroup')",message="providerConfigRef is immutable, except from a ClusterProviderConfig to a HostGroup that lists it: an object cannot move to another host; create a new resource there"
// +kubebuilder:validation:XValidation:rule="!('Create' in self.managementPolicies) || 'Update' in self.managementPolicies",message="managementPolicies with Create need Update too: write [Observe, Create, Update]"
// +kubebuilder:validation:XValidation:rule="!has(self.forProvider.placement) || self.providerConfigRef.kind == 'HostGroup'",message="placement needs providerConfigRef.kind: HostGroup; drop it, or name a group"
// +kubebuilder:validation:XValidation:rule="!has(self.forProvider.consoleLog) || !has(self.writeConnectionSecretToRef) || self.forProvider.consoleLog.secretName != self.writeConnectionSecretToRef.name",message="the console log needs a Secret of its own: give consoleLog.secretName another name than writeConnectionSecretToRef"
type DomainSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider describes the virtual machine.
	// +optional
	// +kubebuilder:default={}
	ForProvider DomainParameters `json:"forProvider"`
}

// A Domain is a virtual machine on a libvirt host.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,libvirt}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="STATE",type="string",JSONPath=".status.atProvider.state"
// +kubebuilder:printcolumn:name="IP",type="string",JSONPath=".status.atProvider.ip"
// +kubebuilder:printcolumn:name="HOST",type="string",JSONPath=".status.atProvider.host"
// +kubebuilder:printcolumn:name="VCPUS",type="integer",JSONPath=".status.atProvider.vcpus"
// +kubebuilder:printcolumn:name="MEMORY",type="string",JSONPath=".status.atProvider.memory"
// +kubebuilder:printcolumn:name="RESTART-REQUIRED",type="string",JSONPath=".status.conditions[?(@.type=='RestartRequired')].status",priority=1
// +kubebuilder:printcolumn:name="MOVE",type="string",JSONPath=".status.conditions[?(@.type=='Moving')].reason",priority=1
// +kubebuilder:printcolumn:name="PROGRESS",type="string",JSONPath=".status.atProvider.move.progress",priority=1
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:validation:XValidation:rule="!self.spec.?forProvider.?arch.hasValue() || self.spec.forProvider.arch == oldSelf.spec.?forProvider.?arch.orValue('unset') || self.spec.forProvider.arch == oldSelf.?status.?atProvider.?arch.orValue(oldSelf.spec.?forProvider.?arch.orValue(self.spec.forProvider.arch))",message="arch is immutable: create a new Domain for another architecture"
// +kubebuilder:validation:XValidation:rule="!self.spec.?forProvider.?firmware.?type.hasValue() || self.spec.forProvider.firmware.type == oldSelf.spec.?forProvider.?firmware.?type.orValue('unset') || self.spec.forProvider.firmware.type == oldSelf.?status.?atProvider.?firmware.orValue(oldSelf.spec.?forProvider.?firmware.?type.orValue(self.spec.forProvider.firmware.type))",message="firmware.type is immutable, because an installed system boots with only one: create a new Domain"
type Domain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec DomainSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status DomainStatus `json:"status,omitempty"`
}

// GetBinding returns what ties the Domain to its machine.
func (d *Domain) GetBinding() *Binding { return &d.Status.Binding }

// DomainList is a list of Domains.
// +kubebuilder:object:root=true
type DomainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Domain `json:"items"`
}

// DomainGroupVersionKind identifies the Domain kind.
var DomainGroupVersionKind = SchemeGroupVersion.WithKind("Domain")

func init() { register(&Domain{}, &DomainList{}) }
