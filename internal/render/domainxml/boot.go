package domainxml

import (
	"errors"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// A domain has one of two kinds of boot order. libvirt refuses one that has both.
// By class, only one hard disk is tried: the one with the lowest target, on the bus that the XML names first.
// This file keeps that disk the root disk, whatever is added or moved.
const (
	bootByClass  = "os/boot"
	bootByDevice = "devices/*/boot"
)

func isHardDisk(disk *etree.Element) bool {
	device := drift.Value(disk, "@device")
	return device != deviceCdrom && device != "floppy"
}

func hardDisks(domain *etree.Element) []*etree.Element {
	return slices.DeleteFunc(Devices(domain, TagDisk), func(disk *etree.Element) bool { return !isHardDisk(disk) })
}

// formerRoot returns the defined disk that the machine boots from, or nil.
func (r *renderer) formerRoot() *etree.Element {
	for _, slot := range r.Input.Slots {
		if slot.Boots {
			return diskByTarget(r.Defined, slot.Target)
		}
	}
	if disks := hardDisks(r.Defined); len(disks) > 0 && FirstBootField(Target(disks[0])) == "" {
		return disks[0]
	}
	return nil
}

// isForeign reports whether a defined disk was never an entry of the spec, and so stays whatever the spec says.
func (r *renderer) isForeign(disk *etree.Element) bool {
	for _, slot := range r.Input.Slots {
		if slot.Target == Target(disk) {
			return false
		}
	}
	return FirstBootField(Target(disk)) == ""
}

// entry is a disk of the spec and its declared element, which patches may move to another target.
type entry struct {
	name    string
	element *etree.Element
}

// entries returns the disks of the spec, in its order. It must be called before the patches apply.
func (r *renderer) entries() []entry {
	entries := make([]entry, len(r.Spec.Disks))
	for i, spec := range r.Spec.Disks {
		entries[i] = entry{spec.Name, diskByTarget(r.XML, r.Declaration.Slots[spec.Name].Target)}
	}
	return entries
}

// findRoot returns the disk to boot from, among all that the machine will have. It is nil if there is none.
func (r *renderer) findRoot(entries []entry, all []*etree.Element) *etree.Element {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !slices.Contains(all, e.element) })
	if root := r.followRoot(entries, all); root != nil || len(entries) == 0 {
		return root
	}
	first := entries[0]
	if _, known := r.Input.Slots[first.name]; r.formerRoot() != nil && !known && diskByTarget(r.Defined, Target(first.element)) == nil {
		// It was added in place of the root disk.
		return first.element
	}
	for _, target := range r.LostTargets {
		if i := slices.IndexFunc(entries, func(e entry) bool { return Target(e.element) == target }); i >= 0 {
			return entries[i].element
		}
	}
	return lowestOn(busOf(first.element), all)
}

// followRoot returns what has become of the disk that the machine boots from, or nil if it goes.
func (r *renderer) followRoot(entries []entry, all []*etree.Element) *etree.Element {
	former := r.formerRoot()
	if former == nil {
		return nil
	}
	var inPlace *etree.Element
	if i := slices.IndexFunc(all, func(disk *etree.Element) bool { return Target(disk) == Target(former) }); i >= 0 {
		if inPlace = all[i]; SourceOf(inPlace) == SourceOf(former) {
			return inPlace
		}
	}
	byName := func(e entry) bool { return r.Input.Slots[e.name].Target == Target(former) }
	bySource := func(e entry) bool { return SourceOf(e.element) == SourceOf(former) }
	for _, isRoot := range []func(entry) bool{byName, bySource} {
		if i := slices.IndexFunc(entries, isRoot); i >= 0 {
			return entries[i].element
		}
	}
	return inPlace
}

// lowestOn returns the disk that libvirt would boot from on a bus. One of the disks must be on it.
func lowestOn(bus string, disks []*etree.Element) *etree.Element {
	disks = slices.DeleteFunc(slices.Clone(disks), func(disk *etree.Element) bool { return busOf(disk) != bus })
	return slices.MinFunc(disks, func(a, b *etree.Element) int { return targetIndex(Target(a)) - targetIndex(Target(b)) })
}

// settleBootOrder picks the kind of boot order. A device's own, which a patch may have added, displaces the default one.
// So does a root disk that an order by class would not reach.
func (r *renderer) settleBootOrder(entries []entry) error {
	all := hardDisks(r.XML)
	for _, disk := range hardDisks(r.Defined) {
		if r.isForeign(disk) && diskByTarget(r.XML, Target(disk)) == nil {
			all = append(all, disk)
		}
	}
	root := r.findRoot(entries, all)
	r.root = Target(root)
	if r.XML.FindElement(bootByDevice) != nil {
		if len(r.bootSpec().Order) > 0 {
			return errors.New("boot.order and bootOrder on a device exclude each other: remove one of them")
		}
		removeAll(r.XML, bootByClass)
		return nil
	}
	i := slices.IndexFunc(entries, func(e entry) bool { return e.element == root })
	if root != nil && i >= 0 && lowestOn(busOf(root), all) != root && orderByDevice(r.XML, root) {
		slot := r.Declaration.Slots[entries[i].name]
		slot.Boots = true
		r.Declaration.Slots[entries[i].name] = slot
	}
	return nil
}

// orderByDevice turns a boot order by class into the same one by device, in which root is the hard disk.
// It does nothing to an order without hard disks, and then returns false.
func orderByDevice(domain, root *etree.Element) bool {
	if domain.FindElement(bootByClass+"[@dev='hd']") == nil {
		return false
	}
	devices := map[string]*etree.Element{
		"hd": root, "cdrom": find(domain, "devices/disk[@device='cdrom']"),
		"fd": find(domain, "devices/disk[@device='floppy']"), "network": find(domain, "devices/interface"),
	}
	order := 0
	for _, class := range domain.FindElements(bootByClass) {
		if device := devices[drift.Value(class, "@dev")]; device != nil && device.SelectElement("boot") == nil {
			order++
			device.CreateElement("boot").CreateAttr("order", strconv.Itoa(order))
		}
	}
	return removeAll(domain, bootByClass)
}

// carryBootOrders gives an adopted machine's disk that moves to another target the boot order that it had.
func (d *Declaration) carryBootOrders(defined, merged *etree.Element) {
	for from, to := range d.retargeted {
		boot, disk := find(diskByTarget(defined, from), "boot"), diskByTarget(merged, to)
		if boot != nil && disk != nil && disk.SelectElement("boot") == nil && find(merged, bootByDevice+"[@order='"+drift.Value(boot, "@order")+"']") == nil {
			disk.AddChild(boot.Copy())
		}
	}
}

// putRootFirst arranges XML that is about to be defined so that an order by class reaches the root disk.
func (d *Declaration) putRootFirst(domain *etree.Element) {
	root, hard := diskByTarget(domain, d.root), hardDisks(domain)
	if d.root == "" || !slices.Contains(hard, root) {
		return
	}
	// A declared order was settled when it was rendered. This one is the machine's own.
	if d.XML.FindElement(bootByClass) == nil && lowestOn(busOf(root), hard) != root {
		orderByDevice(domain, root)
	}
	for _, disk := range Devices(domain, TagDisk) {
		if busOf(disk) == busOf(root) {
			return
		}
		if slices.ContainsFunc(disksOn(domain, busOf(disk)), isHardDisk) {
			disk.Parent().InsertChildAt(disk.Index(), root)
			return
		}
	}
}
