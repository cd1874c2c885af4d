package domain

import (
	"maps"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

const (
	tagDisk       = "disk"
	tagInterface  = "interface"
	tagController = "controller"
	tagGraphics   = "graphics"

	pathVCPUs    = "/domain/vcpu/@current"
	pathBalloon  = "/domain/currentMemory"
	partPassword = "/@passwd"
)

// pluggables returns the devices of a domain that come and go one by one, by path.
func pluggables(domain *etree.Element) map[string]*etree.Element {
	devices := map[string]*etree.Element{}
	for _, tag := range []string{tagController, tagDisk, tagInterface} {
		for _, device := range domainxml.Devices(domain, tag) {
			if tag != tagController || drift.Value(device, "@type") == "scsi" {
				devices[domainxml.DevicePath(device)] = device
			}
		}
	}
	return devices
}

// deviceOf cuts a path down to its device, and gives the part below.
func deviceOf(path string) (device, part string) {
	device, part, found := strings.Cut(path, "]/")
	if found {
		device += "]"
	}
	return device, part
}

// noteRedefinition returns the run as it must be saved before the definition changes from defined to merged.
func noteRedefinition(r run, defined, merged, live *etree.Element, namer domainxml.Namer) run {
	r = r.editable()
	was, will, running := pluggables(defined), pluggables(merged), pluggables(live)
	for path := range was {
		if will[path] == nil {
			r.Unplugs[path] = unplug{Field: namer.Name(path)}
		}
	}
	maps.DeleteFunc(r.Unplugs, func(path string, _ unplug) bool { return will[path] != nil || running[path] == nil })
	disks := map[string]bool{}
	for path, device := range will {
		disks[namer.Name(path)] = device.Tag == tagDisk
	}
	for path, removed := range r.Unplugs {
		removed.Moved = disks[removed.Field]
		r.Unplugs[path] = removed
	}

	before, after := domainxml.Schema.Flatten(defined), domainxml.Schema.Flatten(merged)
	for _, values := range []map[string]string{before, after} {
		for path := range values {
			device, _ := deviceOf(path)
			pluggable := was[device] != nil || will[device] != nil
			_, noted := r.Before[path]
			// The live plan sees a device that comes or goes, and a password, by itself. Even a digest of a password would give it away.
			if noted || before[path] == after[path] || pluggable && (will[device] == nil || running[device] == nil) || strings.HasSuffix(path, partPassword) {
				continue
			}
			r.Before[path] = drift.Digest(before[path])
		}
	}
	return r
}

// redefinedPaths returns where the definition has changed during this run, and the running guest still differs.
// What can change live is left to the live plan.
func (in liveInput) redefinedPaths() []string {
	if len(in.run.Before) == 0 {
		return nil
	}
	defined, live := domainxml.Schema.Flatten(in.defined), domainxml.Schema.Flatten(in.live)
	definedDevices, liveDevices := pluggables(in.defined), pluggables(in.live)
	var paths []string
	for path, before := range in.run.Before {
		device, part := deviceOf(path)
		switch now := defined[path]; {
		case drift.Digest(now) == before || now == live[path]:
		case drift.Under(path, pathVCPUs) || drift.Under(path, "/domain/vcpus") || drift.Under(path, pathBalloon):
		case (definedDevices[device] == nil) != (liveDevices[device] == nil):
		case isDrive(definedDevices[device]) && isDrive(liveDevices[device]) && isMedium(part):
		// A disk's chain follows from its source, whether or not the definition spells it out.
		case drift.Under(part, "backingStore"):
		// This console only mirrors the first serial port.
		case device == devicePath("console", "serial"):
		// libvirt picks these anew, because of another change that is listed.
		case part != "" && drift.Under(part, "address"):
		// On a network that is a host's bridge, a running interface shows what the network stands for.
		case part == "@type" && now == "=network" && live[device+"/source/@network"] != "":
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

// touched says whether the definition has changed at or below a path during this run.
func (r run) touched(prefix string) bool {
	for path := range r.Before {
		if drift.Under(path, prefix) {
			return true
		}
	}
	return false
}

func isDrive(device *etree.Element) bool {
	return drift.Value(device, "@device") == "cdrom"
}

func isMedium(part string) bool {
	return slices.ContainsFunc([]string{"@type", "source", "backingStore", "auth", "driver/@type"}, func(medium string) bool { return drift.Under(part, medium) })
}
