package liveplan

import (
	"maps"
	"slices"
	"time"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// A guest that is still booting misses a request to unplug, so it is asked a few times before the change waits for a restart.
const (
	unplugRequests = 4
	unplugInterval = 8 * time.Second
)

// isHotPluggable is false for a disk on a bus without hot-plug, and for first-boot config, which a guest reads only as it boots.
// It is false for a cdrom too: libvirt 9.0 cannot plug in an empty one, nor change the medium of one that it plugged in.
func isHotPluggable(device *etree.Element) bool {
	if device.Tag != domainxml.TagDisk {
		return true
	}
	bus := drift.Value(device, "target/@bus")
	return !isDrive(device) && (bus == "virtio" || bus == "scsi" || bus == "usb") && domainxml.FirstBootField(domainxml.Target(device)) == ""
}

// unplugs asks the guest to release the devices that were removed from the definition.
func (p *planner) unplugs() {
	for _, path := range slices.Sorted(maps.Keys(p.Run.Unplugs)) {
		device, unplug := p.running[path], p.Run.Unplugs[path]
		retryAt := unplug.AskedAt.Add(unplugInterval)
		switch {
		case device == nil || p.defined[path] != nil:
		case p.Now.Before(retryAt):
			p.Unplugging = append(p.Unplugging, unplug.Field)
			if p.RetryAt.IsZero() || retryAt.Before(p.RetryAt) {
				p.RetryAt = retryAt
			}
		case !isHotPluggable(device) || unplug.Moved || unplug.Requests >= unplugRequests:
			p.Restart = append(p.Restart, unplug.Field)
		default:
			p.Changes = append(p.Changes, Change{Action: UnplugDevice, Path: path, Field: unplug.Field, Device: drift.Value(device, "alias/@name")})
		}
	}
}

// devices plugs in the declared devices that the guest lacks, and changes the media in its drives.
func (p *planner) devices() {
	declared := Pluggables(p.Declared.XML)
	// A SCSI controller comes with the first declared disk that needs it. An adopted machine's own that is idle is left alone.
	if p.Adopted {
		delete(declared, domainxml.FirstSCSIController)
	}
	for path, device := range p.defined {
		if controller := domainxml.SCSIControllerOf(device); controller != "" && declared[path] != nil && p.running[path] == nil {
			declared[controller] = p.defined[controller]
		}
	}
	for _, path := range p.plugOrder() {
		device, running := p.defined[path], p.running[path]
		// An interface from a patch may have left its MAC to libvirt.
		unkeyed := declared[domainxml.KeyedDevicePath(device.Tag, "")]
		switch {
		case declared[path] == nil && (unkeyed == nil || !drift.Covers(device, unkeyed)):
		case running == nil && (!isHotPluggable(device) || p.hasMoved(path)):
			p.waiting = append(p.waiting, path)
		case running == nil:
			p.plug(path, device)
		case isDrive(device) && isDrive(running) && domainxml.SourceOf(device) != domainxml.SourceOf(running):
			if !p.Adopted || p.Declared.Sourced(domainxml.Target(device)) || p.Run.Redefined(path) {
				p.changeMedium(path, device, running)
			}
		}
	}
}

// plugOrder puts the devices that keep their addresses first, or libvirt could give one of those to a device that does not.
// Otherwise the order is that of the paths, in which a controller comes before its disks.
func (p *planner) plugOrder() []drift.Path {
	var keeping, others []drift.Path
	for _, path := range slices.Sorted(maps.Keys(p.defined)) {
		if p.running[path] == nil && p.keepsAddress(p.defined[path]) {
			keeping = append(keeping, path)
		} else {
			others = append(others, path)
		}
	}
	return slices.Concat(keeping, others)
}

// hasMoved reports whether the guest still has this disk at another target.
func (p *planner) hasMoved(path drift.Path) bool {
	for from, unplug := range p.Run.Unplugs {
		if unplug.Moved && p.running[from] != nil && unplug.Field == p.Namer.Name(path) {
			return true
		}
	}
	return false
}

// plug adds a device. It keeps the address of the definition where that is free, so that the guest names it the same after a reboot.
func (p *planner) plug(path drift.Path, defined *etree.Element) {
	device := defined.Copy()
	if address := device.SelectElement("address"); drift.Value(address, "@type") == "pci" && !p.keepsAddress(device) {
		device.RemoveChild(address)
	}
	// A boot order means nothing until the next boot, and libvirt refuses one beside the order that the guest started with.
	if boot := device.SelectElement("boot"); boot != nil {
		device.RemoveChild(boot)
	}
	xml := drift.Format(device)
	change := Change{Action: PlugDevice, Path: path, Device: xml, digest: drift.Digest(xml)}
	// For a disk whose controller is missing, libvirt would plug in an LSI card.
	if controller := domainxml.SCSIControllerOf(device); controller != "" && p.running[controller] == nil {
		if change.Needs = controller; slices.Contains(p.waiting, controller) {
			p.waiting = append(p.waiting, path)
			return
		}
	}
	p.add(change)
}

func (p *planner) keepsAddress(device *etree.Element) bool {
	address := device.FindElement("address[@type='pci']")
	return address != nil && domainxml.IsFree(p.Live, address)
}

// changeMedium sends the running drive with the new medium in it, since libvirt refuses an update that changes anything else.
func (p *planner) changeMedium(path drift.Path, defined, running *etree.Element) {
	drive := running.Copy()
	drive.CreateAttr("type", drift.Value(defined, "@type"))
	for _, tag := range []string{"source", "backingStore", "auth"} {
		if old := drive.SelectElement(tag); old != nil {
			drive.RemoveChild(old)
		}
		if medium := defined.SelectElement(tag); medium != nil {
			drive.AddChild(medium.Copy())
		}
	}
	if driver, format := drive.SelectElement("driver"), drift.Value(defined, "driver/@type"); driver != nil && format != "" {
		driver.CreateAttr("type", format)
	}
	if target := drive.SelectElement("target"); target != nil {
		target.RemoveAttr("tray")
	}
	p.add(Change{Action: UpdateDevice, Path: path, Device: drift.Format(drive), digest: drift.Digest(domainxml.SourceOf(defined))})
}
