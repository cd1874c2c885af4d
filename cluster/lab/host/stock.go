package host

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// What a host with Options.Stock has. Its NFS server and iSCSI target are on its own loopback.
const (
	// StockUser is an ordinary member of the group libvirt, who logs in with SSHKeyFile.
	StockUser = "crossplane"
	// VolumeGroup is empty, and has 8 GiB.
	VolumeGroup = "vg0"
	// NFSExport has no_root_squash. NFSSquashedExport has the default, root_squash, and everybody may write to it.
	NFSExport         = "/srv/nfs/trusted"
	NFSSquashedExport = "/srv/nfs/squashed"
	// ISCSITarget has the LUNs 1 and 2, of 256 MiB each, and asks for CHAP.
	ISCSITarget   = "iqn.2026-01.test.lab:disks"
	ISCSIUser     = "lab"
	ISCSIPassword = "lab-chap-secret"
)

// stockPatience bounds a boot, which takes a minute on an idle machine and many on a busy one.
const stockPatience = 15 * time.Minute

//go:embed stock.sh
var stockScript string

// SSHKeyFile holds the private key of a stock host's StockUser and root.
func (h *Host) SSHKeyFile() string { return h.path("ssh-key") }

// KnownHostsFile holds a stock host's own key.
func (h *Host) KnownHostsFile() string { return h.path("known_hosts") }

// SSHURI reaches a stock host's daemon as StockUser.
func (h *Host) SSHURI() string { return "qemu+ssh://" + StockUser + "@" + h.Address() + "/system" }

// bootStock runs in the host's sandbox, where it starts the emulator that holds the machine.
func (h *Host) bootStock(ctx context.Context) error {
	built, err := guest.FindHost(layout.Cache)
	if err != nil {
		return err
	}
	if _, err := os.Stat(h.SSHKeyFile()); err != nil {
		err := process.RunAll(ctx,
			[]string{"qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(built, guest.HostRoot), h.path("root.qcow2")},
			[]string{"truncate", "--size=8G", h.path("lvm.img")},
			[]string{"ssh-keygen", "-t", "ed25519", "-N", "", "-f", h.SSHKeyFile()},
		)
		if err != nil {
			return err
		}
	}
	key, err := os.ReadFile(h.SSHKeyFile() + ".pub")
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(h.path("run"), 0o755), h.emulator(built, key).Start(ctx)); err != nil {
		return err
	}
	if err := h.logIn(ctx); err != nil {
		return fmt.Errorf("%w\nThe end of the machine's console:\n%s", err, process.Tail(h.LogPath("machine")))
	}
	return h.Run(ctx, "env", "STOCK_USER="+StockUser, "VOLUME_GROUP="+VolumeGroup, "NFS_EXPORT="+NFSExport, "NFS_SQUASHED_EXPORT="+NFSSquashedExport,
		"ISCSI_TARGET="+ISCSITarget, "ISCSI_USER="+ISCSIUser, "ISCSI_PASSWORD="+ISCSIPassword, "sh", "-c", stockScript)
}

// emulator has a CPU that gives the machine a /dev/kvm of its own. Its only way in or out is SSH.
func (h *Host) emulator(built string, authorizedKey []byte) process.Service {
	kernelArgs := []string{
		guest.KernelArgs, "root=/dev/vda rw", "systemd.hostname=" + h.Name,
		"systemd.set_credential_binary=ssh.authorized_keys.root:" + base64.StdEncoding.EncodeToString(authorizedKey),
		"systemd.default_timeout_start_sec=" + fmt.Sprint(stockPatience.Seconds()),
		// Ceph is in the root for other hosts, and the rest only delays the boot.
		"systemd.mask=ceph.target systemd.mask=ceph-crash.service systemd.mask=systemd-networkd-wait-online.service systemd.mask=timers.target",
	}
	return h.service("machine",
		"qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "file:/dev/stdout", "-uuid", h.UUID,
		"-machine", "q35", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "3072", "-device", "virtio-rng-pci",
		"-kernel", filepath.Join(built, guest.Kernel), "-initrd", filepath.Join(built, guest.Initrd), "-append", strings.Join(kernelArgs, " "),
		"-drive", "if=virtio,cache=unsafe,format=qcow2,file="+h.path("root.qcow2"),
		"-drive", "if=virtio,cache=unsafe,format=raw,file="+h.path("lvm.img"),
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:"+h.Address()+":22-:22")
}

// logIn opens the one connection that all later commands share, since a login takes seconds under emulation.
// It also brings the daemon's socket to where other hosts have theirs, and it ends with the sandbox.
func (h *Host) logIn(ctx context.Context) error {
	return process.AwaitFor(ctx, stockPatience, func(ctx context.Context) error {
		return process.Run(ctx, h.ssh("-o", "ControlMaster=yes", "-o", "ControlPersist=yes", "-o", "ConnectTimeout=20",
			"-N", "-L", h.Socket()+":/run/libvirt/libvirt-sock")...)
	})
}

func (h *Host) ssh(flags ...string) []string {
	argv := []string{
		"ssh", "-F", "none", "-i", h.SSHKeyFile(), "-S", h.path("run/ssh"), "-o", "BatchMode=yes", "-o", "IdentityAgent=none", "-o", "LogLevel=ERROR",
		"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile=" + h.KnownHostsFile(),
	}
	return append(append(argv, flags...), "root@"+h.Address())
}

// overSSH quotes argv, which sshd hands to a shell.
func (h *Host) overSSH(argv []string) []string {
	line := h.ssh()
	for _, word := range argv {
		line = append(line, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return line
}

// dialOverSSH has the machine connect to a TCP address. Where nothing listens, the connection closes at once.
func (h *Host) dialOverSSH(ctx context.Context, address string) (net.Conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), address), os.NewFile(uintptr(pair[1]), address)
	defer ours.Close()
	defer theirs.Close()
	forward := process.Command(context.WithoutCancel(ctx), h.ssh("-W", address)...)
	forward.Stdin, forward.Stdout = theirs, theirs
	if err := forward.Start(); err != nil {
		return nil, err
	}
	go func() { _ = forward.Wait() }()
	return net.FileConn(ours)
}
