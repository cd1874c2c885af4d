package domain

import (
	"cmp"
	"context"
	"errors"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// external is one pass over a Domain. Observe fills it in, and Create, Update or Delete acts on that.
type external struct {
	*lifecycle.Session
	cr    *v1alpha1.Domain
	spec  *v1alpha1.DomainParameters
	memo  *memo
	mover *move.Mover

	// destination is that of a move that is to begin, and keepRoom takes over the room that it was promised.
	destination placement.Destination
	keepRoom    func() bool

	// machine is nil if the host has no such domain.
	machine  *machine
	standing lifecycle.Standing
	state    state
	run      liveplan.Run
	// departure is the record that the machine has left the host, as it is or is to be written.
	departure *departure
	presence  presence
	// failedToStart is what Ready said before this pass.
	failedToStart bool
	cut           []nic.Cut
	// inputs and comparison are nil while the spec cannot be carried out.
	inputs     *inputs
	comparison *comparison
	// guard has the filters that a running guest gets although the spec cannot be carried out.
	guard *nic.Plan
	step  step
}

// Observe reads the machine, compares it with the spec, and plans the next step.
func (e *external) Observe(ctx context.Context) (lifecycle.Observation, error) {
	defer e.publishConsoleLog(ctx)
	if seen, held, err := e.observeMove(ctx); held {
		return seen, err
	}
	e.failedToStart = e.cr.GetCondition(xpv2.TypeReady).Reason == v1alpha1.ReasonStartFailed
	// A start that hangs is ended by stopping the domain.
	if err := e.finishStart(ctx); err != nil && !e.Deleting() && e.spec.PowerState != v1alpha1.PowerStopped {
		return lifecycle.Observation{Exists: true}, err
	}
	lastState := e.cr.Status.AtProvider.State
	if err := e.identify(ctx); err != nil {
		return e.observeUnread(ctx, err)
	}
	if e.Deleting() {
		return e.observeDeletion(ctx)
	}
	e.memo.released = false
	if err := e.followMoved(ctx); err != nil {
		return lifecycle.Observation{}, err
	}
	if m := e.machine; m != nil && m.handle.Name() != e.Name {
		return lifecycle.Observation{Exists: true}, notready.Invalid("domain %q was renamed to %q on the host; while it is off, run virsh domrename %[2]s %[1]s, or delete this resource, which deletes the domain",
			e.Name, m.handle.Name())
	}
	if observation, err := e.observeDeparture(ctx, lastState); err != nil || e.presence != here {
		return observation, err
	}
	if e.machine == nil {
		return e.observeAbsent(ctx)
	}
	return e.observePresent(ctx)
}

func (e *external) observePresent(ctx context.Context) (lifecycle.Observation, error) {
	addresses := e.discover(ctx)
	observation := lifecycle.Observation{Exists: true, Details: addresses.Details}
	if addresses.Waiting != "" {
		e.SetReady(notready.Because(v1alpha1.ReasonWaitingForAddress, "%s", addresses.Waiting))
	}
	e.cut = addresses.Cut
	e.noteStop(time.Now())
	if e.step = e.planStart(); e.step == none {
		e.step = e.planIOError()
	}
	if e.step == start {
		if err := e.AwaitSnapshots(ctx, e.Name, "is started"); err != nil {
			return observation, err
		}
	}
	if err := e.plan(ctx); err != nil {
		if notready.Of(err) != nil && !hypervisor.IsUnreachable(err) {
			err = cmp.Or(e.planMove(ctx, false, err), err)
		}
		if e.planGuard(ctx, err) {
			observation.UpToDate = false
			return observation, nil
		}
		return e.observeBlocked(observation, err)
	}
	if lapse := e.inputs.interfaces.Lapse(); lapse != "" {
		e.SetReady(notready.Because(xpv2.ReasonUnavailable, "%s", lapse))
	}
	if dropped := e.comparison.dropped.Message; dropped != "" {
		e.SetReady(notready.Because(v1alpha1.ReasonInvalid, "%s", dropped))
	}
	if e.machine.active() && e.step == none {
		e.step = e.planRunning()
	}
	e.reportChanges()
	if retryAt := e.comparison.live.RetryAt; !retryAt.IsZero() {
		e.WakeAfter(time.Until(retryAt))
	}
	settled := e.step == none && !e.needsSaving() && !e.needsChanging()
	err := e.planMove(ctx, settled, nil)
	observation.UpToDate = settled && e.destination.Plan == nil
	return observation, err
}

func (e *external) discover(ctx context.Context) nic.Report {
	return nic.Discover(ctx, e.Session, e.cr, e.nicMachine())
}

// identify reads the machine, and finds out what this resource may do with it.
func (e *external) identify(ctx context.Context) (err error) {
	if e.machine, err = e.findMachine(ctx); err != nil || e.machine == nil {
		return err
	}
	found := e.machine.record
	if e.standing, err = e.Judge(ctx, found.GetOwner()); err != nil {
		return err
	}
	e.state, e.run = state{Adopted: true}, e.machine.run
	if e.standing == lifecycle.Ours {
		e.state = found.State
	} else if found != nil {
		// The names that an earlier owner gave the interfaces still find them, although their MACs derive from that owner.
		e.state.Interfaces = found.State.Interfaces.Inherited()
	}
	e.reportMachine()
	return nil
}

func (e *external) plan(ctx context.Context) (err error) {
	if e.inputs, err = e.resolve(ctx); err != nil {
		return err
	}
	if e.comparison, err = e.compare(ctx); err != nil {
		return err
	}
	for _, volume := range e.inputs.absent {
		if _, moved := e.comparison.state.Moves[volume.source]; !moved {
			return volume.cause
		}
	}
	return placement.AdmitDomain(ctx, e.Session, e.cr)
}

func (e *external) observeAbsent(ctx context.Context) (lifecycle.Observation, error) {
	observation := lifecycle.Observation{Details: e.reportAbsent()}
	if !e.Allows(xpv2.ManagementActionCreate) {
		return observation, nil
	}
	return observation, e.plan(ctx)
}

// observeBlocked handles a spec that cannot be carried out. That starts and changes nothing,
// but a guest can always be stopped, and one that ran out of space can go on.
func (e *external) observeBlocked(observation lifecycle.Observation, cause error) (lifecycle.Observation, error) {
	e.inputs, e.comparison = nil, nil
	blocked := notready.Of(cause)
	if blocked == nil || hypervisor.IsUnreachable(cause) || e.standing != lifecycle.Ours || !e.machine.active() || e.power() != v1alpha1.PowerStopped && e.step != resume {
		return observation, cause
	}
	if e.step != resume {
		e.step = e.planRunning()
	}
	e.SetReady(blocked)
	observation.UpToDate = e.step == none
	return observation, nil
}

func (e *external) needsSaving() bool {
	return e.comparison.merged != nil || e.needsRecord()
}

// needsChanging covers all but the definition and the power.
func (e *external) needsChanging() bool {
	m := e.machine
	return e.wantedAutostart() != m.autostart || !e.inputs.interfaces.Settled() || !e.inputs.firstBoot.Settled(m.definedXML, m.liveXML) || e.changesLive() || len(e.cut) > 0
}

// changesLive is false for a guest that is on its way down.
func (e *external) changesLive() bool {
	return len(e.comparison.live.Changes) > 0 && e.machine.activity != hypervisor.Crashed && e.power() != v1alpha1.PowerStopped && !e.powerInput().restarts()
}

// Create defines the domain, and leaves it off.
func (e *external) Create(ctx context.Context) error {
	if err := e.changeConsoleLog(ctx); err != nil {
		return err
	}
	return e.holding(ctx, e.define)
}

// Update writes the definition first. Everything else is planned against what libvirt then holds.
func (e *external) Update(ctx context.Context) error {
	if e.destination.Plan != nil {
		e.startMove()
		return nil
	}
	if e.presence != here {
		return e.saveDeparture(ctx)
	}
	if e.guard != nil {
		return e.applyGuard(ctx)
	}
	if e.comparison == nil {
		return e.takeStep(ctx)
	}
	if e.comparison.merged != nil {
		err := e.holding(ctx, e.save)
		if err != nil && e.power() == v1alpha1.PowerStopped && e.standing == lifecycle.Ours {
			// A definition that libvirt refuses must not keep a guest from being stopped.
			return errors.Join(err, e.takeStep(ctx))
		}
		return err
	}
	if e.needsRecord() {
		if err := e.save(ctx); err != nil {
			return err
		}
	}
	if err := e.takeStep(ctx); err != nil {
		return err
	}
	if want := e.wantedAutostart(); want != e.machine.autostart {
		if err := e.Conn.SetDomainAutostart(ctx, e.machine.handle, want); err != nil {
			return err
		}
	}
	if err := e.inputs.firstBoot.Sweep(ctx, e.machine.definedXML, e.machine.liveXML); err != nil {
		return err
	}
	if e.step != start && !e.needsChanging() {
		return nil
	}
	return e.holding(ctx, e.connect)
}

// connect reserves the addresses and defines the filters, and only then lets the guest at its networks.
func (e *external) connect(ctx context.Context) error {
	if err := e.inputs.interfaces.Reserve(ctx); err != nil {
		return err
	}
	switch {
	case e.step == start:
		return e.start(ctx)
	case e.step == none && e.changesLive():
		return errors.Join(e.reattach(ctx), e.changeLive(ctx))
	case e.step == none:
		return e.reattach(ctx)
	default:
		return nil
	}
}

// holding runs a step that gives the domain its volumes and networks. Meanwhile those are complete, and cannot be deleted.
func (e *external) holding(ctx context.Context, do func(context.Context) error) error {
	release, err := e.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := e.inputs.firstBoot.Write(ctx); err != nil {
		return err
	}
	return do(ctx)
}
