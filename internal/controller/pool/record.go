package pool

import (
	"context"
	"reflect"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/mount"
)

// state is what the host remembers of a pool. It is a stored format.
type state struct {
	// UUID tells the pool from one that someone made under the same name after it had gone.
	UUID string `json:"uuid"`
	// AdoptedType is the type of a pool that was adopted.
	AdoptedType string         `json:"adoptedType,omitempty"`
	Baseline    drift.Baseline `json:"baseline"`
	// Definition is the XML that libvirt last stored. It brings back a pool that was undefined by hand, without the spec.
	Definition string `json:"definition,omitempty"`
	// Restart is set while the running pool is behind its definition.
	Restart bool `json:"restart,omitempty"`
	// Login is set while a libvirt secret may hold a password for the pool.
	Login bool `json:"login,omitempty"`
	// MakeFolder is set until a new, adopted or restarted pool has started. At any other start, a missing folder means a missing mount.
	MakeFolder bool `json:"makeFolder,omitempty"`
	// Accepted is the last value of the storage-replaced annotation that was acted on.
	Accepted string `json:"accepted,omitempty"`
	mount.Recorded
}

// startingFrom gives the state to work from, given the recorded one. The pool is nil if the host has none.
// A pool that is ours and was undefined by hand keeps its state, and so comes back as it was.
func (s state) startingFrom(pool *hypervisor.Pool, standing lifecycle.Standing, newUUID string) state {
	switch {
	case pool != nil && standing == lifecycle.Adopting:
		return state{UUID: pool.Definition.UUID, AdoptedType: pool.Definition.Type}
	case pool == nil && (standing != lifecycle.Ours || s.Definition == ""):
		return state{UUID: newUUID, Login: standing == lifecycle.Ours && s.Login}
	default:
		return s
	}
}

// save writes the state, unless the host has it already.
func (e *external) save(ctx context.Context) error {
	record := owner.NewRecord(e.Owner, e.state)
	if reflect.DeepEqual(record, e.record) {
		return nil
	}
	if err := records.OfPool[state](e.Name).Write(ctx, e.Conn, record); err != nil {
		return err
	}
	e.record = record
	return nil
}

func (e *external) secretUUID() string {
	return e.Owner.SecretUUID("login")
}
