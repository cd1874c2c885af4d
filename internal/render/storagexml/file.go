package storagexml

import (
	"fmt"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// NewFile renders a file with no content: one of no length, or the smallest in qcow2. Without permissions it has libvirt's, mode 0600.
func NewFile(name, format string, wanted *v1alpha1.Permissions) (string, error) {
	volume := libvirtxml.StorageVolume{
		Name:       name,
		Capacity:   &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Allocation: &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Target:     &libvirtxml.StorageVolumeTarget{Format: &libvirtxml.StorageVolumeTargetFormat{Type: format}},
	}
	if format == Qcow2 {
		volume.Capacity.Value = sizeUnit
	}
	if wanted != nil {
		volume.Target.Permissions = new(permissions(*wanted))
	}
	xml, err := volume.Marshal()
	if err != nil {
		return "", fmt.Errorf("render volume %q: %w", name, err)
	}
	return xml, nil
}
