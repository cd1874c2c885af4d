package storage

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// maxChain is the deepest backing chain that libvirt opens.
const maxChain = 200

// Bases follows a backing chain as far as it lies in pools, nearest first. It waits for a base that is lost or not all there.
// The last has no Kind if it is in no pool.
func (v View) Bases(ctx context.Context, field string, top storagexml.Facts) ([]storagexml.Facts, error) {
	var bases []storagexml.Facts
	for above := top; above.BackingPath != ""; above = bases[len(bases)-1] {
		if len(bases) == maxChain {
			return nil, notready.Invalid("%s: the backing chain of %s is a loop, or more than %d deep; flatten it with cloneFrom", field, top.Path, maxChain)
		}
		base, err := v.baseAt(ctx, field, backing{path: above.BackingPath, format: above.BackingFormat})
		if err != nil {
			return nil, err
		}
		bases = append(bases, base)
	}
	return bases, nil
}

// basesOfFile is Bases for a file that is named by its path, in a pool or not. It follows the chain through every folder.
func (v View) basesOfFile(ctx context.Context, field, file string) ([]storagexml.Facts, error) {
	pools, _, err := v.pools(ctx)
	if err != nil {
		return nil, err
	}
	var chain []storagexml.Facts
	for next := (backing{path: file, format: storagexml.Qcow2}); next.path != ""; {
		if len(chain) > maxChain {
			return nil, notready.Invalid("%s: the backing chain of %s is a loop, or more than %d deep; flatten it with qemu-img convert", field, file, maxChain)
		}
		layer := storagexml.Facts{Path: next.path, Format: next.format}
		found, err := v.readPath(ctx, pools, path.Clean(next.path))
		if ignoreRefusal(err) != nil {
			return nil, err
		}
		if found != nil {
			layer.Kind = found.Kind
		}
		// What a raw layer holds is the guest's, even if it looks like a header.
		if found != nil && next.format != "" && next.format != storagexml.Raw {
			layer.BackingPath, layer.BackingFormat = found.BackingPath, found.BackingFormat
		}
		chain, next = append(chain, layer), backing{path: layer.BackingPath, format: layer.BackingFormat}
	}
	return chain[1:], nil
}

// backing is a base as its overlay's header names it.
type backing struct{ path, format string }

// sharedBase is a reading that the many overlays on one image share, if they asked before it was taken.
type sharedBase struct {
	name     string
	facts    storagexml.Facts
	revision uint64
	at       time.Time
}

// baseAt gives a base in the format that the overlay's header says.
func (v View) baseAt(ctx context.Context, field string, named backing) (storagexml.Facts, error) {
	bases := v.catalog.bases
	base, known := bases.Get(named)
	if known && base.at.After(v.asked) && base.revision == v.Conn.Revision(hypervisor.KindVolume, base.name) {
		v.wakeOnObject(hypervisor.KindVolume, base.name)
		return base.facts, nil
	}
	asked := time.Now()
	outside := storagexml.Facts{Path: named.path, Format: named.format}
	id, inPool, err := v.idOf(ctx, path.Clean(named.path))
	if err != nil || !inPool {
		return outside, err
	}
	base = sharedBase{name: id.Name, revision: v.Conn.Revision(hypervisor.KindVolume, id.Name), at: asked}
	vol, err := v.Usable(ctx, field, id, named.format)
	if vol.State == Absent && vol.Record == nil {
		// libvirt may not have listed it yet.
		done, refreshErr := v.Refresh(ctx, id.Pool, fresh.Afresh)
		if !done {
			return outside, refreshErr
		}
		vol, err = v.Usable(ctx, field, id, named.format)
	}
	if vol.State == PoolDown && vol.Record == nil {
		// QEMU needs the file, and not its pool.
		return outside, nil
	}
	if err != nil {
		return outside, err
	}
	base.facts = *vol.Facts
	base.facts.Format = cmp.Or(named.format, base.facts.Format)
	bases.Add(named, base)
	return base.facts, nil
}

// idOf finds a file by its folder, since libvirt's own look-up by path waits for every pool.
func (v View) idOf(ctx context.Context, file string) (id hypervisor.VolumeID, inPool bool, err error) {
	if strings.HasPrefix(file, "/dev/") {
		if id, err = v.Conn.VolumeAt(ctx, file); !hypervisor.IsNotFound(err) {
			return id, err == nil, err
		}
	}
	pools, _, err := v.pools(ctx)
	id, inPool = idAt(pools, file)
	return id, inPool, err
}
