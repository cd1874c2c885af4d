//go:build e2e

package realhosts

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The test image is imageSize bytes of imageByte. Its size is no multiple of LVM's extents, so a logical volume has a tail after it.
const (
	imageSize = 5 << 20
	imageByte = 0x5a
)

type volumeSpec = v1alpha1.VolumeParameters

// store is a test's Env with a Pool on one backend. Tests on the stock host are not parallel, since it has one emulated CPU.
type store struct {
	*harness.Env
	t    *testing.T
	pool *v1alpha1.Pool
}

// byStockSocket reaches the stock host by its socket. A login over SSH costs the emulated machine many seconds, so only the claims use that.
// Its domains use KVM, since an emulated one would take the machine's only CPU.
func byStockSocket(t *testing.T) *harness.Env {
	t.Helper()
	e := harness.New(t)
	e.Host = harness.StockHost(t)
	e.Config = e.Name("stock")
	config := e.ClusterConfig(e.Config, e.URI())
	config.Spec.VirtType = ""
	e.Create(config)
	t.Cleanup(func() {
		defer e.Delete(config)
		e.Remove(e.Resources()...)
	})
	return e
}

func newStore(t *testing.T, e *harness.Env, short string, spec v1alpha1.PoolParameters) store {
	t.Helper()
	s := store{Env: e, t: t, pool: &v1alpha1.Pool{ObjectMeta: e.Meta(short), Spec: v1alpha1.PoolSpec{ManagedResourceSpec: e.Spec(), ForProvider: spec}}}
	s.Create(s.pool)
	s.WaitReady(s.pool)
	return s
}

// folder gives a dir pool on the same host.
func (s store) folder(short string) store {
	s.t.Helper()
	return newStore(s.t, s.Env, short, v1alpha1.PoolParameters{})
}

func (s store) run(name string, test func(s store)) {
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(store{Env: s.For(t), t: t, pool: s.pool.DeepCopy()})
	})
}

func (s store) add(short string, spec volumeSpec) *v1alpha1.Volume {
	s.t.Helper()
	spec.PoolRef = harness.Ref(s.pool)
	v := s.Volume(short, spec)
	s.Create(v)
	return v
}

func (s store) ready(short string, spec volumeSpec) *v1alpha1.Volume {
	s.t.Helper()
	v := s.add(short, spec)
	s.WaitReady(v)
	return v
}

func (s store) resize(v *v1alpha1.Volume, capacity string) {
	s.t.Helper()
	s.Update(v, func() { v.Spec.ForProvider.Capacity = harness.Quantity(capacity) })
}

// grow raises a volume's capacity, and waits until it has it.
func (s store) grow(v *v1alpha1.Volume, capacity string) {
	s.t.Helper()
	s.resize(v, capacity)
	s.WaitReady(v)
	if got := v.Status.AtProvider.Capacity; got != capacity {
		s.t.Errorf("%s has %s, want %s", v.Name, got, capacity)
	}
}

func blank(capacity string) volumeSpec { return volumeSpec{Capacity: harness.Quantity(capacity)} }

func cloneOf(v *v1alpha1.Volume) volumeSpec {
	return volumeSpec{CloneFrom: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(v)}}
}

func overlayOf(v *v1alpha1.Volume) volumeSpec {
	return volumeSpec{BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(v)}}
}

func from(url string) volumeSpec { return volumeSpec{Source: &v1alpha1.ImageSource{URL: url}} }

// image imports the test image.
func (s store) image() volumeSpec {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(imageSize))
		_, _ = w.Write(bytes.Repeat([]byte{imageByte}, imageSize))
	}))
	s.t.Cleanup(server.Close)
	return from(server.URL)
}

// wantContent checks that a volume starts with so many bytes of the test image, and that all the rest is zero.
func (s store) wantContent(v *v1alpha1.Volume, length int64) {
	s.t.Helper()
	status := v.Status.AtProvider
	source := status.Path
	if !strings.HasPrefix(source, "/") {
		source = "rbd:" + source
	}
	argv := []string{"qemu-io", "-r", "-U", "-f", status.Format, source}
	for pattern, span := range map[int][2]int64{imageByte: {0, length}, 0: {length, harness.Quantity(status.Capacity).Value()}} {
		if span[1] > span[0] {
			argv = append(argv, "-c", "read -P "+strconv.Itoa(pattern)+" "+strconv.FormatInt(span[0], 10)+" "+strconv.FormatInt(span[1]-span[0], 10))
		}
	}
	s.Run(argv...)
}

// attach runs a machine without a system on the volumes, so that QEMU has opened them.
func (s store) attach(short string, volumes ...*v1alpha1.Volume) *v1alpha1.Domain {
	s.t.Helper()
	domain := s.machine(short, volumes...)
	s.Create(domain)
	s.WaitReady(domain)
	harness.Must(s.t, harness.Contains(s.Virsh("domstate", domain.Name), "running"))
	return domain
}

func (s store) machine(short string, volumes ...*v1alpha1.Volume) *v1alpha1.Domain {
	domain := s.Domain(short)
	for i, v := range volumes {
		domain.Spec.ForProvider.Disks = append(domain.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "disk" + strconv.Itoa(i), VolumeRef: harness.Ref(v)})
	}
	return domain
}

// refresh waits its turn, since libvirt refuses while a volume is being made.
func (s store) refresh() {
	s.t.Helper()
	s.Eventually(func() error {
		_, err := s.TryVirsh("pool-refresh", s.pool.Name)
		return err
	})
}

// wantNone checks that the pool's storage has nothing of these volumes.
func (s store) wantNone(volumes ...*v1alpha1.Volume) {
	s.t.Helper()
	s.refresh()
	listed := s.Virsh("vol-list", s.pool.Name)
	for _, v := range volumes {
		if strings.Contains(listed, v.Name) {
			s.t.Errorf("%s is left in:\n%s", v.Name, listed)
		}
	}
}
