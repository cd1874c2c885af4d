package domainxml

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const (
	busVirtio = "virtio"
	busSCSI   = "scsi"
	busSATA   = "sata"
	busIDE    = "ide"

	deviceDisk  = "disk"
	deviceCdrom = "cdrom"

	formatRaw = "raw"
	formatISO = "iso"
)

// Volume is a storage volume as a disk uses it.
type Volume struct {
	Pool, Name string
	// Format is the volume's own. It is iso for an installation medium.
	Format       string
	Source       *libvirtxml.DomainDiskSource
	BackingStore *libvirtxml.DomainDiskBackingStore
	Auth         *libvirtxml.DomainDiskAuth
	// Overlays names the volumes that have this one as their base.
	Overlays []string
}

// disk is one entry of the spec on its way to XML.
type disk struct {
	spec v1alpha1.Disk
	// content has no Source for a drive that is empty, or whose source the spec leaves open.
	content  Volume
	readOnly bool
	// own is the machine's disk that this entry means, if there is one.
	own                 *etree.Element
	device, bus, target string
}

func (r *renderer) disks() error {
	disks := make([]*disk, len(r.Spec.Disks))
	for i, spec := range r.Spec.Disks {
		disks[i] = &disk{spec: spec}
		if err := disks[i].locate(r.Volumes); err != nil {
			return fmt.Errorf("disks[%s]: %w", spec.Name, err)
		}
	}
	if err := r.place(disks); err != nil {
		return err
	}
	devices := r.domain.Devices
	for _, d := range disks {
		r.noteMove(d)
		rendered, err := r.disk(d)
		if err != nil {
			return fmt.Errorf("disks[%s]: %w", d.spec.Name, err)
		}
		devices.Disks = append(devices.Disks, rendered)
	}
	devices.Disks = append(devices.Disks, r.FirstBootDisks...)
	return nil
}

// locate finds the disk's content. A format is never probed: a guest can write any header to a raw disk.
func (d *disk) locate(volumes map[string]Volume) (err error) {
	d.content = volumes[d.spec.Name]
	path := string(d.spec.File)
	switch {
	case d.spec.File != "":
		d.content.Source = &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}}
	case d.spec.Block != "":
		d.content.Source = &libvirtxml.DomainDiskSource{Block: &libvirtxml.DomainDiskSourceBlock{Dev: string(d.spec.Block)}}
	case d.spec.URL != "":
		if d.content.Source, err = networkSource(d.spec.URL); err != nil {
			return err
		}
		path, d.readOnly = d.content.Source.Network.Name, d.content.Source.Network.Protocol != "nbd"
	}
	if strings.HasSuffix(strings.ToLower(path), ".iso") {
		d.content.Format = formatISO
	}
	return nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "nbd": "10809"}

func networkSource(text string) (*libvirtxml.DomainDiskSource, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || defaultPorts[u.Scheme] == "" {
		return nil, errors.New("url cannot be read: write nbd://host:port/export or https://host/path, without credentials")
	}
	return &libvirtxml.DomainDiskSource{Network: &libvirtxml.DomainDiskSourceNetwork{
		Protocol: u.Scheme,
		Name:     strings.TrimPrefix(u.Path, "/"),
		Query:    u.RawQuery,
		Hosts:    []libvirtxml.DomainDiskSourceHost{{Name: u.Hostname(), Port: cmp.Or(u.Port(), defaultPorts[u.Scheme])}},
	}}, nil
}

func (r *renderer) disk(d *disk) (libvirtxml.DomainDisk, error) {
	spec, at := d.spec, diskAt(d.target)
	readOnly := d.device == deviceCdrom || d.readOnly || isTrue(spec.ReadOnly)
	keepSource := r.keepsSource(d)
	switch {
	case d.readOnly && isFalse(spec.ReadOnly):
		return libvirtxml.DomainDisk{}, errors.New("a disk served over HTTP cannot be written: leave readOnly out, or import it as a Volume")
	case d.content.Source == nil && d.device != deviceCdrom && !keepSource:
		return libvirtxml.DomainDisk{}, fmt.Errorf("it has no source, and there is no adopted disk at %s: write a source, or device: cdrom", d.target)
	}

	r.Writable[spec.Name] = !readOnly && !keepSource
	if !keepSource && (spec.File != "" || spec.Block != "") {
		r.byPath[d.source()] = true
	}

	rendered := libvirtxml.DomainDisk{
		Device: d.device, Source: d.content.Source, BackingStore: d.content.BackingStore, Auth: d.content.Auth,
		Target: &libvirtxml.DomainDiskTarget{Dev: d.target, Bus: d.bus},
		Serial: spec.Serial, WWN: strings.TrimPrefix(spec.WWN, "0x"), IOTune: r.limits(d),
	}
	if keepSource {
		rendered.Source, rendered.BackingStore, rendered.Auth = sourceOfType(drift.Value(d.own, "@type")), nil, nil
		r.inherited = append(r.inherited, at+"/source", at+"/backingStore", at+"/auth")
	}
	rendered.Driver = r.driver(d, keepSource)
	if spec.BootOrder != nil {
		rendered.Boot = &libvirtxml.DomainDeviceBoot{Order: count(*spec.BootOrder)}
	}
	if readOnly {
		rendered.ReadOnly = &libvirtxml.DomainDiskReadOnly{}
	}
	if isTrue(spec.Shareable) {
		rendered.Shareable = &libvirtxml.DomainDiskShareable{}
	}
	if isFalse(spec.ReadOnly) && !readOnly {
		r.absent = append(r.absent, at+"/readonly")
	}
	if isFalse(spec.Shareable) {
		r.absent = append(r.absent, at+"/shareable")
	}
	return rendered, nil
}

// driver tells QEMU the disk's format. A disk whose content stays as the machine has it keeps its format too, even if it
// names none: QEMU then opens it as raw, and libvirt's guess from the content would let the guest choose.
func (r *renderer) driver(d *disk, keepSource bool) *libvirtxml.DomainDiskDriver {
	driver := &libvirtxml.DomainDiskDriver{Name: "qemu", Type: cmp.Or(d.spec.Format, d.content.Format, formatRaw), Cache: d.spec.Cache, IO: d.spec.IO, Discard: d.spec.Discard}
	if driver.Type == formatISO {
		driver.Type = formatRaw
	}
	own := drift.Value(d.own, "driver/@type")
	staysEmpty := r.Adopted && d.own != nil && d.content.Source == nil && SourceOf(d.own) == "" && d.spec.Format == ""
	if staysEmpty || keepSource && (d.spec.Format == "" || !d.uses(d.own) || own == "" && driver.Type == formatRaw) {
		driver.Name, driver.Type = drift.Value(d.own, "driver/@name"), own
	}
	// The same holds on its way to another bus.
	if i := slices.IndexFunc(Devices(r.Defined, TagDisk), d.uses); i >= 0 && r.Adopted && d.own == nil && d.spec.Format == "" {
		driver.Type = cmp.Or(drift.Value(Devices(r.Defined, TagDisk)[i], "driver/@type"), formatRaw)
	}
	if *driver == (libvirtxml.DomainDiskDriver{}) {
		return nil
	}
	return driver
}

// keepsSource reports whether the machine's own source stands for the one in the spec.
func (r *renderer) keepsSource(d *disk) bool {
	if d.own == nil || diskByTarget(r.Defined, d.target) != d.own {
		return false
	}
	earlier, known := r.Input.Slots[d.spec.Name]
	if d.content.Source == nil {
		ejected := d.device == deviceCdrom && known && earlier.Source != ""
		return r.Adopted && !ejected && (d.device != deviceCdrom || d.own.SelectElement("source") != nil)
	}
	return r.Adopted && d.uses(d.own)
}

// CheckBases refuses a declaration that would have the guest write to the base of an overlay.
func (d *Declaration) CheckBases() error {
	for _, name := range slices.Sorted(maps.Keys(d.volumes)) {
		if v := d.volumes[name]; d.Writable[name] && len(v.Overlays) > 0 {
			return fmt.Errorf("disks[%s]: volume %s/%s is the base of the overlays %s, which writing to it would corrupt: use an overlay or a clone of it, or write readOnly: true",
				name, v.Pool, v.Name, someOf(v.Overlays))
		}
	}
	return nil
}

// sourceOfType is a source from which libvirtxml derives the disk's type attribute. The inherited source takes its place.
func sourceOfType(kind string) *libvirtxml.DomainDiskSource {
	switch kind {
	case "block":
		return &libvirtxml.DomainDiskSource{Block: &libvirtxml.DomainDiskSourceBlock{}}
	case "network":
		return &libvirtxml.DomainDiskSource{Network: &libvirtxml.DomainDiskSourceNetwork{}}
	case "volume":
		return &libvirtxml.DomainDiskSource{Volume: &libvirtxml.DomainDiskSourceVolume{}}
	case "file":
		return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{}}
	default:
		return nil
	}
}

// diskByTarget returns a domain's disk at a target, or nil. A target from a patch can be any text, so it goes into no etree path.
func diskByTarget(domain *etree.Element, target string) *etree.Element {
	for _, disk := range Devices(domain, TagDisk) {
		if Target(disk) == target {
			return disk
		}
	}
	return nil
}

// diskAt is the etree path of the disk at a target of the spec.
func diskAt(target string) string {
	return "devices/disk/target[@dev='" + target + "']/.."
}

func someOf(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
