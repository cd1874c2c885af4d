// Package firstboot gives a Domain its cloud-init, Ignition and Combustion volumes, and removes those that it has done with.
//
// A volume is named after its content and is complete before any XML names it. So new content is a new volume, which a guest
// gets at its next boot, and nothing is ever written under a running guest.
package firstboot

import (
	"context"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Guest is what the generated volumes depend on, beside their sources.
type Guest struct {
	UUID, Hostname, Arch string
	// VolumePools are the pools of the guest's volumes, in the order of its disks.
	VolumePools []string
	// Links are its interfaces, and Pooled is true if one has an address that only cloud-init can tell it.
	Links           []bootconfig.Link
	Pooled, Adopted bool
}

// Plan is the generated volumes that a domain should have, and how the host differs.
type Plan struct {
	session *lifecycle.Session
	ledger  *storage.Ledger
	// files has the place of each of the sources.
	sources []source
	files   []*storage.GeneratedFile
	// former are the ledger's other volumes, as far as they could be removed now. Each goes once no XML names it.
	former []storage.GeneratedVolume
}

// Resolve reads the sources and the host, and changes nothing. A domain without first-boot config needs it too: it may have had some.
func Resolve(ctx context.Context, s *lifecycle.Session, spec v1alpha1.FirstBoot, guest Guest) (p *Plan, err error) {
	p = &Plan{session: s}
	if p.sources, err = readSources(ctx, s, spec, guest); err != nil {
		return nil, err
	}
	if p.ledger, err = s.Volumes().Ledger(ctx, s.Name); err != nil {
		return nil, err
	}
	pools := slices.Clone(guest.VolumePools)
	for _, volume := range p.ledger.Volumes {
		pools = append(pools, volume.Pool)
	}
	for _, source := range p.sources {
		pool, err := choosePool(ctx, s, source, slices.Clone(pools))
		if err != nil {
			return nil, err
		}
		file, err := p.ledger.Place(ctx, pool, source.payload.VolumeName(guest.UUID), string(source.payload.Kind), source.payload.Data)
		if err != nil {
			return nil, err
		}
		p.files = append(p.files, file)
	}
	p.former, err = p.findFormer(ctx)
	return p, err
}

// Disks are the generated disks, which go after the domain's own.
func (p *Plan) Disks() []libvirtxml.DomainDisk {
	var disks []libvirtxml.DomainDisk
	for i, source := range p.sources {
		if source.payload.FwCfgName == "" {
			disks = append(disks, source.payload.Disk(p.files[i].Path))
		}
	}
	return disks
}

// SysInfo holds the fw_cfg entries. Unlike with a raw QEMU argument, libvirt then knows the files and grants QEMU access to them.
func (p *Plan) SysInfo() []libvirtxml.DomainSysInfo {
	var entries []libvirtxml.DomainSysInfoEntry
	for i, source := range p.sources {
		if source.payload.FwCfgName != "" {
			entries = append(entries, libvirtxml.DomainSysInfoEntry{Name: source.payload.FwCfgName, File: p.files[i].Path})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return []libvirtxml.DomainSysInfo{{FWCfg: &libvirtxml.DomainSysInfoFWCfg{Entry: entries}}}
}

// Settled says whether Write and Sweep have nothing to do, given the domain's persistent and live XML.
func (p *Plan) Settled(xmls ...string) bool {
	incomplete := func(file *storage.GeneratedFile) bool { return !file.Complete }
	return !slices.ContainsFunc(p.files, incomplete) && !p.ledger.Inherited && len(unnamed(p.former, xmls)) == 0
}

// Write makes the volumes that are not complete. It goes before every define and every start.
func (p *Plan) Write(ctx context.Context) error {
	return p.ledger.Write(ctx, p.files)
}
