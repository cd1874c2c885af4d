package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// pollInterval is how often a move looks at something that it waits for.
const pollInterval = 50 * time.Millisecond

var errChanged = errors.New("the machine was changed on the host meanwhile")

// attempt is the first phase of a move, up to its commit. It undoes nothing: settling does that.
type attempt struct {
	*Plan
	job *Job
	// copied counts the bytes that the provider has copied itself.
	copied atomic.Int64
	// originals are those volumes and files as they were before.
	originals map[hypervisor.VolumeID]storagexml.Facts
}

func (a *attempt) run(ctx context.Context, shutdownTimeout time.Duration) error {
	release, err := a.setAside(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := a.leave(ctx); err != nil {
		return err
	}
	if err := a.record.write(ctx, a.To.Conn, a.Owner, Arriving); err != nil {
		return err
	}
	if err := book(ctx, a.To.Networks, a.Reservations, true); err != nil {
		return err
	}
	if err := a.copyFilters(ctx); err != nil {
		return err
	}
	generated, err := a.To.Volumes(a.Owner).Ledger(ctx, a.record.Domain)
	if err == nil {
		err = generated.Fetch(ctx, a.generated)
	}
	if err == nil && !a.Live && a.Activity.Active() {
		err = a.shutDown(ctx, shutdownTimeout)
	}
	if err == nil {
		err = a.makeVolumes(ctx)
	}
	if err == nil {
		err = a.copyConsoleLog(ctx)
	}
	switch {
	case err != nil:
		return err
	case a.Live:
		return a.migrate(ctx)
	default:
		return a.copyStopped(ctx)
	}
}

// leave keeps the provider, and a reboot, from touching the machine and its volumes on the source.
func (a *attempt) leave(ctx context.Context) error {
	if err := a.record.write(ctx, a.From.Conn, a.Owner, Leaving); err != nil {
		return err
	}
	if a.Autostart {
		if err := a.From.Conn.SetDomainAutostart(ctx, a.Handle, false); err != nil {
			return err
		}
	}
	for _, d := range a.carried {
		if _, err := a.From.Volumes(a.Owner).Mark(ctx, d.ID, a.record.passage(storage.Leaving)); err != nil {
			return err
		}
	}
	return nil
}

// shutDown asks the guest to stop, again and again since one that is still booting misses it, and forces it off after the timeout.
func (a *attempt) shutDown(ctx context.Context, timeout time.Duration) error {
	const pressInterval = 5 * time.Second
	a.job.update(func(s *Status) { s.Phase, s.Restarted = v1alpha1.MoveStopping, true })
	conn, deadline := a.From.Conn, time.Now().Add(timeout)
	for pressAt := time.Now(); ; {
		activity, err := conn.DomainActivity(ctx, a.Handle)
		switch now := time.Now(); {
		case err != nil:
		case !activity.Active():
			a.job.pausedAt = now
			return nil
		case !now.Before(deadline):
			err = conn.DestroyDomain(ctx, a.Handle)
		case !now.Before(pressAt):
			pressAt, err = now.Add(pressInterval), conn.PressPowerButton(ctx, a.Handle)
		}
		// libvirt refuses while the guest is going down.
		if err != nil && !hypervisor.IsWrongState(err) {
			return err
		}
		if err := pause(ctx, 4*pollInterval); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// makeVolumes gives the destination each volume: its record if it is shared, an empty one if QEMU copies it, and else a copy.
func (a *attempt) makeVolumes(ctx context.Context) error {
	here, there := a.From.Volumes(a.Owner), a.To.Volumes(a.Owner)
	a.originals = map[hypervisor.VolumeID]storagexml.Facts{}
	var total uint64
	for _, d := range a.carried {
		// It may have grown before it was marked.
		vol, err := here.Usable(ctx, "its disk", d.ID, "")
		if err != nil {
			return err
		}
		if vol.Record == nil || vol.Record.Owner != d.Record.Owner || vol.Facts.BackingPath != d.Facts.BackingPath {
			return errChanged
		}
		if d.Volume = vol; !d.shared && !a.isMirrored(d) {
			a.originals[d.ID], total = *vol.Facts, total+max(vol.Facts.Length, a.bytesOf(d))
		}
	}
	if !a.Live {
		a.job.update(func(s *Status) {
			s.Phase, a.job.measure = v1alpha1.MoveCopying, func() (uint64, uint64) { return uint64(a.copied.Load()), total }
		})
	}
	for i, d := range a.carried {
		var err error
		arrival := storage.Arrival{Original: d.Volume, Passage: a.record.passage(storage.Arriving), Spec: d.spec, Flat: a.flat[d.Facts.Path]}
		switch scratch := a.record.Volumes[i].Scratch; {
		case d.shared:
			err = there.Share(ctx, arrival)
		case a.isMirrored(d):
			err = there.MakeTarget(ctx, arrival)
		case scratch == "":
			err = there.Fetch(ctx, arrival, here, d.ID, &a.copied)
		default:
			if err = here.Flatten(ctx, d.Volume, scratch, a.bytesOf(d)); err == nil {
				err = there.Fetch(ctx, arrival, here, hypervisor.VolumeID{Pool: d.ID.Pool, Name: scratch}, &a.copied)
			}
		}
		if err != nil {
			return fmt.Errorf("copy volume %s: %w", d.ID, err)
		}
	}
	return nil
}

// copyStopped gives the destination a stopped machine's state and definition, and commits.
func (a *attempt) copyStopped(ctx context.Context) error {
	here, there := a.From.Volumes(a.Owner), a.To.Volumes(a.Owner)
	for _, state := range []StateFiles{a.record.NVRAM, a.record.TPM} {
		files, err := a.record.filesOf(ctx, here, state.Path)
		if err != nil {
			return err
		}
		for _, path := range slices.Sorted(maps.Keys(files)) {
			if state.Shared {
				break
			}
			if err := there.FetchFile(ctx, here, files[path]); err != nil {
				return fmt.Errorf("copy %s: %w", path, err)
			}
		}
	}
	xml, err := a.portableXML(ctx, false)
	if err != nil {
		return err
	}
	// Defining replaces a domain of the same name and UUID, as after a migration by hand.
	if _, err := a.To.Conn.Domain(ctx, a.record.Domain); !hypervisor.IsNotFound(err) {
		return errors.Join(errChanged, err)
	}
	if err := a.checkUnchanged(ctx); err != nil {
		return err
	}
	a.job.setPhase(v1alpha1.MoveSwitching)
	if err := a.define(context.WithoutCancel(ctx), xml); err != nil {
		return err
	}
	if err := a.record.write(ctx, a.From.Conn, a.Owner, Committing); err != nil {
		return err
	}
	return a.record.write(ctx, a.To.Conn, a.Owner, Committed)
}

// define fails if the destination's libvirt would look for the firmware variables in another file.
func (a *attempt) define(ctx context.Context, xml string) error {
	domain, err := a.To.Conn.DefineDomain(ctx, xml)
	if err != nil || nvramPath(a.defined) == "" {
		return err
	}
	if xml, err = a.To.Conn.DefinedDomainXML(ctx, domain); err != nil {
		return err
	}
	stored, err := drift.Parse(xml)
	if err == nil && nvramPath(stored) != a.record.NVRAM.Path {
		return fmt.Errorf("%s would keep the firmware variables in %s and not in %s; name the firmware with firmware.loader", a.To.Config, nvramPath(stored), a.record.NVRAM.Path)
	}
	return err
}

func (a *attempt) portableXML(ctx context.Context, live bool) (string, error) {
	xml, err := a.From.Conn.PortableDomainXML(ctx, a.Handle, live)
	if err != nil {
		return "", err
	}
	return withoutBases(xml, a.flat)
}

// checkUnchanged fails if somebody has started the machine, changed its disks or written to what was copied.
func (a *attempt) checkUnchanged(ctx context.Context) error {
	conn, here := a.From.Conn, a.From.Volumes(a.Owner)
	activity, err := conn.DomainActivity(ctx, a.Handle)
	if err != nil {
		return err
	}
	defined, err := conn.DefinedDomainXML(ctx, a.Handle)
	if err != nil {
		return err
	}
	if defined != a.DefinedXML || activity.Active() != a.Live {
		return errChanged
	}
	for id, before := range a.originals {
		after, err := here.Glance(ctx, id, before.Format)
		if after == nil || !storage.Unchanged(before, *after) {
			return errors.Join(errChanged, err)
		}
	}
	if !a.Live {
		return nil
	}
	live, err := conn.LiveDomainXML(ctx, a.Handle)
	if err != nil {
		return err
	}
	now, err := inventory.Describe(defined, live)
	if err == nil && !slices.Equal(now.Sources, a.uses.Sources) {
		return errChanged
	}
	return err
}
