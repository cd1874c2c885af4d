//go:build e2e

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const imageSize = 1 << 20

// imageOf is the raw image that serveImages has under a name. No part of it is zero, so none can be left out unnoticed.
func imageOf(name string) []byte {
	var seed [32]byte
	copy(seed[:], name)
	image := make([]byte, imageSize)
	_, _ = rand.NewChaCha8(seed).Read(image)
	copy(image, "a raw disk")
	return image
}

// serveImages gives a function that makes the parameters of a volume with imageOf(name).
func serveImages(t *testing.T) func(name string) v1alpha1.VolumeParameters {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(imageOf(strings.TrimPrefix(r.URL.Path, "/")))
	}))
	t.Cleanup(server.Close)
	return func(name string) v1alpha1.VolumeParameters {
		return v1alpha1.VolumeParameters{Source: &v1alpha1.ImageSource{URL: server.URL + "/" + name}}
	}
}

// mark writes to the start of a raw volume, as a guest would. A volume that is made anew loses it.
func mark(t *testing.T, volume *v1alpha1.Volume) []byte {
	t.Helper()
	marker := []byte("written to " + volume.Name)
	file, err := os.OpenFile(volume.Status.AtProvider.Path, os.O_WRONLY, 0)
	harness.Must(t, err)
	_, err = file.Write(marker)
	harness.Must(t, errors.Join(err, file.Close()))
	return marker
}

// wantBytes requires a raw volume to start with content.
func wantBytes(t *testing.T, volume *v1alpha1.Volume, content []byte) {
	t.Helper()
	got, err := os.ReadFile(volume.Status.AtProvider.Path)
	harness.Must(t, err)
	if !bytes.HasPrefix(got, content) {
		t.Errorf("volume %s has lost its bytes: it has %d, starting with %.40q", volume.Name, len(got), got)
	}
}

// idleDomain is a running machine with no system to boot, whose first interface has a reservation.
func idleDomain(e *harness.Env, short string, disk *v1alpha1.Volume, network *v1alpha1.Network, lastByte int) *v1alpha1.Domain {
	domain := e.Guest(short, disk, network)
	spec := &domain.Spec.ForProvider
	spec.Memory, spec.CloudInit = harness.Quantity("64Mi"), harness.Script("true")
	nic := &spec.Interfaces[0]
	nic.WaitFor, nic.Hostname = v1alpha1.WaitForNone, v1alpha1.DHCPName(short)
	nic.Addresses = []v1alpha1.IPAddress{addressIn(network, lastByte)}
	return domain
}

func addressIn(network *v1alpha1.Network, lastByte int) v1alpha1.IPAddress {
	return v1alpha1.IPAddress(strings.TrimSuffix(string(network.Spec.ForProvider.Subnets[0].CIDR), "0/24") + fmt.Sprint(lastByte))
}

// A stack is one resource of each kind, each using the others.
type stack struct {
	pool    *v1alpha1.Pool
	network *v1alpha1.Network
	disk    *v1alpha1.Volume
	domain  *v1alpha1.Domain
}

func newStack(e *harness.Env) stack {
	s := stack{pool: e.Pool("pool"), network: e.Network("lan")}
	s.disk = e.Volume("disk", v1alpha1.VolumeParameters{PoolRef: harness.Ref(s.pool), Format: "raw", Capacity: harness.Quantity("1Mi")})
	s.domain = idleDomain(e, "vm", s.disk, s.network, 10)
	return s
}

func (s stack) all() []harness.Managed {
	return []harness.Managed{s.pool, s.network, s.disk, s.domain}
}

func objects(resources []harness.Managed) []client.Object {
	all := make([]client.Object, len(resources))
	for i, resource := range resources {
		all[i] = resource
	}
	return all
}

// wantNames requires the first column of a virsh listing to be exactly these names.
func wantNames(t *testing.T, e *harness.Env, names []string, listing ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(e.Virsh(listing...)) {
		got = append(got, strings.Fields(line)[0])
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(got)), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("virsh %s (-want +got):\n%s", strings.Join(listing, " "), diff)
	}
}

// wantEmpty requires a host to have no object, record, guest or bridge, and the pools' folders to hold no file.
func wantEmpty(t *testing.T, e *harness.Env, pools ...*v1alpha1.Pool) {
	t.Helper()
	wantNames(t, e, nil, "list", "--all", "--name")
	wantNames(t, e, nil, "net-list", "--all")
	wantNames(t, e, nil, "pool-list", "--all")
	wantNames(t, e, nil, "secret-list")
	for bridge := range strings.Lines(e.Run("ip", "-brief", "link", "show", "type", "bridge")) {
		if strings.Fields(bridge)[0] != host.LANBridge {
			t.Errorf("a bridge is left: %s", bridge)
		}
	}
	for _, pool := range pools {
		if files, _ := os.ReadDir(pool.Spec.ForProvider.Path); len(files) > 0 {
			t.Errorf("files are left in %s: %v", pool.Name, files)
		}
	}
}
