package storage

import (
	"context"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// This file has the records of a volume that goes to another host with its machine. Package move decides when they change.

// Passage marks the record of a volume that has one on two hosts. It is a stored format.
type Passage struct {
	// Move is the ID of the machine's move.
	Move  string       `json:"move"`
	Stage PassageStage `json:"stage"`
	// Peer is the config of the other host.
	Peer string `json:"peer"`
}

// PassageStage says which of the two records counts.
type PassageStage string

// The stages of a passage.
const (
	// Leaving marks the original, which counts until the other has Arrived.
	Leaving  PassageStage = "Leaving"
	Arriving PassageStage = "Arriving"
	Arrived  PassageStage = "Arrived"
)

// UnderWay says that only the move may change or remove the volume.
func (p Passage) UnderWay() bool {
	return p.Stage == Leaving || p.Stage == Arriving
}

func (vol Volume) checkStaying(field string) error {
	if vol.Record != nil && vol.Record.State.Passage.UnderWay() {
		return notready.Waiting("%s: volume %s is moving to another host with its machine", field, vol.ID)
	}
	return nil
}

// as is the view of another owner, for which Afresh means now.
func (v View) as(o owner.Owner) View {
	v.Owner, v.asked = o, time.Now()
	return v
}

// Mark changes the passage in a volume's record, between two reconciles of its resource. A passage with no stage removes the mark.
// Only Leaving marks a record anew; the other stages leave one alone that this move has not marked. It gives the record's owner, if there is one.
func (v View) Mark(ctx context.Context, id hypervisor.VolumeID, passage Passage) (*owner.Owner, error) {
	unlock, err := v.Locks.Lock(ctx, locks.Object(hypervisor.KindVolume, id.Name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	r, err := v.Record(ctx, id)
	if r == nil || r.State.Passage == passage || r.State.Passage.Move != passage.Move && passage.Stage != Leaving {
		return r.GetOwner(), err
	}
	state := r.State
	switch state.Passage = passage; {
	case passage.Stage == Leaving && r.State.Passage != Passage{}:
		return nil, fmt.Errorf("volume %s is moving with another machine", id)
	case passage.Stage == Arrived:
		state.Phase = complete
	case passage.Stage == "":
		state.Passage = Passage{}
	}
	return r.GetOwner(), v.as(r.Owner).WriteRecord(ctx, state)
}

// Drop removes a volume whose record has that passage, and then the record. Of a shared volume it removes the record alone.
// It leaves any other volume as it is.
func (v View) Drop(ctx context.Context, id hypervisor.VolumeID, passage Passage, shared bool, how Removal) error {
	r, err := v.Record(ctx, id)
	if r == nil || r.State.Passage != passage {
		return err
	}
	if v = v.as(r.Owner); shared {
		return v.removeRecord(ctx, id)
	}
	vol, err := v.InspectWith(ctx, id, r, "")
	if err != nil {
		return err
	}
	rest, err := v.Remove(ctx, vol, how)
	if err == nil && vol.State == PoolDown {
		return v.WaitForPool(id.Pool, vol.Cause)
	}
	if rest != nil && err == nil {
		return rest(ctx)
	}
	return err
}
