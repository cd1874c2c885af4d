package image

import (
	"errors"
	"io"
	"slices"
)

// maxHead bounds how much of a stream's start is kept for inspection. Only a vhdx needs more than HeaderSize.
const maxHead = 16 << 20

// head is a stream whose start can be read at any offset, until the stream itself is read.
type head struct {
	kept []byte
	rest io.Reader
	// err is how the rest ended, if it did while the start was filled.
	err error
}

// fill keeps that many bytes, or all of a shorter stream.
func (h *head) fill(length int) error {
	h.kept = slices.Grow(h.kept, max(length-len(h.kept), 0))
	for len(h.kept) < length && h.err == nil {
		var n int
		n, h.err = h.rest.Read(h.kept[len(h.kept):length])
		h.kept = h.kept[:len(h.kept)+n]
	}
	if errors.Is(h.err, io.EOF) {
		return nil
	}
	return h.err
}

// start gives the first HeaderSize bytes of those that are kept. A change to them changes the stream.
func (h *head) start() []byte {
	return h.kept[:min(len(h.kept), HeaderSize)]
}

func (h *head) ReadAt(p []byte, offset int64) (int, error) {
	if offset > maxHead-int64(len(p)) {
		return 0, Unusable("the image's description lies past its first %d MiB: %s", maxHead>>20, convertByHand)
	}
	// Whole steps, so that a parser's small reads do not each copy all that is kept.
	if err := h.fill((int(offset) + len(p) + HeaderSize - 1) / HeaderSize * HeaderSize); err != nil {
		return 0, err
	}
	n := copy(p, h.kept[min(int(offset), len(h.kept)):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (h *head) Read(p []byte) (int, error) {
	if len(h.kept) > 0 {
		n := copy(p, h.kept)
		if h.kept = h.kept[n:]; len(h.kept) == 0 {
			h.kept = nil
		}
		return n, nil
	}
	if h.err != nil {
		return 0, h.err
	}
	return h.rest.Read(p)
}
