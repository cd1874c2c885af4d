package domainxml_test

import (
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// Machines exist that were made from this XML. A change here changes their hardware.
func TestTheDefaultsOfASmallSpec(t *testing.T) {
	in := input(t, "disks: [{name: root, volumeRef: {name: root}}]")
	file := func(path string) *libvirtxml.DomainDiskSource {
		return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}}
	}
	in.Volumes = map[string]domainxml.Volume{"root": {Format: "qcow2", Source: file("/pool/root"), BackingStore: &libvirtxml.DomainDiskBackingStore{
		Format: &libvirtxml.DomainDiskFormat{Type: "raw"}, Source: file("/pool/base"),
	}}}
	declared := render(t, in)
	same(t, drift.Format(declared.XML), drift.Format(parse(t, `<domain type='kvm'>
  <name>web</name><uuid>u</uuid>
  <memory unit='KiB'>1048576</memory><currentMemory unit='KiB'>1048576</currentMemory><vcpu>1</vcpu>
  <os><type arch='x86_64' machine='pc-q35-7.2'>hvm</type><boot dev='hd'/><boot dev='cdrom'/></os>
  <features><acpi/><apic/></features>
  <cpu mode='host-passthrough'><topology sockets='1' cores='1' threads='1'/></cpu>
  <clock offset='utc'><timer name='rtc' tickpolicy='catchup'/><timer name='pit' tickpolicy='delay'/><timer name='hpet' present='no'/></clock>
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='qcow2'/><source file='/pool/root'/>
      <backingStore type='file'><format type='raw'/><source file='/pool/base'/></backingStore>
      <target dev='vda' bus='virtio'/>
    </disk>
    <serial type='pty'><target port='0'/></serial>
    <channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
    <video><model type='vga'/></video>
    <memballoon model='virtio'/>
    <rng model='virtio'><backend model='random'>/dev/urandom</backend></rng>
  </devices>
</domain>`)))
	same(t, declared.Slots, map[string]domainxml.Slot{"root": {Target: "vda", Source: "dfcd33f9e0fa"}})
	same(t, len(declared.Initial().FindElements("devices/controller[@model='pcie-root-port']")), 13)
}

func TestFieldsRender(t *testing.T) {
	for fields, want := range map[string]struct{ path, xml string }{
		"vcpus: 2, maxVcpus: 8":                               {"vcpu", `<vcpu current='2'>8</vcpu>`},
		"cpu: {topology: {sockets: 2, cores: 3, threads: 1}}": {"vcpu", `<vcpu>6</vcpu>`},
		"hugepages: {}":                                       {"memoryBacking", `<memoryBacking><hugepages/></memoryBacking>`},
		"firmware: {type: efi}":                               {"os/firmware/*", `<feature enabled='no' name='enrolled-keys'/><feature enabled='no' name='secure-boot'/>`},
		"firmware: {type: efi, secureBoot: true}":             {"features/smm", `<smm state='on'/>`},
		"tpm: {}":                                                {"devices/tpm", `<tpm model='tpm-crb'><backend type='emulator' version='2.0'/></tpm>`},
		"graphics: {type: spice, port: 5901}":                    {"devices/graphics", `<graphics type='spice' port='5901' autoport='no' listen='127.0.0.1'><listen type='address' address='127.0.0.1'/></graphics>`},
		"graphics: {type: vnc}":                                  {"devices/input", `<input type='tablet' bus='usb'/>`},
		"consoles: [{}, {port: 0, type: file, path: /l}]":        {"devices/serial", `<serial type='file'><source path='/l' append='on'/><target port='0'/></serial><serial type='pty'><target port='1'/></serial>`},
		"filesystems: [{name: s, source: /s}]":                   {"memoryBacking/*", `<source type='memfd'/><access mode='shared'/>`},
		"hostDevices: [{name: g, pci: '0000:0a:1f.3'}]":          {"devices/hostdev/source/*", `<address domain='0x0000' bus='0x0a' slot='0x1f' function='0x3'/>`},
		"disks: [{name: a, block: /a, bootOrder: 1}]":            {"os/boot", ``},
		"disks: [{name: a, file: /a.iso, bus: virtio}]":          {"devices/disk[@device='disk']/readonly", `<readonly/>`},
		"disks: [{name: a, block: /a, device: lun}]":             {"devices/controller", `<controller type='scsi' index='0' model='virtio-scsi'/>`},
		"disks: [{name: a, url: 'https://[::1]/a%20b.iso?v=1'}]": {"devices/disk[@device='cdrom']/source", `<source protocol='https' name='a b.iso' query='v=1'><host name='::1' port='443'/></source>`},
		"arch: s390x, disks: [{name: a, device: cdrom}]":         {"devices/disk/target", `<target dev='sda' bus='scsi'/>`},

		"disks: [{name: a, device: cdrom}], xmlPatches: [{op: Replace, path: /domain/devices/disk/target/@bus, value: scsi}]": {
			"devices/controller", `<controller type='scsi' index='0' model='virtio-scsi'/>`,
		},
	} {
		t.Run(fields, func(t *testing.T) {
			same(t, xmlAt(render(t, input(t, fields)).XML, want.path), want.xml)
		})
	}
}

func TestWhatCannotBeRenderedIsNamed(t *testing.T) {
	for fields, phrase := range map[string]string{
		"cpu: {pinning: [{vcpu: 1, cpuset: '0'}]}":                         "raise maxVcpus",
		"machine: pc, firmware: {type: efi, secureBoot: true}":             "machine: q35",
		"arch: aarch64, features: {hyperv: true}":                          "only on x86",
		"consoles: [{port: 1}, {port: 1}]":                                 "port 1",
		"disks: [{name: a, target: vda}]":                                  "disks[a]: it has no source",
		"disks: [{name: a, url: 'http://h/a', readOnly: false}]":           "cannot be written",
		"graphics: {type: vnc, passwordSecretRef: {name: s, key: k}}":      "not empty",
		"boot: {order: [hd]}, disks: [{name: a, block: /a, bootOrder: 1}]": "exclude each other",
		"xmlPatches: [{op: Remove, path: /domain/nothing}]":                "xmlPatches[0]",
	} {
		t.Run(fields, func(t *testing.T) {
			_, err := domainxml.Render(input(t, fields))
			wantError(t, err, phrase)
		})
	}
}

func TestDisksKeepTheirTargets(t *testing.T) {
	const defined = `<domain><devices>
<disk type='block'><source dev='/a'/><target dev='vdb' bus='virtio'/></disk>
<disk type='block'><source dev='/leaving'/><target dev='sdb' bus='scsi'/></disk>
<disk type='block'><source dev='/hand'/><target dev='vda' bus='virtio'/></disk></devices></domain>`
	const live = `<domain><devices><disk type='block'><source dev='/leaving'/><target dev='vdc' bus='virtio'/></disk></devices></domain>`
	for disks, want := range map[string]map[string]string{
		"{name: new, block: /new}, {name: a, block: /other}":      {"a": "vdb", "new": "vdd"},
		"{name: renamed, block: /a}":                              {"renamed": "vdb"},
		"{name: back, block: /leaving}":                           {"back": "vdc"},
		"{name: a, block: /a, bus: sata}":                         {"a": "sda"},
		"{name: a, block: /a}, {name: b, block: /b, target: vdb}": {"a": "vdd", "b": "vdb"},
	} {
		t.Run(disks, func(t *testing.T) {
			in := input(t, "disks: ["+disks+"]")
			in.Defined, in.Live, in.Slots = parse(t, defined), parse(t, live), map[string]domainxml.Slot{"a": {Target: "vdb"}}
			got := map[string]string{}
			for name, slot := range render(t, in).Slots {
				got[name] = slot.Target
			}
			same(t, got, want)
		})
	}
}

func TestAnAdoptedDomainChangesOnlyWhereItsSpecDiffers(t *testing.T) {
	const defined = `<domain type='qemu'><name>web</name><uuid>u</uuid>
<memory unit='KiB'>2097152</memory><currentMemory unit='KiB'>1048576</currentMemory><vcpu current='2'>4</vcpu>
<os><type arch='x86_64' machine='pc-q35-6.2'>hvm</type><loader type='pflash' secure='no'>/OVMF.fd</loader></os>
<cpu><topology sockets='2' cores='2' threads='1'/></cpu>
<devices>
<disk type='volume' device='disk'><driver name='qemu' type='qcow2'/><source pool='p' volume='v'/><target dev='sda' bus='sata'/><readonly/></disk>
<disk type='file' device='cdrom'><driver name='qemu' type='raw'/><source file='/a.iso'/><target dev='sdb' bus='sata'/><readonly/></disk>
<filesystem type='mount' accessmode='squash'><source dir='/s'/><target dir='s'/></filesystem>
<channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
<graphics type='spice' autoport='yes' listen='0.0.0.0'><listen type='address' address='0.0.0.0'/></graphics><audio type='spice'/>
</devices></domain>`
	for fields, want := range map[string][]string{
		"": nil,
		"memory: 1Gi, vcpus: 2, machine: q35, firmware: {type: efi, secureBoot: false}, graphics: {type: spice}":       nil,
		"disks: [{name: a, volume: {pool: p, name: v}}, {name: b, target: sdb}], filesystems: [{name: s, source: /s}]": nil,
		"cpu: {pinning: [{vcpu: 3, cpuset: '1'}]}, hugepages: {}":                                                      {"cpu.pinning", "hugepages"},
		"memory: 512Mi":                {"memory"},
		"memory: 4Gi":                  {"maxMemory", "memory"},
		"vcpus: 4":                     {"vcpus"},
		"vcpus: 6":                     {"cpu.topology", "maxVcpus", "vcpus"},
		"guestAgent: {enabled: false}": {"guestAgent"},
		"graphics: {type: vnc}":        {"graphics"},
		"disks: [{name: a, target: sda, readOnly: false}]": {"disks[a].readOnly"},
	} {
		t.Run(fields, func(t *testing.T) {
			in := domainxml.Input{Name: "web", UUID: "u", Spec: parameters(t, fields), Adopted: true, Defined: parse(t, defined)}
			in.Volumes = map[string]domainxml.Volume{"a": {Pool: "p", Name: "v", Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: "/p/v"}}}}
			var err error
			in.Hardware, err = domainxml.Observe(in.Defined).Revise(host(t), in.Spec)
			must(t, err)
			result, err := render(t, in).Merge(drift.Baseline{}, in.Defined)
			must(t, err)
			paths := domainxml.ChangedPaths(result, in.Defined)
			same(t, domainxml.Namer{Devices: map[drift.Path]string{domainxml.DevicesPath + "disk[sda]": "disks[a]"}}.Names(paths), want)

			in.Defined = result.Merged
			again, err := render(t, in).Merge(result.Baseline, in.Defined)
			must(t, err)
			same(t, again.Changes, nil)
		})
	}
}

func TestTheChipsetsWatchdogGetsTheActionOfAnAddedOne(t *testing.T) {
	for _, tc := range []struct {
		libvirt               uint64
		machine, action, want string
	}{
		{9_001_000, "q35", "poweroff", "<watchdog model='itco' action='poweroff'/>"},
		{9_001_000, "q35", "reset", ""},
		{9_001_000, "pc", "poweroff", ""},
		{9_000_000, "q35", "poweroff", ""},
	} {
		in := input(t, "machine: "+tc.machine+`, xmlPatches: [{op: Add, path: /domain/devices, xml: "<watchdog model='i6300esb' action='`+tc.action+`'/>"}]`)
		in.LibvirtVersion = tc.libvirt
		declared := render(t, in)
		same(t, xmlAt(declared.XML, "devices/watchdog[@model='itco']"), tc.want)
		if tc.want != "" {
			result, err := declared.Merge(drift.Baseline{}, parse(t, withDisks("<watchdog model='itco' action='reset'/>")))
			must(t, err)
			same(t, xmlAt(result.Merged, "devices/watchdog[@model='itco']"), tc.want)
		}
	}
}
