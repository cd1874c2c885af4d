//go:build e2e

package realhosts

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestMachinesMoveToANewerLibvirtAndBackOnlyWhereThatWorks(t *testing.T) {
	t.Parallel()
	r := harness.NewRack(t, harness.HostOptions{}, harness.HostOptions{Debian: host.DebianRelease})
	old, current := r.Members[0], r.Members[1]
	blocked := func(d *v1alpha1.Domain, phrases ...string) {
		t.Helper()
		r.WaitCondition(d, v1alpha1.TypeMoving, corev1.ConditionFalse, append(phrases, "Blocked")...)
	}
	w := r.Writer("web", old, r.Local)
	w.Spec.ForProvider.CPU = &v1alpha1.CPU{Model: "qemu64"}
	// Each version of libvirt must keep every kind of rule as it was sent.
	nic := &w.Spec.ForProvider.Interfaces[0]
	nic.AntiSpoof, nic.AllowedAddresses = new(true), []v1alpha1.AddressRange{"10.100.200.0/24", "fd00::/64"}
	nic.Firewall = &v1alpha1.Firewall{
		Ingress: &[]v1alpha1.FirewallRule{{Protocol: v1alpha1.ProtocolTCP, Ports: []v1alpha1.PortRange{"80"}}, {Protocol: v1alpha1.ProtocolICMP}},
		Egress:  &[]v1alpha1.FirewallRule{{Protocol: v1alpha1.ProtocolUDP, Ports: []v1alpha1.PortRange{"53"}}},
	}
	w.Start()
	boot := w.BootID()
	for _, to := range []*harness.Member{current, old} {
		r.Pin(w.Domain, to)
		r.WantOnlyOn(w.Domain, to, w.Root, w.Data)
		if w.Check(); w.BootID() != boot || len(w.Status.AtProvider.PendingChanges) > 0 {
			t.Fatalf("the guest has booted again, or %v is pending", w.Status.AtProvider.PendingChanges)
		}
	}
	r.Remove(w.Domain)

	t.Log("A machine that was made on the newer host has a machine type that the older one lacks.")
	young := r.Domain("young")
	young.Spec.ForProvider.Placement = &v1alpha1.Placement{Host: v1alpha1.HostName(current.Name), OnMove: v1alpha1.MoveLiveOrRestart}
	r.Boot(young)
	r.Pin(young, old)
	blocked(young, old.Name+" cannot run the machine type "+young.Status.AtProvider.Machine)

	t.Log("A machine with the host's own CPU, firmware variables and a TPM.")
	efi := r.Domain("efi")
	spec := &efi.Spec.ForProvider
	spec.Placement = &v1alpha1.Placement{Host: v1alpha1.HostName(old.Name)}
	spec.Firmware, spec.TPM = &v1alpha1.Firmware{Type: v1alpha1.FirmwareEFI}, &v1alpha1.TPM{}
	r.Boot(efi)
	nvram := "/var/lib/libvirt/qemu/nvram/" + efi.Name + "_VARS.fd"
	setPower := func(power v1alpha1.PowerState) {
		r.Update(efi, func() { efi.Spec.ForProvider.PowerState = power })
		r.WaitReady(efi)
	}
	setPower(v1alpha1.PowerStopped)
	old.Run("sh", "-c", "printf marker | dd of="+nvram+" bs=1 seek=500000 conv=notrunc")
	r.Pin(efi, current)
	r.WantOnlyOn(efi, current)
	setPower(v1alpha1.PowerRunning)
	harness.Must(t, harness.Contains(current.Virsh("dumpxml", efi.Name), nvram))
	current.Run("grep", "-q", "marker", nvram)
	r.Pin(efi, old)
	blocked(efi, old.Name+" cannot give the guest its CPU")
}
