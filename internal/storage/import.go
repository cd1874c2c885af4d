package storage

import (
	"context"
	"errors"
	"io"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Import streams an image into a new volume, and converts it if the volume has another format.
// Needed is the room that an earlier attempt found it to take at least, or 0.
func (m *Maker) Import(ctx context.Context, content *image.Image, needed uint64) error {
	m.View = m.now()
	content.Limit(int64(storagexml.Capacity(m.spec)))
	needed = max(needed, uint64(content.LeastRoom()))
	described := storagexml.Content{Format: content.Format, Size: uint64(content.Size())}
	switch {
	case !storagexml.Converts(m.spec, m.place, described):
		return m.importAsItIs(ctx, content, described, needed)
	case content.Verbatim:
		return image.Unusable("the image is %s, and this volume has another format: drop verbatim to convert it", content.Format)
	default:
		return m.importConverted(ctx, content, described, needed)
	}
}

func (m *Maker) importAsItIs(ctx context.Context, content *image.Image, described storagexml.Content, needed uint64) error {
	creation, err := storagexml.Import(m.spec, m.place, described)
	if err != nil {
		return image.Unusable("%v", err)
	}
	source := &counted{Reader: content}
	return m.stream(ctx, creation, source, needed, func(ctx context.Context) (uint64, error) {
		if content.Format != image.FormatQcow2 {
			return source.length, nil
		}
		return source.length, m.checkQcow2(ctx, source.length)
	})
}

// stream makes a volume of exactly these bytes. Once they are there, verify checks them and gives their number.
func (m *Maker) stream(ctx context.Context, creation storagexml.Creation, content io.Reader, needed uint64, verify func(context.Context) (uint64, error)) (err error) {
	upload, isFile := hypervisor.Upload{Content: content, Sparse: creation.Sparse}, m.backend.Kind == storagexml.File
	if isFile {
		var release func()
		if upload.Limit, release, err = m.reserve(ctx, m.id.Pool, needed); err != nil {
			return err
		}
		defer release()
	}
	return m.make(ctx, steps{
		Creation: creation, create: m.createFrom(creation.XML), slow: true, watermarked: isFile,
		fill: func(ctx context.Context, made *RecordState) error {
			if err := m.upload(ctx, upload, made); err != nil {
				return overLimit(err, m.id.Pool, upload.Limit)
			}
			length, err := verify(ctx)
			if err != nil {
				return err
			}
			return m.finish(ctx, made.Format, length)
		},
	})
}

// overLimit turns the error of an upload that was stopped at a pool's room into a NoRoomError.
func overLimit(err error, pool string, room uint64) error {
	if errors.Is(err, hypervisor.ErrOverLimit) {
		return &NoRoomError{Pool: pool, Needed: room + 1, Room: room}
	}
	return err
}

// upload sends the content, and replaces the watermark last.
func (m *Maker) upload(ctx context.Context, upload hypervisor.Upload, made *RecordState) (err error) {
	var covered []byte
	if made.Watermarked {
		if upload.Content, covered, err = watermarked(upload.Content); err != nil {
			return err
		}
	}
	if err := m.Conn.UploadVolume(ctx, m.id, upload); err != nil || !made.Watermarked {
		return err
	}
	if covered != nil {
		if found, err := m.readWatermark(ctx, m.id); err != nil {
			return err
		} else if string(found) != watermark {
			return errReplaced
		}
	}
	made.Watermarked = false
	if err := m.WriteRecord(ctx, *made); err != nil || covered == nil {
		return err
	}
	return m.overwrite(ctx, m.id, watermarkOffset, covered)
}

// checkQcow2 refuses an uploaded qcow2 file that was already truncated on its server.
func (m *Maker) checkQcow2(ctx context.Context, length uint64) error {
	return m.dedicated(ctx, func(conn *hypervisor.Conn) error {
		cut, err := qcow2Cut(func(offset, length uint64) ([]byte, error) { return conn.ReadVolume(ctx, m.id, offset, length) }, length)
		if cut != nil {
			return image.Unusable("the qcow2 image is truncated or damaged: %v; check the file on the server", cut)
		}
		return err
	})
}

// counted counts the bytes of an import, and marks the errors of its source.
type counted struct {
	io.Reader
	length uint64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.length += uint64(n)
	ImportedBytes.Add(float64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		return n, &SourceError{err}
	}
	return n, err
}
