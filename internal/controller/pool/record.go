package pool

import (
	"context"
	"reflect"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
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
