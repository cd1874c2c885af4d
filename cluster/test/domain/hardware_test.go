//go:build e2e

package domain_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// idleS390 writes a kernel that waits for an interrupt for ever. Without one, an s390x machine crashes at once.
func idleS390(t *testing.T) *v1alpha1.Boot {
	t.Helper()
	const entry = 0x10000
	code := []byte{
		0xc0, 0x10, 0, 0, 0, 8, // larl %r1,psw
		0xb2, 0xb2, 0x10, 0, 0, 0, 0, 0, 0, 0, // lpswe 0(%r1)
		0x03, 0x02, 0, 0x01, 0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, // psw: an enabled wait
	}
	path := filepath.Join(harness.Dir(t), "idle")
	harness.Must(t, os.WriteFile(path, append(make([]byte, entry), code...), 0o644))
	return &v1alpha1.Boot{Kernel: path}
}

func TestOneSpecStartsOnEveryMachine(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ arch, machine, cdrom, firmware string }{
		"pc":      {machine: "pc", cdrom: "dev='hda' bus='ide'", firmware: "bios"},
		"q35":     {machine: "q35", cdrom: "dev='sda' bus='sata'", firmware: "bios"},
		"aarch64": {arch: "aarch64", cdrom: "dev='sda' bus='scsi'", firmware: "efi"},
		"s390x":   {arch: "s390x", cdrom: "dev='sda' bus='scsi'", firmware: "bios"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			root, lan := rawVolume(e, "root"), e.Network("lan")
			vm := e.Guest("vm", root)
			p := &vm.Spec.ForProvider
			p.Arch, p.Machine, p.VCPUs, p.Graphics = tc.arch, tc.machine, new(int32(2)), &v1alpha1.Graphics{Type: "vnc"}
			p.Disks = append(p.Disks, v1alpha1.Disk{Name: "installer", File: image(t, e, "installer.iso", "raw")})
			p.Interfaces = []v1alpha1.Interface{unwatched("eth0", lan)}
			p.Filesystems = []v1alpha1.Filesystem{{Name: "share", Source: v1alpha1.HostPath(harness.Dir(t)), Driver: "9p", ReadOnly: true}}
			if tc.arch == "s390x" {
				p.Boot = idleS390(t)
			}
			e.Create(root, lan, vm)
			e.WaitReady(vm)
			same(t, "state", e.Virsh("domstate", vm.Name), "running")
			same(t, "firmware", vm.Status.AtProvider.Firmware, tc.firmware)
			harness.Must(t, harness.Contains(liveXML(e, vm), tc.cdrom, "dev='vda' bus='virtio'", "<rng", "org.qemu.guest_agent.0", "<console"))

			change(e, vm, func(p *spec) {
				p.Disks = append(p.Disks, v1alpha1.Disk{Name: "data", File: image(t, e, "data.img", "raw"), Format: "raw"})
			})
			waitSettled(e, vm)
			staysSettled(t, e, vm)
			same(t, "warnings", e.Warnings(vm), nil)
		})
	}
}

func TestAGuestOnBlockDevicesBootsAndIsAdopted(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	root, data, patched := harness.LoopDevice(t, 256<<20), harness.LoopDevice(t, 1<<20), harness.LoopDevice(t, 2<<20)
	e.Run("qemu-img", "convert", "-n", "--target-is-zero", "-O", "raw", filepath.Join(layout.WWW, guest.Small), root)
	vm := e.Domain("vm")
	p := &vm.Spec.ForProvider
	p.Disks = []v1alpha1.Disk{{Name: "root", Block: v1alpha1.HostPath(root)}, {Name: "data", Block: v1alpha1.HostPath(data), Cache: "none", IO: "native"}}
	p.Interfaces = []v1alpha1.Interface{{Name: "eth0", Macvtap: &v1alpha1.Macvtap{Device: hostLink(t, e)}, WaitFor: v1alpha1.WaitForNone}}
	p.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/domain/devices", XML: fmt.Sprintf(
		"<disk type='block' device='disk'><source dev='%s'/><target dev='vdc' bus='virtio'/></disk>", patched)}}
	p.CloudInit = harness.Script("lab-agent")
	p.CloudInit.Pool = e.SharedPool()
	release := e.GuestSlots(1)
	e.Create(vm)
	e.WaitCondition(vm, v1alpha1.TypeAgentConnected, corev1.ConditionTrue)
	release()
	same(t, "sectors of the disks", e.InGuest(vm.Name, "echo $(cat /sys/block/vd[abc]/size)"), "524288 2048 4096")
	staysSettled(t, e, vm)
	id, xml, mac := runID(e, vm), definition(e, vm), vm.Status.AtProvider.Interfaces[0].MAC

	watcher := observer(e, "watcher", vm.Name)
	e.Create(watcher)
	e.WaitReady(watcher)
	same(t, "the third disk", watcher.Status.AtProvider.Disks[2], v1alpha1.DiskObservation{Target: "vdc", Source: patched})

	e.Update(vm, func() {
		vm.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
	})
	e.Remove(vm, watcher)
	heir := adopter(e, "heir", vm.Spec.ForProvider)
	heir.Spec.ForProvider.CloudInit, heir.Annotations["crossplane.io/external-name"] = nil, vm.Name
	e.Create(heir)
	e.WaitReady(heir)
	waitSettled(e, heir)
	same(t, "MAC", heir.Status.AtProvider.Interfaces[0].MAC, mac)
	same(t, "the definition", definition(e, vm), xml)
	same(t, "the domain's ID", runID(e, vm), id)
}

func TestAnOpenVSwitchPortGetsItsVLANTag(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	vm.Spec.ForProvider.Interfaces = []v1alpha1.Interface{
		{Name: "eth0", Bridge: "ovsbr0", VLAN: &v1alpha1.VLAN{ID: 1316}, VirtualPort: &v1alpha1.VirtualPort{Type: "openvswitch"}},
	}
	e.Create(vm)
	e.WaitReady(vm)
	harness.Must(t, harness.Contains(definition(e, vm), "<tag id='1316'/>", "<virtualport type='openvswitch'>"))
	staysSettled(t, e, vm)
}

func TestABaseWithOverlaysIsNoWritableDisk(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	base := e.Volume("base", v1alpha1.VolumeParameters{Capacity: harness.Quantity("1Mi"), Format: "qcow2"})
	overlay := e.Volume("overlay", v1alpha1.VolumeParameters{BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)}})
	vm := e.Guest("vm", base)
	e.Create(base, overlay)
	e.WaitReady(overlay)
	e.Create(vm)
	e.WaitReason(vm, v1alpha1.ReasonInvalid, "disks[root]", base.Name, overlay.Name, "readOnly")
	lacks(t, "the list of domains", e.Virsh("list", "--all", "--name"), vm.Name)

	change(e, vm, func(p *spec) { p.Disks[0].ReadOnly = new(true) })
	same(t, "state", vm.Status.AtProvider.State, v1alpha1.DomainRunning)
}

func TestTheGraphicsPasswordIsOnlyInTheDomainsXML(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const tooLong, first, second = "Zq7-too-long", "Zq7<'&1", "Zq7two"
	password, ref := secret(e, "vnc", tooLong)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Graphics = &v1alpha1.Graphics{Type: "vnc", PasswordSecretRef: ref}
	e.Create(password, vm)
	e.WaitReason(vm, v1alpha1.ReasonInvalid, password.Name, "8 characters")

	e.Update(password, func() { password.Data[ref.Key] = []byte(first + "\n") })
	e.WaitReady(vm)
	live := func() string { return e.DomainXML(vm.Name, "--security-info").Devices.Graphics[0].VNC.Passwd }
	same(t, "the password", live(), first)
	if graphics := vm.Status.AtProvider.Graphics; graphics.Listen != "127.0.0.1" || graphics.Port < 5900 {
		t.Errorf("the display is at %+v, want a port on loopback", graphics)
	}

	e.Update(password, func() { password.Data[ref.Key] = []byte(second) })
	e.Eventually(func() error { return harness.Contains(live(), second) })
	e.Reconcile(1, vm)
	waitSettled(e, vm)
	everywhere := []string{
		e.Virsh("dumpxml", vm.Name), e.Virsh("dumpxml", "--inactive", vm.Name), e.Kubectl("get", "domains,events", "--output=yaml"), harness.ProviderLog(t),
	}
	lacks(t, "a record, status, event or log", strings.Join(everywhere, "\n"), "Zq7")
}

func TestASpecThatTheHostCannotCarryOutIsNamed(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for name, tc := range map[string]struct {
		edit    func(*spec)
		phrases []string
	}{
		"memory":  {func(p *spec) { p.Memory = nil }, []string{"needs memory"}},
		"machine": {func(p *spec) { p.Machine = "q36" }, []string{`no machine "q36"`, "virsh capabilities"}},
		"virt":    {func(p *spec) { p.Arch, p.VirtType = "s390x", "kvm" }, []string{"virtType kvm", "virtType: qemu"}},
		"ide":     {func(p *spec) { p.Disks = []v1alpha1.Disk{{Name: "cd", Device: "cdrom", Bus: "ide"}} }, []string{"libvirt refuses", "IDE"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := env.For(t)
			vm := e.Domain(name)
			tc.edit(&vm.Spec.ForProvider)
			e.Create(vm)
			e.WaitReason(vm, v1alpha1.ReasonInvalid, tc.phrases...)
			lacks(t, "the list of domains", e.Virsh("list", "--all", "--name"), vm.Name)
		})
	}
}

// The lab's config says qemu. The machine is never started under KVM, which may not work here.
func TestTheVirtTypeOfTheSpecOutranksTheConfigs(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	e.Create(vm)
	e.WaitReady(vm)
	harness.Must(t, harness.Contains(definition(e, vm), "<domain type='qemu'"))

	e.Update(vm, func() { vm.Spec.ForProvider.VirtType = "kvm" })
	if !strings.Contains(e.Virsh("capabilities"), "<domain type='kvm'") {
		e.WaitReason(vm, v1alpha1.ReasonInvalid, "does not offer virtType kvm")
		return
	}
	waitPending(e, vm, "cpu.mode", "virtType")
	harness.Must(t, harness.Contains(definition(e, vm), "<domain type='kvm'", "host-passthrough"))
	change(e, vm, func(p *spec) { p.VirtType = "qemu" })
	waitSettled(e, vm)
	harness.Must(t, harness.Contains(definition(e, vm), "<domain type='qemu'"))
}
