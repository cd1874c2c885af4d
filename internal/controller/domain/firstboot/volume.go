package firstboot

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/mount"
)

// wantedVolume is a payload and its place. Whole says that it is on the host.
type wantedVolume struct {
	bootconfig.Payload
	generatedVolume
	pool *hypervisor.Pool
}

// choosePool gives the pool that the source names, or else the first of the defaults that holds files.
func choosePool(ctx context.Context, s *lifecycle.Session, source source, defaults []string) (*hypervisor.Pool, error) {
	field := source.payload.Kind + ".pool"
	candidates := slices.Compact(defaults)
	if source.pool != "" {
		candidates = []string{source.pool}
	}
	for _, name := range candidates {
		pool, err := s.Conn.Pool(ctx, name)
		switch {
		case hypervisor.IsNotFound(err):
			s.WakeOnObject(hypervisor.KindPool, name)
			return nil, lifecycle.Waiting("%s: there is no pool %q on %s; create it, or name another", field, name, s.Conn.Facts().Hostname)
		case err != nil:
			return nil, err
		case !storagexml.HoldsFiles(pool.Definition):
			continue
		case !pool.Active:
			s.WakeOnObject(hypervisor.KindPool, name)
			return nil, lifecycle.Waiting("%s: pool %q is not active; start it", field, name)
		}
		return pool, nil
	}
	if source.pool != "" {
		return nil, lifecycle.Invalid("%s: pool %q does not hold files; name a dir, fs or netfs pool", field, source.pool)
	}
	return nil, lifecycle.Invalid("%s is needed, as the domain has no volume in a dir, fs or netfs pool; name such a pool for the generated volume", field)
}

// checkMounted waits while a pool's folder is only the mount point of its storage.
func checkMounted(ctx context.Context, s *lifecycle.Session, pool string) error {
	err := mount.Check(ctx, s.Conn, s.Kube, pool)
	if err != nil {
		s.WakeOnObject(hypervisor.KindPool, pool)
	}
	return err
}

func (v wantedVolume) isOnHost(ctx context.Context, conn *hypervisor.Conn) (bool, error) {
	_, err := conn.Volume(ctx, v.id())
	if hypervisor.IsVolumeGone(err) {
		return false, nil
	}
	return err == nil, err
}

// write starts with a new, empty file, and so drops what a cut upload left.
func (v wantedVolume) write(ctx context.Context, conn *hypervisor.Conn) error {
	xml, err := (&libvirtxml.StorageVolume{
		Name:       v.id().Name,
		Capacity:   &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Allocation: &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Target: &libvirtxml.StorageVolumeTarget{
			Format:      &libvirtxml.StorageVolumeTargetFormat{Type: "raw"},
			Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: "0600"},
		},
	}).Marshal()
	if err != nil {
		return fmt.Errorf("render the volume for %s: %w", v.Kind, err)
	}
	if err = conn.CreateVolume(ctx, v.pool, xml); hypervisor.IsNameTaken(err) {
		if err = conn.DeleteVolume(ctx, v.id()); err == nil {
			err = conn.CreateVolume(ctx, v.pool, xml)
		}
	}
	if err == nil {
		err = conn.UploadVolume(ctx, v.id(), hypervisor.Upload{Content: bytes.NewReader(v.Data)})
	}
	if err != nil {
		return fmt.Errorf("write the volume for %s in pool %q: %w", v.Kind, v.Pool, err)
	}
	return nil
}
