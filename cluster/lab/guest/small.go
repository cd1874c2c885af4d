package guest

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

//go:embed small
var smallFiles embed.FS

// smallModules are loaded in this order. Those that need a moment to find their devices come first.
var smallModules = []string{
	"virtio_pci", "virtio_console", "virtio_scsi", "sd_mod", "sr_mod", "virtio_blk", "virtio_net", "virtio_balloon", "virtio_rng",
	"isofs", "qemu_fw_cfg", "button", "evdev", "bridge", "bonding", "dummy",
}

var (
	kernelPackage = regexp.MustCompile(`Depends: (linux-image-\S+)`)
	libraryPath   = regexp.MustCompile(`(/\S+) \(0x`)
	modulePath    = regexp.MustCompile(`(?m)^insmod (.+\.ko)(\.xz)? `)
)

// BuildSmall returns the cache folder that holds Small, Kernel and Initrd.
func BuildSmall(ctx context.Context, cache tools.Cache) (string, error) {
	entry, err := version("guest", smallFiles, append([]string{KernelArgs}, smallModules...)...)
	if err != nil {
		return "", err
	}
	return cache.Ensure(entry, func(dir string) error {
		return inScratch(dir, func(scratch string) error { return buildSmall(ctx, dir, scratch) })
	})
}

func buildSmall(ctx context.Context, dir, scratch string) error {
	packages, root, disk := filepath.Join(scratch, "packages"), filepath.Join(scratch, "root"), filepath.Join(scratch, "disk")
	if err := unpackPackages(ctx, scratch, packages); err != nil {
		return err
	}
	kernel, err := findOne(packages, "boot/vmlinuz-*")
	if err != nil {
		return err
	}
	scripts, err := fs.Sub(smallFiles, "small")
	if err != nil {
		return err
	}
	if err := os.CopyFS(root, scripts); err != nil {
		return err
	}
	if err := addPrograms(ctx, packages, root); err != nil {
		return err
	}
	if err := addModules(ctx, packages, strings.TrimPrefix(filepath.Base(kernel), "vmlinuz-"), root); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(kernel, filepath.Join(dir, Kernel)), archive(ctx, root, filepath.Join(dir, Initrd))); err != nil {
		return err
	}
	if err := writeBootDisk(ctx, disk, dir, KernelArgs); err != nil {
		return err
	}
	return process.Run(ctx, "qemu-img", "convert", "-f", "raw", "-O", "qcow2", disk, filepath.Join(dir, Small))
}

// unpackPackages installs nothing: a kernel and a guest agent have no place on the machine itself.
func unpackPackages(ctx context.Context, scratch, target string) error {
	depends, err := process.Output(process.Command(ctx, "apt-cache", "depends", "linux-image-cloud-amd64"))
	kernel := kernelPackage.FindStringSubmatch(depends)
	if err != nil || kernel == nil {
		return errors.Join(errors.New("apt does not know Debian's linux-image-cloud-amd64; run apt-get update"), err)
	}
	return tools.Unpack(ctx, scratch, target, kernel[1], "qemu-guest-agent", "busybox-static")
}

// findOne returns the first match of any of the patterns under dir.
func findOne(dir string, patterns ...string) (string, error) {
	for _, pattern := range patterns {
		if matches, _ := fs.Glob(os.DirFS(dir), pattern); len(matches) > 0 {
			return filepath.Join(dir, matches[0]), nil
		}
	}
	return "", fmt.Errorf("the packages hold no %s", strings.Join(patterns, " or "))
}

func addPrograms(ctx context.Context, packages, root string) error {
	busybox, err := findOne(packages, "bin/busybox", "usr/bin/busybox")
	if err != nil {
		return err
	}
	agent := filepath.Join(packages, "usr/sbin/qemu-ga")
	libraries, err := process.Output(process.Command(ctx, "ldd", agent))
	if err != nil {
		return err
	}
	commands := [][]string{{"cp", busybox, agent, filepath.Join(root, "bin")}}
	for _, library := range libraryPath.FindAllStringSubmatch(libraries, -1) {
		commands = append(commands, []string{"install", "-D", library[1], filepath.Join(root, library[1])})
	}
	return process.RunAll(ctx, commands...)
}

// addModules orders the modules here, because modprobe takes seconds under emulation.
func addModules(ctx context.Context, packages, release, root string) error {
	modules, err := findOne(packages, "lib/modules", "usr/lib/modules")
	if err != nil {
		return err
	}
	base := filepath.Dir(filepath.Dir(modules))
	if err := process.Run(ctx, "/sbin/depmod", "--basedir", base, release); err != nil {
		return err
	}
	plan, err := process.Output(process.Command(ctx, append([]string{
		"/sbin/modprobe", "--config", os.DevNull, "--dirname", base, "--set-version", release, "--show-depends", "--all",
	}, smallModules...)...))
	if err != nil {
		return err
	}
	var order []string
	for _, match := range modulePath.FindAllStringSubmatch(plan, -1) {
		name := filepath.Base(match[1]) + match[2]
		if slices.Contains(order, name) {
			continue
		}
		order = append(order, name)
		if err := process.Run(ctx, "install", "-D", match[1]+match[2], filepath.Join(root, "lib/modules", name)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(root, "lib/modules/order"), []byte(strings.Join(order, "\n")+"\n"), 0o644)
}

// archive leaves the initrd uncompressed, which an emulated guest unpacks soonest. Embedded files have no modes, so all become executable.
func archive(ctx context.Context, root, target string) error {
	var names strings.Builder
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		names.WriteString(path + "\n")
		return errors.Join(err, os.Chmod(filepath.Join(root, path), 0o755))
	})
	if err != nil {
		return err
	}
	cpio := process.Command(ctx, "cpio", "--create", "--format=newc", "--owner=0:0", "--file", target)
	cpio.Dir, cpio.Stdin = root, strings.NewReader(names.String())
	_, err = process.Output(cpio)
	return err
}
