package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// DebianRelease is the one value of Options.Debian.
const DebianRelease = 13

// Where a Debian host's sandbox puts its root together before it moves in.
const (
	imageMount = "/run/image"
	newRoot    = "/run/root"
)

// furnishDebian makes Debian's root the sandbox's own. What the host writes there lasts through reboots.
func (h *Host) furnishDebian(ctx context.Context) error {
	if err := h.mountRoot(ctx); err != nil {
		return err
	}
	if err := makeDevices(ctx, newRoot+"/dev"); err != nil {
		return err
	}
	system := []folder{{"/proc", "/proc"}, {"/sys", "/sys"}, {"/run", "/run"}, {layout.Root, layout.Root}}
	for _, folder := range append(system, h.folders()...) {
		if err := sandbox.Bind(folder.source, newRoot+folder.target); err != nil {
			return err
		}
	}
	// Of two stacked roots, this is the way to drop the lower one that needs no folder to put it in.
	if err := errors.Join(os.Chdir(newRoot), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")); err != nil {
		return fmt.Errorf("move into Debian's root: %w", err)
	}
	return h.writeSettings()
}

func (h *Host) mountRoot(ctx context.Context) error {
	built, err := guest.FindHost(layout.Cache)
	if err != nil {
		return err
	}
	changes, work := h.path("root/changes"), h.path("root/work")
	return process.RunAll(ctx,
		[]string{"mkdir", "--parents", imageMount, newRoot, changes, work},
		[]string{"mount", "--options=loop,ro", filepath.Join(built, guest.HostRoot), imageMount},
		[]string{"mount", "--types=overlay", "--options=lowerdir=" + imageMount + ",upperdir=" + changes + ",workdir=" + work, "overlay", newRoot},
		[]string{"cp", "--remove-destination", "/etc/hostname", "/etc/hosts", "/etc/resolv.conf", newRoot + "/etc"},
	)
}

// makeDevices gives the host a /dev of its own, because libvirt changes the owners of what QEMU opens. It has no /dev/kvm.
func makeDevices(ctx context.Context, dev string) error {
	return process.RunAll(ctx,
		[]string{"mount", "--types=tmpfs", "--options=mode=755", "tmpfs", dev},
		[]string{"cp", "--archive", "--parents", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/net/tun", filepath.Dir(dev)},
		[]string{"mknod", dev + "/fuse", "c", "10", "229"},
		[]string{"mkdir", "--mode=1777", dev + "/pts", dev + "/shm"},
		[]string{"mount", "--types=devpts", "--options=newinstance,ptmxmode=666,mode=620,gid=5", "devpts", dev + "/pts"},
		[]string{"ln", "--symbolic", "pts/ptmx", "/proc/self/fd", dev},
	)
}
