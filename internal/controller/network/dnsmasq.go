package network

import (
	"context"
	"sync"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// libvirt does not watch a network's dnsmasq, and no call tells whether it runs. But it starts a dead one whenever an entry
// of the network changes, and fails that change if it cannot. So a guest that waits long for a lease is the sign,
// and a change that leaves nothing behind is both the test and the cure.

// longLeaseWait is the wait that casts doubt on dnsmasq, and the least time between two checks.
const longLeaseWait = time.Minute

// doubts are the networks whose dnsmasq may have died, by name.
type doubts struct {
	mu sync.Mutex
	// open is set until a check has passed. raised is when it was last set.
	open   map[string]bool
	raised map[string]time.Time
}

func doubtsOf(conn *hypervisor.Conn) *doubts {
	return hypervisor.Shared(conn, func() *doubts { return &doubts{open: map[string]bool{}, raised: map[string]time.Time{}} })
}

// NoteLeaseWait tells that a guest on the network has been waiting for a lease since then.
// If that is long, the network's resource checks its dnsmasq.
func NoteLeaseWait(conn *hypervisor.Conn, hub *wake.Hub, name string, since time.Time) {
	if time.Since(since) < longLeaseWait {
		return
	}
	d := doubtsOf(conn)
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.raised[name]) >= longLeaseWait {
		d.open[name], d.raised[name] = true, time.Now()
		hub.Announce(wake.Object(conn.Key(), hypervisor.KindNetwork, name))
	}
}

// doubtsDnsmasq says whether checkDnsmasq is due.
func (e *external) doubtsDnsmasq() bool {
	d := doubtsOf(e.s.Conn)
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.open[e.s.Name]
}

// checkDnsmasq has libvirt start the network's dnsmasq unless it runs.
func (e *external) checkDnsmasq(ctx context.Context) error {
	if err := e.nudge(ctx); hypervisor.IsRefused(err) {
		return lifecycle.Because(v1alpha1.ReasonStartFailed, "network %q serves no DHCP or DNS, since its dnsmasq has died and does not start again: %v; correct the host, and it is tried again", e.s.Name, err)
	} else if err != nil {
		return err
	}
	d := doubtsOf(e.s.Conn)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.open, e.s.Name)
	return nil
}

func (e *external) nudge(ctx context.Context) error {
	add, remove, possible := e.view.Live.Nudge()
	if !possible {
		return nil
	}
	unlock, err := e.s.Lock(ctx, entriesLock(e.s.Name))
	if err != nil {
		return err
	}
	defer unlock()
	// libvirt keeps an edit even if dnsmasq then fails, and an interrupted check may have left its entry.
	// Either way the removal that follows is what tells.
	if err := e.s.Conn.EditNetwork(ctx, e.view.Object, add, hypervisor.NetworkLive); err != nil && !hypervisor.IsRefused(err) {
		return err
	}
	err = e.s.Conn.EditNetwork(ctx, e.view.Object, remove, hypervisor.NetworkLive)
	if hypervisor.IsWrongState(err) {
		// The network has been stopped meanwhile.
		return nil
	}
	return err
}
