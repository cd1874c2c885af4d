//go:build e2e

package fleet

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// waitGroupShows waits until a jsonpath of the group gives exactly that text.
func (r *rack) waitGroupShows(jsonpath, want string) {
	r.t.Helper()
	r.Eventually(func() error {
		if got := r.Kubectl("get", "hostgroup", r.Group.Name, "--output=jsonpath="+jsonpath); got != want {
			return fmt.Errorf("%s is %q, want %q", jsonpath, got, want)
		}
		return nil
	})
}

func (r *rack) waitHostStates(want ...v1alpha1.HostState) {
	r.t.Helper()
	r.WaitFor(r.Group, fmt.Sprint("the hosts to be ", want), func() bool {
		return slices.EqualFunc(r.Group.Status.Hosts, want, func(h v1alpha1.GroupHost, state v1alpha1.HostState) bool { return h.State == state })
	})
}

// tableRow is an object's row in kubectl get, with single spaces.
func (r *rack) tableRow(kind, name string) string {
	r.t.Helper()
	return strings.Join(strings.Fields(r.Kubectl("get", kind, name, "--no-headers")), " ")
}

// waitSeries waits for a sum of series, as harness.Metrics has it.
func waitSeries(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := harness.ReadMetrics(t).Sum(name, labels...); got != want {
			return fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

// waitNoSeries waits until no metric has a label with that value.
func waitNoSeries(t *testing.T, label, value string) {
	t.Helper()
	harness.Eventually(t, func() error {
		for name, family := range harness.ReadMetrics(t) {
			for _, series := range family.GetMetric() {
				for _, pair := range series.GetLabel() {
					if pair.GetName() == label && pair.GetValue() == value {
						return fmt.Errorf("%s still has a series with %s=%s", name, label, value)
					}
				}
			}
		}
		return nil
	})
}

func TestAGroupShowsItsRoomAndItsTenants(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2, group := r.Members[0], r.Members[1], "group="+r.Group.Name
	r.Update(r.Group, func() {
		r.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: "idle", Machines: new(int64(3))}, {Tenant: "*", Memory: harness.Quantity("2Gi")}}
	})
	disk := r.disk("disk", "64Mi")
	web := placedWith(r.machine("web", "1Gi", disk), v1alpha1.Placement{Host: v1alpha1.HostName(kvm1.Name)})
	r.Create(disk, web)
	r.WaitReady(web, r.Group)
	r.waitGroupShows("{.status.users} {.status.machines} {.status.hosts[0].pools[*]['name','committed']}", "3 1 "+r.pool.Name+" 64Mi")
	r.waitGroupShows("{range .status.tenants[*]}{.name} {.used} {.quota};{end}",
		`idle {"machines":0,"memory":"0","storage":"0","vcpus":0} {"machines":3};`+
			r.Namespace+` {"machines":1,"memory":"1Gi","storage":"64Mi","vcpus":1} {"memory":"2Gi"};`)

	defineForeign(kvm2, "foreign", "512")
	r.waitGroupShows("{.status.hosts[*].memory.committed}", "1Gi 512Mi")
	harness.Must(t, harness.Contains(r.tableRow("hostgroup", r.Group.Name), "True 2/2 2 64 62 8Gi 6656Mi Available"))
	waitSeries(t, 8<<30, "provider_libvirt_group_room", group, "resource=memory")
	waitSeries(t, 512<<20, "provider_libvirt_group_committed", group, "config="+kvm2.Name, "resource=memory")
	waitSeries(t, 64<<20, "provider_libvirt_group_committed", group, "resource=storage", "pool="+r.pool.Name)
	waitSeries(t, 2<<30, "provider_libvirt_tenant_quota", group, "tenant="+r.Namespace)
	waitSeries(t, 1<<30, "provider_libvirt_tenant_used", group, "tenant="+r.Namespace, "resource=memory")
	wantGroupMetricsAsDocumented(t)

	r.edit(kvm2, func(c *v1alpha1.ClusterProviderConfig) { c.Spec.Maintenance = v1alpha1.MaintenanceCordon })
	r.waitHostStates(v1alpha1.HostOpen, v1alpha1.HostCordoned)
	harness.Must(t, harness.Contains(r.tableRow("hostgroup", r.Group.Name), "True 1/2 2 64 31 8Gi 3Gi Available"))
	harness.Must(t, harness.Contains(r.tableRow("clusterproviderconfig", kvm2.Name), " Cordon "))
	waitSeries(t, 31, "provider_libvirt_group_free", group, "resource=vcpus")

	// The group outlasts its users, and a series does not outlast its subject.
	r.Delete(r.Group)
	r.WaitCondition(r.Group, providerconfig.TypeTerminating, corev1.ConditionTrue, "Domain "+r.Namespace+"/"+web.Name, "delete its resources")
	r.Remove(web, disk)
	waitNoSeries(t, "tenant", r.Namespace)
	r.Remove(r.pool)
	r.WaitGone(r.Group)
	waitNoSeries(t, "group", r.Group.Name)
}

func wantGroupMetricsAsDocumented(t *testing.T) {
	t.Helper()
	metrics := harness.ReadMetrics(t)
	for _, file := range []string{"docs/operations.md", "examples/operations/alerts.rules.yml"} {
		text, err := os.ReadFile(filepath.Join(layout.Checkout, file))
		harness.Must(t, err)
		for _, name := range regexp.MustCompile(`provider_libvirt_(group|tenant)_\w+`).FindAllString(string(text), -1) {
			if metrics[name] == nil {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}

func TestAGroupIsWrittenSeldom(t *testing.T) {
	t.Parallel()
	r := newRack(t, 1)
	r.waitGroupShows("{.status.users} {.status.hosts[0].pools[*].name}", "1 "+r.pool.Name)
	r.Get(r.Group)
	began := time.Now()
	changes, err := r.Client.Watch(t.Context(), &v1alpha1.HostGroupList{}, &client.ListOptions{Raw: &metav1.ListOptions{
		FieldSelector: "metadata.name=" + r.Group.Name, ResourceVersion: r.Group.ResourceVersion,
	}})
	harness.Must(t, err)
	defer changes.Stop()

	const machines = 20
	for i := range machines {
		r.Create(r.machine(fmt.Sprint("m", i), "64Mi"))
	}
	r.WaitFor(r.Group, "all machines", func() bool { return r.Group.Status.Machines == machines && r.Group.Status.Users == machines+1 })
	writes := 0
	for change := range changes.ResultChan() {
		writes++
		if group, _ := change.Object.(*v1alpha1.HostGroup); group.ResourceVersion == r.Group.ResourceVersion {
			break
		}
	}
	// A slow machine only raises this bound.
	if most := 1 + int(time.Since(began).Seconds()); writes > most {
		t.Errorf("the group was written %d times, want at most %d", writes, most)
	}
}

func TestAGroupNamesEachMistakeInItsList(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	web := placedWith(r.machine("web", "1Gi"), v1alpha1.Placement{Host: v1alpha1.HostName(kvm1.Name)})
	r.Create(web)
	r.waitOn(web, kvm1)

	twin, stranger := r.ClusterConfig(r.Name("twin"), kvm1.URI()), r.ClusterConfig(r.Name("stranger"), harness.DefaultHost(t).URI())
	stranger.Spec.OwnerID = r.Name("other")
	unread := r.ClusterConfig(r.Name("unread"), "qemu:///system?socket="+r.Dir()+"/none")
	r.Create(twin, stranger, unread)
	t.Cleanup(func() { r.Delete(twin, stranger, unread) })
	for _, mistake := range []struct {
		host   string
		reason xpv2.ConditionReason
		phrase string
	}{
		{r.Name("typo"), v1alpha1.ReasonWaitingForDependency, "does not exist; create it, or take it out"},
		{unread.Name, v1alpha1.ReasonWaitingForDependency, "has not been read"},
		{twin.Name, v1alpha1.ReasonInvalid, "take " + twin.Name + " out"},
		{stranger.Name, v1alpha1.ReasonInvalid, "need one ownerID"},
	} {
		// The newcomer is blamed, even at the head of the list.
		r.Update(r.Group, func() {
			r.Group.Spec.Hosts = []v1alpha1.HostName{v1alpha1.HostName(mistake.host), v1alpha1.HostName(kvm1.Name), v1alpha1.HostName(kvm2.Name)}
		})
		r.WaitReason(r.Group, mistake.reason, mistake.host, mistake.phrase)
		r.waitHostStates(v1alpha1.HostOpen, v1alpha1.HostOpen, v1alpha1.HostUnusable)
		if status := r.Group.Status; status.Machines != 1 || status.Memory.Room.String() != "8Gi" {
			t.Errorf("with %s, the group has %d machines and %s", mistake.host, status.Machines, &status.Memory.Room)
		}
	}
	r.Leave(&harness.Member{Name: stranger.Name})
	r.WaitReady(r.Group)
	r.waitOn(web, kvm1)

	kvm1.StopDaemon()
	r.WaitCondition(r.Group, xpv2.TypeReady, corev1.ConditionTrue, "down: "+kvm1.Name)
	r.waitGroupShows("{.status.hosts[0]['state','machines']} {.status.memory.free}", "Down 1 4Gi")
	kvm2.StopDaemon()
	r.WaitReason(r.Group, v1alpha1.ReasonHostUnreachable, kvm1.Name, kvm2.Name)
	kvm1.StartDaemon()
	kvm2.StartDaemon()
	r.waitHostStates(v1alpha1.HostOpen, v1alpha1.HostOpen)
	if ready := r.Group.GetCondition(xpv2.TypeReady); ready.Status != corev1.ConditionTrue || ready.Message != "" {
		t.Errorf("got %+v", ready)
	}
}

func TestAMembersConfigAndSecretStayWhileTheGroupIsOnItsHost(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm2 := r.Members[1]
	secret := &corev1.Secret{ObjectMeta: r.Meta("login")}
	r.Create(secret)
	r.edit(kvm2, func(c *v1alpha1.ClusterProviderConfig) {
		ref := &v1alpha1.ClusterCredentialsSecret{Namespace: r.Namespace, LocalCredentialsSecret: v1alpha1.LocalCredentialsSecret{Name: secret.Name}}
		c.Spec.Credentials = &v1alpha1.ClusterCredentials{SecretRef: ref}
	})
	r.WaitFor(secret, "a finalizer", func() bool { return len(secret.Finalizers) > 0 })
	web := placedWith(r.machine("web", "1Gi"), v1alpha1.Placement{Host: v1alpha1.HostName(kvm2.Name)})
	r.Create(web)
	r.waitOn(web, kvm2)

	r.Delete(secret, kvm2.Config)
	r.WaitCondition(kvm2.Config, providerconfig.TypeTerminating, corev1.ConditionTrue,
		fmt.Sprintf("through HostGroup %q; take %s out of that group's hosts", r.Group.Name, kvm2.Name))
	late := placedWith(r.machine("late", "64Mi"), v1alpha1.Placement{Host: v1alpha1.HostName(kvm2.Name)})
	r.Create(late)
	r.WaitReason(late, v1alpha1.ReasonUnschedulable, kvm2.Name+" is leaving")
	r.Leave(kvm2)
	r.waitHostStates(v1alpha1.HostOpen, v1alpha1.HostLeaving)
	r.Get(secret)
	r.Get(kvm2.Config)

	r.Remove(web)
	if left := kvm2.Domains(); len(left) > 0 {
		t.Errorf("%s still has %v", kvm2.Name, left)
	}
	r.waitHostStates(v1alpha1.HostOpen)
	r.WaitGone(kvm2.Config, secret)
	waitNoSeries(t, "config", kvm2.Name)
}

func TestAUserIsCountedWhereItNowBelongs(t *testing.T) {
	t.Parallel()
	r := &rack{Fleet: harness.NewFleet(t, 1, harness.HostOptions{}), t: t}
	config := r.Members[0].Config
	web := r.machine("web", "64Mi")
	web.Spec.ProviderConfigReference = r.On(r.Members[0]).Spec().ProviderConfigReference
	r.Create(web)
	r.WaitFor(config, "one user", func() bool { return config.Status.Users == 1 })
	r.Update(web, func() { web.Spec.ProviderConfigReference = r.Spec().ProviderConfigReference })
	r.WaitFor(config, "no user", func() bool { return config.Status.Users == 0 })
	r.WaitFor(r.Group, "one user", func() bool { return r.Group.Status.Users == 1 })
}

func TestAGroupAndItsHostsAreCheckedAtApply(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	group := func(spec string) string {
		return "{apiVersion: $API, kind: HostGroup, metadata: {name: $NS}, spec: {" + spec + "}}"
	}
	config := func(spec string) string {
		return "{apiVersion: $API, kind: ClusterProviderConfig, metadata: {name: $NS-kvm}, spec: {uri: 'qemu:///system', allowedNamespaces: [], " + spec + "}}"
	}
	for manifest, phrase := range map[string]string{
		group("hosts: []"):                                                "at least 1",
		group("hosts: [a, a]"):                                            "Duplicate",
		group("hosts: [infra/KVM1]"):                                      "metadata.name of a ClusterProviderConfig",
		group("hosts: [a], overcommit: {cpu: 0}"):                         "a factor above 0",
		group(`hosts: [a], overcommit: {memory: "0"}`):                    "a factor above 0",
		group(`hosts: [a], overcommit: {storage: "-1"}`):                  "a factor above 0",
		group("hosts: [a], overcommit: {memory: 2Gi}"):                    "a factor above 0",
		group("hosts: [a], overcommit: {memory: 1.5}"):                    "spec.overcommit.memory",
		group("hosts: [a], quotas: [{tenant: t}, {tenant: t}]"):           "Duplicate",
		group("hosts: [a], quotas: [{tenant: 'team-*'}]"):                 "whole name of a tenant",
		group("hosts: [a], quotas: [{tenant: t, memory: 128}]"):           "a bare number is bytes",
		group(`hosts: [a], quotas: [{tenant: t, storage: "500"}]`):        "a bare number is bytes",
		group("hosts: [a], quotas: [{tenant: t, machines: -1}]"):          "greater than or equal to 0",
		group("hosts: [a], quotas: [{tenant: t, storage: 9999999999Ei}]"): "at most 1Ei",
		config("allocatable: {memory: 240}"):                              "a bare number is bytes",
		config("allocatable: {memory: 512m}"):                             "write a unit",
		config("allocatable: {cpus: -1}"):                                 "greater than or equal to 0",
		config("maintenance: cordon"):                                     `supported values: "Cordon"`,
	} {
		e.Refused(manifest, phrase)
	}

	// What is accepted counts as written, and the provider leaves its spelling alone.
	e.Apply(config("allocatable: {cpus: 3, memory: 2048Mi}"))
	e.Apply(group(`hosts: [$NS-kvm], overcommit: {cpu: 2, memory: "1.5"}, quotas: [{tenant: "*", memory: 0}]`))
	e.Eventually(func() error {
		return errors.Join(
			harness.Contains(e.Kubectl("get", "hostgroup", e.Namespace, "--output=jsonpath={.metadata.generation} {.spec.overcommit} {.status['vcpus','memory'].room}."),
				`1 {"cpu":2,"memory":"1.5","storage":"2"} 6 3Gi.`),
			harness.Contains(e.Kubectl("get", "clusterproviderconfig", e.Name("kvm"), "--output=jsonpath={.spec.allocatable.memory} {.metadata.finalizers[*]}"), "2048Mi in-use"))
	})
}
