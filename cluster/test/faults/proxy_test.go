//go:build e2e

// Package faults tests that nothing is lost or doubled when the provider, a host or the connection between them fails.
package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// From libvirt's virnetprotocol.x and remote_protocol.x.
const (
	remoteProgram = 0x20008086
	typeCall      = 0
	typeReply     = 1
	typeMessage   = 2
	typeStream    = 3
	statusOK      = 0
	statusError   = 1

	procDomainInterfaceAddresses = 353
)

// mutations are the procedures that change a host.
var mutations = map[uint32]string{
	9: "DomainCreate", 11: "DomainDefineXML", 12: "DomainDestroy", 28: "DomainResume", 29: "DomainSetAutostart", 33: "DomainShutdown",
	160: "DomainAttachDeviceFlags", 161: "DomainDetachDeviceFlags", 174: "DomainUpdateDeviceFlags", 184: "DomainManagedSaveRemove",
	196: "DomainCreate", 199: "DomainSetVcpusFlags", 204: "DomainSetMemoryFlags", 231: "DomainUndefineFlags", 234: "DomainDestroy",
	251: "DomainBlockResize", 258: "DomainShutdown", 264: "DomainSetMetadata", 350: "DomainDefineXML", 392: "DomainDetachDeviceAlias",
	39: "NetworkCreate", 41: "NetworkDefineXML", 42: "NetworkDestroy", 48: "NetworkSetAutostart", 49: "NetworkUndefine", 291: "NetworkUpdate",
	77: "StoragePoolDefineXML", 78: "StoragePoolCreate", 79: "StoragePoolBuild", 80: "StoragePoolDestroy", 82: "StoragePoolUndefine",
	90: "StoragePoolSetAutostart", 93: "StorageVolCreateXML", 94: "StorageVolDelete", 125: "StorageVolCreateXMLFrom",
	208: "StorageVolUpload", 260: "StorageVolResize", 142: "SecretDefineXML", 144: "SecretSetValue", 146: "SecretUndefine",
	335: "DomainFsfreeze", 336: "DomainFsthaw", 421: "DomainBackupBegin",
	164: "DomainAbortJob", 302: "MigrateBegin", 303: "MigratePrepare", 305: "MigratePerform", 306: "MigrateFinish", 307: "MigrateConfirm",
}

type header struct {
	Length, Program, Version, Procedure, Type, Serial, Status uint32
}

// A frame is one message of libvirt's protocol.
type frame struct {
	header
	raw []byte
}

func readFrame(r io.Reader) (f frame, err error) {
	var raw bytes.Buffer
	if err = binary.Read(io.TeeReader(r, &raw), binary.BigEndian, &f.header); err == nil {
		_, err = io.CopyN(&raw, r, int64(f.Length)-int64(raw.Len()))
	}
	f.raw = raw.Bytes()
	return f, err
}

func (f frame) arguments() []byte { return f.raw[binary.Size(f.header):] }

// mutation names the change that a frame from the client asks for, if any. The end of an upload counts as one.
func (f frame) mutation() string {
	switch {
	case f.Program != remoteProgram:
		return ""
	case f.Type == typeStream && f.Status == statusOK && mutations[f.Procedure] != "":
		return "end of upload"
	case f.Type == typeCall:
		return mutations[f.Procedure]
	default:
		return ""
	}
}

// A verdict is what the proxy does with a frame from the client.
type verdict int

const (
	pass verdict = iota
	// loseCall keeps the frame from the daemon.
	loseCall
	// loseReply lets the daemon do the work, and keeps its answer from the client.
	loseReply
)

// A proxy stands between the provider and a host's socket.
type proxy struct {
	uri, daemon string

	mu    sync.Mutex
	judge func(frame) verdict
	links map[net.Conn]*link
	// owed counts the replies that are to be lost and have not come yet.
	owed int
}

// A link is one connection through the proxy.
type link struct {
	// orphaned picks the frames of a driver whose daemon has restarted since the link was made. It may be nil.
	orphaned func(frame) bool
}

// restartDriver does to the open links what the restart of a modular daemon does:
// they get no more of its events, and an error for each of its calls.
func (p *proxy) restartDriver(isDrivers func(frame) bool) {
	p.locked(func() {
		for _, l := range p.links {
			l.orphaned = isDrivers
		}
	})
}

func (l *link) isOrphaned(f frame) bool {
	return l.orphaned != nil && f.Program == remoteProgram && l.orphaned(f)
}

// socketClosed is libvirt's answer to a call for a driver whose daemon it has lost: an internal error of the RPC domain.
func socketClosed(call frame) []byte {
	const internalError, rpcDomain, levelError = 1, 7, 2
	const message = "internal error: client socket is closed"
	reply := struct {
		Header                                header
		Code, Domain, HasMessage, MessageSize uint32
		Message                               [(len(message) + 3) / 4 * 4]byte
		Level                                 uint32
		Unset                                 [7]uint32
	}{Header: call.header, Code: internalError, Domain: rpcDomain, HasMessage: 1, MessageSize: uint32(len(message)), Level: levelError}
	copy(reply.Message[:], message)
	reply.Header.Length, reply.Header.Type, reply.Header.Status = uint32(binary.Size(reply)), typeReply, statusError
	raw, _ := binary.Append(nil, binary.BigEndian, reply)
	return raw
}

func newProxy(t *testing.T, h *harness.Host) *proxy {
	t.Helper()
	socket := filepath.Join(harness.Dir(t), "proxy")
	listener, err := net.Listen("unix", socket)
	harness.Must(t, err)
	p := &proxy{uri: "qemu:///system?socket=" + socket, daemon: h.Machine.Socket(), links: map[net.Conn]*link{}}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return p
}

// behindProxy starts a host, and gives an Env whose config leads to it through a proxy.
func behindProxy(t *testing.T, options harness.HostOptions) (*harness.Env, *proxy) {
	t.Helper()
	h := harness.NewHost(t, options)
	p, e := newProxy(t, h), harness.NewOn(t, h)
	t.Cleanup(p.cut)
	config := configOf(e)
	e.Update(config, func() { config.Spec.URI = p.uri })
	e.WaitReady(config)
	return e, p
}

func configOf(e *harness.Env) *v1alpha1.ClusterProviderConfig {
	config := e.ClusterConfig(e.Config, "")
	e.Get(config)
	return config
}

func (p *proxy) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// setJudge has judge decide on each frame from the client, under the proxy's lock. Nil passes all.
func (p *proxy) setJudge(judge func(frame) verdict) { p.locked(func() { p.judge = judge }) }

// stall keeps connections open, and new ones too, but lets no call through.
func (p *proxy) stall() { p.setJudge(func(frame) verdict { return loseCall }) }

// cut drops every connection, and passes all from then on.
func (p *proxy) cut() {
	p.locked(func() {
		p.judge = nil
		for client := range p.links {
			_ = client.Close()
		}
		clear(p.links)
	})
}

func (p *proxy) openLinks() (n int) {
	p.locked(func() { n = len(p.links) })
	return n
}

// waitForDaemon waits until the daemon has finished every call whose reply is to be lost.
func (p *proxy) waitForDaemon(e *harness.Env) {
	e.Eventually(func() (err error) {
		p.locked(func() {
			if p.owed > 0 {
				err = fmt.Errorf("the daemon has not finished %d calls", p.owed)
			}
		})
		return err
	})
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	daemon, err := net.Dial("unix", p.daemon)
	if err != nil {
		return
	}
	defer daemon.Close()
	toLose := map[uint32]bool{}
	l := &link{}
	p.locked(func() { p.links[client] = l })
	defer p.locked(func() {
		delete(p.links, client)
		p.owed -= len(toLose)
		clear(toLose)
	})

	go func() {
		defer client.Close()
		p.relay(client, daemon, func(f frame) bool {
			if f.Type == typeMessage {
				return !l.isOrphaned(f)
			}
			if !toLose[f.Serial] {
				return true
			}
			delete(toLose, f.Serial)
			p.owed--
			return false
		})
	}()
	p.relay(daemon, client, func(f frame) bool {
		if l.isOrphaned(f) {
			_, _ = client.Write(socketClosed(f))
			return false
		}
		decided := pass
		if p.judge != nil {
			decided = p.judge(f)
		}
		if decided == loseReply && !toLose[f.Serial] {
			toLose[f.Serial] = true
			p.owed++
		}
		return decided != loseCall
	})
}

// relay copies the frames that keep, which runs under the proxy's lock, lets through.
func (p *proxy) relay(to io.Writer, from io.Reader, keep func(frame) bool) {
	for {
		f, err := readFrame(from)
		if err != nil {
			return
		}
		kept := false
		p.locked(func() { kept = keep(f) })
		if !kept {
			continue
		}
		if _, err := to.Write(f.raw); err != nil {
			return
		}
	}
}
