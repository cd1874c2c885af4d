package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// qcow2Header is the start of a qcow2 file. Version 2 ends before Incompatible.
type qcow2Header struct {
	Magic            [4]byte
	Version          uint32
	_                [12]byte
	ClusterBits      uint32
	_                [12]byte
	L1Entries        uint32
	L1Offset         uint64
	RefcountOffset   uint64
	RefcountClusters uint32
	_                [12]byte
	Incompatible     uint64
	_                [16]byte
	RefcountOrder    uint32
}

const (
	featureDataFile   = 1 << 2
	featureExtendedL2 = 1 << 4
	entrySize         = 8
	entryOffset       = 0x00ff_ffff_ffff_fe00
	entryCompressed   = 1 << 62
	// maxTable is the largest table that QEMU opens.
	maxTable = 32 << 20
	// maxL2Bytes bounds what is read of the tables that map the data.
	maxL2Bytes = 32 << 20
)

// readFunc reads part of a file.
type readFunc func(offset, length uint64) ([]byte, error)

// errEnd stops the walk through a file's tables at the first that leads past its end.
var errEnd = errors.New("past the end")

// qcow2Cut says why a file of that length is not a complete qcow2 image, or nil if it is.
//
// Three small reads settle most files: their reference counts show no cluster past the end. A power cut can leave
// such counts in a sound image, so then the tables that map the data have the last word.
func qcow2Cut(read readFunc, length uint64) (cause, err error) {
	f := qcow2File{read: read, length: length}
	head, err := f.bytes(0, uint64(binary.Size(f.qcow2Header)))
	if err == nil {
		err = binary.Read(bytes.NewReader(head), binary.BigEndian, &f.qcow2Header)
	}
	if err == nil && !f.valid() {
		return errors.New("it is not a qcow2 image"), nil
	}
	if err == nil && f.Incompatible&featureDataFile == 0 {
		err = f.walk()
	}
	if errors.Is(err, errEnd) {
		return fmt.Errorf("its file ends after %s, before the data that its tables name", storagexml.Size(length)), nil
	}
	return nil, err
}

type qcow2File struct {
	qcow2Header
	read   readFunc
	length uint64
}

func (f *qcow2File) valid() bool {
	if f.Version == 2 {
		f.Incompatible, f.RefcountOrder = 0, 4
	}
	return string(f.Magic[:]) == "QFI\xfb" && f.ClusterBits >= 9 && f.ClusterBits <= 21 && f.RefcountOrder <= 6 &&
		uint64(f.L1Entries)*entrySize <= maxTable && uint64(f.RefcountClusters)<<f.ClusterBits <= maxTable
}

func (f *qcow2File) walk() error {
	end, err := f.countedEnd()
	if err != nil || end < f.length {
		return err
	}
	l1, err := f.table(f.L1Offset, uint64(f.L1Entries)*entrySize)
	if err != nil {
		return err
	}
	// The tables that were written last are the likeliest to name what is missing.
	slices.SortFunc(l1, func(a, b uint64) int { return cmp.Compare(b&entryOffset, a&entryOffset) })
	for i, entry := range l1 {
		switch {
		case entry&entryOffset == 0:
			return nil
		case uint64(i)<<f.ClusterBits > maxL2Bytes:
			return errEnd
		}
		if err := f.checkL2(entry & entryOffset); err != nil {
			return err
		}
	}
	return nil
}

// countedEnd gives the start of the last cluster that has a reference count.
func (f *qcow2File) countedEnd() (uint64, error) {
	blocks, err := f.table(f.RefcountOffset, uint64(f.RefcountClusters)<<f.ClusterBits)
	if err != nil {
		return 0, err
	}
	for i, offset := range slices.Backward(blocks) {
		if offset == 0 {
			continue
		}
		counts, err := f.bytes(offset, 1<<f.ClusterBits)
		if err != nil {
			return 0, err
		}
		if used := uint64(len(bytes.TrimRight(counts, "\x00"))); used > 0 {
			lastBit := (uint64(i)<<f.ClusterBits+used)*8 - 1
			return lastBit >> f.RefcountOrder << f.ClusterBits, nil
		}
	}
	// Even the header has a count, so these are zeros where a copy has not arrived yet.
	return 0, errEnd
}

func (f *qcow2File) checkL2(offset uint64) error {
	entries, err := f.table(offset, 1<<f.ClusterBits)
	for i, entry := range entries {
		data := entry & entryOffset
		switch {
		case f.Incompatible&featureExtendedL2 != 0 && i%2 == 1:
			continue
		case entry&entryCompressed != 0:
			data = entry & (1<<(70-f.ClusterBits) - 1)
		}
		if data >= f.length {
			return errEnd
		}
	}
	return err
}

func (f *qcow2File) table(offset, size uint64) ([]uint64, error) {
	raw, err := f.bytes(offset, size)
	entries := make([]uint64, len(raw)/entrySize)
	for i := range entries {
		entries[i] = binary.BigEndian.Uint64(raw[i*entrySize:])
	}
	return entries, err
}

// bytes pads with zeros, since QEMU writes of the last table only what it needs.
func (f *qcow2File) bytes(offset, size uint64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if offset >= f.length {
		return nil, errEnd
	}
	raw, err := f.read(offset, min(size, f.length-offset))
	padded := make([]byte, size)
	copy(padded, raw)
	return padded, err
}
