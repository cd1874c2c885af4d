package image

import (
	"bytes"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
)

const (
	vmdkMagic = "KDMV"
	// vmdkTablesAtEnd stands for the directory's offset in a streamed image, whose footer has the real one.
	vmdkTablesAtEnd = -1
	// vmdkFooterOffset is how far before the file's end the footer is.
	vmdkFooterOffset = 2 * sectorSize
	// vmdkZeroGrain is the highest entry of a table that names no data.
	vmdkZeroGrain = 1
	// vmdkMarkerSize is that of the marker before a compressed grain.
	vmdkMarkerSize    = 12
	vmdkMaxGrain      = 1 << 14
	vmdkMaxDescriptor = 2048
)

// vmdkHeader starts a sparse or streamOptimized vmdk. Its sizes and offsets are in sectors.
type vmdkHeader struct {
	Magic                            [4]byte
	Version, Flags                   uint32
	Capacity, GrainSize              int64
	DescriptorOffset, DescriptorSize int64
	GrainsPerTable                   uint32
	_                                int64
	DirectoryOffset                  int64
	_                                [13]byte
	Compression                      uint16
}

var (
	vmdkExtent    = regexp.MustCompile(`(?m)^\s*(?:RW|RDONLY|NOACCESS)\s+\d+\s+(\w+)(.*)`)
	vmdkParentCID = regexp.MustCompile(`(?m)^\s*parentCID\s*=\s*"?(\w+)`)
)

// isVMDKDescriptor recognises the text file that lists the extents of a flat or split vmdk.
func isVMDKDescriptor(start []byte) bool {
	text := untilZero(start)
	return strings.HasPrefix(text, "# Disk DescriptorFile") || (strings.Contains(text, "createType") && vmdkExtent.MatchString(text))
}

func untilZero(raw []byte) string {
	text, _, _ := bytes.Cut(raw, []byte{0})
	return string(text)
}

func readVMDK(file io.ReaderAt) (layout, error) {
	h, err := decodeAt[vmdkHeader](file, 0, binary.LittleEndian)
	switch {
	case err != nil:
		return nil, err
	case h.Capacity == 0:
		// QEMU then opens whatever the descriptor lists.
		return nil, errVMDKExtents
	case !h.plausible() || h.DescriptorOffset < 0 || h.DescriptorOffset > maxHead/sectorSize || h.DescriptorSize < 0:
		return nil, errImplausible
	}
	// libvirt and QEMU look for a parent in the second sector and those after it, wherever the header says that the descriptor is.
	start, err := startOf(file)
	if err != nil {
		return nil, err
	}
	raw, err := readAt(file, h.DescriptorOffset*sectorSize, min(h.DescriptorSize, vmdkMaxDescriptor)*sectorSize)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(start, []byte("parentFileNameHint")) {
		return nil, errHasParent
	}
	return h, checkVMDKDescriptor(untilZero(raw))
}

var errVMDKExtents = Unusable("the vmdk image names other files as its extents, which would be opened on the host: %s", convertByHand)

// checkVMDKDescriptor allows one extent, which is the file itself, under whatever name it had when it was made.
func checkVMDKDescriptor(text string) error {
	parent, extents := vmdkParentCID.FindStringSubmatch(text), vmdkExtent.FindAllStringSubmatch(text, 2)
	switch {
	case strings.Contains(text, "parentFileNameHint") || (parent != nil && !strings.EqualFold(parent[1], "ffffffff")):
		return errHasParent
	case len(extents) == 0:
		return Unusable("the content is one extent of a split vmdk image, and not the whole disk: %s", convertByHand)
	case len(extents) > 1 || extents[0][1] != "SPARSE" || strings.Contains(extents[0][2], "/"):
		return errVMDKExtents
	}
	return nil
}

func (h vmdkHeader) plausible() bool {
	return string(h.Magic[:]) == vmdkMagic && within(h.Version, 3) && within(h.Capacity, MaxSize/sectorSize) &&
		within(h.GrainSize, vmdkMaxGrain) && within(h.GrainsPerTable, 512) &&
		(h.DirectoryOffset == vmdkTablesAtEnd || within(h.DirectoryOffset, MaxSize/sectorSize))
}

func (h vmdkHeader) header() Header {
	return Header{Format: FormatVMDK, VirtualSize: h.Capacity * sectorSize, Overhead: commonOverhead}
}

func (h vmdkHeader) walk(t *tally) error {
	if h.DirectoryOffset == vmdkTablesAtEnd {
		footer, err := decodeAt[vmdkHeader](t.file, blocksIn(t.length, sectorSize)*sectorSize-vmdkFooterOffset, binary.LittleEndian)
		switch {
		case err != nil:
			return err
		case string(footer.Magic[:]) != vmdkMagic:
			return errShort
		case !footer.plausible() || footer.Capacity != h.Capacity:
			return errImplausible
		}
		h = footer
	}
	grain, perTable := h.GrainSize*sectorSize, int64(h.GrainsPerTable)
	return eachEntry(t, h.DirectoryOffset*sectorSize, blocksIn(t.size, grain*perTable), binary.LittleEndian, func(table int64, sector uint32) error {
		if sector == 0 {
			return nil
		}
		return eachEntry(t, int64(sector)*sectorSize, perTable, binary.LittleEndian, func(index int64, sector uint32) error {
			switch {
			case sector <= vmdkZeroGrain:
				return nil
			case h.Compression != 0:
				return t.add(int64(sector)*sectorSize, vmdkMarkerSize, grain)
			}
			return t.addPlain(int64(sector)*sectorSize, table*perTable+index, grain)
		})
	})
}
