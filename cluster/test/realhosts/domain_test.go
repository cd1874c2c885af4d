//go:build e2e

package realhosts

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestDomainsOnANewerLibvirt(t *testing.T) {
	t.Parallel()
	env := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{Debian: host.DebianRelease}))
	lan, vm := env.Network("lan"), env.Domain("vm")
	vm.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", NetworkRef: harness.Ref(lan), WaitFor: v1alpha1.WaitForNone}}
	env.Create(lan, vm)
	env.WaitReady(vm)

	t.Run("a patch gives a watchdog another action than the chipset's", func(t *testing.T) {
		e := env.For(t)
		for _, action := range []string{"poweroff", "reset"} {
			e.Update(vm, func() {
				vm.Spec.ForProvider.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/domain/devices", XML: "<watchdog model='i6300esb' action='" + action + "'/>"}}
			})
			e.WaitReady(vm)
			harness.Must(t, harness.Contains(e.Virsh("dumpxml", "--inactive", vm.Name), "'i6300esb' action='"+action, "'itco' action='"+action))
		}
	})

	t.Run("a guest is plugged back into a network that was restarted", func(t *testing.T) {
		e := env.For(t)
		e.Virsh("net-destroy", lan.Name)
		e.WaitEvent(vm, "Reattached")
		e.WaitReady(lan, vm)
		tap := e.DomainXML(vm.Name).Devices.Interfaces[0].Target.Dev
		harness.Must(t, harness.Contains(e.Run("ip", "link", "show", tap), "master "+lan.Status.AtProvider.Bridge))
	})

	t.Run("a foreign guest that is stuck in a job holds up no other", func(t *testing.T) {
		e := env.For(t)
		e.VirshXML("<domain type='qemu'><name>stuck</name><memory unit='MiB'>64</memory><os><type>hvm</type></os></domain>", "create")
		pid := e.Run("cat", "/run/libvirt/qemu/stuck.pid")
		e.Run("kill", "-STOP", pid)
		defer e.Run("kill", "-CONT", pid)
		go func() { _, _ = e.TryVirsh("suspend", "stuck") }()
		e.Eventually(func() error { return harness.Contains(e.Virsh("domcontrol", "stuck"), "occupied") })

		pool := e.Pool("pool")
		pool.Spec.ForProvider.Path = "/var/lib/libvirt/images/other"
		root := e.Volume("root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("1Mi")})
		other := e.Guest("other", root)
		other.Spec.ForProvider.CloudInit = harness.Script("true")
		e.Create(pool, root, other)
		e.WaitReady(root, other)
		e.Remove(other)
	})
}
