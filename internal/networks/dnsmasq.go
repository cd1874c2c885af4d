package networks

import (
	"context"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// libvirt does not watch a network's dnsmasq, and no call tells whether it runs. But libvirt starts a dead one whenever an entry
// of the network changes, and fails that change if it cannot. So when a guest waits long for a lease,
// the provider adds an entry and removes it again. That both tests dnsmasq and restarts it.

// longLeaseWait is the wait after which dnsmasq is checked, and the least time between two checks.
const longLeaseWait = time.Minute

type dnsmasqCheck struct {
	// due is set until a check has passed. askedAt is when it was last set.
	due     bool
	askedAt time.Time
}

// noteLeaseWait asks the network's resource for a check, if a guest has been waiting for a lease since long ago.
func (h *Host) noteLeaseWait(name string, since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(since) >= longLeaseWait && time.Since(h.dnsmasq[name].askedAt) >= longLeaseWait {
		h.dnsmasq[name] = dnsmasqCheck{due: true, askedAt: time.Now()}
		h.hub.Announce(wake.Object(h.conn.Key(), hypervisor.KindNetwork, name))
	}
}

// DnsmasqCheckDue says whether CheckDnsmasq should be called.
func (h *Host) DnsmasqCheckDue(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.dnsmasq[name].due
}

// CheckDnsmasq has libvirt start a running network's dnsmasq, unless that runs.
func (h *Host) CheckDnsmasq(ctx context.Context, view *View) error {
	name := view.Object.Name
	if err := h.nudge(ctx, view); hypervisor.IsRefused(err) {
		return notready.Because(v1alpha1.ReasonStartFailed, "network %q serves no DHCP or DNS, since its dnsmasq has died and does not start again: %v; correct the host, and it is tried again", name, err)
	} else if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dnsmasq[name] = dnsmasqCheck{askedAt: h.dnsmasq[name].askedAt}
	return nil
}

func (h *Host) nudge(ctx context.Context, view *View) error {
	add, remove, possible := view.Live.Nudge()
	if !possible {
		return nil
	}
	unlock, err := h.LockEntries(ctx, view.Object.Name)
	if err != nil {
		return err
	}
	defer unlock()
	// libvirt keeps an edit even if dnsmasq then fails, and an interrupted check may have left its entry.
	// Either way the removal that follows is what tells.
	if err := h.conn.EditNetwork(ctx, view.Object, add, hypervisor.NetworkLive); err != nil && !hypervisor.IsRefused(err) {
		return err
	}
	err = h.conn.EditNetwork(ctx, view.Object, remove, hypervisor.NetworkLive)
	if hypervisor.IsWrongState(err) {
		// The network has been stopped meanwhile.
		return nil
	}
	return err
}
