// Package guest builds the lab's disk images from Debian's packages.
package guest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// The files that the lab serves.
const (
	// Small boots in seconds and runs the real guest agent.
	Small = "guest.qcow2"
	// Kernel and Initrd are the small guest again, for direct kernel boot with KernelArgs.
	Kernel = "vmlinuz"
	Initrd = "initrd.img"
	// GRUB is the small guest behind GRUB's graphical terminal, as cloud images have it. It boots only with a video device.
	GRUB = "grub.qcow2"
	// Debian runs the real cloud-init and sshd.
	Debian = "debian.qcow2"
)

// KernelArgs skip what is slow under emulation, and timer checks that fail on a busy machine.
const KernelArgs = "console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check init_on_alloc=0 nokaslr"

const bootDiskMiB = 64

// version names a cache entry for the files that an image is built from.
func version(name string, files fs.FS, settings ...string) (string, error) {
	hash := sha256.New()
	fmt.Fprintln(hash, settings)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%s %q\n", path, content)
		return err
	})
	return fmt.Sprintf("%s-%x", name, hash.Sum(nil)[:6]), err
}

// writeBootDisk makes a raw FAT disk that boots the kernel and initrd in dir. It needs no mount, so no root.
func writeBootDisk(ctx context.Context, disk, dir, kernelArgs string) error {
	config := filepath.Join(filepath.Dir(disk), "syslinux.cfg")
	err := sandbox.WriteFiles(map[string]string{
		config: fmt.Sprintf("DEFAULT linux\nLABEL linux\nKERNEL %s\nAPPEND initrd=%s %s\n", Kernel, Initrd, kernelArgs),
	})
	if err != nil {
		return err
	}
	if err := writeFAT(ctx, disk, dir, config); err != nil {
		return err
	}
	return process.Run(ctx, "syslinux", "--install", disk)
}

// writeFAT makes a file system that holds the kernel and initrd in dir, and a boot loader's file or folder.
func writeFAT(ctx context.Context, disk, dir, loader string) error {
	return process.RunAll(ctx,
		[]string{"/sbin/mkfs.fat", "-C", "-s", "64", disk, fmt.Sprint(bootDiskMiB * 1024)},
		[]string{"mcopy", "-s", "-i", disk, filepath.Join(dir, Kernel), filepath.Join(dir, Initrd), loader, "::"},
	)
}

func mib(n int) string { return fmt.Sprintf("%dMiB", n) }

// place is the command that writes a file into a disk, at a size such as "1MiB" from its start.
func place(file, disk, offset string) []string {
	return []string{"dd", "if=" + file, "of=" + disk, "bs=1M", "seek=" + offset, "oflag=seek_bytes", "conv=notrunc,sparse"}
}

// Publish puts the files of a built guest in the folder that the lab serves. They are copies,
// because a guest that is given one as a disk would otherwise change the cache.
func Publish(ctx context.Context, built, www string) error {
	return process.Run(ctx, "cp", "--recursive", "--remove-destination", "--reflink=auto", built+"/.", www)
}

// inScratch runs build with a folder that is removed afterwards.
func inScratch(dir string, build func(scratch string) error) error {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "scratch-")
	if err != nil {
		return err
	}
	return errors.Join(build(scratch), os.RemoveAll(scratch))
}
