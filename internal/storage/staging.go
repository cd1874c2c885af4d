package storage

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

const (
	stagingPrefix = ".provider-libvirt-staging-"
	// ownStagingPool is a transient pool for a host that has no pool of files. It runs for as long as it has staging files.
	ownStagingPool = "provider-libvirt-staging"
	// ownStagingFolder comes with libvirt. libvirt refuses a second pool on a folder, unless the path is spelt differently.
	ownStagingFolder = "/var/lib/libvirt/images"
	ownStagingPath   = ownStagingFolder + "/./."
)

// Staging names the files from which an image is converted. It is part of a stored format.
// It is in the volume's record before any of those files is made, and until the last is removed.
type Staging struct {
	Pool string `json:"pool"`
	// Name starts the name of each file. It is random, so no such file is anybody else's.
	Name string `json:"name"`
	// Converting says that the provider may have made the volume itself. Until then, whatever has that name is somebody else's.
	Converting bool `json:"converting,omitempty"`
}

func newStaging(pool string) Staging {
	return Staging{Pool: pool, Name: stagingPrefix + strings.ToLower(rand.Text())}
}

// image is the file that holds the image as it came.
func (s Staging) image() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: s.Pool, Name: s.Name + ".image"}
}

// overlay is the file through which libvirt reads the image.
func (s Staging) overlay() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: s.Pool, Name: s.Name + ".overlay"}
}

// raw is the converted file, for a pool into which libvirt cannot convert.
func (s Staging) raw() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: s.Pool, Name: s.Name + ".raw"}
}

// stagingPool picks the pool for a volume's staging files, since libvirt converts only from a file.
func (m *Maker) stagingPool(ctx context.Context) (string, error) {
	if m.backend.Kind == storagexml.File {
		return m.id.Pool, nil
	}
	pools, _, err := m.pools(ctx)
	if err != nil {
		return "", err
	}
	best := storagexml.PoolInfo{Name: ownStagingPool}
	for _, p := range pools {
		// On a file server, root may be unable to make a file.
		if !p.active || !p.HoldsFiles() || p.Type == "netfs" || p.Name == ownStagingPool {
			continue
		}
		// A pool that is in trouble is no candidate, and holds nothing up.
		if facts, err := m.readSpace(ctx, p.Name); err == nil && facts.Available > best.Available && m.checkMounted(ctx, p.Name) == nil {
			best = facts
		}
	}
	return best.Name, nil
}

// inStagingPool does quick work on staging files. It starts the provider's own pool for that, and stops it if it then has none.
func (v View) inStagingPool(ctx context.Context, pool string, work func() error) error {
	if pool != ownStagingPool {
		return work()
	}
	// No pool's name has a slash, so this is not the lock of a pool that the caller may hold.
	unlock, err := v.Locks.Lock(ctx, PoolLock(pool+"/files"))
	if err != nil {
		return err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	if _, err = v.Conn.Pool(ctx, pool); hypervisor.IsNotFound(err) {
		if err = v.Conn.StartTransientPool(ctx, pool, ownStagingPath, false); hypervisor.IsRefused(err) {
			return fmt.Errorf("an image is converted in a pool of files, and the host has none, nor a usable %s (%w); create a dir Pool, or that folder", ownStagingFolder, err)
		}
	}
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		_ = v.stopStagingPool(ctx) // The work's error says more.
		return err
	}
	return v.stopStagingPool(ctx)
}

func (v View) stopStagingPool(ctx context.Context) error {
	p, err := v.Conn.Pool(ctx, ownStagingPool)
	if err != nil {
		return err
	}
	files, err := v.Conn.Volumes(ctx, p)
	if err != nil || slices.ContainsFunc(files, func(id hypervisor.VolumeID) bool { return strings.HasPrefix(id.Name, stagingPrefix) }) {
		return err
	}
	return v.Conn.StopPool(ctx, p)
}

// removeStagingOf deletes the staging files that a record names, if any. The record may be nil.
func (v View) removeStagingOf(ctx context.Context, r *Record) error {
	if r == nil || r.State.Staging.Name == "" {
		return nil
	}
	return v.removeStaging(ctx, r.State.Staging)
}

func (v View) removeStaging(ctx context.Context, s Staging) error {
	err := v.inStagingPool(ctx, s.Pool, func() error {
		if err := v.checkMounted(ctx, s.Pool); err != nil {
			return err
		}
		// libvirt refuses the overlay while it converts from it, which keeps the image too.
		for _, id := range []hypervisor.VolumeID{s.raw(), s.overlay(), s.image()} {
			if err := v.Conn.DeleteVolume(ctx, id); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		return nil
	}
	switch p, poolErr := v.Conn.Pool(ctx, s.Pool); {
	case hypervisor.IsNotFound(poolErr):
		// The pool was undefined by hand, or is the provider's own and has no folder. Nothing leads to any files.
		return nil
	case poolErr == nil && !p.Active:
		v.wakeOnObject(hypervisor.KindPool, s.Pool)
		return notready.Waiting("pool %q has the staging files of an interrupted import, and is not active; start it with virsh pool-start, so that they can be removed", s.Pool)
	}
	return err
}
