package importer

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// What the API takes.
const (
	maxCells        = 32
	maxOEMStrings   = 32
	maxSMBIOSString = 1024
	maxPath         = 4096
)

var (
	hostPath     = regexp.MustCompile(`^/[^[:cntrl:]]*$`)
	smbiosString = regexp.MustCompile(`^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$`)
	smbiosDate   = regexp.MustCompile(`^(0?[1-9]|1[0-2])/(0?[1-9]|[12][0-9]|3[01])/(19|20)?[0-9]{2}$`)
)

func isHostPath(path string) bool {
	return len(path) <= maxPath && utf8.ValidString(path) && hostPath.MatchString(path)
}

// describeHardware adds the NUMA cells, the firmware's files and the SMBIOS strings, each only if declaring it changes nothing.
func describeHardware(defined *etree.Element, parameters *v1alpha1.DomainParameters) {
	if spec := (v1alpha1.DomainParameters{CPU: describeCells(defined)}); spec.CPU != nil && changesNothing(defined, spec) {
		parameters.CPU = spec.CPU
	}
	if spec := (v1alpha1.DomainParameters{Firmware: describeFirmware(defined)}); spec.Firmware != nil && changesNothing(defined, spec) {
		parameters.Firmware = spec.Firmware
	}
	if spec := (v1alpha1.DomainParameters{SMBIOS: describeSMBIOS(defined)}); spec.SMBIOS != nil && changesNothing(defined, spec) {
		parameters.SMBIOS = spec.SMBIOS
	}
}

// changesNothing asks the renderer what adopting a domain with this spec would do.
func changesNothing(defined *etree.Element, spec v1alpha1.DomainParameters) bool {
	declared, err := domainxml.Render(domainxml.Input{
		Name: drift.Value(defined, "name"), UUID: drift.Value(defined, "uuid"),
		Spec: &spec, Hardware: domainxml.Observe(defined), Adopted: true, Defined: defined,
	})
	if err != nil {
		return false
	}
	result, err := declared.Merge(drift.Baseline{}, defined)
	return err == nil && len(result.Changes) == 0
}

// describeCells describes an even split, which follows memory and vcpus. Uneven cells do not fit that, and so are left out:
// the provider then keeps them in proportion, whereas listed sizes would have to be edited with every change.
func describeCells(defined *etree.Element) *v1alpha1.CPU {
	cells := len(defined.FindElements(domainxml.NUMACells))
	if cells == 0 || cells > maxCells {
		return nil
	}
	return &v1alpha1.CPU{NUMACells: make([]v1alpha1.NUMACell, cells)}
}

// describeFirmware leaves out the files that libvirt picked, so that it goes on picking them.
func describeFirmware(defined *etree.Element) *v1alpha1.Firmware {
	loader, template := drift.Value(defined, "os/loader"), drift.Value(defined, "os/nvram/@template")
	if !isHostPath(loader) || drift.Value(defined, "os/@firmware") != "" {
		return nil
	}
	firmware := &v1alpha1.Firmware{Type: domainxml.Observe(defined).Firmware, Loader: v1alpha1.HostPath(loader)}
	if firmware.Type == v1alpha1.FirmwareEFI && isHostPath(template) {
		firmware.NVRAMTemplate = v1alpha1.HostPath(template)
	}
	return firmware
}

func describeSMBIOS(defined *etree.Element) *v1alpha1.SMBIOS {
	smbios := domainxml.SMBIOSOf(defined, func(name, value string) bool {
		// These hand the guest a credential, or the URL of its config, which may hold a token.
		secret := strings.HasPrefix(value, "io.systemd.credential") || strings.Contains(value, "://")
		return !secret && len(value) <= maxSMBIOSString && smbiosString.MatchString(value) && (name != "date" || smbiosDate.MatchString(value))
	})
	if smbios != nil && len(smbios.OEMStrings) > maxOEMStrings {
		smbios.OEMStrings = nil
	}
	return smbios
}
