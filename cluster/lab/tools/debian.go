package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// LabPackages are the Debian packages that the lab and its small guest need.
func LabPackages() []string {
	return []string{
		"libvirt-daemon", "libvirt-daemon-driver-qemu", "libvirt-clients", "qemu-system-x86", "qemu-utils",
		"dnsmasq-base", "iptables", "iproute2", "dmidecode", "ipxe-qemu", "ovmf", "swtpm", "swtpm-tools", "curl", "ca-certificates",
		"kmod", "cpio", "syslinux", "mtools", "dosfstools", "parted", "xz-utils", "bindfs",
		// The guest agent is unpacked, never installed, and takes these libraries from the machine.
		"libglib2.0-0", "libnuma1", "libudev1", "liburing2",
	}
}

// TestPackages are the further packages that the end-to-end tests need.
func TestPackages() []string {
	return []string{
		"qemu-system-misc", "qemu-system-arm", "qemu-efi-aarch64", "mmdebstrap", "e2fsprogs", "iputils-ping",
		"openssl", "openssh-client", "openssh-server", "zstd", "bzip2", "gcc", "libc6-dev", "libvirt-l10n", "locales",
	}
}

// HostPackages are the further packages that Debian 13 hosts, stock hosts and a kubelet need.
func HostPackages() []string {
	return []string{"mmdebstrap", "e2fsprogs", "openssh-client", "libseccomp2"}
}

// InstallPackages installs those of the packages that the machine lacks.
func InstallPackages(ctx context.Context, packages []string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("the lab needs Debian, with the packages %s: %w", strings.Join(packages, " "), err)
	}
	listing, err := process.Output(process.Command(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status},${Package},${Provides}\n"))
	if err != nil {
		return err
	}
	missing := missingFrom(listing, packages)
	if len(missing) == 0 {
		return nil
	}
	fmt.Fprintln(os.Stderr, "Installing", strings.Join(missing, " "))
	install := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"}
	// One unreachable source fails the update, and may have nothing to do with these packages.
	updateErr := process.Run(ctx, process.AsRoot("apt-get", "update")...)
	if err := process.Run(ctx, process.AsRoot(append(install, missing...)...)...); err != nil {
		return fmt.Errorf("these Debian packages are missing: %s\n%w", strings.Join(missing, " "), errors.Join(updateErr, err))
	}
	return nil
}

// Unpack downloads Debian's packages to scratch, and puts their files under target.
func Unpack(ctx context.Context, scratch, target string, packages ...string) error {
	download := process.Command(ctx, append([]string{"apt-get", "download"}, packages...)...)
	download.Dir = scratch
	if _, err := process.Output(download); err != nil {
		return fmt.Errorf("%w\nIf the package lists are old, run apt-get update", err)
	}
	debs, err := fs.Glob(os.DirFS(scratch), "*.deb")
	for _, deb := range debs {
		err = errors.Join(err, process.Run(ctx, "dpkg-deb", "--extract", filepath.Join(scratch, deb), target))
	}
	return err
}

// ContainerRuntime returns a folder with the files of containerd, runc and the CNI plugins. They are not
// installed, because that would start containerd on the machine, and remove Docker's.
func ContainerRuntime(ctx context.Context, cache Cache) (string, error) {
	return cache.Ensure("container-runtime", func(dir string) error {
		return Unpack(ctx, dir, dir, "containerd", "runc", "containernetworking-plugins")
	})
}

// missingFrom reads lines of "status,package,what it provides".
func missingFrom(listing string, wanted []string) []string {
	present := map[string]bool{}
	for line := range strings.Lines(listing) {
		if names, installed := strings.CutPrefix(line, "installed,"); installed {
			for name := range strings.SplitSeq(names, ",") {
				name, _, _ = strings.Cut(strings.TrimSpace(name), " ")
				present[name] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return present[name] })
}
