package snapshot

import (
	"context"
	"io"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

// Export streams a complete snapshot's copies to a store, and records where they are.
func (s Snapshot) Export(ctx context.Context, state State, to image.Destination) error {
	if state.Export != "" && state.Export != to.URL && !state.IsExportedTo(state.Export) {
		// This clears away what an export to an earlier URL had begun. The credentials may no longer reach there.
		earlier := to
		earlier.URL = state.Export
		_ = earlier.Remove(ctx, state.ID, s.Files(state))
	}
	state.Export, state.Disks = to.URL, slices.Clone(state.Disks)
	for i := range state.Disks {
		state.Disks[i].URL, state.Disks[i].Checksum = "", ""
	}
	if err := s.write(ctx, state); err != nil {
		return err
	}
	sent, err := to.Send(ctx, state.ID, s.Files(state))
	if err != nil {
		return err
	}
	for i, file := range sent {
		state.Disks[i].URL, state.Disks[i].Checksum = file.URL, file.Checksum
	}
	return s.write(ctx, state)
}

// Files are the copies, as an export takes them.
func (s Snapshot) Files(state State) []image.File {
	files := make([]image.File, len(state.Disks))
	for i, disk := range state.Disks {
		files[i] = image.File{
			Name: disk.Name, Length: int64(disk.Length),
			Open: func(ctx context.Context) io.ReadCloser { return s.Conn.DownloadVolume(ctx, disk.ID(), 0, 0) },
		}
	}
	return files
}
