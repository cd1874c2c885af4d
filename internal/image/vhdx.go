package image

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/google/uuid"
)

const (
	vhdxRegionsOffset = 192 << 10
	vhdxMaxEntries    = 2047
	vhdxMinBlock      = 1 << 20
	vhdxMaxBlock      = 256 << 20
	vhdxHasParent     = 1 << 1
	// The low bits of a table's entry are the block's state, and those from 1 MiB up its offset.
	vhdxStateMask = 7
	vhdxPresent   = 6
	// vhdxChunk is how much of the disk the table's entries cover between two of another kind.
	vhdxChunk = 1 << 23 * sectorSize
)

// The regions of a vhdx, and the items of its metadata region.
var (
	vhdxTable         = guid("2dc27766-f623-4200-9d64-115e9bfd4a08")
	vhdxMetadata      = guid("8b7ca206-4790-4b9a-b8fe-575f050f886e")
	vhdxParameters    = guid("caa16737-fa36-4d43-b3b6-33f0aa44e76b")
	vhdxSize          = guid("2fa54224-cd1b-4876-b211-5dbed83bf4b8")
	vhdxSectorSize    = guid("8141bf1d-a96f-4709-ba47-f233a8faab5f")
	vhdxParentLocator = guid("a8d35f2d-b30b-454d-abf7-d3d84834ab0c")
)

// guid gives a UUID as Windows stores it.
func guid(text string) [16]byte {
	id := uuid.MustParse(text)
	slices.Reverse(id[0:4])
	slices.Reverse(id[4:6])
	slices.Reverse(id[6:8])
	return id
}

type vhdxRegionList struct {
	Magic              [4]byte
	Checksum, Count, _ uint32
}

type vhdxItemList struct {
	Magic    [8]byte
	_, Count uint16
	_        [20]byte
}

// vhdxEntry is a region, or an item. An item's offset is the lower half of Offset, from the start of its region.
type vhdxEntry struct {
	ID     [16]byte
	Offset int64
	_      [8]byte
}

type vhdxLayout struct {
	size, blockSize, tableOffset int64
}

func readVHDX(file io.ReaderAt) (layout, error) {
	regionList, err := decodeAt[vhdxRegionList](file, vhdxRegionsOffset, binary.LittleEndian)
	if err != nil {
		return nil, err
	}
	regions, err := readVHDXEntries(file, vhdxRegionsOffset+int64(binary.Size(regionList)), regionList.Count, vhdxTable, vhdxMetadata)
	if err != nil {
		return nil, err
	}
	metadata := regions[vhdxMetadata]
	itemList, err := decodeAt[vhdxItemList](file, metadata, binary.LittleEndian)
	if err != nil {
		return nil, err
	}
	items, err := readVHDXEntries(file, metadata+int64(binary.Size(itemList)), uint32(itemList.Count), vhdxParameters, vhdxSize, vhdxSectorSize)
	if err != nil {
		return nil, err
	}
	// Each of these items starts with eight bytes of numbers, or with four.
	values := map[[16]byte]int64{}
	for _, id := range [][16]byte{vhdxParameters, vhdxSize, vhdxSectorSize} {
		if values[id], err = decodeAt[int64](file, metadata+int64(uint32(items[id])), binary.LittleEndian); err != nil {
			return nil, err
		}
	}
	l := vhdxLayout{size: values[vhdxSize], blockSize: int64(uint32(values[vhdxParameters])), tableOffset: regions[vhdxTable]}
	_, hasLocator := items[vhdxParentLocator]
	switch flags, sector := values[vhdxParameters]>>32, uint32(values[vhdxSectorSize]); {
	case hasLocator || flags&vhdxHasParent != 0:
		return nil, errHasParent
	case !within(l.size, MaxSize) || l.blockSize < vhdxMinBlock || l.blockSize > vhdxMaxBlock:
		return nil, errImplausible
	case sector != sectorSize:
		return nil, Unusable("the vhdx image has sectors of %d bytes, and QEMU reads only those of 512: export it again with such sectors", sector)
	}
	return l, nil
}

// readVHDXEntries gives the offsets in a list of regions or items, which must have each of the needed ones.
func readVHDXEntries(file io.ReaderAt, offset int64, count uint32, needed ...[16]byte) (map[[16]byte]int64, error) {
	if count > vhdxMaxEntries {
		return nil, errImplausible
	}
	offsets := map[[16]byte]int64{}
	for i := range int64(count) {
		entry, err := decodeAt[vhdxEntry](file, offset+i*int64(binary.Size(vhdxEntry{})), binary.LittleEndian)
		if err != nil {
			return nil, err
		}
		if _, twice := offsets[entry.ID]; twice {
			return nil, errImplausible
		}
		offsets[entry.ID] = entry.Offset
	}
	for _, id := range needed {
		if _, found := offsets[id]; !found {
			return nil, errImplausible
		}
	}
	return offsets, nil
}

func (l vhdxLayout) header() Header {
	return Header{Format: FormatVHDX, VirtualSize: l.size, Overhead: commonOverhead + l.blockSize}
}

func (l vhdxLayout) walk(t *tally) error {
	blocks, perChunk := blocksIn(l.size, l.blockSize), vhdxChunk/l.blockSize
	return eachEntry(t, l.tableOffset, blocks+(blocks-1)/perChunk, binary.LittleEndian, func(index int64, entry uint64) error {
		if entry&vhdxStateMask != vhdxPresent {
			return nil
		}
		return t.addPlain(int64(entry&^(vhdxMinBlock-1)), index-index/(perChunk+1), l.blockSize)
	})
}
