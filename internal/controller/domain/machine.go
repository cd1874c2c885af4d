package domain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// machine is a domain as the host has it.
type machine struct {
	handle   hypervisor.Domain
	activity hypervisor.Activity
	// transient is true for a running domain that was undefined.
	transient bool
	autostart bool
	// frozen is true if its QEMU does not answer. Its XML has then not been read.
	frozen bool
	// liveXML is empty while the domain is off.
	definedXML, liveXML string
	*summary

	// The trees are parsed on demand, and have neither the record nor the run.
	defined, live *etree.Element
	// startedDisks are the disks that were declared when the running guest was started. They are parsed with the trees.
	startedDisks []domainxml.Slot
}

// summary is what every reconcile needs of a domain's XML. It is shared between reconciles; do not change it.
type summary struct {
	// record is nil for a foreign domain.
	record   *record
	run      liveplan.Run
	observed v1alpha1.DomainObservation
	// definedHardware is that of the next start.
	definedHardware domainxml.Hardware
	// definedLinks and liveLinks have only the interfaces and channels.
	definedLinks, liveLinks *libvirtxml.Domain
	definedPorts, livePorts map[string]nicxml.Port
	// consoleLog is the one that the guest writes to, now or after its next start.
	consoleLog consolelog.Log
}

// findMachine returns nil if libvirt says that there is no such domain. One of ours that was renamed is found by its UUID.
func (e *external) findMachine(ctx context.Context) (*machine, error) {
	m, err := e.readMachine(ctx, e.Conn.Domain, e.Name)
	if m != nil || err != nil || e.cr.Status.AtProvider.UUID == "" && !e.Deleting() {
		return m, err
	}
	if m, err = e.readMachine(ctx, e.Conn.DomainByUUID, e.uuid()); m == nil || m.record == nil || m.record.Owner != e.Owner {
		return nil, err
	}
	e.WakeOnObject(hypervisor.KindDomain, m.handle.Name())
	return m, nil
}

func (e *external) readMachine(ctx context.Context, lookUp func(context.Context, string) (hypervisor.Domain, error), key string) (*machine, error) {
	handle, err := lookUp(ctx, key)
	m := &machine{handle: handle}
	if err == nil {
		err = e.checkAnswers(ctx, handle)
	}
	if err == nil {
		err = m.read(ctx, e.Conn)
	}
	if hypervisor.IsNotFound(err) {
		e.memo.forget()
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	xml := sha256.Sum256([]byte(m.definedXML + m.liveXML))
	if e.memo.summary == nil || e.memo.xml != xml {
		if err := m.parse(); err != nil {
			return nil, err
		}
		e.memo.xml, e.memo.summary = xml, m.summary
	}
	m.summary = e.memo.summary
	return m, nil
}

func (m *machine) read(ctx context.Context, conn *hypervisor.Conn) (err error) {
	// The definition is read first. A copy that ends between two reads changes both, and the guest's disks must not be the older ones.
	if m.definedXML, err = conn.DefinedDomainXML(ctx, m.handle); err != nil {
		return err
	}
	if m.handle.Active() {
		if m.liveXML, err = conn.LiveDomainXML(ctx, m.handle); err != nil {
			return err
		}
		persistent, err := conn.DomainIsPersistent(ctx, m.handle)
		if err != nil {
			return err
		}
		m.transient = !persistent
	}
	// Read after the live XML, the activity shows whether that still was a running guest's.
	if m.activity, err = conn.DomainActivity(ctx, m.handle); err != nil {
		return err
	}
	switch {
	case !m.active():
		m.liveXML = ""
	case !m.handle.Active():
		// It has started since it was looked up, and the event brings the next look.
		m.activity = hypervisor.Off
	}
	m.autostart, err = conn.DomainAutostart(ctx, m.handle)
	return err
}

func (m *machine) active() bool {
	return m.activity.Active()
}

// parse fills in the trees, and the summary if there is none yet.
func (m *machine) parse() (err error) {
	if m.defined != nil {
		return nil
	}
	s := &summary{}
	if m.defined, err = drift.Parse(m.definedXML); err != nil {
		return fmt.Errorf("read the domain's XML: %w", err)
	}
	// A transient domain has only live XML, so its run shows in the definition too.
	liveplan.TakeRun(m.defined)
	if s.record, err = owner.Extract[state](m.defined); err != nil {
		return err
	}
	owner.Strip(m.defined)
	current := m.defined
	if m.active() {
		if m.live, err = drift.Parse(m.liveXML); err != nil {
			return fmt.Errorf("read the running domain's XML: %w", err)
		}
		s.run, current = liveplan.TakeRun(m.live), m.live
		if started, _ := owner.Extract[state](m.live); started != nil {
			m.startedDisks = slices.Collect(maps.Values(started.State.Disks))
		}
		owner.Strip(m.live)
	}
	if m.summary == nil {
		s.observed, s.definedLinks, s.liveLinks = domainxml.Status(current), linksOf(m.defined), linksOf(m.live)
		s.definedHardware, s.definedPorts, s.livePorts = domainxml.Observe(m.defined), nicxml.Ports(m.defined), nicxml.Ports(m.live)
		s.consoleLog = cmp.Or(consolelog.Of(m.live), consolelog.Of(m.defined))
		m.summary = s
	}
	return nil
}

// linksOf reads a domain's interfaces and channels, each by itself, so that one that libvirtxml cannot read hides no other.
func linksOf(domain *etree.Element) *libvirtxml.Domain {
	if domain == nil {
		return nil
	}
	links := &libvirtxml.Domain{Name: drift.Value(domain, "name"), UUID: drift.Value(domain, "uuid"), Devices: &libvirtxml.DomainDeviceList{}}
	if id, _ := strconv.Atoi(drift.Value(domain, "@id")); id > 0 {
		links.ID = &id
	}
	for _, element := range domainxml.Devices(domain, "interface") {
		if device := (libvirtxml.DomainInterface{}); device.Unmarshal(drift.Format(element)) == nil {
			links.Devices.Interfaces = append(links.Devices.Interfaces, device)
		}
	}
	for _, element := range domainxml.Devices(domain, "channel") {
		if device := (libvirtxml.DomainChannel{}); device.Unmarshal(drift.Format(element)) == nil {
			links.Devices.Channels = append(links.Devices.Channels, device)
		}
	}
	return links
}
