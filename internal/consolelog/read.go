package consolelog

import (
	"context"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// maxPrinted is how much of a log is downloaded. It is more than MaxText, since control sequences are left out.
const maxPrinted = 2 * MaxText

// stamp changes whenever a file does.
type stamp struct {
	length   uint64
	modified string
}

// stampOf takes a file's length on disk. Its capacity could be what a guest wrote into a header.
func (h *Host) stampOf(ctx context.Context, id hypervisor.VolumeID) (s stamp, err error) {
	volume, err := h.conn.Volume(ctx, id)
	if err != nil {
		return s, err
	}
	// libvirt leaves out a length of 0.
	if volume.Physical != nil {
		s.length = volume.Physical.Value
	}
	if volume.Target != nil && volume.Target.Timestamps != nil {
		s.modified = volume.Target.Timestamps.Mtime
	}
	return s, nil
}

// read gives the end of a log as text. Just after a rotation, most of that is in the previous file.
func (h *Host) read(ctx context.Context, log Log) ([]byte, error) {
	var printed []byte
	for _, file := range []string{currentFile, previousFile} {
		s, err := h.stampOf(ctx, log.volume(file))
		if err != nil && (file == currentFile || !hypervisor.IsRefused(err)) {
			return nil, err
		}
		length := min(s.length, uint64(maxPrinted-len(printed)))
		part, err := h.conn.ReadVolume(ctx, log.volume(file), s.length-length, length)
		if err != nil {
			return nil, err
		}
		printed = slices.Concat(part, printed)
	}
	return Text(printed), nil
}
