package host

import (
	"context"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// SSHKeyFile holds the private key of a stock host's StockUser and root.
func (h *Host) SSHKeyFile() string { return h.path(sshKey) }

// KnownHostsFile holds a stock host's own key.
func (h *Host) KnownHostsFile() string { return h.path("known_hosts") }

// SSHURI reaches a stock host's daemon as StockUser.
func (h *Host) SSHURI() string { return "qemu+ssh://" + StockUser + "@" + h.Address() + "/system" }

// logIn opens the one connection that all later commands share, since a login takes seconds under emulation.
// It also brings the daemon's socket to where other hosts have theirs, and it ends with the sandbox.
func (h *Host) logIn(ctx context.Context) error {
	return process.Run(ctx, h.ssh("-o", "ControlMaster=yes", "-o", "ControlPersist=yes", "-o", "ConnectTimeout=60",
		"-N", "-L", h.Socket()+":/run/libvirt/libvirt-sock")...)
}

func (h *Host) ssh(flags ...string) []string {
	argv := []string{
		"ssh", "-F", "none", "-i", h.SSHKeyFile(), "-S", h.path("run/ssh"), "-o", "BatchMode=yes", "-o", "IdentityAgent=none", "-o", "LogLevel=ERROR",
		"-o", "KexAlgorithms=curve25519-sha256", "-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile=" + h.KnownHostsFile(),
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
