package nic

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/guests"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// Report is what a domain has to show for its interfaces.
type Report struct {
	// Details are all keys of the connection secret, or nil if the secret must stay as it is.
	Details map[string]string
	// Waiting says what a running domain still waits for, and what to do about it.
	Waiting string
	// Cut are the interfaces to plug back into their networks.
	Cut []Cut
}

// Discover works out the addresses from what the watchers have heard, and sets them and AgentConnected in status.
// It never waits for the guest: a new answer wakes the resource.
func Discover(ctx context.Context, s *lifecycle.Session, cr *v1alpha1.Domain, m Machine) Report {
	d := newDiscovery(s, cr, m)
	interfaces, attachments := d.attachments(ctx)
	if m.Live == nil {
		d.guest.Stopped()
	}
	var findings []finding
	var observations []v1alpha1.InterfaceObservation
	for _, a := range attachments {
		f := d.learn(ctx, a)
		observation := v1alpha1.InterfaceObservation{Name: a.Name, MAC: a.id.MAC, Addresses: address.Strings(f.Addresses)}
		if len(f.Addresses) > 0 {
			observation.Source = cmp.Or(f.Addresses[0].Source, v1alpha1.SourceAgent)
		}
		if observation.Source == v1alpha1.SourceDeclared && f.pooled() {
			observation.Source = v1alpha1.SourceAllocated
		}
		findings, observations = append(findings, f), append(observations, observation)
	}

	var report Report
	if m.Live != nil {
		var cutOff []string
		report.Cut, cutOff = d.checkPorts(ctx)
		report.Waiting = cmp.Or(strings.Join(cutOff, "; "), d.wait(interfaces, findings))
	}
	s.SetCondition(d.agentCondition())
	if d.failure != nil {
		s.Log.V(1).Info("cannot tell the addresses now", "error", d.failure)
		s.WakeAfter(time.Second)
		return report
	}
	report.Details = address.Details(m.UUID, Hostname(cr), observations, primary(interfaces))
	cr.Status.AtProvider.Interfaces, cr.Status.AtProvider.IP = observations, report.Details[address.KeyIP]
	return report
}

type discovery struct {
	s       *lifecycle.Session
	cr      *v1alpha1.Domain
	machine Machine
	guest   *guests.Guest
	channel channelState
	// failure is set when something could not be read, so that what was published must stand.
	failure error
}

// finding is what is known of one interface.
type finding struct {
	attachment
	address.Known
	plugged bool
	// view is of the libvirt network that the running guest is on, if any.
	view *networks.View
}

func newDiscovery(s *lifecycle.Session, cr *v1alpha1.Domain, m Machine) *discovery {
	d := &discovery{s: s, cr: cr, machine: m, guest: s.Guests.Guest(s.Owner, s.Name, m.UUID), channel: agentChannel(m.Live)}
	if m.Live != nil {
		s.WakeOn(d.guest.Topic())
		d.guest.Running(ptr.Deref(m.Live.ID, 0), d.channel == channelConnected)
	}
	return d
}

// attachments gives the interfaces of the spec. A machine of someone else's making whose spec names none shows all that it has.
func (d *discovery) attachments(ctx context.Context) ([]v1alpha1.Interface, []attachment) {
	interfaces := d.cr.Spec.ForProvider.Interfaces
	if len(interfaces) == 0 && d.machine.Adopted {
		for i, device := range d.machine.devices() {
			interfaces = append(interfaces, v1alpha1.Interface{Name: fmt.Sprintf("eth%d", i), MAC: v1alpha1.MACAddress(device.MAC), WaitFor: v1alpha1.WaitForNone})
		}
	}
	// Resolve reports what is wrong with the spec. The guest has its addresses all the same.
	followed, _ := follow(ctx, d.s, interfaces)
	ids, _ := d.machine.identify(d.s, followed)
	return interfaces, d.machine.attach(followed, ids)
}

// learn merges the latest answers into what is known of an interface.
func (d *discovery) learn(ctx context.Context, a attachment) finding {
	a = d.machine.asRunning(a)
	f := finding{attachment: a}
	device, plugged := nicxml.Find(nicxml.Devices(d.machine.Live), a.id.MAC)
	if f.plugged = plugged; !plugged {
		d.guest.Unplugged(a.id.MAC)
		return f
	}
	nic, leases := a.addressing(), &networks.Leases{}
	nic.Stale = d.machine.State.StaleLeases
	if device.Network != "" {
		view, err := d.s.Networks.Read(ctx, device.Network, fresh.Routine)
		d.failure = cmp.Or(d.failure, hypervisor.IgnoreNotFound(err))
		f.view = view
	}
	if f.view != nil {
		leases = d.s.Networks.Leases(ctx, f.view, fresh.Routine)
		d.s.Networks.WatchLeases(d.s.Waiter(), f.view, a.id.MAC)
	}
	for _, ip := range nic.Declared {
		switch {
		case device.Network == "":
			nic.Static = append(nic.Static, ip)
		case f.view == nil:
		case f.view.Current().HandsOut(ip):
			d.s.Networks.WatchLeases(d.s.Waiter(), f.view, ip.String())
		case f.view.Current().Contains(ip) || !f.view.Current().OwnsBridge():
			nic.Static = append(nic.Static, ip)
		}
	}
	before, remembered := d.guest.Recall(device)
	if !remembered {
		before = d.published(ctx, a, leases.HeldBy(nic))
	}
	if f.Known = before; d.failure == nil {
		f.Known = d.guest.Merge(device, nic, before, leases)
	}
	return f
}

// published recovers what an earlier process, or an earlier connection, knew. The secret is written first, so it is trusted first.
func (d *discovery) published(ctx context.Context, a attachment, leases []address.Lease) address.Known {
	var status v1alpha1.InterfaceObservation
	for _, observation := range d.cr.Status.AtProvider.Interfaces {
		if observation.MAC == a.id.MAC {
			status = observation
		}
	}
	details, err := d.s.Published(ctx)
	d.failure = cmp.Or(d.failure, err)
	texts, ok := address.Recover(details, a.Name, a.id.MAC)
	if !ok {
		texts = status.Addresses
	}
	var known address.Known
	for _, ip := range address.Parse(texts...) {
		found := address.Address{IP: ip}
		if len(status.Addresses) > 0 && status.Addresses[0] == ip.String() {
			found.Source = status.Source
		}
		if found.Source == v1alpha1.SourceAllocated {
			found.Source = v1alpha1.SourceDeclared
		}
		known.Addresses = append(known.Addresses, found)
	}
	// A lease that was not published is one that the agent has contradicted, if there is an agent to have done so.
	if d.channel == channelConnected || status.Source == v1alpha1.SourceAgent {
		for _, lease := range leases {
			known.Weighed = append(known.Weighed, lease.IP)
		}
	}
	return known
}

// wait says what the domain lacks, and sets the watchers' pace by it.
func (d *discovery) wait(interfaces []v1alpha1.Interface, findings []finding) string {
	var reasons []string
	watchers := map[string]*networks.LeaseWatcher{}
	arp := false
	for i, f := range findings {
		lacks := ""
		if waits(interfaces, i) {
			lacks = address.Lacks(f.waitFor(), f.declared(), f.Addresses)
		}
		if lacks != "" {
			reasons = append(reasons, fmt.Sprintf("interface %s (%s) waits for %s: %s", f.Name, f.id.MAC, lacks, d.remedy(f)))
		}
		if lacks != "" && f.leased() {
			watchers[f.id.MAC] = d.s.Networks.Watcher(f.view)
		}
		// Where there are leases, the ARP table could only repeat them, or those of an earlier boot.
		byARP := len(f.Addresses) == 0 || f.Addresses[0].Source == v1alpha1.SourceARP
		arp = arp || (f.plugged && f.User == nil && !f.leased() && byARP)
	}
	d.guest.Ask(arp, d.guest.SetWaiting(len(reasons) > 0, watchers))
	return strings.Join(reasons, "; ")
}

func (f finding) leased() bool {
	return f.view != nil && f.view.Current().ServesDHCP()
}

func (f finding) waitFor() v1alpha1.WaitFor {
	if f.WaitFor != "" {
		return f.WaitFor
	}
	known := f.declared()
	if f.view != nil {
		for _, subnet := range f.view.Current().Subnets {
			known = append(known, subnet.Gateway)
		}
	}
	if len(known) > 0 && !slices.ContainsFunc(known, netip.Addr.Is4) {
		return v1alpha1.WaitForIPv6
	}
	return v1alpha1.WaitForIPv4
}
