package guest

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

//go:embed debian
var debianFiles embed.FS

const (
	debianPackages = "cloud-init,openssh-server,qemu-guest-agent,ifupdown,isc-dhcp-client,iproute2,mount,passwd,sudo,udev"
	rootLabel      = "debian"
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

func writeDebianRoot(ctx context.Context, scratch, image string) (err error) {
	tree, additions := filepath.Join(scratch, "tree"), filepath.Join(scratch, "additions")
	files, err := fs.Sub(debianFiles, "debian")
	if err != nil {
		return err
	}
	if err := errors.Join(os.CopyFS(additions, files), os.WriteFile(image, nil, 0o644)); err != nil {
		return err
	}
	suite, mirror, err := debianSource(ctx)
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, process.Run(context.WithoutCancel(ctx), process.AsRoot("rm", "-rf", "--one-file-system", tree)...))
	}()
	return process.RunAll(ctx,
		process.AsRoot("unshare", "--mount", "mmdebstrap", "--mode=root", "--variant=essential", "--include="+debianPackages,
			"--aptopt=Dir::Etc::Parts \"/etc/apt/apt.conf.d\"", "--dpkgopt=force-unsafe-io",
			"--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
			// Every guest must make host keys of its own.
			`--customize-hook=rm -f "$1"/etc/ssh/ssh_host_* && echo debian >"$1"/etc/hostname`,
			suite, tree, mirror),
		process.AsRoot("cp", "--recursive", additions+"/.", tree),
		process.AsRoot("chmod", "755", tree+"/usr/sbin/lab-init"),
		process.AsRoot("/sbin/mke2fs", "-q", "-F", "-t", "ext4", "-L", rootLabel, "-d", tree, image, fmt.Sprintf("%dM", rootMiB)),
	)
}

// debianSource finds the machine's main Debian archive among apt's sources.
func debianSource(ctx context.Context) (suite, mirror string, err error) {
	targets, err := process.Output(process.Command(ctx, "apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Label: Debian", "Component: main"))
	if err != nil {
		return "", "", err
	}
	lines := strings.Split(targets, "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		suite, mirror, _ = strings.Cut(line, " ")
		return mirror != "" && !strings.Contains(suite, "-")
	})
	if i < 0 {
		return "", "", errors.New("apt has no source for Debian's main archive; run apt-get update")
	}
	return suite, "deb " + mirror + " " + suite + " main", nil
}
