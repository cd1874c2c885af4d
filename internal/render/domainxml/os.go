package domainxml

import (
	"cmp"

	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func (r *renderer) bootSpec() v1alpha1.Boot {
	return ptr.Deref(r.Spec.Boot, v1alpha1.Boot{})
}

func (r *renderer) os() error {
	boot := r.bootSpec()
	r.domain.OS = &libvirtxml.DomainOS{
		Type:   &libvirtxml.DomainOSType{Type: cmp.Or(r.defined("os/type"), "hvm"), Arch: r.Hardware.Arch, Machine: r.Hardware.Machine},
		Kernel: boot.Kernel, Initrd: boot.Initrd, Cmdline: boot.Cmdline,
	}
	if len(boot.Order) == 0 && !r.Adopted {
		boot.Order = []v1alpha1.BootDevice{"hd", "cdrom"}
	}
	for _, device := range boot.Order {
		r.domain.OS.BootDevices = append(r.domain.OS.BootDevices, libvirtxml.DomainBootDevice{Dev: string(device)})
	}
	return nil
}
