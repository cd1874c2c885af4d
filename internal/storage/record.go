package storage

import (
	"context"
	"encoding/json"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
)

type phase string

const (
	// importing is written before a volume is made. Only such a volume may be thrown away and made again.
	importing phase = "Importing"
	// complete is written once all content is there.
	complete phase = "Complete"
	// wiping is written before a volume is zeroed for its deletion.
	wiping phase = "Wiping"
)

// RecordState is what a volume's record says of it. It is a stored format.
type RecordState struct {
	Pool string `json:"pool"`
	Name string `json:"name"`
	// Via is how the spec names the pool, so that the resource finds this record with neither status nor Pool.
	Via    string `json:"via"`
	Phase  phase  `json:"phase"`
	Format string `json:"format"`
	// Backing is the path of an overlay's base, which is in use even while the overlay's pool is missing or inactive.
	Backing string `json:"backing,omitempty"`
	// Capacity is the last declared capacity that was met.
	Capacity uint64 `json:"capacity,omitempty"`
	// Size is the largest capacity that the volume was seen to have. With less, part of it is missing.
	Size uint64 `json:"size,omitempty"`
	// Length is a length at which a qcow2 file was complete. A file of that length needs no look at its tables.
	Length uint64 `json:"length,omitempty"`
	// Wipe is the default of the spec's wipe.
	Wipe bool `json:"wipe,omitempty"`
	// Watermarked says that the file has the watermark for as long as it is the provider's unfinished import.
	Watermarked bool `json:"watermarked,omitempty"`
	// Staging names the files from which an unfinished import is converted.
	Staging Staging `json:"staging,omitzero"`
	// ContentID is made up when a replicated volume is first filled, and its copies on other hosts get the same.
	ContentID string `json:"contentID,omitempty"`
	// Passage is set while the volume goes to another host with its machine.
	Passage Passage `json:"passage,omitzero"`
}

// Record is a volume's owner, and what is remembered of it.
type Record = owner.Record[RecordState]

func (r RecordState) id() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: r.Pool, Name: r.Name}
}

// via is immutable, as the fields that it derives from are.
func via(spec v1alpha1.VolumeParameters) string {
	switch {
	case spec.PoolRef != nil:
		return "ref:" + spec.PoolRef.Name
	case spec.PoolSelector != nil:
		selector, _ := json.Marshal(spec.PoolSelector) // Strings and a bool cannot fail.
		return "selector:" + drift.Digest(string(selector))
	default:
		return "name"
	}
}

func recordUUID(id hypervisor.VolumeID) string {
	return owner.VolumeRecordUUID(id.Pool, id.Name)
}

// ForgetCommand is the command by which an administrator makes the host forget a volume.
func ForgetCommand(id hypervisor.VolumeID) string {
	return "virsh secret-undefine " + recordUUID(id)
}

// Record gives nil for a volume that has no record. The result is shared; do not change it.
func (v View) Record(ctx context.Context, id hypervisor.VolumeID) (*Record, error) {
	key := records.OfVolume[RecordState](id)
	key.Parsed = v.catalog.parsed
	r, err := key.Read(ctx, v.Conn)
	if err == nil {
		v.catalog.noteRecord(key.UUID, r)
	}
	return r, err
}

// WriteRecord writes a volume's record, with the view's owner. It waits for the answer even if ctx ends,
// since a write that was given up could land after the resource has gone.
func (v View) WriteRecord(ctx context.Context, state RecordState) error {
	key, r := records.OfVolume[RecordState](state.id()), owner.NewRecord(v.Owner, state)
	v.catalog.noteRecord(key.UUID, r)
	return key.Write(context.WithoutCancel(ctx), v.Conn, r)
}

func (v View) removeRecord(ctx context.Context, id hypervisor.VolumeID) error {
	if err := records.OfVolume[RecordState](id).Remove(ctx, v.Conn); err != nil {
		return err
	}
	v.catalog.noteRecord(recordUUID(id), nil)
	return nil
}

// Find gives the volume that the view's owner has under a name, by the host's records alone.
func (v View) Find(ctx context.Context, name string, spec v1alpha1.VolumeParameters, f fresh.Level) (id hypervisor.VolumeID, found bool, err error) {
	c, key := v.catalog, recordKey{owner: v.Owner, name: name, via: via(spec)}
	if id, found = c.find(key); found {
		return id, true, nil
	}
	if err := v.readRecords(ctx, f); err != nil {
		return id, false, err
	}
	id, found = c.find(key)
	return id, found, nil
}

// readRecords reads the records that are new on the host. For Routine once is enough, since the catalog notes each that is written later.
func (v View) readRecords(ctx context.Context, f fresh.Level) error {
	c := v.catalog
	since := v.asked
	if f == fresh.Routine {
		since = beginning
	}
	return c.recordsRead.ensure(ctx, since, func() error {
		return records.Each(ctx, v.Conn, c.hasRecord, func(uuid string, r *Record) error {
			c.noteRecord(uuid, r)
			return nil
		})
	})
}
