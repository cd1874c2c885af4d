package guest

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

//go:embed grub.cfg
var grubConfig string

// BuildGRUB returns the cache folder that holds GRUB.
func BuildGRUB(ctx context.Context, cache tools.Cache) (string, error) {
	small, err := BuildSmall(ctx, cache)
	if err != nil {
		return "", err
	}
	return cache.Ensure(tools.EntryFor("grub", filepath.Base(small), grubConfig), func(dir string) error {
		return inScratch(dir, func(scratch string) error { return buildGRUB(ctx, small, dir, scratch) })
	})
}

// buildGRUB does by hand what grub-install does, which would need a mounted disk.
func buildGRUB(ctx context.Context, small, dir, scratch string) error {
	in := func(name string) string { return filepath.Join(scratch, name) }
	if err := tools.Unpack(ctx, scratch, scratch, "grub-common", "grub-pc-bin"); err != nil {
		return err
	}
	modules, disk := in("boot/grub/i386-pc"), in("disk")
	err := errors.Join(
		os.MkdirAll(in("boot/grub"), 0o755),
		os.Rename(in("usr/lib/grub/i386-pc"), modules),
		os.Rename(in("usr/share/grub/unicode.pf2"), in("boot/grub/unicode.pf2")),
		os.WriteFile(in("boot/grub/grub.cfg"), []byte(strings.Replace(grubConfig, "KERNEL_ARGS", KernelArgs, 1)), 0o644))
	if err != nil {
		return err
	}
	if err := writeFAT(ctx, in("fat.img"), small, in("boot")); err != nil {
		return err
	}
	const start, end = 1, 1 + bootDiskMiB
	return process.RunAll(ctx,
		[]string{
			in("usr/bin/grub-mkimage"), "--directory", modules, "--format=i386-pc", "--prefix=(hd0,msdos1)/boot/grub",
			"--output", in("core.img"), "biosdisk", "part_msdos", "fat",
		},
		[]string{"truncate", "--size", mib(end + 1), disk},
		[]string{"/sbin/parted", "--script", disk, "mklabel", "msdos", "mkpart", "primary", "fat16", mib(start), mib(end), "set", "1", "boot", "on"},
		// The rest of the first sector is the partition table.
		[]string{"dd", "if=" + filepath.Join(modules, "boot.img"), "of=" + disk, "bs=440", "count=1", "conv=notrunc"},
		place(in("core.img"), disk, "512"), place(in("fat.img"), disk, mib(start)),
		[]string{"qemu-img", "convert", "-f", "raw", "-O", "qcow2", disk, filepath.Join(dir, GRUB)},
	)
}
