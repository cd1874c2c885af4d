//go:build e2e

package domain_test

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestARestartTokenDiscardsASavedGuestThatCannotResume(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	file := image(t, e, "data.img", "raw")
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "data", File: file, Format: "raw"}}
	e.Create(vm)
	e.WaitReady(vm)
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerUnmanaged })
	e.Virsh("managedsave", vm.Name)
	change(e, vm, func(p *spec) { p.Disks = nil })
	e.Run("rm", string(file))

	e.Update(vm, func() { vm.Spec.ForProvider.PowerState = v1alpha1.PowerRunning })
	e.WaitReason(vm, v1alpha1.ReasonStartFailed, string(file), "restartToken")
	change(e, vm, func(p *spec) { p.RestartToken = "1" })
	same(t, "state", e.Virsh("domstate", "--reason", vm.Name), "running (booted)")
}

func TestASavedGuestKeepsItsDiskUntilItHasResumed(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	data := rawVolume(e, "data")
	vm := e.Domain("vm")
	// A SCSI disk is unplugged without the help of a guest.
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "data", VolumeRef: harness.Ref(data), Bus: "scsi"}}
	e.Create(data, vm)
	e.WaitReady(vm)
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerUnmanaged })
	e.Virsh("managedsave", vm.Name)
	change(e, vm, func(p *spec) { p.Disks, p.Clock = nil, &v1alpha1.Clock{Offset: "localtime"} })
	e.Delete(data)
	e.WaitReason(data, v1alpha1.ReasonInUse, vm.Name)

	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerRunning })
	same(t, "state", e.Virsh("domstate", "--reason", vm.Name), "running (restored)")
	e.WaitGone(data)
	waitPending(e, vm, "clock")
}

func TestDeletionLeavesNothingOfADomainThatWasRenamedOrUndefined(t *testing.T) {
	t.Parallel()
	for name, byHand := range map[string]func(*harness.Env, *v1alpha1.Domain){
		"renamed": func(e *harness.Env, vm *v1alpha1.Domain) {
			e.Virsh("domrename", vm.Name, vm.Name+"-x")
			e.WaitReason(vm, v1alpha1.ReasonInvalid, "virsh domrename "+vm.Name+"-x "+vm.Name)
			e.Virsh("domrename", vm.Name+"-x", vm.Name)
			e.WaitReady(vm)
			e.Virsh("domrename", vm.Name, vm.Name+"-y")
		},
		"undefined": func(e *harness.Env, vm *v1alpha1.Domain) {
			e.Update(vm, func() {
				vm.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionDelete}
			})
			e.WaitReady(vm)
			e.Virsh("undefine", vm.Name)
			e.WaitReason(vm, v1alpha1.ReasonWaitingForDependency)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			pool, lan, subnet := e.Pool("pool"), e.Network("lan"), e.Subnet()
			lan.Spec.ForProvider.Subnets[0].CIDR = v1alpha1.CIDR(subnet.CIDR())
			root := e.Volume("root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("1Mi")})
			vm := e.Guest("vm", root, lan)
			p := &vm.Spec.ForProvider
			p.PowerState, p.CloudInit = v1alpha1.PowerStopped, harness.Script("true")
			p.Interfaces[0].Addresses, p.Interfaces[0].Hostname = []v1alpha1.IPAddress{v1alpha1.IPAddress(subnet.IP(4))}, "db"
			e.Create(pool, lan, root, vm)
			e.WaitReady(vm)
			harness.Must(t, harness.Contains(e.Virsh("net-dumpxml", lan.Name), subnet.IP(4)))

			byHand(e, vm)
			e.Remove(vm)
			lacks(t, "the list of domains", e.Virsh("list", "--all", "--name"), vm.Name)
			lacks(t, "the network", e.Virsh("net-dumpxml", lan.Name), subnet.IP(4))
			same(t, "files in the pool", e.Run("ls", pool.Spec.ForProvider.Path), root.Name)
		})
	}
}

func TestAGuestGetsOverWhatHappensAroundIt(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	small := harness.Dir(t)
	env.Run("mount", "-t", "tmpfs", "-o", "size=2m", "small", small)
	t.Cleanup(func() { env.Run("umount", "--lazy", small) })
	data := filepath.Join(small, "data.img")
	env.Run("truncate", "--size=1M", data)
	lan, root := env.Network("lan"), env.Overlay("root")
	web := env.Guest("web", root, lan)
	p := &web.Spec.ForProvider
	p.Disks = append(p.Disks, v1alpha1.Disk{Name: "data", File: v1alpha1.HostPath(data), Format: "raw"})
	p.Interfaces = append(p.Interfaces, v1alpha1.Interface{Name: "office", Bridge: hostLink(t, env), Addresses: []v1alpha1.IPAddress{"192.0.2.10"}})
	p.CloudInit = harness.Script("ip link set eth1 up; ip address add 192.0.2.10/24 dev eth1; lab-httpd; lab-agent; lab-dhcp eth0")
	env.Create(lan, root)
	env.Boot(web)
	ip := env.Secret(web)["ip"]
	bootID := env.Page(ip, "boot-id")

	t.Run("a declared address is not published while the agent reports another", func(t *testing.T) {
		e := env.For(t)
		e.Update(web, func() { web.Spec.ForProvider.Interfaces[1].Addresses[0] = "192.0.2.99" })
		e.WaitReason(web, v1alpha1.ReasonWaitingForAddress, "192.0.2.99", "reports 192.0.2.10")
		e.WaitSecret(web, map[string]string{"office_ipv4": "192.0.2.10"})
		change(e, web, func(p *spec) { p.Interfaces[1].Addresses[0] = "192.0.2.10" })
	})

	t.Run("it resumes once its storage has room", func(t *testing.T) {
		e := env.For(t)
		filler := filepath.Join(small, "filler")
		e.Run("fallocate", "--length=2M", filler)
		e.InGuest(web.Name, "(sleep 2; echo written >/dev/vdb; sync) >/dev/null 2>&1 &")
		e.WaitReason(web, xpv2.ReasonUnavailable, "I/O error", "free space")
		e.Run("rm", filler)
		e.WaitReady(web)
		same(t, "the disk", e.Run("head", "--bytes=7", data), "written")
	})

	t.Run("it is plugged back into a network that was restarted", func(t *testing.T) {
		e := env.For(t)
		e.Virsh("net-destroy", lan.Name)
		e.WaitEvent(web, "Reattached")
		e.WaitReady(web)
		same(t, "boot ID", e.Page(ip, "boot-id"), bootID)
		waitSettled(e, web)
		staysSettled(t, e, web)
	})
}

func TestADomainIsNotReadyWhileItsNetworkIsDown(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	lan, subnet := e.Name("lan"), e.Subnet()
	e.VirshXML(fmt.Sprintf("<network><name>%s</name><ip address='%s' prefix='24'/></network>", lan, subnet.IP(1)), "net-define")
	e.Virsh("net-start", lan)
	t.Cleanup(func() { e.Virsh("net-destroy " + lan + "; net-undefine " + lan) })
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", Network: lan, Addresses: []v1alpha1.IPAddress{v1alpha1.IPAddress(subnet.IP(4))}}}
	e.Create(vm)
	e.WaitReady(vm)

	e.Virsh("net-destroy", lan)
	e.WaitReason(vm, v1alpha1.ReasonWaitingForAddress, "is not running; start it")
	e.Virsh("net-start", lan)
	e.WaitReady(vm)
	tap := e.DomainXML(vm.Name).Devices.Interfaces[0].Target.Dev
	harness.Must(t, harness.Contains(e.Run("ip", "link", "show", tap), "master "+e.NetworkXML(lan).Bridge.Name))
	lacks(t, "the list of networks", e.Virsh("net-list", "--all", "--name"), vm.Status.AtProvider.UUID)
}

func TestMemoryThatNUMACellsDoNotAllowIsReported(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	cells := func(mebibytes int) []v1alpha1.XMLPatch {
		return []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/domain/cpu", XML: fmt.Sprintf("<numa><cell id='0' cpus='0' memory='%d' unit='KiB'/></numa>", mebibytes<<10)}}
	}
	vm := e.Domain("vm")
	vm.Spec.ForProvider.PowerState, vm.Spec.ForProvider.XMLPatches = v1alpha1.PowerStopped, cells(192)
	e.Create(vm)
	e.WaitReady(vm)

	e.Update(vm, func() { vm.Spec.ForProvider.Memory = harness.Quantity("256Mi") })
	e.WaitReason(vm, v1alpha1.ReasonInvalid, "NUMA cells of 192Mi", "256Mi")
	waitPending(e, vm, "memory")
	change(e, vm, func(p *spec) { p.XMLPatches = cells(256) })
	same(t, "memory", vm.Status.AtProvider.Memory.String(), "256Mi")
}

func TestASlowStartIsWaitedForAndKeepsItsError(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// QEMU waits for this server's greeting, which never comes.
	server, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer server.Close()
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "remote", URL: "nbd://" + server.Addr().String() + "/disk"}}
	e.Create(vm)
	e.WaitReason(vm, xpv2.ReasonUnavailable, "still starting")
	harness.Must(t, server.Close())
	e.WaitReason(vm, v1alpha1.ReasonStartFailed, "qemu")
}

func TestOneEditRemovesADiskAndAddsSeveral(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	disk := func(name string) v1alpha1.Disk {
		return v1alpha1.Disk{Name: name, File: image(t, e, name, "raw"), Format: "raw"}
	}
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{disk("old")}
	e.Create(vm)
	e.WaitReady(vm)

	// With no system to let go of it, the old disk keeps the address that the definition gives to the first new one.
	change(e, vm, func(p *spec) { p.Disks = []v1alpha1.Disk{disk("a"), disk("b"), disk("c")} })
	waitPending(e, vm, "disks[old]")
	same(t, "requests to plug", e.Calls("call=DomainAttachDeviceFlags"), 3)
}

func TestAMovedReservationIsOneUpdateOfTheNetwork(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	lan, subnet := e.Network("lan"), e.Subnet()
	lan.Spec.ForProvider.Subnets[0].CIDR = v1alpha1.CIDR(subnet.CIDR())
	vm := e.Domain("vm")
	vm.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	vm.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", NetworkRef: harness.Ref(lan), Addresses: []v1alpha1.IPAddress{v1alpha1.IPAddress(subnet.IP(4))}}}
	e.Create(lan, vm)
	e.WaitReady(vm)

	change(e, vm, func(p *spec) { p.Interfaces[0].Addresses[0] = v1alpha1.IPAddress(subnet.IP(5)) })
	same(t, "updates", e.Calls("call=NetworkUpdate"), 2)
	hosts := e.NetworkXML(lan.Name).IPs[0].DHCP.Hosts
	same(t, "reservations", fmt.Sprint(len(hosts), " ", hosts[0].IP), "1 "+subnet.IP(5))
}

func TestTheBasesOfAFileAreNamedInTheDefinition(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	first, second := string(image(t, e, "first", "qcow2")), string(image(t, e, "second", "raw"))
	top := filepath.Join(harness.Dir(t), "top")
	e.Run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", first, top)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "root", File: v1alpha1.HostPath(top), Format: "qcow2"}}
	e.Create(vm)
	e.WaitReady(vm)
	harness.Must(t, harness.Contains(definition(e, vm), first))
	staysSettled(t, e, vm)

	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerStopped })
	e.Run("qemu-img", "rebase", "-u", "-F", "raw", "-b", second, top)
	change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerRunning })
	harness.Must(t, harness.Contains(definition(e, vm), second))
	lacks(t, "the running domain", liveXML(e, vm), first)
}

func TestAMachineKeepsItsVideoCardOrItsLackOfOne(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	e.Create(vm)
	e.WaitReady(vm)
	harness.Must(t, harness.Contains(definition(e, vm), "<model type='vga'"))

	// This is the machine as a release that gave no card has it.
	before, rest, _ := strings.Cut(e.Virsh("dumpxml", "--inactive", vm.Name), "    <video>")
	_, after, _ := strings.Cut(rest, "</video>\n")
	e.VirshXML(strings.Replace(before+after, `,"video":"vga"`, "", 1), "define")
	e.Reconcile(2, vm)
	lacks(t, "the definition", definition(e, vm), "<video>")

	e.Virsh("undefine", vm.Name)
	e.Reconcile(1, vm)
	e.WaitReady(vm)
	lacks(t, "the new definition", definition(e, vm), "<video>")
}
