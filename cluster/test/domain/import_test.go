//go:build e2e

package domain_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const smallPC = `<memory unit='MiB'>64</memory><os><type arch='x86_64' machine='pc'>hvm</type></os>`

func volumeDisk(pool, volume, driver string) string {
	return fmt.Sprintf("<disk type='volume'>%s<source pool='%s' volume='%s'/><target dev='vda'/></disk>", driver, pool, volume)
}

func TestAdoptionAddsNoDefaultToWhatTheSpecNames(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// Its guest has written a qcow2 header to this disk, which QEMU opens as raw.
	volume := &v1alpha1.VolumeName{Pool: e.SharedPool(), Name: e.Name("raw")}
	e.Virsh("vol-create-as", volume.Pool, volume.Name, "8M", "--format", "qcow2")
	t.Cleanup(func() { _, _ = e.TryVirsh("vol-delete", "--pool", volume.Pool, volume.Name) })
	vm := adopter(e, "vm", spec{
		Disks: []v1alpha1.Disk{{Name: "root", Volume: volume}, {Name: "drive", Target: "hdc"}}, NUMA: &v1alpha1.NUMA{Nodeset: "0"},
		Consoles: []v1alpha1.Console{{Type: "file", Path: "/var/log/old.log"}}, HostDevices: []v1alpha1.HostDevice{{Name: "nic", PCI: "0000:01:00.0"}},
	})
	defineByHand(t, e, vm.Name, smallPC+`<numatune><memory mode='preferred' nodeset='0'/></numatune><devices>`+volumeDisk(volume.Pool, volume.Name, "")+`
<disk type='file' device='cdrom'><driver name='qemu' type='qcow2'/><target dev='hdc'/></disk><serial type='file'><source path='/var/log/old.log'/></serial>
<hostdev mode='subsystem' type='pci' managed='no'><source><address domain='0' bus='1' slot='0' function='0'/></source></hostdev></devices>`)
	xml := definition(e, vm)
	e.Create(vm)
	e.WaitReady(vm)
	waitSettled(e, vm)
	same(t, "the definition", withoutMetadata(e.Virsh("dumpxml", vm.Name)), xml)

	change(e, vm, func(p *spec) { p.Disks[0].Bus = "scsi" })
	harness.Must(t, harness.Contains(definition(e, vm), "<driver name='qemu' type='raw'/>", "bus='scsi'"))
	e.Remove(vm)
}

// handMadeDomains are by name. Each has something that a manifest cannot say, or that the provider would say otherwise.
func handMadeDomains(dir string) map[string]string {
	devices := func(xml ...string) string { return smallPC + "<devices>" + strings.Join(xml, "") + "</devices>" }
	const qcow2, twin = "<driver type='qcow2'/>", "<interface type='user'><mac address='52:54:00:00:00:01'/></interface>"
	cells := func(second int) string {
		return fmt.Sprintf(`<memory unit='MiB'>%d</memory><vcpu>4</vcpu><os><type machine='q35'>hvm</type></os><cpu><topology sockets='2' cores='1' threads='2'/>
<numa><cell cpus='0-1' memory='64' unit='MiB'/><cell cpus='2-3' memory='%d' unit='MiB'/></numa></cpu>`, 64+second, second)
	}
	return map[string]string{
		"untyped":   devices(volumeDisk("p", "untyped", "")),
		"mistyped":  devices(volumeDisk("p", "mistyped", qcow2)),
		"on-base":   devices(volumeDisk("p", "base", qcow2)),
		"on-orphan": devices(volumeDisk("p", "orphan", qcow2)),
		"on-loop":   devices(volumeDisk("p", "loop", qcow2)),
		"twins":     devices(twin, twin),
		"spaced ":   devices(),
		"running":   devices("<disk type='file'><source file='" + dir + "/loose'/><target dev='hda'/></disk>"),
		"odd": devices("<disk type='dir'><driver type='fat'/><source dir='"+dir+"'/><target dev='vda'/><readonly/></disk>",
			"<disk type='block' device='lun'><source dev='/dev/none'/><target dev='sdh'/></disk>", "<disk type='block' device='cdrom'><target dev='hdc'/></disk>",
			"<interface type='mcast'><source address='230.0.0.1' port='5558'/></interface>"),
		"even":   cells(64),
		"uneven": cells(32),
		"named": `<memory unit='MiB'>64</memory><features><acpi/></features><os><type machine='q35'>hvm</type><smbios mode='sysinfo'/>
<loader type='pflash' readonly='yes'>` + plainLoader + `</loader><nvram template='` + plainVars + `'>` + dir + `/vars</nvram></os>
<sysinfo type='smbios'><system><entry name='serial'>S-1</entry><entry name='family'> spaced</entry></system>
<oemStrings><entry>io.systemd.credential:passwd=hunter2</entry></oemStrings></sysinfo>`,
		"arm": `<memory unit='MiB'>64</memory><features><acpi/></features><os firmware='efi'><type arch='aarch64' machine='virt'>hvm</type></os>`,
	}
}

func TestWhatImportPrintsIsAcceptedOrHasANote(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	dir := harness.Dir(t)
	e.Run("sh", "-ec", `cd "$0"; truncate -s 1M loose; mkdir p q; cd p; truncate -s 1M mistyped "spaced "
for name in untyped base; do qemu-img create -q -f qcow2 $name 8M; done
for pair in overlay:base orphan:gone loop:loop; do qemu-img create -q -u -f qcow2 -F qcow2 -b "$PWD/${pair#*:}" ${pair%:*} 8M; done`, dir)
	for name, path := range map[string]string{"p": dir + "/p", "q": dir + "/p/../q"} {
		e.Virsh("pool-define-as", name, "dir", "--target", path)
		e.Virsh("pool-start", name)
	}
	e.VirshXML("<network><name>down</name></network>", "net-define")
	domains := handMadeDomains(dir)
	for name, body := range domains {
		e.VirshXML("<domain type='qemu'><name>"+name+"</name>"+body+"</domain>", "define")
	}
	e.Virsh("start", "--paused", "running")
	e.VirshXML("<controller type='scsi' model='virtio-scsi'/>", "attach-device", "--config", "running")
	state := func() (all []string) {
		for _, name := range slices.Sorted(maps.Keys(domains)) {
			all = append(all, withoutMetadata(e.Virsh("dumpxml", name)), withoutMetadata(e.Virsh("dumpxml", "--inactive", name)))
		}
		return all
	}
	before := state()

	notes := e.Run("sh", "-c", `"$@" 2>&1 >"$0"`, dir+"/host.yaml", layout.Bin+"/provider", "import", "--adopt", "--uri", e.URI(), "--namespace", e.Namespace, "--provider-config", e.Config)
	manifests := e.Run("cat", dir+"/host.yaml")
	// Without Delete, removing the resources does not have to take the broken chains apart.
	e.Apply(strings.ReplaceAll(manifests, "  - '*'", "  - Observe\n  - Update"))
	for _, object := range e.Resources() {
		resource, _ := object.(harness.Managed)
		e.Reconcile(1, resource)
		name := strings.Replace(resource.GetName(), ".", "/", 1)
		if ready := resource.GetCondition(xpv2.TypeReady); ready.Status != corev1.ConditionTrue && !strings.Contains(notes, `"`+name+`" is not`) {
			t.Errorf("%s is %s (%s), and has no note", name, ready.Reason, ready.Message)
		}
		if vm, ok := object.(*v1alpha1.Domain); ok && len(vm.Status.AtProvider.PendingChanges) > 0 {
			t.Errorf("%s has the pending changes %v", name, vm.Status.AtProvider.PendingChanges)
		}
	}
	same(t, "the domains", state(), before)
	harness.Must(t, harness.Contains(notes, `domain "spaced " is left out`, `volume "p/spaced " is left out`, "a domain opens it as qcow2"))
	harness.Must(t, harness.Contains(manifests, "numaCells:", "loader: "+plainLoader, "nvramTemplate: "+plainVars, "serial: S-1"))
	lacks(t, "the manifests", manifests, "hunter2")
	same(t, "the format of the volume that QEMU opens as raw", e.Kubectl("get", "volume", "p.untyped", "--output=jsonpath={.spec.forProvider.format}"), "raw")
}
