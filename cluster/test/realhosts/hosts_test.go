//go:build e2e

// Package realhosts tests the provider on hosts as users have them: harness.StockHost and harness.CephHost.
// All its tests share those two, so none may reboot them. make test-hosts runs it, and make test does not.
package realhosts

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestStockHostHasDebiansOwnSettings(t *testing.T) {
	t.Parallel()
	h := harness.StockHost(t)
	harness.Must(t, harness.Contains(h.Run("cat", "/sys/kernel/security/apparmor/profiles"), "virt-aa-helper (enforce)", "libvirtd (enforce)"))
	harness.Must(t, harness.Contains(h.Virsh("capabilities"), "<model>apparmor</model>", h.Machine.UUID))
	if changed := h.Run("sh", "-c", "grep -hv -e '^#' -e '^$' /etc/libvirt/libvirtd.conf /etc/libvirt/qemu.conf; true"); changed != "" {
		t.Errorf("libvirt has settings of its own: %s", changed)
	}
	if groups := h.Run("id", "--name", "--groups", host.StockUser); groups != host.StockUser+" libvirt" {
		t.Errorf("the user's groups are %q, want only their own and libvirt", groups)
	}
	harness.Must(t, harness.Contains(h.Run("sh", "-c", "vgs; exportfs -v; tgtadm --mode target --op show"),
		host.VolumeGroup, host.NFSExport, ",no_root_squash", host.NFSSquashedExport, ",root_squash", host.ISCSITarget, "LUN: 2", host.ISCSIUser))
}

func TestDebianHostKeepsItsFilesAndCephKeyAcrossAReboot(t *testing.T) {
	t.Parallel()
	h := harness.NewHost(t, harness.HostOptions{Debian: host.DebianRelease, Ceph: true, LAN: true, Shared: true})
	key, shared := h.CephKey(), harness.SharedDir(t)
	if _, err := base64.StdEncoding.DecodeString(key); err != nil || key == "" {
		t.Fatalf("Ceph's key is %q: %v", key, err)
	}
	h.VirshXML("<domain type='qemu'><name>idle</name><memory unit='MiB'>64</memory><os><type>hvm</type></os></domain>", "define")
	h.Virsh("autostart", "idle")
	h.Run("touch", shared+"/kept")

	h.Reboot(true)
	harness.Eventually(t, func() error { return harness.Contains(h.Virsh("domstate", "idle"), "running") })
	if user := h.Run("sh", "-c", "stat --format=%U /proc/$(cat /run/libvirt/qemu/idle.pid)/"); user != "libvirt-qemu" {
		t.Errorf("QEMU runs as %q, want libvirt-qemu", user)
	}
	if version := h.Run("cat", "/etc/debian_version"); !strings.HasPrefix(version, "13.") {
		t.Errorf("the host is Debian %s", version)
	}
	h.Run("test", "-e", shared+"/kept")
	h.Run("rbd", "create", "--id", host.CephUser, "--key", key, "--size=8M", host.CephPool+"/probe")
	harness.DefaultHost(t).Run("ping", "-c", "1", "-w", "60", h.LANAddress())
}
