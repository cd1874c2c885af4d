package image

import (
	"encoding/binary"
	"io"
)

const (
	// vdiHeaderOffset is past a line of text.
	vdiHeaderOffset = 64
	vdiVersion      = 0x0001_0001
	vdiBlockSize    = 1 << 20
	// vdiStatic is the last type of image that stands alone.
	vdiStatic = 2
	// vdiNoBlock is the lowest entry of the table that names no data.
	vdiNoBlock = 0xffff_fffe
)

// vdiHeader describes an image of VirtualBox.
type vdiHeader struct {
	Magic, Version, _, Type, _ uint32
	_                          [256]byte
	TableOffset, DataOffset    uint32
	_                          [20]byte
	Size                       int64
	BlockSize, _, Blocks, _    uint32
	_                          [32]byte
	// Parent has the UUIDs of a parent, and of its last change.
	Parent [32]byte
}

func readVDI(file io.ReaderAt) (layout, error) {
	h, err := decodeAt[vdiHeader](file, vdiHeaderOffset, binary.LittleEndian)
	switch {
	case err != nil:
		return nil, err
	case h.Version != vdiVersion || h.BlockSize != vdiBlockSize || !within(h.Size, MaxSize):
		return nil, errImplausible
	case h.Type > vdiStatic || h.Parent != [32]byte{}:
		return nil, errHasParent
	}
	return h, nil
}

func (h vdiHeader) header() Header {
	return Header{Format: FormatVDI, VirtualSize: blocksIn(h.Size, sectorSize) * sectorSize, Overhead: commonOverhead}
}

func (h vdiHeader) walk(t *tally) error {
	return eachEntry(t, int64(h.TableOffset), int64(h.Blocks), binary.LittleEndian, func(index int64, block uint32) error {
		if block >= vdiNoBlock {
			return nil
		}
		return t.addPlain(int64(h.DataOffset)+int64(block)*vdiBlockSize, index, vdiBlockSize)
	})
}
