package ledger

import (
	"context"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// arrival is the room that a moving machine has been promised on its next host. It is only in memory:
// a move that a restart interrupts is undone, or its machine and disks are on that host already.
type arrival struct {
	machine holder
	disks   []holder
}

// MovingDisk is a volume that is copied to the machine's next host.
type MovingDisk struct {
	ID    hypervisor.VolumeID
	Bytes int64
}

// PlaceMove chooses the next host of a machine that has one. If that host is Checked, it also promises it the room, until release.
// A move changes nothing of what a tenant has, so no quota holds it up.
func (s *Survey) PlaceMove(ctx context.Context, d Demand, disks []MovingDisk) (host string, release func(), refusal *schedule.Refusal, err error) {
	l, k := s.ledger, keyOf(d.Domain)
	l.mu.Lock()
	defer l.mu.Unlock()
	machine, err := l.entryFor(ctx, d.Domain)
	if err != nil {
		return "", nil, nil, err
	}
	has, want := machine.share(), MachineShare(d.Domain, "")
	want.VCPUs, want.Memory = max(want.VCPUs, has.VCPUs), max(want.Memory, has.Memory)
	request := schedule.Request{
		Tenant: machine.tenant, Quota: schedule.Unlimited, Size: want.Size, SpreadGroup: want.SpreadGroup, Selector: d.Selector, Disks: map[string]int64{},
	}
	for _, disk := range disks {
		request.Disks[disk.ID.Pool] += disk.Bytes
	}
	accounts, namesakes := account(s.Group.HostGroup, s.Hosts, l.entries, l.arrivals, nil), l.hostsOfNamesakes(k)
	for i := range accounts {
		a := &accounts[i]
		if a.Closed = d.Closed[a.Name]; a.Closed == "" && slices.Contains(namesakes, a.Name) {
			a.Closed = schedule.CauseName
		}
	}
	if want.Host, refusal = schedule.Place(accounts, request); !d.Checked[want.Host] {
		return want.Host, nil, refusal, nil
	}

	promised := &arrival{machine: holder{entry: &entry{group: machine.group, tenant: machine.tenant, name: machine.name, promise: promise{grant: want}}, Share: want, arriving: true}}
	for _, disk := range disks {
		promised.disks = append(promised.disks, holder{entry: &entry{name: disk.ID.Name}, Share: Share{Host: want.Host, Pool: disk.ID.Pool, Bytes: disk.Bytes}, arriving: true})
	}
	l.arrivals[k] = promised
	return want.Host, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.arrivals[k] == promised {
			delete(l.arrivals, k)
		}
		l.fleet.Hub.Announce(Changed(machine.group))
		l.fleet.Hub.Announce(Freed(machine.group))
	}, nil, nil
}
