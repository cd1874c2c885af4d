package ledger

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

func rack() *v1alpha1.HostGroup {
	group := &v1alpha1.HostGroup{}
	group.Name, group.Spec.Overcommit.Storage = "rack", quantity("2")
	return group
}

func quantity(text string) *resource.Quantity { return new(resource.MustParse(text)) }

func memory(bytes int64) schedule.Size { return schedule.Size{Memory: bytes} }

func TestEachMachineCountsOnce(t *testing.T) {
	web := key{kind: hypervisor.KindDomain, namespace: "ns", name: "web"}
	ours := &owner.Owner{ID: "id", Kind: web.kind, Namespace: web.namespace, Name: web.name}
	recorded := owner.Placement{Group: "rack", Tenant: "old", SpreadGroup: "etcd"}
	defined := &inventory.Domain{Name: "web", Memory: 2, Owner: ours, Placement: recorded}
	stored := func(bytes int64) Share { return Share{Host: "kvm", Size: memory(bytes), SpreadGroup: "asked"} }
	for name, tc := range map[string]struct {
		domain *inventory.Domain
		entry  *entry
		asking bool
		want   []schedule.Machine
	}{
		"foreign":                {domain: &inventory.Domain{Name: "other", Memory: 2}, want: []schedule.Machine{{Size: memory(2)}}},
		"of another cluster":     {domain: &inventory.Domain{Memory: 2, Owner: &owner.Owner{ID: "theirs"}, Placement: recorded}, want: []schedule.Machine{{Size: memory(2)}}},
		"without a resource":     {domain: defined, want: []schedule.Machine{{Tenant: "old", SpreadGroup: "etcd", Size: memory(2)}}},
		"not found yet":          {domain: defined, entry: &entry{}, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "etcd", Size: memory(2)}}},
		"promised in status":     {entry: &entry{stored: stored(3)}, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "asked", Size: memory(3)}}},
		"promised in memory":     {entry: &entry{promise: promise{grant: stored(3)}}, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "asked", Size: memory(3)}}},
		"defined and in status":  {domain: defined, entry: &entry{stored: stored(2), measured: true}, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "etcd", Size: memory(2)}}},
		"growing":                {domain: defined, entry: &entry{promise: promise{grant: stored(5)}}, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "asked", Size: memory(5)}}},
		"shrinking":              {domain: defined, entry: &entry{promise: promise{grant: stored(1)}}, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "asked", Size: memory(2)}}},
		"asking again":           {entry: &entry{stored: stored(3)}, asking: true},
		"asking for more":        {domain: defined, entry: &entry{stored: stored(9)}, asking: true, want: []schedule.Machine{{Tenant: "a", SpreadGroup: "etcd", Size: memory(2)}}},
		"through another group":  {entry: &entry{group: "other", stored: stored(3)}, want: []schedule.Machine{{SpreadGroup: "asked", Size: memory(3)}}},
		"promised another host":  {entry: &entry{stored: Share{Host: "elsewhere", Size: memory(3)}}},
		"waiting for some place": {entry: &entry{}},
	} {
		reading, entries := &Reading{Member: hosts.Member{Name: "kvm"}, Host: hosts.Host{OwnerID: "id"}}, map[key]*entry{}
		if tc.domain != nil {
			reading.Domains = append(reading.Domains, tc.domain)
		}
		if e := tc.entry; e != nil {
			if e.name, e.tenant, entries[web] = "web", "a", e; e.group == "" {
				e.group = "rack"
			}
		}
		var asking []key
		if tc.asking {
			asking = []key{web}
		}
		if got := account(rack(), []*Reading{reading}, entries, nil, asking)[0].Machines; !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestAPoolCountsItsVolumesAndWhatIsPromised(t *testing.T) {
	entries := map[key]*entry{}
	for name, share := range map[string]Share{
		"made": {Host: "kvm", Bytes: 10}, "growing": {Host: "kvm", Bytes: 25}, "promised": {Host: "kvm", Bytes: 7}, "elsewhere": {Host: "other", Bytes: 100},
	} {
		share.Pool = "disks"
		entries[key{kind: hypervisor.KindVolume, name: name}] = &entry{group: "rack", tenant: "a", name: name, promise: promise{grant: share}}
	}
	volumes := map[string]uint64{"made": 10, "growing": 20, "foreign": 1000}
	for name, tc := range map[string]struct {
		read storage.Commitment
		want schedule.Pool
	}{
		"files":        {storage.Commitment{Capacity: 500, Thin: true}, schedule.Pool{Room: 1000, Committed: 1042}},
		"devices":      {storage.Commitment{Capacity: 500}, schedule.Pool{Room: 500, Committed: 1042}},
		"shared":       {storage.Commitment{Capacity: 500, Shared: true}, schedule.Pool{Room: 500, Committed: 1142}},
		"size unknown": {},
	} {
		tc.read.Volumes = volumes
		reading := &Reading{Member: hosts.Member{Name: "kvm"}, pools: map[string]storage.Commitment{"disks": tc.read}}
		got := account(rack(), []*Reading{reading}, entries, nil, nil)[0]
		if got.Pools["disks"] != tc.want || got.Storage["a"] != 42 {
			t.Errorf("%s: the pool is %+v, want %+v, and the tenant has %d bytes", name, got.Pools["disks"], tc.want, got.Storage["a"])
		}
	}
}

func TestAHostsRoom(t *testing.T) {
	overcommit := v1alpha1.Overcommit{CPU: quantity("4"), Memory: quantity("1.5")}
	config := &v1alpha1.ClusterProviderConfig{}
	config.Status.Host = &v1alpha1.HostFacts{CPUs: 8, Memory: quantity("9Gi")}
	if got, want := roomOf(config, overcommit), (schedule.Size{VCPUs: 32, Memory: 12 << 30}); got != want {
		t.Errorf("by default: got %+v, want %+v", got, want)
	}
	config.Spec.Allocatable = &v1alpha1.Allocatable{CPUs: new(int64(2)), Memory: quantity("2Gi")}
	if got, want := roomOf(config, overcommit), (schedule.Size{VCPUs: 8, Memory: 3 << 30}); got != want {
		t.Errorf("with allocatable: got %+v, want %+v", got, want)
	}
}

func TestATenantsOwnQuotaReplacesThatOfAll(t *testing.T) {
	group := rack()
	if got := QuotaOf(group, "a"); got != schedule.Unlimited {
		t.Errorf("without quotas: got %+v", got)
	}
	group.Spec.Quotas = []v1alpha1.Quota{{Tenant: v1alpha1.AnyTenant, Machines: new(int64(1))}, {Tenant: "a", Memory: quantity("1Gi")}}
	own, others := schedule.Unlimited, schedule.Unlimited
	own.Memory, others.Machines = 1<<30, 1
	if QuotaOf(group, "a") != own || QuotaOf(group, "b") != others {
		t.Errorf("got %+v and %+v", QuotaOf(group, "a"), QuotaOf(group, "b"))
	}
}

func TestAMachineAsksForWhatItsGuestCanTake(t *testing.T) {
	for name, tc := range map[string]struct {
		spec v1alpha1.DomainParameters
		want schedule.Size
	}{
		"defaults":   {v1alpha1.DomainParameters{Memory: quantity("1Gi")}, schedule.Size{VCPUs: 1, Memory: 1 << 30}},
		"a balloon":  {v1alpha1.DomainParameters{Memory: quantity("1Gi"), MaxMemory: quantity("2Gi"), VCPUs: new(int32(2)), MaxVCPUs: new(int32(8))}, schedule.Size{VCPUs: 2, Memory: 2 << 30}},
		"a topology": {v1alpha1.DomainParameters{CPU: &v1alpha1.CPU{Topology: &v1alpha1.CPUTopology{Sockets: 2, Cores: 2, Threads: 1}}}, schedule.Size{VCPUs: 4}},
		"odd memory": {v1alpha1.DomainParameters{Memory: quantity("500M")}, schedule.Size{VCPUs: 1, Memory: 477 << 20}},
	} {
		if got := MachineShare(&v1alpha1.Domain{Spec: v1alpha1.DomainSpec{ForProvider: tc.spec}}, "kvm").Size; got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
