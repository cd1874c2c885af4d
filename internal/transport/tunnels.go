package transport

import (
	"context"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// maxLogins stays below the ten unfinished logins at which sshd starts to drop new ones.
	maxLogins = 4
	maxIdle   = 4
	idleFor   = 90 * time.Second
	// reuseTimeout is how long a kept link may take to carry a new connection before it is given up for a fresh one.
	reuseTimeout = 3 * time.Second
)

// tunnels opens connections to a daemon over SSH. A link carries one connection at a time, so that a transfer delays nothing
// else; afterwards it is kept for a while, so that not every transfer costs a login.
type tunnels struct {
	route  *sshRoute
	logins chan struct{}

	mu   sync.Mutex
	idle map[*ssh.Client]*time.Timer
}

func newTunnels(route *sshRoute) *tunnels {
	return &tunnels{route: route, logins: make(chan struct{}, maxLogins), idle: map[*ssh.Client]*time.Timer{}}
}

func (t *tunnels) open(ctx context.Context) (net.Conn, error) {
	if link := t.takeIdle(); link != nil {
		brief, cancel := context.WithTimeout(ctx, reuseTimeout)
		conn, err := t.through(brief, link)
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	select {
	case t.logins <- struct{}{}:
	case <-ctx.Done():
		return nil, failure(StageConnecting, "%s: no answer in time to earlier logins; check that the host is up", t.route.target.address())
	}
	link, err := t.route.logIn(ctx)
	<-t.logins
	if err != nil {
		return nil, err
	}
	return t.through(ctx, link)
}

// through closes the link if it cannot carry a connection.
func (t *tunnels) through(ctx context.Context, link *ssh.Client) (net.Conn, error) {
	var conn *channelConn
	err := during(ctx, link, func() (err error) {
		conn, err = reachDaemon(ctx, link, t.route.target)
		return err
	})
	if err != nil {
		if conn != nil {
			_ = conn.Close()
			return nil, failure(StageAccess, "%s: %s; check that the libvirt daemon runs", t.route.target.host, cause(ctx, err))
		}
		return nil, err
	}
	go func() {
		if conn.endsCleanly() {
			t.keep(link)
		} else {
			_ = link.Close()
		}
	}()
	return conn, nil
}

func (t *tunnels) keep(link *ssh.Client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) >= maxIdle {
		_ = link.Close()
		return
	}
	t.idle[link] = time.AfterFunc(idleFor, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.idle, link)
		_ = link.Close()
	})
}

func (t *tunnels) takeIdle() *ssh.Client {
	t.mu.Lock()
	defer t.mu.Unlock()
	for link, expiry := range t.idle {
		if expiry.Stop() {
			delete(t.idle, link)
			return link
		}
	}
	return nil
}
