package schedule_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// A world is a group whose state is always sound. It judges a request by doing it to a copy and looking for broken rules,
// so it shares no arithmetic with the scheduler. Its numbers are small, so that exact fits and ties are common.
type world struct {
	hosts  []schedule.Host
	quotas map[string]schedule.Usage
}

var (
	tenants      = []string{"a", "b"}
	pools        = []string{"p", "q"}
	spreadGroups = rapid.SampledFrom([]string{"", "", "etcd", "web"})
	labels       = rapid.SampledFrom([]map[string]string{nil, nil, {"gpu": "yes"}, {"gpu": "no"}})
	closures     = rapid.SampledFrom([]string{"", "", "", schedule.CauseCordoned, schedule.CauseDown})
)

func upTo(t *rapid.T, most int64, what string) int64 { return rapid.Int64Range(0, most).Draw(t, what) }

func newWorld(t *rapid.T) *world {
	w := &world{quotas: map[string]schedule.Usage{}}
	for i := range 1 + upTo(t, 4, "hosts") {
		foreign := machine("", "", upTo(t, 2, "foreign vCPUs"), upTo(t, 2, "foreign memory"))
		h := schedule.Host{
			Name: fmt.Sprint("h", i), Labels: labels.Draw(t, "labels"), Closed: closures.Draw(t, "closed"),
			Room:     schedule.Size{VCPUs: 16 - upTo(t, 14, "fewer vCPUs"), Memory: 16 - upTo(t, 14, "less memory")},
			Machines: []schedule.Machine{foreign}, Pools: map[string]schedule.Pool{}, Storage: map[string]int64{},
		}
		for _, pool := range pools {
			h.Pools[pool] = schedule.Pool{Room: 16 - upTo(t, 16, "less storage")}
		}
		w.hosts = append(w.hosts, h)
	}
	limit := func(most int64) int64 {
		if rapid.Bool().Draw(t, "limited") {
			return most - upTo(t, most, "lower limit")
		}
		return math.MaxInt64
	}
	for _, tenant := range tenants {
		w.quotas[tenant] = schedule.Usage{Machines: limit(8), Size: schedule.Size{VCPUs: limit(24), Memory: limit(24)}, Storage: limit(32)}
	}
	return w
}

// after is the world once a host has met a request. The machine at the index grows, or else a new one is added.
func (w *world) after(host, index int, r request) *world {
	next := &world{hosts: slices.Clone(w.hosts), quotas: w.quotas}
	h := &next.hosts[host]
	h.Machines, h.Pools, h.Storage = slices.Clone(h.Machines), maps.Clone(h.Pools), maps.Clone(h.Storage)
	if r.Machines > 0 {
		index, h.Machines = len(h.Machines), append(h.Machines, schedule.Machine{Tenant: r.Tenant})
	}
	m := &h.Machines[index]
	m.VCPUs, m.Memory = m.VCPUs+r.VCPUs, m.Memory+r.Memory
	if r.SpreadGroup != "" {
		m.SpreadGroup = r.SpreadGroup
	}
	for name, bytes := range r.Disks {
		h.Pools[name] = schedule.Pool{Room: h.Pools[name].Room, Committed: h.Pools[name].Committed + bytes}
		h.Storage[r.Tenant] += bytes
	}
	return next
}

func left(h schedule.Host) schedule.Size {
	for _, m := range h.Machines {
		h.Room.VCPUs, h.Room.Memory = h.Room.VCPUs-m.VCPUs, h.Room.Memory-m.Memory
	}
	return h.Room
}

// broken lists the rules of a host that do not hold, each in the words of its cause.
func broken(h schedule.Host) (causes []string) {
	if left(h).Memory < 0 {
		causes = append(causes, schedule.CauseMemory)
	}
	if left(h).VCPUs < 0 {
		causes = append(causes, schedule.CauseVCPUs)
	}
	for name, pool := range h.Pools {
		if pool.Committed > pool.Room {
			causes = append(causes, schedule.CauseStorage+" in pool "+name)
		}
	}
	seen := map[[2]string]bool{}
	for _, m := range h.Machines {
		key := [2]string{m.Tenant, m.SpreadGroup}
		if seen[key] && m.SpreadGroup != "" {
			causes = append(causes, schedule.CauseSpreadGroup)
		}
		seen[key] = true
	}
	return causes
}

// exceeded lists the limits of a tenant's quota that do not hold.
func (w *world) exceeded(tenant string) (measures []schedule.Measure) {
	quota := w.quotas[tenant]
	for _, h := range w.hosts {
		quota.Storage -= h.Storage[tenant]
		for _, m := range h.Machines {
			if m.Tenant == tenant {
				quota.Machines, quota.VCPUs, quota.Memory = quota.Machines-1, quota.VCPUs-m.VCPUs, quota.Memory-m.Memory
			}
		}
	}
	for i, rest := range []int64{quota.Machines, quota.VCPUs, quota.Memory, quota.Storage} {
		if rest < 0 {
			measures = append(measures, []schedule.Measure{schedule.Machines, schedule.VCPUs, schedule.Memory, schedule.Storage}[i])
		}
	}
	return measures
}

func (w *world) request(t *rapid.T, tenant string) request {
	r := request{
		Tenant: tenant, Quota: w.quotas[tenant], SpreadGroup: spreadGroups.Draw(t, "spread group"),
		Size: schedule.Size{VCPUs: upTo(t, 4, "vCPUs"), Memory: upTo(t, 4, "memory")}, Disks: map[string]int64{},
	}
	for _, pool := range pools[:upTo(t, 2, "disks")] {
		r.Disks[pool] = upTo(t, 4, "bytes")
	}
	return r
}

// refusedByQuota requires a refusal to name exactly the limits that would not hold, and reports whether there are any.
func refusedByQuota(t *rapid.T, refusal *schedule.Refusal, want []schedule.Measure) bool {
	var got []schedule.Measure
	if refusal != nil {
		for _, excess := range refusal.Quota {
			got = append(got, excess.Of)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("refused for the limits %v, and it would break %v", got, want)
	}
	return len(want) > 0
}

// wantCauses requires a refusal to give each host a cause that is true of it.
func wantCauses(t *rapid.T, refusal *schedule.Refusal, causes map[string][]string) {
	if refusal == nil {
		t.Fatalf("accepted in spite of %v", causes)
		return
	}
	for _, cause := range refusal.Hosts {
		if !slices.Contains(causes[cause.Host], cause.Why) || !strings.Contains(refusal.String(), cause.Why) {
			t.Fatalf("%q has %v, and the true causes are %v", refusal, cause, causes)
		}
		delete(causes, cause.Host)
	}
	if len(causes) > 0 {
		t.Fatalf("%q leaves out %v", refusal, causes)
	}
}

func (w *world) place(t *rapid.T) {
	r := w.request(t, rapid.SampledFrom(tenants).Draw(t, "tenant"))
	r.Machines, r.Selector = 1, labels.Draw(t, "selector")
	got, refusal := schedule.Place(w.hosts, r)
	if (got == "") == (refusal == nil) {
		t.Fatalf("got both or neither of a host and a refusal: %q, %v", got, refusal)
	}
	if refusedByQuota(t, refusal, w.after(0, 0, r).exceeded(r.Tenant)) {
		return
	}
	best, causes := -1, map[string][]string{}
	for i, h := range w.hosts {
		why := broken(w.after(i, 0, r).hosts[i])
		if h.Closed != "" {
			why = append(why, h.Closed)
		}
		if r.Selector != nil && !maps.Equal(r.Selector, h.Labels) {
			why = append(why, schedule.CauseSelector)
		}
		if causes[h.Name] = why; why == nil && (best < 0 || left(h).Memory > left(w.hosts[best]).Memory) {
			best = i
		}
	}
	if best < 0 {
		wantCauses(t, refusal, causes)
		return
	}
	if got != w.hosts[best].Name {
		t.Fatalf("got %q, but h%d fits and has the most memory left", outcome(got, refusal), best)
	}
	*w = *w.after(best, 0, r)
}

// pick draws a machine that is not foreign.
func (w *world) pick(t *rapid.T) (host, index int) {
	var ours [][2]int
	for i, h := range w.hosts {
		for j := 1; j < len(h.Machines); j++ {
			ours = append(ours, [2]int{i, j})
		}
	}
	if ours == nil {
		t.Skip("no machine")
	}
	at := rapid.SampledFrom(ours).Draw(t, "machine")
	return at[0], at[1]
}

func (w *world) grow(t *rapid.T) {
	host, index := w.pick(t)
	name, m := w.hosts[host].Name, w.hosts[host].Machines[index]
	r := w.request(t, m.Tenant)
	if r.SpreadGroup == m.SpreadGroup {
		r.SpreadGroup = ""
	}
	refusal, next := schedule.Grow(w.hosts, name, r), w.after(host, index, r)
	switch why := broken(next.hosts[host]); {
	case refusedByQuota(t, refusal, next.exceeded(m.Tenant)):
	case why != nil:
		wantCauses(t, refusal, map[string][]string{name: why})
	case refusal != nil:
		t.Fatalf("growth that fits is refused: %v", refusal)
	default:
		*w = *next
	}
}

func (w *world) remove(t *rapid.T) {
	host, index := w.pick(t)
	w.hosts[host].Machines = slices.Delete(w.hosts[host].Machines, index, index+1)
}

func (w *world) openOrClose(t *rapid.T) {
	w.hosts[upTo(t, int64(len(w.hosts)-1), "host")].Closed = closures.Draw(t, "closed")
}

func (w *world) check(t *rapid.T) {
	for _, h := range w.hosts {
		if sum := h.Committed(); (schedule.Size{VCPUs: h.Room.VCPUs - sum.VCPUs, Memory: h.Room.Memory - sum.Memory}) != left(h) {
			t.Fatalf("%s has committed %+v, and has %+v left", h.Name, sum, left(h))
		}
		if causes := broken(h); causes != nil {
			t.Fatalf("%s is overcommitted or breaks a spread group: %v", h.Name, causes)
		}
	}
	for _, tenant := range tenants {
		if measures := w.exceeded(tenant); measures != nil {
			t.Fatalf("%s is over its quota of %v", tenant, measures)
		}
	}
}

func TestExactlyWhatBreaksNoRuleIsAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		t.Repeat(map[string]func(*rapid.T){
			"place": w.place, "place another": w.place, "grow": w.grow, "remove": w.remove, "open or close": w.openOrClose, "": w.check,
		})
	})
}
