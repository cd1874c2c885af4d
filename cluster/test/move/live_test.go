//go:build e2e

// Package move tests moves of machines between real hosts, and drains. Package faults interrupts them.
package move

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/pki"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

type configSpec = v1alpha1.ClusterProviderConfigSpec

func newRack(t *testing.T, hosts int) *harness.Rack {
	t.Helper()
	return harness.NewRack(t, make([]harness.HostOptions, hosts)...)
}

// wantSteady watches the namespace's Domains and Volumes until the function that it returns is called. That fails if one was not Ready meanwhile.
func wantSteady(t *testing.T, r *harness.Rack) (end func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	lists := []client.ObjectList{&v1alpha1.DomainList{}, &v1alpha1.VolumeList{}}
	done := make(chan struct{}, len(lists))
	for _, list := range lists {
		harness.Must(t, r.Client.List(ctx, list, client.InNamespace(r.Namespace)))
		watch, err := r.Client.Watch(ctx, list, &client.ListOptions{Namespace: r.Namespace, Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})
		harness.Must(t, err)
		go func() {
			defer func() { done <- struct{}{} }()
			for event := range watch.ResultChan() {
				if o, ok := event.Object.(harness.Conditioned); ok && o.GetCondition(xpv2.TypeReady).Status != corev1.ConditionTrue {
					t.Errorf("%s was not Ready: %+v", o.GetName(), o.GetCondition(xpv2.TypeReady))
				}
			}
		}()
	}
	return func() {
		cancel()
		for range lists {
			<-done
		}
	}
}

// moveLive moves a guest, and checks that nobody could tell but by its host.
func moveLive(t *testing.T, r *harness.Rack, w *harness.Writer, to *harness.Member) {
	t.Helper()
	boot, secret := w.BootID(), r.Secret(w.Domain)
	end := wantSteady(t, r)
	r.Pin(w.Domain, to)
	r.WantOnlyOn(w.Domain, to, w.Root, w.Data)
	r.Reconcile(1, w.Domain, w.Root, w.Data)
	end()
	w.Check()
	if now := r.Secret(w.Domain); w.BootID() != boot || !maps.Equal(now, secret) {
		t.Errorf("the guest has booted again, or its secret has changed from %v to %v", secret, now)
	}
	if status := w.Status.AtProvider; len(status.PendingChanges) > 0 || !*status.Autostart {
		t.Errorf("after the move %v is pending, and autostart is %t", status.PendingChanges, *status.Autostart)
	}
}

func waitMoving(r *harness.Rack, d *v1alpha1.Domain, reason xpv2.ConditionReason, phrases ...string) {
	status := corev1.ConditionFalse
	if reason == v1alpha1.ReasonMoveUnderWay {
		status = corev1.ConditionTrue
	}
	r.WaitCondition(d, v1alpha1.TypeMoving, status, append(phrases, string(reason)+": ")...)
}

func TestARunningMachineMovesWithItsDisks(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	w := r.Writer("web", kvm1, r.Local)
	harness.LogConsole(w.Domain)
	for i := range w.Spec.ForProvider.Disks {
		w.Spec.ForProvider.Disks[i].Limits = &v1alpha1.DiskLimits{IOPS: new(int32(6000))}
	}
	w.Start()
	r.Update(w.Domain, func() { w.Spec.ForProvider.Disks[0].Limits = nil })
	r.WaitReady(w.Domain)
	kvm1.PrintOnConsole(w.Name, "before the move")

	moveLive(t, r, w, kvm2)
	kvm2.PrintOnConsole(w.Name, "after the move")
	r.WaitConsoleLog(w.Domain, "before the move", "after the move")
	harness.Must(t, harness.Contains(kvm2.Virsh("blkdeviotune", w.Name, "vdb"), "total_iops_sec : 6000"))
	r.WaitEvent(w.Domain, "Moved", "from "+kvm1.Name+" to "+kvm2.Name+" (live) in ", "of downtime")
	if metrics := harness.ReadMetrics(t); metrics.Sum("provider_libvirt_move_downtime_seconds", "kind=live") == 0 || metrics.Sum("provider_libvirt_moves_total", "result=moved") == 0 {
		t.Error("the metrics show no move")
	}
	if w.Root.Status.AtProvider.BackingStore == "" {
		t.Error("the overlay has lost its base, although both hosts have it")
	}
	if kibibytes, _ := strconv.Atoi(strings.Fields(kvm2.Run("du", "-k", w.Data.Status.AtProvider.Path))[0]); kibibytes > 8<<10 {
		t.Errorf("the raw disk is no longer sparse: it takes %d KiB", kibibytes)
	}
	calls := r.MutatingCalls()
	if r.Reconcile(2, w.Domain, w.Root, w.Data); r.MutatingCalls() != calls {
		t.Error("the machine has not settled on its new host")
	}

	t.Log("With TLS, a host without certificates fails the move, and with them it works.")
	r.Configure(kvm1, func(c *configSpec) { c.Migration.TLS = true })
	r.Pin(w.Domain, kvm1)
	waitMoving(r, w.Domain, v1alpha1.ReasonMoveFailed, "/etc/pki/qemu")
	r.Pin(w.Domain, kvm2)
	r.WantOnlyOn(w.Domain, kvm2, w.Root, w.Data)
	authority, err := pki.NewAuthority("hosts")
	harness.Must(t, err)
	for _, m := range r.Members {
		identity, err := authority.Issue(m.Name, m.Run("hostname"))
		harness.Must(t, err)
		dir := harness.Dir(t)
		for name, content := range map[string][]byte{"ca-cert": identity.CA, "server-cert": identity.Cert, "server-key": identity.Key, "client-cert": identity.Cert, "client-key": identity.Key} {
			harness.Must(t, os.WriteFile(filepath.Join(dir, name+".pem"), content, 0o644))
		}
		m.Run("sh", "-c", "mkdir -p /etc/pki && cp -r "+dir+" /etc/pki/qemu")
	}
	r.Configure(kvm1, func(c *configSpec) { c.Migration.TLSName = "another.example" })
	r.Pin(w.Domain, kvm1)
	waitMoving(r, w.Domain, v1alpha1.ReasonMoveFailed, "another.example")
	r.Pin(w.Domain, kvm2)
	r.WantOnlyOn(w.Domain, kvm2, w.Root, w.Data)
	r.Configure(kvm1, func(c *configSpec) { c.Migration.TLSName = "" })
	moveLive(t, r, w, kvm1)
}

func TestARunningMachineMovesOnSharedStorageWithItsReservation(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	nat, subnet := r.Network("nat"), r.Subnet()
	nat.Spec.ForProvider.Subnets[0].CIDR = v1alpha1.CIDR(subnet.CIDR())
	r.Create(nat)
	r.WaitEverywhere(nat)
	w := r.Writer("web", kvm1, r.Shared)
	w.Spec.ForProvider.Interfaces[0] = v1alpha1.Interface{
		Name: "eth0", NetworkRef: harness.Ref(nat), Addresses: []v1alpha1.IPAddress{v1alpha1.IPAddress(subnet.IP(10))}, Hostname: v1alpha1.DHCPName(w.Name),
	}
	w.Start()
	inode := kvm1.Run("stat", "--format=%i", r.Shared.Spec.ForProvider.Path+"/"+w.Data.Name)

	moveLive(t, r, w, kvm2)
	if now := kvm2.Run("stat", "--format=%i", w.Data.Status.AtProvider.Path); now != inode {
		t.Errorf("the shared disk was file %s, and is now %s", inode, now)
	}
	harness.Must(t, harness.Contains(kvm2.Virsh("net-dumpxml", nat.Name), subnet.IP(10)))

	t.Log("Its first-boot disk is in the shared pool too, and goes with the machine's deletion.")
	r.Remove(w.Domain, w.Root, w.Data)
	if left := kvm1.Run("ls", "-A", r.Shared.Spec.ForProvider.Path); left != "" {
		t.Errorf("the shared pool still has %s", left)
	}
}

func TestAnOverlayBecomesAWholeDiskWhereItsBaseMayDiffer(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	// Both hosts have a base of one name and size that nobody manages, and the second one's is all zeros.
	folder, base := r.Local.Spec.ForProvider.Path, &v1alpha1.VolumeName{Pool: r.Local.Name, Name: "by-hand"}
	kvm1.Run("qemu-img", "convert", "-O", "raw", folder+"/"+r.Base.Name, folder+"/by-hand")
	kvm2.Run("truncate", "--size", kvm1.Run("stat", "--format=%s", folder+"/by-hand"), folder+"/by-hand")
	for _, m := range r.Members {
		m.Virsh("pool-refresh", r.Local.Name)
	}
	w := r.Writer("web", kvm1, r.Local)
	w.Root.Spec.ForProvider.BackingStore = &v1alpha1.VolumeOrigin{Volume: base}
	disk := r.Volume("off-root", *w.Root.Spec.ForProvider.DeepCopy())
	off := stopped(r, "off", kvm1, disk)
	r.Create(disk, off)
	w.Start()
	r.WaitReady(off, disk)

	moveLive(t, r, w, kvm2)
	r.Pin(off, kvm2)
	r.WantOnlyOn(off, kvm2, disk)
	want := strings.Fields(kvm1.Run("sha256sum", folder+"/by-hand"))[0]
	for _, v := range []*v1alpha1.Volume{w.Root, disk} {
		flat := filepath.Join(harness.Dir(t), "flat")
		kvm2.Run("qemu-img", "convert", "--force-share", "-O", "raw", v.Status.AtProvider.Path, flat)
		if got := strings.Fields(kvm2.Run("sha256sum", flat))[0]; got != want || v.Status.AtProvider.BackingStore != "" {
			t.Errorf("%s has the base %q and the digest %s; want no base, and %s", v.Name, v.Status.AtProvider.BackingStore, got, want)
		}
	}
	harness.Must(t, harness.Contains(kvm2.Virsh("dumpxml", "--inactive", w.Name), w.Root.Name))
	if strings.Contains(kvm2.Virsh("dumpxml", "--inactive", w.Name)+kvm2.Virsh("dumpxml", w.Name)+kvm2.Virsh("dumpxml", off.Name), "file='"+folder+"/by-hand'/>\n") {
		t.Error("a machine still names the base")
	}
}

func TestAMoveShowsProgressAndCanBeCalledOff(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	w := r.Writer("web", kvm1, r.Local)
	w.Start()
	boot := w.BootID()
	r.Configure(kvm1, func(c *configSpec) { c.Migration.BytesPerSecond = harness.Quantity("1Mi") })
	startSlowly := func() {
		r.Pin(w.Domain, kvm2)
		r.WaitFor(w.Domain, "progress", func() bool {
			m := w.Status.AtProvider.Move
			return m != nil && m.To == kvm2.Name && m.Phase == v1alpha1.MoveCopying && strings.HasSuffix(m.Progress, "%") && m.Progress != "0%"
		})
	}

	startSlowly()
	r.Update(w.Domain, func() { w.Spec.ForProvider.Autostart = new(false) })
	r.Update(w.Data, func() { w.Data.Spec.ForProvider.Capacity = harness.Quantity("32Mi") })
	r.WaitReason(w.Domain, v1alpha1.ReasonWaitingForDependency, "edits wait")
	r.WaitReason(w.Data, v1alpha1.ReasonWaitingForDependency, "is moving")
	r.Pin(w.Domain, kvm1)
	r.WantOnlyOn(w.Domain, kvm1, w.Root, w.Data)
	r.WaitEvent(w.Domain, "MoveCalledOff")
	if w.Check(); w.BootID() != boot || *w.Status.AtProvider.Autostart || w.Data.Status.AtProvider.Capacity != "32Mi" {
		t.Errorf("want the same boot and both edits, have autostart %t and %s", *w.Status.AtProvider.Autostart, w.Data.Status.AtProvider.Capacity)
	}

	t.Log("A guest that changes its memory faster than it is sent is given up on, and runs on.")
	r.Configure(kvm1, func(c *configSpec) {
		c.Migration.BytesPerSecond, c.Migration.ConvergeTimeout = harness.Quantity("16Mi"), &metav1.Duration{Duration: 1e9}
	})
	kvm1.InGuest(w.Name, "cat /bin/busybox /bin/busybox /bin/busybox /bin/busybox /bin/busybox /bin/busybox >/tmp/a; "+
		"(while [ -e /tmp/a ]; do dd if=/tmp/a of=/tmp/b bs=1M conv=notrunc; dd if=/tmp/b of=/tmp/a bs=1M conv=notrunc; done) >/dev/null 2>&1 & echo $! >/run/busy")
	r.Pin(w.Domain, kvm2)
	waitMoving(r, w.Domain, v1alpha1.ReasonMoveGivenUp, "did not converge within 1s")
	kvm1.InGuest(w.Name, "kill $(cat /run/busy)")
	r.WantOnlyOn(w.Domain, kvm1, w.Root, w.Data)
	calls := r.MutatingCalls()
	r.Reconcile(2, w.Domain)
	if w.Check(); w.BootID() != boot || r.MutatingCalls() != calls {
		t.Error("the guest has booted again, or the move was tried again")
	}

	t.Log("A deletion calls the move off, and leaves nothing on either host.")
	r.Configure(kvm1, func(c *configSpec) {
		c.Migration.BytesPerSecond, c.Migration.ConvergeTimeout = harness.Quantity("1Mi"), nil
	})
	r.Pin(w.Domain, kvm1)
	startSlowly()
	uuid := w.Status.AtProvider.UUID
	r.Remove(w.Domain, w.Root, w.Data)
	for _, m := range r.Members {
		if left := m.Belongings(w.Name, uuid); len(left) > 0 {
			t.Errorf("%s still has %v", m.Name, left)
		}
	}
}
