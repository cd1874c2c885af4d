package storage

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// Setting reads one of the kernel's settings, by its path. libvirt has no call for that, so it is read as a volume.
func (v View) Setting(ctx context.Context, file string) (value string, err error) {
	err = v.atFile(ctx, file, false, func(id hypervisor.VolumeID) (err error) {
		value, err = v.Conn.ReadSetting(ctx, id)
		return err
	})
	return value, err
}
