// Package schedule chooses a machine's host, and decides whether a machine or disk may grow. It is pure.
package schedule

import (
	"math"
	"slices"
)

// Size is an amount of vCPUs, and of memory in bytes.
type Size struct {
	VCPUs, Memory int64
}

func (s *Size) add(more Size) {
	s.VCPUs, s.Memory = plus(s.VCPUs, more.VCPUs), plus(s.Memory, more.Memory)
}

// plus adds two amounts. It stops at the largest number, since a sum that wrapped around would look like room,
// and libvirt lets anybody define a domain with exbibytes of memory.
func plus(a, b int64) int64 {
	if sum := a + b; b < 0 || sum >= a {
		return sum
	}
	return math.MaxInt64
}

// Machine is a domain that is defined on a host, or has been promised a place there. A foreign one has no tenant.
type Machine struct {
	Tenant, SpreadGroup string
	Size
	// Arriving is true for a machine that is moving here. It takes room, and counts toward its quota where it still is.
	Arriving bool
}

// Pool is the bytes that a pool may give out, and those that its volumes have been given.
type Pool struct {
	Room, Committed int64
}

// Host is what is known of one host.
type Host struct {
	Name   string
	Labels map[string]string
	// Closed says why the host cannot take the machine whatever its size, such as that it is cordoned or lacks the base.
	Closed string
	// Room is what the host may give out, overcommit included.
	Room     Size
	Machines []Machine
	// Pools are by name. One that is missing is not checked.
	Pools map[string]Pool
	// Storage is the bytes that each tenant's disks have here.
	Storage map[string]int64
}

// Committed is what the host's machines have.
func (h *Host) Committed() (sum Size) {
	for i := range h.Machines {
		sum.add(h.Machines[i].Size)
	}
	return sum
}

// Usage is what a tenant has, or may have.
type Usage struct {
	Machines int64
	Size
	Storage int64
}

// Unlimited is the quota of a tenant that has none.
var Unlimited = Usage{Machines: math.MaxInt64, Size: Size{VCPUs: math.MaxInt64, Memory: math.MaxInt64}, Storage: math.MaxInt64}

// Used is what a tenant has on the hosts.
func Used(hosts []Host, tenant string) (used Usage) {
	for i := range hosts {
		hosts[i].tally(tenant, "", &used)
	}
	return used
}

// standing is what a request meets on one host.
type standing struct {
	committed Size
	// spreadTaken is true if the tenant has a machine of the spread group there.
	spreadTaken bool
}

// tally also adds what the tenant has here to used. It goes through the machines once, which is nearly all that a decision costs.
func (h *Host) tally(tenant, spreadGroup string, used *Usage) (s standing) {
	used.Storage = plus(used.Storage, h.Storage[tenant])
	for i := range h.Machines {
		m := &h.Machines[i]
		s.committed.add(m.Size)
		if m.Tenant != tenant {
			continue
		}
		if s.spreadTaken = s.spreadTaken || spreadGroup != "" && m.SpreadGroup == spreadGroup; !m.Arriving {
			used.Machines++
			used.add(m.Size)
		}
	}
	return s
}

// Request is what a tenant asks for, on top of all that the hosts have. Only what it asks more of is checked,
// so a host or a quota that is already exceeded stops nothing else.
type Request struct {
	Tenant string
	Quota  Usage
	// Machines is 1 for a new machine, and 0 for growth.
	Machines int64
	Size
	// Disks are bytes, by pool.
	Disks map[string]int64
	// SpreadGroup is the one that the machine joins.
	SpreadGroup string
	// Selector has the labels that a new machine's host needs.
	Selector map[string]string
}

// Place chooses the host that fits and has the most memory left. Among equals it takes the first.
func Place(hosts []Host, r Request) (host string, refusal *Refusal) {
	var used Usage
	refusal, most := &Refusal{}, int64(math.MinInt64)
	for i := range hosts {
		h := &hosts[i]
		cause, s := h.Closed, h.tally(r.Tenant, r.SpreadGroup, &used)
		if cause == "" {
			cause = r.checkLabels(h)
		}
		if cause == "" {
			cause = r.checkRoom(h, s)
		}
		if cause != "" {
			refusal.Hosts = append(refusal.Hosts, Cause{Host: h.Name, Why: cause})
		} else if left := h.Room.Memory - s.committed.Memory; left > most {
			host, most = h.Name, left
		}
	}
	if over := r.checkQuota(used); over != nil {
		return "", over
	}
	if host == "" {
		return "", refusal
	}
	return host, nil
}

// Grow decides whether the named host can give more to something that it has. A closed host can.
func Grow(hosts []Host, host string, r Request) *Refusal {
	var used Usage
	cause := "is not in the group"
	for i := range hosts {
		if s := hosts[i].tally(r.Tenant, r.SpreadGroup, &used); hosts[i].Name == host {
			cause = r.checkRoom(&hosts[i], s)
		}
	}
	if over := r.checkQuota(used); over != nil || cause == "" {
		return over
	}
	return &Refusal{Hosts: []Cause{{Host: host, Why: cause}}}
}

func (r Request) checkQuota(used Usage) *Refusal {
	var storage int64
	for _, bytes := range r.Disks {
		storage = plus(storage, max(bytes, 0))
	}
	over := slices.DeleteFunc([]Excess{
		{Of: Machines, Limit: r.Quota.Machines, Used: used.Machines, Asked: r.Machines},
		{Of: VCPUs, Limit: r.Quota.VCPUs, Used: used.VCPUs, Asked: r.VCPUs},
		{Of: Memory, Limit: r.Quota.Memory, Used: used.Memory, Asked: r.Memory},
		{Of: Storage, Limit: r.Quota.Storage, Used: used.Storage, Asked: storage},
	}, func(e Excess) bool { return e.Limit == math.MaxInt64 || fits(e.Asked, e.Limit-e.Used) })
	if len(over) == 0 {
		return nil
	}
	return &Refusal{Quota: over}
}

func (r Request) checkLabels(h *Host) string {
	for key, value := range r.Selector {
		if has, ok := h.Labels[key]; !ok || has != value {
			return CauseSelector
		}
	}
	return ""
}

// checkRoom gives the reason why the request does not fit, or "".
func (r Request) checkRoom(h *Host, s standing) string {
	switch {
	case s.spreadTaken:
		return CauseSpreadGroup
	case !fits(r.Memory, h.Room.Memory-s.committed.Memory):
		return CauseMemory
	case !fits(r.VCPUs, h.Room.VCPUs-s.committed.VCPUs):
		return CauseVCPUs
	}
	var full []string
	for name, bytes := range r.Disks {
		if pool, known := h.Pools[name]; known && !fits(bytes, pool.Room-pool.Committed) {
			full = append(full, name)
		}
	}
	if full != nil {
		// Always the same one is named, so that the message stays the same.
		return CauseStorage + " in pool " + slices.Min(full)
	}
	return ""
}

func fits(asked, left int64) bool {
	return asked <= 0 || asked <= left
}
