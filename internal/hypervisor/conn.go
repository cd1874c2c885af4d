// Package hypervisor talks to libvirt. It is the only importer of go-libvirt, whose calls take no context and wait for ever,
// and adds what that lacks: deadlines, shared connections that come back, typed errors and events.
package hypervisor

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/digitalocean/go-libvirt"
	lru "github.com/hashicorp/golang-lru/v2"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/parsed"
)

// Target says how to reach one libvirt daemon.
type Target struct {
	// Key changes whenever the connection must be made anew, as when credentials are rotated.
	Key string
	// Config is the provider config, as "name" or "namespace/name".
	Config string
	// Address is the daemon's place in messages and status. It holds no credentials.
	Address string
	// DriverURI is what the daemon is asked to open: qemu:///system or qemu:///session.
	DriverURI string
	// Dial gives a connection on which libvirt's protocol can start. The context bounds only the dialing.
	Dial func(ctx context.Context) (net.Conn, error)

	// meter is set by the Manager.
	meter *meter
}

// Conn is an open connection to a host. It is safe for concurrent use. Once lost it stays lost; a Manager makes the next.
type Conn struct {
	target Target
	facts  Facts
	// timeout bounds each call. It is zero on a dedicated connection, which its context bounds.
	timeout time.Duration
	// libvirtd serves five calls of a client at a time, so slow mutations get a link of their own and delay no Observe.
	// Events come on a third.
	reader, writer *link
	// idleLinks are those that calls about pools have used and left.
	idleLinks chan *link

	life  context.Context
	close context.CancelCauseFunc

	*caches
}

// caches are what a connection shares with its dedicated connections. They are valid only while its events keep coming.
type caches struct {
	pools *poolGate
	// down holds the drivers that could not be reached on connecting.
	down      map[*driver]bool
	revisions revisions
	// endings has how each domain's last run ended, by name.
	endings *lru.Cache[string, Ending]
	// secrets and volumes have the last parse of each one's XML.
	secrets *parsed.Cache[libvirt.UUID, string]
	volumes *parsed.Cache[VolumeID, *libvirtxml.StorageVolume]
}

func newCaches() *caches {
	endings, _ := lru.New[string, Ending](maxEndings) // Only a size below one fails.
	return &caches{endings: endings, secrets: parsed.NewCache[libvirt.UUID, string](), volumes: parsed.NewCache[VolumeID, *libvirtxml.StorageVolume]()}
}

// Open connects to a host without a Manager, for a command that runs once. The caller closes it.
func Open(ctx context.Context, target Target, timeout time.Duration) (*Conn, error) {
	return open(ctx, context.WithoutCancel(ctx), target, timeout, &poolGates{}, func(Event) {})
}

// open dials within ctx a connection that lasts as long as life.
func open(ctx, life context.Context, target Target, timeout time.Duration, gates *poolGates, notify func(Event)) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c := &Conn{target: target, timeout: timeout, idleLinks: make(chan *link, maxPoolCalls+maxSpareReads), caches: newCaches()}
	c.life, c.close = context.WithCancelCause(life)
	if err := c.start(ctx, gates, notify); err != nil {
		c.close(err)
		return nil, err
	}
	return c, nil
}

func (c *Conn) start(ctx context.Context, gates *poolGates, notify func(Event)) (err error) {
	if c.writer, err = c.dial(ctx, nil); err != nil {
		return err
	}
	if c.reader, err = c.dial(ctx, nil); err != nil {
		return err
	}
	if c.facts, err = readFacts(ctx, c); err != nil {
		return err
	}
	if c.facts.Daemon == DaemonSession && c.opensAsSystem(ctx) {
		return c.unreachable(errors.New("libvirt access: the uri asks for a session, but this is the system daemon; end the uri in /system, or log in as the session's user"))
	}
	host := c.Key()
	c.pools = gates.join(c.life, host, notify)
	// The drivers are probed before the subscription. A later probe then notices each restart that ends their events.
	c.findDownDrivers()
	events, err := c.dial(ctx, func(event Event) {
		event.Host, event.Config = host, c.target.Config
		c.noteEnding(event)
		c.revisions.bump(event.Kind, event.Name)
		notify(event)
	})
	if err != nil {
		return err
	}
	return c.subscribe(events)
}

// opensAsSystem tells the daemons apart. The system daemon also opens as root's session, but no session opens as the system.
func (c *Conn) opensAsSystem(ctx context.Context) bool {
	probe := &Conn{target: c.target}
	probe.target.DriverURI = "qemu:///" + DaemonSystem
	probe.life, probe.close = context.WithCancelCause(c.life)
	defer probe.Close()
	_, err := probe.dial(ctx, nil)
	return err == nil
}

// Dedicated opens a further connection to the same host, for work that may be slow or hang: transfers, clones and agent queries.
// Its calls have no deadline but that of ctx. It closes when ctx ends, when c is lost, or on Close.
func (c *Conn) Dedicated(ctx context.Context) (*Conn, error) {
	d := &Conn{target: c.target, facts: c.facts, caches: c.caches}
	d.life, d.close = context.WithCancelCause(ctx)
	unlink := context.AfterFunc(c.life, func() { d.close(context.Cause(c.life)) })
	context.AfterFunc(d.life, func() { unlink() })

	dialing, cancel := context.WithTimeout(d.life, max(c.timeout, time.Second))
	defer cancel()
	l, err := d.dial(dialing, nil)
	if err != nil {
		d.close(err)
		return nil, err
	}
	d.reader, d.writer = l, l
	return d, nil
}

// Close ends a connection from Open or Dedicated, and with it every call in flight.
func (c *Conn) Close() {
	c.close(errClosed)
}

// Context ends when the connection does. Background work on a host runs under it.
func (c *Conn) Context() context.Context {
	return c.life
}

// Facts describes the host as it was on connecting.
func (c *Conn) Facts() Facts {
	return c.facts
}

// Address is where the host was reached.
func (c *Conn) Address() string {
	return c.target.Address
}

// Key names the daemon, whichever config leads to it. Locks and topics are keyed by it. It is not stored:
// a host without a firmware UUID gets a new one at each start of libvirtd.
func (c *Conn) Key() string {
	return c.facts.UUID + "/" + c.facts.Hostname + "/" + c.facts.Daemon
}
