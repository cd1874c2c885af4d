package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
	"sync/atomic"
	"time"
)

// servedReader counts, digests and times the bytes as they are served.
type servedReader struct {
	body     body
	digest   *digest
	dog      *watchdog
	pace     pace
	explain  func(error) error
	received atomic.Int64
	err      error
}

func (r *servedReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	asked := time.Now()
	r.dog.watch()
	n, err := r.body.Read(p)
	r.dog.rest()
	if err == nil {
		err = r.pace.add(n, time.Since(asked))
	}
	r.digest.add(p[:n])
	received := r.received.Add(int64(n))
	if r.err = err; err != nil && !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("the download broke off after %d bytes: %w", received, r.explain(err))
	}
	return n, r.err
}

// digest checks a checksum. A nil digest accepts anything.
type digest struct {
	algorithm string
	want      []byte
	hash      hash.Hash
}

func parseChecksum(checksum string) (*digest, error) {
	if checksum == "" {
		return nil, nil
	}
	algorithm, text, _ := strings.Cut(checksum, ":")
	want, err := hex.DecodeString(text)
	newHash, known := map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New}[algorithm]
	if err != nil || !known || len(want) != newHash().Size() {
		return nil, Unusable("write source.checksum as sha256: and 64 hex digits, or sha512: and 128")
	}
	return &digest{algorithm: algorithm, want: want, hash: newHash()}, nil
}

func (d *digest) add(p []byte) {
	if d != nil {
		d.hash.Write(p)
	}
}

func (d *digest) verify() error {
	if d == nil {
		return nil
	}
	if got := d.hash.Sum(nil); !bytes.Equal(got, d.want) {
		return Unusable("the checksum of what was served is %s:%x, not the declared %s:%x: correct source.url, or create a new Volume with the right checksum",
			d.algorithm, got, d.algorithm, d.want)
	}
	return nil
}

// watchdog ends a transfer whose server has gone silent. It rests while the reader is busy, so a slow host is no fault.
type watchdog struct {
	patience time.Duration
	timer    *time.Timer
}

func newWatchdog(patience time.Duration, cancel context.CancelCauseFunc) *watchdog {
	return &watchdog{patience, time.AfterFunc(patience, func() { cancel(fmt.Errorf("the server sent nothing for %s", patience)) })}
}

func (w *watchdog) watch() { w.timer.Reset(w.patience) }

func (w *watchdog) rest() { w.timer.Stop() }

// pace ends a transfer whose server is never silent but too slow ever to finish, since it holds one of its host's few places.
// Only the time spent waiting for the server counts.
type pace struct {
	period, waited time.Duration
	received       int
}

func (p *pace) add(n int, waited time.Duration) error {
	p.received += n
	if p.waited += waited; p.received >= minPerPatience {
		p.received, p.waited = 0, 0
	}
	if p.waited >= p.period {
		return fmt.Errorf("the server sent less than %dMi in %s, which is too slow: check the server and the link to it, or use a mirror", minPerPatience>>20, p.period)
	}
	return nil
}
