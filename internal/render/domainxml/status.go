package domainxml

import (
	"strconv"

	"github.com/beevik/etree"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Status reads the part of a Domain's status that is in its XML.
func Status(domain *etree.Element) v1alpha1.DomainObservation {
	hardware, vcpus, memory := Observe(domain), VCPUsOf(domain), MemoryOf(domain)
	observed := v1alpha1.DomainObservation{
		UUID:     drift.Value(domain, "uuid"),
		VirtType: hardware.VirtType, Arch: hardware.Arch, Machine: hardware.Machine, Firmware: hardware.Firmware,
		VCPUs: int32(vcpus.Current), MaxVCPUs: int32(vcpus.Max),
		Memory: Quantity(memory.Current), MaxMemory: Quantity(memory.Max),
		Video: drift.Value(domain, "devices/video/model/@type"),
	}
	for _, disk := range Devices(domain, TagDisk) {
		observed.Disks = append(observed.Disks, v1alpha1.DiskObservation{Target: Target(disk), Source: SourceOf(disk)})
	}
	for _, display := range Devices(domain, TagGraphics) {
		if kind := drift.Value(display, "@type"); observed.Graphics == nil && (kind == "vnc" || kind == "spice") {
			// libvirt writes -1 for a port that it has yet to pick.
			port, _ := strconv.ParseUint(drift.Value(display, "@port"), 10, 16)
			observed.Graphics = &v1alpha1.GraphicsObservation{Type: kind, Listen: drift.Value(display, "@listen"), Port: int32(port)}
		}
	}
	return observed
}

// Quantity converts libvirt's unit of memory to the API's.
func Quantity(kibibytes uint) *resource.Quantity {
	return resource.NewQuantity(int64(kibibytes)<<10, resource.BinarySI)
}
