package storage

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// peekPrefix starts the name of a pool that lasts for one look into a folder.
const peekPrefix = "provider-libvirt-peek-"

// canPeek keeps libvirt from opening devices, of which some act when they are opened.
func canPeek(file string) bool {
	return path.IsAbs(file) && !slices.ContainsFunc([]string{"/dev/", "/proc/", "/sys/"}, func(folder string) bool { return strings.HasPrefix(file, folder) })
}

// peek reads the wanted files of any folder, by path. libvirt shows a file only as a volume, so this takes a transient pool.
// A folder that does not exist has no files.
func (v View) peek(ctx context.Context, folder string, wanted func(file string) bool) (map[string]storagexml.Facts, error) {
	files, err := v.peekInto(ctx, folder, wanted)
	if !hypervisor.IsRefused(err) || folder == "/" {
		return files, err
	}
	// libvirt has one code for all errors of the system, so only the folder above tells whether this one is there.
	if above, aboveErr := v.peek(ctx, path.Dir(folder), func(file string) bool { return file == folder }); aboveErr == nil && len(above) == 0 {
		return nil, nil
	}
	return nil, err
}

// openFolder shows a folder as a transient pool, until end. With create it makes a folder that is missing.
func (v View) openFolder(ctx context.Context, folder string, create bool) (pool string, end func(), err error) {
	name := peekPrefix + drift.Digest(folder)
	unlock, err := v.Locks.Lock(ctx, PoolLock(name))
	if err != nil {
		return "", nil, err
	}
	// libvirt refuses a second pool on a folder, unless the path is spelt differently.
	err = v.Conn.StartTransientPool(ctx, name, folder+"/.", create)
	if hypervisor.IsRefused(err) && v.endPeek(ctx, name) {
		err = v.Conn.StartTransientPool(ctx, name, folder+"/.", create)
	}
	if err != nil {
		unlock()
		return "", nil, err
	}
	return name, func() {
		v.endPeek(context.WithoutCancel(ctx), name)
		unlock()
	}, nil
}

func (v View) peekInto(ctx context.Context, folder string, wanted func(file string) bool) (map[string]storagexml.Facts, error) {
	name, end, err := v.openFolder(ctx, folder, false)
	if err != nil {
		return nil, err
	}
	defer end()

	listed, err := v.Conn.VolumesIn(ctx, name)
	if err != nil {
		return nil, err
	}
	files := map[string]storagexml.Facts{}
	for _, id := range listed {
		file := path.Join(folder, strings.ToValidUTF8(id.Name, hypervisor.Replacement))
		if !wanted(file) {
			continue
		}
		volume, err := v.Conn.Volume(ctx, id)
		switch {
		case err == nil:
			facts := storagexml.Read(volume, "")
			facts.Path = file
			files[file] = facts
		case !hypervisor.IsVolumeGone(err):
			return nil, err
		}
	}
	return files, nil
}

// endPeek says whether there was such a pool. One that it fails to stop goes with the next look, or the next connection.
func (v View) endPeek(ctx context.Context, name string) bool {
	p, err := v.Conn.Pool(ctx, name)
	return err == nil && v.Conn.StopPool(ctx, p) == nil
}

// readPath reads the file at a path, through its pool or a peek. It gives nil if there is none.
func (v View) readPath(ctx context.Context, pools []*pool, file string) (*storagexml.Facts, error) {
	if id, inPool := idAt(pools, file); inPool {
		volume, err := v.Conn.Volume(ctx, id)
		if err == nil {
			return new(storagexml.Read(volume, "")), nil
		}
		if !hypervisor.IsRefused(err) {
			return nil, err
		}
	}
	if !canPeek(file) {
		return nil, nil
	}
	files, err := v.peek(ctx, path.Dir(file), func(other string) bool { return other == file })
	if facts, found := files[file]; found {
		return &facts, nil
	}
	return nil, err
}

// looseFiles are the files that matter and that no pool lists.
type looseFiles struct {
	byPath  map[string]storagexml.Facts
	unknown []string
}

// looseFiles reads the folders of the pools that are behind, and the disks of domains that lie outside all pools, and follows their chains.
func (v View) looseFiles(ctx context.Context, s surveyed, domains []*inventory.Domain) (looseFiles, error) {
	c := v.catalog
	err := c.looseRead.ensure(ctx, v.asked, func() error {
		w := chainWalk{View: v, known: c.byPath(), looseFiles: looseFiles{byPath: map[string]storagexml.Facts{}}}
		for _, p := range s.behind {
			if err := w.readFolder(ctx, p.Folder, func(file string) bool { _, known := w.known[file]; return !known || !p.active }); err != nil {
				return err
			}
		}
		var disks []string
		for _, domain := range domains {
			for _, source := range domain.Sources {
				if source.Target != "" {
					disks = append(disks, source.Path)
				}
			}
		}
		if err := w.follow(ctx, s.pools, slices.Concat(disks, c.basePaths(), basesIn(w.byPath))); err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.loose = w.looseFiles
		return nil
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loose, err
}

// chainWalk collects loose files.
type chainWalk struct {
	View
	looseFiles
	known map[string]knownFile
}

// follow reads the files at those paths, and their bases in turn.
func (w *chainWalk) follow(ctx context.Context, pools []*pool, paths []string) error {
	tried := map[string]bool{}
	for len(paths) > 0 {
		folders := map[string]bool{}
		wanted := map[string]bool{}
		for _, file := range paths {
			_, known := w.known[file]
			_, inPool := idAt(pools, file)
			if !known && !inPool && !tried[file] && canPeek(file) {
				tried[file], wanted[file], folders[path.Dir(file)] = true, true, true
			}
		}
		if len(folders) == 0 {
			break
		}
		for folder := range folders {
			if err := w.readFolder(ctx, folder, func(file string) bool { return wanted[file] }); err != nil {
				return err
			}
		}
		paths = basesIn(w.byPath)
	}
	return nil
}

func (w *chainWalk) readFolder(ctx context.Context, folder string, wanted func(string) bool) error {
	files, err := w.peek(ctx, folder, wanted)
	maps.Copy(w.byPath, files)
	if hypervisor.IsRefused(err) || hypervisor.IsPoolStuck(err) {
		w.unknown = append(w.unknown, fmt.Sprintf("the folder %s cannot be read (%v)", folder, err))
		return nil
	}
	return err
}

func basesIn(files map[string]storagexml.Facts) []string {
	var bases []string
	for _, facts := range files {
		if facts.BackingPath != "" {
			bases = append(bases, path.Clean(facts.BackingPath))
		}
	}
	return bases
}
