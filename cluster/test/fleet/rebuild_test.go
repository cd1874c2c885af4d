//go:build e2e

package fleet

import (
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// A repository has the manifests of a rack of two, as git would. Its resources are at first on the hosts, and in the cluster.
//
// kvm1 has web, and kvm2 has db. Each has 3Gi, a disk, and the spread group "main". kvm2 also has the disk kept, which no machine uses.
type repository struct {
	*rack
	kvm1, kvm2            *harness.Member
	web, db               *v1alpha1.Domain
	webRoot, dbRoot, kept *v1alpha1.Volume
	// manifests are by the object that is read in place.
	manifests map[client.Object]client.Object
}

func newRepository(t *testing.T) *repository {
	t.Helper()
	g := &repository{rack: newRack(t, 2), manifests: map[client.Object]client.Object{}}
	g.kvm1, g.kvm2 = g.Members[0], g.Members[1]
	g.webRoot, g.dbRoot, g.kept = g.disk("web", "8Mi"), g.disk("db", "8Mi"), g.disk("kept", "8Mi")
	g.kept.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
	g.web = placedWith(g.machine("web", "3Gi", g.webRoot), v1alpha1.Placement{SpreadGroup: "main"})
	g.db = placedWith(g.machine("db", "3Gi", g.dbRoot), v1alpha1.Placement{SpreadGroup: "main"})
	for _, object := range []client.Object{g.webRoot, g.dbRoot, g.kept, g.web, g.db} {
		g.commit(object, object)
	}
	g.commit(g.pool, g.LocalPool("disks"))
	g.commit(g.Group, &v1alpha1.HostGroup{ObjectMeta: metav1.ObjectMeta{Name: g.Group.Name}, Spec: g.Group.Spec})
	for _, m := range g.Members {
		g.commit(m.Config, &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: m.Name}, Spec: m.Config.Spec})
	}

	g.Create(g.webRoot, g.web)
	g.waitOn(g.web, g.kvm1)
	former := g.machine("former", "64Mi", g.kept)
	g.Create(g.dbRoot, g.db, g.kept, placedWith(former, v1alpha1.Placement{Host: v1alpha1.HostName(g.kvm2.Name)}))
	g.waitOn(g.db, g.kvm2)
	g.WaitReady(former)
	g.Remove(former)
	return g
}

func (g *repository) commit(object, manifest client.Object) {
	g.manifests[object], _ = manifest.DeepCopyObject().(client.Object)
}

// apply creates objects from their manifests, and lets the provider see each one before the next is there.
func (g *repository) apply(objects ...harness.Conditioned) {
	g.t.Helper()
	for _, object := range objects {
		manifest, _ := g.manifests[object].DeepCopyObject().(client.Object)
		g.Create(manifest)
		g.WaitFor(object, "a first Ready condition", func() bool { return object.GetCondition(xpv2.TypeReady).Reason != "" })
	}
}

// loseCluster removes all of the rack from the cluster, unseen by the provider, which then starts anew.
func (g *repository) loseCluster() {
	g.t.Helper()
	harness.KillProvider(g.t)
	all := append(g.Resources(), g.Group, g.kvm1.Config, g.kvm2.Config)
	for _, object := range all {
		harness.Must(g.t, g.Client.Patch(g.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
	}
	g.Remove(all...)
	g.Kubectl("delete", "providerconfigusages,secrets", "--all")
	harness.StartProvider(g.t)
}

// wantOn waits until each resource is Ready, and requires it to be on the host.
func (g *repository) wantOn(m *harness.Member, resources ...hosted) {
	g.t.Helper()
	for _, r := range resources {
		if g.WaitReady(r); r.GetHost() != m.Name {
			g.t.Errorf("%T %s is on %q, want %s", r, r.GetName(), r.GetHost(), m.Name)
		}
	}
}

type hosted interface {
	harness.Conditioned
	GetHost() string
}

// wantOnKVM1 requires these to be all the machines that kvm1 has, and the disk of web to be its only one.
func (g *repository) wantOnKVM1(machines ...*v1alpha1.Domain) {
	g.t.Helper()
	var want []string
	for _, d := range machines {
		want = append(want, d.Name)
	}
	if got := g.kvm1.Domains(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		g.t.Errorf("kvm1 has the domains %v, want %v", got, want)
	}
	if got := strings.Fields(g.kvm1.Virsh("vol-list", g.pool.Name)); len(got) != 2 || got[0] != g.webRoot.Name {
		g.t.Errorf("kvm1 has the volumes %v, want only %s", got, g.webRoot.Name)
	}
}

func TestARebuiltClusterFindsEverythingInAnyOrder(t *testing.T) {
	g := newRepository(t)
	forward := []harness.Conditioned{g.kvm1.Config, g.kvm2.Config, g.Group, g.pool, g.kept, g.dbRoot, g.webRoot, g.db, g.web}
	backward := slices.Clone(forward)
	slices.Reverse(backward)
	machinesFirst := []harness.Conditioned{g.Group, g.kvm1.Config, g.db, g.web, g.kvm2.Config, g.dbRoot, g.kept, g.webRoot, g.pool}
	for i, order := range [][]harness.Conditioned{forward, backward, machinesFirst} {
		g.loseCluster()
		g.apply(order...)
		g.wantOn(g.kvm1, g.web, g.webRoot)
		g.wantOn(g.kvm2, g.db, g.dbRoot, g.kept)
		g.WaitReady(g.pool)
		if calls := g.MutatingCalls(); calls != 0 {
			t.Errorf("order %d made %d mutating calls", i, calls)
		}
	}
	g.wantOnKVM1(g.web)
}

func TestARebuiltClusterReadsEveryHostFirstAndCountsWhatItFinds(t *testing.T) {
	g := newRepository(t)
	g.kvm2.StopDaemon()
	g.loseCluster()
	g.apply(g.kvm1.Config, g.kvm2.Config, g.Group, g.pool, g.webRoot, g.web)
	g.wantOn(g.kvm1, g.web, g.webRoot)
	small := g.machine("small", "64Mi")
	g.Create(small)
	g.WaitReason(small, v1alpha1.ReasonWaitingForDependency, "nothing is placed", g.kvm2.Name+" has not been read")
	g.wantOnKVM1(g.web)

	// Nothing in the cluster speaks of db, which has most of kvm2.
	big, third := g.machine("big", "2Gi"), placedWith(g.machine("third", "64Mi"), v1alpha1.Placement{SpreadGroup: "main"})
	g.Create(big, third)
	g.kvm2.StartDaemon()
	g.waitOn(small, g.kvm1)
	g.WaitReason(big, v1alpha1.ReasonUnschedulable, "each of", "too little memory")
	g.WaitReason(third, v1alpha1.ReasonUnschedulable, "each of", "another machine of the spread group")
	g.Update(g.Group, func() { g.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: g.Namespace, Machines: new(int64(3))}} })
	g.WaitReason(third, v1alpha1.ReasonQuotaExceeded, "machines: 3 of 3 in use")

	// A full quota does not keep a machine from being found.
	g.apply(g.db, g.dbRoot)
	g.wantOn(g.kvm2, g.db, g.dbRoot)
	g.wantOnKVM1(g.web, small)
}

func TestAfterItsFirstReadingAHostThatIsDownHoldsUpOnlyWhatIsOnIt(t *testing.T) {
	g := newRepository(t)
	g.loseCluster()
	// db has a resource when kvm2 is read, but cannot find its machine without the group. Its disk and kept have none.
	g.apply(g.db, g.kvm1.Config, g.kvm2.Config)
	g.WaitFor(g.kvm2.Config, "its first reading", func() bool { return g.kvm2.Config.Status.SurveyedFor == g.kvm2.Config.UID })
	g.kvm2.StopDaemon()
	g.apply(g.Group, g.pool, g.webRoot, g.web, g.dbRoot, g.kept)
	g.allow(g.kvm1, "16Gi")
	user := g.machine("user", "64Mi", g.kept)
	g.Create(user)

	onKVM1 := []*v1alpha1.Domain{g.web}
	wantOnlyNewOnesPlaced := func(short string) {
		t.Helper()
		d := g.machine(short, "64Mi")
		g.Create(d)
		g.wantOn(g.kvm1, d)
		onKVM1 = append(onKVM1, d)
		for _, waiting := range []harness.Managed{g.db, g.dbRoot, g.kept, user} {
			g.Reconcile(1, waiting)
			g.WaitReason(waiting, v1alpha1.ReasonHostUnreachable, g.kvm2.Name)
		}
		g.wantOnKVM1(onKVM1...)
	}
	wantOnlyNewOnesPlaced("before")
	harness.KillProvider(t)
	harness.StartProvider(t)
	wantOnlyNewOnesPlaced("after")

	g.kvm2.StartDaemon()
	g.wantOn(g.kvm2, g.db, g.dbRoot, g.kept, user)
	g.wantOnKVM1(onKVM1...)
}

func TestADiskThatIsKeptWhileItsHostIsDownIsNotMadeAgainElsewhere(t *testing.T) {
	g := newRepository(t)
	g.kvm2.StopDaemon()
	g.Remove(g.kept)
	user := g.machine("user", "64Mi", g.kept)
	g.Create(user)
	g.apply(g.kept)
	g.WaitReason(user, v1alpha1.ReasonHostUnreachable, g.kept.Name, g.kvm2.Name)

	harness.KillProvider(t)
	harness.StartProvider(t)
	g.Reconcile(1, g.kept, user)
	g.WaitReason(user, v1alpha1.ReasonHostUnreachable, g.kept.Name, g.kvm2.Name)

	g.kvm2.StartDaemon()
	g.wantOn(g.kvm2, g.kept, user)
	g.wantOnKVM1(g.web)
}
