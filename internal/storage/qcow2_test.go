package storage

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

const cluster = 512

// qcow2Sample has, cluster by cluster: the header, the table of reference counts, one block of them, the L1 table, one L2 table, and the data.
// It counts leaked more clusters than it has.
func qcow2Sample(dataClusters, leaked int) []byte {
	var file bytes.Buffer
	_ = binary.Write(&file, binary.BigEndian, qcow2Header{
		Magic: [4]byte([]byte("QFI\xfb")), Version: 3, ClusterBits: 9, RefcountOrder: 4,
		RefcountOffset: cluster, RefcountClusters: 1, L1Offset: 3 * cluster, L1Entries: 1,
	})
	image := append(file.Bytes(), make([]byte, (5+dataClusters)*cluster-file.Len())...)
	binary.BigEndian.PutUint64(image[cluster:], 2*cluster)
	for i := range 5 + dataClusters + leaked {
		binary.BigEndian.PutUint16(image[2*cluster+2*i:], 1)
	}
	binary.BigEndian.PutUint64(image[3*cluster:], 1<<63|4*cluster)
	for i := range dataClusters {
		binary.BigEndian.PutUint64(image[4*cluster+8*i:], 1<<63|uint64(5+i)*cluster)
	}
	return image
}

func isCut(t rapid.TB, file []byte) bool {
	cause, err := qcow2Cut(func(offset, length uint64) ([]byte, error) { return file[offset:][:length], nil }, uint64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return cause != nil
}

func TestQcow2IsCutExactlyWhenAClusterIsMissing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		image := qcow2Sample(rapid.IntRange(1, 64).Draw(t, "data"), rapid.IntRange(0, 20).Draw(t, "leaked"))
		if isCut(t, image) {
			t.Fatal("a complete image counts as cut")
		}
		// Of an image's tables the sample has only what it needs, so a cut within them leaves nothing to go by.
		length := rapid.OneOf(rapid.IntRange(0, 2*cluster), rapid.IntRange(5*cluster, len(image)-cluster)).Draw(t, "length")
		if !isCut(t, image[:length]) {
			t.Fatalf("%d of %d bytes pass for all", length, len(image))
		}
	})
}

func TestQcow2CheckReadsAnyBytes(t *testing.T) {
	if !isCut(t, make([]byte, 8*cluster)) {
		t.Error("zeros pass for an image")
	}
	rapid.Check(t, func(t *rapid.T) {
		image := qcow2Sample(4, 2)
		for range rapid.IntRange(1, 8).Draw(t, "changes") {
			image[rapid.IntRange(0, 5).Draw(t, "cluster")*cluster+rapid.IntRange(0, 103).Draw(t, "at")] = rapid.Byte().Draw(t, "to")
		}
		// The reader panics on any range outside the file.
		isCut(t, image)
	})
}
