//go:build e2e

package move

import (
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func blank(r *harness.Rack, short string) *v1alpha1.Volume {
	return r.Volume(short, v1alpha1.VolumeParameters{PoolRef: harness.Ref(r.Local), Capacity: harness.Quantity("8Mi")})
}

// stopped is a small machine that is off, pinned to a host.
func stopped(r *harness.Rack, short string, on *harness.Member, disks ...*v1alpha1.Volume) *v1alpha1.Domain {
	d := r.Domain(short)
	spec := &d.Spec.ForProvider
	spec.PowerState, spec.Memory, spec.Placement = v1alpha1.PowerStopped, harness.Quantity("64Mi"), &v1alpha1.Placement{Host: v1alpha1.HostName(on.Name)}
	for _, disk := range disks {
		spec.Disks = append(spec.Disks, v1alpha1.Disk{Name: disk.Name, VolumeRef: harness.Ref(disk)})
	}
	return d
}

func setPower(r *harness.Rack, d *v1alpha1.Domain, power v1alpha1.PowerState) {
	r.Update(d, func() { d.Spec.ForProvider.PowerState = power })
	r.WaitReady(d)
}

func TestAMachineTakesItsStateAndItsKeptDisksAlong(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	root, kept := r.Volume("db-root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(r.Local), BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(r.Base)}}), blank(r, "db-kept")
	kept.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
	again := kept.DeepCopy()
	db := stopped(r, "db", kvm1, root, kept)
	spec := &db.Spec.ForProvider
	spec.Firmware, spec.TPM, spec.CloudInit = &v1alpha1.Firmware{Type: v1alpha1.FirmwareEFI}, &v1alpha1.TPM{}, harness.Script("true")
	spec.PowerState, spec.Memory = v1alpha1.PowerRunning, harness.Quantity("128Mi")
	harness.LogConsole(db)
	r.Create(root, kept, db)
	r.WaitReady(db, root, kept)
	kvm1.PrintOnConsole(db.Name, "before the move")
	setPower(r, db, v1alpha1.PowerStopped)
	kvm1.Run("qemu-io", "-c", "write -P 7 1M 64k", root.Status.AtProvider.Path)
	kvm1.Run("qemu-io", "-c", "write -P 9 1M 64k", kept.Status.AtProvider.Path)
	r.Update(db, func() { db.Spec.ForProvider.Disks = db.Spec.ForProvider.Disks[:1] })
	r.WaitReady(db)
	r.Remove(kept)
	uuid, nvram := db.Status.AtProvider.UUID, "/var/lib/libvirt/qemu/nvram/"+db.Name+"_VARS.fd"
	// The firmware leaves the end of its file alone.
	kvm1.Run("sh", "-c", "printf marker | dd of="+nvram+" bs=1 seek=500000 conv=notrunc")
	digests := func(m *harness.Member) string {
		return m.Run("sh", "-c", "sha256sum "+nvram+" /var/lib/libvirt/swtpm/"+uuid+"/tpm2/*.permall "+r.Local.Spec.ForProvider.Path+"/*"+uuid+"* "+root.Status.AtProvider.Path+" "+kept.Status.AtProvider.Path)
	}
	before := digests(kvm1)

	t.Log("A stopped machine moves, although its new host has no migration address.")
	r.Configure(kvm2, func(c *configSpec) { c.Migration = nil })
	r.Pin(db, kvm2)
	r.WantOnlyOn(db, kvm2, root)
	if after := digests(kvm2); after != before || db.Status.AtProvider.UUID != uuid || db.Status.AtProvider.State != v1alpha1.DomainStopped {
		t.Errorf("the machine was\n%s\nand is now %s with\n%s", before, db.Status.AtProvider.State, after)
	}
	r.Create(again)
	r.Update(db, func() {
		db.Spec.ForProvider.Disks = append(db.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "kept", VolumeRef: harness.Ref(again)})
	})
	setPower(r, db, v1alpha1.PowerRunning)
	harness.Must(t, harness.Contains(kvm2.Run("cat", "/var/log/libvirt/consoles/"+uuid+"/serial.log"), "before the move"))

	t.Log("A running one takes its firmware variables and its TPM too.")
	// The TPM's state has its endorsement key, which a new TPM would not.
	size := kvm2.Run("sh", "-c", "stat --format=%s /var/lib/libvirt/swtpm/"+uuid+"/tpm2/*.permall")
	r.Pin(db, kvm1)
	r.WantOnlyOn(db, kvm1, root, again)
	r.WaitEvent(db, "Moved", "(live)")
	setPower(r, db, v1alpha1.PowerStopped)
	kvm1.Run("grep", "-q", "marker", nvram)
	kvm1.Run("qemu-io", "-c", "read -P 9 1M 64k", again.Status.AtProvider.Path)
	if now := kvm1.Run("sh", "-c", "stat --format=%s /var/lib/libvirt/swtpm/"+uuid+"/tpm2/*.permall"); len(now) != len(size) {
		t.Errorf("the TPM's state had %s bytes, and has %s", size, now)
	}
	if log, _ := kvm1.TryRun("sh", "-c", "cat /var/log/swtpm/libvirt/qemu/"+db.Name+"*"); strings.Count(log, "Starting vTPM manufacturing") > 1 {
		t.Errorf("the TPM was made anew:\n%s", log)
	}
}

func TestAGuestThatCannotMoveLiveIsRestartedOnlyIfItSaysSo(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	nat := r.Network("nat")
	r.Create(nat)
	r.WaitEverywhere(nat)
	w := r.Writer("web", kvm1, r.Local)
	w.Spec.ForProvider.Interfaces[0].NetworkRef, w.Spec.ForProvider.ShutdownTimeout = harness.Ref(nat), &metav1.Duration{Duration: 3 * time.Minute}
	w.Start()
	boot := w.BootID()

	r.Pin(w.Domain, kvm2)
	waitMoving(r, w.Domain, v1alpha1.ReasonMoveBlocked, "address would not follow", "onMove: LiveOrRestart")
	if r.WaitReady(w.Domain); strings.Join(w.Status.AtProvider.PendingChanges, " ") != "placement.host" {
		t.Errorf("want the pin pending, have %v", w.Status.AtProvider.PendingChanges)
	}
	w.Check()

	r.Update(w.Domain, func() { w.Spec.ForProvider.Placement.OnMove = v1alpha1.MoveLiveOrRestart })
	r.WantOnlyOn(w.Domain, kvm2, w.Root, w.Data)
	r.WaitEvent(w.Domain, "Moved", "(restart)", "of downtime")
	if w.Check(); w.BootID() == boot {
		t.Error("the guest has not been restarted")
	}
	r.Update(w.Domain, func() { w.Spec.ForProvider.ShutdownTimeout.Duration = 0 })
}

func TestStatusFromBeforeAMoveFindsTheMachineAndItsDisk(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	disk := blank(r, "db-root")
	db := stopped(r, "db", r.Members[0], disk)
	r.Create(disk, db)
	r.WaitReady(db, disk)
	oldDisk, oldDB := disk.Status, db.Status
	oldDisk, oldDB = *oldDisk.DeepCopy(), *oldDB.DeepCopy()
	r.Pin(db, r.Members[1])
	r.WantOnlyOn(db, r.Members[1], disk)
	r.Members[0].KillDaemon()
	r.Members[0].StartDaemon()
	r.WaitReady(r.Members[0].Config)

	r.Eventually(func() error {
		r.Get(disk)
		disk.Status = oldDisk
		return r.Client.Status().Update(t.Context(), disk)
	})
	r.Eventually(func() error {
		r.Get(db)
		db.Status = oldDB
		return r.Client.Status().Update(t.Context(), db)
	})
	r.Reconcile(1, disk, db)
	r.WantOnlyOn(db, r.Members[1], disk)
}
