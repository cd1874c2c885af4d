package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/digitalocean/go-libvirt"
)

// Upload is content for a volume.
type Upload struct {
	Content io.Reader
	Offset  uint64
	// Sparse sends runs of zeros as holes. libvirt writes them out to a device. In a file it skips them,
	// which is only right if the file holds nothing past its first 256 KiB.
	Sparse bool
	// Limit bounds the bytes that are sent, without the holes. Zero is no bound.
	Limit uint64
}

// ErrOverLimit ends an upload that has more data than its Limit.
var ErrOverLimit = errors.New("the upload is over its limit")

// UploadVolume streams content into a volume over a connection of its own, which ends with ctx.
// A file should start empty, so that a short write shows. After an error the volume holds some part of the content.
//
// It is one stream, with holes, since libvirt reads the whole pool again after each.
func (c *Conn) UploadVolume(ctx context.Context, id VolumeID, upload Upload) error {
	own, err := c.Dedicated(ctx)
	if err != nil {
		return err
	}
	defer own.Close()
	var flags libvirt.StorageVolUploadFlags
	if upload.Sparse {
		flags = libvirt.StorageVolUploadSparseStream
	}
	s := &sender{stream: newStream(procedureVolumeUpload, own.writer.wire, io.Discard), Upload: upload}
	err = own.transfer(ctx, s.stream, poolCall{pool: id.Pool, name: "StorageVolUpload", mutating: true},
		func(l *libvirt.Libvirt) error { return l.StorageVolUpload(id.handle(), nil, upload.Offset, 0, flags) }, s.sendAll)
	if content, ok := errors.AsType[contentError](err); ok {
		return content.error
	}
	if IsRefused(err) {
		// libvirt often loses the cause of a failed write.
		return fmt.Errorf("%w; check that pool %q has space left", err, id.Pool)
	}
	if err != nil {
		return err
	}
	return c.checkLength(ctx, id, upload.Offset+s.length)
}

// checkLength fails if a volume is shorter than what was sent. libvirt reports success when a write fails after the last packet has arrived,
// as on a full disk. It writes in order and stops at the first failure, so a file that began empty and has its full length is complete.
func (c *Conn) checkLength(ctx context.Context, id VolumeID, length uint64) error {
	volume, err := c.Volume(ctx, id)
	if err != nil {
		return err
	}
	// libvirt leaves the length out if it is 0, and for some devices.
	var stored uint64
	if volume.Physical != nil {
		stored = volume.Physical.Value
	} else if volume.Type != "file" && volume.Capacity != nil {
		stored = volume.Capacity.Value
	}
	if stored < length {
		return fmt.Errorf("the host stored only %d of %d bytes; check that pool %q has space left", stored, length, id.Pool)
	}
	return nil
}

// DownloadVolume reads part of a volume, or with length 0 all that follows the offset. Its holes travel as such, and read as zeros.
// It takes a connection of its own, unless c is dedicated; c then serves one download at a time, and ends if that fails or is closed early.
func (c *Conn) DownloadVolume(ctx context.Context, id VolumeID, offset, length uint64) io.ReadCloser {
	content, sink := io.Pipe()
	go func() { _ = sink.CloseWithError(c.download(ctx, id, offset, length, sink)) }()
	return content
}

func (c *Conn) download(ctx context.Context, id VolumeID, offset, length uint64, sink io.Writer) (err error) {
	if c.timeout != 0 {
		if c, err = c.Dedicated(ctx); err != nil {
			return err
		}
		defer c.Close()
	}
	s := newStream(procedureVolumeDownload, c.writer.wire, sink)
	return c.transfer(ctx, s, poolCall{pool: id.Pool, name: "StorageVolDownload"},
		func(l *libvirt.Libvirt) error {
			return l.StorageVolDownload(id.handle(), nil, offset, length, libvirt.StorageVolDownloadSparseStream)
		},
		func() error { return s.await(c.life) })
}

// ReadVolume downloads a small part of a volume, all of it or nothing.
func (c *Conn) ReadVolume(ctx context.Context, id VolumeID, offset, length uint64) ([]byte, error) {
	if length == 0 {
		return nil, nil
	}
	content := c.DownloadVolume(ctx, id, offset, length)
	defer content.Close()
	// One more byte is asked for, so that the stream's end is read too.
	part := make([]byte, length+1)
	n, err := fill(content, part)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case uint64(n) != length:
		return nil, fmt.Errorf("got %d of the %d bytes at offset %d of volume %s", n, length, offset, id)
	}
	return part[:n], nil
}
