//go:build e2e

package domain_test

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAWrongManifestIsRefusedAtApply(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for parameters, remedy := range map[string]string{
		"memory: 2048":                                         "such as 2048Mi",
		"memory: 2Gi, maxMemory: 1Gi":                          "raise maxMemory",
		"vcpus: 4, maxVcpus: 2":                                "raise maxVcpus",
		"vcpus: 4, cpu: {topology: {cores: 3}}":                "must equal maxVcpus",
		"cpu: {mode: custom}":                                  "needs a model",
		"cpu: {pinning: [{vcpu: 0, cpuset: all}]}":             "numbers and ranges",
		"hugepages: {pageSize: 2048}":                          "such as 2Mi",
		"shutdownTimeout: '120'":                               "such as 90s",
		"firmware: {secureBoot: true}":                         "needs type: efi",
		"firmware: {type: efi, enrolledKeys: true}":            "needs secureBoot",
		"boot: {cmdline: quiet}":                               "set boot.kernel",
		"graphics: {type: vnc, listen: localhost}":             "write an IP address",
		"consoles: [{type: file}]":                             "needs a path",
		"hostDevices: [{name: gpu, pci: '01:00.0'}]":           "lspci -D",
		"hostDevices: [{name: gpu}]":                           "either pci or usb",
		"filesystems: [{name: a, source: /a, readOnly: true}]": "driver: 9p",

		"firmware: {loader: /a.fd}":                                       "loader needs type",
		"firmware: {type: efi, nvramTemplate: /a.fd}":                     "needs loader",
		"firmware: {type: efi, loader: a.fd}":                             "absolute path",
		"firmware: {type: efi, loader: /a.fd, enrolledKeys: false}":       "leave enrolledKeys out",
		"cpu: {numaCells: [{cpus: '0'}, {}]}":                             "every cell or for none",
		"cpu: {numaCells: [{cpus: all}]}":                                 "numbers and ranges",
		"cpu: {numaCells: [{memory: 512}]}":                               "write a unit",
		"memory: 2Gi, cpu: {numaCells: [{memory: 1Gi}, {memory: 512Mi}]}": "must add up",
		"smbios: {bios: {date: '2024-04-01'}}":                            "month/day/year",
		"smbios: {system: {serial: ' a'}}":                                "serial",

		"consoleLog: {secretName: Web}":                                      "secretName",
		"consoleLog: {secretName: a}}, writeConnectionSecretToRef: {name: a": "a Secret of its own",

		"disks: [{name: a}]": "needs a source",
		"disks: [{name: a, block: /dev/a, volumeRef: {name: a}}]": "one source",
		"disks: [{name: a, file: /a.img}]":                        "format: qcow2",
		"disks: [{name: a, block: dev/a}]":                        "absolute path",
		"disks: [{name: a, device: cdrom, bus: virtio}]":          "no virtio cdrom",
		"disks: [{name: a, block: /a, wwn: 5000c50015ea71ad}]":    "bus: scsi",
		"disks: [{name: a, block: /a, io: native}]":               "cache: none",
		"disks: [{name: a, block: /a, target: /dev/vda}]":         "without /dev",
		"disks: [{name: a, block: /a, target: sda, bus: virtio}]": "does not fit the bus",
		"disks: [{name: a, url: 'https://me:pw@host/a.iso'}]":     "without credentials",

		"disks: [{name: a, block: /a, limits: {}}]":                     "iops or bytesPerSecond",
		"disks: [{name: a, block: /a, limits: {iops: 0}}]":              "greater than or equal to 1",
		"disks: [{name: a, block: /a, limits: {bytesPerSecond: 200}}]":  "write a unit",
		"disks: [{name: a, block: /a, limits: {bytesPerSecond: 200m}}]": "write a unit",

		"disks: [{name: a, block: /a, target: vda}, {name: b, block: /b, target: vda}]": "same target",
		"machine: q35, disks: [{name: a, block: /a, bus: ide}]":                         "no IDE bus",
		"boot: {order: [hd]}, disks: [{name: a, block: /a, bootOrder: 1}]":              "not both",
	} {
		t.Run(parameters, func(t *testing.T) {
			env.For(t).Refused("{apiVersion: $API, kind: Domain, metadata: {name: wrong}, spec: {forProvider: {"+parameters+"}}}", remedy)
		})
	}
}

func TestWhatAMachineWasCreatedWithCannotBeContradicted(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.PowerState, vm.Spec.ForProvider.Machine = v1alpha1.PowerStopped, "q35"
	e.Create(vm)
	e.WaitReady(vm)

	e.WantError(e.TryUpdate(vm, func() { vm.Spec.ForProvider.Firmware = &v1alpha1.Firmware{Type: "efi"} }), "firmware.type is immutable")
	e.WantError(e.TryUpdate(vm, func() { vm.Spec.ForProvider.Machine = "pc" }), "another chipset")
	change(e, vm, func(p *spec) { p.Firmware, p.Arch = &v1alpha1.Firmware{Type: "bios"}, "x86_64" })
}
