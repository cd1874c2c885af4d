// Package host runs the lab's libvirt hosts: the default one, which shares the lab's namespaces,
// and further ones, each in a sandbox of its own that a cable joins to the lab.
package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"reflect"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/pki"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// DefaultName is the host at qemu:///system in the lab.
const DefaultName = "default"

// What a host with Options.Bridge has: a bridge that libvirt does not manage, with a DHCP server on it.
const (
	BridgeName    = "br0"
	BridgeGateway = "10.201.0.1"
	BridgeSubnet  = "10.201.0.0/24"
)

// The user that a session daemon runs as.
const (
	SessionUser = "lab-user"
	SessionUID  = 64056
)

// Options say how a host differs from a plain system daemon.
type Options struct {
	Session bool     `help:"Run a session daemon as an unprivileged user." json:"session"`
	TCP     bool     `help:"Listen on TCP, with no authentication."        json:"tcp"`
	TLS     bool     `help:"Listen on TLS."                                json:"tls"`
	Bridge  bool     `help:"Add the host bridge br0, with a DHCP server."  json:"bridge"`
	LAN     bool     `help:"Add the bridge lan0, on the lab's switch."     json:"lan"`
	Shared  bool     `help:"Mount /srv/shared, as other such hosts do."    json:"shared"`
	Debian  int      `help:"Run Debian 13's libvirt and QEMU."             json:"debian"  placeholder:"13"`
	Ceph    bool     `help:"With --debian, add the Ceph pool vms."         json:"ceph"`
	Stock   bool     `help:"Emulate a whole Debian 13 machine."            json:"stock"`
	Conf    []string `help:"Add a line to libvirtd.conf."                  json:"conf"    sep:"none"`
}

func (o Options) check() error {
	switch {
	case o.Stock && !reflect.DeepEqual(o, Options{Stock: true}):
		return errors.New("--stock takes no other option: the machine has Debian's own settings")
	case o.Debian != 0 && o.Debian != DebianRelease:
		return fmt.Errorf("there is no host of Debian %d; use --debian %d", o.Debian, DebianRelease)
	case o.Debian != 0 && o.Session:
		return errors.New("--debian runs a system daemon, so it does not go with --session")
	case o.Ceph && o.Debian == 0:
		return fmt.Errorf("--ceph needs --debian %d", DebianRelease)
	}
	return nil
}

// Host is one libvirtd with its own folders, identity and guests.
type Host struct {
	Options

	Name string `json:"name"`
	UUID string `json:"uuid"`
	// Index numbers the cable between the lab and the host. The default host has none.
	Index int `json:"index"`
}

// Find returns a host that has been created.
func Find(name string) (*Host, error) {
	h := &Host{Name: name}
	text, err := os.ReadFile(h.path("host.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no host %q; add it with: lab host create %s", name, name)
	}
	if err != nil {
		return nil, err
	}
	return h, json.Unmarshal(text, h)
}

// List returns every host.
func List() ([]*Host, error) {
	files, err := filepath.Glob(filepath.Join(layout.Hosts, "*", "host.json"))
	if err != nil {
		return nil, err
	}
	var hosts []*Host
	for _, file := range files {
		h, err := Find(filepath.Base(filepath.Dir(file)))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

func (h *Host) save() error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return sandbox.WriteFiles(map[string]string{h.path("host.json"): string(text)})
}

func (h *Host) path(name string) string { return filepath.Join(layout.Hosts, h.Name, name) }

func (h *Host) sandbox() sandbox.Sandbox { return sandbox.Sandbox{HandlePath: h.path("init.pid")} }

// IsDefault reports whether the host shares the lab's namespaces.
func (h *Host) IsDefault() bool { return h.Name == DefaultName }

// LogPath is the log of one of the host's programs.
func (h *Host) LogPath(program string) string {
	if h.IsDefault() {
		return filepath.Join(layout.Log, program+".log")
	}
	return filepath.Join(layout.Log, "hosts", h.Name, program+".log")
}

// Address is where the lab reaches the host's listeners.
func (h *Host) Address() string {
	if h.IsDefault() {
		return "127.0.0.1"
	}
	return fmt.Sprintf("10.200.%d.2", h.Index)
}

// LabAddress is where the host reaches the lab.
func (h *Host) LabAddress() string {
	if h.IsDefault() {
		return h.Address()
	}
	return fmt.Sprintf("10.200.%d.1", h.Index)
}

// Socket is the daemon's socket, by a path that holds in the lab and on every host.
func (h *Host) Socket() string { return h.path("run/libvirt-sock") }

// LeaseFiles matches the files in which libvirt keeps the leases of the host's networks.
func (h *Host) LeaseFiles() string { return h.path("lib/dnsmasq/*.status") }

// BridgeLeaseFile holds the leases on the host bridge.
func (h *Host) BridgeLeaseFile() string { return h.path("bridge.leases") }

func (h *Host) daemon() string {
	if h.Session {
		return "session"
	}
	return "system"
}

// URI reaches the daemon by its socket.
func (h *Host) URI() string { return "qemu:///" + h.daemon() + "?socket=" + h.Socket() }

// RemoteURI reaches the daemon over the cable by a transport such as tcp or tls, at its usual port.
func (h *Host) RemoteURI(transport string) string {
	return "qemu+" + transport + "://" + h.Address() + "/" + h.daemon()
}

// ClientIdentity is a certificate that the host's TLS listener accepts.
func (h *Host) ClientIdentity() (pki.Identity, error) { return pki.Load(h.path("pki/client")) }

// Argv returns the command line that runs argv on the host.
func (h *Host) Argv(argv ...string) ([]string, error) {
	if h.Stock {
		return h.overSSH(argv), nil
	}
	if h.Ceph {
		argv = append([]string{"env", "CEPH_CONF=" + cephConf}, argv...)
	}
	return h.inSandbox(argv...)
}

// inSandbox is Argv, except that a stock host's sandbox holds its emulator.
func (h *Host) inSandbox(argv ...string) ([]string, error) {
	if h.IsDefault() {
		return argv, nil
	}
	enter, err := h.sandbox().Enter("/")
	if err != nil {
		return nil, fmt.Errorf("host %s: %w", h.Name, err)
	}
	return append(enter, argv...), nil
}

// InNetwork runs fn where the host's guests can be reached. Sockets that fn opens stay there.
func (h *Host) InNetwork(fn func() error) error {
	if h.IsDefault() {
		return fn()
	}
	return h.sandbox().InNetwork(fn)
}

// Dial connects to an address from the host, where its guests can be reached.
func (h *Host) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if h.Stock {
		return h.dialOverSSH(ctx, address)
	}
	err = h.InNetwork(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}
