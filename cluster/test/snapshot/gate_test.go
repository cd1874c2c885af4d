//go:build e2e

package snapshot

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The procedures of libvirt's protocol by which a snapshot changes a host.
const (
	cloneVolume = 125
	writeRecord = 142
	markRun     = 264
	freeze      = 335
	thaw        = 336
	beginBackup = 421
)

var steps = []uint32{cloneVolume, writeRecord, markRun, freeze, thaw, beginBackup}

// A gate stands between the provider and a host's socket, and can hold back the answer to one call that the daemon has carried out.
type gate struct {
	t    *testing.T
	uri  string
	next atomic.Pointer[hold]
}

type hold struct {
	matches  func(procedure uint32) bool
	reached  atomic.Bool
	released chan struct{}
}

func newGate(t *testing.T, h *harness.Host) *gate {
	t.Helper()
	socket := filepath.Join(harness.Dir(t), "gate")
	g := &gate{t: t, uri: "qemu:///system?socket=" + socket}
	listener, err := net.Listen("unix", socket)
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go g.serve(client, h.Machine.Socket())
		}
	}()
	return g
}

// behindGate starts a host, and gives a site whose config leads to it through a gate.
func behindGate(t *testing.T) (*site, *gate) {
	t.Helper()
	h := harness.NewHost(t, harness.HostOptions{})
	g, e := newGate(t, h), harness.NewOn(t, h)
	config := e.ClusterConfig(e.Config, "")
	e.Update(config, func() { config.Spec.URI = g.uri })
	e.WaitReady(config)
	return newSite(t, e), g
}

func (g *gate) serve(client net.Conn, socket string) {
	defer client.Close()
	daemon, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	go func() {
		defer daemon.Close()
		_, _ = io.Copy(daemon, client)
	}()
	const remoteProgram, typeReply = 0x20008086, 1
	for {
		var header struct{ Length, Program, Version, Procedure, Type uint32 }
		if binary.Read(daemon, binary.BigEndian, &header) != nil {
			return
		}
		if h := g.next.Load(); h != nil && header.Program == remoteProgram && header.Type == typeReply && h.matches(header.Procedure) && g.next.CompareAndSwap(h, nil) {
			h.reached.Store(true)
			<-h.released
		}
		if binary.Write(client, binary.BigEndian, header) != nil {
			return
		}
		if _, err := io.CopyN(client, daemon, int64(header.Length)-int64(binary.Size(header))); err != nil {
			return
		}
	}
}

func (g *gate) hold(matches func(uint32) bool) *hold {
	h := &hold{matches: matches, released: make(chan struct{}, 1)}
	g.t.Cleanup(h.release)
	g.next.Store(h)
	return h
}

// after holds the answer to the next call of a procedure.
func (g *gate) after(procedure uint32) *hold {
	return g.hold(func(p uint32) bool { return p == procedure })
}

// afterStep holds the answer to the nth change from now.
func (g *gate) afterStep(n int32) *hold {
	var seen atomic.Int32
	return g.hold(func(p uint32) bool { return slices.Contains(steps, p) && seen.Add(1) == n })
}

func (h *hold) wait(s *site) {
	s.t.Helper()
	s.Eventually(func() error {
		if !h.reached.Load() {
			return errors.New("the provider has not made the call that is to be held")
		}
		return nil
	})
}

func (h *hold) release() {
	select {
	case h.released <- struct{}{}:
	default:
	}
}

// crawl creates a Snapshot, and slows its job for one large disk down to where it never ends. Hurry lets it end.
func (g *gate) crawl(s *site, snapshot *v1alpha1.Snapshot, target string) (hurry func()) {
	s.t.Helper()
	// virsh would take longer to start than the job takes.
	direct := libvirt.NewWithDialer(dialers.NewLocal(dialers.WithSocket(s.Machine.Socket())))
	harness.Must(s.t, direct.Connect())
	defer func() { _ = direct.Disconnect() }()
	name := snapshot.Spec.ForProvider.DomainRef.Name
	domain, err := direct.DomainLookupByName(name)
	harness.Must(s.t, err)
	slowed := make(chan error, 1)
	g.hold(func(p uint32) bool {
		if p == beginBackup {
			slowed <- direct.DomainBlockJobSetSpeed(domain, target, 1024, libvirt.DomainBlockJobSpeedBandwidthBytes)
		}
		return p == beginBackup
	}).release()
	s.Create(snapshot)
	s.Eventually(func() error {
		if len(slowed) == 0 {
			return errors.New("the job has not begun")
		}
		return nil
	})
	harness.Must(s.t, <-slowed)
	s.Eventually(func() error {
		return harness.Contains(s.Virsh("secret-dumpxml", recordUUID(snapshot)), "Copying")
	})
	return func() { s.Virsh("blockjob", name, target, "--bandwidth", "0") }
}
