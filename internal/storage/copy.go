package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Copy is the work of a CopyJob: it streams the owner's replica with that content from the sender into the volume of the same name.
func (j *Job) Copy(ctx context.Context, m *Maker, sender *Host, contentID string) error {
	m.View, m.contentID = m.now(), contentID
	needed, err := m.checkRoomAfter(ctx, j.Earlier)
	if err != nil {
		return err
	}
	original, err := m.readReplica(ctx, sender)
	if err != nil {
		return OfSender(err)
	}
	creation, length, err := storagexml.Copy(m.spec, m.place, original)
	if err != nil {
		return invalid(err)
	}
	if m.backend.Kind != storagexml.File {
		if err := m.checkFree(ctx, m.id.Pool, length); err != nil {
			return err
		}
	} else if original.Kind == storagexml.File {
		needed = max(needed, min(original.Allocation, length))
	}

	download := sender.Conn.DownloadVolume(ctx, m.id, 0, 0)
	defer download.Close()
	content := &received{Reader: download}
	j.progress.Store(new(func() (int64, int64) { return content.length.Load(), int64(length) }))
	return m.stream(ctx, creation, content, needed, func(ctx context.Context) (uint64, error) {
		after, err := m.readReplica(ctx, sender)
		if err != nil {
			return 0, OfSender(err)
		}
		if original.Kind == storagexml.File && versionOf(after) != versionOf(original) {
			return 0, errors.New("the file was changed there while it was copied")
		}
		if got := uint64(content.length.Load()); got != length {
			return 0, fmt.Errorf("it sent %d of %d bytes", got, length)
		}
		return length, nil
	})
}

// readReplica reads the volume on another host, and fails unless it is the owner's, complete, and has the content that is to be copied.
func (m *Maker) readReplica(ctx context.Context, sender *Host) (storagexml.Facts, error) {
	there := m.now()
	there.Host = sender
	vol, err := there.Usable(ctx, "there", m.id, "")
	switch {
	case err != nil:
		return storagexml.Facts{}, err
	case vol.State != Complete || vol.Record.Owner != m.Owner || vol.ContentID() != m.contentID:
		return storagexml.Facts{}, errors.New("the volume there is no longer the same")
	}
	return *vol.Facts, there.CheckReplicable(ctx, vol, false)
}

// OfSender keeps only the text of the other host's error, so that this host does not seem to be down or without its pool.
func OfSender(err error) error {
	return errors.New(err.Error())
}

// received counts the bytes of a copy, which a reconcile reads meanwhile.
type received struct {
	io.Reader
	length atomic.Int64
}

func (r *received) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.length.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		return n, OfSender(err)
	}
	return n, err
}
