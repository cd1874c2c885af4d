package domainxml

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const virtioSCSI = "virtio-scsi"

// FirstSCSIController is the path of the controller that a domain's SCSI disks bring with them.
var FirstSCSIController = KeyedDevicePath(TagController, "scsi,0")

// addSCSIController declares virtio-scsi for SCSI disks, for which libvirt would pick an LSI card that few guests drive.
// It stays when the last disk goes, so that unplugging one needs no restart.
func (r *renderer) addSCSIController() bool {
	own, devices := controllerAt(r.Defined, busSCSI, 0), r.XML.SelectElement("devices")
	needed := drift.Value(own, "@model") == virtioSCSI || own == nil && len(disksOn(r.XML, busSCSI)) > 0
	if !needed || devices == nil || controllerAt(r.XML, busSCSI, 0) != nil {
		return false
	}
	addController(devices, busSCSI, 0, virtioSCSI)
	return true
}

// SCSIControllerOf returns the path of the controller of a defined SCSI disk, and "" for any other device.
func SCSIControllerOf(device *etree.Element) drift.Path {
	index := drift.Value(device, "address/@controller")
	if device.Tag != TagDisk || busOf(device) != busSCSI || index == "" {
		return ""
	}
	return KeyedDevicePath(TagController, busSCSI+","+index)
}

func controllerAt(domain *etree.Element, bus string, index int) *etree.Element {
	return find(domain, "devices/controller[@type='"+bus+"'][@index='"+strconv.Itoa(index)+"']")
}

// busOf returns a disk's bus. One from a patch may leave it to libvirt, which goes by the target.
func busOf(disk *etree.Element) string {
	target := Target(disk)
	return cmp.Or(drift.Value(disk, "target/@bus"), map[string]string{"sd": busSCSI, "vd": busVirtio, "hd": busIDE}[target[:min(len(target), 2)]])
}

func disksOn(domain *etree.Element, bus string) []*etree.Element {
	return slices.DeleteFunc(Devices(domain, TagDisk), func(disk *etree.Element) bool { return busOf(disk) != bus })
}

// targetIndex is the reverse of letters, for a whole target: vda is 0, and sdaa is 26.
func targetIndex(target string) int {
	_, name, _ := strings.Cut(target, "d")
	index := 0
	for _, letter := range strings.TrimRight(name, "0123456789") {
		index = index*len(alphabet) + strings.IndexRune(alphabet, letter) + 1
	}
	return max(index-1, 0)
}

// port is where a SCSI or SATA disk is connected.
type port struct{ controller, unit int }

// portOf reads a device's drive address, if it has one on the first channel and target of a controller.
func portOf(device *etree.Element) (port, bool) {
	value := func(name string) int { return int(number(drift.Value(device, "address/@"+name))) }
	return port{value("controller"), value("unit")}, drift.Value(device, "address/@type") == "drive" && value("bus") == 0 && value("target") == 0
}

// driveBus hands out the ports of one bus of a domain.
type driveBus struct {
	name string
	// units is how many disks libvirt puts on one controller.
	units            int
	domain, declared *etree.Element
	// defined and running are the ports that are taken in the domain and in its running guest.
	defined, running map[port]bool
}

// connectDrives gives the SCSI and SATA disks that are new to a domain their addresses.
// Left to itself, libvirt goes by the target alone, and adds a controller for every few letters: an LSI card, on SCSI.
// The addresses are not declared. Like those that libvirt picks they are the machine's, and never change.
func (d *Declaration) connectDrives(domain *etree.Element) {
	for _, bus := range []driveBus{{name: busSCSI, units: 7}, {name: busSATA, units: 6}} {
		bus.domain, bus.declared, bus.defined, bus.running = domain, d.XML, bus.takenIn(domain), bus.takenIn(d.live)
		disks := slices.DeleteFunc(disksOn(domain, bus.name), func(disk *etree.Element) bool { return disk.SelectElement("address") != nil })
		slices.SortStableFunc(disks, func(a, b *etree.Element) int { return targetIndex(Target(a)) - targetIndex(Target(b)) })
		var others []*etree.Element
		for _, disk := range disks {
			if at, ok := bus.usualPort(disk, diskByTarget(d.live, Target(disk))); ok {
				bus.connect(disk, at)
			} else {
				others = append(others, disk)
			}
		}
		for _, disk := range others {
			bus.connect(disk, bus.sparePort(disk))
		}
	}
}

func (b *driveBus) takenIn(domain *etree.Element) map[port]bool {
	devices := disksOn(domain, b.name)
	if b.name == busSCSI {
		devices = append(devices, Devices(domain, "hostdev")...)
	}
	taken := map[port]bool{}
	for _, device := range devices {
		if at, ok := portOf(device); ok {
			taken[at] = true
		}
	}
	return taken
}

func (b *driveBus) isFree(at port) bool {
	return !b.defined[at] && !b.running[at]
}

// virtio returns the domain's first virtio-scsi controller, if this is the SCSI bus and it has one.
func (b *driveBus) virtio() *etree.Element {
	return b.domain.FindElement("devices/controller[@type='" + b.name + "'][@model='" + virtioSCSI + "'][@index]")
}

// usualPort returns the port that the running guest has for this target, or else the one that libvirt would pick, if that is a good one.
func (b *driveBus) usualPort(disk, running *etree.Element) (port, bool) {
	if at, ok := portOf(running); ok && busOf(running) == b.name && !b.defined[at] && controllerAt(b.domain, b.name, at.controller) != nil {
		return at, true
	}
	index := targetIndex(Target(disk))
	at := port{index / b.units, index % b.units}
	controller := controllerAt(b.domain, b.name, at.controller)
	exists := controller != nil || b.name == busSATA && at.controller == 0
	wanted := b.virtio() == nil || drift.Value(controller, "@model") == virtioSCSI || controllerAt(b.declared, b.name, at.controller) != nil
	return at, exists && wanted && b.isFree(at)
}

// sparePort returns a port on virtio-scsi, which has room for any number of disks. Without that, it is the first free port of any controller.
func (b *driveBus) sparePort(disk *etree.Element) port {
	if virtio := b.virtio(); virtio != nil {
		// Firmware boots only from the units that fit in one byte.
		const bootable = 256
		at := port{int(number(drift.Value(virtio, "@index"))), targetIndex(Target(disk)) % bootable}
		for !b.isFree(at) {
			at.unit++
		}
		return at
	}
	for n := 0; ; n++ {
		if at := (port{n / b.units, n % b.units}); b.isFree(at) {
			return at
		}
	}
}

// connect gives a disk its address. A further SCSI controller is of the first one's model, which the guest is known to drive.
func (b *driveBus) connect(disk *etree.Element, at port) {
	model := drift.Value(controllerAt(b.domain, b.name, 0), "@model")
	if model != "" && controllerAt(b.domain, b.name, at.controller) == nil {
		addController(disk.Parent(), b.name, at.controller, model)
	}
	b.defined[at] = true
	address := disk.CreateElement("address")
	address.CreateAttr("type", "drive")
	address.CreateAttr("controller", strconv.Itoa(at.controller))
	address.CreateAttr("bus", "0")
	address.CreateAttr("target", "0")
	address.CreateAttr("unit", strconv.Itoa(at.unit))
}
