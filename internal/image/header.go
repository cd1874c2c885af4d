package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// HeaderSize is how much of an image's start tells its format.
const HeaderSize = 64 << 10

// The formats that an image can have, as QEMU spells them. A fixed vhd is raw once its footer is cut off.
const (
	FormatQcow2 = "qcow2"
	FormatRaw   = "raw"
	FormatISO   = "iso"
	FormatVMDK  = "vmdk"
	FormatVHD   = "vpc"
	FormatVHDX  = "vhdx"
	FormatVDI   = "vdi"
)

// FormatName is a format as users know it.
func FormatName(format string) string {
	if format == FormatVHD {
		return "vhd"
	}
	return format
}

const (
	sectorSize = 512
	// commonOverhead covers the headers of any format.
	commonOverhead = 16 << 20
	convertByHand  = "convert it with qemu-img convert -O qcow2"
)

// Header is what an image says of itself.
type Header struct {
	Format string
	// VirtualSize is the size that a guest sees, or 0 if that is the image's length.
	VirtualSize int64
	// MinLength is the least length at which the image can be complete.
	MinLength int64
	// Overhead is what the format may add to even the smallest disk.
	Overhead int64
}

// layout is the header of a format that has tables.
type layout interface {
	header() Header
	// walk tells the tally where each block of data is.
	walk(*tally) error
}

type signature struct {
	offset int
	magic  string
}

func (s signature) in(start []byte) bool {
	return len(start) > s.offset && bytes.HasPrefix(start[s.offset:], []byte(s.magic))
}

type format struct {
	signature
	name string
	// read refuses an image that names another file, which would let it read any file of the host.
	read func(io.ReaderAt) (layout, error)
}

var formats = []format{
	{signature{0, "QFI\xfb"}, FormatQcow2, readQcow2},
	{signature{0, vmdkMagic}, FormatVMDK, readVMDK},
	{signature{0, vhdMagic}, FormatVHD, readVHD},
	{signature{0, "vhdxfile"}, FormatVHDX, readVHDX},
	{signature{vdiHeaderOffset, "\x7f\x10\xda\xbe"}, FormatVDI, readVDI},
}

func formatOf(start []byte) (format, bool) {
	for _, f := range formats {
		if f.in(start) {
			return f, true
		}
	}
	return format{}, false
}

// unsafeFormats are not imported even verbatim, since libvirt or QEMU would follow the file names in them.
var unsafeFormats = []struct {
	signature
	name string
}{
	{signature{0, "COWD"}, "a vmdk image of ESX"},
	{signature{0, "QED\x00"}, "a qed image"},
	{signature{0, "OOOM"}, "a cow image"},
	{signature{0, "WithoutFreeSpace"}, "a Parallels image"},
	{signature{0, "WithouFreSpacExt"}, "a Parallels image"},
}

var isoSignatures = []signature{{32769, "CD001"}, {32769, "BEA01"}}

// Inspect recognises a disk image from its start. Any error that is not the file's own is an UnusableError.
func Inspect(file io.ReaderAt) (Header, error) {
	header, err := inspectFormat(file)
	if err != nil || header.Format != FormatRaw {
		return header, err
	}
	start, err := startOf(file)
	if err != nil {
		return Header{}, err
	}
	if other := describeOther(start); other != nil {
		return Header{}, Unusable("the content is %s, not a disk image: %s; to store it as it is, set source.verbatim", other.name, other.remedy)
	}
	return header, nil
}

// CheckSafe refuses a file that would make a host open another, if that guessed its format.
func CheckSafe(file io.ReaderAt) error {
	_, err := inspectFormat(file)
	return err
}

// inspectFormat takes anything for raw that is in no other format, and is safe to put in a pool, where libvirt guesses every file's format.
func inspectFormat(file io.ReaderAt) (Header, error) {
	start, err := startOf(file)
	if err != nil {
		return Header{}, err
	}
	if len(start) == 0 {
		return Header{}, Unusable("the image is empty: check source.url")
	}
	for _, f := range unsafeFormats {
		if f.in(start) {
			return Header{}, Unusable("the content is %s, which is not imported: %s", f.name, convertByHand)
		}
	}
	if isVMDKDescriptor(start) {
		return Header{}, Unusable("the content is a vmdk descriptor, which names other files for its data: import the -flat.vmdk file itself, or %s", convertByHand)
	}
	if f, known := formatOf(start); known {
		l, err := f.read(file)
		if err != nil {
			return Header{}, f.explain(err, "inside its header")
		}
		return l.header(), nil
	}
	for _, iso := range isoSignatures {
		if iso.in(start) {
			return Header{Format: FormatISO}, nil
		}
	}
	return Header{Format: FormatRaw}, nil
}

func startOf(file io.ReaderAt) ([]byte, error) {
	start := make([]byte, HeaderSize)
	n, err := file.ReadAt(start, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return start[:n], err
}

// What the readers of all formats fail with. explain adds the format's name.
var (
	errShort       = errors.New("the file ends too early")
	errImplausible = errors.New("a value is impossible")
	errHasParent   = errors.New("it has a parent")
)

func (f format) explain(err error, where string) error {
	switch name := FormatName(f.name); {
	case errors.Is(err, errShort):
		return Unusable("the %s image ends %s: it is truncated; check the file on the server", name, where)
	case errors.Is(err, errImplausible):
		return Unusable("the %s image is damaged, or too large: check it with qemu-img check", name)
	case errors.Is(err, errHasParent):
		return Unusable("the %s image is a differencing disk: it names a parent as its backing file, which would be opened on the host; merge the two into one image", name)
	}
	return err
}

// readAt reads exactly that much, or fails with errShort.
func readAt(file io.ReaderAt, offset, length int64) ([]byte, error) {
	if offset < 0 || offset > MaxSize {
		return nil, errImplausible
	}
	raw := make([]byte, length)
	n, err := file.ReadAt(raw, offset)
	switch {
	case n == len(raw):
		return raw, nil
	case errors.Is(err, io.EOF):
		return nil, errShort
	}
	return nil, err
}

// decodeAt reads a value of fixed size.
func decodeAt[T any](file io.ReaderAt, offset int64, order binary.ByteOrder) (value T, err error) {
	raw, err := readAt(file, offset, int64(binary.Size(value)))
	if err == nil {
		_, err = binary.Decode(raw, order, &value)
	}
	return value, err
}

// within says whether a value is above zero and at most the limit.
func within[T int64 | uint32](value T, limit int64) bool {
	return value > 0 && int64(value) <= limit
}

// blocksIn is how many blocks it takes to hold a size.
func blocksIn(size, block int64) int64 {
	return (size + block - 1) / block
}
