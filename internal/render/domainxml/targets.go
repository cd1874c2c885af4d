package domainxml

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Slot is the place that a disk was given. The domain's record keeps it, so that a disk never moves.
type Slot struct {
	Target string `json:"target"`
	// Source is a digest of the source that was declared. It is empty for none.
	Source string `json:"source,omitempty"`
	// Boots marks the root disk, where it is not the machine's first hard disk.
	Boots bool `json:"boots,omitempty"`
}

// Is says whether this source was the declared one.
func (s Slot) Is(source string) bool {
	return s.Source == drift.Digest(source)
}

// Target returns the device name of a disk element.
func Target(disk *etree.Element) string {
	return drift.Value(disk, "target/@dev")
}

// SourceOf names the content of a disk or backingStore element: a path, a URL, or pool/volume. It is "" for none.
func SourceOf(disk *etree.Element) string {
	value := func(part string) string { return drift.Value(disk, "source/"+part) }
	switch {
	case value("@protocol") != "":
		return networkName(value("@protocol"), value("host/@name"), value("host/@port"), value("@name"))
	case value("@volume") != "":
		return value("@pool") + "/" + value("@volume")
	default:
		return cmp.Or(value("@file"), value("@dev"), value("@dir"))
	}
}

func networkName(protocol, host, port, name string) string {
	if port != "" && port != defaultPorts[protocol] {
		host = net.JoinHostPort(host, port)
	}
	return protocol + "://" + host + "/" + strings.TrimPrefix(name, "/")
}

// source names the disk's content as SourceOf does.
func (d *disk) source() string {
	switch source := d.content.Source; {
	case source == nil:
		return ""
	case source.File != nil:
		return source.File.File
	case source.Block != nil:
		return source.Block.Dev
	case source.Network != nil && len(source.Network.Hosts) > 0:
		return networkName(source.Network.Protocol, source.Network.Hosts[0].Name, source.Network.Hosts[0].Port, source.Network.Name)
	default:
		return d.content.Pool + "/" + d.content.Name
	}
}

func (d *disk) fingerprint() string {
	if d.content.Source == nil {
		return ""
	}
	return drift.Digest(d.source())
}

// uses reports whether a disk or backingStore element has this disk's content.
func (d *disk) uses(e *etree.Element) bool {
	source := SourceOf(e)
	return source != "" && (source == d.source() || source == d.content.Pool+"/"+d.content.Name)
}

// placer gives each disk its target.
type placer struct {
	*renderer
	// present are the machine's disks by target, also those that only the running guest still has.
	present map[string]*etree.Element
	claimed map[string]bool
}

// place finds each disk's target: the one in the spec, else the one it had, else where the machine has its content, else a free one.
func (r *renderer) place(disks []*disk) error {
	p := &placer{renderer: r, present: map[string]*etree.Element{}, claimed: map[string]bool{}}
	for _, domain := range []*etree.Element{r.Live, r.Defined} {
		for _, e := range Devices(domain, TagDisk) {
			p.present[Target(e)] = e
		}
	}
	for _, generated := range r.FirstBootDisks {
		p.claimed[generated.Target.Dev] = true
	}
	for _, step := range []func(*disk) error{p.byTarget, p.byRecord, p.bySource, p.byFreeTarget} {
		for _, d := range disks {
			if d.target != "" {
				continue
			}
			if err := step(d); err != nil {
				return fmt.Errorf("disks[%s]: %w", d.spec.Name, err)
			}
		}
	}
	r.Declaration.Slots = map[string]Slot{}
	for _, d := range disks {
		r.Declaration.Slots[d.spec.Name] = Slot{Target: d.target, Source: d.fingerprint()}
		if was, known := r.Input.Slots[d.spec.Name]; known && r.Adopted && was.Target != d.target {
			r.retargeted[was.Target] = d.target
		}
	}
	return nil
}

func (p *placer) byTarget(d *disk) error {
	if d.spec.Target == "" {
		return nil
	}
	if p.claimed[d.spec.Target] {
		return fmt.Errorf("target %s is taken by another disk: write another", d.spec.Target)
	}
	p.describe(d, p.present[d.spec.Target])
	p.claim(d, d.spec.Target)
	return nil
}

func (p *placer) byRecord(d *disk) error {
	p.offer(d, p.Input.Slots[d.spec.Name].Target)
	return nil
}

func (p *placer) bySource(d *disk) error {
	var matches []string
	move, moved := p.knownMove(d)
	for _, target := range slices.Sorted(maps.Keys(p.present)) {
		own := p.present[target]
		emptyDrives := p.Adopted && d.content.Source == nil && SourceOf(own) == "" && drift.Value(own, "@device") == deviceCdrom
		if (d.uses(own) || moved && SourceOf(own) == move.To || emptyDrives) && p.fits(d, target) {
			matches = append(matches, target)
		}
	}
	if len(matches) > 1 {
		return fmt.Errorf("it matches several disks of the machine (%s): write the target of the one you mean", strings.Join(matches, ", "))
	}
	if len(matches) == 1 {
		p.offer(d, matches[0])
	}
	return nil
}

// fits says whether a target is unclaimed and on the disk's bus.
func (p *placer) fits(d *disk, target string) bool {
	own := p.present[target]
	p.describe(d, own)
	return target != "" && !p.claimed[target] && (strings.HasPrefix(target, targetPrefix(d.bus)) || d.bus == drift.Value(own, "target/@bus"))
}

func (p *placer) offer(d *disk, target string) {
	if p.fits(d, target) {
		p.claim(d, target)
	}
}

func (p *placer) byFreeTarget(d *disk) error {
	const ideTargets = 4
	p.describe(d, nil)
	root := p.formerRoot()
	first := 0
	// A hard disk in front of the root disk would boot in its place.
	if d.device != deviceCdrom && d.bus != busIDE && busOf(root) == d.bus && (p.claimed[Target(root)] || p.isForeign(root)) {
		first = targetIndex(Target(root))
	}
	for i := first; d.bus != busIDE || i < ideTargets; i++ {
		if target := targetPrefix(d.bus) + letters(i); !p.claimed[target] && p.present[target] == nil {
			p.claim(d, target)
			return nil
		}
	}
	return fmt.Errorf("the IDE bus is full with %d drives: write bus: scsi", ideTargets)
}

func (p *placer) claim(d *disk, target string) {
	d.target, d.own, p.claimed[target] = target, p.present[target], true
}

// describe settles a disk's device and bus. Those of an adopted disk stay unless the spec names others.
func (p *placer) describe(d *disk, own *etree.Element) {
	d.device, d.bus = d.spec.Device, d.spec.Bus
	if p.Adopted {
		d.device, d.bus = cmp.Or(d.device, drift.Value(own, "@device")), cmp.Or(d.bus, drift.Value(own, "target/@bus"))
	}
	if d.device == "" {
		d.device = deviceDisk
		wantsVirtio := d.bus == busVirtio || strings.HasPrefix(d.spec.Target, "vd")
		if cmp.Or(d.spec.Format, d.content.Format) == formatISO {
			// There is no virtio cdrom, but a read-only disk serves an ISO as well.
			if d.readOnly = true; !wantsVirtio {
				d.device = deviceCdrom
			}
		}
	}
	d.bus = cmp.Or(d.bus, p.defaultBus(d))
}

func (p *placer) defaultBus(d *disk) string {
	machine := chipset(p.Hardware.Machine)
	switch target := d.spec.Target; {
	case strings.HasPrefix(target, "hd"), target == "" && d.device == deviceCdrom && machine == chipsetPC:
		return busIDE
	case d.device == deviceCdrom && machine == chipsetQ35:
		return busSATA
	case d.device == deviceDisk && !strings.HasPrefix(target, "sd"):
		return busVirtio
	default:
		return busSCSI
	}
}

func targetPrefix(bus string) string {
	switch bus {
	case busVirtio:
		return "vd"
	case busIDE:
		return "hd"
	default:
		return "sd"
	}
}

const alphabet = "abcdefghijklmnopqrstuvwxyz"

// letters counts as Linux names disks: a to z, then aa.
func letters(i int) string {
	if i < len(alphabet) {
		return alphabet[i : i+1]
	}
	return letters(i/len(alphabet)-1) + letters(i%len(alphabet))
}
