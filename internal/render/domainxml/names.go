package domainxml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// containers are elements that come and go with their children, which name the change.
var containers = []drift.Path{"cpu", "cputune", "memoryBacking", "features", "sysinfo[fwcfg]"}

// containerOf returns the container that a path names, by itself or by its type attribute, or "".
func containerOf(path drift.Path) drift.Path {
	if name, _ := path.Last(); name == "@type" {
		path = path.Parent()
	}
	if _, inDomain := path.Cut(1); !slices.Contains(containers, inDomain) {
		return ""
	}
	return path
}

// ChangedPaths lists the paths of a merge's changes. For a container that comes or goes, it adds those of its content.
func ChangedPaths(result drift.Result, defined *etree.Element) []drift.Path {
	var paths []drift.Path
	for _, change := range result.Changes {
		paths = append(paths, change.Path)
		if containerOf(change.Path) == "" {
			continue
		}
		for _, domain := range []*etree.Element{defined, result.Merged} {
			for path := range Schema.Flatten(domain) {
				if path.Under(change.Path) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// Namer says which fields of a spec the paths of changes belong to.
type Namer struct {
	// Devices maps the DevicePath of a disk or interface to its field, such as disks[root] or cloudInit.
	Devices map[drift.Path]string
	// Implied maps a field that the spec leaves out to the one that it follows, as maxMemory follows memory.
	Implied map[string]string
	// CellsFollowSize is true if the machine has NUMA cells that nothing declares.
	CellsFollowSize bool
}

// cellParts are the fields that the attributes of such cells follow.
var cellParts = map[string]string{"@memory": fieldMaxMemory, "@cpus": fieldMaxVCPUs}

// NewNamer returns the Namer of a declaration. It also knows the devices that the spec has just given up,
// from the input's definition and slots, and from the interfaces, of which the later ones count.
func NewNamer(in Input, declared *Declaration, interfaces []nicxml.Identity) Namer {
	n := Namer{Devices: map[drift.Path]string{}, Implied: impliedFields(in.Spec)}
	n.CellsFollowSize = find(in.Defined, NUMACells) != nil && find(declared.XML, NUMACells) == nil
	for _, disk := range slices.Concat(Devices(declared.XML, TagDisk), Devices(in.Defined, TagDisk)) {
		if field := FirstBootField(Target(disk)); field != "" {
			n.Devices[DevicePath(disk)] = field
		}
	}
	for _, slots := range []map[string]Slot{in.Slots, declared.Slots} {
		for name, slot := range slots {
			n.Devices[KeyedDevicePath(TagDisk, slot.Target)] = "disks[" + name + "]"
		}
	}
	if scsi := disksOn(declared.XML, busSCSI); len(scsi) > 0 && !declared.patched {
		n.Devices[FirstSCSIController] = n.Name(DevicePath(scsi[0]))
	}
	for _, identity := range interfaces {
		n.Devices[KeyedDevicePath(TagInterface, identity.MAC)] = "interfaces[" + identity.Name + "]"
	}
	return n
}

// FirstBootField returns the field that the generated disk at a target comes from, or "" for any other disk.
func FirstBootField(target string) string {
	return string(bootconfig.KindOfTarget(target))
}

func impliedFields(spec *v1alpha1.DomainParameters) map[string]string {
	implied := map[string]string{}
	if spec.MaxMemory == nil {
		implied[fieldMaxMemory] = FieldMemory
	}
	if spec.MaxVCPUs == nil {
		implied[fieldMaxVCPUs] = FieldVCPUs
	}
	cpu := ptr.Deref(spec.CPU, v1alpha1.CPU{})
	switch {
	case cpu.Topology != nil:
	case cpu.NUMACells != nil:
		implied[fieldTopology] = fieldNUMACells
	default:
		implied[fieldTopology] = cmp.Or(implied[fieldMaxVCPUs], fieldMaxVCPUs)
	}
	if len(spec.XMLPatches) > 0 && spec.SMBIOS == nil {
		implied[fieldSMBIOS] = FieldPatches
	}
	if len(spec.XMLPatches) > 0 && cpu.NUMACells == nil {
		implied[fieldNUMACells] = FieldPatches
	}
	// libvirt picks other files for other features.
	if spec.Firmware == nil || spec.Firmware.Loader == "" {
		implied[fieldLoader], implied[fieldNVRAMTemplate] = fieldSecureBoot, fieldSecureBoot
	}
	return implied
}

// Names returns the fields of the given paths, sorted, each once.
func (n Namer) Names(paths []drift.Path) []string {
	var names []string
	for _, path := range paths {
		container := containerOf(path)
		isContent := func(other drift.Path) bool { return containerOf(other) == "" && other.Under(container) }
		if container != "" && slices.ContainsFunc(paths, isContent) {
			continue
		}
		// A device that comes or goes is one change.
		if device, _ := DeviceOf(path); device != "" && slices.Contains(paths, device) {
			path = device
		}
		names = append(names, n.Name(path))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lists are the fields of a spec whose entries are devices, by the devices' tag.
var lists = map[string]string{TagDisk: "disks", TagInterface: "interfaces"}

// Name returns the field of one path. What no field decides comes from the patches.
func (n Namer) Name(path drift.Path) string {
	device, part := DeviceOf(path)
	tag, key := device.Last()
	name, known := n.Devices[device]
	switch list := lists[tag]; {
	case known && list != "" && strings.HasPrefix(name, list):
		return name + strings.TrimPrefix(lookUp(list, part), list)
	case known:
		return name
	case list != "":
		return list + "[" + key + "]"
	case tag == "serial" && part.Under("log"):
		return fieldConsoleLog
	}
	_, inDomain := path.Cut(1)
	last, _ := path.Last()
	name = lookUp("", inDomain)
	if follows := cellParts[last]; follows != "" && name == fieldNUMACells && n.CellsFollowSize {
		name = follows
	}
	return cmp.Or(n.Implied[name], name, FieldPatches)
}

// lookUp finds the field that decides a place in the XML, among the fields of a list's entries or, with no list, all the others.
func lookUp(list string, place drift.Path) string {
	for _, f := range Fields {
		if f.list() == list && place.Under(f.xml...) {
			return f.Name
		}
	}
	return ""
}

// list returns the list of devices whose entries have this field, or "".
func (f Field) list() string {
	top, _, _ := strings.Cut(f.Name, ".")
	if top != lists[TagDisk] && top != lists[TagInterface] {
		return ""
	}
	return top
}
