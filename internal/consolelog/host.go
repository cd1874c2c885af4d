// Package consolelog keeps and reads the logs of guests' serial consoles.
//
// The host's virtlogd writes each log, and rotates it. libvirt shows a file only as a volume, so each log has a pool of its own.
// Whenever libvirt reads a pool's folder, it takes each file's first bytes for the header of an image, and a guest can choose those.
// So the pool is started on an empty folder, its files are made as raw volumes, and it is not refreshed after that.
// Only a restart of libvirt or of its host has the folder read again. Of what libvirt then finds, only a file's length is used.
package consolelog

import (
	"context"
	"path"
	"sync"

	"golang.org/x/time/rate"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
)

// Host is the console logs of one host. It lasts as long as its connection.
type Host struct {
	conn  *hypervisor.Conn
	locks locks.Scope
	// downloads bounds what all guests of the host together can have the provider read, and so write to the cluster.
	downloads *rate.Limiter

	mu        sync.Mutex
	home      string
	followers map[Log]*follower
}

// NewHost makes a Host that follows no log yet.
func NewHost(conn *hypervisor.Conn, scope locks.Scope) *Host {
	return &Host{conn: conn, locks: scope, downloads: rate.NewLimiter(hostDownloadsPerSecond, hostDownloadsPerSecond), followers: map[Log]*follower{}}
}

// Place gives the log that the domain with that UUID is to have on this host.
func (h *Host) Place(ctx context.Context, uuid string) (Log, error) {
	// SELinux lets virtlogd write only below /var/log/libvirt.
	if h.conn.Facts().Daemon == hypervisor.DaemonSystem {
		return logIn("/var/log", uuid), nil
	}
	h.mu.Lock()
	home := h.home
	h.mu.Unlock()
	if home == "" {
		var err error
		if home, err = h.conn.SessionHome(ctx); err != nil {
			return "", err
		}
		h.mu.Lock()
		h.home = home
		h.mu.Unlock()
	}
	return logIn(path.Join(home, ".local/state"), uuid), nil
}
