package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// CPU describes the virtual CPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || (self.mode == 'custom') == has(self.model)",message="cpu.model goes with mode custom, and mode custom needs a model"
type CPU struct {
	// Mode is host-passthrough (the default under KVM), host-model, maximum (the default under emulation), or custom with a model.
	// +optional
	// +kubebuilder:validation:Enum=host-passthrough;host-model;maximum;custom
	Mode string `json:"mode,omitempty"`

	// Model is a named CPU model, such as Skylake-Server. It implies mode custom.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Model string `json:"model,omitempty"`

	// Topology arranges the CPUs. Its product is maxVcpus. The default is one socket, or one for each NUMA cell.
	// +optional
	Topology *CPUTopology `json:"topology,omitempty"`

	// NUMACells are the NUMA nodes that the guest sees, numbered from 0. Cells without cpus and memory, as in [{}, {}], share the machine evenly.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:XValidation:rule="self.all(c, has(c.cpus) == has(self[0].cpus) && has(c.memory) == has(self[0].memory))",message="write cpus for every cell or for none, and memory likewise"
	NUMACells []NUMACell `json:"numaCells,omitempty"`

	// Features turn single CPU features on or off.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Features []CPUFeature `json:"features,omitempty"`

	// Pinning ties virtual CPUs to CPUs of the host.
	// +optional
	// +listType=map
	// +listMapKey=vcpu
	// +kubebuilder:validation:MaxItems=1024
	Pinning []CPUPin `json:"pinning,omitempty"`
}

// CPUTopology arranges virtual CPUs in sockets, cores and threads.
type CPUTopology struct {
	// Sockets is the number of sockets.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	Sockets int32 `json:"sockets,omitempty"`

	// Cores is the number of cores in a socket.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	Cores int32 `json:"cores,omitempty"`

	// Threads is the number of threads in a core.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	Threads int32 `json:"threads,omitempty"`
}

// NUMACell is a NUMA node that a guest sees.
type NUMACell struct {
	// CPUs are the cell's virtual CPUs, such as "0-3". Each one up to maxVcpus is in exactly one cell. The default is an even share.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{1,4}(-[0-9]{1,4})?(,[0-9]{1,4}(-[0-9]{1,4})?)*$')",message="write numbers and ranges in quotes, such as \"2\" or \"0-3,8\""
	CPUs string `json:"cpus,omitempty"`

	// Memory is the cell's part of maxMemory. The default is an even share.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('1Mi')) && !quantity(string(self)).isGreaterThan(quantity('1Pi'))",message="a cell's memory must be between 1Mi and 1Pi, and a bare number is bytes: write a unit, such as 2Gi"
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// CPUFeature turns one CPU feature on or off.
type CPUFeature struct {
	// Name is the feature, such as vmx.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]+$`
	Name string `json:"name"`

	// Policy is require (the default), force, optional, disable or forbid.
	// +optional
	// +kubebuilder:validation:Enum=require;force;optional;disable;forbid
	Policy string `json:"policy,omitempty"`
}

// NumberSet is a list of numbers and ranges in libvirt's notation, such as "0-3,^2,8".
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]+(-[0-9]+)?(,(\\\\^[0-9]+|[0-9]+(-[0-9]+)?))*$')",message="write numbers and ranges in quotes, such as \"2\" or \"0-3,8\""
type NumberSet string

// CPUPin ties one virtual CPU to CPUs of the host.
type CPUPin struct {
	// VCPU is the virtual CPU, counted from 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=4095
	VCPU int32 `json:"vcpu"`

	// CPUSet are the host's CPUs, such as "2" or "4-7".
	CPUSet NumberSet `json:"cpuset"`
}

// NUMA ties a guest's memory to NUMA nodes of the host.
type NUMA struct {
	// Nodeset are the host's nodes, such as "0" or "0-1".
	Nodeset NumberSet `json:"nodeset"`

	// Mode is strict (the default), preferred, interleave or restrictive.
	// +optional
	// +kubebuilder:validation:Enum=strict;preferred;interleave;restrictive
	Mode string `json:"mode,omitempty"`
}

// Hugepages backs a guest's memory with huge pages.
type Hugepages struct {
	// PageSize is the size of a page, such as 2Mi or 1Gi. The default is the host's.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('64Ki')) && !quantity(string(self)).isGreaterThan(quantity('16Gi'))",message="write pageSize with a unit, such as 2Mi or 1Gi"
	PageSize *resource.Quantity `json:"pageSize,omitempty"`
}

// Features are hypervisor features that a guest sees.
type Features struct {
	// HyperV turns on the Hyper-V enlightenments and clock, which make Windows faster.
	// +optional
	HyperV *bool `json:"hyperv,omitempty"`

	// KVMHidden hides KVM's signature from the guest, for drivers that refuse a virtual machine.
	// +optional
	KVMHidden *bool `json:"kvmHidden,omitempty"`
}

// Clock is how a guest's hardware clock is set.
type Clock struct {
	// Offset is utc (the default), or localtime as Windows expects.
	// +optional
	// +kubebuilder:validation:Enum=utc;localtime
	Offset string `json:"offset,omitempty"`
}

// The types of Firmware.
const (
	FirmwareBIOS = "bios"
	FirmwareEFI  = "efi"
)

// Firmware is what a guest boots with.
// +kubebuilder:validation:XValidation:rule="!has(self.secureBoot) || !self.secureBoot || (has(self.type) && self.type == 'efi')",message="secureBoot needs type: efi"
// +kubebuilder:validation:XValidation:rule="!has(self.enrolledKeys) || !self.enrolledKeys || (has(self.secureBoot) && self.secureBoot)",message="enrolledKeys needs secureBoot: true"
// +kubebuilder:validation:XValidation:rule="!has(self.loader) || has(self.type)",message="loader needs type: write efi or bios"
// +kubebuilder:validation:XValidation:rule="!has(self.nvramTemplate) || (has(self.loader) && has(self.type) && self.type == 'efi')",message="nvramTemplate needs loader and type: efi"
// +kubebuilder:validation:XValidation:rule="!has(self.loader) || !has(self.enrolledKeys)",message="with loader, the keys are those of nvramTemplate: leave enrolledKeys out"
type Firmware struct {
	// Type is bios or efi. The default is efi on aarch64 and bios elsewhere. It is immutable.
	// +optional
	// +kubebuilder:validation:Enum=bios;efi
	Type string `json:"type,omitempty"`

	// SecureBoot picks a firmware that can verify signatures. It is off by default.
	// +optional
	SecureBoot *bool `json:"secureBoot,omitempty"`

	// EnrolledKeys starts the machine's NVRAM with the vendors' keys, so that Secure Boot is enforced. The default is secureBoot. An existing NVRAM is kept.
	// +optional
	EnrolledKeys *bool `json:"enrolledKeys,omitempty"`

	// Loader is the firmware's file on the host, such as /usr/share/OVMF/OVMF_CODE_4M.fd. By default libvirt picks one.
	// +optional
	Loader HostPath `json:"loader,omitempty"`

	// NVRAMTemplate is the file on the host that the machine's EFI variables start as a copy of. It must fit the loader. An existing NVRAM is kept.
	// +optional
	NVRAMTemplate HostPath `json:"nvramTemplate,omitempty"`
}

// TPM is an emulated TPM, whose state the host keeps.
// +kubebuilder:validation:XValidation:rule="self.version == oldSelf.version",message="tpm.version is immutable: the guest may keep its disk keys there"
type TPM struct {
	// Version is "2.0" or "1.2", in quotes. It is immutable.
	// +optional
	// +kubebuilder:default="2.0"
	// +kubebuilder:validation:Enum="2.0";"1.2"
	Version string `json:"version,omitempty"`
}

// GuestAgent is the channel to the QEMU guest agent.
type GuestAgent struct {
	// Enabled adds the channel. The default is true.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
}

// BootDevice is a class of devices to boot from.
// +kubebuilder:validation:Enum=hd;cdrom;network;fd
type BootDevice string

// HostPath is an absolute path on the host.
// +kubebuilder:validation:MaxLength=4096
// +kubebuilder:validation:XValidation:rule="self.matches('^/[^[:cntrl:]]*$')",message="write an absolute path on the host, starting with /"
type HostPath string

// Boot is what a guest boots from.
// +kubebuilder:validation:XValidation:rule="(has(self.kernel) && size(self.kernel) > 0) || ((!has(self.initrd) || size(self.initrd) == 0) && (!has(self.cmdline) || size(self.cmdline) == 0))",message="initrd and cmdline go with a kernel: set boot.kernel"
type Boot struct {
	// Order are the classes of devices to try. The default is hd, then cdrom, unless a device has a bootOrder.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	Order []BootDevice `json:"order,omitempty"`

	// Kernel is the path on the host of a kernel to boot directly.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="self == '' || self.startsWith('/')",message="write an absolute path on the host, starting with /"
	Kernel string `json:"kernel,omitempty"`

	// Initrd is the path on the host of the kernel's initial RAM disk.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="self == '' || self.startsWith('/')",message="write an absolute path on the host, starting with /"
	Initrd string `json:"initrd,omitempty"`

	// Cmdline is the kernel's command line.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Cmdline string `json:"cmdline,omitempty"`
}
