package host

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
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

// A stock machine takes minutes to boot and prepare. So that is done once, and the cache keeps the running
// machine as a template. Every stock host starts from a copy of its disks.
const (
	// templateUUID goes to one host of a lab at a time. That host resumes the template's memory too, and others boot.
	templateUUID = "6c616220-7374-4f63-ab20-686f73740001"
	snapshotName = "prepared"

	// stockPatience bounds a boot on a busy machine.
	stockPatience = 15 * time.Minute
)

// The files of the template, and of each stock host.
const (
	rootDisk = "root.qcow2"
	lvmDisk  = "lvm.qcow2"
	sshKey   = "ssh-key"
)

// stockHardware has a CPU that gives the machine a /dev/kvm of its own, without the features that are slow to emulate.
const stockHardware = "-machine q35 -accel tcg -cpu max,la57=off,erms=off,avx=off,avx2=off -m 3072 -device virtio-rng-pci"

// stockKernelArgs leave out Ceph, which is in the root for other hosts, and what only delays the boot.
const stockKernelArgs = guest.KernelArgs + " root=/dev/vda rw systemd.ssh_auto=no" +
	" systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900" +
	" systemd.mask=ceph.target systemd.mask=ceph-crash.service systemd.mask=rbdmap.service systemd.mask=smartmontools.service" +
	" systemd.mask=systemd-networkd-wait-online.service systemd.mask=timers.target systemd.mask=e2scrub_reap.service"

const monitorSocket = "/run/monitor"

//go:embed stock.sh
var stockScript string

var prepareStock = []string{
	"env", "STOCK_USER=" + StockUser, "VOLUME_GROUP=" + VolumeGroup, "NFS_EXPORT=" + NFSExport, "NFS_SQUASHED_EXPORT=" + NFSSquashedExport,
	"ISCSI_TARGET=" + ISCSITarget, "ISCSI_USER=" + ISCSIUser, "ISCSI_PASSWORD=" + ISCSIPassword, "sh", "-c", stockScript,
}

// bootStock runs in the host's sandbox, where it starts the emulator that holds the machine.
func (h *Host) bootStock(ctx context.Context) error {
	built, err := guest.FindHost(layout.Cache)
	if err != nil {
		return err
	}
	var flags []string
	if _, err := os.Stat(h.path(rootDisk)); err != nil {
		if err := h.copyTemplate(ctx, built); err != nil {
			return err
		}
		if h.UUID == templateUUID {
			flags = []string{"-loadvm", snapshotName}
		}
	}
	if err := h.startMachine(ctx, built, h.UUID, flags...); err != nil {
		return err
	}
	// A resumed machine has the template's name and time.
	return h.Run(ctx, "sh", "-ec", `hostname "$0"; date --set "@$1"; systemctl is-system-running --wait || true`, h.Name, fmt.Sprint(time.Now().Unix()))
}

func (h *Host) copyTemplate(ctx context.Context, built string) error {
	qemu, err := process.Output(process.Command(ctx, "qemu-system-x86_64", "--version"))
	if err != nil {
		return err
	}
	entry := tools.EntryFor("stock", append([]string{built, qemu, stockHardware, stockKernelArgs}, prepareStock...)...)
	template, err := tools.Cache(layout.Cache).Ensure(entry, func(dir string) error { return h.makeTemplate(ctx, built, dir) })
	if err != nil {
		return err
	}
	return process.Run(ctx, "cp", "--recursive", template+"/.", h.path(""))
}

// makeTemplate boots and prepares a machine in this host's place, and moves its files to dir.
func (h *Host) makeTemplate(ctx context.Context, built, dir string) error {
	err := process.RunAll(ctx,
		[]string{"qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", filepath.Join(built, guest.HostRoot), h.path(rootDisk)},
		[]string{"qemu-img", "create", "-f", "qcow2", h.path(lvmDisk), "8G"},
		[]string{"ssh-keygen", "-t", "ed25519", "-N", "", "-f", h.path(sshKey)},
	)
	if err != nil {
		return err
	}
	if err := h.startMachine(ctx, built, templateUUID); err != nil {
		return err
	}
	if err := process.RunAll(ctx, h.overSSH(prepareStock), h.ssh("-O", "exit")); err != nil {
		return err
	}
	if err := saveAndQuit(ctx); err != nil {
		return err
	}
	return errors.Join(h.service("machine").Stop(ctx), os.RemoveAll(h.path("run")),
		process.Run(ctx, "mv", h.path(rootDisk), h.path(lvmDisk), h.path(sshKey), h.path(sshKey+".pub"), dir))
}

// saveAndQuit has the emulator keep the machine's memory in its disks, and end.
func saveAndQuit(ctx context.Context) error {
	monitor, err := new(net.Dialer).DialContext(ctx, "unix", monitorSocket)
	if err != nil {
		return err
	}
	defer monitor.Close()
	if _, err := io.WriteString(monitor, "stop\nsavevm "+snapshotName+"\nquit\n"); err != nil {
		return err
	}
	// The emulator can end before it has read the last byte, which resets the connection.
	if said, _ := io.ReadAll(monitor); strings.Contains(string(said), "Error") {
		return fmt.Errorf("save the machine: %s", said)
	}
	return nil
}

// startMachine returns when root has logged in. The machine's only way in or out is SSH.
func (h *Host) startMachine(ctx context.Context, built, uuid string, flags ...string) error {
	key, err := os.ReadFile(h.path(sshKey + ".pub"))
	if err != nil {
		return err
	}
	credential := "systemd.set_credential_binary=ssh.authorized_keys.root:" + base64.StdEncoding.EncodeToString(key)
	emulator := h.service("machine", slices.Concat([]string{
		"qemu-system-x86_64", "-nodefaults", "-display", "none", "-serial", "stdio", "-monitor", "unix:" + monitorSocket + ",server=on,wait=off",
		"-kernel", filepath.Join(built, guest.Kernel), "-initrd", filepath.Join(built, guest.Initrd), "-uuid", uuid,
		"-append", stockKernelArgs + " systemd.hostname=" + h.Name + " " + credential,
		"-drive", "if=virtio,cache=unsafe,format=qcow2,file=" + h.path(rootDisk),
		"-drive", "if=virtio,cache=unsafe,format=qcow2,file=" + h.path(lvmDisk),
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:" + h.Address() + ":22-:22",
	}, strings.Fields(stockHardware), flags)...)
	if err := errors.Join(os.MkdirAll(h.path("run"), 0o755), emulator.Start(ctx)); err != nil {
		return err
	}
	handle, err := emulator.Handle()
	if err != nil {
		return err
	}
	err = process.AwaitFor(ctx, stockPatience, func(ctx context.Context) error {
		if !handle.Alive() {
			return process.Fatal(errors.New("the emulator exited"))
		}
		return h.logIn(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w\nThe end of the machine's console:\n%s", err, process.Tail(emulator.LogPath()))
	}
	return nil
}
