package domainxml

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// DevicesPath is where the devices are, in the paths of package drift.
const DevicesPath = "/domain/devices/"

// The tags of some devices.
const (
	TagDisk       = "disk"
	TagInterface  = "interface"
	TagController = "controller"
	TagGraphics   = "graphics"
)

// Schema says how the elements of a domain are matched and merged.
var Schema = drift.Schema{
	"/domain":                           {Derived: map[string][]string{"vcpu": {"vcpus"}}},
	"/domain/memory":                    {Keep: true},
	"/domain/currentMemory":             {Keep: true},
	"/domain/vcpu":                      {Keep: true},
	"/domain/cputune/vcpupin":           {Key: drift.By("@vcpu")},
	"/domain/sysinfo":                   {Key: drift.By("@type")},
	"/domain/sysinfo/entry":             {Key: drift.By("@name")},
	"/domain/os":                        {Derived: map[string][]string{"firmware": {"loader"}}},
	"/domain/os/boot":                   {Ordered: true},
	"/domain/os/firmware/feature":       {Key: drift.By("@name")},
	"/domain/cpu":                       {Derived: map[string][]string{"@mode": {"@match", "@check", "@migratable", "model", "vendor", "cache"}}},
	"/domain/cpu/feature":               {Key: drift.By("@name")},
	"/domain/cpu/numa/cell":             {Key: drift.By("@id")},
	"/domain/clock/timer":               {Key: drift.By("@name")},
	"/domain/seclabel":                  {Repeats: true},
	"/domain/qemu:commandline/qemu:arg": {Ordered: true},
	"/domain/qemu:commandline/qemu:env": {Key: drift.By("@name")},

	DevicesPath + "*":        {Repeats: true},
	DevicesPath + "emulator": {},
	DevicesPath + "disk": {Key: Target, Derived: map[string][]string{
		"@type": {"source", "backingStore", "auth"}, "source": {"backingStore"}, "target/@bus": {"address"},
	}},
	DevicesPath + "interface": {Key: macAddress, Derived: map[string][]string{
		"@type": {"source", "virtualport", "target"}, "model": {"address", "driver"},
	}},
	DevicesPath + "controller":      {Key: controllerKey},
	DevicesPath + "filesystem":      {Key: drift.By("target/@dir"), Derived: map[string][]string{"driver": {"binary"}}},
	DevicesPath + "hostdev":         {Key: hostDeviceKey},
	DevicesPath + "serial":          {Key: drift.By("target/@port"), Derived: map[string][]string{"@type": {"source", "protocol"}}},
	DevicesPath + "console":         {Key: drift.By("target/@type"), Derived: map[string][]string{"@type": {"source", "protocol"}}},
	DevicesPath + "channel":         {Key: drift.By("target/@name")},
	DevicesPath + "input":           {Key: drift.By("@type", "@bus")},
	DevicesPath + "graphics":        {Key: drift.By("@type"), Secret: []string{"passwd"}},
	DevicesPath + "graphics/listen": {Derived: map[string][]string{"@type": {"@network", "@socket"}}},
	DevicesPath + "video":           {Key: first, Derived: map[string][]string{"model/@type": {"address"}}},
	DevicesPath + "video/model":     {Derived: map[string][]string{"@type": {"@ram", "@vram", "@vram64", "@vgamem", "@heads", "acceleration"}}},
	DevicesPath + "watchdog":        {Key: builtInWatchdog, Repeats: true},
	DevicesPath + "tpm":             {Key: first},
	DevicesPath + "memballoon":      {Key: first, Derived: map[string][]string{"@model": {"address"}}},
}

// first keys a device by its place, so that declaring one changes the one that libvirt added by itself.
func first(*etree.Element) string { return "first" }

// builtInWatchdog keys the one that a machine can have only once. Others are matched by likeness.
func builtInWatchdog(e *etree.Element) string {
	if model := drift.Value(e, "@model"); model == "itco" {
		return model
	}
	return ""
}

func macAddress(e *etree.Element) string {
	return strings.ToLower(drift.Value(e, "mac/@address"))
}

func controllerKey(e *etree.Element) string {
	if drift.Value(e, "@index") == "" {
		return ""
	}
	return drift.By("@type", "@index")(e)
}

// hostDeviceKey is the device's place on the host, whichever way its numbers are written.
func hostDeviceKey(e *etree.Element) string {
	parts := []string{"address/@domain", "address/@bus", "address/@slot", "address/@function", "address/@device", "address/@uuid"}
	if drift.Value(e, "source/vendor/@id") != "" {
		parts = []string{"vendor/@id", "product/@id"}
	}
	key := drift.Value(e, "@type")
	for _, part := range parts {
		value := drift.Value(e, "source/"+part)
		if n, err := strconv.ParseUint(value, 0, 32); err == nil {
			value = strings.TrimPrefix(strconv.FormatUint(n, 16), "0")
		}
		key += ":" + value
	}
	return strings.TrimRight(key, ":")
}

// Devices returns a domain's devices of one kind. The domain may be nil.
func Devices(domain *etree.Element, tag string) []*etree.Element {
	if devices := find(domain, "devices"); devices != nil {
		return devices.SelectElements(tag)
	}
	return nil
}

// DevicePath returns the path of a device.
func DevicePath(device *etree.Element) drift.Path {
	if key := Schema[DevicesPath+device.Tag].Key; key != nil {
		return KeyedDevicePath(device.Tag, key(device))
	}
	return drift.Path(DevicesPath + device.Tag)
}

// KeyedDevicePath returns the path of the device with a key, such as a disk's target or an interface's MAC.
func KeyedDevicePath(tag, key string) drift.Path {
	return drift.Path(DevicesPath + tag).Keyed(key)
}

// DeviceOf splits a path into its device and the part below that. Both are empty for a path outside the devices.
func DeviceOf(path drift.Path) (device, part drift.Path) {
	const steps = 3 // domain, devices and the device
	if device, part = path.Cut(steps); device.Parent() != "/domain/devices" {
		return "", ""
	}
	return device, part
}

// adoptedRules keep what an adopted machine had before its spec named it, and cannot do without.
var adoptedRules = drift.Schema{"/domain/cpu/topology": {Keep: true}, "/domain/os/loader": {Keep: true}, "/domain/os/nvram": {Keep: true}}

func extraRules(in Input) (rules []drift.Schema) {
	if in.Adopted {
		rules = append(rules, adoptedRules)
	}
	if in.Spec.SMBIOS != nil {
		rules = append(rules, smbiosRules)
	}
	return rules
}

// rules returns the schema by which this declaration merges.
func (d *Declaration) rules() drift.Schema {
	rules := maps.Clone(Schema)
	for _, extra := range d.extraRules {
		maps.Copy(rules, extra)
	}
	return rules
}

// Merge makes the declaration hold in a copy of a defined domain. Its errors are worded for the author of the spec.
func (d *Declaration) Merge(last drift.Baseline, defined *etree.Element) (drift.Result, error) {
	result, err := d.rules().Merge(last, d.XML, defined)
	if err != nil {
		return result, fmt.Errorf("the record of domain %q is damaged (%w); remove it from the domain's metadata and adopt the domain", drift.Value(defined, "name"), err)
	}
	for _, path := range d.absent {
		result.Changes = append(result.Changes, d.removeAbsent(result.Merged, path)...)
	}
	d.carryBootOrders(defined, result.Merged)
	d.removeContradictions(result)
	// The rest follows from a change and is none by itself, so a machine that is as declared is left alone.
	if len(result.Changes) == 0 {
		return result, nil
	}
	d.putRootFirst(result.Merged)
	d.connectDrives(result.Merged)
	return result, d.resizeCells(defined, result.Merged)
}

// Settle returns the baseline of the domain as libvirt stored it just now, and the declared elements that it does not have.
func (d *Declaration) Settle(stored *etree.Element) (drift.Baseline, []drift.Path) {
	baseline := d.rules().Settle(d.XML, stored)
	if len(baseline.Normalised) == 0 {
		return baseline, nil
	}
	return baseline, d.rules().Missing(d.XML, stored)
}

// AsStarted undoes what libvirt rewrote at the start, in the XML of a running domain that has lost its definition.
func AsStarted(last drift.Baseline, running *etree.Element) *etree.Element {
	declared, err := drift.Parse(last.Declared)
	if err != nil {
		return running
	}
	// A start turns host-model into a list of features, and picks the files of the firmware.
	rewritten := etree.NewElement(declared.Tag)
	for _, tag := range []string{"cpu", "os"} {
		if e := declared.SelectElement(tag); e != nil {
			rewritten.AddChild(e)
		}
	}
	running = running.Copy()
	if drift.Value(rewritten, "cpu/@mode") == "host-model" {
		removeAll(running, "cpu/feature")
	}
	result, err := (&Declaration{XML: rewritten}).Merge(drift.Baseline{}, running)
	if err != nil {
		return running
	}
	return result.Merged
}

// removeAbsent removes what the spec turns off, unless a patch has put it in.
func (d *Declaration) removeAbsent(merged *etree.Element, path string) (changes []drift.Change) {
	if element, attribute, ok := strings.Cut(path, "/@"); ok {
		if e := merged.FindElement(element); e != nil && drift.Value(d.XML, path) == "" && e.RemoveAttr(attribute) != nil {
			removeAll(merged, "vcpus")
			changes = append(changes, drift.Change{Op: drift.Remove, Path: pathOf(e).Attribute(attribute)})
		}
		return changes
	}
	if d.XML.FindElement(path) != nil {
		return nil
	}
	for _, e := range merged.FindElements(path) {
		changes = append(changes, drift.Change{Op: drift.Remove, Path: pathOf(e)})
		e.Parent().RemoveChild(e)
	}
	return changes
}

// pathOf is an element's path in changes.
func pathOf(e *etree.Element) drift.Path {
	switch parent := e.Parent(); {
	case parent == nil || parent.Tag == "":
		return drift.Path("/" + e.Tag)
	case parent.Tag == "devices":
		return DevicePath(e)
	case e.Tag == "timer":
		return pathOf(parent).Child(e.Tag).Keyed(drift.Value(e, "@name"))
	default:
		return pathOf(parent).Child(e.Tag)
	}
}

// removeContradictions removes what libvirt added for a setting that has changed, and would now refuse or bring back.
func (d *Declaration) removeContradictions(result drift.Result) {
	merged := result.Merged
	changed := func(ancestors ...drift.Path) bool {
		return slices.ContainsFunc(result.Changes, func(c drift.Change) bool { return c.Path.Under(ancestors...) })
	}
	if d.XML.FindElement(bootByClass) != nil {
		removeAll(merged, bootByDevice)
	} else if merged.FindElement(bootByDevice) != nil {
		removeAll(merged, bootByClass)
	}
	// libvirt completes a list of vCPUs, and refuses what is left of it without the declared ones.
	if changed("/domain/vcpus") && d.XML.SelectElement("vcpus") == nil {
		removeAll(merged, "vcpus")
	}
	if changed(DevicesPath + "serial") {
		removeAll(merged, "devices/console/target[@type='serial']/..")
	}
	if changed(DevicesPath+"graphics") && merged.FindElement(graphicsOfType("spice")) == nil {
		for _, path := range []string{"audio[@type='spice']", "channel[@type='spicevmc']", "redirdev[@type='spicevmc']"} {
			removeAll(merged, "devices/"+path)
		}
	}
	if drift.Value(d.XML, "os/loader") != "" && drift.Value(d.XML, "os/@firmware") == "" && changed("/domain/os/loader", "/domain/os/nvram") {
		stopPickingFirmware(merged)
	}
	if nvram := merged.FindElement("os/nvram"); nvram != nil && changed("/domain/os/firmware") && drift.Value(d.XML, "os/nvram/@template") == "" {
		nvram.RemoveAttr("template")
	}
}
