package image

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"
)

// framed gives a decoder the xz or zstd streams at the start of a source, and nothing after them. The libraries take any other bytes for damage,
// and one takes a stream that is cut between two blocks for a complete one. So it follows the lengths in the streams, and decodes nothing.
type framed struct {
	source *bufio.Reader
	// left is what the decoder has yet to read of the current part. next is nil after the last part.
	left int64
	next part
	err  error
}

// part looks at the next piece of a stream without consuming it, and gives its length and what follows it.
type part func(source *bufio.Reader) (length int64, next part, err error)

func (f *framed) Read(p []byte) (n int, _ error) {
	for f.left == 0 && f.err == nil {
		if f.next == nil {
			return 0, io.EOF
		}
		f.left, f.next, f.err = f.next(f.source)
	}
	if f.err == nil {
		n, f.err = f.source.Read(p[:min(int64(len(p)), f.left)])
		f.left -= int64(n)
	}
	if f.err != nil {
		f.err = unexpected(f.err)
	}
	return n, f.err
}

// check gives the decoder's output, with any error that the decoder lost.
func (f *framed) check(plain io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := plain.Read(p)
		if err != nil && f.err != nil {
			err = f.err
		}
		return n, err
	})
}

// zstdFrame is the header of a frame, or a whole frame that decoders skip.
func zstdFrame(source *bufio.Reader) (int64, part, error) {
	const magicSize, checksumSize = 4, 4
	start, _ := source.Peek(zstd.HeaderMaxSize)
	var header zstd.Header
	switch err := header.Decode(start); {
	case len(start) < magicSize || errors.Is(err, zstd.ErrMagicMismatch):
		return 0, nil, nil
	case err != nil:
		return 0, nil, err
	case header.Skippable:
		return int64(header.HeaderSize) + int64(header.SkippableSize), zstdFrame, nil
	case header.HasCheckSum:
		return int64(header.HeaderSize), zstdBlocks(checksumSize), nil
	}
	return int64(header.HeaderSize), zstdBlocks(0), nil
}

func zstdBlocks(checksumSize int64) (block part) {
	const headerSize, repeatedByte = 3, 1
	block = func(source *bufio.Reader) (int64, part, error) {
		b, err := source.Peek(headerSize)
		if err != nil {
			return 0, nil, err
		}
		header := int64(b[0]) | int64(b[1])<<8 | int64(b[2])<<16
		last, kind, size := header&1 != 0, header>>1&3, header>>3
		if kind == repeatedByte {
			size = 1
		}
		if last {
			return headerSize + size + checksumSize, zstdFrame, nil
		}
		return headerSize + size, block, nil
	}
	return block
}

// xzParts follows one xz stream. Each of its blocks, and its index, is padded to four bytes.
type xzParts struct {
	checkSize int64
	// length is that of the current block or index so far, and numbers is how many the index has left.
	length, numbers int64
}

// xzEdgeSize is the size of a stream's header, and of its footer.
const xzEdgeSize = 12

func xzStream(source *bufio.Reader) (int64, part, error) {
	skipZeros(source)
	if !startsWith(source, xzMagic) {
		return 0, nil, nil
	}
	header, err := source.Peek(xzEdgeSize)
	if err != nil {
		return 0, nil, err
	}
	x := &xzParts{}
	if check := header[len(xzMagic)+1] & 0x0f; check != 0 {
		x.checkSize = 4 << ((check - 1) / 3)
	}
	return xzEdgeSize, x.block, nil
}

// block is a block's header, or the byte that starts the index.
func (x *xzParts) block(source *bufio.Reader) (int64, part, error) {
	if startsWith(source, "\x00") {
		x.length, x.numbers = 1, -1
		return 1, x.index, nil
	}
	header, err := source.Peek(1)
	if err == nil {
		header, err = source.Peek((int(header[0]) + 1) * 4)
	}
	// The library allocates whatever dictionary a block names, up to 4 GiB.
	if err == nil && dictionarySize(header) > maxWindow {
		err = errWindow
	}
	x.length = 0
	return int64(len(header)), x.chunk, err
}

// chunk is one chunk of LZMA2, or the block's end.
func (x *xzParts) chunk(source *bufio.Reader) (int64, part, error) {
	const shortestChunk, compressed, withProperties = 5, 0x80, 0xc0
	// The index follows, so even a block's end has that many bytes after it.
	b, err := source.Peek(shortestChunk)
	var length int64
	switch {
	case err != nil:
		return 0, nil, err
	case b[0] == 0:
		return 1 + padding(x.length+1) + x.checkSize, x.block, nil
	case b[0] < compressed:
		length = 3 + int64(binary.BigEndian.Uint16(b[1:])) + 1
	case b[0] < withProperties:
		length = 5 + int64(binary.BigEndian.Uint16(b[3:])) + 1
	default:
		length = 6 + int64(binary.BigEndian.Uint16(b[3:])) + 1
	}
	x.length += length
	return length, x.chunk, nil
}

// index is one number of the index: first the count of blocks, then two for each. After them come its checksum and the footer.
func (x *xzParts) index(source *bufio.Reader) (int64, part, error) {
	const checksumSize = 4
	if x.numbers == 0 {
		return padding(x.length) + checksumSize + xzEdgeSize, xzStream, nil
	}
	b, err := source.Peek(binary.MaxVarintLen64)
	if err != nil {
		return 0, nil, err
	}
	number, n := binary.Uvarint(b)
	if n <= 0 || number > MaxSize {
		return 0, nil, errors.New("bad index")
	}
	if x.numbers--; x.numbers < 0 {
		x.numbers = 2 * int64(number)
	}
	x.length += int64(n)
	return int64(n), x.index, nil
}

func padding(length int64) int64 {
	return -length & 3
}

// dictionarySize reads the header of an xz block whose only filter is LZMA2, the one kind that the library decodes.
func dictionarySize(header []byte) int64 {
	const hasPackedSize, hasPlainSize, continues = 0x40, 0x80, 0x80
	rest := header[2:]
	for _, flag := range []byte{hasPackedSize, hasPlainSize} {
		for more := header[1]&flag != 0; more && len(rest) > 0; rest = rest[1:] {
			more = rest[0]&continues != 0
		}
	}
	// The filter's number may be written with more bytes than it needs.
	_, n := binary.Uvarint(rest)
	properties, isLZMA2 := bytes.CutPrefix(rest[max(n, 0):], []byte{0x01})
	if !isLZMA2 || len(properties) == 0 {
		return 0
	}
	size, _ := lzma.DecodeDictCap(properties[0])
	return size
}
