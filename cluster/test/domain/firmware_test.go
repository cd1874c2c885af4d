//go:build e2e

package domain_test

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const (
	plainLoader  = "/usr/share/OVMF/OVMF_CODE_4M.fd"
	secureLoader = "/usr/share/OVMF/OVMF_CODE_4M.secboot.fd"
	plainVars    = "/usr/share/OVMF/OVMF_VARS_4M.fd"
)

func TestAMachineStartsWithTheFirmwareThatItNames(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	// libvirt knows nothing of these copies, so it cannot pick either by itself.
	dir := harness.Dir(t)
	loader, template := filepath.Join(dir, "code.fd"), filepath.Join(dir, "vars.fd")
	env.Run("cp", plainLoader, loader)
	env.Run("cp", plainVars, template)
	patch := v1alpha1.XMLPatch{Op: v1alpha1.PatchAdd, Path: "/domain/os", XML: "<loader type='pflash' readonly='yes'>" + loader + "</loader><nvram template='" + template + "'/>"}
	for name, tc := range map[string]struct {
		firmware v1alpha1.Firmware
		patches  []v1alpha1.XMLPatch
		want     []string
	}{
		"efi":     {v1alpha1.Firmware{Type: "efi", Loader: v1alpha1.HostPath(loader), NVRAMTemplate: v1alpha1.HostPath(template)}, nil, []string{">" + loader + "<", template}},
		"patched": {v1alpha1.Firmware{Type: "efi"}, []v1alpha1.XMLPatch{patch}, []string{">" + loader + "<", template}},
		"secure":  {v1alpha1.Firmware{Type: "efi", Loader: secureLoader, NVRAMTemplate: plainVars, SecureBoot: new(true)}, nil, []string{"secure='yes'", secureLoader}},
		"bios":    {v1alpha1.Firmware{Type: "bios", Loader: "/usr/share/seabios/bios-256k.bin"}, nil, []string{"bios-256k.bin"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := env.For(t)
			vm := e.Domain(name)
			vm.Spec.ForProvider.Firmware, vm.Spec.ForProvider.XMLPatches = &tc.firmware, tc.patches
			e.Create(vm)
			e.WaitReady(vm)
			harness.Must(t, harness.Contains(liveXML(e, vm), tc.want...))
			same(t, "firmware", vm.Status.AtProvider.Firmware, tc.firmware.Type)
			staysSettled(t, e, vm)
			if name == "efi" {
				change(e, vm, func(p *spec) { p.Firmware.NVRAMTemplate = plainVars })
				waitPending(e, vm, "firmware.nvramTemplate")
			}
			e.Remove(vm)
		})
	}
}

func TestTheGuestSeesItsSMBIOSStrings(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	root := e.Overlay("root")
	vm := e.Guest("vm", root)
	vm.Spec.ForProvider.Ignition = &v1alpha1.Ignition{Config: v1alpha1.Content{Value: new(`{"ignition":{"version":"3.3.0"}}`)}}
	vm.Spec.ForProvider.SMBIOS = &v1alpha1.SMBIOS{
		BIOS:       &v1alpha1.SMBIOSBIOS{Vendor: "A, <B> & C", Date: "04/01/2024"},
		System:     &v1alpha1.SMBIOSSystem{Serial: "ds=nocloud;h=web", Product: "same", Family: "same"},
		BaseBoard:  &v1alpha1.SMBIOSBaseBoard{Asset: "board"},
		Chassis:    &v1alpha1.SMBIOSChassis{Asset: "rack 7"},
		OEMStrings: []v1alpha1.SMBIOSString{"first-oem", "second-oem"},
	}
	e.Create(root)
	release := e.GuestSlots(1)
	e.Create(vm)
	e.WaitCondition(vm, v1alpha1.TypeAgentConnected, corev1.ConditionTrue)
	release()
	same(t, "the guest's strings", e.InGuest(vm.Name, "cd /sys/class/dmi/id; cat bios_vendor bios_date product_serial product_family board_asset_tag chassis_asset_tag; grep -c second-oem /sys/firmware/dmi/tables/DMI"),
		"A, <B> & C\n04/01/2024\nds=nocloud;h=web\nsame\nboard\nrack 7\n1")

	change(e, vm, func(p *spec) {
		p.SMBIOS.System, p.SMBIOS.OEMStrings = &v1alpha1.SMBIOSSystem{Product: "same", SKU: "new"}, p.SMBIOS.OEMStrings[1:]
	})
	waitPending(e, vm, "smbios")
	harness.Must(t, harness.Contains(definition(e, vm), "<entry name='sku'>new<", "<entry name='product'>same<", "second-oem"))
	lacks(t, "the definition", definition(e, vm), "nocloud", "family", "first-oem")
	change(e, vm, func(p *spec) { p.SMBIOS = nil })
	lacks(t, "the definition", definition(e, vm), "smbios")
}
