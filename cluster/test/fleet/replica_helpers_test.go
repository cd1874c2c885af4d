//go:build e2e

package fleet_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// replicaSite is a fleet with a Pool on every host.
type replicaSite struct {
	*harness.Fleet
	t    *testing.T
	pool *v1alpha1.Pool
}

// replicated is a Pool, a Network or a replicated Volume.
type replicated interface {
	harness.Managed
	GetBinding() *v1alpha1.Binding
}

func newReplicaSite(t *testing.T, hosts int) replicaSite {
	t.Helper()
	f := harness.NewFleet(t, hosts, harness.HostOptions{})
	s := replicaSite{Fleet: f, t: t, pool: f.LocalPool("pool")}
	s.Create(s.pool)
	s.waitEverywhere(s.pool)
	return s
}

func (s replicaSite) run(name string, test func(s replicaSite)) {
	s.t.Run(name, func(t *testing.T) {
		f := *s.Fleet
		f.Env = f.For(t)
		test(replicaSite{Fleet: &f, t: t, pool: s.pool})
	})
}

// image builds a replicated Volume in the site's pool.
func (s replicaSite) image(short, url string) *v1alpha1.Volume {
	return s.Volume(short, v1alpha1.VolumeParameters{PoolRef: harness.Ref(s.pool), Replicated: true, Source: &v1alpha1.ImageSource{URL: url}})
}

// overlayOn builds an overlay that names its host.
func (s replicaSite) overlayOn(m *harness.Member, short string, base *v1alpha1.Volume) *v1alpha1.Volume {
	return s.On(m).Volume(short, v1alpha1.VolumeParameters{PoolRef: harness.Ref(s.pool), BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)}})
}

func stoppedWithDisk(e *harness.Env, short string, disk v1alpha1.Disk) *v1alpha1.Domain {
	domain := e.Domain(short)
	disk.Name = "root"
	domain.Spec.ForProvider.PowerState, domain.Spec.ForProvider.Disks = v1alpha1.PowerStopped, []v1alpha1.Disk{disk}
	return domain
}

func (s replicaSite) path(v *v1alpha1.Volume) string {
	return filepath.Join(s.pool.Spec.ForProvider.Path, v.Name)
}

// waitOn waits until status gives a host that reason, for the present generation, with every phrase in its message.
func (s replicaSite) waitOn(m *harness.Member, r replicated, reason xpv2.ConditionReason, phrases ...string) string {
	s.t.Helper()
	s.WaitFor(r, fmt.Sprintf("%s on %s with %q", reason, m.Name, phrases), func() bool {
		got := r.GetBinding().Replica(m.Name)
		return got != nil && got.Reason == reason && got.Ready == (reason == xpv2.ReasonAvailable) &&
			got.ObservedGeneration == r.GetGeneration() && harness.Contains(got.Message, phrases...) == nil
	})
	return r.GetBinding().Replica(m.Name).Message
}

func (s replicaSite) waitReadyOn(m *harness.Member, resources ...replicated) {
	s.t.Helper()
	for _, r := range resources {
		s.waitOn(m, r, xpv2.ReasonAvailable)
	}
}

// waitEverywhere waits until the resources are Ready on every listed host.
func (s replicaSite) waitEverywhere(resources ...replicated) {
	s.t.Helper()
	for _, name := range s.Group.Spec.Hosts {
		s.waitReadyOn(s.Member(string(name)), resources...)
	}
	for _, r := range resources {
		s.WaitReady(r)
	}
}

// sumOn is empty if the host has no such file.
func (s replicaSite) sumOn(m *harness.Member, v *v1alpha1.Volume) string {
	out, _ := m.TryRun("sha256sum", s.path(v))
	sum, _, _ := strings.Cut(out, " ")
	return sum
}

func (s replicaSite) wantContent(v *v1alpha1.Volume, content []byte, members ...*harness.Member) {
	s.t.Helper()
	for _, m := range members {
		if got, want := s.sumOn(m, v), fmt.Sprintf("%x", sha256.Sum256(content)); got != want {
			s.t.Errorf("%s on %s has the checksum %q, want %s", v.Name, m.Name, got, want)
		}
	}
}

func (s replicaSite) hasRecord(m *harness.Member, v *v1alpha1.Volume) bool {
	_, err := m.TryVirsh("secret-dumpxml", owner.VolumeRecordUUID(s.pool.Name, v.Name))
	return err == nil
}

func (s replicaSite) wantNoTrace(v *v1alpha1.Volume, members ...*harness.Member) {
	s.t.Helper()
	for _, m := range members {
		if files := m.Run("ls", "-A", s.pool.Spec.ForProvider.Path); strings.Contains(files, v.Name) || s.hasRecord(m, v) {
			s.t.Errorf("%s has a record of %s (%t), or its file: %s", m.Name, v.Name, s.hasRecord(m, v), files)
		}
	}
}

// replicaContent is a raw image with data in every other MiB. It ends in zeros.
func replicaContent(seed byte, mebibytes int) []byte {
	const mib = 1 << 20
	content, noise := make([]byte, mebibytes*mib), rand.NewChaCha8([32]byte{seed})
	for offset := 0; offset < len(content)-mib; offset += 2 * mib {
		_, _ = noise.Read(content[offset:][:mib])
	}
	return content
}

// replicaSource is a server whose image a test can replace. Without one it fails.
type replicaSource struct {
	url      string
	content  atomic.Pointer[[]byte]
	requests atomic.Int32
}

func newReplicaSource(t *testing.T, content []byte) *replicaSource {
	source := &replicaSource{}
	source.content.Store(&content)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		source.requests.Add(1)
		content := *source.content.Load()
		if content == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	source.url = server.URL
	return source
}

func (r *replicaSource) wantRequests(t *testing.T, want int32) {
	t.Helper()
	if got := r.requests.Load(); got != want {
		t.Errorf("the source got %d requests, want %d", got, want)
	}
}

// holdUploads leads a host's config through a socket that stalls each connection after it has sent 2 MiB, until release.
func (s replicaSite) holdUploads(m *harness.Member) (release func()) {
	s.t.Helper()
	socket, released := filepath.Join(harness.Dir(s.t), "sock"), make(chan struct{})
	// It serves until the test binary ends, since the fleet's clean-up goes through it.
	listener, err := net.Listen("unix", socket)
	harness.Must(s.t, err)
	relay := func(client net.Conn) {
		defer client.Close()
		daemon, err := net.Dial("unix", m.Machine.Socket())
		if err != nil {
			return
		}
		go func() {
			defer daemon.Close()
			if _, err := io.CopyN(daemon, client, 2<<20); err == nil {
				<-released
				_, _ = io.Copy(daemon, client)
			}
		}()
		_, _ = io.Copy(client, daemon)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	s.Update(m.Config, func() { m.Config.Spec.URI = "qemu:///system?socket=" + socket })
	s.WaitReady(m.Config)
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	return release
}
