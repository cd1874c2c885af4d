//go:build e2e

package fleet

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAQuotaHoldsNewMachinesAndGrowthAndStopsNothing(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	setQuota := func(quota v1alpha1.Quota) {
		quota.Tenant = v1alpha1.AnyTenant
		r.Update(r.Group, func() { r.Group.Spec.Quotas = []v1alpha1.Quota{quota, {Tenant: "vip"}} })
	}
	setQuota(v1alpha1.Quota{Memory: harness.Quantity("1Gi"), Storage: harness.Quantity("100Mi")})
	root, big := r.disk("root", "64Mi"), r.disk("big", "64Mi")
	db := r.machine("db", "512Mi", root)
	r.Create(root, db)
	r.WaitReady(db)

	web := r.machine("web", "1Gi", big)
	r.Create(big, web)
	r.WaitReason(web, v1alpha1.ReasonQuotaExceeded, r.Namespace, "memory: 512Mi of 1Gi in use, and 1Gi more", "storage: 64Mi of 100Mi in use")
	vip := r.machine("vip", "2Gi")
	vip.Labels = map[string]string{v1alpha1.LabelTenant: "vip"}
	r.Create(vip)
	r.WaitReady(vip)

	r.Update(db, func() { db.Spec.ForProvider.Memory = harness.Quantity("1536Mi") })
	r.Update(root, func() { root.Spec.ForProvider.Capacity = harness.Quantity("128Mi") })
	r.WaitReason(db, v1alpha1.ReasonQuotaExceeded, "memory: 512Mi of 1Gi in use, and 1Gi more")
	r.WaitReason(root, v1alpha1.ReasonQuotaExceeded, "storage: 64Mi of 100Mi in use, and 64Mi more")
	host := r.Member(db.GetHost())
	if memory := host.DomainXML(db.Name).Memory.Value; memory != 512<<10 || root.Status.AtProvider.Capacity != "64Mi" {
		t.Errorf("over the quota, the machine has %d KiB and its disk %s", memory, root.Status.AtProvider.Capacity)
	}

	setQuota(v1alpha1.Quota{Memory: harness.Quantity("3Gi"), Storage: harness.Quantity("1Gi")})
	r.WaitReady(db, root, web)

	setQuota(v1alpha1.Quota{Machines: new(int64(1)), Memory: harness.Quantity("256Mi"), Storage: harness.Quantity("1Mi")})
	extra := r.machine("extra", "64Mi")
	r.Create(extra)
	r.WaitReason(extra, v1alpha1.ReasonQuotaExceeded, "machines: 2 of 1 in use")
	r.Update(db, func() {
		db.Spec.ForProvider.Memory, db.Spec.ForProvider.PowerState = harness.Quantity("256Mi"), v1alpha1.PowerRunning
	})
	r.WaitReady(db, root, web)
	if db.Status.AtProvider.State != v1alpha1.DomainRunning {
		t.Errorf("under a lowered quota, the machine is %s", db.Status.AtProvider.State)
	}
}

func TestGrowthThatDoesNotFitItsHostWaits(t *testing.T) {
	t.Parallel()
	r := newRack(t, 1)
	kvm := r.Members[0]
	db, neighbour := r.machine("db", "256Mi"), r.machine("neighbour", "3Gi")
	db.Spec.ForProvider.PowerState = v1alpha1.PowerRunning
	r.Create(db, neighbour)
	r.WaitReady(db, neighbour)
	id := kvm.Virsh("domid", db.Name)

	r.Update(db, func() { db.Spec.ForProvider.Memory = harness.Quantity("2Gi") })
	r.WaitReason(db, v1alpha1.ReasonUnschedulable, "cannot grow", kvm.Name+" has too little memory")
	if memory := kvm.DomainXML(db.Name, "--inactive").Memory.Value; memory != 256<<10 || kvm.Virsh("domid", db.Name) != id {
		t.Errorf("the machine did not run on as it was: it is defined with %d KiB", memory)
	}
	r.Update(neighbour, func() { neighbour.Spec.ForProvider.Memory = harness.Quantity("2Gi") })
	r.WaitReady(db)
	if memory := kvm.DomainXML(db.Name, "--inactive").Memory.Value; memory != 2<<20 {
		t.Errorf("with room, the machine is defined with %d KiB", memory)
	}
}

func TestDisksCountAgainstTheirPoolWithForeignOnes(t *testing.T) {
	t.Parallel()
	f := harness.NewFleet(t, 1, harness.HostOptions{})
	r, kvm := &rack{Fleet: f, t: t, pool: f.LocalPool("disks")}, f.Members[0]
	folder := r.pool.Spec.ForProvider.Path
	kvm.Run("sh", "-c", "mkdir "+folder+" && mount -t tmpfs -o size=100m none "+folder+" && truncate -s 100M "+folder+"/foreign")
	root, data := r.disk("root", "60Mi"), r.disk("data", "60Mi")
	db := r.machine("db", "64Mi", root, data)
	r.Create(r.pool, root, data, db)
	r.WaitReason(db, v1alpha1.ReasonUnschedulable, kvm.Name+" has too little storage left in pool "+r.pool.Name)
	if volumes := kvm.Virsh("vol-list", r.pool.Name); strings.Contains(volumes, r.Name("root")) {
		t.Errorf("a disk of the refused machine was made: %s", volumes)
	}

	r.Update(r.Group, func() { r.Group.Spec.Overcommit.Storage = new(resource.MustParse("2.5")) })
	r.waitOn(db, kvm)
	r.Update(root, func() { root.Spec.ForProvider.Capacity = harness.Quantity("120Mi") })
	r.WaitReason(root, v1alpha1.ReasonUnschedulable, "cannot grow")
	r.Update(db, func() { db.Spec.ForProvider.Disks = db.Spec.ForProvider.Disks[:1] })
	r.Remove(data)
	r.WaitReady(root, db)
}
