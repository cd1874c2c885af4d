// Package image streams a disk image from where it is served: it fetches, verifies, decompresses and inspects it,
// and keeps no more than a buffer of it.
package image

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
)

const (
	// MaxSize bounds an image after decompression.
	MaxSize = 2 << 40
	// defaultPatience is how long a server may send nothing.
	defaultPatience = 2 * time.Minute
	// minPerPatience is the least that a server must send in that time.
	minPerPatience = 2 << 20
	bufferSize     = 64 << 10
)

// Source says where an image is and how to get it.
type Source struct {
	URL string
	// Checksum is "sha256:HEX", "sha512:HEX" or empty.
	Checksum string
	// Credentials has the keys of the user's Secret.
	Credentials map[string][]byte
	// Arch is the host's architecture, as libvirt spells it. It picks one image of an OCI index.
	Arch string
}

// Access is what the provider's operator lets an import reach.
type Access struct {
	Guard netguard.Guard
	// Dir holds the file:// images. There are none if it is empty.
	Dir string
	// Proxy picks the proxy for a URL, or none. It may be nil.
	Proxy func(*url.URL) (*url.URL, error)
	// Patience is how long a server may take to send 2Mi. It defaults to two minutes.
	Patience time.Duration
}

// UnusableError is a fault of the image or of its description, which trying again at once will not cure.
type UnusableError struct {
	Reason string
}

func (e *UnusableError) Error() string {
	return e.Reason
}

// IsUnusable says whether err is an UnusableError.
func IsUnusable(err error) bool {
	_, ok := errors.AsType[*UnusableError](err)
	return ok
}

// Unusable makes an UnusableError.
func Unusable(format string, args ...any) error {
	return &UnusableError{Reason: fmt.Sprintf(format, args...)}
}

// Image reads as the decompressed image. Its io.EOF comes only once all of it has arrived and been verified.
type Image struct {
	Header
	// Length is the image's length after decompression, or 0 if that is not known before the end.
	Length int64

	served  *servedReader
	content io.Reader
	read    int64
	limit   int64
	release func()
	hide    func(error) error
}

// Open starts to fetch an image and inspects its first bytes. The caller closes it.
// No error, from here or from Read, holds the URL's login or query.
func Open(ctx context.Context, access Access, source Source) (*Image, error) {
	address, err := url.Parse(source.URL)
	if err != nil {
		return nil, Unusable("source.url is not a URL: percent-encode any special character in it")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	image := &Image{limit: MaxSize, release: func() { cancel(nil) }, hide: hider(address, source.Credentials)}
	if err := image.open(ctx, cancel, access, source, address); err != nil {
		image.Close()
		return nil, image.hide(err)
	}
	return image, nil
}

func (i *Image) open(ctx context.Context, cancel context.CancelCauseFunc, access Access, source Source, address *url.URL) error {
	digest, err := parseChecksum(source.Checksum)
	if err != nil {
		return err
	}
	patience := cmp.Or(access.Patience, defaultPatience)
	dog := newWatchdog(patience, cancel)
	body, err := fetch(ctx, access, source, address)
	dog.rest()
	if err != nil {
		return explain(ctx, err)
	}
	i.release = func() {
		cancel(nil)
		_ = body.Close()
	}
	i.served = &servedReader{body: body, digest: digest, dog: dog, pace: pace{period: patience}, explain: func(err error) error { return explain(ctx, err) }}

	plain, compressed, err := decompress(bufio.NewReaderSize(i.served, bufferSize))
	if err != nil {
		return i.blame(err)
	}
	if !compressed {
		i.Length = max(body.length, 0)
	}
	content := bufio.NewReaderSize(plain, HeaderSize)
	head, err := content.Peek(HeaderSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return i.blame(err)
	}
	i.content = content
	i.Header, err = Inspect(head)
	return err
}

// Limit makes an image that is longer than size unusable.
func (i *Image) Limit(size int64) error {
	i.limit = min(i.limit, size)
	return i.checkLength(i.Length)
}

func (i *Image) checkLength(length int64) error {
	if length <= i.limit {
		return nil
	}
	if i.limit == MaxSize {
		return Unusable("the image is larger than 2Ti, the most that is imported: copy it to the host and adopt it")
	}
	return Unusable("the image is larger than the volume's %d bytes: raise capacity, or leave it out", i.limit)
}

func (i *Image) Read(p []byte) (int, error) {
	n, err := i.content.Read(p)
	i.read += int64(n)
	if tooLong := i.checkLength(i.read); tooLong != nil {
		return 0, tooLong
	}
	if errors.Is(err, io.EOF) {
		if err = i.verify(); err == nil {
			return n, io.EOF
		}
	}
	if err != nil {
		return n, i.hide(i.blame(err))
	}
	return n, nil
}

func (i *Image) verify() error {
	// A decompressor may stop before the end of what the checksum covers.
	if _, err := io.Copy(io.Discard, i.served); err != nil {
		return err
	}
	if err := i.served.digest.verify(); err != nil {
		return err
	}
	if i.read < i.MinLength {
		return fmt.Errorf("the image ends after %d bytes, before its own tables: it is truncated", i.read)
	}
	return nil
}

// blame prefers a failure of the transfer to what a decompressor made of it.
func (i *Image) blame(err error) error {
	if cause := i.served.err; cause != nil && !errors.Is(cause, io.EOF) {
		return cause
	}
	return err
}

// Progress gives the bytes received and their expected total, which is -1 if unknown. It may be called during a Read.
func (i *Image) Progress() (received, total int64) {
	return i.served.received.Load(), i.served.body.length
}

// Close ends the transfer. It may be called during a Read.
func (i *Image) Close() {
	i.release()
}

// body is an image as served.
type body struct {
	io.Reader
	io.Closer
	// length is -1 if unknown.
	length int64
}

func fetch(ctx context.Context, access Access, source Source, address *url.URL) (body, error) {
	switch address.Scheme {
	case "http", "https":
		return fetchHTTP(ctx, access, source, address)
	case "oci":
		return fetchOCI(ctx, access, source, address)
	case "file":
		return fetchFile(access.Dir, address)
	default:
		return body{}, Unusable("source.url must start with http://, https://, oci:// or file:///")
	}
}
