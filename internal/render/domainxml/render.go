// Package domainxml turns a Domain's spec and the host's facts into libvirt XML, and knows how that XML merges.
//
// A domain that the provider created is declared in full, defaults included. An adopted one is declared only
// as far as its spec goes, and where the spec leaves part of an element open, the machine's own value is declared.
package domainxml

import (
	"fmt"
	"maps"
	"strings"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/xmlpatch"
)

// Input is all that a domain's XML follows from.
type Input struct {
	Name, UUID string
	Spec       *v1alpha1.DomainParameters
	Hardware   Hardware
	// LibvirtVersion is the host's, as libvirt counts: 9.1.0 is 9001000.
	LibvirtVersion uint64
	// Adopted turns the defaults off.
	Adopted bool
	// Defined and Live are the domain on the host. Either is nil if there is none.
	Defined, Live *etree.Element
	// Slots are the places that the disks were given earlier, by name.
	Slots map[string]Slot
	// LostTargets are the disks, in their order, of a domain that was undefined by hand.
	LostTargets []string
	// Moves say where the data of declared sources has gone.
	Moves Moves
	// Chains are the bases of some files, by path, as their headers name them. Starting means that the domain is started next.
	Chains   map[string]*libvirtxml.DomainDiskBackingStore
	Starting bool
	// Volumes are the volumes of the disks that have one, by disk name.
	Volumes    map[string]Volume
	Interfaces []libvirtxml.DomainInterface
	// FirstBootDisks and SysInfo carry the first-boot config.
	FirstBootDisks   []libvirtxml.DomainDisk
	SysInfo          []libvirtxml.DomainSysInfo
	GraphicsPassword string
	// ConsoleLog is the file for the log of the first serial console, if the spec asks for one.
	ConsoleLog string
}

// Declaration is what a spec says about a domain's XML.
type Declaration struct {
	XML *etree.Element
	// Slots are the places of the disks, to be passed to the next Render.
	Slots map[string]Slot
	// Writable has the names of the disks whose declared source the guest writes to.
	Writable map[string]bool
	// Limited are the targets of the disks that have limits.
	Limited []string
	// Moves are those of the input that a disk follows. Accepted are the sources of those whose new place is itself declared.
	Moves    Moves
	Accepted []string
	// NewSources are the writable ones that the machine does not have yet. The host may remember a move of them.
	NewSources []string
	// UnreadChains are the files that should be in the input's Chains, and are not.
	UnreadChains []string
	// volumes are by disk name.
	volumes map[string]Volume
	// absent are etree paths of what the spec turns off, whoever put it there.
	absent []string
	// root is the target of the disk to boot from. retargeted has the new targets of an adopted machine's disks, by their old ones.
	root       string
	retargeted map[string]string
	// live is the running guest, or nil.
	live *etree.Element
	// extraRules are merge rules beyond Schema.
	extraRules []drift.Schema
	patched    bool
}

// Sourced reports whether the spec names the content of the disk at a target.
func (d *Declaration) Sourced(target string) bool {
	for _, slot := range d.Slots {
		if slot.Target == target {
			return slot.Source != ""
		}
	}
	return false
}

// renderer builds one declaration. Each concern adds its part to domain.
type renderer struct {
	Input
	Declaration
	domain *libvirtxml.Domain
	// byPath has the sources that are declared as a path, or that a move led to.
	byPath map[string]bool
	// inherited are etree paths of elements that are declared just as the machine has them.
	inherited []string
}

// Render declares a domain. Its errors are faults of the spec, worded for its author.
func Render(in Input) (*Declaration, error) {
	known := Moves{}
	maps.Copy(known, in.Moves)
	in.Moves = known
	declaration := Declaration{
		Writable: map[string]bool{}, Moves: Moves{}, volumes: in.Volumes, retargeted: map[string]string{},
		live: in.Live, extraRules: extraRules(in), patched: len(in.Spec.XMLPatches) > 0,
	}
	r := &renderer{Input: in, byPath: map[string]bool{}, Declaration: declaration, domain: &libvirtxml.Domain{
		Type:    in.Hardware.VirtType,
		Name:    in.Name,
		UUID:    in.UUID,
		SysInfo: in.SysInfo,
		Devices: &libvirtxml.DomainDeviceList{Interfaces: in.Interfaces},
	}}
	for _, concern := range []func() error{
		r.memory, r.vcpus, r.cpu, r.numaCells, r.os, r.firmware, r.features, r.disks, r.graphics, r.consoles, r.consoleLog, r.devices,
	} {
		if err := concern(); err != nil {
			return nil, err
		}
	}
	text, err := r.domain.Marshal()
	if err != nil {
		return nil, fmt.Errorf("write the domain's XML: %w", err)
	}
	if r.XML, err = drift.Parse(text); err != nil {
		return nil, fmt.Errorf("read the domain's XML: %w", err)
	}
	r.inherit()
	if err := r.addSMBIOS(); err != nil {
		return nil, err
	}
	entries, hadController := r.entries(), r.addSCSIController()

	doc := etree.NewDocumentWithRoot(r.XML)
	if err := xmlpatch.Apply(doc, in.Spec.XMLPatches); err != nil {
		return nil, err
	}
	if !hadController {
		r.addSCSIController()
	}
	r.yieldToPatchedLoader()
	r.dropDefaultVideo()
	r.matchWatchdogs()
	r.followMoves()
	if err := r.spellChains(); err != nil {
		return nil, err
	}
	return &r.Declaration, r.settleBootOrder(entries)
}

// defined returns a value of the machine as it is defined, or "".
func (r *renderer) defined(part string) string {
	return drift.Value(r.Defined, part)
}

// adopted is defined for an adopted machine, whose own value stands in for a default. It is "" for any other.
func (r *renderer) adopted(part string) string {
	if !r.Adopted {
		return ""
	}
	return r.defined(part)
}

// find is FindElement for a root that may be nil.
func find(root *etree.Element, path string) *etree.Element {
	if root == nil {
		return nil
	}
	return root.FindElement(path)
}

// inherit puts the machine's own elements in place of the rendered ones.
func (r *renderer) inherit() {
	for _, path := range r.inherited {
		own := find(r.Defined, path)
		if own == nil {
			continue
		}
		own = own.Copy()
		// Cookies are credentials, and the declared XML goes into the record.
		removeAll(own, ".//cookies")
		removeAll(r.XML, path)
		if parent := r.XML.FindElement(path[:strings.LastIndex(path, "/")]); parent != nil {
			parent.AddChild(own)
		}
	}
}

// removeAll removes what an etree path finds, and reports whether there was any.
func removeAll(root *etree.Element, path string) bool {
	found := root.FindElements(path)
	for _, e := range found {
		e.Parent().RemoveChild(e)
	}
	return len(found) > 0
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

// count converts a number that the API keeps from being negative.
func count(n int32) uint {
	return uint(max(n, 0))
}

func isTrue(b *bool) bool  { return b != nil && *b }
func isFalse(b *bool) bool { return b != nil && !*b }
