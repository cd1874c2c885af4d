package storage

import (
	"context"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// Move is where the data of a disk went, when it was moved on the host. A record of its own keeps it, so that it outlives the domain.
type Move = domainxml.Move

// moveState is the stored form of a move.
type moveState struct {
	From string `json:"movedFrom"`
	Move
}

// moveKey derives from the path alone, so that any domain that is given the disk finds its move.
func moveKey(path string) records.Key[moveState] {
	// A disk names an RBD image with a monitor, and its volume without.
	if place, isRBD := strings.CutPrefix(path, "rbd://"); isRBD {
		_, path, _ = strings.Cut(place, "/")
	}
	return records.Key[moveState]{UUID: owner.Owner{Kind: "Disk", Name: path}.SecretUUID("move"), Of: "the move of " + path}
}

// LookUpMove says where the data of the disk at a path or URL is now. It gives nil for one that was not moved.
func LookUpMove(ctx context.Context, conn *hypervisor.Conn, path string) (*Move, error) {
	record, err := moveKey(path).Read(ctx, conn)
	if record == nil {
		return nil, err
	}
	return &record.State.Move, nil
}

// RecordMove records a move that the owner's domain shows.
func RecordMove(ctx context.Context, conn *hypervisor.Conn, by owner.Owner, path string, move Move) error {
	return moveKey(path).Write(ctx, conn, owner.NewRecord(by, moveState{From: path, Move: move}))
}

// ForgetMove removes the record of a move, if there is one. The file that the disk was moved to stays.
func ForgetMove(ctx context.Context, conn *hypervisor.Conn, path string) error {
	return moveKey(path).Remove(ctx, conn)
}

// ForgetMoveOfDeleted removes the record of a move from a file that is gone and is no Volume's.
// A Volume takes that record with it, unless it went before its domain had noted the move.
func (v View) ForgetMoveOfDeleted(ctx context.Context, file string) error {
	if !canPeek(file) {
		return nil
	}
	pools, unknown, err := v.pools(ctx)
	if err != nil || len(unknown) > 0 {
		return err
	}
	if id, inPool := idAt(pools, file); inPool {
		unlock, err := v.Lock(ctx, nil, []hypervisor.VolumeID{id})
		if err != nil {
			return err
		}
		defer unlock()
		if r, err := v.Record(ctx, id); r != nil || err != nil {
			return err
		}
	}
	if found, err := v.readPath(ctx, pools, file); found != nil || err != nil {
		return ignoreRefusal(err)
	}
	return ForgetMove(ctx, v.Conn, file)
}
