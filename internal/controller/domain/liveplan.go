package domain

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/firstboot"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

const (
	// A guest that is still booting misses a request to unplug, so it is asked a few times before the change waits for a restart.
	unplugRequests = 4
	unplugPatience = 8 * time.Second

	// balloonSlack, in KiB, is the rounding that libvirt applies to memory at a start.
	balloonSlack = 1024
)

type liveAction int

const (
	unplugDevice liveAction = iota
	plugDevice
	updateDevice
	plugVCPUs
	moveBalloon
)

// liveChange is one call that brings a running guest closer to its definition.
type liveChange struct {
	action      liveAction
	path, field string
	// device is the XML to plug or update, or the alias to unplug.
	device string
	// from and to are the number of vCPUs or the KiB of memory.
	from, to uint
	// digest tells this change from a later one at the same path.
	digest string
}

// livePlan is how a running guest differs from its definition.
type livePlan struct {
	changes []liveChange
	// unplugging are the fields whose devices the guest was asked to let go of, and retryAt is when to ask again.
	unplugging []string
	retryAt    time.Time
	// restart are the fields that only a restart can change.
	restart []string
}

func (p livePlan) idle() bool {
	return len(p.changes) == 0 && len(p.unplugging) == 0
}

// fields are those that are changing live.
func (p livePlan) fields() []string {
	fields := slices.Clone(p.unplugging)
	for _, change := range p.changes {
		fields = append(fields, change.field)
	}
	return fields
}

type liveInput struct {
	declared      *domainxml.Declaration
	defined, live *etree.Element
	run           run
	namer         domainxml.Namer
	adopted       bool
	now           time.Time
}

type livePlanner struct {
	liveInput
	livePlan
	running map[string]*etree.Element
	// stuck are the paths that wait for a restart.
	stuck []string
}

// planLive compares a running guest with its definition, in what the spec declares. What was attached by hand is not in there, and stays.
func planLive(in liveInput) livePlan {
	p := &livePlanner{liveInput: in, running: pluggables(in.live), stuck: in.redefinedPaths()}
	p.unplugs()
	p.devices()
	p.passwords()
	p.vcpus()
	p.memory()
	p.restart = append(p.restart, in.namer.Names(p.stuck)...)
	slices.Sort(p.restart)
	p.restart = slices.Compact(p.restart)
	return p.livePlan
}

func (p *livePlanner) add(change liveChange) {
	if refused, ok := p.run.Refused[change.path]; ok && refused == change.digest {
		p.stuck = append(p.stuck, change.path)
		return
	}
	change.field = p.namer.Name(change.path)
	p.changes = append(p.changes, change)
}

// hotPluggable is false for what hangs on a bus without hot-plug, and for first-boot config, which a guest reads only as it boots.
// It is false for a cdrom too: libvirt 9.0 cannot plug in an empty one, nor change the medium of one that it plugged in.
func hotPluggable(device *etree.Element) bool {
	if device.Tag != tagDisk || isDrive(device) {
		return !isDrive(device)
	}
	bus := drift.Value(device, "target/@bus")
	return (bus == "virtio" || bus == "scsi" || bus == "usb") && firstboot.Field(domainxml.Target(device)) == ""
}

func (p *livePlanner) unplugs() {
	defined := pluggables(p.defined)
	for _, path := range slices.Sorted(maps.Keys(p.run.Unplugs)) {
		device, asked := p.running[path], p.run.Unplugs[path]
		retryAt := asked.AskedAt.Add(unplugPatience)
		switch {
		case device == nil || defined[path] != nil:
		case p.now.Before(retryAt):
			p.unplugging = append(p.unplugging, asked.Field)
			if p.retryAt.IsZero() || retryAt.Before(p.retryAt) {
				p.retryAt = retryAt
			}
		case !hotPluggable(device) || asked.Moved || asked.Requests >= unplugRequests:
			p.restart = append(p.restart, asked.Field)
		default:
			p.changes = append(p.changes, liveChange{action: unplugDevice, path: path, field: asked.Field, device: drift.Value(device, "alias/@name")})
		}
	}
}

func (p *livePlanner) devices() {
	declared, defined := pluggables(p.declared.XML), pluggables(p.defined)
	// Devices that keep their addresses go first, or libvirt could give one of those to a device that does not.
	// Otherwise the order is that of the paths, in which a controller comes before its disks.
	var keeping, others []string
	for _, path := range slices.Sorted(maps.Keys(defined)) {
		if p.running[path] == nil && p.keepsAddress(defined[path]) {
			keeping = append(keeping, path)
		} else {
			others = append(others, path)
		}
	}
	for _, path := range slices.Concat(keeping, others) {
		device, running := defined[path], p.running[path]
		// An interface from a patch may have left its MAC to libvirt.
		unkeyed := declared[devicePath(device.Tag, "")]
		switch {
		case declared[path] == nil && (unkeyed == nil || !drift.Covers(device, unkeyed)):
		case running == nil && (!hotPluggable(device) || p.hasMoved(path)):
			p.stuck = append(p.stuck, path)
		case running == nil:
			p.plug(path, device)
		case isDrive(device) && isDrive(running) && domainxml.SourceOf(device) != domainxml.SourceOf(running):
			if !p.adopted || p.declared.Sourced(domainxml.Target(device)) || p.run.touched(path) {
				p.changeMedium(path, device, running)
			}
		}
	}
}

// hasMoved says whether the guest still has this disk at another target.
func (p *livePlanner) hasMoved(path string) bool {
	for from, removed := range p.run.Unplugs {
		if removed.Moved && p.running[from] != nil && removed.Field == p.namer.Name(path) {
			return true
		}
	}
	return false
}

// plug keeps the address of the definition where it is free, so that the guest names the device the same after a reboot.
func (p *livePlanner) plug(path string, defined *etree.Element) {
	device := defined.Copy()
	if address := device.SelectElement("address"); drift.Value(address, "@type") == "pci" && !p.keepsAddress(device) {
		device.RemoveChild(address)
	}
	// A boot order means nothing until the next boot, and libvirt refuses one beside the order that the guest started with.
	if boot := device.SelectElement("boot"); boot != nil {
		device.RemoveChild(boot)
	}
	xml := drift.Format(device)
	p.add(liveChange{action: plugDevice, path: path, device: xml, digest: drift.Digest(xml)})
}

func (p *livePlanner) keepsAddress(device *etree.Element) bool {
	address := device.FindElement("address[@type='pci']")
	return address != nil && domainxml.IsFree(p.live, address)
}

// changeMedium sends the running drive with the new medium in it, since libvirt refuses an update that changes anything else.
func (p *livePlanner) changeMedium(path string, defined, running *etree.Element) {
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
	p.add(liveChange{action: updateDevice, path: path, device: drift.Format(drive), digest: drift.Digest(domainxml.SourceOf(defined))})
}

// passwords changes one that is there. QEMU decides at its start whether to ask for any.
func (p *livePlanner) passwords() {
	for _, declared := range domainxml.Devices(p.declared.XML, tagGraphics) {
		at := "devices/graphics[@type='" + drift.Value(declared, "@type") + "']"
		running, path := p.live.FindElement(at), domainxml.DevicePath(declared)+partPassword
		want, has := drift.Value(p.defined.FindElement(at), "@passwd"), drift.Value(running, "@passwd")
		switch {
		case running == nil || want == has || p.adopted && declared.SelectAttr("passwd") == nil && want != "":
		case want == "" || has == "":
			p.stuck = append(p.stuck, path)
		default:
			display := running.Copy()
			display.CreateAttr("passwd", want)
			p.add(liveChange{action: updateDevice, path: path, device: drift.Format(display)})
		}
	}
}

// vcpus never lowers the number: unplugging a vCPU can crash QEMU.
func (p *livePlanner) vcpus() {
	want, has := domainxml.VCPUsOf(p.defined).Current, domainxml.VCPUsOf(p.live)
	switch {
	case p.declared.XML.SelectElement("vcpu") == nil || want == has.Current:
	case want < has.Current || want > has.Max:
		p.stuck = append(p.stuck, pathVCPUs)
	default:
		p.add(liveChange{action: plugVCPUs, path: pathVCPUs, to: want, digest: strconv.FormatUint(uint64(want), 10)})
	}
}

func (p *livePlanner) memory() {
	want, has := domainxml.MemoryOf(p.defined).Current, domainxml.MemoryOf(p.live)
	request := balloon{From: has.Current, To: want}
	switch {
	case p.declared.XML.SelectElement("currentMemory") == nil:
	case want > has.Max:
		p.stuck = append(p.stuck, pathBalloon)
	case max(want, has.Current)-min(want, has.Current) < balloonSlack && (p.run.Balloon.To == 0 || p.run.Balloon.To == want):
	// A guest without a balloon driver keeps all its memory, whatever it is asked.
	case p.run.Balloon == request, has.Current == has.Max && p.run.Balloon.To == 0 && !p.run.touched(pathBalloon):
	default:
		p.add(liveChange{action: moveBalloon, path: pathBalloon, from: request.From, to: want})
	}
}
