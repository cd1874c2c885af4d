// Package snapshot copies all the disks of a machine at one instant, and proves that the copies are complete.
// The host keeps a record of each step, so that an attempt that was cut off is finished or thrown away, and its guest thawed.
package snapshot

import (
	"context"
	"slices"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Phase is how far a snapshot has come.
type Phase string

// The phases of a snapshot.
const (
	// Preparing is written before anything is frozen or made. Whatever such an attempt leaves is thrown away.
	Preparing Phase = "Preparing"
	// Copying is written once libvirt has confirmed that QEMU's job has begun. Before that, empty files look like finished ones.
	Copying Phase = "Copying"
	// Complete is written once every copy is proven. The snapshot is then never taken again.
	Complete Phase = "Complete"
)

// State is what a snapshot's record says of it. It is a stored format.
type State struct {
	// ID is made up for each attempt. It is in the names of the copies, and marks the QEMU process and the export.
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`
	// Domain and DomainUUID name the machine. Run numbers its QEMU process, and is 0 for a machine that was off.
	Domain     string `json:"domain"`
	DomainUUID string `json:"domainUUID"`
	Run        int32  `json:"run,omitempty"`
	// Frozen is set from before the guest is frozen until it is known to be thawed.
	Frozen      bool                 `json:"frozen,omitempty"`
	TakenAt     time.Time            `json:"takenAt,omitzero"`
	Consistency v1alpha1.Consistency `json:"consistency,omitempty"`
	Disks       []Disk               `json:"disks"`
	// Export is the URL of the last export that was begun. The disks have URLs once it is complete.
	Export string `json:"export,omitempty"`
}

// Disk is the copy of one disk.
type Disk struct {
	Name string `json:"name"`
	// Pool, Volume and Path are empty once only the export is kept.
	Pool     string `json:"pool,omitempty"`
	Volume   string `json:"volume,omitempty"`
	Path     string `json:"path,omitempty"`
	Capacity uint64 `json:"capacity"`
	// Length is that of the complete file.
	Length   uint64 `json:"length,omitempty"`
	URL      string `json:"url,omitempty"`
	Checksum string `json:"checksum,omitempty"`
}

// ID names the copy's volume.
func (d Disk) ID() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: d.Pool, Name: d.Volume}
}

// IsLocal says whether the copies are meant to be on the host.
func (s State) IsLocal() bool {
	return slices.ContainsFunc(s.Disks, func(d Disk) bool { return d.Volume != "" })
}

// IsExportedTo says whether the export to that URL was completed.
func (s State) IsExportedTo(url string) bool {
	return s.Export == url && slices.ContainsFunc(s.Disks, func(d Disk) bool { return d.URL != "" })
}

// IsIntact says whether a volume is a complete copy of that Snapshot's, with the length that it was written with.
func IsIntact(vol storage.Volume, of owner.Owner) bool {
	return vol.State == storage.Complete && vol.Record.Owner == of && vol.Facts.Length == vol.Record.State.Length
}

// Snapshot works on the snapshot of a view's owner.
type Snapshot struct {
	storage.View
}

// RecordUUID is that of the libvirt secret that has a Snapshot's record.
func RecordUUID(o owner.Owner) string {
	return o.SecretUUID("snapshot")
}

func (s Snapshot) key() records.Key[State] {
	return records.Key[State]{UUID: RecordUUID(s.Owner), Of: "the snapshot"}
}

// Read gives nil if the host has no record of the snapshot.
func (s Snapshot) Read(ctx context.Context) (*owner.Record[State], error) {
	return s.key().Read(ctx, s.Conn)
}

// write waits for the answer even if ctx ends, since a write that was given up could land after the resource has gone.
func (s Snapshot) write(ctx context.Context, state State) error {
	return s.key().Write(context.WithoutCancel(ctx), s.Conn, owner.NewRecord(s.Owner, state))
}

// KeepExportOnly deletes the copies on the host, and records that.
func (s Snapshot) KeepExportOnly(ctx context.Context, state State) error {
	if err := s.RemoveCopies(ctx, state); err != nil {
		return err
	}
	state.Disks = slices.Clone(state.Disks)
	for i := range state.Disks {
		disk := &state.Disks[i]
		disk.Pool, disk.Volume, disk.Path = "", "", ""
	}
	return s.write(ctx, state)
}

// RemoveCopies deletes the copies on the host.
func (s Snapshot) RemoveCopies(ctx context.Context, state State) error {
	for _, disk := range state.Disks {
		if disk.Volume == "" {
			continue
		}
		if err := s.RemoveCopy(ctx, disk.ID()); err != nil {
			return err
		}
	}
	return nil
}

// Forget removes the record.
func (s Snapshot) Forget(ctx context.Context) error {
	return s.key().Remove(ctx, s.Conn)
}
