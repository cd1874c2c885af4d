package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
)

// LANAddress is the address on the lab's switch of a host with the option LAN.
func (h *Host) LANAddress() string { return h.Machine.LANAddress() }

// SharedDir makes a folder that every host with the option Shared has, and returns its path on those hosts.
func SharedDir(t *testing.T) string {
	t.Helper()
	DefaultHost(t)
	name := uniqueName("d")
	Must(t, os.MkdirAll(filepath.Join(layout.Shared, name), 0o755))
	return filepath.Join(host.SharedDir, name)
}

// Migrate moves a running domain to another host with virsh, as an administrator would, with further flags such as
// --persistent and --undefinesource. Both hosts need the option LAN, and the domain's disks must be in a SharedDir.
func (h *Host) Migrate(domain string, to *Host, flags ...string) {
	h.t.Helper()
	Must(h.t, h.TryMigrate(domain, to, flags...))
}

// TryMigrate is Migrate for a migration that may fail.
func (h *Host) TryMigrate(domain string, to *Host, flags ...string) error {
	_, err := h.TryVirsh(append([]string{"migrate", "--live", domain, to.URI()}, flags...)...)
	return err
}

// UnmountShared takes the shared folder away from the host, and leaves its mount point. Files that are open there fail.
func (h *Host) UnmountShared() {
	h.t.Helper()
	h.Run(layout.Lab, "stop", host.SharedService)
}

// MountShared mounts the shared folder unless it is mounted. Every boot does so too.
func (h *Host) MountShared() {
	h.t.Helper()
	h.Run(layout.Lab, "start", host.SharedService)
}
