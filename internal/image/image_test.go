package image_test

import (
	"bytes"
	"crypto/sha512"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

// local puts content in an image folder of its own.
func local(t *testing.T, content []byte) (image.Access, image.Source) {
	t.Helper()
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "disk.img"), content, 0o600))
	return image.Access{Dir: dir}, image.Source{URL: "file://" + dir + "/disk.img"}
}

func TestArchivesAreUnpackedAndCheckedAsServed(t *testing.T) {
	for name, archive := range archives() {
		t.Run(name, func(t *testing.T) {
			access, source := local(t, archive)
			source.Checksum = checksum(archive)
			wantSample(t, access, source)
			source.Checksum = fmt.Sprintf("sha512:%X", sha512.Sum512(archive))
			wantSample(t, access, source)
			source.Checksum = checksum(sample())
			wantFailure(t, access, source, unusable, "what was served is "+checksum(archive))
		})
	}
}

func TestBytesAfterACompressedStreamAreNoDamage(t *testing.T) {
	signature := "# fake certificate\x00\x01FWx0"
	for name, archive := range archives() {
		for i, after := range []string{"\n", "\x00", "ab", signature, string(make([]byte, 70001)), "\x00\x00\x00" + signature} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				served := slices.Concat(archive, []byte(after))
				access, source := local(t, served)
				source.Checksum = checksum(served)
				wantSample(t, access, source)
			})
		}
	}
}

func TestStreamsThatFollowEachOtherAreOneImage(t *testing.T) {
	for name, archive := range archives() {
		access, source := local(t, slices.Concat(archive, archive, []byte("signature")))
		if got, err := fetch(t, access, source); err != nil || !bytes.Equal(got, slices.Concat(sample(), sample())) {
			t.Errorf("%s: got %d bytes and error %v", name, len(got), err)
		}
	}
}

func TestCompressorsOwnOutputIsUnpacked(t *testing.T) {
	disk := slices.Concat(noise(200<<10), make([]byte, 300<<10), sample())
	for _, command := range []string{"xz -0", "xz -0 -T2 --block-size=100000 --check=sha256", "xz -0 --check=none", "zstd -q", "zstd -q --no-check", "bzip2 -1", "gzip"} {
		t.Run(command, func(t *testing.T) {
			wantContent(t, made(t, disk, command+" <in >out; echo signed >>out"), image.Source{}, disk)
		})
	}
}

func TestInitrdKeepsAllItsArchives(t *testing.T) {
	first, second := slices.Concat([]byte("070701"), make([]byte, 506)), archives()["zstd"]
	served := slices.Concat(gzipped(first), []byte{0, 0, 0}, second)
	wantContent(t, served, image.Source{}, slices.Concat(first, second))
	wantContent(t, served, image.Source{Verbatim: true}, served)
	wantContent(t, slices.Concat(made(t, first, "bzip2 <in >out"), second), image.Source{}, slices.Concat(first, second))
}

func TestVerbatimTakesAnythingThatNamesNoOtherFile(t *testing.T) {
	for _, served := range [][]byte{[]byte("text\n"), gzipped(sample()), tarOf(file("disk.img", sample())), qemuImage(t, "vmdk"), qemuImage(t, "vpc -o subformat=fixed")} {
		if header := wantContent(t, served, image.Source{Verbatim: true}, served); header.Format != image.FormatRaw {
			t.Errorf("taken for %s", header.Format)
		}
	}
	wantRefused(t, qcow2(map[int]uint32{12: 512, 16: 8}), image.Source{Verbatim: true}, "backing file")
	wantRefused(t, at(0, "QED\x00"), image.Source{Verbatim: true}, "qed")
}

func TestDamageUnderTheRightChecksumIsUnusable(t *testing.T) {
	cut := gzipped(sample())[:200]
	access, source := local(t, cut)
	wantFailure(t, access, source, broken, "truncated or damaged")
	source.Checksum = checksum(cut)
	wantFailure(t, access, source, unusable, "truncated or damaged")
}

func TestImageThatUnpacksFarBeyondItsDiskIsRefused(t *testing.T) {
	bomb := slices.Concat(gzipped(qcow2(map[int]uint32{28: mib})), bytes.Repeat(gzipped(make([]byte, mib)), 30))
	wantRefused(t, bomb, image.Source{}, "unpacks to more than twice")

	access, source := local(t, bomb)
	content := must(image.Open(t.Context(), access, source))
	defer content.Close()
	content.Limit(16 * mib)
	if _, err := io.Copy(io.Discard, content); err != nil {
		t.Errorf("with the capacity raised: %v", err)
	}
}

// FuzzOpen holds that no image that names another file comes out of any decompressor or archive.
func FuzzOpen(f *testing.F) {
	for _, archive := range archives() {
		f.Add(append(archive, "signature"...))
	}
	box := tarOf(file("metadata.json", []byte("{}")), file("box.img", qcow2(nil)))
	f.Add(box)
	f.Add(tarOf(file("box.img", qcow2(map[int]uint32{12: 512, 16: 8}))))
	f.Add(gzipped(box))
	f.Fuzz(func(t *testing.T, served []byte) {
		access, source := local(t, served)
		content, err := image.Open(t.Context(), access, source)
		if err != nil {
			return
		}
		defer content.Close()
		// Even the part of an image that arrives before an error is on the host for a moment.
		got, _ := io.ReadAll(io.LimitReader(content, 16*mib))
		if err := image.CheckSafe(bytes.NewReader(got)); err != nil && len(got) > 0 {
			t.Fatalf("passed on as %s: %v", content.Format, err)
		}
	})
}

func TestArchiveCutAnywhereIsNeverComplete(t *testing.T) {
	const longestMagic = 6
	for name, archive := range archives() {
		t.Run(name, func(t *testing.T) {
			access, source := local(t, archive)
			for length := len(archive) - 1; length >= longestMagic; length-- {
				must(0, os.Truncate(strings.TrimPrefix(source.URL, "file://"), int64(length)))
				if got, err := fetch(t, access, source); err == nil {
					t.Fatalf("the first %d of %d bytes passed as a whole image of %d", length, len(archive), len(got))
				}
			}
		})
	}
}

func TestArchiveThatNeedsTooMuchMemoryIsRefused(t *testing.T) {
	const blockHeader, fourGiB = 12, 40
	xz := archives()["xz"]
	header := xz[blockHeader:][:(int(xz[blockHeader])+1)*4-crc32.Size]
	header[bytes.Index(header, []byte{0x21, 0x01})+2] = fourGiB
	zstdWithOneGiB := []byte("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x")

	for _, archive := range [][]byte{xz, slices.Concat(archives()["xz"], xz), zstdWithOneGiB} {
		access, source := local(t, archive)
		wantFailure(t, access, source, unusable, "more than 128 MiB")
	}
}

func TestTruncatedQcow2IsNeverComplete(t *testing.T) {
	access, source := local(t, qcow2(nil)[:1024])
	wantFailure(t, access, source, broken, "truncated")
}

func TestLimitHoldsWhetherOrNotTheLengthIsKnown(t *testing.T) {
	for name, served := range map[string][]byte{"plain": sample(), "compressed": gzipped(sample())} {
		for _, room := range []int{len(sample()) - 1, len(sample())} {
			access, source := local(t, served)
			content := must(image.Open(t.Context(), access, source))
			content.Limit(int64(room))
			_, err := io.Copy(io.Discard, content)
			content.Close()
			if fits := room == len(sample()); (err == nil) != fits || image.IsUnusable(err) == fits {
				t.Errorf("%s in %d bytes: got error %v", name, room, err)
			}
		}
	}
}

func TestFilesAreConfinedToTheImageFolder(t *testing.T) {
	access, source := local(t, sample())
	_, outside := local(t, sample())
	outsidePath := strings.TrimPrefix(outside.URL, "file://")
	must(0, os.Symlink(outsidePath, filepath.Join(access.Dir, "link")))
	must(0, syscall.Mkfifo(filepath.Join(access.Dir, "fifo"), 0o600))
	under := func(name string) image.Source { return image.Source{URL: "file://" + access.Dir + "/" + name} }

	wantSample(t, access, source)
	wantFailure(t, image.Access{}, source, unusable, "--image-dir")
	wantFailure(t, access, outside, unusable, "outside")
	wantFailure(t, access, under(must(filepath.Rel(access.Dir, outsidePath))), unusable, "outside")
	wantFailure(t, access, under("link"), broken, "escapes")
	wantFailure(t, access, under("fifo"), unusable, "not a regular file")
	wantFailure(t, access, under("missing"), broken, "no such file")
}
