package image_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/providerlibvirt/provider-libvirt/internal/image"
)

// sample is longer than a header. testdata/sample.bz2 holds the same, since Go cannot write bzip2.
func sample() []byte {
	block := make([]byte, 4096)
	for i := range block {
		block[i] = byte(i*7 + i/251)
	}
	return bytes.Repeat(block, 24)
}

// qcow2 is the start of a 1 GiB image, with words of its header replaced by offset.
func qcow2(words map[int]uint32) []byte {
	content := make([]byte, 4096)
	copy(content, "QFI\xfb")
	for _, set := range []map[int]uint32{{4: 3, 20: 9, 28: 1 << 30, 44: 1536, 52: 512}, words} {
		for offset, value := range set {
			binary.BigEndian.PutUint32(content[offset:], value)
		}
	}
	return content
}

func at(offset int, magic string) []byte {
	content := make([]byte, image.HeaderSize)
	copy(content[offset:], magic)
	return content
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compress[W io.WriteCloser](content []byte, open func(io.Writer) (W, error)) []byte {
	var packed bytes.Buffer
	w := must(open(&packed))
	must(w.Write(content))
	must(0, w.Close())
	return packed.Bytes()
}

func gzipped(content []byte) []byte {
	return compress(content, func(w io.Writer) (*gzip.Writer, error) { return gzip.NewWriter(w), nil })
}

func archives() map[string][]byte {
	return map[string][]byte{
		"gzip":  gzipped(sample()),
		"bzip2": must(os.ReadFile("testdata/sample.bz2")),
		"xz":    compress(sample(), xz.WriterConfig{BlockSize: 32 << 10, DictCap: 64 << 10}.NewWriter),
		"zstd":  compress(sample(), func(w io.Writer) (*zstd.Encoder, error) { return zstd.NewWriter(w) }),
	}
}

func checksum(content []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(content))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func sending(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
}

func fetch(t *testing.T, access image.Access, source image.Source) ([]byte, error) {
	t.Helper()
	content, err := image.Open(t.Context(), access, source)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func wantSample(t *testing.T, access image.Access, source image.Source) {
	t.Helper()
	if got, err := fetch(t, access, source); err != nil || !bytes.Equal(got, sample()) {
		t.Errorf("got %d bytes and error %v, want the %d of the sample", len(got), err, len(sample()))
	}
}

// Whether a failure is worth trying again soon.
const (
	broken   = false
	unusable = true
)

func wantFailure(t *testing.T, access image.Access, source image.Source, kind bool, text string) {
	t.Helper()
	_, err := fetch(t, access, source)
	if err == nil || !strings.Contains(err.Error(), text) || image.IsUnusable(err) != kind {
		t.Errorf("got error %v (unusable: %t), want one with %q (unusable: %t)", err, image.IsUnusable(err), text, kind)
	}
}

const mib = 1 << 20

func noise(length int) []byte {
	content := make([]byte, length)
	must(rand.NewChaCha8([32]byte{}).Read(content))
	return content
}

// smallDisk is 8 MiB, with data in two places.
func smallDisk() []byte {
	return slices.Concat(sample()[:64<<10], make([]byte, 8*mib-128<<10), sample()[:64<<10])
}

// made runs a shell command in a new folder that holds the input as "in", and gives the file "out".
// make unit installs the programs.
func made(t testing.TB, input []byte, command string) []byte {
	t.Helper()
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "in"), input, 0o600))
	shell := exec.Command("sh", "-ec", command)
	shell.Dir = dir
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
	return must(os.ReadFile(filepath.Join(dir, "out")))
}

// qemuImage is smallDisk in a format, which may be followed by options.
func qemuImage(t testing.TB, format string) []byte {
	t.Helper()
	return made(t, smallDisk(), "qemu-img convert -f raw -O "+format+" in out")
}

type entry struct {
	tar.Header
	content []byte
}

func file(name string, content []byte) entry {
	return entry{tar.Header{Name: name, Size: int64(len(content))}, content}
}

func tarOf(entries ...entry) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, e := range entries {
		must(0, w.WriteHeader(&e.Header))
		must(w.Write(e.content))
	}
	must(0, w.Close())
	return packed.Bytes()
}

// wantContent serves a file, and checks what it reads as. The source's URL is left empty.
func wantContent(t *testing.T, served []byte, source image.Source, want []byte) image.Header {
	t.Helper()
	access, at := local(t, served)
	source.URL = at.URL
	content, err := image.Open(t.Context(), access, source)
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if got, err := io.ReadAll(content); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes and error %v, want other %d", len(got), err, len(want))
	}
	return content.Header
}

func wantRefused(t *testing.T, served []byte, source image.Source, text string) {
	t.Helper()
	access, at := local(t, served)
	source.URL = at.URL
	wantFailure(t, access, source, unusable, text)
}
