package placement

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Destination is where a machine can move, or why it can move nowhere.
type Destination struct {
	// Plan is nil if there is no such host. Release gives back the room that the machine has been promised there.
	Plan    *move.Plan
	Release func()
	Refusal *schedule.Refusal
	// Busy is true if a host that has no free slot for a move might take it later.
	Busy bool
}

// FindDestination chooses a machine's next host as for a new machine. Only the hosts that would be chosen are asked for a plan.
// With a nil hasSlot it promises nothing, and only says what a move would meet.
func FindDestination(ctx context.Context, session *lifecycle.Session, d *v1alpha1.Domain, load *move.Load, live bool, hasSlot func(move.Site) bool) (found Destination, err error) {
	s, err := newSearch(ctx, session)
	if err != nil {
		return found, err
	}
	demand, plans, disks := demandOf(d), map[string]*move.Plan{}, load.Disks()
	for _, r := range s.survey.Hosts {
		if demand.Closed[r.Name] = schedule.CauseOwnHost; r.Name != s.Config {
			demand.Closed[r.Name] = s.closedTo(d, r, &needs{})
		}
	}
	for {
		host, release, refusal, err := s.survey.PlaceMove(ctx, demand, disks)
		switch {
		case err != nil:
			return found, err
		case refusal != nil:
			s.WakeOn(ledger.Freed(s.Group.Name))
			s.wakeOnRoom(refusal)
			refusal.Hosts = slices.DeleteFunc(refusal.Hosts, func(c schedule.Cause) bool { return c.Why == schedule.CauseOwnHost || c.Why == schedule.CausePin })
			found.Refusal = refusal
			return found, nil
		case plans[host] != nil:
			return Destination{Plan: plans[host], Release: release}, nil
		}
		r := s.survey.Host(host)
		site := move.SiteOf(r.Host, r.Config)
		plans[host], demand.Closed[host] = s.planOn(ctx, r, load, site, live)
		if plans[host] != nil && hasSlot != nil {
			s.WakeOn(move.SlotFreed(host))
			if demand.Checked[host] = hasSlot(site); !demand.Checked[host] {
				found.Busy, demand.Closed[host] = true, "is busy with other moves"
			}
		}
	}
}

// planOn gives a plan, or else the host's causes.
func (s *search) planOn(ctx context.Context, r *ledger.Reading, load *move.Load, site move.Site, live bool) (*move.Plan, string) {
	ctx, cancel := context.WithTimeout(ctx, s.Options.CallTimeout)
	defer cancel()
	// Events of pools are not waited for: planning causes some, and would wake itself without end.
	s.WakeOn(wake.AnyObject(r.Host.Conn.Key(), hypervisor.KindNetwork))
	plan, err := load.Plan(ctx, site, live)
	if err == nil && len(plan.Refusals) > 0 {
		return nil, plan.Refusals.String()
	}
	for _, disk := range load.Disks() {
		if err == nil {
			err = s.survey.ReadPool(ctx, r, disk.ID.Pool)
		}
	}
	if err != nil {
		return nil, "cannot be checked (" + err.Error() + ")"
	}
	return plan, ""
}

// hostDuringMove settles between the two hosts that have a domain while it moves. It gives "" if they are not those of a move.
func (s *search) hostDuringMove(ctx context.Context, d *v1alpha1.Domain, found []string) (host string, err error) {
	for _, name := range found {
		r := s.survey.Host(name)
		record, err := move.Read(ctx, r.Host.Conn, ownerOn(r, hypervisor.KindDomain, d))
		switch {
		case err != nil:
			return "", err
		case record == nil || slices.ContainsFunc(found, func(other string) bool { return other != record.From.Config && other != record.To.Config }):
		case host == "" || record.Home() == record.To.Config:
			host = record.Home()
		}
	}
	return host, nil
}

// wasCutOff says whether a resource's host did not answer at the last look.
func wasCutOff(r lifecycle.Resource) bool {
	return r.GetCondition(xpv2.TypeReady).Reason == v1alpha1.ReasonHostUnreachable
}

// followDomain binds a Domain whose host does not answer to the host that it was moving to, if that move was committed.
func followDomain(ctx context.Context, session *lifecycle.Session, d *v1alpha1.Domain) error {
	s, err := newSearch(ctx, session)
	if err != nil || !s.isDown(d.GetHost()) {
		return err
	}
	for _, r := range s.holdersOf(d) {
		record, err := move.Read(ctx, r.Host.Conn, ownerOn(r, hypervisor.KindDomain, d))
		if err == nil && record != nil && record.From.Config == d.GetHost() && record.Home() == r.Name {
			s.Rebind(r.Host)
		}
	}
	return nil
}

// holdersOf gives the hosts that answer and have a domain with the Domain's record.
func (s *search) holdersOf(d *v1alpha1.Domain) []*ledger.Reading {
	return slices.DeleteFunc(s.up(), func(r *ledger.Reading) bool {
		o := ownerOn(r, hypervisor.KindDomain, d)
		return !slices.ContainsFunc(r.Domains, func(domain *inventory.Domain) bool { return domain.Owner != nil && *domain.Owner == o })
	})
}

// MovedDomain finds the one other host that has the domain that a Domain's own host no longer has. It gives nil if there is none.
func MovedDomain(ctx context.Context, session *lifecycle.Session, d *v1alpha1.Domain) (*hosts.Host, error) {
	s, err := newSearch(ctx, session)
	if err != nil {
		return nil, err
	}
	if holders := s.holdersOf(d); len(holders) == 1 && holders[0].Name != s.Config {
		return &holders[0].Host, nil
	}
	return nil, nil
}

// followVolume binds a Volume whose host does not answer to the host where it has arrived from there.
func followVolume(ctx context.Context, session *lifecycle.Session, v *v1alpha1.Volume) error {
	s, err := newSearch(ctx, session)
	if err != nil || !s.isDown(v.GetHost()) {
		return err
	}
	for _, r := range s.up() {
		if record := s.recordOn(r, v); record != nil && record.State.Passage.Stage == storage.Arrived && record.State.Passage.Peer == v.GetHost() {
			s.Rebind(r.Host)
		}
	}
	return nil
}

// recordOn gives a bound Volume's record on a host, as the survey has read it, or nil.
func (s *search) recordOn(r *ledger.Reading, v *v1alpha1.Volume) *storage.Record {
	record := r.Host.Storage.KnownRecord(hypervisor.VolumeID{Pool: v.Status.AtProvider.Pool, Name: v.Status.Identity.Name})
	if record == nil || record.Owner != ownerOn(r, hypervisor.KindVolume, v) {
		return nil
	}
	return record
}

// MovedVolume finds the other host that has the record that a Volume's own host no longer has. It gives nil if there is certain to be none.
func MovedVolume(ctx context.Context, session *lifecycle.Session, v *v1alpha1.Volume) (*hosts.Host, error) {
	s, err := newSearch(ctx, session)
	if err != nil {
		return nil, err
	}
	for _, r := range s.up() {
		if r.Name != s.Config && s.recordOn(r, v) != nil {
			return &r.Host, nil
		}
	}
	for _, r := range s.survey.Hosts {
		if r.Err != nil && r.Problem == nil && v.Status.AtProvider.Path != "" {
			return nil, notready.Because(v1alpha1.ReasonHostUnreachable, "volume %q is no longer on %s, and may have moved to %s, which cannot be read (%v); bring that host back, or take it out of the hosts of HostGroup %q",
				s.Name, s.Config, r.Name, r.Err, s.Group.Name)
		}
	}
	return nil, nil
}
