// Package records is the store of the records that have no place in their object's XML, such as those of pools and volumes.
// Each is the description of a libvirt secret that has no value.
package records

import (
	"context"
	"errors"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/parsed"
)

// Key names one record, whose state has the type S.
type Key[S any] struct {
	UUID string
	// Of names the record's subject in messages, such as `pool "images"`.
	Of string
	// Parsed may be set for records that are read often. The results are then shared, and must not be changed.
	Parsed *parsed.Cache[string, *owner.Record[S]]
}

// Read gives nil if the host has no such record.
func (k Key[S]) Read(ctx context.Context, conn *hypervisor.Conn) (record *owner.Record[S], err error) {
	text, err := conn.ReadRecord(ctx, k.UUID)
	if err != nil {
		return nil, err
	}
	if k.Parsed != nil {
		record, err = k.Parsed.Of(k.UUID, text, owner.Decode[S])
	} else {
		record, err = owner.Decode[S](text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, libvirt secret %s: %w", k.Of, k.UUID, err)
	}
	return record, nil
}

// ReadIfReadable is Read for somebody else's record. It gives nil for a damaged one, which its own resource reports.
func (k Key[S]) ReadIfReadable(ctx context.Context, conn *hypervisor.Conn) (*owner.Record[S], error) {
	record, err := k.Read(ctx, conn)
	if errors.Is(err, owner.ErrUnreadable) {
		return nil, nil
	}
	return record, err
}

// Write replaces the record.
func (k Key[S]) Write(ctx context.Context, conn *hypervisor.Conn, record *owner.Record[S]) error {
	text, err := record.Encode()
	if err != nil {
		return err
	}
	return conn.WriteRecord(ctx, k.UUID, text)
}

// Remove removes the record, if there is one.
func (k Key[S]) Remove(ctx context.Context, conn *hypervisor.Conn) error {
	return conn.RemoveRecord(ctx, k.UUID)
}

// OfPool is the key of a pool's record. S may have only the fields that the reader needs.
func OfPool[S any](pool string) Key[S] {
	return Key[S]{UUID: owner.PoolRecordUUID(pool), Of: fmt.Sprintf("pool %q", pool)}
}

// OfVolume is the key of a volume's record.
func OfVolume[S any](id hypervisor.VolumeID) Key[S] {
	return Key[S]{UUID: owner.VolumeRecordUUID(id.Pool, id.Name), Of: "volume " + id.String()}
}

// Each visits the host's readable records of every kind, except those whose UUID skip is true of. A nil skip leaves none out.
func Each[S any](ctx context.Context, conn *hypervisor.Conn, skip func(uuid string) bool, visit func(uuid string, record *owner.Record[S]) error) error {
	uuids, err := conn.ListRecords(ctx)
	if err != nil {
		return err
	}
	for _, uuid := range uuids {
		if skip != nil && skip(uuid) {
			continue
		}
		record, err := Key[S]{UUID: uuid}.ReadIfReadable(ctx, conn)
		if record != nil {
			err = visit(uuid, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
