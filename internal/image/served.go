package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"sync/atomic"
	"time"
)

// body is a file as served.
type body struct {
	io.Reader
	io.Closer
	// length is -1 if unknown.
	length int64
}

func fetch(ctx context.Context, access Access, source Source, address *url.URL) (body, error) {
	if f := source.File; f != nil {
		content := f.Open(ctx)
		return body{Reader: content, Closer: content, length: f.Length}, nil
	}
	switch address.Scheme {
	case "http", "https":
		return fetchHTTP(ctx, access, source, address)
	case "oci":
		return fetchOCI(ctx, access, source, address)
	case "s3":
		return fetchS3(ctx, access, source, address)
	case "file":
		return fetchFile(access.Dir, address)
	default:
		return body{}, Unusable("source.url must start with http://, https://, s3://, oci:// or file:///")
	}
}

// servedReader counts, digests and times the bytes as they are served.
type servedReader struct {
	body     body
	digest   *digest
	dog      *watchdog
	pace     pace
	ctx      context.Context
	cancel   context.CancelCauseFunc
	received atomic.Int64
	err      error
}

// openServed starts to fetch a file. The caller closes it.
func openServed(ctx context.Context, access Access, source Source, address *url.URL) (_ *servedReader, err error) {
	patience := cmp.Or(access.Patience, defaultPatience)
	r := &servedReader{pace: pace{period: patience}}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.dog = newWatchdog(patience, r.cancel)
	defer r.dog.rest()
	if r.body, err = fetch(r.ctx, access, source, address); err != nil {
		defer r.cancel(nil)
		return nil, explain(r.ctx, err)
	}
	return r, nil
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
		// Reading a local file does not end with the context by itself.
		err = cmp.Or(r.ctx.Err(), r.pace.add(n, time.Since(asked)))
	}
	r.digest.add(p[:n])
	received := r.received.Add(int64(n))
	if r.err = err; err != nil && !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("the download broke off after %d bytes: %w", received, explain(r.ctx, err))
	}
	return n, r.err
}

// verify reads what is left, such as a signature after a compressed stream, and checks the checksum, which covers that too.
func (r *servedReader) verify() error {
	if _, err := io.Copy(io.Discard, io.LimitReader(r, MaxSize)); err != nil {
		return err
	}
	return r.digest.verify()
}

func (r *servedReader) close() {
	r.cancel(nil)
	_ = r.body.Close()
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
