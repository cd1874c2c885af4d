package domainxml

import (
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const smbiosInfo = "sysinfo[@type='smbios']"

// smbiosRules match SMBIOS strings by their names. They apply only to a spec that has the field:
// the record of a domain that gets its strings from patches has digests of paths without these keys.
var smbiosRules = drift.Schema{
	"/domain/sysinfo/bios/entry":       {Key: drift.By("@name")},
	"/domain/sysinfo/system/entry":     {Key: drift.By("@name")},
	"/domain/sysinfo/baseBoard/entry":  {Key: drift.By("@name")},
	"/domain/sysinfo/chassis/entry":    {Key: drift.By("@name")},
	"/domain/sysinfo/oemStrings/entry": {Ordered: true},
}

// smbiosEntry ties a string of the spec to its place in the XML.
type smbiosEntry struct {
	block, name string
	value       *v1alpha1.SMBIOSString
}

// smbiosEntries gives a spec all of its blocks, and lists their strings.
func smbiosEntries(s *v1alpha1.SMBIOS) []smbiosEntry {
	bios, system, board, chassis := ensure(&s.BIOS), ensure(&s.System), ensure(&s.BaseBoard), ensure(&s.Chassis)
	return []smbiosEntry{
		{"bios", "vendor", &bios.Vendor}, {"bios", "version", &bios.Version}, {"bios", "date", (*v1alpha1.SMBIOSString)(&bios.Date)},

		{"system", "manufacturer", &system.Manufacturer}, {"system", "product", &system.Product}, {"system", "version", &system.Version},
		{"system", "serial", &system.Serial}, {"system", "sku", &system.SKU}, {"system", "family", &system.Family},

		{"baseBoard", "manufacturer", &board.Manufacturer}, {"baseBoard", "product", &board.Product}, {"baseBoard", "version", &board.Version},
		{"baseBoard", "serial", &board.Serial}, {"baseBoard", "asset", &board.Asset},

		{"chassis", "manufacturer", &chassis.Manufacturer}, {"chassis", "version", &chassis.Version},
		{"chassis", "serial", &chassis.Serial}, {"chassis", "asset", &chassis.Asset}, {"chassis", "sku", &chassis.SKU},
	}
}

func ensure[T any](block **T) *T {
	if *block == nil {
		*block = new(T)
	}
	return *block
}

func nilIfEmpty[T comparable](block *T) *T {
	if *block == *new(T) {
		return nil
	}
	return block
}

// addSMBIOS declares the strings. libvirt passes them on only if <os> says so.
func (r *renderer) addSMBIOS() error {
	if r.Spec.SMBIOS == nil {
		return nil
	}
	info := etree.NewElement("sysinfo")
	info.CreateAttr("type", "smbios")
	add := func(block string, value v1alpha1.SMBIOSString) *etree.Element {
		if info.SelectElement(block) == nil {
			info.CreateElement(block)
		}
		entry := info.SelectElement(block).CreateElement("entry")
		entry.SetText(string(value))
		return entry
	}
	for _, entry := range smbiosEntries(r.Spec.SMBIOS.DeepCopy()) {
		if *entry.value != "" {
			add(entry.block, *entry.value).CreateAttr("name", entry.name)
		}
	}
	for _, value := range r.Spec.SMBIOS.OEMStrings {
		add("oemStrings", value)
	}
	switch arch := r.Hardware.Arch; {
	case len(info.Child) == 0:
	case slices.Contains([]string{"s390x", "ppc64le"}, arch):
		return fmt.Errorf("smbios does not exist on %s: remove it", arch)
	default:
		r.XML.AddChild(info)
		r.XML.SelectElement("os").CreateElement("smbios").CreateAttr("mode", "sysinfo")
	}
	return nil
}

// SMBIOSOf reads the strings that a domain shows its guest and that pass a filter. It is nil if there are none.
// The OEM strings are one list, so all are left out if one does not pass.
func SMBIOSOf(domain *etree.Element, passes func(name, value string) bool) *v1alpha1.SMBIOS {
	if drift.Value(domain, "os/smbios/@mode") != "sysinfo" {
		return nil
	}
	s, found := &v1alpha1.SMBIOS{}, false
	for _, entry := range smbiosEntries(s) {
		if e := find(domain, smbiosInfo+"/"+entry.block+"/entry[@name='"+entry.name+"']"); e != nil && passes(entry.name, e.Text()) {
			*entry.value, found = v1alpha1.SMBIOSString(e.Text()), true
		}
	}
	s.BIOS, s.System, s.BaseBoard, s.Chassis = nilIfEmpty(s.BIOS), nilIfEmpty(s.System), nilIfEmpty(s.BaseBoard), nilIfEmpty(s.Chassis)
	oem := domain.FindElements(smbiosInfo + "/oemStrings/entry")
	if !slices.ContainsFunc(oem, func(e *etree.Element) bool { return !passes("", e.Text()) }) {
		for _, e := range oem {
			s.OEMStrings, found = append(s.OEMStrings, v1alpha1.SMBIOSString(e.Text())), true
		}
	}
	if !found {
		return nil
	}
	return s
}
