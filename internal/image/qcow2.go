package image

import (
	"encoding/binary"
	"io"
)

// qcow2Header is the start of the header in QEMU's docs/interop/qcow2.
type qcow2Header struct {
	Magic, Version      uint32
	BackingFileOffset   uint64
	BackingFileSize     uint32
	ClusterBits         uint32
	Size                int64
	CryptMethod, L1Size uint32
	L1TableOffset       int64
	RefcountTableOffset int64
	_                   [16]byte
	// IncompatibleFeatures is there from version 3.
	IncompatibleFeatures uint64
}

const (
	qcow2Corrupt      = 1 << 1
	qcow2ExternalData = 1 << 2
	qcow2ExtendedL2   = 1 << 4
	qcow2MaxSize      = 1 << 50

	qcow2EntryOffset     = 0x00ff_ffff_ffff_fe00
	qcow2EntryCompressed = 1 << 62
	qcow2EntryZero       = 1
)

func readQcow2(file io.ReaderAt) (layout, error) {
	h, err := decodeAt[qcow2Header](file, 0, binary.BigEndian)
	if h.Version == 2 {
		h.IncompatibleFeatures = 0
	}
	switch {
	case err != nil:
		return nil, err
	case h.Version != 2 && h.Version != 3:
		return nil, Unusable("the content is a qcow image of version %d, which is not imported: %s", h.Version, convertByHand)
	case h.BackingFileOffset != 0:
		return nil, Unusable("the qcow2 image names a backing file, which would be opened on the host: flatten it with qemu-img convert -O qcow2, or use backingStore")
	case h.IncompatibleFeatures&qcow2ExternalData != 0:
		return nil, Unusable("the qcow2 image names an external data file, which would be opened on the host: %s", convertByHand)
	case h.CryptMethod != 0:
		return nil, Unusable("the qcow2 image is encrypted: %s", convertByHand)
	case h.IncompatibleFeatures&qcow2Corrupt != 0 || h.ClusterBits < 9 || h.ClusterBits > 21,
		!within(h.Size, qcow2MaxSize) || !within(h.L1TableOffset, MaxSize) || !within(h.RefcountTableOffset, MaxSize):
		return nil, errImplausible
	}
	return h, nil
}

func (h qcow2Header) header() Header {
	return Header{Format: FormatQcow2, VirtualSize: h.Size, MinLength: max(h.L1TableOffset, h.RefcountTableOffset) + 1, Overhead: commonOverhead}
}

func (h qcow2Header) walk(t *tally) error {
	cluster := int64(1) << h.ClusterBits
	return eachEntry(t, h.L1TableOffset, int64(h.L1Size), binary.BigEndian, func(_ int64, table uint64) error {
		if table&qcow2EntryOffset == 0 {
			return nil
		}
		return eachEntry(t, int64(table&qcow2EntryOffset), cluster/8, binary.BigEndian, func(index int64, entry uint64) error {
			extended := h.IncompatibleFeatures&qcow2ExtendedL2 != 0
			// QEMU writes of the file's last cluster only what it needs.
			switch {
			case extended && index%2 == 1:
				return nil
			case entry&qcow2EntryCompressed != 0:
				return t.add(int64(entry&(1<<(70-h.ClusterBits)-1)), 1, cluster)
			case entry&qcow2EntryOffset == 0 || (entry&qcow2EntryZero != 0 && !extended):
				return nil
			}
			return t.add(int64(entry&qcow2EntryOffset), 1, cluster)
		})
	})
}
