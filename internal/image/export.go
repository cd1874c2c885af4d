package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/url"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
)

// Destination is where one snapshot is exported. Its files are marked with the snapshot's ID, and no other file is ever replaced or deleted.
type Destination struct {
	Access Access
	// URL is s3://BUCKET/FOLDER or oci://REGISTRY/REPOSITORY.
	URL string
	// Name tells the snapshot from the others at that URL.
	Name string
	// Credentials has the keys of the user's Secret.
	Credentials map[string][]byte
	// Arch is the host's architecture, as libvirt spells it.
	Arch string
}

// File is one disk of an export, in qcow2.
type File struct {
	Name   string
	Length int64
	Open   func(context.Context) io.ReadCloser
}

// Sent says where an exported file is, as a Source takes it.
type Sent struct {
	URL, Checksum string
}

var (
	// ErrTaken says that a destination holds a file that is not this snapshot's.
	ErrTaken = errors.New("another export has that name")
	// ErrMissing says that a destination lacks a file of the export, or has it in another length.
	ErrMissing = errors.New("the export is not all there")
	// ErrKept says that a destination lets nobody delete.
	ErrKept = errors.New("the registry does not allow deletions")
)

// store is a kind of destination.
type store interface {
	// find says whose the file is. The ID is empty for a file without one.
	find(ctx context.Context, f File) (id string, found, whole bool, err error)
	// stage sends a file so that nobody can read it yet. Its commit makes it visible, and gives its URL.
	stage(ctx context.Context, id string, f File, content io.Reader) (commit func(context.Context) (string, error), err error)
	// seal marks the export as complete. isSealed says whether it is, and fails with ErrTaken for another's mark.
	seal(ctx context.Context, id string, files []File, sent []Sent) error
	isSealed(ctx context.Context, id string) (bool, error)
	// dropStaged frees what was staged and not committed.
	dropStaged(ctx context.Context, f File) error
	unseal(ctx context.Context) error
	remove(ctx context.Context, f File) error
}

// with does some work on the store. It ends the work once nothing has moved for long, and takes the secrets out of its error.
func (d Destination) with(ctx context.Context, work func(ctx context.Context, s store, dog *watchdog) error) error {
	address, err := url.Parse(d.URL)
	if err != nil {
		return Unusable("export.url is not a URL")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := cmp.Or(d.Access.Patience, defaultPatience)
	dog := &watchdog{patience, time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing was sent or answered for %s", patience)) })}
	defer dog.rest()
	s, err := d.open(address)
	if err == nil {
		err = work(ctx, s, dog)
	}
	if denied, ok := errors.AsType[*netguard.DeniedError](err); ok {
		return Unusable("%v: export to another address", denied)
	}
	if err == nil || errors.Is(err, ErrTaken) || errors.Is(err, ErrMissing) || errors.Is(err, ErrKept) {
		return err
	}
	return hider(address, d.Credentials)(explain(ctx, registryError(s3Error(err))))
}

func (d Destination) open(address *url.URL) (store, error) {
	transport, err := newTransport(d.Access, d.Credentials)
	if err != nil {
		return nil, err
	}
	if address.Scheme == "s3" {
		return newBucket(transport, d, address)
	}
	return newRepository(transport, d, address)
}

// Send exports the files. None can be read before all have arrived. It keeps no more than a few buffers in memory.
func (d Destination) Send(ctx context.Context, id string, files []File) (sent []Sent, err error) {
	err = d.with(ctx, func(ctx context.Context, s store, dog *watchdog) error {
		if _, err := survey(ctx, s, id, files); err != nil {
			return err
		}
		var commits []func(context.Context) (string, error)
		for _, f := range files {
			if err := s.dropStaged(ctx, f); err != nil {
				return err
			}
			content := &outgoing{File: f, source: f.Open(ctx), sum: sha256.New(), dog: dog}
			commit, err := s.stage(ctx, id, f, content)
			if err == nil {
				err = content.checkEnd()
			}
			if _ = content.source.Close(); err != nil {
				return fmt.Errorf("send disk %q: %w", f.Name, err)
			}
			commits, sent = append(commits, commit), append(sent, Sent{Checksum: "sha256:" + hex.EncodeToString(content.sum.Sum(nil))})
		}
		// The transfer took long, and somebody else may have been faster.
		if _, err := survey(ctx, s, id, files); err != nil {
			return err
		}
		for i, commit := range commits {
			dog.watch()
			if sent[i].URL, err = commit(ctx); err != nil {
				return err
			}
		}
		return s.seal(ctx, id, files, sent)
	})
	if err != nil && !errors.Is(err, ErrTaken) {
		const patience = 10 * time.Second
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		// What stays is dropped by the next attempt, or with the snapshot.
		_ = d.with(brief, func(ctx context.Context, s store, _ *watchdog) error { return dropAllStaged(ctx, s, files) })
	}
	return sent, err
}

func dropAllStaged(ctx context.Context, s store, files []File) error {
	for _, f := range files {
		if err := s.dropStaged(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

// survey says whether all the files are there. It fails if the destination is another export's.
func survey(ctx context.Context, s store, id string, files []File) (complete bool, err error) {
	complete = true
	for _, f := range files {
		theirs, found, whole, err := s.find(ctx, f)
		if err != nil {
			return false, err
		}
		if found && theirs != id {
			return false, ErrTaken
		}
		complete = complete && found && whole
	}
	sealed, err := s.isSealed(ctx, id)
	return complete && sealed, err
}

// Check fails with ErrMissing unless the export is all there. It reads no content.
func (d Destination) Check(ctx context.Context, id string, files []File) error {
	return d.with(ctx, func(ctx context.Context, s store, _ *watchdog) error {
		complete, err := survey(ctx, s, id, files)
		if err == nil && !complete {
			return ErrMissing
		}
		return err
	})
}

// Remove deletes the export, finished or not. It leaves another's alone.
func (d Destination) Remove(ctx context.Context, id string, files []File) error {
	return d.with(ctx, func(ctx context.Context, s store, _ *watchdog) error {
		if _, err := survey(ctx, s, id, files); errors.Is(err, ErrTaken) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.unseal(ctx); err != nil {
			return err
		}
		for _, f := range files {
			if err := s.remove(ctx, f); err != nil {
				return err
			}
		}
		return dropAllStaged(ctx, s, files)
	})
}

// outgoing digests a file as it is sent, and ends at its length.
type outgoing struct {
	File
	source io.ReadCloser
	sum    hash.Hash
	dog    *watchdog
	read   int64
}

func (o *outgoing) Read(p []byte) (int, error) {
	if o.read == o.Length {
		return 0, io.EOF
	}
	n, err := o.source.Read(p[:min(int64(len(p)), o.Length-o.read)])
	o.dog.watch()
	o.sum.Write(p[:n])
	if o.read += int64(n); errors.Is(err, io.EOF) && o.read < o.Length {
		return n, fmt.Errorf("the copy on the host ends after %d of its %d bytes", o.read, o.Length)
	}
	return n, err
}

// checkEnd fails unless all was sent, and the host says that there is no more.
func (o *outgoing) checkEnd() error {
	more, err := io.CopyN(io.Discard, o.source, 1)
	if more > 0 || o.read != o.Length {
		return fmt.Errorf("the copy on the host no longer has %d bytes, so it was changed", o.Length)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
