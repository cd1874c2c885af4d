// Package move takes a machine from one host to another, with its disks, firmware variables, TPM state, reservations and filters.
//
// A move has two phases. In the first, everything is copied while the machine still belongs to the source. One write on the
// destination then commits the move. In the second, the move is settled: forward if it was committed, and else back.
// Settling goes by the two hosts' records alone, so it is the same after a success, a failure and a crash.
package move

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Stage is how far a move is, as one host's record says.
type Stage string

// The stages on the source.
const (
	// Leaving keeps the provider from changing or starting the machine.
	Leaving Stage = "Leaving"
	// Committing comes before the commit. Without it the source can go back, even if the destination does not answer.
	Committing Stage = "Committing"
	// Returned means that the machine is the source's again. The destination may have leftovers.
	Returned Stage = "Returned"
)

// The stages on the destination.
const (
	// Arriving comes before anything is made.
	Arriving Stage = "Arriving"
	// Committed is the commit. The guest runs on the destination only after it.
	Committed Stage = "Committed"
	// Arrived means that the machine is the destination's, and in service. The source may have leftovers.
	Arrived Stage = "Arrived"
)

// Record is what both hosts keep of a move. Only the stage differs between them. It is a stored format.
type Record struct {
	ID    string `json:"id"`
	Stage Stage  `json:"stage"`
	From  End    `json:"from"`
	To    End    `json:"to"`
	// Domain and UUID are the machine's in libvirt.
	Domain string `json:"domain"`
	UUID   string `json:"uuid"`
	Live   bool   `json:"live,omitempty"`
	// Autostart is what the machine had. It is off on both hosts during the move, so that a reboot starts neither copy.
	Autostart    bool                     `json:"autostart,omitempty"`
	Volumes      []Volume                 `json:"volumes,omitempty"`
	Reservations []networkxml.Reservation `json:"reservations,omitempty"`
	Filters      []string                 `json:"filters,omitempty"`
	NVRAM        StateFiles               `json:"nvram,omitzero"`
	TPM          StateFiles               `json:"tpm,omitzero"`
	ConsoleLog   consolelog.Log           `json:"consoleLog,omitempty"`
}

// End is one of the two hosts.
type End struct {
	Config   string            `json:"config"`
	Identity v1alpha1.Identity `json:"identity"`
}

// Volume is a volume whose record goes along.
type Volume struct {
	Pool string `json:"pool"`
	Name string `json:"name"`
	// Shared means that both hosts see it, so it is neither copied nor deleted.
	Shared bool `json:"shared,omitempty"`
	// Wipe is what its resource says.
	Wipe *bool `json:"wipe,omitempty"`
	// Scratch names the file on the source into which a stopped overlay is flattened.
	Scratch string `json:"scratch,omitempty"`
}

func (v Volume) id() hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: v.Pool, Name: v.Name}
}

// StateFiles is where libvirt keeps a part of the machine's state: the NVRAM file, or the TPM's folder.
type StateFiles struct {
	Path string `json:"path"`
	// Shared means that both hosts see it there.
	Shared bool `json:"shared,omitempty"`
}

// InService says whether the machine is this record's host's to change and start, although the move is not over.
func (r *Record) InService() bool {
	return r.Stage == Returned || r.Stage == Arrived
}

// Home is the config of the host that has the machine, as far as this record tells.
func (r *Record) Home() string {
	if r.Stage == Committed || r.Stage == Arrived {
		return r.To.Config
	}
	return r.From.Config
}

// Phase is what a move with this record and no job is doing.
func (r *Record) Phase() v1alpha1.MovePhase {
	switch r.Stage {
	case Arrived:
		return v1alpha1.MoveCleaning
	case Committing, Committed:
		return v1alpha1.MoveSwitching
	default:
		return v1alpha1.MoveReturning
	}
}

// passage is the mark of this move in the record of a volume.
func (r *Record) passage(stage storage.PassageStage) storage.Passage {
	if stage == storage.Leaving {
		return storage.Passage{Move: r.ID, Stage: stage, Peer: r.To.Config}
	}
	return storage.Passage{Move: r.ID, Stage: stage, Peer: r.From.Config}
}

func keyOf(o owner.Owner) records.Key[Record] {
	return records.Key[Record]{UUID: o.SecretUUID("move"), Of: "the record of the machine's move"}
}

// Read gives a host's record of a Domain's move, or nil.
func Read(ctx context.Context, conn *hypervisor.Conn, o owner.Owner) (*Record, error) {
	record, err := keyOf(o).Read(ctx, conn)
	if record == nil {
		return nil, err
	}
	return &record.State, nil
}

// write waits for the answer even if ctx ends, since a write that was given up could land after the move has been settled.
func (r Record) write(ctx context.Context, conn *hypervisor.Conn, o owner.Owner, stage Stage) error {
	r.Stage = stage
	return keyOf(o).Write(context.WithoutCancel(ctx), conn, owner.NewRecord(o, r))
}
