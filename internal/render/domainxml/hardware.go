package domainxml

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Hardware are the choices that follow from the host. They are made once and kept in the domain's record,
// so that no upgrade of the host or the provider changes a machine.
type Hardware struct {
	VirtType string `json:"virtType,omitempty"`
	Arch     string `json:"arch,omitempty"`
	// Machine is the machine type with its version, never an alias.
	Machine  string `json:"machine,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	// CPUMode holds while the spec names none.
	CPUMode string `json:"cpuMode,omitempty"`
	// CPUModel likewise, and goes before CPUMode.
	CPUModel string `json:"cpuModel,omitempty"`
	// Video is the card of a machine whose spec has neither video nor graphics. A record without it means none.
	Video string `json:"video,omitempty"`
}

// Host is what the choice of hardware depends on.
type Host struct {
	Arch         string
	Capabilities *libvirtxml.Caps
	// VirtType is the provider config's default, if it has one.
	VirtType string
	// CPUModel is the HostGroup's default, if it has one. It is a model of the host's own architecture.
	CPUModel string
}

const (
	virtKVM  = "kvm"
	virtQEMU = "qemu"

	chipsetQ35  = "q35"
	chipsetPC   = "pc"
	chipsetVirt = "virt"
)

// platform is what differs between architectures.
type platform struct {
	machine, firmware string
	// emulatedCPU is the CPU mode without KVM. QEMU's default CPU is too old on x86 and has 32 bits on aarch64.
	emulatedCPU string
	x86         bool
}

var platforms = map[string]platform{
	"x86_64":  {machine: chipsetQ35, emulatedCPU: "maximum", x86: true},
	"i686":    {machine: chipsetQ35, emulatedCPU: "maximum", x86: true},
	"aarch64": {machine: chipsetVirt, emulatedCPU: "maximum", firmware: v1alpha1.FirmwareEFI},
	"s390x":   {machine: "s390-ccw-virtio", emulatedCPU: "maximum"},
	"ppc64le": {machine: "pseries"},
	"riscv64": {machine: chipsetVirt},
}

// Choose picks the hardware of a new domain.
func Choose(host Host, spec *v1alpha1.DomainParameters) (Hardware, error) {
	arch := cmp.Or(spec.Arch, host.Arch)
	guest, err := host.guest(arch)
	if err != nil {
		return Hardware{}, err
	}
	h := Hardware{Arch: arch, VirtType: virtQEMU}
	if platforms[arch].x86 {
		// GRUB, as many cloud images set it up, never starts the kernel on a PC that has no video card.
		h.Video = videoVGA
	}
	if arch == host.Arch {
		h.CPUModel = host.CPUModel
	}
	if offers(guest, virtKVM) {
		h.VirtType = virtKVM
	}
	// A config that says kvm means the host's own architecture; another can only be emulated.
	if arch == host.Arch || h.VirtType == virtKVM {
		h.VirtType = cmp.Or(host.VirtType, h.VirtType)
	}
	if err := h.setVirtType(guest, cmp.Or(spec.VirtType, h.VirtType)); err != nil {
		return h, err
	}
	h.Firmware = cmp.Or(firmwareType(spec), platforms[arch].firmware, v1alpha1.FirmwareBIOS)
	h.Machine, err = h.canonical(guest, cmp.Or(spec.Machine, platforms[arch].machine))
	return h, err
}

// Observe reads the hardware of a domain that exists.
func Observe(domain *etree.Element) Hardware {
	h := Hardware{
		VirtType: drift.Value(domain, "@type"),
		Arch:     drift.Value(domain, "os/type/@arch"),
		Machine:  drift.Value(domain, "os/type/@machine"),
		Firmware: v1alpha1.FirmwareBIOS,
	}
	if drift.Value(domain, "os/@firmware") == v1alpha1.FirmwareEFI || drift.Value(domain, "os/loader/@type") == "pflash" {
		h.Firmware = v1alpha1.FirmwareEFI
	}
	return h
}

// Revise follows a spec as far as an existing machine can.
func (h Hardware) Revise(host Host, spec *v1alpha1.DomainParameters) (Hardware, error) {
	if spec.Arch != "" && spec.Arch != h.Arch {
		return h, immutable("arch", spec.Arch, h.Arch)
	}
	if want := firmwareType(spec); want != "" && want != h.Firmware {
		return h, immutable("firmware.type", want, h.Firmware)
	}
	virtType, machine := cmp.Or(spec.VirtType, h.VirtType), cmp.Or(spec.Machine, h.Machine)
	if virtType == h.VirtType && machine == h.Machine {
		return h, nil
	}
	guest, err := host.guest(h.Arch)
	if err != nil {
		return h, err
	}
	if virtType != h.VirtType {
		if err := h.setVirtType(guest, virtType); err != nil {
			return h, err
		}
	}
	if machine == h.Machine {
		return h, nil
	}
	canonical, err := h.canonical(guest, machine)
	if err != nil {
		return h, err
	}
	if chipset(canonical) != chipset(h.Machine) {
		return h, immutable("the chipset of machine", machine, h.Machine)
	}
	// An alias means any version, so the machine keeps the one it has.
	if canonical == machine {
		h.Machine = machine
	}
	return h, nil
}

func immutable(field, want, has string) error {
	return fmt.Errorf("%s cannot change: the spec says %s and the machine has %s; write %[3]s, or create a new Domain", field, want, has)
}

func firmwareType(spec *v1alpha1.DomainParameters) string {
	if spec.Firmware == nil {
		return ""
	}
	return spec.Firmware.Type
}

func (h *Hardware) setVirtType(guest *libvirtxml.CapsGuestArch, virtType string) error {
	if !offers(guest, virtType) {
		return fmt.Errorf("the host does not offer virtType %s for %s guests; write virtType: qemu to emulate one", virtType, guest.Name)
	}
	h.VirtType, h.CPUMode = virtType, platforms[h.Arch].emulatedCPU
	if virtType == virtKVM {
		h.CPUMode = "host-passthrough"
	}
	return nil
}

func (host Host) guest(arch string) (*libvirtxml.CapsGuestArch, error) {
	var offered []string
	for i, guest := range host.Capabilities.Guests {
		if guest.OSType != "hvm" {
			continue
		}
		if guest.Arch.Name == arch {
			return &host.Capabilities.Guests[i].Arch, nil
		}
		offered = append(offered, guest.Arch.Name)
	}
	return nil, fmt.Errorf("the host has no QEMU for arch %s, only for %v; install it there and restart libvirt, or write another arch", arch, offered)
}

func offers(guest *libvirtxml.CapsGuestArch, virtType string) bool {
	return slices.ContainsFunc(guest.Domains, func(d libvirtxml.CapsGuestDomain) bool { return d.Type == virtType })
}

// canonical resolves an alias such as q35 to the version that it means on this host today.
func (h Hardware) canonical(guest *libvirtxml.CapsGuestArch, machine string) (string, error) {
	machines := slices.Clone(guest.Machines)
	for _, domain := range guest.Domains {
		if domain.Type == h.VirtType {
			machines = append(machines, domain.Machines...)
		}
	}
	for _, m := range machines {
		if m.Name == machine {
			return cmp.Or(m.Canonical, m.Name), nil
		}
	}
	return "", fmt.Errorf("the host has no machine %q for %s; virsh capabilities lists those it has", machine, guest.Name)
}

var machineVersion = regexp.MustCompile(`-(rhel)?[0-9].*$`)

// chipset is a machine type without its version. Distributions name the versions of the PC machines as they like.
func chipset(machine string) string {
	switch {
	case strings.Contains(machine, chipsetQ35):
		return chipsetQ35
	case machine == chipsetPC || strings.HasPrefix(machine, "pc-"):
		return chipsetPC
	default:
		return machineVersion.ReplaceAllString(machine, "")
	}
}
