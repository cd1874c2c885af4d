package storage

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// namedPaths gives every path that a domain or an overlay names.
func namedPaths(domains []*inventory.Domain, bases []string, loose looseFiles) []string {
	paths := slices.Concat(bases, basesIn(loose.byPath))
	for _, domain := range domains {
		for _, source := range domain.Sources {
			paths = append(paths, source.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// aliases gives those of the paths that lead to the subject's file, as through a symbolic link or a second mount.
// libvirt resolves no link and shows no inode, so a file is told by its times.
func (v View) aliases(ctx context.Context, s subject, pools []*pool, paths []string, loose looseFiles) (aliases, unknown []string, err error) {
	if len(paths) == 0 || (s.Facts != nil && s.Facts.Kind != storagexml.File) {
		return nil, nil, nil
	}
	known := v.catalog.byPath()
	for _, file := range paths {
		other, listed := known[file]
		if !listed {
			other.Facts = loose.byPath[file]
		}
		// A link to the folder keeps the file's name. A link to the file itself is a foreign file of the same size.
		sameSize := s.Facts != nil && !other.recorded && other.Path != "" && (other.Capacity == s.Facts.Capacity || other.Length == s.Facts.Length)
		if slices.Contains(s.paths, file) || (path.Base(file) != s.ID.Name && !sameSize) {
			continue
		}
		same, err := v.leadsTo(ctx, s, pools, file)
		switch {
		case hypervisor.IsRefused(err) || hypervisor.IsPoolStuck(err):
			unknown = append(unknown, fmt.Sprintf("%s may be another name for it, and cannot be read (%v)", file, err))
		case err != nil:
			return nil, nil, err
		case same:
			aliases = append(aliases, file)
		}
	}
	return aliases, unknown, nil
}

// leadsTo reads the subject before and after the other file, since a guest may be writing to it.
func (v View) leadsTo(ctx context.Context, s subject, pools []*pool, file string) (bool, error) {
	if s.Facts == nil {
		// Of a volume that is gone, a name that leads nowhere is all that is left.
		other, err := v.readPath(ctx, pools, file)
		return other == nil && canPeek(file), err
	}
	before, err := s.origin.read(ctx, s.ID, s.Facts.Format)
	if err != nil {
		return false, hypervisor.IgnoreNotFound(err)
	}
	other, err := v.readPath(ctx, pools, file)
	if other == nil {
		return false, err
	}
	after, err := s.origin.read(ctx, s.ID, s.Facts.Format)
	return err == nil && sameFile(before, *other, after, v.Conn.Key() == s.origin.Conn.Key()), err
}

// sameFile says whether a reading can be of the file that was read before and after it.
// Two hosts do not agree on when a file was last read, so that time counts only on one.
func sameFile(before, other, after storagexml.Facts, oneHost bool) bool {
	between := func(first, t, last time.Time) bool { return !t.Before(first) && !t.After(last) }
	return !other.Changed.IsZero() && between(before.Changed, other.Changed, after.Changed) && between(before.Modified, other.Modified, after.Modified) &&
		(!oneHost || between(before.Accessed, other.Accessed, after.Accessed)) &&
		min(before.Length, after.Length) <= other.Length && other.Length <= max(before.Length, after.Length)
}
