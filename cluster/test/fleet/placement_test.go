//go:build e2e

package fleet

import (
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAMachineGoesWhereMostMemoryIsLeftAndWaitsForRoom(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	defineForeign(kvm1, "foreign", "3072")

	root := r.disk("root", "64Mi")
	r.Create(root)
	r.WaitReason(root, v1alpha1.ReasonWaitingForDependency, "the first Domain that uses it")
	first := r.machine("first", "3Gi", root)
	r.Create(first)
	r.waitOn(first, kvm2)
	if r.WaitReady(root); root.GetHost() != kvm2.Name {
		t.Errorf("the disk is on %q, and its machine on %s", root.GetHost(), kvm2.Name)
	}
	harness.Must(t, harness.Contains(r.Kubectl("get", "domain", first.Name), "HOST", kvm2.Name))

	second, third := r.machine("second", "2Gi"), r.machine("third", "3584Mi")
	r.Create(second, third)
	r.WaitReason(second, v1alpha1.ReasonUnschedulable, kvm1.Name, kvm2.Name, "too little memory")
	r.WaitReason(third, v1alpha1.ReasonUnschedulable)
	r.Remove(third)
	kvm1.Virsh("undefine", "foreign")
	r.waitOn(second, kvm1)

	third = r.machine("third", "3584Mi")
	r.Create(third)
	r.WaitReason(third, v1alpha1.ReasonUnschedulable)
	r.Remove(first)
	r.waitOn(third, kvm2)
}

func TestARefusalGivesEachHostsCause(t *testing.T) {
	t.Parallel()
	r := newRack(t, 3)
	kvm1, kvm2, kvm3 := r.Members[0], r.Members[1], r.Members[2]
	r.edit(kvm1, func(c *v1alpha1.ClusterProviderConfig) { c.Spec.Maintenance = v1alpha1.MaintenanceCordon })
	r.edit(kvm2, func(c *v1alpha1.ClusterProviderConfig) { c.Labels = map[string]string{"gpu": "true"} })
	selector := &v1alpha1.HostSelector{MatchLabels: map[string]v1alpha1.LabelValue{"gpu": "true"}}
	web := placedWith(r.machine("web", "256Mi"), v1alpha1.Placement{HostSelector: selector})
	web.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", Network: "lan"}}
	r.Create(web)
	r.WaitReason(web, v1alpha1.ReasonUnschedulable, kvm1.Name+" is cordoned", kvm2.Name+` lacks network "lan"`, kvm3.Name+" does not match the hostSelector")

	kvm2.VirshXML("<network><name>lan</name></network>", "net-define")
	kvm2.Virsh("net-start", "lan")
	r.waitOn(web, kvm2)

	pinned := placedWith(r.machine("pinned", "256Mi"), v1alpha1.Placement{Host: v1alpha1.HostName(kvm1.Name)})
	r.Create(pinned)
	r.WaitReason(pinned, v1alpha1.ReasonUnschedulable, kvm1.Name+" is cordoned", "is not placement.host")
	r.edit(kvm1, func(c *v1alpha1.ClusterProviderConfig) { c.Spec.Maintenance = "" })
	r.waitOn(pinned, kvm1)
	r.Update(pinned, func() { pinned.Spec.ForProvider.Placement.Host = v1alpha1.HostName(kvm3.Name) })
	r.WaitOn(pinned, kvm3)
	r.Update(pinned, func() { pinned.Spec.ForProvider.Placement.Host = "kvm9" })
	r.WaitCondition(pinned, v1alpha1.TypeMoving, corev1.ConditionFalse, "Blocked", "placement.host is kvm9, which HostGroup")
	r.Pin(pinned, kvm1)
	r.WaitOn(pinned, kvm1)

	defineForeign(kvm3, r.Name("odd"), "64")
	r.edit(kvm1, func(c *v1alpha1.ClusterProviderConfig) { c.Spec.Allocatable.CPUs = new(int64(0)) })
	odd := r.machine("odd", "256Mi")
	odd.Spec.ForProvider.Machine = "pc-q35-99.0"
	r.Create(odd)
	r.WaitReason(odd, v1alpha1.ReasonUnschedulable, "lacks the machine's arch, machine type", kvm3.Name+" has another domain of that name")
	r.edit(kvm2, func(c *v1alpha1.ClusterProviderConfig) {
		c.Spec.AllowedNamespaces = []v1alpha1.AllowedNamespace{"other"}
	})
	r.Update(odd, func() { odd.Spec.ForProvider.Machine = "q35" })
	r.WaitReason(odd, v1alpha1.ReasonUnschedulable, kvm1.Name+" has too few vCPUs", kvm2.Name+" is not open to the namespace")
	r.edit(kvm2, func(c *v1alpha1.ClusterProviderConfig) {
		c.Spec.AllowedNamespaces = []v1alpha1.AllowedNamespace{v1alpha1.AllNamespaces}
	})
	if r.WaitReady(odd); odd.GetHost() != kvm2.Name {
		t.Errorf("the machine is on %q, want %s", odd.GetHost(), kvm2.Name)
	}
}

func TestASpreadGroupKeepsATenantsMachinesApart(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	etcd := v1alpha1.Placement{SpreadGroup: "etcd"}
	r.allow(r.Members[0], "16Gi")
	a, b := placedWith(r.machine("a", "256Mi"), etcd), placedWith(r.machine("b", "256Mi"), etcd)
	r.Create(a, b)
	if r.WaitReady(a, b); a.GetHost() == b.GetHost() {
		t.Fatalf("both are on %s", a.GetHost())
	}
	c := placedWith(r.machine("c", "256Mi"), etcd)
	r.Create(c)
	r.WaitReason(c, v1alpha1.ReasonUnschedulable, "another machine of the spread group")
	r.Update(c, func() { c.Labels = map[string]string{v1alpha1.LabelTenant: "others"} })
	r.waitOn(c, r.Members[0])

	late := r.machine("late", "256Mi")
	r.Create(late)
	r.waitOn(late, r.Members[0])
	r.Update(late, func() { late.Spec.ForProvider.Placement = &etcd })
	r.WaitReason(late, v1alpha1.ReasonUnschedulable, "cannot join the spread group")
	r.Remove(a, b)
	r.waitOn(late, r.Members[0])
}

func TestAMachineGoesWhereItsDisksAndBasesAre(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	keep := xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
	overlay := func(short string, base v1alpha1.VolumeOrigin) *v1alpha1.Volume {
		return r.Volume(short, v1alpha1.VolumeParameters{PoolRef: harness.Ref(r.pool), BackingStore: &base})
	}

	// A base that is not replicated goes with the first machine, and draws the next.
	base, data := r.disk("base", "32Mi"), r.disk("data", "16Mi")
	root, other := overlay("root", v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)}), overlay("other", v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)})
	data.Spec.ManagementPolicies = keep
	db := placedWith(r.machine("db", "1Gi", root, data), v1alpha1.Placement{Host: v1alpha1.HostName(kvm2.Name)})
	r.Create(db, root, data, base)
	r.waitOn(db, kvm2)
	web := r.machine("web", "256Mi", other)
	r.Create(other, web)
	r.waitOn(web, kvm2)

	// So does one that has only a name.
	kvm2.Virsh("vol-create-as", r.pool.Name, "golden", "32M", "--format=qcow2")
	third := overlay("third", v1alpha1.VolumeOrigin{Volume: &v1alpha1.VolumeName{Pool: r.pool.Name, Name: "golden"}})
	app := r.machine("app", "256Mi", third)
	r.Create(third, app)
	r.waitOn(app, kvm2)

	// A disk that is added later is made on its machine's host.
	extra := r.disk("extra", "16Mi")
	r.Create(extra)
	r.Update(app, func() {
		app.Spec.ForProvider.Disks = append(app.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "extra", VolumeRef: harness.Ref(extra)})
	})
	if r.WaitReady(extra, app); extra.GetHost() != kvm2.Name {
		t.Errorf("the new disk is on %q", extra.GetHost())
	}

	// A kept disk draws its machine back, even to a host that is too full for now.
	r.Remove(db, data)
	r.allow(kvm2, "1Gi")
	data = r.disk("data", "16Mi")
	db = r.machine("db", "1Gi", data)
	r.Create(db, data)
	r.WaitReason(db, v1alpha1.ReasonUnschedulable, kvm1.Name+" does not have the machine's disks", kvm2.Name+" has too little memory")
	r.allow(kvm2, "2Gi")
	r.waitOn(db, kvm2)
	if volumes := kvm1.Virsh("vol-list", r.pool.Name); volumes != "" {
		t.Errorf("%s has volumes: %s", kvm1.Name, volumes)
	}
}

func TestAnExistingObjectIsFoundOnItsHost(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm2 := r.Members[1]
	observed := r.Domain("old")
	observed.Spec.ForProvider, observed.Spec.ManagementPolicies = v1alpha1.DomainParameters{}, xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
	r.Create(observed)
	r.WaitReason(observed, v1alpha1.ReasonWaitingForDependency, "no host of HostGroup")
	defineForeign(kvm2, observed.Name, "3500")
	r.waitOn(observed, kvm2)
	r.Remove(observed)

	adopt := map[string]string{v1alpha1.AnnotationAdopt: "true"}
	kvm2.Virsh("vol-create-as", r.pool.Name, r.Name("disk"), "16M", "--format=qcow2")
	disk, adopted := r.disk("disk", "16Mi"), r.Domain("old")
	disk.Annotations, adopted.Annotations, adopted.Spec.ForProvider = adopt, adopt, v1alpha1.DomainParameters{}
	r.Create(disk, adopted)
	r.waitOn(adopted, kvm2)
	if r.WaitReady(disk); disk.GetHost() != kvm2.Name {
		t.Errorf("the adopted disk is on %q", disk.GetHost())
	}
}

func TestARunningInstallationJoinsAGroupInPlace(t *testing.T) {
	t.Parallel()
	f := harness.NewFleet(t, 1, harness.HostOptions{})
	old := f.NewMember()
	alone := f.On(old)
	pool, lan := f.LocalPool("disks"), alone.Network("lan")
	pool.Spec.ManagedResourceSpec = alone.Spec()
	root := alone.Volume("root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("16Mi")})
	web := alone.Guest("web", root, lan)
	web.Spec.ForProvider.Interfaces[0].WaitFor = v1alpha1.WaitForNone
	f.Create(pool, lan, root, web)
	f.WaitReady(pool, lan, root, web)
	if web.GetHost() != old.Name || root.GetHost() != old.Name {
		t.Errorf("off a group, the hosts in status are %q and %q", web.GetHost(), root.GetHost())
	}
	xml, calls := old.Virsh("dumpxml", web.Name), alone.MutatingCalls()

	group := f.Spec().ProviderConfigReference
	for _, r := range []resource.ModernManaged{web, root, lan, pool} {
		f.Update(r, func() { r.SetProviderConfigReference(group) })
	}
	f.WaitReason(web, v1alpha1.ReasonInvalid, "does not list", "add it to the group's hosts")
	f.WaitReason(pool, v1alpha1.ReasonInvalid, "does not list")
	f.Join(old)
	f.WaitReady(pool, lan, root, web)
	f.WaitFor(lan, "to reach the other host", func() bool {
		return len(lan.Status.Hosts) == 2 && lan.Status.Hosts[0].Ready && lan.Status.Hosts[1].Ready
	})
	f.Reconcile(1, web, root)
	if now := old.Virsh("dumpxml", web.Name); now != xml || alone.MutatingCalls() != calls {
		t.Errorf("joining made %d mutating calls, and left the machine as:\n%s", alone.MutatingCalls()-calls, now)
	}
	if usages := f.Kubectl("get", "providerconfigusages", "--no-headers"); strings.Count(usages, "HostGroup") != 4 {
		t.Errorf("not all usages name the group:\n%s", usages)
	}

	f.WantError(f.TryUpdate(web, func() { web.Spec.ProviderConfigReference = alone.Spec().ProviderConfigReference }), "providerConfigRef is immutable")
	f.Refused("{apiVersion: $API, kind: Domain, metadata: {name: x}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: a}, forProvider: {placement: {spreadGroup: a}}}}",
		"placement needs providerConfigRef.kind: HostGroup")
}

func TestAMachineThatLibvirtRefusedLeavesNoGeneratedDisk(t *testing.T) {
	t.Parallel()
	r := newRack(t, 1)
	kvm, web := r.Members[0], r.machine("web", "256Mi")
	spec := &web.Spec.ForProvider
	spec.CloudInit = harness.Script("true")
	spec.CloudInit.Pool = r.pool.Name
	spec.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/domain/devices", XML: "<watchdog model='none'/>"}}
	r.Create(web)
	r.WaitReason(web, v1alpha1.ReasonInvalid, "libvirt refuses")
	if kvm.Virsh("vol-list", r.pool.Name) == "" {
		t.Fatal("no disk was generated")
	}
	r.Update(web, func() { web.Spec.ForProvider.Memory = harness.Quantity("64Gi") })
	r.WaitReason(web, v1alpha1.ReasonUnschedulable)
	r.Remove(web)
	if left := kvm.Virsh("vol-list", r.pool.Name); left != "" {
		t.Errorf("left in the pool: %s", left)
	}
}
