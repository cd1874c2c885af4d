package storage

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"libvirt.org/go/libvirtxml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/records"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const keepPool = "keep the pool with managementPolicies: [Observe, Create, Update]"

// CheckPoolUnused returns InUse while a Volume, a domain or a partial volume needs the named pool.
// The pool is nil if the host does not have it, and need not be active.
func (v View) CheckPoolUnused(ctx context.Context, name string, pool *hypervisor.Pool) error {
	if err := v.checkNoVolumes(ctx, name); err != nil {
		return err
	}
	if pool != nil {
		if err := v.checkNoDisks(ctx, pool); err != nil {
			return err
		}
	}
	return v.checkNoLeftovers(ctx, name)
}

// checkNoVolumes goes by the records. A volume that was kept when its resource went does not count. One of another cluster does.
func (v View) checkNoVolumes(ctx context.Context, pool string) error {
	if err := v.now().readRecords(ctx, fresh.Afresh); err != nil {
		return fmt.Errorf("look for the volumes of pool %q: %w", pool, err)
	}
	var names []string
	// The last tends to be deleted last, so a waiting Pool is woken seldom.
	for _, id := range slices.Backward(v.catalog.recordedIn(pool)) {
		managed, err := v.isManaged(ctx, id)
		if err != nil {
			return err
		}
		if managed && len(names) == maxNamed {
			names = append(names, "and others")
			break
		}
		if managed {
			v.wakeOnObject(hypervisor.KindVolume, id.Name)
			names = slices.Insert(names, 0, "volume "+id.String())
		}
	}
	if len(names) > 0 {
		return notready.InUse("pool %q holds %s; delete those Volumes or Snapshots, or %s", pool, strings.Join(names, ", "), keepPool)
	}
	return nil
}

func (v View) isManaged(ctx context.Context, id hypervisor.VolumeID) (bool, error) {
	r, err := v.Record(ctx, id)
	if r == nil || r.Owner.ID != v.Owner.ID {
		return r != nil, err
	}
	if r.Owner.Kind == v1alpha1.SnapshotGroupVersionKind.Kind {
		return v.getOwner(ctx, r.Owner, &v1alpha1.Snapshot{})
	}
	resource := &v1alpha1.Volume{}
	if found, err := v.getOwner(ctx, r.Owner, resource); !found {
		return false, err
	}
	// A resource that has no status yet, as after a restore, may mean this volume.
	name := boundName(&resource.Status.Binding)
	return name == "" || (name == id.Name && cmp.Or(resource.Status.AtProvider.Pool, id.Pool) == id.Pool), nil
}

// getOwner reads the resource that a record names, and watches it.
func (v View) getOwner(ctx context.Context, o owner.Owner, resource client.Object) (found bool, err error) {
	err = v.Kube.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, resource)
	if kerrors.IsNotFound(err) || apimeta.IsNoMatchError(err) {
		return false, nil
	}
	v.wakeOn(wake.Resource(o.Kind, o.Namespace, o.Name))
	return err == nil, err
}

func (v View) checkNoDisks(ctx context.Context, pool *hypervisor.Pool) error {
	domains, err := v.domains(ctx, fresh.Afresh)
	if err != nil {
		return err
	}
	var users, unknown []string
	for _, domain := range domains {
		switch {
		case slices.ContainsFunc(domain.Sources, func(source inventory.Source) bool { return holds(pool.Definition, source) }):
			v.wakeOnObject(hypervisor.KindDomain, domain.Name)
			users = append(users, domain.Name)
		// A domain that does not answer counts with its last reading, if it has one.
		case domain.Unread && !domain.Known:
			unknown = append(unknown, domain.Name)
		}
	}
	switch {
	case len(users) > 0:
		return notready.InUse("pool %q holds disks of domain %s; remove them from it, or %s", pool.Name, notready.List(users), keepPool)
	case len(unknown) > 0:
		return notready.InUse("pool %q may hold disks of domain %s, which libvirt does not show at present; end the job that blocks it, or %s", pool.Name, notready.List(unknown), keepPool)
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

// anyRecord reads the record of a volume, and also that of a domain's generated volumes.
type anyRecord struct {
	RecordState
	generatedState
}

// checkNoLeftovers waits for the files that nothing could remove once the pool is undefined: partial volumes, and the
// generated volumes of a Domain. It reads every record, so it comes after all other checks.
func (v View) checkNoLeftovers(ctx context.Context, pool string) error {
	inPool := func(volume GeneratedVolume) bool { return volume.Pool == pool }
	return records.Each(ctx, v.Conn, nil, func(_ string, r *owner.Record[anyRecord]) error {
		if staging := r.State.Staging; staging.Pool == pool {
			v.wakeOnObject(hypervisor.KindVolume, r.State.Name)
			return notready.InUse("pool %q holds the staging files %s.* of an import by %s; if that resource is gone, create and delete it again", pool, staging.Name, r.Owner)
		}
		if id := r.State.id(); id.Pool == pool && r.State.Phase == importing {
			v.wakeOnObject(hypervisor.KindVolume, id.Name)
			return notready.InUse("pool %q holds the half-made volume %s of %s; if that resource is gone, create and delete it again, or run virsh vol-delete --pool %s %s and %s",
				pool, id.Name, r.Owner, pool, id.Name, ForgetCommand(id))
		}
		if r.Owner.ID != v.Owner.ID || !slices.ContainsFunc(r.State.Generated, inPool) {
			return nil
		}
		if found, err := v.getOwner(ctx, r.Owner, &v1alpha1.Domain{}); !found {
			return err
		}
		return notready.InUse("pool %q holds a generated volume of Domain %s/%s; delete that Domain, or give it another pool", pool, r.Owner.Namespace, r.Owner.Name)
	})
}
