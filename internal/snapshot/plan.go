package snapshot

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Request says what to copy.
type Request struct {
	// Name starts the names of the copies.
	Name   string
	Domain string
	// DiskNames has the Domain's names for its disks, by target.
	DiskNames map[string]string
	Disks     []v1alpha1.SnapshotDiskName
	Pool      string
	Quiesce   v1alpha1.Quiesce
}

// plan is one attempt, before anything has been written.
type plan struct {
	State
	domain   hypervisor.Domain
	activity hypervisor.Activity
	// revision is the domain's from before it was read.
	revision uint64
	// originals are in the order of the State's disks.
	originals []original
}

type original struct {
	source
	// vol is nil for a disk that is in no pool.
	vol *storage.Volume
}

// Check says whether the request can be met as the host is now, without waiting for anything.
func (s Snapshot) Check(ctx context.Context, r Request) error {
	_, err := s.plan(ctx, r)
	return err
}

func (s Snapshot) plan(ctx context.Context, r Request) (*plan, error) {
	const idLength = 10
	p := &plan{State: State{ID: strings.ToLower(rand.Text()[:idLength]), Phase: Preparing, Domain: r.Domain}, revision: s.Conn.Revision(hypervisor.KindDomain, r.Domain)}
	sources, err := s.readDomain(ctx, p, r)
	if hypervisor.IsNotFound(err) {
		return nil, notready.Waiting("there is no domain %q on %s; create it", r.Domain, s.Conn.Facts().Hostname)
	}
	if err != nil {
		return nil, err
	}
	if sources, err = choose(sources, r.Disks); err != nil {
		return nil, err
	}
	for _, source := range sources {
		if err := s.addDisk(ctx, p, r, source); err != nil {
			return nil, fmt.Errorf("disk %q: %w", source.name, err)
		}
	}
	return p, nil
}

func (s Snapshot) readDomain(ctx context.Context, p *plan, r Request) (sources []source, err error) {
	if p.domain, err = s.Conn.Domain(ctx, r.Domain); err != nil {
		return nil, err
	}
	p.DomainUUID = p.domain.UUID()
	if p.activity, err = s.Conn.DomainActivity(ctx, p.domain); err != nil {
		return nil, err
	}
	switch {
	case p.activity == hypervisor.OffByMigration:
		return nil, notready.Waiting("domain %q has moved to another host, and its disks here may be out of date", r.Domain)
	case p.activity == hypervisor.PausedByJob || p.activity.Active() != p.domain.Active():
		return nil, notready.Waiting("domain %q is being started, stopped, saved or moved, and is copied after that", r.Domain)
	case p.domain.Active():
		p.Run = p.domain.Run()
	}
	// For a domain that is off, this is its definition.
	xml, err := s.Conn.LiveDomainXML(ctx, p.domain)
	if err != nil {
		return nil, err
	}
	return sourcesOf(xml, r.DiskNames)
}

func (s Snapshot) addDisk(ctx context.Context, p *plan, r Request, source source) (err error) {
	from := original{source: source}
	if from.vol, err = s.volumeOf(ctx, source); err != nil {
		return err
	}
	disk := Disk{Name: source.name, Pool: r.Pool, Volume: volumeName(r.Name, source.name, p.ID)}
	if from.vol != nil {
		disk.Pool, disk.Capacity = cmp.Or(r.Pool, from.vol.ID.Pool), from.vol.Facts.Capacity
	}
	switch {
	case disk.Pool == "":
		return notready.Invalid("it is no file in an active pool; create the Snapshot again with a pool for the copies")
	case p.domain.Active():
		disk.Capacity, err = s.Conn.DiskCapacity(ctx, p.domain, source.target)
	case from.vol == nil:
		return notready.Waiting("it is no file or device in an active pool, so only its running machine can copy it; start the machine, or that pool")
	default:
		err = s.CheckAtRest(ctx, *from.vol)
	}
	if err != nil {
		return err
	}
	folder, err := s.FolderForCopies(ctx, disk.Pool)
	disk.Path = path.Join(folder, disk.Volume)
	p.Disks, p.originals = append(p.Disks, disk), append(p.originals, from)
	return err
}

func (s Snapshot) volumeOf(ctx context.Context, from source) (*storage.Volume, error) {
	switch {
	case from.path != "":
		return s.VolumeAt(ctx, from.path, from.format)
	case from.volume.Name != "":
		vol, err := s.Usable(ctx, "its volume", from.volume, from.format)
		return &vol, err
	default:
		return nil, nil
	}
}

// reserve promises the copies their room, in every pool or in none.
func (s Snapshot) reserve(ctx context.Context, p *plan) (release func(), err error) {
	most := map[string]uint64{}
	for i, disk := range p.Disks {
		room, err := s.MostRoom(ctx, p.originals[i].vol, disk.Capacity)
		if err != nil {
			return nil, err
		}
		most[disk.Pool] += room
	}
	release = func() {}
	for pool, room := range most {
		one, err := s.ReserveForCopies(ctx, pool, room)
		if err != nil {
			release()
			return nil, err
		}
		others := release
		release = func() { one(); others() }
	}
	return release, nil
}
