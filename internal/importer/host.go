package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// Host is all that was read of a host.
type Host struct {
	Pools    []Pool
	Volumes  []Volume
	Networks []Network
	Domains  []Domain
	// Notes say what could not be read.
	Notes []string
}

// Pool is a storage pool.
type Pool struct {
	Object
	Type, Path string
}

// Volume is a volume of an active pool.
type Volume struct {
	Object
	Pool string
	XML  *libvirtxml.StorageVolume
}

// Network is a virtual network. Live is nil unless it runs.
type Network struct {
	Object
	Defined, Live *networkxml.Definition
}

// Domain is a virtual machine. Live is nil unless it runs.
type Domain struct {
	Object
	Defined, Live *etree.Element
}

type reader struct {
	Host
	conn *hypervisor.Conn
}

// Read reads every object on a host, and changes nothing.
func Read(ctx context.Context, conn *hypervisor.Conn) (*Host, error) {
	r := &reader{conn: conn}
	pools, poolsErr := conn.PoolNames(ctx)
	networks, networksErr := conn.NetworkNames(ctx)
	domains, domainsErr := conn.SurveyDomains(ctx)
	volumes, volumesErr := conn.AllVolumes(ctx)
	// A session daemon may have no network driver.
	err := cmp.Or(poolsErr, r.leaveOut("the list of networks", networksErr), domainsErr, volumesErr)
	for _, name := range pools {
		if err == nil {
			err = r.leaveOut(fmt.Sprintf("pool %q", name), r.pool(ctx, name))
		}
	}
	for _, id := range volumes {
		if err == nil {
			err = r.leaveOut(fmt.Sprintf("volume %q", id), r.volume(ctx, id))
		}
	}
	for _, name := range networks {
		if err == nil {
			err = r.leaveOut(fmt.Sprintf("network %q", name), r.network(ctx, name))
		}
	}
	for _, listed := range domains {
		if err == nil {
			err = r.leaveOut(fmt.Sprintf("domain %q", listed.Name), r.domain(ctx, listed.Name))
		}
	}
	return &r.Host, err
}

// leaveOut turns one object's trouble into a note, and gives back the host's.
func (r *reader) leaveOut(what string, err error) error {
	if hypervisor.IsRefused(err) || errors.Is(err, owner.ErrUnreadable) {
		r.Notes = append(r.Notes, fmt.Sprintf("%s is left out: %v", what, err))
		return nil
	}
	return err
}

func (r *reader) recordedOwner(ctx context.Context, key records.Key[struct{}]) (*owner.Owner, error) {
	record, err := key.Read(ctx, r.conn)
	return record.GetOwner(), err
}

func (r *reader) pool(ctx context.Context, name string) error {
	found, err := r.conn.Pool(ctx, name)
	if err != nil {
		return err
	}
	settings, err := r.conn.PoolSettings(ctx, found)
	if err != nil {
		return err
	}
	pool := Pool{Object: Object{Name: name, Active: found.Active, Transient: !settings.Persistent, Autostart: settings.Autostart}, Type: found.Definition.Type}
	if target := found.Definition.Target; target != nil {
		pool.Path = target.Path
	}
	if pool.Owner, err = r.recordedOwner(ctx, records.OfPool[struct{}](name)); err != nil {
		return err
	}
	if !pool.Active {
		pool.Trouble = inactive
		r.Notes = append(r.Notes, fmt.Sprintf("the volumes of pool %q are left out: it is not active", name))
	}
	r.Pools = append(r.Pools, pool)
	return nil
}

func (r *reader) volume(ctx context.Context, id hypervisor.VolumeID) (err error) {
	volume := Volume{Object: Object{Name: id.Name}, Pool: id.Pool}
	// libvirt lists a pool's subfolders as volumes.
	if volume.XML, err = r.conn.Volume(ctx, id); err != nil || volume.XML.Type == "dir" {
		return err
	}
	if volume.Owner, err = r.recordedOwner(ctx, records.OfVolume[struct{}](id)); err != nil {
		return err
	}
	r.Volumes = append(r.Volumes, volume)
	return nil
}

func (r *reader) network(ctx context.Context, name string) error {
	found, err := r.conn.Network(ctx, name)
	if err != nil {
		return err
	}
	network := Network{Object: Object{Name: name, Active: found.LiveXML != "", Transient: !found.Persistent}}
	if network.Autostart, err = r.conn.NetworkAutostart(ctx, found); err != nil {
		return err
	}
	if network.Defined, err = networkxml.Parse(found.StoredXML); err != nil {
		return err
	}
	if network.Active {
		if network.Live, err = networkxml.Parse(found.LiveXML); err != nil {
			return err
		}
	} else {
		network.Trouble = inactive
	}
	record, err := network.Defined.Record()
	if err != nil {
		return err
	}
	network.Owner = record.GetOwner()
	r.Networks = append(r.Networks, network)
	return nil
}

func (r *reader) domain(ctx context.Context, name string) error {
	found, err := r.conn.Domain(ctx, name)
	if err != nil {
		return err
	}
	domain := Domain{Object: Object{Name: name, Active: found.Active()}}
	if domain.Autostart, err = r.conn.DomainAutostart(ctx, found); err != nil {
		return err
	}
	persistent, err := r.conn.DomainIsPersistent(ctx, found)
	if err != nil {
		return err
	}
	domain.Transient = !persistent
	if domain.Defined, err = parse(r.conn.DefinedDomainXML(ctx, found)); err != nil {
		return err
	}
	if domain.Active {
		if domain.Live, err = parse(r.conn.LiveDomainXML(ctx, found)); err != nil {
			return err
		}
	}
	record, err := owner.Extract[struct{}](domain.Defined)
	if err != nil {
		return err
	}
	domain.Owner = record.GetOwner()
	r.Domains = append(r.Domains, domain)
	return nil
}

func parse(xml string, err error) (*etree.Element, error) {
	if err != nil {
		return nil, err
	}
	return drift.Parse(xml)
}
