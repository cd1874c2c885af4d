//go:build e2e

package fleet

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// unclaimedEntry is how a config lists the object of a resource.
func unclaimedEntry(kind string, resource client.Object, pool string) v1alpha1.UnclaimedObject {
	return v1alpha1.UnclaimedObject{Kind: kind, Namespace: resource.GetNamespace(), Name: resource.GetName(), ExternalName: meta.GetExternalName(resource), Pool: pool}
}

func waitUnclaimedAre(e *harness.Env, config *v1alpha1.ClusterProviderConfig, want ...v1alpha1.UnclaimedObject) {
	e.Eventually(func() error {
		e.Get(config)
		if got := config.Status.HostSurvey; got.SurveyedFor != config.UID || !slices.Equal(got.Unclaimed, want) || got.UnclaimedCount != int64(len(want)) {
			return fmt.Errorf("%s has %+v, want %+v", config.Name, got, want)
		}
		return nil
	})
}

// abandon deletes resources and keeps their objects.
func abandon(e *harness.Env, resources ...interface {
	client.Object
	SetManagementPolicies(xpv2.ManagementPolicies)
}) {
	for _, r := range resources {
		e.Update(r, func() { r.SetManagementPolicies(xpv2.ManagementPolicies{"Observe", "Create", "Update"}) })
		e.Remove(r)
	}
}

// askForSurvey changes an annotation, as docs/hosts.md says.
func askForSurvey(e *harness.Env, config *v1alpha1.ClusterProviderConfig) {
	e.Update(config, func() { meta.AddAnnotations(config, map[string]string{"read": rand.Text()}) })
}

func TestUnclaimedObjectsAreTakenBackAndDeletedAsTheDocsSay(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	config := &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: e.Config}}
	waitUnclaimedAre(e, config)
	manifestOfLAN, manifestOfPool := e.Network("lan"), e.Pool("pool")
	meta.SetExternalName(manifestOfPool, "old-pool")
	apply := func() (*v1alpha1.Pool, *v1alpha1.Network, *v1alpha1.Volume, *v1alpha1.Domain) {
		pool, lan := manifestOfPool.DeepCopy(), manifestOfLAN.DeepCopy()
		disk := e.Volume("disk", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("1Mi"), Format: "raw"})
		web := e.Guest("web", disk, lan)
		web.Spec.ForProvider.PowerState, web.Spec.ForProvider.CloudInit = v1alpha1.PowerStopped, harness.Script("true")
		meta.SetExternalName(web, "old-web")
		e.Create(pool, lan, disk, web)
		e.WaitReady(pool, lan, disk, web)
		return pool, lan, disk, web
	}
	pool, lan, disk, web := apply()
	e.Run("sh", "-c", "printf precious | dd conv=notrunc of="+disk.Status.AtProvider.Path)
	defineForeign(&harness.Member{Host: e.Host}, "foreign", "64")

	// Neither the foreign domain nor the generated disk is listed.
	abandon(e, web, disk, lan, pool)
	all := []v1alpha1.UnclaimedObject{
		unclaimedEntry("Domain", web, ""), unclaimedEntry("Network", lan, ""), unclaimedEntry("Pool", pool, ""), unclaimedEntry("Volume", disk, "old-pool"),
	}
	waitUnclaimedAre(e, config, all...)
	waitSeries(t, 4, "provider_libvirt_unclaimed_objects", "config="+config.Name)
	listed := e.Kubectl("get", "clusterproviderconfig", config.Name, "-o", `jsonpath={range .status.unclaimed[*]}{.kind} {.namespace}/{.name} {.pool} {.externalName}{"\n"}{end}`)
	harness.Must(t, harness.Contains(listed, fmt.Sprintf("\nVolume %s/%s old-pool %[2]s", e.Namespace, disk.Name)))

	// A rebuilt cluster finds the same, and another cluster nothing. Neither changes the host.
	rebuilt, other := e.ClusterConfig(e.Name("rebuilt"), e.URI()), e.ClusterConfig(e.Name("other"), e.URI())
	other.Spec.OwnerID = "other"
	e.Create(rebuilt, other)
	waitUnclaimedAre(e, rebuilt, all...)
	waitUnclaimedAre(e, other)
	waitSeries(t, 0, "provider_libvirt_calls_total", "config="+rebuilt.Name, "mutating=true")
	e.Remove(rebuilt, other)

	pool, lan, disk, web = apply()
	waitUnclaimedAre(e, config)
	if got := e.Run("head", "-c8", disk.Status.AtProvider.Path); got != "precious" {
		t.Errorf("the disk begins with %q", got)
	}
	e.Remove(web, disk, lan, pool)
	if domains, records := e.Domains(), e.Virsh("secret-list"); !slices.Equal(domains, []string{"foreign"}) || records != "" {
		t.Errorf("the host still has %v, and the records %q", domains, records)
	}
	waitUnclaimedAre(e, config)
}

func TestUnclaimedObjectsFollowWhatIsDoneByHandAndOutlastAnOutage(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	disk := r.disk("disk", "1Mi")
	web := placedWith(r.machine("web", "64Mi", disk), v1alpha1.Placement{Host: v1alpha1.HostName(kvm1.Name)})
	r.Create(disk, web)
	r.WaitReady(disk, web)
	machine, volume := unclaimedEntry("Domain", web, ""), unclaimedEntry("Volume", disk, r.pool.Name)

	// A host that leaves keeps its replicas.
	r.Leave(kvm2)
	waitUnclaimedAre(r.Env, kvm2.Config, unclaimedEntry("Pool", r.pool, ""))
	r.Join(kvm2)
	waitUnclaimedAre(r.Env, kvm2.Config)

	abandon(r.Env, web)
	waitUnclaimedAre(r.Env, kvm1.Config, machine)
	kvm1.StopDaemon()
	r.WaitReason(kvm1.Config, v1alpha1.ReasonHostUnreachable)
	abandon(r.Env, disk)
	askForSurvey(r.Env, kvm1.Config)
	r.waitHostStates(v1alpha1.HostDown, v1alpha1.HostOpen)
	waitUnclaimedAre(r.Env, kvm1.Config, machine, volume)
	kvm1.StartDaemon()
	r.WaitReady(kvm1.Config)

	kvm1.Virsh("undefine", web.Name)
	kvm1.Virsh("vol-delete", "--pool", r.pool.Name, disk.Name)
	waitUnclaimedAre(r.Env, kvm1.Config, volume)
	again := r.disk("disk", "1Mi")
	r.Create(again)
	r.WaitReason(again, v1alpha1.ReasonLost)
	r.Remove(again)
	waitUnclaimedAre(r.Env, kvm1.Config)
}

func TestAResourceThatHasNotFoundItsObjectLeavesItUnclaimed(t *testing.T) {
	t.Parallel()
	r := &rack{Fleet: harness.NewFleet(t, 1, harness.HostOptions{}), t: t}
	config, web := r.Members[0].Config, r.machine("web", "64Mi")
	r.Create(web)
	r.WaitReady(web)
	entry := unclaimedEntry("Domain", web, "")
	abandon(r.Env, web)

	web = r.machine("web", "64Mi")
	meta.AddAnnotations(web, map[string]string{meta.AnnotationKeyReconciliationPaused: "true"})
	r.Create(web)
	rebuilt := r.ClusterConfig(r.Name("rebuilt"), r.URI())
	r.Create(rebuilt)
	t.Cleanup(func() { r.Delete(rebuilt) })
	waitUnclaimedAre(r.Env, rebuilt, entry)
	waitUnclaimedAre(r.Env, config, entry)

	r.Update(web, func() { meta.RemoveAnnotations(web, meta.AnnotationKeyReconciliationPaused) })
	waitUnclaimedAre(r.Env, rebuilt)
	waitUnclaimedAre(r.Env, config)
}

func TestSurveysCostLittleAndNothingFlickersThroughTheList(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	config := &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: e.Config}}
	waitUnclaimedAre(e, config)
	changes, err := e.Client.Watch(t.Context(), &v1alpha1.ClusterProviderConfigList{}, &client.ListOptions{Raw: &metav1.ListOptions{
		FieldSelector: "metadata.name=" + config.Name, ResourceVersion: config.ResourceVersion,
	}})
	harness.Must(t, err)
	defer changes.Stop()

	// Only a survey lists the networks.
	const survey, count = "call=ConnectListAllNetworks", 20
	pool := e.SharedPool()
	var disks []client.Object
	for i := range count {
		disk := e.Volume(fmt.Sprint("disk", i), v1alpha1.VolumeParameters{Pool: pool, Capacity: harness.Quantity("1Mi")})
		e.Create(disk)
		askForSurvey(e, config)
		disks = append(disks, disk)
	}
	for _, disk := range disks {
		e.WaitReady(disk.(*v1alpha1.Volume))
	}
	kept, _ := disks[0].(*v1alpha1.Volume)
	before, began := e.Calls(survey), time.Now()
	e.Remove(disks[1:]...)
	abandon(e, kept)
	want := unclaimedEntry("Volume", kept, pool)
	waitUnclaimedAre(e, config, want)
	// A survey reads the host twice at most, and comes every two seconds at most. A slow machine only raises this bound.
	if readings, most := e.Calls(survey)-before, 4+int(time.Since(began).Seconds()); readings > most {
		t.Errorf("%d deletions cost %d readings of the host, want at most %d", count, readings, most)
	}
	for change := range changes.ResultChan() {
		if seen, _ := change.Object.(*v1alpha1.ClusterProviderConfig); len(seen.Status.Unclaimed) > 0 {
			if !slices.Equal(seen.Status.Unclaimed, []v1alpha1.UnclaimedObject{want}) {
				t.Errorf("the list once was %+v", seen.Status.Unclaimed)
			}
			break
		}
	}
}

func TestAPoolThatHangsDoesNotKeepAHostFromBeingSurveyed(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{Shared: true}))
	pool := e.Pool("pool")
	pool.Spec.ForProvider.Path = host.SharedDir + "/" + pool.Name
	disk := e.Volume("disk", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Capacity: harness.Quantity("1Mi")})
	e.Create(pool, disk)
	e.WaitReady(pool, disk)
	abandon(e, disk, pool)
	t.Cleanup(func() { e.Run(layout.Lab, "resume", host.SharedService) })
	e.Run(layout.Lab, "pause", host.SharedService)
	if _, err := e.TryRun("timeout", "1", "virsh", "--connect", e.URI(), "pool-refresh", pool.Name); err == nil {
		t.Fatal("the pool does not hang")
	}

	fresh := e.ClusterConfig(e.Name("fresh"), e.URI())
	e.Create(fresh)
	t.Cleanup(func() { e.Delete(fresh) })
	waitUnclaimedAre(e, fresh, unclaimedEntry("Pool", pool, ""), unclaimedEntry("Volume", disk, pool.Name))
}
