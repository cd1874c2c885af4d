package domainxml

import "github.com/providerlibvirt/provider-libvirt/internal/drift"

// Class says when a change to a field takes effect.
type Class string

// The classes of fields.
const (
	// Live changes reach a running guest, as far as its hardware allows.
	Live Class = "live"
	// NextBoot changes are listed under RestartRequired.
	NextBoot Class = "next boot"
	// Immutable fields are refused at apply.
	Immutable Class = "immutable"
)

// Field is one field of a Domain's spec.
type Field struct {
	// Name is the field's path in spec.forProvider. It covers the fields below it that are not listed.
	Name  string
	Class Class
	// xml are the places in the XML that the field decides. A field of a disk or interface has them below that device.
	xml []drift.Path
}

func field(name string, class Class, xml ...drift.Path) Field {
	return Field{Name: name, Class: class, xml: xml}
}

// The fields that are named in code as well as in the table.
const (
	FieldPowerState = "powerState"
	FieldAutostart  = "autostart"
	FieldVCPUs      = "vcpus"
	FieldMemory     = "memory"
	FieldPatches    = "xmlPatches"

	fieldMaxVCPUs      = "maxVcpus"
	fieldMaxMemory     = "maxMemory"
	fieldTopology      = "cpu.topology"
	fieldNUMACells     = "cpu.numaCells"
	fieldSecureBoot    = "firmware.secureBoot"
	fieldLoader        = "firmware.loader"
	fieldNVRAMTemplate = "firmware.nvramTemplate"
	fieldSMBIOS        = "smbios"
	fieldConsoleLog    = "consoleLog"
)

// Fields classes every field of a Domain but placement, which changes nothing in a machine.
// Where the XML of two overlaps, the earlier one names the change.
var Fields = []Field{
	field(FieldPowerState, Live),
	field("restartPolicy", Live),
	field("restartToken", Live),
	field("shutdownTimeout", Live),
	field(FieldAutostart, Live),
	field(FieldVCPUs, Live, "vcpu/@current", "vcpus"),
	field(fieldMaxVCPUs, NextBoot, "vcpu"),
	field(FieldMemory, Live, "currentMemory"),
	field(fieldMaxMemory, NextBoot, "memory"),
	field("virtType", NextBoot, "@type"),
	field("arch", Immutable, "os/type/@arch"),
	field("machine", NextBoot, "os/type"),
	field(fieldTopology, NextBoot, "cpu/topology"),
	field(fieldNUMACells, NextBoot, "cpu/numa"),
	field("cpu.features", NextBoot, "cpu/feature"),
	field("cpu.model", NextBoot, "cpu/model"),
	field("cpu.mode", NextBoot, "cpu/@mode", "cpu/@match", "cpu/@check", "cpu/@migratable"),
	field("cpu.pinning", NextBoot, "cputune/vcpupin"),
	field("numa", NextBoot, "numatune"),
	field("hugepages", NextBoot, "memoryBacking/hugepages"),
	field("features.hyperv", NextBoot, "features/hyperv", "clock/timer[hypervclock]"),
	field("features.kvmHidden", NextBoot, "features/kvm"),
	field("clock", NextBoot, "clock"),
	field("firmware.type", Immutable),
	field("firmware.enrolledKeys", NextBoot, "os/firmware/feature[enrolled-keys]"),
	field(fieldSecureBoot, NextBoot, "os/firmware", "os/loader/@secure", "features/smm"),
	field(fieldLoader, NextBoot, "os/loader", "os/@firmware"),
	field(fieldNVRAMTemplate, NextBoot, "os/nvram"),
	field(fieldSMBIOS, NextBoot, "sysinfo[smbios]", "os/smbios"),
	field("tpm", NextBoot, "devices/tpm"),
	field("tpm.version", Immutable),
	field("guestAgent", NextBoot, "devices/channel["+agentChannelName+"]"),
	field("boot.order", NextBoot, "os/boot"),
	field("boot.kernel", NextBoot, "os/kernel"),
	field("boot.initrd", NextBoot, "os/initrd"),
	field("boot.cmdline", NextBoot, "os/cmdline"),

	// Adding and removing an entry is live, and so is a new source in a cdrom.
	field("disks.name", Live),
	field("disks.volumeRef", NextBoot),
	field("disks.volumeSelector", NextBoot),
	field("disks.volume", NextBoot),
	field("disks.file", NextBoot),
	field("disks.block", NextBoot),
	field("disks.url", NextBoot),
	field("disks.device", NextBoot, "@device"),
	field("disks.bus", NextBoot, "target/@bus"),
	field("disks.format", NextBoot, "driver/@type"),
	field("disks.target", NextBoot),
	field("disks.readOnly", NextBoot, "readonly"),
	field("disks.shareable", NextBoot, "shareable"),
	field("disks.serial", NextBoot, "serial"),
	field("disks.wwn", NextBoot, "wwn"),
	field("disks.cache", NextBoot, "driver/@cache"),
	field("disks.io", NextBoot, "driver/@io"),
	field("disks.discard", NextBoot, "driver/@discard"),
	field("disks.limits", Live, "iotune"),
	field("disks.bootOrder", NextBoot, "boot"),

	field("interfaces.name", Live),
	field("interfaces.networkRef", NextBoot),
	field("interfaces.networkSelector", NextBoot),
	field("interfaces.network", NextBoot),
	field("interfaces.bridge", NextBoot),
	field("interfaces.macvtap", NextBoot),
	field("interfaces.user", NextBoot),
	field("interfaces.addresses", Live),
	field("interfaces.hostname", Live),
	field("interfaces.duid", Live),
	field("interfaces.waitFor", Live),
	field("interfaces.antiSpoof", Live),
	field("interfaces.allowedAddresses", Live),
	field("interfaces.firewall", Live),
	field("interfaces.mac", Live),
	field("interfaces.model", NextBoot, "model"),
	field("interfaces.mtu", NextBoot, "mtu"),
	field("interfaces.vlan", NextBoot, "vlan"),
	field("interfaces.virtualPort", NextBoot, "virtualport"),
	field("interfaces.bootOrder", NextBoot, "boot"),

	field("cloudInit", NextBoot),
	field("combustion", NextBoot, "sysinfo[fwcfg]/entry[opt/org.opensuse.combustion/script]"),
	field("ignition", NextBoot, "sysinfo[fwcfg]/entry"),
	field("graphics.passwordSecretRef", Live, "devices/graphics[vnc]/@passwd", "devices/graphics[spice]/@passwd"),
	field("graphics", NextBoot, "devices/graphics", "devices/input", "devices/audio"),
	field("video", NextBoot, "devices/video"),
	field(fieldConsoleLog, NextBoot, "os/bios"),
	field("consoles", NextBoot, "devices/serial", "devices/console"),
	field("filesystems", NextBoot, "devices/filesystem", "memoryBacking/access", "memoryBacking/source"),
	field("hostDevices", NextBoot, "devices/hostdev"),
	field(FieldPatches, NextBoot),
}
