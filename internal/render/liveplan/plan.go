// Package liveplan compares a running guest with its definition. It says what can be changed live, and what waits for a restart.
package liveplan

import (
	"slices"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// Action is a kind of live change.
type Action int

// The actions of a Change.
const (
	UnplugDevice Action = iota
	PlugDevice
	UpdateDevice
	PlugVCPUs
	SetMemory
	SetLimits
)

// Change is one call that brings a running guest closer to its definition.
type Change struct {
	Action Action
	Path   drift.Path
	Field  string
	// Needs is the path of an earlier change, without which this one must not be made. It is empty for most.
	Needs drift.Path
	// Device is the XML to plug or update, the alias to unplug, or the target of the disk to limit.
	Device string
	// Throttles are the disk's new limits, by libvirt's names.
	Throttles map[string]uint64
	// To is the number of vCPUs or the KiB of memory that the guest is to have, and from the memory that it has.
	To, from uint
	// digest tells this change from a later one at the same path.
	digest string
}

// Plan is how a running guest differs from its definition.
type Plan struct {
	Changes []Change
	// Unplugging are the fields whose devices the guest was asked to release, and RetryAt is when to ask again.
	Unplugging []string
	RetryAt    time.Time
	// Restart are the fields that only a restart can change.
	Restart []string
}

// Idle reports whether there is nothing to do and nothing to wait for, but a restart.
func (p Plan) Idle() bool {
	return len(p.Changes) == 0 && len(p.Unplugging) == 0
}

// Changing returns the fields that are being changed live.
func (p Plan) Changing() []string {
	fields := slices.Clone(p.Unplugging)
	for _, change := range p.Changes {
		fields = append(fields, change.Field)
	}
	return fields
}

// Input is all that a plan follows from.
type Input struct {
	Declared      *domainxml.Declaration
	Defined, Live *etree.Element
	Run           Run
	Namer         domainxml.Namer
	Adopted       bool
	Now           time.Time
}

type planner struct {
	Input
	Plan
	// defined and running are the Pluggables of the definition and of the running guest.
	defined, running map[drift.Path]*etree.Element
	// waiting are the paths that wait for a restart.
	waiting []drift.Path
}

// New compares a running guest with its definition, in what the spec declares. What was attached by hand is not in there, and stays.
func New(in Input) Plan {
	p := &planner{Input: in, defined: Pluggables(in.Defined), running: Pluggables(in.Live)}
	p.waiting = p.redefinedPaths()
	p.unplugs()
	p.devices()
	p.filters()
	p.limits()
	p.passwords()
	p.vcpus()
	p.memory()
	p.Restart = append(p.Restart, in.Namer.Names(p.waiting)...)
	slices.Sort(p.Restart)
	p.Restart = slices.Compact(p.Restart)
	return p.Plan
}

// add plans a change, unless the running machine has refused the same one.
func (p *planner) add(change Change) {
	if refused, ok := p.Run.Refused[change.Path]; ok && refused == change.digest {
		p.waiting = append(p.waiting, change.Path)
		return
	}
	change.Field = p.Namer.Name(change.Path)
	p.Changes = append(p.Changes, change)
}

// passwords changes a display's password if it has one. QEMU decides at its start whether to ask for any.
func (p *planner) passwords() {
	for _, declared := range domainxml.Devices(p.Declared.XML, domainxml.TagGraphics) {
		at := "devices/graphics[@type='" + drift.Value(declared, "@type") + "']"
		running, path := p.Live.FindElement(at), domainxml.DevicePath(declared).Attribute(attributePassword)
		want, has := drift.Value(p.Defined.FindElement(at), "@"+attributePassword), drift.Value(running, "@"+attributePassword)
		switch {
		case running == nil || want == has || p.Adopted && declared.SelectAttr(attributePassword) == nil && want != "":
		case want == "" || has == "":
			p.waiting = append(p.waiting, path)
		default:
			display := running.Copy()
			display.CreateAttr(attributePassword, want)
			p.add(Change{Action: UpdateDevice, Path: path, Device: drift.Format(display)})
		}
	}
}

// vcpus plugs in vCPUs. It never unplugs one, which can crash QEMU.
func (p *planner) vcpus() {
	want, has := domainxml.VCPUsOf(p.Defined).Current, domainxml.VCPUsOf(p.Live)
	switch {
	case p.Declared.XML.SelectElement("vcpu") == nil || want == has.Current:
	case want < has.Current || want > has.Max:
		p.waiting = append(p.waiting, pathVCPUs)
	default:
		p.add(Change{Action: PlugVCPUs, Path: pathVCPUs, To: want, digest: strconv.FormatUint(uint64(want), 10)})
	}
}

// memory moves the balloon.
func (p *planner) memory() {
	want, has := domainxml.MemoryOf(p.Defined).Current, domainxml.MemoryOf(p.Live)
	asked := p.Run.Balloon
	switch {
	case p.Declared.XML.SelectElement("currentMemory") == nil:
	case want > has.Max:
		p.waiting = append(p.waiting, pathMemory)
	case max(want, has.Current)-min(want, has.Current) < domainxml.MemoryRounding && (asked.To == 0 || asked.To == want):
	// A guest without a balloon driver keeps all its memory, whatever it is asked.
	case asked == Balloon{From: has.Current, To: want}, has.Current == has.Max && asked.To == 0 && !p.Run.Redefined(pathMemory):
	default:
		p.add(Change{Action: SetMemory, Path: pathMemory, from: has.Current, To: want})
	}
}

// IsBeyond reports whether a running machine lacks what a change needs, so that only a restart can make it.
// libvirt refuses some such changes with a general error code, so its refusal alone does not tell.
func (c Change) IsBeyond(defined, live *etree.Element) bool {
	switch c.Action {
	case PlugVCPUs:
		// libvirt's XML does not show whether the machine type can take them.
		return true
	case SetMemory:
		return live.FindElement("devices/memballoon/alias") == nil
	case PlugDevice:
		return !domainxml.HasRoomFor(Pluggables(defined)[c.Path], defined, live)
	default:
		return false
	}
}
