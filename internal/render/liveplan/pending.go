package liveplan

import (
	"maps"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

const (
	pathVCPUs    drift.Path = "/domain/vcpu/@current"
	pathVCPUList drift.Path = "/domain/vcpus"
	pathMemory   drift.Path = "/domain/currentMemory"

	attributePassword = "passwd"
)

// mediumParts are the parts of a drive that describe what is in it.
var mediumParts = []drift.Path{"@type", "source", "backingStore", "auth", "driver/@type"}

// Pluggables returns the devices of a domain that are added and removed one by one: disks, interfaces and SCSI controllers.
func Pluggables(domain *etree.Element) map[drift.Path]*etree.Element {
	devices := map[drift.Path]*etree.Element{}
	for _, tag := range []string{domainxml.TagController, domainxml.TagDisk, domainxml.TagInterface} {
		for _, device := range domainxml.Devices(domain, tag) {
			if tag != domainxml.TagController || drift.Value(device, "@type") == "scsi" {
				devices[domainxml.DevicePath(device)] = device
			}
		}
	}
	return devices
}

// AfterRedefinition returns the run as it must be saved before the definition changes from defined to merged.
func (r Run) AfterRedefinition(defined, merged, live *etree.Element, namer domainxml.Namer) Run {
	r = r.clone()
	was, will, running := Pluggables(defined), Pluggables(merged), Pluggables(live)
	r.noteUnplugs(was, will, running, namer)

	before, after := domainxml.Schema.Flatten(defined), domainxml.Schema.Flatten(merged)
	for _, values := range []map[drift.Path]string{before, after} {
		for path := range values {
			if _, noted := r.Before[path]; noted || before[path] == after[path] {
				continue
			}
			// The plan finds these two by itself. Even a digest of a password would give it away.
			device, part := domainxml.DeviceOf(path)
			comesOrGoes := (was[device] != nil || will[device] != nil) && (will[device] == nil || running[device] == nil)
			if !comesOrGoes && part != "@"+attributePassword {
				r.Before[path] = drift.Digest(before[path])
			}
		}
	}
	return r
}

// noteUnplugs brings Unplugs up to date, given the devices of the old definition, the new one and the running guest.
func (r Run) noteUnplugs(was, will, running map[drift.Path]*etree.Element, namer domainxml.Namer) {
	for path := range was {
		if will[path] == nil {
			r.Unplugs[path] = Unplug{Field: namer.Name(path)}
		}
	}
	maps.DeleteFunc(r.Unplugs, func(path drift.Path, _ Unplug) bool { return will[path] != nil || running[path] == nil })
	disks := map[string]bool{}
	for path, device := range will {
		if device.Tag == domainxml.TagDisk {
			disks[namer.Name(path)] = true
		}
	}
	for path, unplug := range r.Unplugs {
		unplug.Moved = disks[unplug.Field]
		r.Unplugs[path] = unplug
	}
}

// redefinedPaths returns where the definition has changed during this run, the running guest still differs, and no live change helps.
func (p *planner) redefinedPaths() []drift.Path {
	if len(p.Run.Before) == 0 {
		return nil
	}
	defined, live := domainxml.Schema.Flatten(p.Defined), domainxml.Schema.Flatten(p.Live)
	var paths []drift.Path
	for path, before := range p.Run.Before {
		device, part := domainxml.DeviceOf(path)
		switch value := defined[path]; {
		case drift.Digest(value) == before || value == live[path]:
		// The rest of the plan covers sizes, devices that come or go, limits and media.
		case path.Under(pathVCPUs, pathVCPUList, pathMemory):
		case (p.defined[device] == nil) != (p.running[device] == nil):
		case part.Under(partLimits) && slices.Contains(p.limitedDisks(), device):
		case isDrive(p.defined[device]) && isDrive(p.running[device]) && part.Under(mediumParts...):
		case part.Under(tagFilter) && changesFilter(p.defined[device], p.running[device]):
		// A chain follows from the disk's source, and libvirt picks an address because of another change, which is listed.
		case part.Under("backingStore", "address"):
		// This console only mirrors the first serial port.
		case device == domainxml.KeyedDevicePath("console", "serial"):
		// On a network that is a host's bridge, a running interface shows what the network stands for.
		case part == "@type" && value == "=network" && drift.Value(p.running[device], "source/@network") != "":
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

func isDrive(device *etree.Element) bool {
	return drift.Value(device, "@device") == "cdrom"
}
