package firstboot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/mount"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/nfs"
)

// wantedVolume is a payload and its place. Whole says that it is on the host.
type wantedVolume struct {
	bootconfig.Payload
	generatedVolume
	pool *hypervisor.Pool
}

// choosePool gives the pool that the source names, or else the first that holds files among the defaults and the pools of the disks' originals.
func choosePool(ctx context.Context, s *lifecycle.Session, source source, defaults []string) (*hypervisor.Pool, error) {
	field := string(source.payload.Kind) + ".pool"
	if source.pool != "" {
		pool, err := firstWithFiles(ctx, s, field, []string{source.pool})
		if pool == nil && err == nil {
			err = lifecycle.Invalid("%s: pool %q does not hold files; name a dir, fs or netfs pool (for a claim, as the catalogue's seedPool)", field, source.pool)
		}
		return pool, err
	}
	if pool, err := firstWithFiles(ctx, s, field, defaults); pool != nil || err != nil {
		return pool, err
	}
	origins, err := originPools(ctx, s)
	if err != nil {
		return nil, err
	}
	if pool, err := firstWithFiles(ctx, s, field, origins); pool != nil || err != nil {
		return pool, err
	}
	return nil, lifecycle.Invalid("%s is needed, as the domain has no volume in a dir, fs or netfs pool; name such a pool for the generated volume (for a claim, as the catalogue's seedPool)", field)
}

// firstWithFiles gives nil if none of the pools holds files. Other types round a volume's size up, and RBD takes no upload.
func firstWithFiles(ctx context.Context, s *lifecycle.Session, field string, names []string) (*hypervisor.Pool, error) {
	for _, name := range slices.Compact(names) {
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
			return nil, lifecycle.Waiting("%s: pool %q is not active; see the status of its Pool, or start it with virsh pool-start", field, name)
		}
		return pool, nil
	}
	return nil, nil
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
	permissions, err := nfs.Permissions(ctx, conn, v.pool, v.id().Name, nil)
	if err != nil {
		return fmt.Errorf("%s: %w", v.Kind, err)
	}
	xml, err := storagexml.NewFile(v.id().Name, storagexml.Raw, cmp.Or(permissions, &v1alpha1.Permissions{Mode: "0600"}))
	if err != nil {
		return err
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
