//go:build e2e

package domain_test

import (
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
)

// edit is a change to one field.
type edit struct {
	apply func(*spec)
	// pending is what waits for a restart after it, where that is not just the field's name.
	pending string
	// xml is what the definition holds after it, or the running domain if the field is live.
	xml string
	// reason is why the domain is not Ready after it, for a field that does not show in the XML.
	reason xpv2.ConditionReason
}

// props is what the edits refer to.
type props struct {
	volume, other *v1alpha1.Volume
	lan, wan      *v1alpha1.Network
	subnet        harness.Subnet
	password      *v1alpha1.KeyReference
	file          v1alpha1.HostPath
}

func TestEveryFieldChangesAsItsClassSays(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pr := props{volume: rawVolume(env, "a"), other: rawVolume(env, "b"), lan: env.Network("lan"), wan: env.Network("wan"), subnet: env.Subnet()}
	pr.other.Labels, pr.wan.Labels, pr.file = map[string]string{"is": "other"}, map[string]string{"is": "other"}, image(t, env, "f.img", "raw")
	pr.lan.Spec.ForProvider.Subnets = []v1alpha1.Subnet{{CIDR: v1alpha1.CIDR(pr.subnet.CIDR())}, {CIDR: v1alpha1.CIDR(pr.subnet.CIDRv6())}}
	first, firstRef := secret(env, "first", "first")
	second, secondRef := secret(env, "second", "second")
	pr.password = secondRef

	vm := env.Domain("vm")
	vm.Spec.ForProvider = spec{
		Memory: harness.Quantity("128Mi"), MaxMemory: harness.Quantity("256Mi"), MaxVCPUs: new(int32(2)), ShutdownTimeout: timeout(0), Machine: "pc-q35-7.0",
		Firmware: &v1alpha1.Firmware{Type: "efi", SecureBoot: new(true)}, TPM: &v1alpha1.TPM{},
		Boot:       &v1alpha1.Boot{Kernel: string(image(t, env, "kernel", "raw"))},
		Disks:      []v1alpha1.Disk{{Name: "data", VolumeRef: harness.Ref(pr.volume), Bus: "scsi", Target: "sda"}},
		Interfaces: []v1alpha1.Interface{unwatched("eth0", pr.lan)},
		Graphics:   &v1alpha1.Graphics{Type: "vnc", PasswordSecretRef: firstRef},
	}
	env.Create(pr.volume, pr.other, pr.lan, pr.wan, first, second, vm)
	env.WaitReady(pr.other, pr.wan, vm)
	base, id := vm.Spec.ForProvider.DeepCopy(), runID(env, vm)
	uuid, mac := vm.Status.AtProvider.UUID, vm.Status.AtProvider.Interfaces[0].MAC
	// Whatever made the NVRAM or the TPM state anew would not give them these marks.
	nvramLink, tpmMarker := env.DomainXML(vm.Name).OS.NVRam.NVRam+".link", filepath.Join("/var/lib/libvirt/swtpm", uuid, "tpm2", "marker")
	env.Run("touch", tpmMarker)
	env.Run("ln", strings.TrimSuffix(nvramLink, ".link"), nvramLink)
	t.Cleanup(func() { _, _ = env.TryRun("rm", nvramLink) })

	edits := allEdits(pr)
	for _, class := range []domainxml.Class{domainxml.Immutable, domainxml.NextBoot, domainxml.Live} {
		for _, field := range domainxml.Fields {
			if field.Class != class || provenBy[field.Name] != nil {
				continue
			}
			passed := t.Run(field.Name, func(t *testing.T) {
				ed, ok := edits[field.Name]
				if !ok {
					t.Fatal("there is no edit for this field")
				}
				checkEdit(t, env.For(t), vm, base, field, ed)
			})
			if !passed {
				// The next edit would start from where this one stopped.
				return
			}
		}
	}
	same(t, "the domain's ID after all edits", runID(env, vm), id)
	env.WantError(env.TryUpdate(vm, func() { vm.Spec.ForProvider.TPM = nil }), "tpm cannot be removed")

	change(env, vm, func(p *spec) {
		p.RestartToken, p.MaxVCPUs, p.Machine, p.Features = "1", new(int32(4)), "pc-q35-6.2", &v1alpha1.Features{HyperV: new(true), KVMHidden: new(true)}
		p.Interfaces, p.Firmware.SecureBoot = base.Interfaces, nil
		p.Consoles = []v1alpha1.Console{{Type: "file", Path: pr.file + ".log"}, {Target: "virtio"}}
	})
	waitRestarted(env, vm, id)
	waitSettled(env, vm)
	status := vm.Status.AtProvider
	same(t, "identity after a restart", []string{status.UUID, status.Machine}, []string{uuid, "pc-q35-6.2"})
	same(t, "maxVcpus", status.MaxVCPUs, 4)
	same(t, "links to the NVRAM", env.Run("stat", "--format=%h", env.DomainXML(vm.Name).OS.NVRam.NVRam), "2")
	same(t, "the marker in the TPM state", env.Run("ls", tpmMarker), tpmMarker)
	same(t, "MAC", status.Interfaces[0].MAC, mac)
}

// provenBy has the tests of the fields whose change needs a restart, a guest's help, or another machine than this one.
var provenBy = map[string]func(*testing.T){
	"powerState":             TestThePowerStateIsEnforcedBothWays,
	"restartToken":           TestThePowerStateIsEnforcedBothWays,
	"restartPolicy":          TestOnlyTheAutomaticPolicyRestartsForAChange,
	"shutdownTimeout":        TestAGuestIsForcedOffAfterItsShutdownTimeout,
	"virtType":               TestTheVirtTypeOfTheSpecOutranksTheConfigs,
	"tpm":                    TestWhatCannotBePluggedWaitsForARestart,
	"interfaces.mac":         TestARunningGuestIsChangedInPlace,
	"firmware.nvramTemplate": TestAMachineStartsWithTheFirmwareThatItNames,
	"consoleLog":             TestAConsoleLogComesAndGoesAtARestart,
	"disks.limits":           TestDiskLimitsChangeLive,
}

func checkEdit(t *testing.T, e *harness.Env, vm *v1alpha1.Domain, base *spec, field domainxml.Field, ed edit) {
	t.Helper()
	switch field.Class {
	case domainxml.Immutable:
		e.WantError(e.TryUpdate(vm, func() { ed.apply(&vm.Spec.ForProvider) }), field.Name, "immutable")
	case domainxml.Live:
		e.Update(vm, func() { ed.apply(&vm.Spec.ForProvider) })
		waitSettled(e, vm)
		if ed.reason != "" {
			e.WaitReason(vm, ed.reason)
		}
		e.Eventually(func() error {
			// There is no filter until an edit asks for one.
			filter, _ := e.TryVirsh("nwfilter-dumpxml", filterxml.Name(vm.Status.AtProvider.UUID, vm.Status.AtProvider.Interfaces[0].MAC))
			return harness.Contains(e.Virsh("dumpxml", "--security-info", vm.Name)+e.Virsh("dominfo", vm.Name)+e.Virsh("net-dumpxml", e.Name("lan"))+filter, ed.xml)
		})
	case domainxml.NextBoot:
		pending := ed.pending
		if pending == "" {
			pending = strings.NewReplacer("disks.", "disks[data].", "interfaces.", "interfaces[eth0].").Replace(field.Name)
		}
		e.Update(vm, func() { ed.apply(&vm.Spec.ForProvider) })
		waitPending(e, vm, strings.Fields(pending)...)
		e.WaitCondition(vm, v1alpha1.TypeRestartRequired, corev1.ConditionTrue, strings.Fields(pending)...)
		harness.Must(t, harness.Contains(definition(e, vm), ed.xml))

		e.Update(vm, func() { vm.Spec.ForProvider = *base.DeepCopy() })
		waitSettled(e, vm)
		lacks(t, "the reverted definition", definition(e, vm), ed.xml)
	}
}

func allEdits(pr props) map[string]edit {
	other := &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"is": "other"}}
	text := &v1alpha1.Content{Value: new(`{"ignition":{"version":"3.3.0"}}`)}
	disk := func(xml string, apply func(*v1alpha1.Disk)) edit {
		return edit{xml: xml, apply: func(p *spec) { apply(&p.Disks[0]) }}
	}
	source := func(xml string, to v1alpha1.Disk) edit {
		to.Name, to.Bus = "data", "scsi"
		return edit{xml: xml, pending: "disks[data]", apply: func(p *spec) { p.Disks[0] = to }}
	}
	nic := func(xml string, apply func(*v1alpha1.Interface)) edit {
		return edit{xml: xml, apply: func(p *spec) { apply(&p.Interfaces[0]) }}
	}
	link := func(xml string, to v1alpha1.Interface) edit {
		to.Name, to.WaitFor = "eth0", v1alpha1.WaitForNone
		return edit{xml: xml, pending: "interfaces[eth0]", apply: func(p *spec) { p.Interfaces[0] = to }}
	}
	as := func(pending string, ed edit) edit {
		ed.pending = pending
		return ed
	}
	set := func(xml string, apply func(*spec)) edit { return edit{xml: xml, apply: apply} }

	return map[string]edit{
		"autostart":    set("Autostart:      disable", func(p *spec) { p.Autostart = new(false) }),
		"vcpus":        set("CPU(s):         2", func(p *spec) { p.VCPUs = new(int32(2)) }),
		"maxVcpus":     set(">3</vcpu>", func(p *spec) { p.MaxVCPUs = new(int32(3)) }),
		"memory":       set(`"to":196608`, func(p *spec) { p.Memory = harness.Quantity("192Mi") }),
		"maxMemory":    set(">524288<", func(p *spec) { p.MaxMemory = harness.Quantity("512Mi") }),
		"arch":         set("", func(p *spec) { p.Arch = "aarch64" }),
		"machine":      set("pc-q35-6.2", func(p *spec) { p.Machine = "pc-q35-6.2" }),
		"cpu.topology": set("sockets='2'", func(p *spec) { p.CPU = &v1alpha1.CPU{Topology: &v1alpha1.CPUTopology{Sockets: 2}} }),
		"cpu.features": set("name='avx'", func(p *spec) {
			p.CPU = &v1alpha1.CPU{Features: []v1alpha1.CPUFeature{{Name: "avx", Policy: "disable"}}}
		}),
		"cpu.numaCells": set("<cell id='1' cpus='1' memory='131072'", func(p *spec) {
			p.CPU = &v1alpha1.CPU{NUMACells: make([]v1alpha1.NUMACell, 2)}
		}),
		"cpu.model":       as("cpu.mode cpu.model", set("Nehalem", func(p *spec) { p.CPU = &v1alpha1.CPU{Model: "Nehalem"} })),
		"cpu.mode":        set("host-model", func(p *spec) { p.CPU = &v1alpha1.CPU{Mode: "host-model"} }),
		"cpu.pinning":     set("<vcpupin vcpu='0' cpuset='0-1'/>", func(p *spec) { p.CPU = &v1alpha1.CPU{Pinning: []v1alpha1.CPUPin{{CPUSet: "1,0"}}} }),
		"numa":            set("nodeset='0'", func(p *spec) { p.NUMA = &v1alpha1.NUMA{Nodeset: "0"} }),
		"hugepages":       set("size='2048'", func(p *spec) { p.Hugepages = &v1alpha1.Hugepages{PageSize: harness.Quantity("2Mi")} }),
		"features.hyperv": set("<hyperv", func(p *spec) { p.Features = &v1alpha1.Features{HyperV: new(true)} }),

		"features.kvmHidden":    set("<hidden state='on'/>", func(p *spec) { p.Features = &v1alpha1.Features{KVMHidden: new(true)} }),
		"clock":                 set("localtime", func(p *spec) { p.Clock = &v1alpha1.Clock{Offset: "localtime"} }),
		"firmware.type":         set("", func(p *spec) { p.Firmware = &v1alpha1.Firmware{Type: "bios"} }),
		"firmware.enrolledKeys": set("enabled='no' name='enrolled-keys'", func(p *spec) { p.Firmware.EnrolledKeys = new(false) }),
		"firmware.secureBoot": as("firmware.enrolledKeys firmware.secureBoot",
			set("enabled='no' name='secure-boot'", func(p *spec) { p.Firmware.SecureBoot = nil })),
		"firmware.loader": as("firmware.enrolledKeys firmware.loader firmware.secureBoot", set(secureLoader, func(p *spec) { p.Firmware.Loader = secureLoader })),
		"smbios":          set("<entry name='serial'>S-1</entry>", func(p *spec) { p.SMBIOS = &v1alpha1.SMBIOS{System: &v1alpha1.SMBIOSSystem{Serial: "S-1"}} }),
		"tpm.version":     set("", func(p *spec) { p.TPM.Version = "1.2" }),
		"guestAgent":      set("</console>\n    <input", func(p *spec) { p.GuestAgent = &v1alpha1.GuestAgent{Enabled: new(false)} }),
		"boot.order":      set("dev='network'", func(p *spec) { p.Boot.Order = []v1alpha1.BootDevice{"network", "hd"} }),
		"boot.kernel":     set("/boot/other", func(p *spec) { p.Boot.Kernel = "/boot/other" }),
		"boot.initrd":     set("/boot/initrd", func(p *spec) { p.Boot.Initrd = "/boot/initrd" }),
		"boot.cmdline":    set("quiet a=&lt;b&gt;", func(p *spec) { p.Boot.Cmdline = "quiet a=<b>" }),

		"disks.name":           set(string(pr.file), func(p *spec) { p.Disks = append(p.Disks, v1alpha1.Disk{Name: "new", File: pr.file, Format: "raw"}) }),
		"disks.volumeRef":      source(pr.other.Name, v1alpha1.Disk{VolumeRef: harness.Ref(pr.other)}),
		"disks.volumeSelector": source(pr.other.Name, v1alpha1.Disk{VolumeSelector: other}),
		"disks.volume":         source(pr.other.Name, v1alpha1.Disk{Volume: &v1alpha1.VolumeName{Pool: pr.other.Spec.ForProvider.Pool, Name: pr.other.Name}}),
		"disks.file":           source(string(pr.file), v1alpha1.Disk{File: pr.file, Format: "raw"}),
		"disks.block":          source("dev='/dev/vg0/data'", v1alpha1.Disk{Block: "/dev/vg0/data"}),
		"disks.url":            source("protocol='nbd' name='data'", v1alpha1.Disk{URL: "nbd://127.0.0.1/data"}),
		"disks.device":         as("disks[data].device disks[data].readOnly", disk("device='cdrom'", func(d *v1alpha1.Disk) { d.Device = "cdrom" })),
		"disks.bus":            disk("bus='sata'", func(d *v1alpha1.Disk) { d.Bus = "sata" }),
		"disks.format":         disk("type='qcow2'", func(d *v1alpha1.Disk) { d.Format = "qcow2" }),
		"disks.target":         as("disks[data]", disk("dev='sdc'", func(d *v1alpha1.Disk) { d.Target = "sdc" })),
		"disks.readOnly":       disk("<readonly/>", func(d *v1alpha1.Disk) { d.ReadOnly = new(true) }),
		"disks.shareable":      disk("<shareable/>", func(d *v1alpha1.Disk) { d.Shareable = new(true) }),
		"disks.serial":         disk("<serial>abc<", func(d *v1alpha1.Disk) { d.Serial = "abc" }),
		"disks.wwn":            disk("5000c50015ea71ad", func(d *v1alpha1.Disk) { d.WWN = "0x5000c50015ea71ad" }),
		"disks.cache":          disk("cache='none'", func(d *v1alpha1.Disk) { d.Cache = "none" }),
		"disks.io":             disk("io='threads'", func(d *v1alpha1.Disk) { d.IO = "threads" }),
		"disks.discard":        disk("discard='unmap'", func(d *v1alpha1.Disk) { d.Discard = "unmap" }),
		"disks.bootOrder":      as("boot.order disks[data].bootOrder", disk("<boot order='1'/>", func(d *v1alpha1.Disk) { d.BootOrder = new(int32(1)) })),

		"interfaces.name":            set("network='"+pr.wan.Name, func(p *spec) { p.Interfaces = append(p.Interfaces, unwatched("eth1", pr.wan)) }),
		"interfaces.networkRef":      link(pr.wan.Name, v1alpha1.Interface{NetworkRef: harness.Ref(pr.wan)}),
		"interfaces.networkSelector": link(pr.wan.Name, v1alpha1.Interface{NetworkSelector: other}),
		"interfaces.network":         link(pr.wan.Name, v1alpha1.Interface{Network: pr.wan.Name}),
		"interfaces.bridge":          link("bridge='br9'", v1alpha1.Interface{Bridge: "br9"}),
		"interfaces.macvtap":         link("dev='vlan9'", v1alpha1.Interface{Macvtap: &v1alpha1.Macvtap{Device: "vlan9"}}),
		"interfaces.user":            link("type='user'", v1alpha1.Interface{User: &v1alpha1.UserNetwork{}}),
		"interfaces.addresses":       nic(pr.subnet.IP(9), func(i *v1alpha1.Interface) { i.Addresses = []v1alpha1.IPAddress{v1alpha1.IPAddress(pr.subnet.IP(9))} }),
		"interfaces.hostname":        nic("name='renamed'", func(i *v1alpha1.Interface) { i.Hostname = "renamed" }),
		"interfaces.duid": nic("00:03:00:01:52:54:00:00:00:09", func(i *v1alpha1.Interface) {
			i.Addresses, i.DUID = append(i.Addresses, v1alpha1.IPAddress(pr.subnet.IPv6(9))), "00:03:00:01:52:54:00:00:00:09"
		}),
		"interfaces.antiSpoof":        nic("<filter ", func(i *v1alpha1.Interface) { i.AntiSpoof = new(true) }),
		"interfaces.allowedAddresses": nic("192.0.2.7", func(i *v1alpha1.Interface) { i.AllowedAddresses = []v1alpha1.AddressRange{"192.0.2.7/32"} }),
		"interfaces.firewall": nic("'8765'", func(i *v1alpha1.Interface) {
			i.Firewall = &v1alpha1.Firewall{Ingress: &[]v1alpha1.FirewallRule{{Protocol: v1alpha1.ProtocolTCP, Ports: []v1alpha1.PortRange{"8765"}}}}
		}),
		"interfaces.waitFor":     {reason: v1alpha1.ReasonWaitingForAddress, apply: func(p *spec) { p.Interfaces[0].WaitFor = v1alpha1.WaitForAny }},
		"interfaces.model":       nic("e1000e", func(i *v1alpha1.Interface) { i.Model = "e1000e" }),
		"interfaces.mtu":         nic("<mtu size='1400'/>", func(i *v1alpha1.Interface) { i.MTU = new(int32(1400)) }),
		"interfaces.vlan":        as("interfaces[eth0] interfaces[eth0].vlan", link("<tag id='7'/>", v1alpha1.Interface{Bridge: "br9", VLAN: &v1alpha1.VLAN{ID: 7}})),
		"interfaces.virtualPort": as("interfaces[eth0] interfaces[eth0].virtualPort", link("openvswitch", v1alpha1.Interface{Bridge: "br9", VirtualPort: &v1alpha1.VirtualPort{Type: "openvswitch"}})),
		"interfaces.bootOrder":   as("boot.order interfaces[eth0].bootOrder", nic("<boot order='1'/>", func(i *v1alpha1.Interface) { i.BootOrder = new(int32(1)) })),

		"cloudInit":                  set("dev='vdz", func(p *spec) { p.CloudInit = harness.Script("true") }),
		"ignition":                   set("opt/com.coreos/config", func(p *spec) { p.Ignition = &v1alpha1.Ignition{Config: *text} }),
		"combustion":                 set("opt/org.opensuse.combustion", func(p *spec) { p.Combustion = &v1alpha1.Combustion{Script: *text} }),
		"graphics.passwordSecretRef": set("passwd='second'", func(p *spec) { p.Graphics.PasswordSecretRef = pr.password }),
		"graphics":                   set("listen='127.0.0.2'", func(p *spec) { p.Graphics.Listen = "127.0.0.2" }),
		"video":                      set("<model type='virtio' heads", func(p *spec) { p.Video = &v1alpha1.Video{Model: "virtio"} }),
		"consoles": set("path='/var/log/vm.log'", func(p *spec) {
			p.Consoles = []v1alpha1.Console{{Type: "file", Path: "/var/log/vm.log"}, {Target: "virtio"}}
		}),
		"filesystems": set("virtiofs", func(p *spec) { p.Filesystems = []v1alpha1.Filesystem{{Name: "share", Source: "/srv"}} }),
		"hostDevices": set("<hostdev", func(p *spec) {
			p.HostDevices = []v1alpha1.HostDevice{{Name: "gpu", PCI: "0000:01:00.0"}, {Name: "key", USB: &v1alpha1.USBDevice{Vendor: "046D", Product: "c52b"}}}
		}),
		"xmlPatches": set("i6300esb", func(p *spec) {
			p.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/domain/devices", XML: "<watchdog model='i6300esb'/>"}}
		}),
	}
}
