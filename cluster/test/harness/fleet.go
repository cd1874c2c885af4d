package harness

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Fleet is an Env whose builders refer to a HostGroup of the test's own hosts. The Env's own Host is the first of them.
type Fleet struct {
	*Env
	Group   *v1alpha1.HostGroup
	Members []*Member

	options HostOptions
}

// Member is a host of a Fleet, with its config.
type Member struct {
	*Host
	// Name is that of the config.
	Name   string
	Config *v1alpha1.ClusterProviderConfig
}

// NewFleet starts n empty hosts, and makes a group of them. Each host has 8 CPUs and 4Gi to give out.
// When the test ends, its resources are deleted while the hosts are still there.
func NewFleet(t *testing.T, n int, options HostOptions) *Fleet {
	t.Helper()
	f := &Fleet{Env: newEnv(t, DefaultHost(t)), options: options}
	f.Config, f.ConfigKind = f.Namespace, v1alpha1.HostGroupGroupVersionKind.Kind
	f.Group = &v1alpha1.HostGroup{ObjectMeta: metav1.ObjectMeta{Name: f.Config}}
	t.Cleanup(func() {
		f.Delete(f.Group)
		for _, m := range f.Members {
			f.Delete(m.Config)
		}
	})
	for range n {
		f.Group.Spec.Hosts = append(f.Group.Spec.Hosts, v1alpha1.HostName(f.NewMember().Name))
	}
	f.Host = f.Members[0].Host
	f.Create(f.Group)
	return f
}

// NewMember starts one more host and creates its config. Join adds it to the group.
func (f *Fleet) NewMember() *Member {
	f.t.Helper()
	m := &Member{Host: NewHost(f.t, f.options), Name: f.Name("kvm" + strconv.Itoa(len(f.Members)+1))}
	m.Config = f.ClusterConfig(m.Name, m.URI())
	m.Config.Spec.Allocatable = &v1alpha1.Allocatable{CPUs: new(int64(8)), Memory: Quantity("4Gi")}
	f.Create(m.Config)
	f.Members = append(f.Members, m)
	// Clean-ups run in reverse, so this one comes before the end of every host so far.
	f.t.Cleanup(f.deleteResources)
	return m
}

// Join lists a host in the group.
func (f *Fleet) Join(m *Member) {
	f.t.Helper()
	f.Update(f.Group, func() { f.Group.Spec.Hosts = append(f.Group.Spec.Hosts, v1alpha1.HostName(m.Name)) })
}

// Leave takes a host off the group's list.
func (f *Fleet) Leave(m *Member) {
	f.t.Helper()
	f.Update(f.Group, func() {
		f.Group.Spec.Hosts = slices.DeleteFunc(f.Group.Spec.Hosts, func(name v1alpha1.HostName) bool { return string(name) == m.Name })
	})
}

// Member finds a host by the name of its config, as status.atProvider.host gives it.
func (f *Fleet) Member(name string) *Member {
	f.t.Helper()
	i := slices.IndexFunc(f.Members, func(m *Member) bool { return m.Name == name })
	if i < 0 {
		f.t.Fatalf("the fleet has no host %q", name)
	}
	return f.Members[i]
}

// On is an Env whose builders name one host instead of the group.
func (f *Fleet) On(m *Member) *Env {
	e := *f.Env
	e.Host, e.Config, e.ConfigKind = m.Host, m.Name, v1alpha1.ClusterProviderConfigGroupVersionKind.Kind
	return &e
}

// LocalPool is a directory pool whose folder is each host's own, unlike that of Pool.
func (f *Fleet) LocalPool(short string) *v1alpha1.Pool {
	return &v1alpha1.Pool{ObjectMeta: f.Meta(short), Spec: v1alpha1.PoolSpec{
		ManagedResourceSpec: f.Spec(),
		ForProvider:         v1alpha1.PoolParameters{Path: "/var/lib/libvirt/" + f.Name(short)},
	}}
}

// MutatingCalls counts those to all of the fleet's hosts.
func (f *Fleet) MutatingCalls() (calls int) {
	f.t.Helper()
	for _, m := range f.Members {
		calls += f.On(m).MutatingCalls()
	}
	return calls
}

// Domains names the domains that a host has, running or not.
func (h *Host) Domains() []string {
	h.t.Helper()
	return strings.Fields(h.Virsh("list", "--all", "--name"))
}
