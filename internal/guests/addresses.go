package guests

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

var timeToAddress = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name:    "provider_libvirt_time_to_address_seconds",
	Help:    "How long running domains waited for their addresses.",
	Buckets: prometheus.ExponentialBuckets(1, 2, 10),
})

// knownInterface is what is known of an interface, for as long as it stays attached to the same source.
type knownInterface struct {
	source string
	address.Known
}

// Recall gives what is known of an interface. It says false if only the published addresses can tell.
func (g *Guest) Recall(device nicxml.Device) (address.Known, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	remembered, ok := g.known[device.MAC]
	if ok && remembered.source != device.Source {
		return address.Known{}, true
	}
	return remembered.Known, ok || g.seenOff
}

// Unplugged forgets an interface that the guest does not have.
func (g *Guest) Unplugged(mac string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.known, mac)
}

// Merge adds the leases and the latest answers to what was known of an interface, and remembers the result.
func (g *Guest) Merge(device nicxml.Device, nic address.Interface, before address.Known, leases *networks.Leases) address.Known {
	answers := address.Answers{Leases: leases.HeldBy(nic)}
	for _, known := range before.Addresses {
		answers.Leases = append(answers.Leases, leases.At(known.IP)...)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	// What the agent said before the guest took a new lease is out of date.
	for _, leased := range address.Merge(nic, before, answers).Addresses {
		confirmed := slices.Contains(g.agent.sightings, address.Sighting{MAC: nic.MAC, IP: leased.IP})
		if leased.Source == v1alpha1.SourceLease && !confirmed && !slices.Contains(address.IPs(before.Addresses), leased.IP) {
			g.dropAnswer()
			g.settlingTill = time.Now().Add(settleTime)
		}
	}
	answers.Agent, answers.AgentSettled, answers.ARP = g.agent.sightings, g.agent.settled, g.arp
	if g.known == nil {
		g.known = map[string]knownInterface{}
	}
	g.known[nic.MAC] = knownInterface{source: device.Source, Known: address.Merge(nic, before, answers)}
	return g.known[nic.MAC].Known
}

// SetWaiting notes whether the domain waits for an address, and on which networks by MAC. It gives the time until which queries are fast.
func (g *Guest) SetWaiting(waiting bool, watchers map[string]*networks.LeaseWatcher) (fastUntil time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case waiting && g.waitingSince.IsZero():
		g.waitingSince = time.Now()
	case !waiting && !g.waitingSince.IsZero():
		timeToAddress.Observe(time.Since(g.waitingSince).Seconds())
		g.waitingSince = time.Time{}
	}
	if waiting {
		fastUntil = g.waitingSince.Add(networks.Patience)
		if g.firstAnswer.After(g.waitingSince) {
			fastUntil = g.firstAnswer.Add(networks.Patience)
		}
	}
	for mac, w := range g.watchers {
		if watchers[mac] != w {
			w.SetWaiting(mac, time.Time{})
		}
	}
	for mac, w := range watchers {
		w.SetWaiting(mac, fastUntil)
	}
	g.watchers = watchers
	return fastUntil
}

// HasPort says whether a network still has the guest's port. It asks the host once for each revision of the network.
// A port that cannot be asked about counts as there.
func (g *Guest) HasPort(ctx context.Context, network *hypervisor.Network, port string, revision uint64) (bool, error) {
	g.mu.Lock()
	seenAt, seen := g.ports[port]
	g.mu.Unlock()
	if port == "" || seen && seenAt == revision {
		return true, nil
	}
	has, err := g.host.conn.HasPort(ctx, network, port)
	if hypervisor.IsRefused(err) {
		return true, nil
	}
	if has {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.ports == nil {
			g.ports = map[string]uint64{}
		}
		g.ports[port] = revision
	}
	return has || err != nil, err
}
