package schedule_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

const gi = 1 << 30

// host has 8 vCPUs, 8Gi of memory, and 100Gi in the pool vms, of which 40Gi are given out.
func host(name string, machines ...schedule.Machine) schedule.Host {
	return schedule.Host{
		Name: name, Room: schedule.Size{VCPUs: 8, Memory: 8 * gi}, Machines: machines,
		Pools: map[string]schedule.Pool{"vms": {Room: 100 * gi, Committed: 40 * gi}},
	}
}

func machine(tenant, spreadGroup string, vcpus, memory int64) schedule.Machine {
	return schedule.Machine{Tenant: tenant, SpreadGroup: spreadGroup, Size: schedule.Size{VCPUs: vcpus, Memory: memory}}
}

func with[T any](value T, edit func(*T)) T {
	edit(&value)
	return value
}

type (
	hosts   = []schedule.Host
	request = schedule.Request
)

func outcome(host string, refusal *schedule.Refusal) string {
	if refusal != nil {
		return host + refusal.String()
	}
	return host
}

func TestPlace(t *testing.T) {
	small := request{Tenant: "a", Quota: schedule.Unlimited, Machines: 1, Size: schedule.Size{VCPUs: 2, Memory: 2 * gi}}
	etcd := with(small, func(r *request) { r.SpreadGroup = "etcd" })
	disks := func(bytes map[string]int64) request { return with(small, func(r *request) { r.Disks = bytes }) }
	gpu := func(value string) request {
		return with(small, func(r *request) { r.Selector = map[string]string{"gpu": value} })
	}
	labelled := func(name, value string) schedule.Host {
		return with(host(name), func(h *schedule.Host) { h.Labels = map[string]string{"gpu": value, "rack": "1"} })
	}
	closed := func(h schedule.Host, why string) schedule.Host { h.Closed = why; return h }
	absurd := machine("", "", 1, math.MaxInt64)

	for name, tc := range map[string]struct {
		hosts   hosts
		request request
		want    string
	}{
		"most memory left":             {hosts{host("x", machine("b", "", 1, 2*gi)), host("y", machine("b", "", 6, gi))}, small, "y"},
		"the first among equals":       {hosts{host("y"), host("x")}, small, "y"},
		"an exact fit":                 {hosts{host("x", machine("b", "", 6, 6*gi))}, small, "x"},
		"a byte short":                 {hosts{host("x", machine("b", "", 1, 6*gi+1))}, small, "x has too little memory left"},
		"a vCPU short":                 {hosts{host("x", machine("b", "", 7, gi))}, small, "x has too few vCPUs left"},
		"a foreign domain takes room":  {hosts{host("x", machine("", "", 1, 7*gi))}, small, "x has too little memory left"},
		"sums do not wrap around":      {hosts{host("x", absurd, absurd)}, small, "x has too little memory left"},
		"its spread group":             {hosts{host("x", machine("a", "etcd", 1, gi)), host("y", machine("a", "web", 1, 2*gi))}, etcd, "y"},
		"another tenant's group":       {hosts{host("x", machine("b", "etcd", 1, gi))}, etcd, "x"},
		"no spread group is not one":   {hosts{host("x", machine("a", "", 1, gi))}, small, "x"},
		"a selector":                   {hosts{host("x"), labelled("y", "no"), labelled("z", "yes")}, gpu("yes"), "z"},
		"an empty value needs the key": {hosts{host("x"), labelled("y", "")}, gpu(""), "y"},
		"disks that just fit":          {hosts{host("x")}, disks(map[string]int64{"vms": 60 * gi}), "x"},
		"disks that do not":            {hosts{host("x")}, disks(map[string]int64{"vms": 60*gi + 1}), "x has too little storage left in pool vms"},
		"a pool that was not read":     {hosts{host("x")}, disks(map[string]int64{"other": 1 << 50}), "x"},
		"the first of two full pools": {
			hosts{with(host("x"), func(h *schedule.Host) { h.Pools["data"] = schedule.Pool{} })},
			disks(map[string]int64{"vms": 61 * gi, "data": 1}), "x has too little storage left in pool data",
		},
		"a closed host is passed over": {hosts{closed(host("x"), schedule.CauseCordoned), host("y", machine("b", "", 1, gi))}, small, "y"},
		"each host's cause": {
			hosts{host("w", machine("b", "", 1, 7*gi)), closed(host("x"), schedule.CauseDown), host("y", machine("a", "etcd", 1, gi)), host("z", machine("", "", 1, 9*gi))},
			etcd, "each of w, z has too little memory left; x cannot be reached; y has another machine of the spread group",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcome(schedule.Place(tc.hosts, tc.request)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAQuotaCountsTheTenantOnAllHosts(t *testing.T) {
	group := hosts{host("x", machine("a", "", 1, gi), machine("b", "", 1, gi)), host("y", machine("a", "", 2, 2*gi), machine("", "", 1, gi))}
	group[0].Storage, group[1].Storage = map[string]int64{"a": 10 * gi, "b": 30 * gi}, map[string]int64{"a": 5 * gi}
	group[1].Closed = schedule.CauseDown
	enough := schedule.Usage{Machines: 3, Size: schedule.Size{VCPUs: 5, Memory: 5 * gi}, Storage: 20 * gi}
	asked := request{Tenant: "a", Quota: enough, Machines: 1, Size: schedule.Size{VCPUs: 2, Memory: 2 * gi}, Disks: map[string]int64{"vms": 3 * gi, "other": 2 * gi}}

	if got, want := schedule.Used(group, "a"), (schedule.Usage{Machines: 2, Size: schedule.Size{VCPUs: 3, Memory: 3 * gi}, Storage: 15 * gi}); got != want {
		t.Errorf("the tenant uses %+v, want %+v", got, want)
	}
	for want, edit := range map[string]func(*request){
		"x": func(*request) {},
		"machines: 2 of 2 in use, and 1 more asked for":        func(r *request) { r.Quota.Machines = 2 },
		"vcpus: 3 of 4 in use, and 2 more asked for":           func(r *request) { r.Quota.VCPUs = 4 },
		"memory: 3Gi of 4Gi in use, and 2Gi more asked for":    func(r *request) { r.Quota.Memory = 4 * gi },
		"storage: 15Gi of 19Gi in use, and 5Gi more asked for": func(r *request) { r.Quota.Storage = 19 * gi },
		"machines: 2 of 0 in use, and 1 more asked for; vcpus: 3 of 0 in use, and 2 more asked for": func(r *request) {
			r.Quota.Machines, r.Quota.VCPUs = 0, 0
		},
		"storage: 15Gi of 20Gi in use, and 9223372036854775807 more asked for": func(r *request) {
			r.Disks = map[string]int64{"p": 1 << 62, "q": 1 << 62}
		},
	} {
		if got := outcome(schedule.Place(group, with(asked, edit))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestGrow(t *testing.T) {
	// x is cordoned, and has given out more vCPUs than it has. y is empty.
	group := hosts{host("x", machine("a", "", 4, 4*gi), machine("a", "etcd", 6, gi)), host("y")}
	group[0].Closed = schedule.CauseCordoned
	for name, tc := range map[string]struct {
		host string
		edit func(*request)
		want string
	}{
		"memory that fits":           {"x", func(r *request) { r.Memory = 3 * gi }, ""},
		"memory that only y has":     {"x", func(r *request) { r.Memory = 3*gi + 1 }, "x has too little memory left"},
		"more vCPUs":                 {"x", func(r *request) { r.VCPUs = 1 }, "x has too few vCPUs left"},
		"fewer vCPUs":                {"x", func(r *request) { r.VCPUs, r.Memory = -1, gi }, ""},
		"a disk":                     {"x", func(r *request) { r.Disks = map[string]int64{"vms": 61 * gi} }, "x has too little storage left in pool vms"},
		"a spread group that is not": {"x", func(r *request) { r.SpreadGroup = "web" }, ""},
		"a spread group that is":     {"x", func(r *request) { r.SpreadGroup = "etcd" }, "x has another machine of the spread group"},
		"beside a lowered quota":     {"x", func(r *request) { r.Memory, r.Quota.Machines, r.Quota.VCPUs = gi, 1, 1 }, ""},
		"beyond a quota":             {"x", func(r *request) { r.Memory, r.Quota.Memory = gi, 5*gi }, "memory: 5Gi of 5Gi in use, and 1Gi more asked for"},
		"an unknown host":            {"z", func(r *request) { r.Memory = 1 }, "z is not in the group"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcome("", schedule.Grow(group, tc.host, with(request{Tenant: "a", Quota: schedule.Unlimited}, tc.edit))); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestARefusalAmongManyHostsStaysShort(t *testing.T) {
	refusal := &schedule.Refusal{}
	for i := range 1000 {
		refusal.Hosts = append(refusal.Hosts, schedule.Cause{Host: fmt.Sprint("h", i), Why: schedule.CauseMemory})
	}
	refusal.Hosts[999].Why = schedule.CauseDown
	const want = "each of h0, h1, h2, h3, h4, h5, h6, h7, h8, h9, h10, h11 and 987 more has too little memory left; h999 cannot be reached"
	if got := refusal.String(); got != want {
		t.Errorf("got %q", got)
	}
}
