package image_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

var usableHeads = map[string]struct {
	head []byte
	want image.Header
}{
	"qcow2":                           {qcow2(nil), image.Header{Format: "qcow2", VirtualSize: 1 << 30, MinLength: 1537, Overhead: 16 * mib}},
	"qcow2 version 2 has no features": {qcow2(map[int]uint32{4: 2, 76: 4}), image.Header{Format: "qcow2", VirtualSize: 1 << 30, MinLength: 1537, Overhead: 16 * mib}},
	"ISO 9660":                        {at(32769, "CD001"), image.Header{Format: "iso"}},
	"UDF":                             {at(32769, "BEA01"), image.Header{Format: "iso"}},
	"a partitioned disk":              {at(510, "\x55\xaa"), image.Header{Format: "raw"}},
	"one byte":                        {[]byte{1}, image.Header{Format: "raw"}},
	"a disk that starts with text":    {at(0, "{ marker\n"), image.Header{Format: "raw"}},
	"a disk of one letter":            {bytes.Repeat([]byte("Z"), mib), image.Header{Format: "raw"}},
	"erased flash":                    {bytes.Repeat([]byte{0xff}, 4096), image.Header{Format: "raw"}},
	"noise after a byte order mark":   {append([]byte("\xff\xfe"), noise(mib)...), image.Header{Format: "raw"}},
	"boot code like an archive":       {append([]byte("\x1f\x9d"), at(508, "\x55\xaa")...), image.Header{Format: "raw"}},
	"an initrd":                       {at(0, "070701"), image.Header{Format: "raw"}},
}

var unusableHeads = map[string][]byte{
	"is empty":           nil,
	"backing file":       qcow2(map[int]uint32{12: 512, 16: 8}),
	"external data file": qcow2(map[int]uint32{76: 4}),
	"encrypted":          qcow2(map[int]uint32{32: 2}),
	"version 1":          qcow2(map[int]uint32{4: 1}),
	"damaged":            qcow2(map[int]uint32{24: 1 << 31}),
	"inside its header":  qcow2(nil)[:40],
	"vmdk image of ESX":  at(0, "COWD"),
	"names other files":  at(0, "version=1\ncreateType=\"monolithicFlat\"\nRW 8 FLAT \"/etc/shadow\" 0\n"),
	"cow image":          at(0, "OOOM"),
	"is text":            []byte("Not Found"),
	"text, not a disk":   bytes.Repeat([]byte("caf\xe9 au lait\r\n"), 8192),
	"content is text":    []byte("\xff\xfeN\x00o\x00"),
	"list of checksums":  []byte(strings.Repeat("0a", 32) + "  disk.img\n"),
	"compress (.Z)":      at(0, "\x1f\x9d\x90"),
	"lzma":               at(0, "\x5d\x00\x00\x80"),
	"cpio":               at(0, "070707"),
	"rar":                at(0, "Rar!\x1a\x07"),
	"PDF":                at(0, "%PDF-1.7"),
	"vmdk descriptor":    []byte("# Disk DescriptorFile\nversion=1"),
	"vhdx":               at(0, "vhdxfile"),
	"vhd image":          at(0, "conectix"),
	"vdi":                at(64, "\x7f\x10\xda\xbe"),
	"qed":                at(0, "QED\x00"),
	"tar archive":        at(257, "ustar"),
	"zip":                at(0, "PK\x03\x04"),
	"inside another":     gzipped(nil),
	"web page":           []byte("\n<!DOCTYPE html><title>Sign in</title>"),
	"XML":                []byte(`<?xml version="1.0"?><Error>NoSuchKey</Error>`),
	"JSON":               []byte(`{"error": "not found"}`),
}

func TestFormatIsReadFromTheBytes(t *testing.T) {
	for name, c := range usableHeads {
		if got, err := image.Inspect(bytes.NewReader(c.head)); err != nil || got != c.want {
			t.Errorf("%s: got %+v and error %v, want %+v", name, got, err, c.want)
		}
	}
}

func TestUnusableContentIsNamed(t *testing.T) {
	for name, head := range unusableHeads {
		if _, err := image.Inspect(bytes.NewReader(head)); !image.IsUnusable(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("got error %v, want it to say %q", err, name)
		}
	}
}

// FuzzInspect holds that nothing which QEMU would open as qcow2 passes as another format, or with a file name in it.
func FuzzInspect(f *testing.F) {
	for _, c := range usableHeads {
		f.Add(c.head[:min(len(c.head), 512)])
	}
	for _, head := range unusableHeads {
		f.Add(head[:min(len(head), 512)])
	}
	f.Fuzz(func(t *testing.T, head []byte) {
		header, err := image.Inspect(bytes.NewReader(head))
		if err != nil {
			if !image.IsUnusable(err) {
				t.Fatalf("error %v is not an UnusableError", err)
			}
			return
		}
		isQcow2 := bytes.HasPrefix(head, []byte("QFI\xfb"))
		if isQcow2 != (header.Format == image.FormatQcow2) {
			t.Fatalf("taken for %s", header.Format)
		}
		if !isQcow2 {
			return
		}
		const externalDataBit = 4
		if binary.BigEndian.Uint64(head[8:]) != 0 || (head[7] == 3 && head[79]&externalDataBit != 0) {
			t.Fatal("an image that names another file was accepted")
		}
		if header.VirtualSize <= 0 || header.MinLength <= 0 {
			t.Fatalf("impossible sizes in %+v", header)
		}
	})
}
