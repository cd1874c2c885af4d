// Package firstboot gives a Domain its cloud-init, Ignition and Combustion volumes, and removes those that it has done with.
//
// A volume is named after its content and is whole before any XML names it. So new content is a new volume, which a guest
// gets at its next boot, and nothing is ever written under a running guest.
package firstboot

import (
	"context"
	"path"
	"slices"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
)

// Guest is what the generated volumes depend on, beside their sources.
type Guest struct {
	UUID, Hostname, Arch string
	// VolumePools are the pools of the guest's volumes, in the order of its disks.
	VolumePools []string
}

// Plan is the generated volumes that a domain should have, and how the host differs.
type Plan struct {
	session *lifecycle.Session
	ledger  *ledger
	wanted  []wantedVolume
	// former are the ledger's other volumes, as far as they could be removed now. Each goes once no XML names it.
	former []generatedVolume
}

// Resolve reads the sources and the host, and changes nothing. A domain without first-boot config needs it too: it may have had some.
func Resolve(ctx context.Context, s *lifecycle.Session, spec v1alpha1.FirstBoot, guest Guest) (*Plan, error) {
	sources, err := readSources(ctx, s, spec, guest)
	if err != nil {
		return nil, err
	}
	p := &Plan{session: s}
	if p.ledger, err = readLedger(ctx, s); err != nil {
		return nil, err
	}
	for _, source := range sources {
		volume, err := p.place(ctx, source, guest)
		if err != nil {
			return nil, err
		}
		p.wanted = append(p.wanted, volume)
	}
	p.former, err = p.findFormer(ctx)
	return p, err
}

func (p *Plan) place(ctx context.Context, source source, guest Guest) (wantedVolume, error) {
	pool, err := choosePool(ctx, p.session, source, slices.Concat(guest.VolumePools, p.ledger.pools()))
	if err != nil {
		return wantedVolume{}, err
	}
	volume := wantedVolume{Payload: source.payload, pool: pool}
	volume.Pool, volume.Path = pool.Name, path.Join(pool.Definition.Target.Path, source.payload.VolumeName(guest.UUID))
	if p.ledger.isWhole(volume.generatedVolume) {
		volume.Whole, err = volume.isOnHost(ctx, p.session.Conn)
	}
	if err == nil && !volume.Whole {
		err = checkMounted(ctx, p.session, pool.Name)
	}
	return volume, err
}

// Disks are the generated disks, which go after the domain's own.
func (p *Plan) Disks() []libvirtxml.DomainDisk {
	var disks []libvirtxml.DomainDisk
	for _, volume := range p.wanted {
		if volume.FwCfgName == "" {
			disks = append(disks, volume.Disk(volume.Path))
		}
	}
	return disks
}

// SysInfo holds the fw_cfg entries. Unlike with a raw QEMU argument, libvirt then knows the files and grants QEMU access to them.
func (p *Plan) SysInfo() []libvirtxml.DomainSysInfo {
	var entries []libvirtxml.DomainSysInfoEntry
	for _, volume := range p.wanted {
		if volume.FwCfgName != "" {
			entries = append(entries, libvirtxml.DomainSysInfoEntry{Name: volume.FwCfgName, File: volume.Path})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return []libvirtxml.DomainSysInfo{{FWCfg: &libvirtxml.DomainSysInfoFWCfg{Entry: entries}}}
}

// Field is the field of the spec that the disk with this target comes from, or empty if it is not a generated one.
func Field(target string) string {
	return string(bootconfig.KindOfTarget(target))
}

// Settled says whether Write and Sweep have nothing to do, given the domain's persistent and live XML.
func (p *Plan) Settled(xmls ...string) bool {
	return len(p.missing()) == 0 && !p.ledger.inherited && len(unnamed(p.former, xmls)) == 0
}

// Write makes the volumes that are not whole. It goes before every define and every start.
func (p *Plan) Write(ctx context.Context) error {
	missing := p.missing()
	if len(missing) == 0 && !p.ledger.inherited {
		return nil
	}
	// The ledger comes first, so that wherever the provider is cut off, the host knows each volume and that it is not to be trusted.
	for _, volume := range missing {
		p.ledger.note(volume.generatedVolume)
	}
	if err := p.ledger.save(ctx); err != nil || len(missing) == 0 {
		return err
	}
	for _, volume := range missing {
		if err := volume.write(ctx, p.session.Conn); err != nil {
			return err
		}
		volume.Whole = true
		p.ledger.note(volume.generatedVolume)
	}
	return p.ledger.save(ctx)
}

func (p *Plan) missing() []*wantedVolume {
	var missing []*wantedVolume
	for i := range p.wanted {
		if !p.wanted[i].Whole {
			missing = append(missing, &p.wanted[i])
		}
	}
	return missing
}
