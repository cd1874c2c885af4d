package domainxml

import (
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"
)

// The children of a disk's iotune that its limits are.
const (
	LimitIOPS  = "total_iops_sec"
	LimitBytes = "total_bytes_sec"
)

// Throttles are all the numbers that a disk's iotune can have. libvirt's call that sets them uses the same names.
var Throttles = func() []string {
	names := []string{"size_iops_sec"}
	for _, rate := range []string{LimitIOPS, "read_iops_sec", "write_iops_sec", LimitBytes, "read_bytes_sec", "write_bytes_sec"} {
		names = append(names, rate, rate+"_max", rate+"_max_length")
	}
	return names
}()

// limits renders a disk's limits. They replace any other throttle: libvirt refuses a total beside one for reading or writing,
// and a burst would let the guest past it.
func (r *renderer) limits(d *disk) *libvirtxml.DomainDiskIOTune {
	limits := d.spec.Limits
	if limits == nil {
		return nil
	}
	r.Limited = append(r.Limited, d.target)
	for _, name := range Throttles {
		r.absent = append(r.absent, diskAt(d.target)+"/iotune/"+name)
	}
	tune := &libvirtxml.DomainDiskIOTune{TotalIopsSec: uint64(count(ptr.Deref(limits.IOPS, 0)))}
	if limits.BytesPerSecond != nil {
		tune.TotalBytesSec = uint64(max(limits.BytesPerSecond.Value(), 0))
	}
	return tune
}
