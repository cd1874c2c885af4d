package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// HostOptions say what a test's own host has beyond a system daemon.
type HostOptions = host.Options

// Host is a libvirt host as a test sees it.
type Host struct {
	// Machine has the host's name, socket, addresses and client certificate.
	Machine *host.Host

	t *testing.T
}

// DefaultHost is the host that all tests share.
func DefaultHost(t *testing.T) *Host {
	t.Helper()
	if !layout.Inside() {
		t.Fatal(errOutside)
	}
	machine, err := host.Find(host.DefaultName)
	Must(t, err)
	return &Host{Machine: machine, t: t}
}

// NewHost starts an empty host that lasts as long as the test. It has its own network, and its
// own /var/lib/libvirt, /etc and /run; the folders from Dir are the same everywhere.
func NewHost(t *testing.T, options HostOptions) *Host {
	t.Helper()
	DefaultHost(t)
	machine, err := host.Create(t.Context(), uniqueName("h"), options)
	Must(t, err)
	t.Cleanup(func() { Must(t, machine.Delete(background(t))) })
	return &Host{Machine: machine, t: t}
}

// For returns the same host for a subtest.
func (h *Host) For(t *testing.T) *Host { return &Host{Machine: h.Machine, t: t} }

// URI reaches the host by its socket.
func (h *Host) URI() string { return h.Machine.URI() }

// Run runs a command as root on the host and returns its output, trimmed.
func (h *Host) Run(argv ...string) string {
	h.t.Helper()
	out, err := h.TryRun(argv...)
	Must(h.t, err)
	return out
}

// TryRun is Run for a command that may fail. The error holds what the command said.
func (h *Host) TryRun(argv ...string) (string, error) {
	argv, err := h.Machine.Argv(argv...)
	if err != nil {
		return "", err
	}
	out, err := process.Output(process.Command(background(h.t), argv...))
	return strings.TrimSpace(out), err
}

// Virsh runs virsh, without table headings, and returns its output, trimmed.
func (h *Host) Virsh(args ...string) string {
	h.t.Helper()
	out, err := h.TryVirsh(args...)
	Must(h.t, err)
	return out
}

// TryVirsh is Virsh for a command that may fail.
func (h *Host) TryVirsh(args ...string) (string, error) {
	argv := append([]string{"virsh", "--quiet", "--connect", h.URI()}, args...)
	if h.Machine.Stock {
		// The lab's virsh starts far sooner than an emulated one.
		return DefaultHost(h.t).TryRun(argv...)
	}
	return h.TryRun(argv...)
}

// VirshXML runs virsh with one more argument: a file that holds xml.
func (h *Host) VirshXML(xml string, args ...string) string {
	h.t.Helper()
	file := filepath.Join(Dir(h.t), "object.xml")
	Must(h.t, os.WriteFile(file, []byte(xml), 0o644))
	return h.Virsh(append(args, file)...)
}

// DomainXML reads a domain, with flags such as --inactive.
func (h *Host) DomainXML(name string, flags ...string) *libvirtxml.Domain {
	h.t.Helper()
	domain := &libvirtxml.Domain{}
	Must(h.t, domain.Unmarshal(h.Virsh(append([]string{"dumpxml", name}, flags...)...)))
	return domain
}

// NetworkXML reads a network, with flags such as --inactive.
func (h *Host) NetworkXML(name string, flags ...string) *libvirtxml.Network {
	h.t.Helper()
	network := &libvirtxml.Network{}
	Must(h.t, network.Unmarshal(h.Virsh(append([]string{"net-dumpxml", name}, flags...)...)))
	return network
}

// SharedPool names a hand-made directory pool that all tests on the host may put volumes in.
func (h *Host) SharedPool() string {
	h.t.Helper()
	const pool = "lab"
	defer lock(h.t, "pool-"+h.Machine.Name).Close()
	if _, err := h.TryVirsh("pool-uuid", pool); err != nil {
		dir := h.Dir()
		h.Put(filepath.Join(layout.WWW, guest.Small), filepath.Join(dir, guest.Small))
		h.Virsh("pool-define-as", pool, "dir", "--target", dir)
		h.Virsh("pool-start", pool)
		h.Virsh("pool-autostart", pool)
	}
	return pool
}

// SharedBase names the small guest in SharedPool, for overlays.
func (h *Host) SharedBase() *v1alpha1.VolumeName {
	h.t.Helper()
	return &v1alpha1.VolumeName{Pool: h.SharedPool(), Name: guest.Small}
}

// StopDaemon ends libvirtd cleanly. Guests keep running. It is started again when the test ends, at the latest.
func (h *Host) StopDaemon() {
	h.t.Helper()
	h.endDaemon("stop")
}

// KillDaemon is StopDaemon with no warning.
func (h *Host) KillDaemon() {
	h.t.Helper()
	h.endDaemon("kill")
}

// endDaemon refuses the host that all tests share, where it would fail another test now and then.
func (h *Host) endDaemon(how string) {
	h.t.Helper()
	if h.Machine.Name == host.DefaultName {
		h.t.Fatal("a test that ends libvirtd needs a host of its own")
	}
	h.t.Cleanup(h.StartDaemon)
	h.Run(layout.Lab, how, host.DaemonService)
}

// StartDaemon starts libvirtd unless it runs, and waits until it answers.
func (h *Host) StartDaemon() {
	h.t.Helper()
	h.Run(layout.Lab, "start", host.DaemonService)
}

// Reboot cuts the power of a test's own host and boots it. Without autostart, libvirt leaves every pool, network and guest down.
func (h *Host) Reboot(autostart bool) {
	h.t.Helper()
	Must(h.t, h.Machine.Reboot(background(h.t), autostart))
}
