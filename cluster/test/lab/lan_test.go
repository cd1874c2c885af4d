//go:build e2e

package lab

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestGuestOnTheSwitchMigratesToARebootedHost(t *testing.T) {
	t.Parallel()
	options := harness.HostOptions{LAN: true, Shared: true}
	lab, from, to := harness.DefaultHost(t), harness.NewHost(t, options), harness.NewHost(t, options)
	disk := filepath.Join(harness.SharedDir(t), "root.qcow2")
	from.Run("cp", filepath.Join(layout.WWW, guest.Small), disk)
	from.VirshXML(fmt.Sprintf(guestFormat, disk, host.LANBridge), "define")
	from.Virsh("start", "guest")

	address := lab.Run("lab", "host", "address", to.Machine.Name)
	to.Reboot(true)
	for _, neighbour := range []*harness.Host{lab, from} {
		neighbour.Run("ping", "-c", "1", "-w", "60", address)
	}
	harness.Must(t, harness.Contains(to.Run("ip", "address", "show", host.LANBridge), address+"/16"))

	ip := from.InGuest("guest", `until ip -4 -o address show eth0 | grep -o '10\.100\.200\.[0-9]*/'; do sleep 0.2; done`)
	ip = strings.TrimSuffix(ip, "/")
	bootID := lab.Page(ip, "boot-id")
	from.Migrate("guest", to, "--undefinesource")
	if left, arrived := from.Virsh("list", "--all", "--name"), to.Virsh("list", "--name"); left != "" || arrived != "guest" {
		t.Errorf("the source has %q and the destination runs %q, want only guest on the destination", left, arrived)
	}
	if got := lab.Page(ip, "boot-id"); got != bootID {
		t.Errorf("boot ID after the migration is %q, want %q", got, bootID)
	}
}

func TestSharedFolderComesBackOverWhatWasWrittenWithoutIt(t *testing.T) {
	t.Parallel()
	h, dir := harness.NewHost(t, harness.HostOptions{Shared: true}), harness.SharedDir(t)
	h.Run("touch", dir+"/shared")
	h.UnmountShared()
	h.Run("mkdir", dir)
	h.Run("touch", dir+"/local")
	h.MountShared()
	if got := h.Run("ls", dir); got != "shared" {
		t.Errorf("the folder has %q, want shared", got)
	}
}

func TestHostOffTheSwitchHasNoAddressThere(t *testing.T) {
	t.Parallel()
	_, err := harness.DefaultHost(t).TryRun("lab", "host", "address", host.DefaultName)
	harness.Must(t, harness.Contains(fmt.Sprint(err), "created without --lan"))
}
