package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// These keep a group's status within the CRD's bounds, and within what the API server stores.
const (
	maxTenants   = 2048
	maxHostPools = 32
	maxPools     = 4096
	// maxProblems is how many hosts' problems the Ready condition spells out.
	maxProblems = 4
)

// report fills in the figures of a group's status. The readings and accounts are in the order of its members.
func report(group *v1alpha1.HostGroup, readings []*ledger.Reading, accounts []schedule.Host) {
	status := &group.Status
	status.Hosts, status.Tenants = make([]v1alpha1.GroupHost, len(readings)), tenantsOf(group, accounts)
	var open, machines int64
	var vcpus, memory tally
	for i, r := range readings {
		a, host := &accounts[i], &status.Hosts[i]
		host.Name = r.Name
		host.State, host.Message = stateOf(r)
		room, committed, isOpen := a.Room, a.Committed(), host.State == v1alpha1.HostOpen
		if r.Problem != nil {
			// One host under two names must not count twice.
			room = schedule.Size{}
		}
		if isOpen {
			open++
		}
		machines += int64(len(a.Machines))
		ownVCPUs, ownMemory := tallyOf(room.VCPUs, committed.VCPUs, isOpen), bytesTally(room.Memory, committed.Memory, isOpen)
		host.Machines, host.VCPUs, host.Memory = int64(len(a.Machines)), ownVCPUs.count(), ownMemory.bytes()
		vcpus, memory = vcpus.plus(ownVCPUs), memory.plus(ownMemory)

		names := slices.Sorted(maps.Keys(a.Pools))
		for _, name := range names[:min(len(names), maxHostPools, maxPools/len(readings))] {
			host.Pools = append(host.Pools, v1alpha1.GroupPool{Name: name, Bytes: *bytesTally(a.Pools[name].Room, a.Pools[name].Committed, isOpen).bytes()})
		}
	}
	status.OpenHosts = fmt.Sprintf("%d/%d", open, len(readings))
	status.Machines, status.VCPUs, status.Memory = machines, vcpus.count(), memory.bytes()
}

// stateOf gives the first thing that keeps new machines off a host, with its remedy.
func stateOf(r *ledger.Reading) (v1alpha1.HostState, string) {
	switch {
	case r.Problem != nil:
		return v1alpha1.HostUnusable, fmt.Sprintf("%.512s", r.Problem)
	case r.Err != nil:
		return v1alpha1.HostDown, fmt.Sprintf("%.512s", r.Err)
	case r.Leaving:
		return v1alpha1.HostLeaving, "it is no longer in spec.hosts, and stays until its Domains and Volumes have been deleted"
	case r.Config.Spec.Maintenance != "":
		return v1alpha1.HostCordoned, "it takes no new machines until maintenance is removed from its ClusterProviderConfig"
	default:
		return v1alpha1.HostOpen, ""
	}
}

// groupReady is false for a mistake in the list, and while nothing can be placed for want of a host. A mistake comes before a wait.
func groupReady(readings []*ledger.Reading) xpv2.Condition {
	var mistakes, waits, down []string
	up := false
	for _, r := range readings {
		switch {
		case r.Err == nil:
			up = up || !r.Leaving
		case r.Problem == nil:
			down = append(down, r.Name)
		case r.Leaving:
		case notready.Is(r.Problem, v1alpha1.ReasonInvalid):
			mistakes = append(mistakes, r.Problem.Error())
		default:
			waits = append(waits, r.Problem.Error())
		}
	}
	ready := xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	switch problems := append(mistakes, waits...); {
	case len(mistakes) > 0:
		ready.Reason, ready.Message = v1alpha1.ReasonInvalid, firstOf(problems)
	case len(waits) > 0:
		ready.Reason, ready.Message = v1alpha1.ReasonWaitingForDependency, firstOf(problems)
	case !up:
		ready.Reason, ready.Message = v1alpha1.ReasonHostUnreachable, fmt.Sprintf("every listed host is down (%s); status.hosts says why", notready.List(down))
	case len(down) > 0:
		return xpv2.Available().WithMessage(fmt.Sprintf("new machines go to other hosts while these are down: %s; status.hosts says why", notready.List(down)))
	default:
		return xpv2.Available()
	}
	return ready
}

func firstOf(problems []string) string {
	if len(problems) > maxProblems {
		return fmt.Sprintf("%s. status.hosts has %d more", strings.Join(problems[:maxProblems], ". "), len(problems)-maxProblems)
	}
	return strings.Join(problems, ". ")
}

// tenantsOf lists those who have a quota of their own, and then those who use anything, each by name.
func tenantsOf(group *v1alpha1.HostGroup, accounts []schedule.Host) []v1alpha1.Tenant {
	used, rank := map[string]schedule.Usage{}, map[string]int{}
	for _, quota := range group.Spec.Quotas {
		used[quota.Tenant], rank[quota.Tenant] = schedule.Usage{}, -1
	}
	for i := range accounts {
		for _, m := range accounts[i].Machines {
			u := used[m.Tenant]
			u.Machines, u.VCPUs, u.Memory = u.Machines+1, u.VCPUs+m.VCPUs, u.Memory+m.Memory
			used[m.Tenant] = u
		}
		for tenant, bytes := range accounts[i].Storage {
			u := used[tenant]
			u.Storage += bytes
			used[tenant] = u
		}
	}
	// Foreign machines have no tenant, and the record on a host can say anything.
	maps.DeleteFunc(used, func(name string, _ schedule.Usage) bool {
		return name == "" || name == v1alpha1.AnyTenant || len(name) > 63
	})
	names := slices.SortedFunc(maps.Keys(used), func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b)) })
	var tenants []v1alpha1.Tenant
	for _, name := range names[:min(len(names), maxTenants)] {
		tenants = append(tenants, v1alpha1.Tenant{Name: name, Used: amountsOf(used[name]), Quota: amountsOf(ledger.QuotaOf(group, name))})
	}
	return tenants
}

// amountsOf leaves out what has no limit.
func amountsOf(u schedule.Usage) (amounts v1alpha1.Amounts) {
	if u.Machines != schedule.Unlimited.Machines {
		amounts.Machines = &u.Machines
	}
	if u.VCPUs != schedule.Unlimited.VCPUs {
		amounts.VCPUs = &u.VCPUs
	}
	if u.Memory != schedule.Unlimited.Memory {
		amounts.Memory = resource.NewQuantity(u.Memory, resource.BinarySI)
	}
	if u.Storage != schedule.Unlimited.Storage {
		amounts.Storage = resource.NewQuantity(u.Storage, resource.BinarySI)
	}
	return amounts
}

// tally is the room for one thing, and what has become of it.
type tally struct {
	room, committed, free int64
}

// tallyOf has nothing free on a host that takes no new machines.
func tallyOf(room, committed int64, open bool) tally {
	t := tally{room: room, committed: committed}
	if open {
		t.free = max(0, room-committed)
	}
	return t
}

// bytesTally counts in whole Mi, which kubectl shows with a unit. It rounds toward less being free.
func bytesTally(room, committed int64, open bool) tally {
	const mi = 1 << 20
	return tallyOf(room/mi, (committed+mi-1)/mi, open)
}

func (t tally) plus(other tally) tally {
	return tally{room: t.room + other.room, committed: t.committed + other.committed, free: t.free + other.free}
}

func (t tally) count() *v1alpha1.Count {
	return &v1alpha1.Count{Room: t.room, Committed: t.committed, Free: t.free}
}

// bytes is for a tally from bytesTally.
func (t tally) bytes() *v1alpha1.Bytes {
	quantity := func(mi int64) resource.Quantity {
		const most = 1 << 42
		return *resource.NewQuantity(min(mi, most)<<20, resource.BinarySI)
	}
	return &v1alpha1.Bytes{Room: quantity(t.room), Committed: quantity(t.committed), Free: quantity(t.free)}
}
