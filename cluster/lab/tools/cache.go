// Package tools installs the programs that the lab and the build need.
package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// Cache is the folder, outside any checkout, that holds tools and guests by version.
type Cache string

// OpenCache returns the folder named by LAB_CACHE, or else one in the user's cache.
func OpenCache() (Cache, error) {
	dir := os.Getenv("LAB_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set LAB_CACHE to a folder for the lab's tools", err)
		}
		dir = filepath.Join(base, "provider-libvirt-lab")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return Cache(dir), os.MkdirAll(dir, 0o755)
}

func (c Cache) path(entry string) string { return filepath.Join(string(c), entry) }

// EntryFor names an entry for the settings that it is built from.
func EntryFor(name string, settings ...string) string {
	sum := sha256.Sum256(fmt.Append(nil, settings))
	return fmt.Sprintf("%s-%x", name, sum[:6])
}

// Find returns an entry's folder, and whether it has been filled.
func (c Cache) Find(entry string) (dir string, filled bool) {
	_, err := os.Stat(c.path(entry + ".done"))
	return c.path(entry), err == nil
}

// Ensure returns an entry's folder, after having fill put its content there unless that has
// succeeded before. What an interrupted fill left behind is never used.
func (c Cache) Ensure(entry string, fill func(dir string) error) (string, error) {
	lock, err := process.Lock(c.path(entry + ".lock"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	dir, filled := c.Find(entry)
	if filled {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "Preparing %s (once; kept in %s)\n", entry, c)
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("prepare %s: %w", entry, err)
	}
	return dir, os.WriteFile(c.path(entry+".done"), nil, 0o644)
}

// Link makes path a symbolic link to target, whatever it was before.
func Link(target, path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
