package pool

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/volume"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func (e *external) observeDeleting(ctx context.Context) (observation lifecycle.Observation, err error) {
	if e.record == nil {
		return observation, nil
	}
	if _, err := e.Judge(ctx, e.record.GetOwner()); err != nil {
		return observation, err
	}
	e.report()
	return lifecycle.Observation{Exists: true}, nil
}

// Delete unregisters the pool and leaves its data.
func (e *external) Delete(ctx context.Context) error {
	unlock, err := e.Lock(ctx, volume.PoolLock(e.Name))
	if err != nil {
		return err
	}
	defer unlock()
	if err := e.readPool(ctx); err != nil {
		return err
	}
	if e.recorded() {
		e.state = e.record.State
		if err := e.unregister(ctx); err != nil {
			return err
		}
	}
	if e.record.State.Login {
		if err := e.Conn.RemoveRecord(ctx, e.secretUUID()); err != nil {
			return err
		}
	}
	return e.Conn.RemoveRecord(ctx, owner.PoolRecordUUID(e.Name))
}

func (e *external) unregister(ctx context.Context) error {
	if e.pool == nil && e.record.State.Definition == "" {
		return nil
	}
	if inUse := e.checkUnused(ctx); inUse != nil {
		if lifecycle.AsNotReady(inUse) == nil || hypervisor.IsUnreachable(inUse) {
			return inUse
		}
		// Its volumes can be deleted only from a pool that runs.
		if err := e.revive(ctx); err != nil {
			return err
		}
		return inUse
	}
	if e.pool == nil {
		return nil
	}
	if e.pool.Active && e.pool.Definition.Type == string(v1alpha1.PoolLogical) {
		if empty, err := e.isEmpty(ctx); err != nil {
			return err
		} else if !empty {
			return e.leaveRunning(ctx)
		}
	}
	if e.pool.Active {
		if err := e.Conn.StopPool(ctx, e.pool); err != nil {
			return err
		}
	}
	return hypervisor.IgnoreNotFound(e.Conn.UndefinePool(ctx, e.pool))
}

// leaveRunning gives up a pool on a volume group that has logical volumes. libvirt undefines only a stopped pool,
// and stopping this one would deactivate them all, whoever uses them.
func (e *external) leaveRunning(ctx context.Context) error {
	if err := e.Conn.SetPoolAutostart(ctx, e.pool, false); err != nil {
		return err
	}
	e.Event("LeftRunning", fmt.Sprintf("Pool %q stays on the host, as stopping it would deactivate the other volumes of its volume group; after the host's next boot, virsh pool-undefine removes it", e.Name))
	return nil
}

// leftRunning says whether the pool is one that an earlier resource of this name created and left running.
func (e *external) leftRunning() bool {
	return e.pool != nil && e.pool.Definition.Type == string(v1alpha1.PoolLogical) && e.pool.Definition.UUID == e.Owner.UUID()
}

func (e *external) revive(ctx context.Context) error {
	if err := e.acceptStorage(ctx); err != nil {
		return err
	}
	if e.pool == nil {
		// Not through define, whose Conflict would let the resource go.
		if err := e.Conn.DefinePool(ctx, e.Name, e.record.State.Definition); err != nil {
			return err
		}
	}
	return e.start(ctx)
}

func (e *external) checkUnused(ctx context.Context) error {
	users, err := volume.ManagedIn(ctx, e.Session, e.Name)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		return lifecycle.InUse("pool %q holds %s; delete those Volumes, or keep the pool with managementPolicies: [Observe, Create, Update]", e.Name, strings.Join(users, ", "))
	}
	if e.pool != nil {
		if err := e.checkNoDisks(ctx); err != nil {
			return err
		}
	}
	return e.checkNoLeftovers(ctx)
}

func (e *external) checkNoDisks(ctx context.Context) error {
	var users []string
	domains, err := inventory.Domains(ctx, e.Conn, e.SinceWoken())
	if err != nil {
		return err
	}
	for _, domain := range domains {
		for _, source := range domain.Sources {
			if holds(e.pool.Definition, source) {
				e.WakeOnObject(hypervisor.KindDomain, domain.Name)
				users = append(users, domain.Name)
				break
			}
		}
	}
	if len(users) > 0 {
		return lifecycle.InUse("pool %q holds disks of domain %s; remove them from it, or keep the pool with managementPolicies: [Observe, Create, Update]", e.Name, lifecycle.List(users))
	}
	// A domain that does not answer counts with its last reading, if it has one.
	neverRead := slices.DeleteFunc(slices.Clone(domains), func(domain *inventory.Domain) bool { return domain.Known })
	if unread := inventory.Unread(neverRead); len(unread) > 0 {
		return lifecycle.InUse("pool %q may hold disks of domain %s, which libvirt does not show at present; end the job that blocks it, or keep the pool with managementPolicies: [Observe, Create, Update]",
			e.Name, lifecycle.List(unread))
	}
	return nil
}

// holds works from the definition alone, since an inactive pool lists nothing.
func holds(definition *libvirtxml.StoragePool, source inventory.Source) bool {
	if source.Pool == definition.Name {
		return true
	}
	var device, name, folder string
	if definition.Source != nil {
		if name = definition.Source.Name; len(definition.Source.Device) > 0 {
			device = definition.Source.Device[0].Path
		}
	}
	if definition.Target != nil {
		folder = path.Clean(definition.Target.Path)
	}
	switch definition.Type {
	case "rbd":
		return source.Protocol == "rbd" && path.Dir(source.Name) == name
	case "iscsi":
		return strings.Contains(source.Path, "-iscsi-"+device+"-lun-")
	case "disk":
		// Its folder is all of /dev.
		return strings.HasPrefix(source.Path, "/dev/") && isPartition(path.Base(source.Path), path.Base(device))
	default:
		return source.Path != "" && path.Dir(source.Path) == folder
	}
}

// isPartition knows how Linux names them: sdb1, loop0p1, ata-X-part1.
func isPartition(name, disk string) bool {
	separator := "(-part)?"
	if strings.TrimRight(disk, "0123456789") != disk {
		separator = "(-part|p)"
	}
	return regexp.MustCompile("^" + regexp.QuoteMeta(disk) + separator + "[0-9]+$").MatchString(name)
}
