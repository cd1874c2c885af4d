package move

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// Plan is a move of a Load to one host.
type Plan struct {
	*Load
	To Site
	// Live is false for a machine that is off, or is to be shut down.
	Live bool
	// Refusals are the destination's blockers. Each follows that host's name in a message.
	Refusals Blockers

	record Record
	// flat has the paths of the overlays that become whole disks, since the destination lacks their bases.
	flat map[string]bool
	// needed is the room that the copies take, by pool.
	needed map[string]uint64
}

// Plan asks a host whether it can take the machine. It changes nothing.
func (l *Load) Plan(ctx context.Context, to Site, live bool) (*Plan, error) {
	name := l.Handle.Name()
	p := &Plan{Load: l, To: to, Live: live, flat: map[string]bool{}, needed: map[string]uint64{}, record: Record{
		ID: strings.ToLower(rand.Text()[:12]), Domain: name, UUID: l.Handle.Listed().UUID, Live: live, Autostart: l.Autostart, Reservations: l.Reservations, Filters: l.Filters,
		From: End{Config: l.From.Config, Identity: l.From.Identity(name)}, To: End{Config: to.Config, Identity: to.Identity(name)},
	}}
	p.record.ConsoleLog = cmp.Or(consolelog.Of(l.live), consolelog.Of(l.defined))
	// What a host that has the machine's name or pools wrong says of the rest is only noise.
	for _, checks := range [][]func(context.Context) error{
		{p.checkName, p.checkPools, p.checkPlatform, p.checkInterfaces, p.checkFilters, p.checkConsoleLog},
		{p.checkVolumes, p.checkFiles, p.checkState, p.checkRoom},
	} {
		for _, check := range checks {
			if err := check(ctx); err != nil {
				return nil, err
			}
		}
		if len(p.Refusals) > 0 {
			break
		}
	}
	return p, nil
}

func (p *Plan) checkName(ctx context.Context) error {
	_, byName := p.To.Conn.Domain(ctx, p.record.Domain)
	_, byUUID := p.To.Conn.DomainByUUID(ctx, p.record.UUID)
	if err := cmp.Or(hypervisor.IgnoreNotFound(byName), hypervisor.IgnoreNotFound(byUUID)); err != nil {
		return err
	}
	generated, err := p.To.Volumes(p.Owner).Ledger(ctx, p.record.Domain)
	if byName == nil || byUUID == nil || len(generated.Volumes) > 0 {
		p.Refusals.add("has another domain of that name or UUID, or its first-boot disks (remove those)")
	}
	return err
}

// checkPools demands the same paths on both hosts, so that the machine's XML and record stay as they are.
func (p *Plan) checkPools(ctx context.Context) error {
	var pools []string
	for _, d := range slices.Concat(p.carried, p.fixed) {
		pools = append(pools, d.ID.Pool)
	}
	for _, g := range p.generated.Volumes {
		pools = append(pools, g.Pool)
	}
	slices.Sort(pools)
	here, there := p.From.Volumes(p.Owner), p.To.Volumes(p.Owner)
	for _, name := range slices.Compact(pools) {
		own, err := here.PoolInfo(ctx, name)
		if err != nil {
			return err
		}
		other, err := there.PoolInfo(ctx, name)
		if notready.Is(err, v1alpha1.ReasonWaitingForDependency) {
			p.Refusals.add("lacks pool %q, or has it stopped or not mounted (put its Pool on the group)", name)
			continue
		}
		sharedHere, errHere := here.IsShared(ctx, name)
		sharedThere, errThere := there.IsShared(ctx, name)
		if err := cmp.Or(err, errHere, errThere); err != nil {
			return err
		}
		if own.Kind() != other.Kind() || own.Folder != other.Folder || sharedHere != sharedThere || sharedHere && own.Source != other.Source {
			p.Refusals.add("has pool %q with another type, path or sharing (make the pools alike)", name)
		}
	}
	return nil
}

func (p *Plan) checkVolumes(ctx context.Context) error {
	for _, d := range p.fixed {
		has, err := p.hasSame(ctx, d.Volume, true)
		if err != nil {
			return err
		}
		if !has {
			p.Refusals.add("lacks volume %s (replicate it, or take the disk from the machine)", d.ID)
		}
	}
	for _, d := range p.carried {
		if err := p.checkCarried(ctx, d); err != nil {
			return err
		}
	}
	// libvirt copies either all disks without their bases, or all with them.
	if p.Live && slices.ContainsFunc(p.carried, func(d *disk) bool { return p.isMirrored(d) && p.flat[d.Facts.Path] }) {
		for _, d := range p.carried {
			if p.isMirrored(d) && len(d.bases) > 0 {
				p.flat[d.Facts.Path] = true
			}
		}
	}
	for _, d := range p.carried {
		volume := Volume{Pool: d.ID.Pool, Name: d.ID.Name, Shared: d.shared, Wipe: d.spec.Wipe}
		if p.flat[d.Facts.Path] && !p.isMirrored(d) {
			volume.Scratch = ".moving-" + p.record.ID + "-" + drift.Digest(d.ID.Name)
		}
		if p.record.Volumes = append(p.record.Volumes, volume); !d.shared {
			p.needed[d.ID.Pool] += p.bytesOf(d)
		}
	}
	return nil
}

// isMirrored says whether QEMU copies the disk, and not the provider.
func (p *Plan) isMirrored(d *disk) bool {
	return p.Live && d.target != "" && !d.shared
}

// bytesOf is about what a disk's copy takes.
func (p *Plan) bytesOf(d *disk) uint64 {
	if d.Facts.Kind != storagexml.File {
		return d.Facts.Capacity
	}
	bytes := d.Facts.Allocation
	for _, base := range d.bases {
		if p.flat[d.Facts.Path] {
			bytes += base.Allocation
		}
	}
	return max(min(bytes, d.Facts.Capacity), min(d.Facts.Allocation, d.Facts.Length))
}

func (p *Plan) checkCarried(ctx context.Context, d *disk) error {
	there := p.To.Volumes(p.Owner)
	record, err := there.Record(ctx, d.ID)
	if err != nil {
		return err
	}
	found, err := there.Glance(ctx, d.ID, d.Facts.Format)
	if err != nil {
		return err
	}
	hasBases, err := p.hasBases(ctx, d)
	if err != nil {
		return err
	}
	pool, err := there.PoolInfo(ctx, d.ID.Pool)
	if err != nil {
		return err
	}
	_, _, uncopyable := storagexml.Copy(d.spec, storagexml.Place{Pool: pool.Name, PoolType: pool.Type, Name: d.ID.Name}, *d.Facts)
	switch {
	case record != nil || found != nil && !d.shared:
		p.Refusals.add("has a volume %s of its own (remove it, or, if the hosts share that storage, say so with shared: true in the Pool)", d.ID)
	case d.shared && (found == nil || found.Capacity != d.Facts.Capacity):
		p.Refusals.add("does not see volume %s, although its pool is shared (check what is mounted there)", d.ID)
	case d.shared && !hasBases:
		p.Refusals.add("lacks the base of the shared volume %s (replicate the base, or share its pool)", d.ID)
	case !d.shared && uncopyable != nil:
		p.Refusals.add("can take no copy of volume %s (%v)", d.ID, uncopyable)
	case !hasBases:
		p.flat[d.Facts.Path] = true
	}
	return nil
}

// hasBases says whether the destination is certain to have the bytes of all of a disk's bases, at the same paths.
func (p *Plan) hasBases(ctx context.Context, d *disk) (bool, error) {
	here := p.From.Volumes(p.Owner)
	for _, base := range d.bases {
		id, inPool, err := here.VolumeOf(ctx, inventory.Source{Path: base.Path})
		if err != nil || !inPool {
			return false, err
		}
		vol, err := here.Inspect(ctx, id, base.Format)
		if err != nil || vol.Facts == nil {
			return false, err
		}
		if has, err := p.hasSame(ctx, vol, false); !has {
			return false, err
		}
	}
	return true, nil
}

// hasSame says whether the destination has a volume too: in a shared pool, or as a replica. With byLooks, one that nobody
// manages needs only the same path and size. That is too little for a base, since a wrong one corrupts its overlays.
func (p *Plan) hasSame(ctx context.Context, vol storage.Volume, byLooks bool) (bool, error) {
	there := p.To.Volumes(p.Owner)
	found, err := there.Glance(ctx, vol.ID, vol.Facts.Format)
	if hypervisor.IsPoolDown(err) {
		return false, nil
	}
	if found == nil || found.Path != vol.Facts.Path || found.Capacity != vol.Facts.Capacity {
		return false, err
	}
	sharedHere, errHere := p.From.Volumes(p.Owner).IsShared(ctx, vol.ID.Pool)
	sharedThere, errThere := there.IsShared(ctx, vol.ID.Pool)
	if err := errors.Join(errHere, errThere); err != nil || sharedHere && sharedThere {
		return err == nil, err
	}
	other, err := there.Inspect(ctx, vol.ID, vol.Facts.Format)
	return err == nil && (storage.SameContent(vol, other) || byLooks && vol.State == storage.Foreign && other.State == storage.Foreign), err
}

// checkFiles looks for kernels, firmware and read-only disks that are in no pool.
func (p *Plan) checkFiles(ctx context.Context) error {
	for _, file := range p.files {
		isDefined := func(s inventory.Source) bool { return s.Path == file.Path && !s.Live }
		if !p.Live && !slices.ContainsFunc(p.uses.Sources, isDefined) {
			continue
		}
		found, err := p.To.Volumes(p.Owner).File(ctx, file.Path)
		if err != nil {
			return err
		}
		if found == nil {
			p.Refusals.add("lacks the file %s (put it there)", file.Path)
		}
	}
	return nil
}

// checkState finds out whether the hosts share the machine's NVRAM and TPM state. Any other that is there is not the provider's to overwrite.
func (p *Plan) checkState(ctx context.Context) (err error) {
	p.record.NVRAM.Path, p.record.TPM.Path = cmp.Or(nvramPath(p.current()), nvramPath(p.defined)), cmp.Or(tpmPath(p.current()), tpmPath(p.defined))
	elsewhere := p.From.Conn.Facts().Daemon != hypervisor.DaemonSystem || p.defined.FindElement("devices/tpm/backend/source") != nil
	if !p.Live && elsewhere && p.record.NVRAM.Path+p.record.TPM.Path != "" {
		p.Refusals.add("cannot be given the firmware variables or TPM state of a stopped machine, which are not in libvirt's usual place (move it while it runs)")
		return nil
	}
	for _, state := range []*StateFiles{&p.record.NVRAM, &p.record.TPM} {
		there, err := p.record.filesOf(ctx, p.To.Volumes(p.Owner), state.Path)
		if err != nil {
			return err
		}
		if len(there) == 0 {
			continue
		}
		here, err := p.record.filesOf(ctx, p.From.Volumes(p.Owner), state.Path)
		if err != nil {
			return err
		}
		if state.Shared = maps.EqualFunc(here, there, func(a, b storagexml.Facts) bool { return storage.Unchanged(a, b) && a.Changed.Equal(b.Changed) }); !state.Shared {
			p.Refusals.add("has other state of the machine in %s (remove it)", state.Path)
		}
	}
	// libvirt may delete the TPM state of an incoming guest whose migration fails.
	if p.Live && p.record.TPM.Shared && drift.Value(p.live, "devices/tpm/backend/@persistent_state") != "yes" {
		p.Refusals.add("shares the TPM state, which a failed live move could delete (give the TPM's backend persistent_state='yes' with xmlPatches, and restart the guest)")
	}
	return nil
}

// filesOf reads the files at the path of the record's NVRAM or TPM state.
func (r *Record) filesOf(ctx context.Context, host storage.View, path string) (map[string]storagexml.Facts, error) {
	switch path {
	case "":
		return nil, nil
	case r.TPM.Path:
		return host.Files(ctx, path)
	}
	file, err := host.File(ctx, path)
	if file == nil {
		return nil, err
	}
	return map[string]storagexml.Facts{path: *file}, nil
}

func (p *Plan) checkRoom(ctx context.Context) error {
	release, err := p.setAside(ctx)
	if noRoom, ok := errors.AsType[*storage.NoRoomError](err); ok {
		// The figures are left out, so that status is not written whenever they change.
		p.Refusals.add("has too little free space in pool %q (free some, or grow the pool)", noRoom.Pool)
		return nil
	}
	if err == nil {
		release()
	}
	return err
}

// setAside keeps the room for the copies from other work of the provider.
func (p *Plan) setAside(ctx context.Context) (release func(), err error) {
	var releases []func()
	release = func() {
		for _, release := range releases {
			release()
		}
	}
	there := p.To.Volumes(p.Owner)
	for _, name := range slices.Sorted(maps.Keys(p.needed)) {
		var held func()
		pool, err := there.PoolInfo(ctx, name)
		if err == nil {
			held, err = there.SetAside(ctx, pool, p.needed[name])
		}
		if err != nil {
			release()
			return nil, err
		}
		releases = append(releases, held)
	}
	return release, nil
}
