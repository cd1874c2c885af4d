package domainxml

import (
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const pciAddresses = "devices/*/address[@type='pci']"

// hotplugSlots is how many devices a PCI controller of each model takes while the guest runs.
var hotplugSlots = map[string]int{
	"pcie-root-port": 1, "pcie-switch-downstream-port": 1, "pci-root": 31, "pci-bridge": 31, "pcie-to-pci-bridge": 31,
}

// pciBus finds the controller that a PCI address is on.
func pciBus(domain, address *etree.Element) *etree.Element {
	bus, err := strconv.ParseUint(drift.Value(address, "@bus"), 0, 8)
	if err != nil {
		return nil
	}
	return find(domain, "devices/controller[@type='pci'][@index='"+strconv.FormatUint(bus, 10)+"']")
}

// IsFree says whether a running domain has the bus of a PCI address, and nothing in its slot.
func IsFree(live, address *etree.Element) bool {
	slot := drift.By("@domain", "@bus", "@slot")
	return pciBus(live, address) != nil && !slices.ContainsFunc(live.FindElements(pciAddresses), func(taken *etree.Element) bool { return slot(taken) == slot(address) })
}

// HasRoomFor says whether a running domain has a free slot of the kind that its definition gives a device. One that needs no slot has room.
func HasRoomFor(device, defined, live *etree.Element) bool {
	address := find(device, "address")
	if kind := drift.Value(address, "@type"); kind != "pci" {
		return kind != "virtio-mmio"
	}
	taken := map[*etree.Element]map[string]bool{}
	for _, other := range live.FindElements(pciAddresses) {
		bus := pciBus(live, other)
		if taken[bus] == nil {
			taken[bus] = map[string]bool{}
		}
		taken[bus][drift.Value(other, "@slot")] = true
	}
	slots := hotplugSlots[drift.Value(pciBus(defined, address), "@model")]
	return slices.ContainsFunc(Devices(live, "controller"), func(bus *etree.Element) bool {
		return hotplugSlots[drift.Value(bus, "@model")] == slots && drift.Value(bus, "target/@hotplug") != "off" && len(taken[bus]) < slots
	})
}
