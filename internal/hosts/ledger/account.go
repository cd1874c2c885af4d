package ledger

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// hostMemory is what a host keeps for itself, unless its config says what is allocatable.
const hostMemory = 1 << 30

// holder is an entry with its share.
type holder struct {
	*entry
	Share
	// arriving is true for the share of a moving machine on its next host. Its tenant is charged for the one that it has.
	arriving bool
}

// account joins the hosts' readings with the entries. An object that is in both counts once, with the larger size.
// Of the resources in asking, only what is on the hosts counts, since they are about to ask for the rest.
func account(group *v1alpha1.HostGroup, readings []*Reading, entries map[key]*entry, arrivals map[key]*arrival, asking []key) []schedule.Host {
	machines, disks := map[string][]holder{}, map[string][]holder{}
	for k, e := range entries {
		h := holder{entry: e, Share: e.share()}
		if h.Host != "" && slices.Contains(asking, k) {
			h.Share = Share{Host: h.Host, Pool: h.Pool}
		}
		if k.kind == hypervisor.KindDomain {
			machines[h.Host] = append(machines[h.Host], h)
		} else {
			disks[h.Host] = append(disks[h.Host], h)
		}
	}
	for k, a := range arrivals {
		// Once status shows the new host, the entries count.
		if e := entries[k]; e != nil && e.stored.Host != a.machine.Host {
			machines[a.machine.Host] = append(machines[a.machine.Host], a.machine)
			disks[a.machine.Host] = append(disks[a.machine.Host], a.disks...)
		}
	}
	accounts := make([]schedule.Host, len(readings))
	for i, r := range readings {
		a := schedule.Host{Name: r.Name, Pools: map[string]schedule.Pool{}, Storage: map[string]int64{}}
		if r.Config != nil {
			a.Labels, a.Room = r.Config.Labels, roomOf(r.Config, group.Spec.Overcommit)
		}
		a.Machines = machinesOn(group.Name, r, machines[r.Name], entries)
		for _, disk := range disks[r.Name] {
			if disk.group == group.Name && !disk.arriving {
				a.Storage[disk.tenant] += max(disk.Bytes, r.capacityOf(disk.Pool, disk.name))
			}
		}
		for name := range r.pools {
			if pool, bounded := poolOn(r, name, disks, group.Spec.Overcommit.Storage); bounded {
				a.Pools[name] = pool
			}
		}
		accounts[i] = a
	}
	return accounts
}

func machinesOn(group string, r *Reading, holders []holder, entries map[key]*entry) []schedule.Machine {
	machines := make([]schedule.Machine, 0, len(r.Domains)+len(holders))
	byName := make(map[string]int, len(r.Domains))
	for i, d := range r.Domains {
		byName[d.Name] = i
		machines = append(machines, recordedMachine(group, r.Host.OwnerID, d, entries))
	}
	for _, h := range holders {
		m := schedule.Machine{Size: h.Size, SpreadGroup: h.SpreadGroup, Arriving: h.arriving}
		if h.group == group {
			m.Tenant = h.tenant
		}
		i, defined := byName[h.name]
		switch {
		case defined:
			// A second resource that asks for this name has no part in this domain.
			delete(byName, h.name)
			m.VCPUs, m.Memory = max(m.VCPUs, machines[i].VCPUs), max(m.Memory, machines[i].Memory)
			if h.grant.Host == "" {
				m.SpreadGroup = machines[i].SpreadGroup
			}
			machines[i] = m
		case h.Size != schedule.Size{}:
			machines = append(machines, m)
		}
	}
	return machines
}

// recordedMachine describes a domain whose resource may not have found it yet, or may not exist.
func recordedMachine(group, ownerID string, d *inventory.Domain, entries map[key]*entry) schedule.Machine {
	m := schedule.Machine{Size: schedule.Size{VCPUs: d.VCPUs, Memory: d.Memory}}
	if d.Owner == nil || d.Owner.ID != ownerID {
		return m
	}
	if d.Placement.Group == group {
		m.Tenant, m.SpreadGroup = d.Placement.Tenant, d.Placement.SpreadGroup
	}
	if e := entries[key{kind: hypervisor.KindDomain, namespace: d.Owner.Namespace, name: d.Owner.Name}]; e != nil && e.group == group {
		m.Tenant = e.tenant
	}
	return m
}

// poolOn says false for a pool that does not tell its capacity. The disks are by host.
func poolOn(r *Reading, name string, disks map[string][]holder, overcommit *resource.Quantity) (pool schedule.Pool, bounded bool) {
	read := r.pools[name]
	if pool.Room = clamp(read.Capacity); read.Thin {
		pool.Room = times(pool.Room, overcommit)
	}
	for _, capacity := range read.Volumes {
		pool.Committed += clamp(capacity)
	}
	for host, holders := range disks {
		if host != r.Name && !read.Shared {
			continue
		}
		for _, disk := range holders {
			if disk.Pool == name {
				pool.Committed += max(0, disk.Bytes-r.capacityOf(name, disk.name))
			}
		}
	}
	return pool, read.Capacity > 0
}

// capacityOf is 0 for a volume that the reading does not have.
func (r *Reading) capacityOf(pool, volume string) int64 {
	return clamp(r.pools[pool].Volumes[volume])
}

// clamp bounds a size, so that sums cannot overflow whatever a foreign image's header says.
func clamp(bytes uint64) int64 {
	const largest = 1 << 53
	return int64(min(bytes, largest))
}

func roomOf(config *v1alpha1.ClusterProviderConfig, overcommit v1alpha1.Overcommit) schedule.Size {
	facts, allocatable := ptr.Deref(config.Status.Host, v1alpha1.HostFacts{}), ptr.Deref(config.Spec.Allocatable, v1alpha1.Allocatable{})
	memory := max(0, valueOf(facts.Memory)-hostMemory)
	if allocatable.Memory != nil {
		memory = valueOf(allocatable.Memory)
	}
	return schedule.Size{VCPUs: times(ptr.Deref(allocatable.CPUs, facts.CPUs), overcommit.CPU), Memory: times(memory, overcommit.Memory)}
}

// times multiplies by a factor of overcommit, which the API server has defaulted.
func times(amount int64, factor *resource.Quantity) int64 {
	if factor == nil {
		return amount
	}
	thousandths := new(factor.DeepCopy()).MilliValue()
	return int64(min(float64(amount)*float64(thousandths)/1000, math.MaxInt64/2))
}

// QuotaOf gives a tenant's own quota, or else that of every tenant.
func QuotaOf(group *v1alpha1.HostGroup, tenant string) schedule.Usage {
	for _, name := range []string{tenant, v1alpha1.AnyTenant} {
		i := slices.IndexFunc(group.Spec.Quotas, func(q v1alpha1.Quota) bool { return q.Tenant == name })
		if i < 0 {
			continue
		}
		declared, quota := group.Spec.Quotas[i], schedule.Unlimited
		quota.Machines, quota.VCPUs = ptr.Deref(declared.Machines, quota.Machines), ptr.Deref(declared.VCPUs, quota.VCPUs)
		if declared.Memory != nil {
			quota.Memory = valueOf(declared.Memory)
		}
		if declared.Storage != nil {
			quota.Storage = valueOf(declared.Storage)
		}
		return quota
	}
	return schedule.Unlimited
}
