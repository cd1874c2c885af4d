package domain

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
)

// departure is the host's record that a running machine has left it, so that starting it here could make a second copy.
// libvirt forgets a migration, and may have no domain left to keep a note in, so it is a record of its own. It is a stored format.
type departure struct {
	// At is when it was noticed.
	At time.Time `json:"departedAt"`
	// Migrated is false for a machine that vanished while no event could be received.
	Migrated bool `json:"migrated,omitempty"`
}

// token is the value of the annotation that lets the machine start here again.
func (d *departure) token() string {
	return d.At.UTC().Format("20060102T150405Z")
}

// lateEvent is how long after a domain was found missing the event of its end may still be acted on.
const lateEvent = 30 * time.Second

// presence says whether the machine is on this host.
type presence int

const (
	// here means that the machine is this host's to define and start.
	here presence = iota
	// migrated and vanished are departures that have no record yet.
	migrated
	vanished
	// away is a recorded departure that holds, and back is one that is over.
	away
	back
)

// evidence is what is known about where a machine is.
type evidence struct {
	// activity is zero if the host has no such domain.
	activity hypervisor.Activity
	ending   hypervisor.Ending
	// existed and wasActive are what status last said.
	existed, wasActive bool
	// elsewhere is true if another host was asked, and runs it.
	elsewhere bool
	recorded  *departure
	// startHere is the value of the annotation.
	startHere string
	now       time.Time
}

func (s evidence) presence() presence {
	absent := s.activity == 0
	switch {
	case s.recorded == nil && (s.activity == hypervisor.OffByMigration || s.elsewhere || absent && s.existed && s.ending == hypervisor.EndedByMigration):
		return migrated
	case s.recorded == nil && absent && s.wasActive && s.ending == hypervisor.EndingUnseen:
		return vanished
	case s.recorded == nil:
		return here
	// A migration to this host can fail for as long as the guest is paused for it.
	case s.activity.Active() && s.activity != hypervisor.PausedByJob:
		return back
	case !s.recorded.Migrated && s.ending == hypervisor.EndedHere && s.now.Sub(s.recorded.At) < lateEvent:
		return back
	case s.startHere == s.recorded.token():
		return here
	default:
		return away
	}
}

// observeDeparture finds out where the machine is. If that is not here, Ready says so, and the result is all there is to observe.
func (e *external) observeDeparture(ctx context.Context, lastState v1alpha1.DomainState) (observation lifecycle.Observation, err error) {
	if !e.Allows(xpv2.ManagementActionUpdate) {
		return observation, nil
	}
	if e.departure, err = e.readDeparture(ctx); err != nil {
		return observation, err
	}
	m := e.machine
	s := evidence{
		ending: e.Conn.Ending(e.Name), existed: e.cr.Status.AtProvider.UUID != "", wasActive: lastState != "" && lastState != v1alpha1.DomainStopped,
		recorded: e.departure, startHere: e.cr.GetAnnotations()[v1alpha1.AnnotationStartHere], now: time.Now(),
	}
	if m != nil {
		s.activity = m.activity
	}
	if s.elsewhere, err = e.runsElsewhere(ctx, s); err != nil {
		return observation, err
	}
	observation.Exists = true
	switch e.presence = s.presence(); e.presence {
	case here, back:
		return observation, nil
	case migrated, vanished:
		// Status stays as it is until the record is written, since it may be the only evidence.
		e.departure = &departure{At: s.now, Migrated: e.presence == migrated}
	case away:
		observation.UpToDate = m == nil || !m.autostart || e.standing != lifecycle.Ours
		e.cr.Status.AtProvider.PendingChanges = nil
		if m == nil {
			observation.Details = e.reportAbsent()
		} else {
			observation.Details = e.discover(ctx).Details
		}
	}
	what := "was running, and vanished from %s while the provider was not connected, as after a migration"
	if e.departure.Migrated || s.ending == hypervisor.EndedByMigration {
		what = "was migrated away from %s"
	}
	e.SetReady(notready.Because(v1alpha1.ReasonLost, "domain %q %s, so it is not defined or started there, which could run it twice; migrate it back, or, once it runs nowhere else, set the annotation %s: %q on this Domain",
		e.Name, fmt.Sprintf(what, e.Conn.Facts().Hostname), v1alpha1.AnnotationStartHere, e.departure.token()))
	return observation, nil
}

// runsElsewhere asks the other hosts about a domain that was off before this connection was made, if it is to be started or was last
// seen running. A restart of libvirt erases that it was migrated, and so does a migration back that fails.
// A host that does not answer soon holds nothing up.
func (e *external) runsElsewhere(ctx context.Context, s evidence) (bool, error) {
	const patience = 2 * time.Second
	if s.activity != hypervisor.Off && s.activity != hypervisor.OffByCrash || s.ending != hypervisor.EndingUnseen {
		e.memo.accountedFor = true
	}
	if e.memo.accountedFor || s.recorded != nil || e.power() != v1alpha1.PowerRunning && !s.wasActive {
		return false, nil
	}
	peers, err := e.Peers(ctx, e.Owner.Namespace)
	if err != nil {
		return false, err
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var asked sync.WaitGroup
	var found atomic.Bool
	id := e.uuid()
	for _, peer := range peers {
		if peer.Err != nil {
			continue
		}
		asked.Go(func() {
			if domain, err := peer.Host.Conn.DomainByUUID(asking, id); err == nil && domain.Active() {
				found.Store(true)
			}
		})
	}
	asked.Wait()
	e.memo.accountedFor = !found.Load()
	return found.Load(), nil
}

// saveDeparture brings the record up to date, and keeps the host from starting the copy that was left behind.
func (e *external) saveDeparture(ctx context.Context) error {
	switch e.presence {
	case back:
		return e.departureKey().Remove(ctx, e.Conn)
	case away:
		return e.Conn.SetDomainAutostart(ctx, e.machine.handle, false)
	default:
		e.memo.noDeparture = false
		return e.departureKey().Write(ctx, e.Conn, owner.NewRecord(e.Owner, *e.departure))
	}
}

func (e *external) departureKey() records.Key[departure] {
	return records.Key[departure]{UUID: e.Owner.SecretUUID("departure"), Of: "the record that the domain has left its host"}
}

func (e *external) readDeparture(ctx context.Context) (*departure, error) {
	if e.memo.noDeparture {
		return nil, nil
	}
	record, err := e.departureKey().Read(ctx, e.Conn)
	if err != nil {
		return nil, err
	}
	if e.memo.noDeparture = record == nil; record == nil {
		return nil, nil
	}
	return &record.State, nil
}
