package guest

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

//go:embed debian
var debianFiles embed.FS

const (
	debianPackages = "cloud-init,openssh-server,qemu-guest-agent,ifupdown,isc-dhcp-client,iproute2,mount,passwd,sudo,udev"
	rootMiB        = 1024
)

// BuildDebian returns the cache folder that holds Debian. It takes the release and the mirror from the machine's apt.
func BuildDebian(ctx context.Context, cache tools.Cache) (string, error) {
	small, err := BuildSmall(ctx, cache)
	if err != nil {
		return "", err
	}
	entry, err := version("debian", debianFiles, filepath.Base(small), debianPackages)
	if err != nil {
		return "", err
	}
	return cache.Ensure(entry, func(dir string) error {
		return inScratch(dir, func(scratch string) error { return buildDebian(ctx, small, dir, scratch) })
	})
}

func buildDebian(ctx context.Context, small, dir, scratch string) error {
	boot, root, disk := filepath.Join(scratch, "boot.img"), filepath.Join(scratch, "root.img"), filepath.Join(scratch, "disk")
	if err := writeDebianRoot(ctx, scratch, root); err != nil {
		return err
	}
	if err := writeBootDisk(ctx, boot, small, KernelArgs+" labroot="+rootLabel); err != nil {
		return err
	}
	const bootStart = 1
	const rootStart, end = bootStart + bootDiskMiB, bootStart + bootDiskMiB + rootMiB
	return process.RunAll(ctx,
		[]string{"truncate", "--size", mib(end + 1), disk},
		[]string{
			"/sbin/parted", "--script", disk, "mklabel", "msdos", "mkpart", "primary", "fat16", mib(bootStart), mib(rootStart),
			"mkpart", "primary", "ext4", mib(rootStart), mib(end), "set", "1", "boot", "on",
		},
		place("/usr/lib/SYSLINUX/mbr.bin", disk, "0"), place(boot, disk, mib(bootStart)), place(root, disk, mib(rootStart)),
		[]string{"qemu-img", "convert", "-f", "raw", "-O", "qcow2", disk, filepath.Join(dir, Debian)},
	)
}

func writeDebianRoot(ctx context.Context, scratch, image string) error {
	additions := filepath.Join(scratch, "additions")
	files, err := fs.Sub(debianFiles, "debian")
	if err != nil {
		return err
	}
	if err := os.CopyFS(additions, files); err != nil {
		return err
	}
	suite, mirror, err := debianSource(ctx)
	if err != nil {
		return err
	}
	root := bootstrap{
		suite: suite, mirror: mirror, variant: "essential", packages: debianPackages, mib: rootMiB,
		// Every guest must make host keys of its own.
		hooks: []string{`--customize-hook=rm -f "$1"/etc/ssh/ssh_host_* && echo debian >"$1"/etc/hostname`},
	}
	return root.write(ctx, scratch, image, func(tree string) [][]string {
		return [][]string{{"cp", "--recursive", additions + "/.", tree}, {"chmod", "755", tree + "/usr/sbin/lab-init"}}
	})
}
