//go:build e2e

package domain_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func scsiDisks(t *testing.T, e *harness.Env, prefix string, n int) []v1alpha1.Disk {
	t.Helper()
	disks := make([]v1alpha1.Disk, n)
	for i := range disks {
		disks[i] = v1alpha1.Disk{Name: fmt.Sprint(prefix, i), File: image(t, e, "d.img", "raw"), Format: "raw", Bus: "scsi"}
	}
	return disks
}

var driveController = regexp.MustCompile(`<controller type='(scsi|sata)'[^>]*>`)

const (
	oneVirtioSCSI = "<controller type='scsi' index='0' model='virtio-scsi'>"
	oneSATA       = "<controller type='sata' index='0'>"
)

func TestAnyNumberOfSCSIDisksShareOneVirtioController(t *testing.T) {
	t.Parallel()
	for name, atCreation := range map[string]int{"defined": 9, "added live": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			vm := e.Domain("vm")
			vm.Spec.ForProvider.Disks = scsiDisks(t, e, "first", atCreation)
			e.Create(vm)
			e.WaitReady(vm)
			id := runID(e, vm)

			more := scsiDisks(t, e, "more", 9)
			more[0].Target = "sdz"
			change(e, vm, func(p *spec) { p.Disks = append(p.Disks, more...) })
			waitSettled(e, vm)
			same(t, "disks", len(vm.Status.AtProvider.Disks), atCreation+len(more))
			same(t, "the domain's ID", runID(e, vm), id)
			for _, xml := range []string{definition(e, vm), liveXML(e, vm)} {
				found := driveController.FindAllString(xml, -1)
				slices.Sort(found)
				same(t, "controllers", found, []string{oneSATA, oneVirtioSCSI})
			}
			staysSettled(t, e, vm)
			same(t, "warnings", e.Warnings(vm), nil)
		})
	}
}

func TestAFarSATATargetNeedsNoFurtherController(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "far", Device: "cdrom", Target: "sdz"}, {Name: "near", Device: "cdrom"}}
	e.Create(vm)
	e.WaitReady(vm)
	same(t, "controllers", driveController.FindAllString(liveXML(e, vm), -1), []string{oneSATA})
}

func TestTheRootDiskBootsWhateverTheBuses(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ scsiDisks int }{"alone on its new bus": {0}, "behind other disks": {11}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			root := e.Overlay("root")
			vm := e.Guest("vm", root)
			p := &vm.Spec.ForProvider
			p.PowerState, p.CloudInit = v1alpha1.PowerStopped, harness.Script("lab-agent")
			p.Disks = append(p.Disks, scsiDisks(t, e, "data", tc.scsiDisks)...)
			e.Create(root, vm)
			e.WaitReady(vm)

			release := e.GuestSlots(1)
			defer release()
			change(e, vm, func(p *spec) { p.Disks[0].Bus, p.PowerState = "scsi", v1alpha1.PowerRunning })
			e.WaitCondition(vm, v1alpha1.TypeAgentConnected, corev1.ConditionTrue)
			e.Eventually(func() error {
				return harness.Contains("<"+e.InGuest(vm.Name, "ls -d /sys/block/sd* | wc -l")+">", fmt.Sprintf("<%d>", tc.scsiDisks+1))
			})
			waitSettled(e, vm)
			staysSettled(t, e, vm)
		})
	}
}

// bootedFile is the file of the disk that QEMU tells the firmware to try first.
func bootedFile(t *testing.T, e *harness.Env, vm *v1alpha1.Domain) string {
	t.Helper()
	command := e.Virsh("domxml-to-native", "qemu-argv", "--domain", vm.Name)
	first := regexp.MustCompile(`"drive":"(libvirt-\d+)-[a-z]+"[^}]*"bootindex":1\b`).FindStringSubmatch(command)
	if first == nil {
		t.Fatalf("no disk is first in %s", command)
	}
	return filepath.Base(regexp.MustCompile(`"filename":"([^"]+)","node-name":"` + first[1] + `-storage"`).FindStringSubmatch(command)[1])
}

func TestTheRootDiskStaysFirstThroughEdits(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	disk := func(name, bus string) v1alpha1.Disk {
		return v1alpha1.Disk{Name: name, File: image(t, env, name, "raw"), Format: "raw", Bus: bus}
	}
	second := disk("root", "scsi")
	second.Target = "sdb"
	for name, tc := range map[string]struct {
		disks []v1alpha1.Disk
		edit  func(*spec)
	}{
		"drive":    {[]v1alpha1.Disk{{Name: "cd", Device: "cdrom"}, disk("root", "virtio"), disk("data", "sata")}, func(*spec) {}},
		"bus":      {[]v1alpha1.Disk{disk("root", "virtio"), disk("data", "virtio")}, func(p *spec) { p.Disks[0].Bus = "sata" }},
		"target":   {[]v1alpha1.Disk{disk("root", "virtio"), disk("data", "virtio")}, func(p *spec) { p.Disks[0].Target = "vdk" }},
		"replaced": {[]v1alpha1.Disk{disk("old", "virtio"), disk("data", "virtio")}, func(p *spec) { p.Disks[0] = disk("root", "virtio") }},
		"gap":      {[]v1alpha1.Disk{second}, func(p *spec) { p.Disks = append(p.Disks, disk("data", "scsi")) }},
	} {
		t.Run(name, func(t *testing.T) {
			e := env.For(t)
			vm := e.Domain(name)
			vm.Spec.ForProvider.PowerState, vm.Spec.ForProvider.Disks = v1alpha1.PowerStopped, tc.disks
			e.Create(vm)
			e.WaitReady(vm)
			change(e, vm, tc.edit)
			same(t, "the disk that boots", bootedFile(t, e, vm), "root")
			change(e, vm, func(p *spec) { p.Disks = append([]v1alpha1.Disk{disk("late", "virtio")}, p.Disks...) })
			same(t, "the disk that boots after another is listed first", bootedFile(t, e, vm), "root")
		})
	}
}
