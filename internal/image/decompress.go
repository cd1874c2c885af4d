package image

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// maxWindow bounds the memory that a compressed stream may ask for. It covers xz -9 and zstd --ultra -22.
const maxWindow = 128 << 20

var errWindow = Unusable("the archive needs more than %d MiB of memory to unpack: compress it with a smaller window", maxWindow>>20)

// The first bytes of compressed streams.
const (
	gzipMagic    = "\x1f\x8b\x08"
	xzMagic      = "\xfd7zXZ\x00"
	longestMagic = len(xzMagic)
)

// compression is a compressed format. Its decoder reads all streams of that format that follow each other,
// and leaves in its source whatever comes after them.
type compression struct {
	name, magic string
	decoder     func(*bufio.Reader) (io.Reader, error)
}

var compressions = []compression{
	{"gzip", gzipMagic, decodeGzip},
	{"bzip2", "BZh", decodeBzip2},
	{"xz", xzMagic, decodeXZ},
	{"zstd", "\x28\xb5\x2f\xfd", decodeZstd},
	// pzstd starts with a frame that decoders skip.
	{"zstd", "\x50\x2a\x4d\x18", decodeZstd},
}

// compressionOf goes by the first bytes, never by a name or a header.
func compressionOf(start []byte) (compression, bool) {
	for _, c := range compressions {
		if bytes.HasPrefix(start, []byte(c.magic)) {
			return c, true
		}
	}
	return compression{}, false
}

func (c compression) open(source *bufio.Reader) io.Reader {
	plain, err := c.decoder(source)
	if err != nil {
		err = damagedArchive(c.name, err)
	}
	return &archiveReader{format: c.name, plain: plain, err: err}
}

func damagedArchive(format string, err error) error {
	if _, named := errors.AsType[damageError](err); named || IsUnusable(err) {
		return err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return errWindow
	}
	return damageError(fmt.Sprintf("the %s archive is truncated or damaged (%v): check the file on the server", format, err))
}

// damageError is a failure to unpack. It wraps nothing, since an io.EOF inside must not pass for the end of the image.
type damageError string

func (e damageError) Error() string {
	return string(e)
}

// archiveReader names the format in a decoder's errors.
type archiveReader struct {
	format string
	plain  io.Reader
	err    error
}

func (r *archiveReader) Read(p []byte) (n int, _ error) {
	if r.err != nil {
		return 0, r.err
	}
	if n, r.err = r.plain.Read(p); r.err != nil && !errors.Is(r.err, io.EOF) {
		r.err = damagedArchive(r.format, r.err)
	}
	return n, r.err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) {
	return f(p)
}

func startsWith(source *bufio.Reader, magic string) bool {
	start, _ := source.Peek(len(magic)) // The next read gets the error.
	return string(start) == magic
}

func decodeGzip(source *bufio.Reader) (io.Reader, error) {
	plain, err := gzip.NewReader(source)
	return readerFunc(func(p []byte) (int, error) {
		plain.Multistream(false)
		n, err := plain.Read(p)
		if errors.Is(err, io.EOF) && startsWith(source, gzipMagic) {
			err = plain.Reset(source)
		}
		return n, err
	}), err
}

// errAfterBzip2 is how the standard library reports a complete stream that no other follows.
const errAfterBzip2 = bzip2.StructuralError("bad magic value in continuation file")

func decodeBzip2(source *bufio.Reader) (io.Reader, error) {
	plain := bzip2.NewReader(&bzip2Source{Reader: source})
	return readerFunc(func(p []byte) (int, error) {
		n, err := plain.Read(p)
		if errors.Is(err, errAfterBzip2) {
			err = io.EOF
		}
		return n, err
	}), nil
}

// bzip2Source keeps the last two bytes that were read in its source, since the decoder reads that far past the end to look for another stream.
// Past the end of the source they are zeros.
type bzip2Source struct {
	*bufio.Reader
	ahead int
}

func (s *bzip2Source) ReadByte() (byte, error) {
	if s.ahead < len("BZ") {
		s.ahead++
	} else if _, err := s.Reader.ReadByte(); err != nil {
		return 0, unexpected(err)
	}
	next, err := s.Peek(s.ahead)
	switch {
	case errors.Is(err, io.EOF):
		return 0, nil
	case err != nil:
		return 0, err
	}
	return next[s.ahead-1], nil
}

func decodeXZ(source *bufio.Reader) (io.Reader, error) {
	packed := &framed{source: source, next: xzStream}
	// Each block then gets the dictionary that it names, and no larger.
	plain, err := xz.ReaderConfig{DictCap: lzma.MinDictCap}.NewReader(packed)
	return packed.check(plain), cmp.Or(packed.err, err)
}

// decodeZstd decodes in the caller's goroutine, so there is nothing to close.
func decodeZstd(source *bufio.Reader) (io.Reader, error) {
	packed := &framed{source: source, next: zstdFrame}
	plain, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return packed.check(plain), err
}

// afterPadding reads a source without its leading zeros.
type afterPadding struct {
	source  *bufio.Reader
	skipped bool
}

func (r *afterPadding) Read(p []byte) (int, error) {
	if !r.skipped {
		r.skipped = true
		skipZeros(r.source)
	}
	return r.source.Read(p)
}

func skipZeros(source *bufio.Reader) {
	for startsWith(source, "\x00") {
		_, _ = source.Discard(1) // It is in the buffer.
	}
}

// unexpected turns the end of a source into an error.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
