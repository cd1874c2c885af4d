package domainxml

import (
	"errors"
	"fmt"
	"strings"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

var errSecureBootOnPC = errors.New("firmware.secureBoot needs the q35 chipset: write machine: q35")

func (r *renderer) firmware() error {
	switch spec := ptr.Deref(r.Spec.Firmware, v1alpha1.Firmware{}); {
	case spec.Loader != "":
		return r.namedFirmware(spec)
	case r.Hardware.Firmware == v1alpha1.FirmwareEFI:
		return r.pickedFirmware(spec)
	default:
		return nil
	}
}

// namedFirmware declares the firmware's files.
func (r *renderer) namedFirmware(spec v1alpha1.Firmware) error {
	if isTrue(spec.SecureBoot) && chipset(r.Hardware.Machine) == chipsetPC {
		return errSecureBootOnPC
	}
	loader := &libvirtxml.DomainLoader{Path: string(spec.Loader)}
	switch {
	case r.Adopted && r.defined("os/loader") != "":
	case r.Hardware.Firmware == v1alpha1.FirmwareEFI:
		loader.Type, loader.Readonly = "pflash", "yes"
	default:
		loader.Type = "rom"
	}
	if strings.HasSuffix(loader.Path, ".qcow2") {
		loader.Format = "qcow2"
	}
	if secure := isTrue(spec.SecureBoot); secure || spec.SecureBoot != nil && r.defined("os/loader/@secure") != "" {
		loader.Secure = yesNo(secure)
	}
	r.domain.OS.Loader = loader
	if spec.NVRAMTemplate != "" {
		r.domain.OS.NVRam = &libvirtxml.DomainNVRam{Template: string(spec.NVRAMTemplate)}
	}
	return nil
}

// pickedFirmware has libvirt pick an EFI firmware by its features.
func (r *renderer) pickedFirmware(spec v1alpha1.Firmware) error {
	secure := isTrue(spec.SecureBoot)
	if r.Adopted && r.defined("os/@firmware") == "" {
		if spec.SecureBoot != nil && secure != (r.defined("os/loader/@secure") == "yes") {
			return fmt.Errorf("firmware.secureBoot cannot change, because the machine names its own loader, %s; write firmware.loader too", r.defined("os/loader"))
		}
		return nil
	}
	if secure && chipset(r.Hardware.Machine) == chipsetPC {
		return errSecureBootOnPC
	}
	r.domain.OS.Firmware = v1alpha1.FirmwareEFI

	// Left to itself, libvirt picks Secure Boot.
	var features []libvirtxml.DomainOSFirmwareFeature
	if spec.EnrolledKeys != nil || !r.Adopted || isFalse(spec.SecureBoot) && find(r.Defined, "os/firmware/feature[@name='enrolled-keys']") != nil {
		features = append(features, libvirtxml.DomainOSFirmwareFeature{Name: "enrolled-keys", Enabled: yesNo(ptr.Deref(spec.EnrolledKeys, secure))})
	}
	if spec.SecureBoot != nil || !r.Adopted {
		features = append(features, libvirtxml.DomainOSFirmwareFeature{Name: "secure-boot", Enabled: yesNo(secure)})
	}
	if features != nil {
		r.domain.OS.FirmwareInfo = &libvirtxml.DomainOSFirmwareInfo{Features: features}
	}
	return nil
}

// yieldToPatchedLoader lets a loader that a patch names take the place of the one that libvirt would pick.
// Newer versions of libvirt take both if they agree, and a machine that has both stays so.
func (r *renderer) yieldToPatchedLoader() {
	loader, features := drift.Value(r.XML, "os/loader"), find(r.XML, "os/firmware")
	hasBoth := r.defined("os/loader") == loader && r.defined("os/@firmware") != "" && (features == nil || drift.Covers(find(r.Defined, "os/firmware"), features))
	if loader != "" && !hasBoth {
		stopPickingFirmware(r.XML)
	}
}

func stopPickingFirmware(domain *etree.Element) {
	domain.SelectElement("os").RemoveAttr("firmware")
	removeAll(domain, "os/firmware")
}
