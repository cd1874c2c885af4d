package image

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

const (
	vhdMagic      = "conectix"
	vhdFooterSize = 512

	vhdFixed        = 2
	vhdDynamic      = 3
	vhdDifferencing = 4

	vhdNoBlock  = 0xffff_ffff
	vhdMaxBlock = 256 << 20
)

// vhdFooter ends every vhd. A dynamic one also starts with a copy.
type vhdFooter struct {
	Magic             [8]byte
	Features, Version uint32
	HeaderOffset      int64
	Time              uint32
	Creator           [4]byte
	CreatorDetails    [8]byte
	OriginalSize      int64
	Size              int64
	Geometry, Type    uint32
	Checksum          uint32
	Rest              [444]byte
}

// vhdHeader describes the blocks of a dynamic vhd.
type vhdHeader struct {
	Magic             [8]byte
	_                 int64
	TableOffset       int64
	_                 uint32
	Blocks, BlockSize uint32
}

type vhdLayout struct {
	vhdHeader
	size int64
}

func readVHD(file io.ReaderAt) (layout, error) {
	footer, err := decodeAt[vhdFooter](file, 0, binary.BigEndian)
	switch {
	case err != nil:
		return nil, err
	case footer.Type == vhdDifferencing:
		return nil, errHasParent
	case footer.Type != vhdDynamic || !within(footer.Size, MaxSize):
		return nil, errImplausible
	}
	h, err := decodeAt[vhdHeader](file, footer.HeaderOffset, binary.BigEndian)
	if err == nil && (string(h.Magic[:]) != "cxsparse" || !within(h.BlockSize, vhdMaxBlock) || !within(h.TableOffset, MaxSize)) {
		err = errImplausible
	}
	return vhdLayout{h, footer.Size}, err
}

func (l vhdLayout) header() Header {
	return Header{Format: FormatVHD, VirtualSize: l.size, Overhead: commonOverhead + int64(l.BlockSize)}
}

func (l vhdLayout) walk(t *tally) error {
	block := int64(l.BlockSize)
	// Each block starts with a bit for each of its sectors.
	bitmap := blocksIn(block/sectorSize, 8*sectorSize) * sectorSize
	return eachEntry(t, l.TableOffset, int64(l.Blocks), binary.BigEndian, func(index int64, sector uint32) error {
		if sector == vhdNoBlock {
			return nil
		}
		return t.addPlain(int64(sector)*sectorSize+bitmap, index, block)
	})
}

// useStatedSize rewrites the footer at the start of a dynamic vhd, so that QEMU goes by the size in it. For creators that QEMU does not know,
// such as VirtualBox, it would go by the geometry, and drop the end of the disk.
func useStatedSize(start []byte) {
	// Inspect has read this footer, so it is all there.
	var footer vhdFooter
	_, _ = binary.Decode(start, binary.BigEndian, &footer)
	footer.Creator, footer.Checksum = [4]byte([]byte("qem2")), 0
	_, _ = binary.Encode(start, binary.BigEndian, footer)
	for _, b := range start[:vhdFooterSize] {
		footer.Checksum += uint32(b)
	}
	footer.Checksum = ^footer.Checksum
	_, _ = binary.Encode(start, binary.BigEndian, footer)
}

// withoutVHDFooter gives a raw image as it is, and a fixed vhd without the footer that is all that tells it from one.
func withoutVHDFooter(source io.Reader) io.Reader {
	return bufio.NewReaderSize(&footerCutter{source: source}, 2*vhdFooterSize)
}

// footerCutter holds back the last bytes of its source until the end tells what they are. Each read must be for more than that.
type footerCutter struct {
	source io.Reader
	held   []byte
	passed int64
	err    error
}

func (c *footerCutter) Read(p []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	n := copy(p, c.held)
	for n <= vhdFooterSize && c.err == nil {
		var more int
		more, c.err = c.source.Read(p[n:])
		n += more
	}
	data := max(n-vhdFooterSize, 0)
	c.held, c.passed = append(c.held[:0], p[data:n]...), c.passed+int64(data)
	if !errors.Is(c.err, io.EOF) {
		return data, c.err
	}
	var footer vhdFooter
	_, err := binary.Decode(c.held, binary.BigEndian, &footer)
	switch isFooter := err == nil && string(footer.Magic[:]) == vhdMagic; {
	case isFooter && footer.Type == vhdFixed && footer.Size <= c.passed:
		return data, io.EOF
	case isFooter:
		c.err = Unusable("the content ends as a vhd image does, but is neither a complete fixed one nor starts as a dynamic one: check the file on the server")
		return data, c.err
	}
	return n, io.EOF
}
