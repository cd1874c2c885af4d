package inventory

import (
	"cmp"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// Domain is what one domain uses. A running one lists its sources and interfaces twice: as they are, and as they will be at its next start.
type Domain struct {
	Name, UUID string
	Active     bool
	// Owner is nil for a domain that has no readable record.
	Owner     *owner.Owner
	Placement owner.Placement
	// Assigned are the addresses that its record gives it.
	Assigned []netip.Addr
	// VCPUs are those that are plugged in, and Memory is the most bytes that the guest can take. Each is the larger of now and the next start.
	VCPUs, Memory int64
	Sources       []Source
	Interfaces    []Interface
	// Unread is true while libvirt does not give the domain's XML, as for a guest that is stuck in a job.
	// The domain then has what it had when it was last read, which may be nothing, and may use anything.
	Unread bool
	// Known is false for a domain that has never been read.
	Known bool
}

// AsStarted rounds bytes of memory up as libvirt does at a start, so that a machine has one size whether it runs or not.
func AsStarted(bytes int64) int64 {
	const unit = domainxml.MemoryRounding << 10
	return (bytes + unit - 1) / unit * unit
}

// Unread names the domains of which it is not certain what they use.
func Unread(domains []*Domain) []string {
	var names []string
	for _, domain := range domains {
		if domain.Unread {
			names = append(names, domain.Name)
		}
	}
	return names
}

// Source is storage that a domain opens. It has a Path, or a Pool and Volume, or a Protocol and Name.
type Source struct {
	Path           string
	Pool, Volume   string
	Protocol, Name string

	// Target is the disk, such as vda. It is empty for a kernel, firmware or fw_cfg file.
	Target string
	// Format is the one that QEMU is told. It is empty where the XML names none.
	Format string
	// Ends is true for every layer of a chain whose end the XML shows. Any other chain may go on in an image's header.
	Ends bool
	// Backing is true for all but the top of a disk's chain. Of those, the destination of a running copy is Writable.
	Backing   bool
	Writable  bool
	Shareable bool
	// Live is true for the running guest, and false for its next start.
	Live bool
	// Saved is true for what only a guest in a managed save still needs.
	Saved bool
}

// Interface is a domain's link to a libvirt network, or to a bridge.
type Interface struct {
	MAC             string
	Network, Bridge string
	Live            bool
}

// Describe says what a domain uses, from its XML. The live XML is empty while it is off.
func Describe(definedXML, liveXML string) (*Domain, error) {
	d := &Domain{}
	if err := d.add(definedXML, false); err != nil || liveXML == "" {
		return d, err
	}
	return d, d.add(liveXML, true)
}

// recordState is the part of a domain's record that concerns other machines.
type recordState struct {
	Placement  owner.Placement
	Interfaces struct{ Assigned []address.Assignment }
}

// add reads with a tree library, since libvirtxml fails on values that it does not know.
func (d *Domain) add(text string, live bool) error {
	document := etree.NewDocument()
	if err := document.ReadFromString(strings.ToValidUTF8(text, "\uFFFD")); err != nil {
		return err
	}
	root := document.Root()
	if root == nil {
		return errors.New("its XML is empty")
	}
	if !live {
		if record, _ := owner.Extract[recordState](root); record != nil {
			d.Owner, d.Placement = record.GetOwner(), record.State.Placement
			for _, assignment := range record.State.Interfaces.Assigned {
				d.Assigned = append(d.Assigned, assignment.IP)
			}
		}
	}
	d.VCPUs = max(d.VCPUs, int64(domainxml.VCPUsOf(root).Current))
	d.Memory = max(d.Memory, AsStarted(int64(domainxml.MemoryOf(root).Max)<<10))
	for _, disk := range root.FindElements("devices/disk") {
		d.addDisk(disk, live)
	}
	for _, file := range []string{"os/kernel", "os/initrd", "os/dtb", "os/loader", "os/nvram"} {
		if element := root.FindElement(file); element != nil {
			d.addSource(Source{Path: strings.TrimSpace(element.Text()), Live: live})
		}
	}
	for _, entry := range root.FindElements("sysinfo/entry") {
		d.addSource(Source{Path: attribute(entry, "file"), Live: live})
	}
	for _, nic := range root.FindElements("devices/interface") {
		source := nic.SelectElement("source")
		d.Interfaces = append(d.Interfaces, Interface{
			MAC: attribute(nic.SelectElement("mac"), "address"), Network: attribute(source, "network"), Bridge: attribute(source, "bridge"), Live: live,
		})
	}
	return nil
}

// addSaved adds what a saved guest resumes with, as far as the definition has given it up.
func (d *Domain) addSaved(text string) error {
	var saved Domain
	if err := saved.add(text, false); err != nil {
		return err
	}
	for _, source := range saved.Sources {
		same := func(s Source) bool {
			return s.Path == source.Path && s.Pool == source.Pool && s.Volume == source.Volume && s.Name == source.Name
		}
		if source.Saved = true; !slices.ContainsFunc(d.Sources, same) {
			d.Sources = append(d.Sources, source)
		}
	}
	d.Interfaces = append(d.Interfaces, saved.Interfaces...)
	return nil
}

func (d *Domain) addDisk(disk *etree.Element, live bool) {
	top := Source{
		Target:    attribute(disk.SelectElement("target"), "dev"),
		Format:    attribute(disk.SelectElement("driver"), "type"),
		Writable:  disk.SelectElement("readonly") == nil,
		Shareable: disk.SelectElement("shareable") != nil,
		Live:      live,
	}
	d.addChain(top, disk)
	if mirror := disk.SelectElement("mirror"); mirror != nil {
		d.addChain(top.below(mirror, true), mirror)
	}
}

// addChain adds the source of a disk, mirror or backingStore element, its qcow2 data file, and the layers below it.
func (d *Domain) addChain(top Source, layer *etree.Element) {
	top.Ends = endsChain(layer)
	d.addSource(top.at(layer.SelectElement("source")))
	if data := layer.FindElement("source/dataStore"); data != nil {
		d.addChain(top.below(data, top.Writable), data)
	}
	if base := layer.SelectElement("backingStore"); base != nil {
		d.addChain(top.below(base, false), base)
	}
}

// endsChain says whether the backingStore elements below a layer end in an empty one.
func endsChain(layer *etree.Element) bool {
	base := layer.SelectElement("backingStore")
	return base != nil && (base.SelectElement("source") == nil || endsChain(base))
}

func (s Source) below(layer *etree.Element, writable bool) Source {
	return Source{Target: s.Target, Format: attribute(layer.SelectElement("format"), "type"), Backing: true, Writable: writable, Live: s.Live}
}

func (s Source) at(source *etree.Element) Source {
	s.Path = cmp.Or(attribute(source, "file"), attribute(source, "dev"), attribute(source, "dir"))
	s.Pool, s.Volume = attribute(source, "pool"), attribute(source, "volume")
	s.Protocol, s.Name = attribute(source, "protocol"), attribute(source, "name")
	return s
}

func (d *Domain) addSource(source Source) {
	if source.Path != "" {
		source.Path = path.Clean(source.Path)
	}
	if source.Path != "" || source.Volume != "" || source.Protocol != "" {
		d.Sources = append(d.Sources, source)
	}
}

func attribute(element *etree.Element, name string) string {
	if element == nil {
		return ""
	}
	return element.SelectAttrValue(name, "")
}
