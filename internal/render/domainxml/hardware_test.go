package domainxml_test

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

func TestHardwareFollowsFromTheHost(t *testing.T) {
	for _, tc := range []struct {
		fields, configured string
		want               domainxml.Hardware
	}{
		{"", "", domainxml.Hardware{VirtType: "kvm", Arch: "x86_64", Machine: "pc-q35-7.2", Firmware: "bios", CPUMode: "host-passthrough", Video: "vga"}},
		{"machine: pc", "qemu", domainxml.Hardware{VirtType: "qemu", Arch: "x86_64", Machine: "pc-i440fx-7.2", Firmware: "bios", CPUMode: "maximum", Video: "vga"}},
		{"arch: aarch64", "kvm", domainxml.Hardware{VirtType: "qemu", Arch: "aarch64", Machine: "virt-7.2", Firmware: "efi", CPUMode: "maximum"}},
	} {
		h := host(t)
		h.VirtType = tc.configured
		got, err := domainxml.Choose(h, parameters(t, tc.fields))
		must(t, err)
		same(t, got, tc.want)
	}
	_, err := domainxml.Choose(host(t), parameters(t, "arch: riscv64"))
	wantError(t, err, "no QEMU for arch riscv64")
}

func TestHardwareChangesOnlyWhereTheSpecSaysSo(t *testing.T) {
	old := domainxml.Hardware{VirtType: "qemu", Arch: "x86_64", Machine: "pc-q35-2.0", Firmware: "efi", CPUMode: "host-model"}
	upgraded, accelerated := old, old
	upgraded.Machine, accelerated.VirtType, accelerated.CPUMode = "pc-q35-6.2", "kvm", "host-passthrough"
	for fields, want := range map[string]domainxml.Hardware{"": old, "machine: q35": old, "machine: pc-q35-6.2": upgraded, "virtType: kvm": accelerated} {
		got, err := old.Revise(host(t), parameters(t, fields))
		must(t, err)
		same(t, got, want)
	}
	for _, fields := range []string{"machine: pc", "arch: s390x", "firmware: {type: bios}"} {
		_, err := old.Revise(host(t), parameters(t, fields))
		wantError(t, err, "cannot change")
	}
}

func TestANewDomainGetsTheCPUModelOfItsGroup(t *testing.T) {
	const rome = "custom EPYC-Rome"
	for name, tc := range map[string]struct{ created, later, groupThen, groupNow, want string }{
		"it names no CPU":           {"", "", "EPYC-Rome", "EPYC-Rome", rome},
		"it names only features":    {"cpu: {features: [{name: avx}]}", "cpu: {features: [{name: avx}]}", "EPYC-Rome", "EPYC-Rome", rome},
		"it names a mode":           {"cpu: {mode: host-model}", "cpu: {mode: host-model}", "EPYC-Rome", "EPYC-Rome", "host-model "},
		"it names a model":          {"cpu: {model: Haswell}", "cpu: {model: Haswell}", "EPYC-Rome", "EPYC-Rome", "custom Haswell"},
		"it drops its own model":    {"cpu: {model: Haswell}", "", "EPYC-Rome", "EPYC-Milan", rome},
		"it has another arch":       {"arch: aarch64", "arch: aarch64", "EPYC-Rome", "EPYC-Rome", "maximum "},
		"it changes its virtType":   {"", "virtType: qemu", "EPYC-Rome", "EPYC-Milan", rome},
		"the group changes its CPU": {"", "", "EPYC-Rome", "EPYC-Milan", rome},
		"the group drops its CPU":   {"", "", "EPYC-Rome", "", rome},
		"the group gains a CPU":     {"", "", "", "EPYC-Rome", "host-passthrough "},
	} {
		t.Run(name, func(t *testing.T) {
			then, now, in := host(t), host(t), input(t, tc.later)
			then.CPUModel, now.CPUModel = tc.groupThen, tc.groupNow
			recorded, err := domainxml.Choose(then, parameters(t, tc.created))
			must(t, err)
			in.Hardware, err = recorded.Revise(now, in.Spec)
			must(t, err)
			xml := render(t, in).XML
			same(t, drift.Value(xml, "cpu/@mode")+" "+drift.Value(xml, "cpu/model"), tc.want)
		})
	}
}

func TestOnlyANewPCGetsAVideoCardUnasked(t *testing.T) {
	const vga, qxl = `<model type='vga'/>`, `<model type='qxl'/>`
	for fields, want := range map[string]struct{ created, recordedWithout string }{
		"":                       {vga, ""},
		"graphics: {type: none}": {vga, ""},
		"graphics: {type: vnc}":  {vga, vga},
		"video: {model: none}":   {`<model type='none'/>`, `<model type='none'/>`},
		"arch: aarch64":          {"", ""},
		`xmlPatches: [{op: Add, path: /domain/devices, xml: "<video>` + qxl + `</video>"}]`: {qxl, qxl},
	} {
		t.Run(fields, func(t *testing.T) {
			in := input(t, fields)
			same(t, xmlAt(render(t, in).XML, "devices/video/model"), want.created)
			in.Hardware.Video = ""
			same(t, xmlAt(render(t, in).XML, "devices/video/model"), want.recordedWithout)
		})
	}
}
