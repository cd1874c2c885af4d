package domainxml

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const (
	agentChannelName = "org.qemu.guest_agent.0"
	agentChannel     = "devices/channel/target[@name='" + agentChannelName + "']/.."
)

func (r *renderer) devices() error {
	devices := r.domain.Devices
	if !r.Adopted {
		devices.MemBalloon = &libvirtxml.DomainMemBalloon{Model: busVirtio}
		devices.RNGs = []libvirtxml.DomainRNG{{
			Model:   busVirtio,
			Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}},
		}}
	}
	switch agent := ptr.Deref(r.Spec.GuestAgent, v1alpha1.GuestAgent{}).Enabled; {
	case isFalse(agent):
		r.absent = append(r.absent, agentChannel)
	case isTrue(agent) || !r.Adopted:
		devices.Channels = []libvirtxml.DomainChannel{{
			Source: &libvirtxml.DomainChardevSource{UNIX: &libvirtxml.DomainChardevSourceUNIX{}},
			Target: &libvirtxml.DomainChannelTarget{VirtIO: &libvirtxml.DomainChannelTargetVirtIO{Name: agentChannelName}},
		}}
	}
	for _, filesystem := range r.Spec.Filesystems {
		devices.Filesystems = append(devices.Filesystems, r.filesystem(filesystem))
	}
	for _, device := range r.Spec.HostDevices {
		hostdev, err := hostDevice(device)
		if err != nil {
			return err
		}
		devices.Hostdevs = append(devices.Hostdevs, r.managedAsBefore(hostdev))
	}
	return r.tpm()
}

func (r *renderer) tpm() error {
	if r.Spec.TPM == nil {
		return nil
	}
	version := cmp.Or(r.Spec.TPM.Version, "2.0")
	if own := find(r.Defined, "devices/tpm"); r.Adopted && own != nil {
		if has := cmp.Or(drift.Value(own, "backend/@version"), drift.Value(own, "backend/@type")); has != version {
			return immutable("tpm.version", version, has)
		}
	}
	tpm := libvirtxml.DomainTPM{Backend: &libvirtxml.DomainTPMBackend{Emulator: &libvirtxml.DomainTPMBackendEmulator{Version: version}}}
	if !r.Adopted && version == "2.0" && platforms[r.Hardware.Arch].x86 {
		tpm.Model = "tpm-crb"
	}
	r.domain.Devices.TPMs = []libvirtxml.DomainTPM{tpm}
	return nil
}

func (r *renderer) filesystem(spec v1alpha1.Filesystem) libvirtxml.DomainFilesystem {
	filesystem := libvirtxml.DomainFilesystem{
		Source: &libvirtxml.DomainFilesystemSource{Mount: &libvirtxml.DomainFilesystemSourceMount{Dir: string(spec.Source)}},
		Target: &libvirtxml.DomainFilesystemTarget{Dir: spec.Name},
	}
	if spec.ReadOnly {
		filesystem.ReadOnly = &libvirtxml.DomainFilesystemReadOnly{}
	}
	own := find(r.Defined, "devices/filesystem/target[@dir='"+spec.Name+"']/..")
	wasVirtiofs := drift.Value(own, "driver/@type") == "virtiofs"
	if spec.Driver == "9p" || spec.Driver == "" && r.Adopted && own != nil && !wasVirtiofs {
		// QEMU serves 9p itself and is not root, so it keeps the guest's owners and modes in extended attributes.
		filesystem.AccessMode = "mapped"
		if r.Adopted && own != nil && !wasVirtiofs {
			filesystem.AccessMode = drift.Value(own, "@accessmode")
		}
		return filesystem
	}
	filesystem.AccessMode = "passthrough"
	filesystem.Driver = &libvirtxml.DomainFilesystemDriver{Type: "virtiofs"}
	// virtiofsd is a process of its own, which must map the guest's memory.
	// An adopted machine that has it may share its memory through its NUMA cells.
	if !r.Adopted || !wasVirtiofs || r.defined("memoryBacking/access/@mode") == "shared" {
		r.memoryBacking().MemoryAccess = &libvirtxml.DomainMemoryAccess{Mode: "shared"}
	}
	if !r.Adopted {
		r.memoryBacking().MemorySource = &libvirtxml.DomainMemorySource{Type: "memfd"}
	}
	return filesystem
}

// managedAsBefore leaves it to the administrator to detach a device from the host, if an adopted machine has it so.
func (r *renderer) managedAsBefore(hostdev libvirtxml.DomainHostdev) libvirtxml.DomainHostdev {
	text, _ := hostdev.Marshal() // If this fails, so does writing the domain.
	declared, err := drift.Parse(text)
	for _, own := range Devices(r.Defined, "hostdev") {
		if err == nil && r.Adopted && hostDeviceKey(own) == hostDeviceKey(declared) {
			hostdev.Managed = drift.Value(own, "@managed")
		}
	}
	return hostdev
}

func hostDevice(spec v1alpha1.HostDevice) (libvirtxml.DomainHostdev, error) {
	if spec.USB != nil {
		id := func(text v1alpha1.USBID) *libvirtxml.DomainHostDevProductVendorID {
			return &libvirtxml.DomainHostDevProductVendorID{ID: "0x" + strings.TrimPrefix(strings.ToLower(string(text)), "0x")}
		}
		return libvirtxml.DomainHostdev{Managed: "yes", SubsysUSB: &libvirtxml.DomainHostdevSubsysUSB{
			Source: &libvirtxml.DomainHostdevSubsysUSBSource{Vendor: id(spec.USB.Vendor), Product: id(spec.USB.Product)},
		}}, nil
	}
	var domain, bus, slot, function uint
	if _, err := fmt.Sscanf(spec.PCI, "%x:%x:%x.%x", &domain, &bus, &slot, &function); err != nil {
		return libvirtxml.DomainHostdev{}, fmt.Errorf("hostDevices[%s].pci is no PCI address: write it as lspci -D shows it", spec.Name)
	}
	return libvirtxml.DomainHostdev{Managed: "yes", SubsysPCI: &libvirtxml.DomainHostdevSubsysPCI{
		Source: &libvirtxml.DomainHostdevSubsysPCISource{
			Address: &libvirtxml.DomainAddressPCI{Domain: &domain, Bus: &bus, Slot: &slot, Function: &function},
		},
	}}, nil
}

// builtInWatchdogSince is the libvirt that gives every q35 machine the watchdog of its chipset.
const builtInWatchdogSince = 9_001_000

// matchWatchdogs gives the chipset's watchdog the action of one that a patch adds, since QEMU has one action for all.
func (r *renderer) matchWatchdogs() {
	added := find(r.XML, "devices/watchdog[@action]")
	if added == nil || drift.Value(added, "@action") == "reset" || find(r.XML, "devices/watchdog[@model='itco']") != nil ||
		r.LibvirtVersion < builtInWatchdogSince || chipset(r.Hardware.Machine) != chipsetQ35 {
		return
	}
	builtIn := added.Parent().CreateElement("watchdog")
	builtIn.CreateAttr("model", "itco")
	builtIn.CreateAttr("action", drift.Value(added, "@action"))
}

func addController(devices *etree.Element, kind string, index int, model string) {
	controller := devices.CreateElement("controller")
	controller.CreateAttr("type", kind)
	controller.CreateAttr("index", strconv.Itoa(index))
	controller.CreateAttr("model", model)
}

// sparePorts is how many devices can be hot-plugged on a PCI Express machine between two boots.
const sparePorts = 8

// Initial returns the XML with which to create the domain. On PCI Express that has spare ports, without which
// nothing can be hot-plugged. They are not declared: like the ports that libvirt adds, they are the machine's.
func (d *Declaration) Initial() *etree.Element {
	domain := d.XML.Copy()
	d.putRootFirst(domain)
	d.connectDrives(domain)
	devices := domain.SelectElement("devices")
	machine := chipset(drift.Value(domain, "os/type/@machine"))
	if machine != chipsetQ35 && machine != chipsetVirt || devices == nil || devices.FindElement("controller[@type='pci']") != nil {
		return domain
	}
	const addedByLibvirt = 2 // the USB and the virtio-serial controller
	ports := sparePorts + addedByLibvirt
	for _, path := range []string{"disk/target[@bus='virtio']", "interface", "controller", "filesystem", "hostdev", "rng", "memballoon", "input[@bus='virtio']"} {
		ports += len(devices.FindElements(path))
	}
	addController(devices, "pci", 0, "pcie-root")
	for index := 1; index <= ports; index++ {
		addController(devices, "pci", index, "pcie-root-port")
	}
	return domain
}
