package image_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

// qemuFormats has arguments for qemuImage, with the space that smallDisk's blocks take in each.
var qemuFormats = map[string]int64{
	"qcow2": 128 << 10, "qcow2 -c": 128 << 10, "qcow2 -o extended_l2=on": 128 << 10, "qcow2 -o compat=0.10,cluster_size=1M": 2 * mib,
	"vmdk": 128 << 10, "vmdk -o subformat=streamOptimized": 128 << 10,
	"vpc -o force_size": 4 * mib, "vhdx -o block_size=1M": 2 * mib, "vdi": 2 * mib, "vdi -o static": 8 * mib,
}

func TestFormatsOfQEMUAreRecognisedAndMeasured(t *testing.T) {
	for format, data := range qemuFormats {
		t.Run(format, func(t *testing.T) {
			content := qemuImage(t, format)
			header, err := image.Inspect(bytes.NewReader(content))
			if err != nil || header.Format != strings.Fields(format)[0] || header.VirtualSize != 8*mib {
				t.Errorf("got %+v and error %v", header, err)
			}
			if got, err := image.Measure(bytes.NewReader(content), int64(len(content))); err != nil || got != data {
				t.Errorf("got %d bytes of data and error %v, want %d", got, err, data)
			}
			if header.Format != image.FormatVHD {
				wantContent(t, gzipped(content), image.Source{}, content)
			}

			cut := content[:len(content)-min(len(content)/2, 1100<<10)]
			if _, err := image.Measure(bytes.NewReader(cut), int64(len(cut))); !image.IsUnusable(err) || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("cut short: got error %v", err)
			}
		})
	}
}

// withFooter turns a vmdk into one as VMware streams it, whose header leaves the directory's offset to a footer.
func withFooter(vmdk []byte) []byte {
	streamed := slices.Concat(vmdk, make([]byte, 512), vmdk[:512], make([]byte, 512))
	copy(streamed[56:], bytes.Repeat([]byte{0xff}, 8))
	return streamed
}

func TestFooterOfAStreamedVMDKMustBeThereAndAgree(t *testing.T) {
	streamed := withFooter(qemuImage(t, "vmdk -o subformat=streamOptimized"))
	larger := bytes.Clone(streamed)
	larger[len(larger)-1024+15] = 1
	for want, content := range map[string][]byte{"": streamed, "truncated": streamed[:len(streamed)-1536], "damaged": larger} {
		if _, err := image.Measure(bytes.NewReader(content), int64(len(content))); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestFixedVHDIsRawWithoutItsFooter(t *testing.T) {
	fixed := qemuImage(t, "vpc -o subformat=fixed,force_size")
	for _, served := range [][]byte{fixed, gzipped(fixed), tarOf(file("disk.vhd", fixed))} {
		if header := wantContent(t, served, image.Source{}, smallDisk()); header.Format != image.FormatRaw {
			t.Errorf("taken for %s", header.Format)
		}
	}
	wantRefused(t, fixed[mib:], image.Source{}, "ends as a vhd image does")

	access, source := local(t, fixed)
	content := must(image.Open(t.Context(), access, source))
	defer content.Close()
	content.Limit(8 * mib)
	if _, err := io.Copy(io.Discard, content); err != nil || content.Size() != 8*mib {
		t.Errorf("in a volume of its own size: got size %d and error %v", content.Size(), err)
	}
}

func TestDynamicVHDKeepsTheEndThatItsGeometryLeavesOut(t *testing.T) {
	const creator, geometry, sum = 28, 56, 64
	vhd := qemuImage(t, "vpc -o force_size")
	copy(vhd[creator:], "vbox")
	copy(vhd[geometry:], []byte{0, 240, 4, 17})
	copy(vhd[sum:], make([]byte, 4))
	access, source := local(t, vhd)
	got := made(t, must(fetch(t, access, source)), "qemu-img convert -f vpc -O raw in out")
	if !bytes.Equal(got, smallDisk()) {
		t.Errorf("QEMU reads %d bytes, want the disk's %d", len(got), 8*mib)
	}
}

func patched(content []byte, offset int, patch string) []byte {
	content = bytes.Clone(content)
	copy(content[offset:], patch)
	return content
}

func TestImageThatNamesAnotherFileIsRefused(t *testing.T) {
	vmdk, vhdx, vdi := qemuImage(t, "vmdk"), qemuImage(t, "vhdx -o block_size=1M"), qemuImage(t, "vdi")
	extent, descriptorEnd := bytes.Index(vmdk, []byte("RW ")), 512+bytes.IndexByte(vmdk[512:], 0)
	vhdxFlags := bytes.Index(vhdx, []byte("metadata")) + 64<<10 + 4
	for name, c := range map[string]struct {
		served []byte
		phrase string
	}{
		"qcow2 overlay":          {made(t, sample(), "qemu-img create -f qcow2 -b in -F raw out"), "backing file"},
		"qcow2 with a data file": {made(t, nil, "qemu-img create -f qcow2 -o data_file=in out 1M"), "data file"},
		"vmdk with a parent":     {made(t, vmdk, "qemu-img create -f vmdk -b in -F vmdk out"), "parent"},
		"vmdk with a stray hint": {patched(vmdk, descriptorEnd+1, `parentFileNameHint="/etc/shadow"`), "parent"},
		"flat vmdk":              {made(t, nil, "qemu-img create -f vmdk -o subformat=monolithicFlat out 1M"), "names other files"},
		"split vmdk":             {made(t, nil, "qemu-img create -f vmdk -o subformat=twoGbMaxExtentSparse out 1M"), "names other files"},
		"part of a split vmdk":   {made(t, nil, "qemu-img create -f vmdk -o subformat=twoGbMaxExtentSparse a.vmdk 1M; mv a-s001.vmdk out"), "one extent"},
		"vmdk of no capacity":    {patched(vmdk, 12, string(make([]byte, 8))), "names other files"},
		"vmdk with a flat part":  {patched(vmdk, extent, "RW 16384 FLAT \"shadow\" 0\n"), "names other files"},
		"vmdk with two extents":  {patched(vmdk, descriptorEnd, "RW 8 SPARSE \"other\"\n"), "names other files"},
		"differencing vhd":       {patched(qemuImage(t, "vpc"), 63, "\x04"), "parent"},
		"differencing vhdx":      {patched(vhdx, vhdxFlags, "\x02"), "parent"},
		"differencing vdi":       {patched(vdi, 76, "\x04"), "parent"},
		"vdi with a parent":      {patched(vdi, 424, "\x01"), "parent"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, served := range [][]byte{c.served, gzipped(tarOf(file("disk.img", c.served)))} {
				access, source := local(t, served)
				// Open fails, so nothing of the image reaches the host.
				if _, err := image.Open(t.Context(), access, source); !image.IsUnusable(err) || !strings.Contains(err.Error(), c.phrase) {
					t.Errorf("got error %v, want it to say %q", err, c.phrase)
				}
			}
		})
	}
}

func TestBlockThatTheTableNamesManyTimesCountsEachTime(t *testing.T) {
	vdi := qemuImage(t, "vdi")
	vdi = patched(vdi, int(binary.LittleEndian.Uint32(vdi[340:])), string(make([]byte, 8*4)))
	if got, err := image.Measure(bytes.NewReader(vdi), int64(len(vdi))); err != nil || got != 8*mib {
		t.Errorf("got %d bytes of data and error %v", got, err)
	}
}

// folded stands for a large file, so that a fuzzer's changes hit its headers. It has the start of each 64 KiB, and the rest is zeros.
type folded []byte

const foldedPage, foldedPart = 64 << 10, 2560

func fold(content []byte) (f folded) {
	for page := range slices.Chunk(content[:min(len(content), 4*mib)], foldedPage) {
		f = append(f, page[:min(len(page), foldedPart)]...)
	}
	return f
}

func (f folded) length() int64 {
	return int64(len(f)/foldedPart*foldedPage + len(f)%foldedPart)
}

func (f folded) ReadAt(p []byte, offset int64) (n int, _ error) {
	for ; n < len(p); n, offset = n+1, offset+1 {
		if offset >= f.length() {
			return n, io.EOF
		}
		if p[n] = 0; offset%foldedPage < foldedPart {
			p[n] = f[offset/foldedPage*foldedPart+offset%foldedPage]
		}
	}
	return n, nil
}

// FuzzMeasure holds that the headers and tables of every format give sizes within their bounds, or an UnusableError.
func FuzzMeasure(f *testing.F) {
	for _, format := range []string{"qcow2", "vmdk", "vpc", "vhdx -o block_size=1M", "vdi"} {
		f.Add([]byte(fold(qemuImage(f, format))))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file := folded(content)
		header, err := image.Inspect(file)
		var data int64
		if err == nil && header.VirtualSize != 0 {
			data, err = image.Measure(file, file.length())
		}
		if (err != nil && !image.IsUnusable(err)) || data < 0 || data > header.VirtualSize {
			t.Fatalf("got %d bytes of data in %+v, and error %v", data, header, err)
		}
	})
}
