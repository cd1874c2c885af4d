package domain

import (
	"context"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
)

// lookAgainAfter is how soon a machine that is to move and cannot is checked again. libvirt has no event for most remedies.
const lookAgainAfter = 15 * time.Second

func (e *external) placement() v1alpha1.Placement {
	return ptr.Deref(e.spec.Placement, v1alpha1.Placement{})
}

// config gives the cache's own object, which must not be changed.
func (e *external) config(ctx context.Context, name string) (*v1alpha1.ClusterProviderConfig, error) {
	config := &v1alpha1.ClusterProviderConfig{}
	if err := e.Kube.Get(ctx, client.ObjectKey{Name: name}, config, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("read ClusterProviderConfig %q: %w", name, err)
	}
	return config, nil
}

// planMove decides whether the machine moves now, and else says in the condition Moving why it does not.
// A machine moves only once it is as its spec says. Unusable is why it cannot become so, if it cannot.
func (e *external) planMove(ctx context.Context, settled bool, unusable error) error {
	if e.Group == nil || e.standing != lifecycle.Ours || !e.Allows(xpv2.ManagementActionUpdate) || e.cr.Status.AtProvider.Move != nil {
		return nil
	}
	config, err := e.config(ctx, e.Config)
	if err != nil {
		return err
	}
	w, was, attempts := wishOf(e.placement(), config), e.cr.GetCondition(v1alpha1.TypeMoving), &e.memo.moves
	if status := &e.cr.Status.AtProvider; w.pin != "" && unusable == nil {
		status.PendingChanges = append(status.PendingChanges, "placement.host")
		slices.Sort(status.PendingChanges)
	}
	if !w.wanted {
		*attempts = moveAttempts{}
	}
	site := move.SiteOf(e.Host, config)
	switch wait := time.Until(attempts.notBefore); {
	case !w.wanted && !w.preview:
		if was.Reason != "" {
			e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonStaying, "")
		}
	case w.forbidden != "":
		e.reportBlocked(w, w.forbidden)
	case w.wanted && was.Reason == v1alpha1.ReasonMoveGivenUp && was.ObservedGeneration == e.cr.Generation:
	case unusable != nil:
		e.reportBlocked(w, "its spec cannot be carried out (see the condition Ready)")
	case wait > 0:
		e.WakeAfter(wait)
		e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMoveFailed, "%s. It is tried again", attempts.failure)
	case !settled || !e.run.StoppingSince.IsZero():
		e.WakeAfter(lookAgainAfter)
	default:
		if waits, err := e.awaitCopies(ctx, w); waits || err != nil {
			return err
		}
		if e.WakeOn(move.SlotFreed(e.Config)); attempts.queued && !e.mover.HasSlot(site) {
			// Its blockers were checked when it joined the queue, and are again when it is its turn.
			return nil
		}
		return e.chooseMove(ctx, w, site)
	}
	return nil
}

// awaitCopies holds a move back while a snapshot or a restore needs the machine where it is.
func (e *external) awaitCopies(ctx context.Context, w wish) (waits bool, err error) {
	if err := e.AwaitSnapshots(ctx, e.Name, lifecycle.Moves); w.wanted && err != nil {
		e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMoveQueued, "%v", err)
		return true, nil
	}
	volume, err := e.unattachedVolume(ctx)
	if volume != "" {
		e.reportBlocked(w, fmt.Sprintf("its claim has a Volume %q that is not its disk, as during a restore (wait for that, or take it back)", volume))
	}
	return volume != "", err
}

func (e *external) reportBlocked(w wish, why string) {
	message := "the machine cannot move: " + why
	if was := e.cr.GetCondition(v1alpha1.TypeMoving); w.wanted && was.Message != message {
		e.Warn("MoveBlocked", message)
	}
	e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMoveBlocked, "%s", message)
}

// chooseMove looks for a live move first, and for a restart only if there is none and the spec allows one.
func (e *external) chooseMove(ctx context.Context, w wish, site move.Site) error {
	if e.memo.moves.queued = false; w.wanted {
		e.WakeAfter(lookAgainAfter)
	}
	load, err := move.Survey(ctx, e.Owner, site, e.movable())
	if err != nil {
		return err
	}
	if len(e.comparison.state.Moves) > 0 {
		load.Blockers = append(load.Blockers, "a disk was moved on the host (see the condition "+string(v1alpha1.TypeDiskMoved)+")")
	}
	if len(load.Blockers) > 0 {
		e.reportBlocked(w, load.Blockers.String())
		return nil
	}
	var hasSlot func(move.Site) bool
	if w.wanted && e.mover.HasSlot(site) {
		hasSlot = e.mover.HasSlot
	}
	running := e.machine.active()
	var found placement.Destination
	why := load.LiveBlockers.String()
	if running && why == "" && !e.memo.moves.notLive {
		found, why, err = e.findDestination(ctx, load, true, hasSlot)
	}
	switch mayRestart := e.placement().OnMove == v1alpha1.MoveLiveOrRestart; {
	case err != nil || found.Plan != nil || found.Busy || found.Unchecked:
	case !running || mayRestart && e.power() == v1alpha1.PowerRunning:
		found, why, err = e.findDestination(ctx, load, false, hasSlot)
	case mayRestart:
		why += ". It is not restarted, since its powerState is not Running"
	default:
		why += ". If only a live move is at fault, stop the machine, or set onMove: LiveOrRestart"
	}
	if err == nil {
		e.takeDestination(ctx, w, found, why, hasSlot != nil)
	}
	return err
}

func (e *external) findDestination(ctx context.Context, load *move.Load, live bool, hasSlot func(move.Site) bool) (found placement.Destination, why string, err error) {
	found, err = placement.FindDestination(ctx, e.Session, e.cr, load, live, hasSlot)
	switch pin := e.placement().Host; {
	case found.Refusal == nil:
	case len(found.Refusal.Hosts) > 0:
		why = found.Refusal.WithRemedies().String()
	case pin != "":
		why = fmt.Sprintf("placement.host is %s, which HostGroup %q does not list (name one of its hosts)", pin, e.Group.Name)
	default:
		why = fmt.Sprintf("HostGroup %q has no other host (add one)", e.Group.Name)
	}
	return found, why, err
}

func (e *external) takeDestination(ctx context.Context, w wish, found placement.Destination, why string, hasSlot bool) {
	switch {
	case found.Plan == nil && !found.Busy:
		e.reportBlocked(w, why)
	case w.preview && e.machine.active() && !found.Plan.Live:
		e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMovable, "a drain would shut the guest down, move the machine and start it")
	case w.preview:
		e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMovable, "a drain would move the machine")
	default:
		// If the slot is taken before Update, this is what stands.
		e.setMoving(corev1.ConditionFalse, v1alpha1.ReasonMoveQueued, "it moves once fewer machines are moving; see migration.maxParallel in the hosts' configs")
		if e.memo.moves.queued = !hasSlot; hasSlot && found.Plan != nil {
			// The room is given back if the pass ends without an Update.
			e.destination, e.keepRoom = found, context.AfterFunc(ctx, found.Release)
		}
	}
}

func (e *external) movable() move.Machine {
	m, where := e.machine, e.placement()
	return move.Machine{
		Handle: m.handle, Activity: m.activity, Autostart: m.autostart, DefinedXML: m.definedXML, LiveXML: m.liveXML, Group: e.Group.Name,
		Volumes: e.inputs.resources, Kept: e.state.Kept, Reservations: e.state.Interfaces.Reservations, Vouched: where.HostSelector != nil || where.Host != "",
		Assigned: e.state.Interfaces.Assigned, Filters: e.state.Interfaces.Filters, Firewalled: slices.ContainsFunc(e.spec.Interfaces, func(i v1alpha1.Interface) bool { return filterxml.HasRules(i.Firewall) }),
	}
}

func (e *external) startMove() {
	plan := e.destination.Plan
	order := move.Order{Generation: e.cr.Generation, ShutdownTimeout: e.powerInput().shutdownTimeout(), Wake: e.Waiter().Wake, Release: e.destination.Release}
	if e.keepRoom() && e.mover.Start(plan, order) {
		e.Event("MoveStarted", fmt.Sprintf("moving from %s to %s", plan.From.Config, plan.To.Config))
	}
}
