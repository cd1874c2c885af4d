package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// An unfinished file shows in two ways beside its record, which only its own host has and which says nothing of the bytes.
//
// The flag is an empty file beside it. It tells other hosts, and other pools on the folder, that the file is not complete.
//
// The watermark stands in the place of a few bytes of an import until the rest has arrived. It tells what a cut import left,
// which is thrown away, from a file that an administrator has put there since, which is not.
const (
	watermark = "libvirt.m.crossplane.io: this import is not complete\n"
	// watermarkOffset is past what libvirt reads to tell a file's format.
	watermarkOffset = 4096
	watermarkEnd    = watermarkOffset + len(watermark)
)

func flagOf(id hypervisor.VolumeID) hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: id.Pool, Name: "." + id.Name + ".importing"}
}

func removeFlagCommand(id hypervisor.VolumeID) string {
	return fmt.Sprintf("virsh vol-delete --pool %s %s", id.Pool, flagOf(id).Name)
}

func (v View) isFlagged(ctx context.Context, id hypervisor.VolumeID) (bool, error) {
	flag, err := v.Conn.Volume(ctx, flagOf(id))
	return err == nil && storagexml.Read(flag, storagexml.Raw).Length == 0, ignoreRefusal(err)
}

func (v View) removeFlag(ctx context.Context, id hypervisor.VolumeID) error {
	if flagged, err := v.isFlagged(ctx, id); !flagged {
		return err
	}
	return v.Conn.DeleteVolume(ctx, flagOf(id))
}

// watermarked gives the content with the watermark in it, and the bytes that this covers. Content too short to hold it covers none.
func watermarked(content io.Reader) (marked io.Reader, covered []byte, err error) {
	head, err := io.ReadAll(io.LimitReader(content, int64(watermarkEnd)))
	if err != nil || len(head) < watermarkEnd {
		return bytes.NewReader(head), nil, err
	}
	covered = bytes.Clone(head[watermarkOffset:])
	copy(head[watermarkOffset:], watermark)
	return io.MultiReader(bytes.NewReader(head), content), covered, nil
}

func (v View) readWatermark(ctx context.Context, id hypervisor.VolumeID) ([]byte, error) {
	return v.Conn.ReadVolume(ctx, id, watermarkOffset, uint64(len(watermark)))
}

var errReplaced = errors.New("somebody has replaced the file meanwhile")

// overwrite replaces a few bytes of a volume. It reads them again, since libvirt does not report a write that fails at the end.
func (v View) overwrite(ctx context.Context, id hypervisor.VolumeID, offset uint64, content []byte) error {
	if err := v.Conn.UploadVolume(ctx, id, hypervisor.Upload{Content: bytes.NewReader(content), Offset: offset}); err != nil {
		return err
	}
	found, err := v.Conn.ReadVolume(ctx, id, offset, uint64(len(content)))
	if err == nil && !bytes.Equal(found, content) {
		return fmt.Errorf("the host did not store the last bytes; check that pool %q has space left", id.Pool)
	}
	return err
}

// LookInside tells whether a Partial volume is still the import that the provider began. If not, it is Foreign.
// It reads the file, so only the volume's own resource asks, before it throws the file away.
func (v View) LookInside(ctx context.Context, vol Volume) (Volume, error) {
	if vol.State != Partial || vol.Record == nil || vol.Facts == nil {
		return vol, nil
	}
	if staging := vol.Record.State.Staging; staging.Name != "" && !staging.Converting {
		// The provider has not made the volume yet.
		vol.State = stateOf(vol.phase(), present)
		return vol, nil
	}
	if !vol.Record.State.Watermarked || vol.Facts.Length < uint64(watermarkEnd) {
		return vol, nil
	}
	found, err := v.readWatermark(ctx, vol.ID)
	if err == nil && string(found) != watermark {
		vol.State = stateOf(vol.phase(), present)
	}
	return vol, err
}

// Disown removes the record, the staging files and the flag of an import that was given up, and leaves whatever has the volume's name.
func (v View) Disown(ctx context.Context, id hypervisor.VolumeID) error {
	r, err := v.Record(ctx, id)
	if err != nil {
		return err
	}
	if err := v.removeStagingOf(ctx, r); err != nil {
		return err
	}
	if err := v.removeFlag(ctx, id); err != nil {
		return err
	}
	return v.removeRecord(ctx, id)
}

func (v View) dedicated(ctx context.Context, work func(*hypervisor.Conn) error) error {
	conn, err := v.Conn.Dedicated(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(conn)
}
