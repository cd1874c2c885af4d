package image

import (
	"encoding/binary"
	"io"
)

const (
	// outputCluster is the least that a block of data takes in a converted image.
	outputCluster = 64 << 10
	// tableChunk is how much of a table is read at a time.
	tableChunk = 64 << 10
)

// Measure reads the tables of a complete image, and gives the most space that its data takes once it is converted.
// It refuses an image whose tables name data past its end, for which QEMU would read zeros.
func Measure(file io.ReaderAt, length int64) (data int64, err error) {
	start, err := startOf(file)
	if err != nil {
		return 0, err
	}
	f, known := formatOf(start)
	if !known {
		return length, nil
	}
	t := &tally{file: file, length: length}
	l, err := f.read(file)
	if err == nil {
		t.size = l.header().VirtualSize
		err = l.walk(t)
	}
	return min(t.data, t.size), f.explain(err, "before the data that its tables name")
}

// tally adds up an image's blocks of data.
type tally struct {
	file io.ReaderAt
	// length is the file's, and size the disk's.
	length, size int64
	data, tables int64
}

// add counts a block of that size, of which the file must hold at least the stored bytes at the offset.
func (t *tally) add(offset, stored, size int64) error {
	if offset < 0 || offset > t.length-stored {
		return errShort
	}
	t.data = min(t.data+max(size, outputCluster), t.size)
	return nil
}

// addPlain counts the disk's block of that number, which is stored as it is. The disk may end inside it.
func (t *tally) addPlain(offset, number, size int64) error {
	return t.add(offset, max(min(size, t.size-number*size), 0), size)
}

// eachEntry visits the entries of a table. Tables that are longer than their file overlap, which only serves to make the walk endless.
func eachEntry[T uint32 | uint64](t *tally, offset, count int64, order binary.ByteOrder, visit func(index int64, entry T) error) error {
	entrySize := int64(binary.Size(T(0)))
	if offset < 0 || offset > t.length-count*entrySize {
		return errShort
	}
	if t.tables += count * entrySize; t.tables > t.length {
		return errImplausible
	}
	for done := int64(0); done < count; {
		entries := make([]T, min(count-done, tableChunk/entrySize))
		raw, err := readAt(t.file, offset+done*entrySize, int64(len(entries))*entrySize)
		if err == nil {
			_, err = binary.Decode(raw, order, entries)
		}
		for i := 0; i < len(entries) && err == nil; i, done = i+1, done+1 {
			err = visit(done, entries[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
