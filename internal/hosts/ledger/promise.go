package ledger

import (
	"context"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// Demand is a machine that needs a host.
type Demand struct {
	Domain *v1alpha1.Domain
	// Disks are its Volumes that go where it goes.
	Disks    []Disk
	Selector map[string]string
	// Closed says why a host is out of the question.
	Closed map[string]string
	// Checked are the hosts that are known to have the machine's pools, networks and bases.
	Checked map[string]bool
}

// Disk is a Volume that needs room in a pool.
type Disk struct {
	Volume *v1alpha1.Volume
	Pool   string
	Bytes  int64
}

// Place chooses a host. If that host is Checked, it also promises it the machine and its disks.
// Otherwise the caller is to check it and ask again, so that no host is asked anything while the ledger is locked.
func (s *Survey) Place(ctx context.Context, d Demand) (string, *schedule.Refusal, error) {
	l, k := s.ledger, keyOf(d.Domain)
	l.mu.Lock()
	defer l.mu.Unlock()
	machine, err := l.entryFor(ctx, d.Domain)
	if err != nil {
		return "", nil, err
	}
	want := MachineShare(d.Domain, "")
	request := schedule.Request{
		Tenant: machine.tenant, Quota: QuotaOf(s.Group.HostGroup, machine.tenant), Machines: 1,
		Size: want.Size, SpreadGroup: want.SpreadGroup, Selector: d.Selector, Disks: map[string]int64{},
	}
	var movable []Disk
	var required []string
	asking := []key{k}
	for _, disk := range d.Disks {
		e, err := l.entryFor(ctx, disk.Volume)
		switch {
		case err != nil:
			return "", nil, err
		case e.share().Host != "" && !e.movesWith(k):
			required = append(required, e.share().Host)
		default:
			movable, asking = append(movable, disk), append(asking, keyOf(disk.Volume))
			request.Disks[disk.Pool] += disk.Bytes
		}
	}

	accounts := account(s.Group.HostGroup, s.Hosts, l.entries, l.arrivals, asking)
	namesakes := l.hostsOfNamesakes(k)
	for i := range accounts {
		a := &accounts[i]
		if a.Closed = d.Closed[a.Name]; slices.ContainsFunc(required, func(host string) bool { return host != a.Name }) {
			a.Closed = schedule.CauseDisks
		} else if a.Closed == "" && slices.Contains(namesakes, a.Name) {
			a.Closed = schedule.CauseName
		}
	}
	host, refusal := schedule.Place(accounts, request)
	// A machine keeps the host that it was promised for as long as that fits.
	if had := machine.share().Host; refusal == nil && had != "" && had != host {
		i := slices.IndexFunc(accounts, func(a schedule.Host) bool { return a.Name == had })
		if request.Quota = schedule.Unlimited; i >= 0 {
			if _, refused := schedule.Place(accounts[i:i+1], request); refused == nil {
				host = had
			}
		}
	}
	switch {
	case refusal != nil:
		l.keepOffers(k, nil)
		l.amend(k, func(p *promise) { *p = promise{} })
	case d.Checked[host]:
		l.grant(k, MachineShare(d.Domain, host), d.Domain.Generation, movable)
	}
	return host, refusal, nil
}

// hostsOfNamesakes names the hosts that other machines of the same libvirt name have, or have been promised.
func (l *Ledger) hostsOfNamesakes(machine key) (hosts []string) {
	name := l.entries[machine].name
	for k, e := range l.entries {
		if e.name == name && k.kind == machine.kind && k != machine {
			hosts = append(hosts, e.share().Host)
		}
	}
	for k, a := range l.arrivals {
		if a.machine.name == name && k != machine {
			hosts = append(hosts, a.machine.Host)
		}
	}
	return hosts
}

// grant gives a machine and its disks their shares, and takes back those of disks that it no longer has.
func (l *Ledger) grant(k key, share Share, generation int64, disks []Disk) {
	var keys []key
	for _, disk := range disks {
		keys = append(keys, keyOf(disk.Volume))
		l.amend(keyOf(disk.Volume), func(p *promise) {
			*p = promise{grant: Share{Host: share.Host, Pool: disk.Pool, Bytes: disk.Bytes}, by: k}
		})
	}
	l.keepOffers(k, keys)
	l.amend(k, func(p *promise) { p.grant, p.generation = share, generation })
}

// restore gives disks the grants that an earlier process wrote to their machines' status, since they may have been made already.
func (l *Ledger) restore() {
	for k, machine := range l.entries {
		for _, promised := range machine.promised {
			disk := key{kind: hypervisor.KindVolume, namespace: k.namespace, name: promised.Name}
			if e := l.entries[disk]; e != nil && e.share().Host == "" {
				l.amend(disk, func(p *promise) {
					*p = promise{grant: Share{Host: machine.stored.Host, Pool: promised.Pool, Bytes: promised.Bytes}, by: k}
				})
				l.amend(k, func(p *promise) { p.disks = append(p.disks, disk) })
			}
		}
	}
}

// Found keeps a Volume's grant for good, because the Volume may be on that host although its status does not show it yet.
func (l *Ledger) Found(v *v1alpha1.Volume, host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[keyOf(v)]; e != nil && e.uid == v.UID && e.grant.Host == host {
		l.amend(keyOf(v), func(p *promise) { p.taken = true })
	}
}

// movesWith says whether a disk's host is only the promise of that machine.
func (e *entry) movesWith(machine key) bool {
	return e != nil && !e.made && !e.taken && e.by == machine
}

// entryFor fails if the resource has gone or been replaced since it was read.
func (l *Ledger) entryFor(ctx context.Context, r Resource) (*entry, error) {
	if e := l.refresh(ctx, keyOf(r)); e != nil && e.uid == r.GetUID() {
		return e, nil
	}
	return nil, notready.Waiting("%s %q has just been deleted or changed", keyOf(r).kind, r.GetName())
}

func (l *Ledger) amend(k key, change func(*promise)) {
	now := *l.entries[k]
	change(&now.promise)
	l.store(k, &now)
}

// keepOffers takes back what a machine has promised to any disk but these.
func (l *Ledger) keepOffers(machine key, keep []key) {
	for _, disk := range l.entries[machine].disks {
		if !slices.Contains(keep, disk) && l.entries[disk].movesWith(machine) {
			l.amend(disk, func(p *promise) { *p = promise{} })
			l.fleet.Hub.Announce(Offered(disk.namespace, disk.name))
		}
	}
	l.amend(machine, func(p *promise) { p.disks = keep })
}

// Promised says whether this process has checked a Domain's present spec against the host in its status.
func (l *Ledger) Promised(d *v1alpha1.Domain) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[keyOf(d)]
	return e != nil && e.uid == d.UID && e.grant.Host == d.GetHost() && e.generation == d.Generation
}

// Offer lets Volumes that have no host be made on a Domain's host. That host must be in the Domain's stored status.
func (l *Ledger) Offer(ctx context.Context, d *v1alpha1.Domain, volumes []*v1alpha1.Volume) error {
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := l.entryFor(ctx, d); err != nil {
		return err
	}
	k := keyOf(d)
	var keys []key
	for _, volume := range volumes {
		e, err := l.entryFor(ctx, volume)
		if err != nil {
			return err
		}
		keys = append(keys, keyOf(volume))
		if e.share().Host != "" && !e.movesWith(k) || e.offered && e.grant.Host == d.GetHost() {
			continue
		}
		l.amend(keyOf(volume), func(p *promise) {
			if p.grant.Host != d.GetHost() {
				p.grant = Share{Host: d.GetHost()}
			}
			p.by, p.offered = k, true
		})
		l.fleet.Hub.Announce(Offered(volume.Namespace, volume.Name))
	}
	l.keepOffers(k, keys)
	return nil
}

// GrantTo gives the host where a Volume has been granted room, or "", and whether it may be made there yet.
func (l *Ledger) GrantTo(v *v1alpha1.Volume) (host string, offered bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[keyOf(v)]; e != nil && e.uid == v.UID {
		return e.grant.Host, e.offered
	}
	return "", false
}

// Admit gives a resource a share of the host that it is on, if what that adds fits. It asks no host unless the share grows.
func (l *Ledger) Admit(ctx context.Context, hostGroup *v1alpha1.HostGroup, r Resource, want Share) (*schedule.Refusal, error) {
	if done, _, err := l.admit(ctx, nil, r, want); done || err != nil {
		return nil, err
	}
	group, err := l.fleet.Group(ctx, hostGroup)
	if err != nil {
		return nil, err
	}
	s, err := l.Survey(ctx, group)
	if err != nil {
		return nil, err
	}
	switch own := s.Host(want.Host); {
	case own == nil:
		return nil, notready.Waiting("%s has left HostGroup %q; add it to the group's hosts", want.Host, group.Name)
	case own.Err != nil:
		return nil, own.Err
	case want.Pool != "":
		if err := s.ReadPool(ctx, own, want.Pool); err != nil {
			return nil, err
		}
	}
	_, refusal, err := l.admit(ctx, s, r, want)
	return refusal, err
}

// admit is not done if the share grows and there is no survey.
func (l *Ledger) admit(ctx context.Context, s *Survey, r Resource, want Share) (done bool, refusal *schedule.Refusal, err error) {
	unlock, err := l.lock(ctx)
	if err != nil {
		return false, nil, err
	}
	defer unlock()
	k := keyOf(r)
	e, err := l.entryFor(ctx, r)
	if err != nil {
		return false, nil, err
	}
	if k.kind == hypervisor.KindVolume && r.GetBinding().Identity == nil && e.grant.Host != "" && e.grant.Host != want.Host {
		return false, nil, notready.Waiting("the Domain that uses this volume has been given another host")
	}
	// Status does not show whether a spread group has been checked.
	measured := e.stored
	measured.SpreadGroup = ""
	if has := e.grant.covers(want) || e.measured && measured.covers(want); !has {
		if s == nil {
			return false, nil, nil
		}
		accounts := account(s.Group.HostGroup, s.Hosts, l.entries, l.arrivals, []key{k})
		if refusal := schedule.Grow(accounts, want.Host, s.growth(k, e, want)); refusal != nil {
			return true, refusal, nil
		}
	}
	l.amend(k, func(p *promise) {
		// A disk without a declared capacity keeps what its machine was granted for it.
		want.Bytes = max(want.Bytes, p.grant.Bytes)
		p.grant, p.taken = want, true
	})
	return true, nil, nil
}

// growth is what a share adds to what the host has of the resource.
func (s *Survey) growth(k key, e *entry, want Share) schedule.Request {
	own := s.Host(want.Host)
	request := schedule.Request{Tenant: e.tenant, Quota: QuotaOf(s.Group.HostGroup, e.tenant), Size: want.Size, SpreadGroup: want.SpreadGroup}
	if k.kind == hypervisor.KindVolume {
		request.Disks = map[string]int64{want.Pool: want.Bytes - own.capacityOf(want.Pool, e.name)}
		return request
	}
	request.Machines = 1
	for _, d := range own.Domains {
		if d.Name != e.name {
			continue
		}
		request.Machines, request.VCPUs, request.Memory = 0, want.VCPUs-d.VCPUs, want.Memory-d.Memory
		if d.Placement.SpreadGroup == want.SpreadGroup {
			request.SpreadGroup = ""
		}
	}
	return request
}
