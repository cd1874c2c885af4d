//go:build e2e

package manifests_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
)

// imageServer stands in for the web servers and registries that samples name. Its images are small and empty.
type imageServer struct {
	url, dir, containerDisk string
	qcow2, iso              []byte
}

func newImageServer(t *testing.T) *imageServer {
	t.Helper()
	s := &imageServer{dir: t.TempDir()}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(s.dir)))
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL

	file := filepath.Join(harness.Dir(t), "disk.qcow2")
	harness.DefaultHost(t).Run("qemu-img", "create", "-f", "qcow2", file, "1M")
	qcow2, err := os.ReadFile(file)
	harness.Must(t, err)
	iso, err := bootconfig.CloudInit(bootconfig.NoCloud{})
	harness.Must(t, err)
	s.qcow2, s.iso = qcow2, iso.Data

	container, err := crane.Image(map[string][]byte{"disk/disk.qcow2": qcow2})
	harness.Must(t, err)
	s.containerDisk = server.Listener.Addr().String() + "/disk:1"
	harness.Must(t, crane.Push(container, s.containerDisk))
	return s
}

// redirect points a Volume's source at an image of the same sort on this server.
func (s *imageServer) redirect(t *testing.T, source map[string]any) {
	t.Helper()
	address, err := url.Parse(text(source, "url"))
	harness.Must(t, err)
	name, content := path.Base(address.Path), s.qcow2
	if strings.HasSuffix(name, ".iso") {
		content = s.iso
	}
	if member := text(source, "member"); member != "" {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		harness.Must(t, w.WriteHeader(&tar.Header{Name: member, Mode: 0o644, Size: int64(len(content))}))
		_, err := w.Write(content)
		harness.Must(t, errors.Join(err, w.Close()))
		content = archive.Bytes()
	}

	dir, err := os.MkdirTemp(s.dir, "")
	harness.Must(t, err)
	serve := func(name string, content []byte) string {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
		return s.url + "/" + filepath.Base(dir) + "/" + name
	}
	source["url"] = serve(name, content)
	if address.Scheme == "oci" {
		source["url"] = "oci://" + s.containerDisk
	}
	if source["checksum"] != nil {
		source["checksum"] = fmt.Sprintf("sha256:%x", sha256.Sum256(content))
	}
	if source["checksumURL"] != nil {
		source["checksumURL"] = serve("SHA256SUMS", fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(content), name))
	}
}
