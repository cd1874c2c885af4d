package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Volume is a name in a pool, as it was when it was inspected.
type Volume struct {
	ID    hypervisor.VolumeID
	State State
	// Record and Facts are nil where the host has none.
	Record *Record
	Facts  *storagexml.Facts
	// Cause is why the pool is down, or what is wrong with a volume that is there in part.
	Cause error
}

func (vol Volume) phase() phase {
	if vol.Record == nil {
		return ""
	}
	return vol.Record.State.Phase
}

// Inspect reads a volume and its record. The format is that of a volume with no record, or empty for libvirt's guess.
func (v View) Inspect(ctx context.Context, id hypervisor.VolumeID, format string) (Volume, error) {
	r, err := v.Record(ctx, id)
	if err != nil {
		return Volume{ID: id}, err
	}
	return v.InspectWith(ctx, id, r, format)
}

// InspectWith is Inspect for a caller that has just read the record.
func (v View) InspectWith(ctx context.Context, id hypervisor.VolumeID, r *Record, format string) (Volume, error) {
	if err := v.refreshDevices(ctx, id.Pool); err != nil {
		return Volume{ID: id}, err
	}
	vol, err := v.look(ctx, id, r, format)
	if vol.State != Lost && !hypervisor.IsRefused(err) {
		return vol, err
	}
	// libvirt may be going by an old listing: the file may be back, or of another format, or an RBD image may be gone.
	if done, refreshErr := v.Refresh(ctx, id.Pool, fresh.Afresh); refreshErr != nil || !done {
		return vol, cmp.Or(refreshErr, err)
	}
	return v.look(ctx, id, r, format)
}

func (v View) look(ctx context.Context, id hypervisor.VolumeID, r *Record, format string) (Volume, error) {
	vol := Volume{ID: id, Record: r}
	if r != nil {
		format = r.State.Format
	}
	facts, err := v.read(ctx, id, format)
	found := missing
	switch {
	case err == nil:
		vol.Facts = &facts
		found, err = v.examine(ctx, &vol)
	case hypervisor.IsPoolDown(err):
		found, vol.Cause, err = unseen, err, nil
	case hypervisor.IsVolumeGone(err):
		if found, err = missing, nil; r != nil {
			found, err = v.missingOrUnmounted(ctx, &vol)
		}
	case hypervisor.IsRefused(err) && r != nil && r.State.Phase != complete:
		// What a cut upload left may be unreadable.
		found, err = partial, nil
	}
	if err != nil {
		return vol, err
	}
	vol.State = stateOf(vol.phase(), found)
	return vol, nil
}

func (v View) read(ctx context.Context, id hypervisor.VolumeID, format string) (storagexml.Facts, error) {
	volume, err := v.Conn.Volume(ctx, id)
	if err != nil {
		return storagexml.Facts{}, err
	}
	facts := storagexml.Read(volume, format)
	v.catalog.noteFacts(id, facts)
	return facts, nil
}

// examine says how much of a volume that is there has arrived.
func (v View) examine(ctx context.Context, vol *Volume) (found content, err error) {
	if vol.Record == nil {
		if vol.Facts.Kind == storagexml.File {
			if flagged, err := v.isFlagged(ctx, vol.ID); flagged || err != nil {
				vol.Cause = fmt.Errorf("it is being imported through another host or pool; if that is not so, run %s and then delete or keep the volume", removeFlagCommand(vol.ID))
				return partial, err
			}
		}
		// The record comes before the volume and goes after it, so only a volume with no record on either side of reading it is foreign.
		if r, err := v.Record(ctx, vol.ID); r != nil || err != nil {
			vol.Cause = errors.New("its import has just begun")
			return partial, err
		}
	}
	if vol.Record != nil && vol.phase() != complete {
		return partial, nil
	}
	if r := vol.Record; r != nil && vol.Facts.Capacity < max(r.State.Size, r.State.Capacity) {
		vol.Cause = fmt.Errorf("it holds %s of its %s", storagexml.Size(vol.Facts.Capacity), storagexml.Size(max(r.State.Size, r.State.Capacity)))
		return short, nil
	}
	if vol.Cause, err = v.checkTables(ctx, *vol); vol.Cause != nil {
		return short, err
	}
	return present, err
}

// checkTables says why a qcow2 file is not all there. Its header alone says nothing, since a copy begins with that.
// A file is read once for each time that it has changed, and not while a guest has it open for writing.
func (v View) checkTables(ctx context.Context, vol Volume) (cause, err error) {
	facts, c := *vol.Facts, v.catalog
	unchanged := vol.Record != nil && vol.Record.State.Length != 0 && vol.Record.State.Length == facts.Length
	if facts.Kind != storagexml.File || facts.Format != storagexml.Qcow2 || unchanged || (vol.Record == nil && facts.Misread()) ||
		c.lastRead(vol.ID).checked == versionOf(facts) {
		return nil, nil
	}
	attached, err := v.Attachments(ctx, vol, fresh.Routine)
	if err != nil || slices.ContainsFunc(attached, User.Writes) {
		return nil, err
	}

	conn, err := v.Conn.Dedicated(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// A guest on another host makes the file grow while it is read. A copy does too, but never catches up with its tables.
	const attempts = 3
	for range attempts {
		cause, err = qcow2Cut(func(offset, length uint64) ([]byte, error) { return conn.ReadVolume(ctx, vol.ID, offset, length) }, facts.Length)
		if err != nil {
			// Where libvirt may not read the file, its size is all the evidence there is.
			return nil, ignoreRefusal(err)
		}
		if cause == nil {
			c.noteChecked(vol.ID, facts)
			return nil, nil
		}
		before := facts.Length
		if facts, err = v.read(ctx, vol.ID, facts.Format); err != nil || facts.Length == before {
			break
		}
	}
	return cause, ignoreRefusal(err)
}

// Usable inspects a volume, and waits unless all of it is there. The field, such as disks[root].volume, names the place in messages.
func (v View) Usable(ctx context.Context, field string, id hypervisor.VolumeID, format string) (Volume, error) {
	v.wakeOnObject(hypervisor.KindVolume, id.Name)
	vol, err := v.Inspect(ctx, id, format)
	if err != nil {
		return vol, err
	}
	switch vol.State {
	case Complete, Foreign:
		return vol, nil
	case PoolDown:
		return vol, fmt.Errorf("%s: %w", field, v.WaitForPool(id.Pool, vol.Cause))
	case Lost:
		return vol, notready.Waiting("%s: volume %s is lost; see the status of %s", field, id, vol.Record.Owner)
	}
	switch {
	case vol.Record != nil:
		return vol, notready.Waiting("%s: volume %s is still being filled; see the status of %s", field, id, vol.Record.Owner)
	case vol.State == Partial:
		return vol, notready.Waiting("%s: volume %s is still being filled: %v", field, id, vol.Cause)
	default:
		return vol, notready.Waiting("%s: there is no volume %q in pool %q; create it, or run virsh pool-refresh if its file is there", field, id.Name, id.Pool)
	}
}

// Settled is the record of a Complete or Foreign volume, once it has the declared capacity.
func (vol Volume) Settled(spec v1alpha1.VolumeParameters) RecordState {
	facts := vol.Facts
	want := RecordState{
		Pool: vol.ID.Pool, Name: vol.ID.Name, Via: via(spec), Phase: complete,
		Format: facts.Format, Backing: facts.BackingPath, Capacity: storagexml.Capacity(spec), Size: facts.Capacity,
	}
	if vol.State == Complete {
		want.Length, want.Wipe, want.Passage = vol.Record.State.Length, vol.Record.State.Wipe, vol.Record.State.Passage
	}
	// Any other volume may be written to, and then no longer has the content of its copies.
	if vol.State == Complete && spec.Replicated {
		want.ContentID = vol.Record.State.ContentID
	}
	if want.Length == 0 && facts.Kind == storagexml.File && facts.Format == storagexml.Qcow2 {
		want.Length = facts.Length
	}
	return want
}
