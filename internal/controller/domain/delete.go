package domain

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/firstboot"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// observeDeletion reads nothing but the host.
func (e *external) observeDeletion(ctx context.Context) (lifecycle.Observation, error) {
	if e.machine == nil {
		remains, err := e.observeRemains(ctx)
		return lifecycle.Observation{Exists: remains}, err
	}
	if err := e.AwaitSnapshots(ctx, e.Name, "is deleted"); err != nil {
		return lifecycle.Observation{Exists: true}, err
	}
	if e.machine.active() && e.Allows(xpv2.ManagementActionDelete) {
		var waiting string
		if e.step, waiting = e.planActive(); e.step == none {
			return lifecycle.Observation{Exists: true}, notready.Because(xpv2.ReasonDeleting, "%s", waiting)
		}
	}
	return lifecycle.Observation{Exists: true}, nil
}

// observeRemains says whether anything is left of a domain that is gone.
func (e *external) observeRemains(ctx context.Context) (remains bool, err error) {
	if e.cr.Status.AtProvider.UUID != "" && !e.memo.released {
		if e.state.Interfaces, err = nic.Leftovers(ctx, e.Session, e.cr); err != nil {
			return false, err
		}
	}
	if e.departure, err = e.readDeparture(ctx); err != nil {
		return false, err
	}
	if err := e.findOrphanedLog(ctx); err != nil {
		return false, err
	}
	remains, err = firstboot.Remains(ctx, e.Session)
	return remains || e.state.ConsoleLog != "" || e.departure != nil || len(e.state.Interfaces.Reservations)+len(e.state.Interfaces.Filters) > 0, err
}

// Delete stops the guest, and removes the domain and what was made for it. Its volumes stay.
func (e *external) Delete(ctx context.Context) error {
	switch m := e.machine; {
	case m == nil:
		return e.removeRemains(ctx)
	case m.frozen:
		return e.takeStep(ctx)
	case m.transient:
		// It would vanish as it stops, and with it the record of what is left to release.
		_, err := e.Conn.DefineDomain(ctx, m.definedXML)
		return err
	}
	// The volumes may be kept, and the next domain must find their data.
	if err := e.machine.parse(); err != nil {
		return err
	}
	moves := e.machine.findMoves()
	if err := e.saveMoves(ctx, moves, nil); err != nil {
		return err
	}
	for from := range moves {
		if err := e.Volumes().ForgetMoveOfDeleted(ctx, from); err != nil {
			return err
		}
	}
	if e.machine.active() {
		return e.takeStep(ctx)
	}
	if err := e.deleteConsoleLog(ctx); err != nil {
		return err
	}
	if err := nic.Release(ctx, e.Session, e.uuid(), e.state.Interfaces); err != nil {
		return err
	}
	e.memo.released = true
	departure, err := e.readDeparture(ctx)
	if err != nil {
		return err
	}
	if departure != nil || e.machine.activity == hypervisor.OffByMigration {
		// It runs on another host, which may share its NVRAM and TPM state with this one.
		return hypervisor.IgnoreNotFound(e.Conn.UndefineDomainKeeping(ctx, e.machine.handle, true, true))
	}
	// The generated volumes follow once Observe has seen that no guest is left on them.
	return hypervisor.IgnoreNotFound(e.Conn.UndefineDomain(ctx, e.machine.handle))
}

func (e *external) removeRemains(ctx context.Context) error {
	if err := nic.Release(ctx, e.Session, e.uuid(), e.state.Interfaces); err != nil {
		return err
	}
	if e.departure != nil {
		if err := e.departureKey().Remove(ctx, e.Conn); err != nil {
			return err
		}
	}
	if err := e.deleteConsoleLog(ctx); err != nil {
		return err
	}
	return firstboot.Remove(ctx, e.Session)
}
