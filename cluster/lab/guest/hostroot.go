package guest

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

// HostRoot is an ext4 image of a Debian 13 host as its packages leave it. Its Kernel and Initrd lie beside it.
const HostRoot = "root.img"

var hostPackages = []string{
	"systemd-sysv", "dbus", "udev", "kmod", "libpam-systemd", "linux-image-amd64", "initramfs-tools", "apparmor", "polkitd", "openssh-server",
	"libvirt-daemon-system", "libvirt-clients", "qemu-system-x86", "qemu-utils", "qemu-block-extra", "ovmf", "swtpm", "swtpm-tools",
	"dnsmasq-base", "nftables", "iptables", "iproute2", "iputils-ping", "dmidecode", "bindfs",
	"libvirt-daemon-driver-storage-logical", "libvirt-daemon-driver-storage-iscsi", "libvirt-daemon-driver-storage-rbd",
	"lvm2", "nfs-kernel-server", "tgt", "open-iscsi", "ceph-mon", "ceph-osd", "ceph-common",
}

// hostHooks add only what an installer would: a boot that finds its disk, and an address, which is the one that QEMU forwards to.
var hostHooks = []string{
	`--setup-hook=mkdir -p "$1"/etc/initramfs-tools/conf.d "$1"/usr/share/initramfs-tools/modules.d`,
	`--setup-hook=echo MODULES=list >"$1"/etc/initramfs-tools/conf.d/lab`,
	`--setup-hook=printf '%s\n' virtio_pci virtio_blk ext4 crc32c >"$1"/usr/share/initramfs-tools/modules.d/lab`,
	`--customize-hook=printf '%s\n' '[Match]' 'Type=ether' 'Driver=virtio_net' '[Network]' 'Address=10.0.2.15/24' 'Gateway=10.0.2.2' >"$1"/etc/systemd/network/lab.network`,
	`--customize-hook=chroot "$1" systemctl enable systemd-networkd`,
}

func hostEntry() string {
	return tools.EntryFor("debian-13-host", strings.Join(hostPackages, ","), strings.Join(hostHooks, "\n"))
}

// FindHost returns the cache folder that BuildHost has filled. It needs no network, so it works inside the lab.
func FindHost(cache tools.Cache) (string, error) {
	dir, found := cache.Find(hostEntry())
	if !found {
		return "", errors.New("the root of Debian 13 hosts has not been built; outside the lab, run: .lab/bin/lab prepare hosts")
	}
	return dir, nil
}

// BuildHost returns the cache folder that holds HostRoot. It takes the mirror from the machine's apt.
func BuildHost(ctx context.Context, cache tools.Cache) (string, error) {
	return cache.Ensure(hostEntry(), func(dir string) error {
		return inScratch(dir, func(scratch string) error {
			_, mirror, err := debianSource(ctx)
			if err != nil {
				return err
			}
			root := bootstrap{suite: "trixie", mirror: mirror, variant: "apt", packages: strings.Join(hostPackages, ","), hooks: hostHooks, mib: 12 * 1024}
			return root.write(ctx, scratch, filepath.Join(dir, HostRoot), func(tree string) [][]string {
				return [][]string{
					{"install", "--mode=644", filepath.Join(tree, "vmlinuz"), filepath.Join(dir, Kernel)},
					{"install", "--mode=644", filepath.Join(tree, "initrd.img"), filepath.Join(dir, Initrd)},
				}
			})
		})
	})
}
