//go:build e2e

package realhosts

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// imageAs imports the test image in a format. The lab converts it, since the stock host is slow.
func (s store) imageAs(format string) volumeSpec {
	s.t.Helper()
	dir := s.t.TempDir()
	raw := filepath.Join(dir, "raw")
	harness.Must(s.t, os.WriteFile(raw, bytes.Repeat([]byte{imageByte}, imageSize), 0o600))
	harness.Must(s.t, exec.Command("qemu-img", "convert", "-f", "raw", "-O", format, raw, filepath.Join(dir, "image")).Run())
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	s.t.Cleanup(server.Close)
	return from(server.URL + "/image")
}

func TestLVMVolumeIsConvertedFromAnImageWithOrWithoutAFilePool(t *testing.T) {
	g := newVolumeGroup(t)
	wantNoStaging := func(folder string) {
		t.Helper()
		if left := g.Run("ls", "-A", folder) + g.Virsh("pool-list", "--all"); strings.Contains(left, "provider-libvirt-staging") {
			t.Errorf("staging is left in:\n%s", left)
		}
	}

	alone := g.ready("qcow2", g.imageAs("qcow2"))
	g.wantContent(alone, imageSize)
	wantNoStaging("/var/lib/libvirt/images")

	files, spec := g.folder("files"), g.imageAs("vhdx")
	spec.Capacity = harness.Quantity("12Mi")
	g.wantContent(g.ready("vhdx", spec), imageSize)
	wantNoStaging(files.pool.Status.AtProvider.Path)
}
