package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// readingsOf makes a host of each word, which is its name and says how it is.
func readingsOf(words string) (readings []*ledger.Reading) {
	for word := range strings.FieldsSeq(words) {
		r := &ledger.Reading{Member: hosts.Member{Name: word, Config: &v1alpha1.ClusterProviderConfig{}, Leaving: strings.Contains(word, "leaving")}}
		switch {
		case strings.Contains(word, "cordoned"):
			r.Config.Spec.Maintenance = v1alpha1.MaintenanceCordon
		case strings.Contains(word, "missing"):
			r.Config, r.Problem = nil, notready.Waiting("create %s", word)
		case strings.Contains(word, "twin"):
			r.Problem = notready.Invalid("remove %s", word)
		}
		if r.Err = r.Problem; strings.Contains(word, "down") {
			r.Err = errors.New("no answer")
		}
		readings = append(readings, r)
	}
	return readings
}

func TestAGroupsReadiness(t *testing.T) {
	for words, want := range map[string]string{
		"up up":                         "True Available ",
		"cordoned":                      "True Available ",
		"up leaving-missing":            "True Available ",
		"up down1 down2":                "True Available new machines go to other hosts while these are down: down1, down2;",
		"down1 down2":                   "False HostUnreachable every listed host is down (down1, down2)",
		"leaving down":                  "False HostUnreachable ",
		"up down missing":               "False WaitingForDependency create missing",
		"up missing twin":               "False Invalid remove twin. create missing",
		"twin twin twin twin twin twin": "False Invalid remove twin. remove twin. remove twin. remove twin. status.hosts has 2 more",
	} {
		ready := groupReady(readingsOf(words))
		if got := fmt.Sprintf("%s %s %s", ready.Status, ready.Reason, ready.Message); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

func wantJSON[T any](t *testing.T, got T, want string) {
	t.Helper()
	if text, _ := json.Marshal(got); string(text) != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestOnlyOpenHostsHaveRoomFree(t *testing.T) {
	const gi = 1 << 30
	readings := readingsOf("open overfull cordoned leaving down twin")
	accounts := make([]schedule.Host, len(readings))
	for i := range accounts {
		accounts[i] = schedule.Host{Room: schedule.Size{VCPUs: 8, Memory: 4*gi + 5}, Machines: []schedule.Machine{{Size: schedule.Size{VCPUs: 1, Memory: gi - 5}}}}
	}
	accounts[0].Pools = map[string]schedule.Pool{"b": {Room: 3 * gi, Committed: gi}, "a": {Room: gi, Committed: 2 * gi}}
	accounts[1].Machines[0].Size = schedule.Size{VCPUs: 9, Memory: 5 * gi}
	accounts[5].Machines = nil
	group := &v1alpha1.HostGroup{}
	report(group, readings, accounts)

	wantJSON(t, group.Status.OpenHosts, `"2/6"`)
	wantJSON(t, group.Status.GroupLoad, `{"machines":5,"vcpus":{"room":40,"committed":13,"free":7},"memory":{"room":"20Gi","committed":"9Gi","free":"3Gi"}}`)
	wantJSON(t, group.Status.Hosts[0].Pools, `[{"name":"a","room":"1Gi","committed":"2Gi","free":"0"},{"name":"b","room":"3Gi","committed":"1Gi","free":"2Gi"}]`)
	for i, want := range []v1alpha1.HostState{"Open", "Open", "Cordoned", "Leaving", "Down", "Unusable"} {
		if host := group.Status.Hosts[i]; host.State != want || (host.Message == "") != (want == v1alpha1.HostOpen) {
			t.Errorf("%s is %s (%s), want %s", host.Name, host.State, host.Message, want)
		}
	}
}

func TestTenantsAreShownBesideTheirQuotas(t *testing.T) {
	group := &v1alpha1.HostGroup{Spec: v1alpha1.HostGroupSpec{Quotas: []v1alpha1.Quota{
		{Tenant: "*", Machines: new(int64(0))}, {Tenant: "idle", Memory: new(resource.MustParse("2048Mi"))},
	}}}
	size := schedule.Size{VCPUs: 2, Memory: 1 << 30}
	host := schedule.Host{Machines: []schedule.Machine{{Tenant: "busy", Size: size}, {Size: size}}, Storage: map[string]int64{"busy": 1 << 20}}
	wantJSON(t, tenantsOf(group, []schedule.Host{host, host}),
		`[{"name":"idle","used":{"machines":0,"vcpus":0,"memory":"0","storage":"0"},"quota":{"memory":"2Gi"}},`+
			`{"name":"busy","used":{"machines":2,"vcpus":4,"memory":"2Gi","storage":"2Mi"},"quota":{"machines":0}}]`)
}

func TestTheLargestGroupsStatusCanBeStored(t *testing.T) {
	readings := readingsOf(strings.Repeat("kvm-1024.rack-1.example.com ", 1024))
	accounts := make([]schedule.Host, len(readings))
	for i := range accounts {
		a := schedule.Host{Pools: map[string]schedule.Pool{}}
		for j := range 40 {
			a.Pools[fmt.Sprint("machines-", j)] = schedule.Pool{Room: 1<<42 + 1<<20, Committed: 1 << 40}
			a.Machines = append(a.Machines, schedule.Machine{Tenant: fmt.Sprint("team-", i, "-", j)})
		}
		accounts[i] = a
	}
	group := &v1alpha1.HostGroup{}
	report(group, readings, accounts)
	if text, _ := json.Marshal(group); len(text) > 1<<20 || len(group.Status.Tenants) != maxTenants {
		t.Errorf("got %d bytes and %d tenants", len(text), len(group.Status.Tenants))
	}
}

func TestWhichChangesOfAMemberWakeItsGroup(t *testing.T) {
	type config = v1alpha1.ClusterProviderConfig
	for name, change := range map[string]func(*config){
		"spec":      func(c *config) { c.Generation++ },
		"labels":    func(c *config) { c.Labels = map[string]string{"gpu": "true"} },
		"ready":     func(c *config) { c.SetConditions(xpv2.Available()) },
		"facts":     func(c *config) { c.Status.Host = &v1alpha1.HostFacts{} },
		"survey":    func(c *config) { c.Status.SurveyedFor = "uid" },
		"unclaimed": func(c *config) { c.Status.Unclaimed = []object{{}} },
		"users":     func(c *config) { c.Status.Users++ },
		"secret":    func(c *config) { c.Status.HeldSecret = &v1alpha1.ClusterCredentialsSecret{} },
	} {
		now := &config{}
		change(now)
		if want := !slices.Contains([]string{"users", "secret"}, name); memberChanged(&config{}, now) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
