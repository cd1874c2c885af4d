package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/pki"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

const (
	sessionHome  = "/run/home"
	bridgeHelper = "/usr/lib/qemu/qemu-bridge-helper"
)

var sessionRuntime = "/run/user/" + strconv.Itoa(SessionUID)

// qemuConf turns off what needs the machine's own cgroups or security modules. On the machine's
// own root QEMU runs as the daemon's user, so that it can open files in a checkout wherever that is.
func (h *Host) qemuConf() string {
	conf := "security_driver = \"none\"\ncgroup_controllers = []\nmax_core = 0\n"
	if h.LAN {
		// Other hosts would otherwise be told to send guests to this host's name, which they cannot resolve.
		conf += fmt.Sprintf("migration_host = %q\n", h.LANAddress())
	}
	if h.Debian != 0 {
		return conf
	}
	account := "root"
	if h.Session {
		account = SessionUser
	}
	return conf + fmt.Sprintf(`namespaces = []
user = %[1]q
group = %[1]q
swtpm_user = %[1]q
swtpm_group = %[1]q
`, account)
}

// Furnish puts the host's own folders and settings where libvirt looks for them. It is for the first process of a sandbox.
func (h *Host) Furnish(ctx context.Context) error {
	if h.Stock {
		return nil
	}
	if h.Debian != 0 {
		return h.furnishDebian(ctx)
	}
	if err := errors.Join(addUser("libvirt-qemu", 64055, "/var/lib/libvirt"), addUser(SessionUser, SessionUID, sessionHome)); err != nil {
		return err
	}
	for _, folder := range h.folders() {
		if err := sandbox.Bind(folder.source, folder.target); err != nil {
			return err
		}
	}
	if err := h.writeSettings(); err != nil || !h.Session {
		return err
	}
	return h.equipSessionUser(ctx)
}

func (h *Host) writeSettings() error {
	if err := errors.Join(os.MkdirAll("/var/lib/libvirt/images", 0o755), os.MkdirAll(h.path("srv/shared"), 0o755)); err != nil {
		return err
	}
	return sandbox.WriteFiles(map[string]string{
		h.confDir() + "/libvirtd.conf": h.daemonConf(),
		h.confDir() + "/qemu.conf":     h.qemuConf(),
		"/etc/qemu/bridge.conf":        "allow all\n",
	})
}

type folder struct{ source, target string }

func (h *Host) folders() []folder {
	// Asking every installed emulator what it can do takes many seconds, so all labs share the answers.
	capabilities := filepath.Join(layout.Cache, "qemu-capabilities", h.daemon())
	folders := []folder{
		{h.path("lib"), "/var/lib/libvirt"},
		{h.path("cache"), "/var/cache/libvirt"},
		{filepath.Join(filepath.Dir(h.LogPath("libvirtd")), "libvirt"), "/var/log/libvirt"},
	}
	if h.Debian != 0 {
		capabilities += "-debian-" + strconv.Itoa(h.Debian)
	} else {
		folders = append(folders,
			folder{h.path("etc"), "/etc/libvirt"},
			folder{h.path("swtpm-ca"), "/var/lib/swtpm-localca"},
			folder{h.path("swtpm-log"), "/var/log/swtpm"})
	}
	if h.Shared {
		folders = append(folders, folder{h.path("srv"), filepath.Dir(SharedDir)})
	}
	if h.Session {
		return append(folders,
			folder{h.path("home"), sessionHome},
			folder{h.path("run"), sessionRuntime + "/libvirt"},
			folder{capabilities, sessionHome + "/.cache/libvirt/qemu/cache/capabilities"})
	}
	return append(folders,
		folder{h.path("run"), "/run/libvirt"},
		folder{capabilities, "/var/cache/libvirt/qemu/capabilities"})
}

func (h *Host) confDir() string {
	if h.Session {
		return sessionHome + "/.config/libvirt"
	}
	return "/etc/libvirt"
}

func (h *Host) daemonConf() string {
	flag := map[bool]int{false: 0, true: 1}
	lines := []string{
		fmt.Sprintf("host_uuid = %q", h.UUID),
		`auth_unix_ro = "none"`,
		`auth_unix_rw = "none"`,
		`auth_tcp = "none"`,
		`unix_sock_rw_perms = "0777"`,
		`log_outputs = "3:stderr"`,
		fmt.Sprintf("listen_tcp = %d", flag[h.TCP]),
		fmt.Sprintf("listen_tls = %d", flag[h.TLS]),
		fmt.Sprintf("ca_file = %q", h.path("pki/server/"+pki.CAFile)),
		fmt.Sprintf("cert_file = %q", h.path("pki/server/"+pki.CertFile)),
		fmt.Sprintf("key_file = %q", h.path("pki/server/"+pki.KeyFile)),
	}
	// Of two lines for one setting, libvirt takes the first.
	return strings.Join(append(h.Conf, lines...), "\n") + "\n"
}

// addUser writes to the sandbox's copy of /etc.
func addUser(name string, id int, home string) error {
	if _, err := user.Lookup(name); err == nil {
		return nil
	}
	return errors.Join(
		appendLine("/etc/passwd", fmt.Sprintf("%s:*:%d:%d::%s:/bin/sh", name, id, id, home)),
		appendLine("/etc/group", fmt.Sprintf("%s:*:%d:", name, id)))
}

func appendLine(path, line string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return sandbox.WriteFiles(map[string]string{path: string(text) + line + "\n"})
}

// equipSessionUser does what an administrator would for a user whose guests join a host bridge,
// with a copy of the bridge helper and a tun device that exist only in this sandbox.
func (h *Host) equipSessionUser(ctx context.Context) error {
	err := process.RunAll(ctx,
		[]string{"chown", "--recursive", SessionUser + ":", sessionHome, sessionRuntime, h.path("pki/server")},
		[]string{"install", "--mode", "4755", bridgeHelper, "/run/qemu-bridge-helper"},
	)
	if err != nil {
		return err
	}
	const tunMajor, tunMinor = 10, 200
	if err := unix.Mknod("/run/tun", unix.S_IFCHR, int(unix.Mkdev(tunMajor, tunMinor))); err != nil {
		return fmt.Errorf("make a tun device: %w", err)
	}
	return errors.Join(
		os.Chmod("/run/tun", 0o666),
		sandbox.BindFile("/run/tun", "/dev/net/tun"),
		sandbox.BindFile("/run/qemu-bridge-helper", bridgeHelper))
}
