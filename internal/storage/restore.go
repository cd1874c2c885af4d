package storage

import (
	"context"
	"io"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// On is the same owner's view of another host, for background work.
func (v View) On(host *Host) View {
	there := v.detached()
	there.Host = host
	return there
}

// Restore fills a volume from a snapshot's copy. libvirt clones one on the same host where it can, and any other is imported as an image is.
func (j *Job) Restore(ctx context.Context, m *Maker, from *Host, original Volume) error {
	if from.Conn.Key() == m.Conn.Key() && m.backend.Clones == storagexml.AnyLocalPool {
		return m.Clone(ctx, original)
	}
	return j.Fetch(ctx, m, image.Access{}, image.Source{File: &image.File{
		Length: int64(original.Facts.Length),
		Open:   func(ctx context.Context) io.ReadCloser { return from.Conn.DownloadVolume(ctx, original.ID, 0, 0) },
	}})
}
