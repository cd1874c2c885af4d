//go:build e2e

package realhosts

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The disks here are blank. QEMU opens and locks every file before the guest's first instruction,
// and a boot on an emulated host would add only minutes.

// wantConfined requires a domain to run under a profile of its own that AppArmor enforces.
func wantConfined(t *testing.T, e *harness.Env, domain *v1alpha1.Domain) {
	t.Helper()
	e.WaitReady(domain)
	harness.Must(t, harness.Contains(e.Virsh("dominfo", domain.Name), "running", "libvirt-"+domain.Status.AtProvider.UUID+" (enforcing)"))
}

// unknownFolder makes a folder that AppArmor's stock rules do not name. There they know images only by their extensions.
func unknownFolder(e *harness.Env) string {
	dir := "/data/" + e.Namespace
	e.Run("mkdir", "--parents", dir)
	return dir
}

// handMadeOverlay makes the file overlay.qcow2 on the file base, in an unknownFolder.
func handMadeOverlay(e *harness.Env) (dir string) {
	dir = unknownFolder(e)
	e.Run("qemu-img", "create", "-f", "qcow2", dir+"/base", "16M")
	e.Run("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", dir+"/base", dir+"/overlay.qcow2")
	return dir
}

func TestAppArmorLetsTwoGuestsWithIgnitionShareABase(t *testing.T) {
	t.Parallel()
	e := onStockHost(t)
	pool := e.Pool("pool")
	pool.Spec.ForProvider.Path = unknownFolder(e)
	base := e.Volume("base", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("16Mi")})
	e.Create(pool, base)
	var nodes []*v1alpha1.Domain
	for i := range 2 {
		root := e.Volume(fmt.Sprint("root", i), v1alpha1.VolumeParameters{
			PoolRef: harness.Ref(pool), BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)},
		})
		node := e.Guest(fmt.Sprint("node", i), root)
		node.Spec.ForProvider.Ignition = &v1alpha1.Ignition{Config: v1alpha1.Content{Value: new(`{"ignition":{"version":"3.3.0"}}`)}}
		harness.LogConsole(node)
		e.Create(root, node)
		e.WaitReady(node)
		nodes = append(nodes, node)
	}
	e.WaitReady(base)
	for _, node := range nodes {
		wantConfined(t, e, node)
		e.PrintOnConsole(node.Name, "confined")
		e.WaitConsoleLog(node, "confined")
		harness.Must(t, harness.Contains(e.Virsh("qemu-monitor-command", "--hmp", node.Name, "info block"), base.Status.AtProvider.Path))
		harness.Must(t, harness.Contains(e.Run("cat", "/var/log/libvirt/qemu/"+node.Name+".log"), "-fw_cfg name=opt/com.coreos/config,file="))
	}
}

// tryByHand starts a domain with one qcow2 disk of a type and a source, with no word of its base, and ends it again.
func tryByHand(t *testing.T, e *harness.Env, diskType, source string) error {
	t.Helper()
	file := filepath.Join(harness.Dir(t), "domain.xml")
	harness.Must(t, os.WriteFile(file, fmt.Appendf(nil, `<domain type='qemu'>
  <name>%s</name><memory unit='MiB'>64</memory><os><type machine='q35'>hvm</type></os>
  <devices><disk type='%s'><driver type='qcow2'/><source %s/><target dev='vda'/></disk></devices>
</domain>`, e.Name("by-hand"), diskType, source), 0o644))
	_, err := e.TryVirsh("create", "--paused", "--autodestroy", file)
	return err
}

// This is the control for the test above: the same disks, written as most tools write them.
func TestAppArmorRefusesAnOverlayThatIsNamedAsAVolume(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.StockHost(t))
	dir, pool := handMadeOverlay(e), e.Name("control")
	e.Virsh("pool-create-as", pool, "dir", "--target", dir)
	t.Cleanup(func() { e.Virsh("pool-destroy", pool) })
	source := "pool='" + pool + "' volume='overlay.qcow2'"
	e.WantError(tryByHand(t, e, "volume", source), "Permission denied")

	// The usual advice is a rule for the pool, and it is not enough.
	e.Run("sh", "-c", `mkdir -p "$0" && echo "$1/* r," >"$0/$2"`, "/etc/apparmor.d/abstractions/libvirt-qemu.d", dir, pool)
	e.WantError(tryByHand(t, e, "volume", source), "Failed to lock byte 100")
}

func TestAppArmorLetsAFileOverlayOpenABaseWithNoKnownExtension(t *testing.T) {
	t.Parallel()
	e := onStockHost(t)
	overlay := handMadeOverlay(e) + "/overlay.qcow2"
	// The control: libvirt does not find this base for AppArmor by itself.
	e.WantError(tryByHand(t, e, "file", "file='"+overlay+"'"), "/base", "Permission denied")

	domain := e.Domain("overlay")
	domain.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "root", File: v1alpha1.HostPath(overlay), Format: "qcow2"}}
	e.Create(domain)
	wantConfined(t, e, domain)
}
