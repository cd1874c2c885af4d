package storage

import (
	"cmp"
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

// Disk is a complete volume, as a domain needs to know it.
type Disk struct {
	ID   hypervisor.VolumeID
	Path string
	// Format is the remembered one. For iso, QEMU must be told raw.
	Format       string
	Source       *libvirtxml.DomainDiskSource
	BackingStore *libvirtxml.DomainDiskBackingStore
	// Overlays names some of the volumes that have, or are about to have, this one as their base. It must not be written to then.
	Overlays []string

	// unwritable says why the domain must not be given the volume to write to, whatever else uses it.
	unwritable error
}

// Disk describes a usable volume for the named domain. It waits until the host has all of the volume's bases.
// The resource is nil for a volume that was given by its plain name.
func (v View) Disk(ctx context.Context, field, domain string, vol Volume, resource *v1alpha1.Volume) (disk *Disk, err error) {
	disk = &Disk{ID: vol.ID, Path: vol.Facts.Path, Format: vol.Facts.Format}
	var definition *libvirtxml.StoragePool
	if vol.Facts.Kind == storagexml.Network {
		pool, err := v.Conn.Pool(ctx, vol.ID.Pool)
		if err != nil {
			return nil, err
		}
		definition = pool.Definition
	}
	if disk.Source, err = storagexml.DiskSource(*vol.Facts, definition); err != nil {
		return nil, notready.Invalid("%s: %v", field, err)
	}
	if disk.unwritable, err = v.refuseReplica(ctx, field, domain, vol, resource); err != nil {
		return nil, err
	}
	disk.unwritable = cmp.Or(disk.unwritable, refuseCopy(field, vol))
	bases, err := v.Bases(ctx, field, *vol.Facts)
	if err != nil {
		return nil, err
	}
	disk.BackingStore = storagexml.BackingChain(bases)
	overlays, err := v.Overlays(ctx, vol, fresh.Routine)
	if disk.Overlays = overlays.Names(User.Any); err != nil || len(disk.Overlays) > 0 {
		return disk, err
	}
	disk.Overlays, err = v.comingOverlays(ctx, domain, vol, resource)
	return disk, err
}

// ChainOf spells out the bases of a qcow2 file that a disk names by its path, in a pool or not. It is nil for a file that has none or cannot be read.
func (v View) ChainOf(ctx context.Context, file string) (*libvirtxml.DomainDiskBackingStore, error) {
	bases, err := v.basesOfFile(ctx, "disks", file)
	return storagexml.BackingChain(bases), err
}

// Hold keeps volumes from being deleted or resized, and writable ones from becoming bases, while a domain is defined,
// started or given them. It fails with a state to wait in if one has gone or become a base since it was described.
func (v View) Hold(ctx context.Context, writable, readOnly []*Disk) (release func(), err error) {
	for _, disk := range writable {
		if disk.unwritable != nil {
			return nil, disk.unwritable
		}
	}
	if release, err = v.Lock(ctx, idsOf(writable), idsOf(readOnly)); err != nil {
		return nil, err
	}
	for i, disk := range slices.Concat(writable, readOnly) {
		vol, err := v.Usable(ctx, "disks", disk.ID, disk.Format)
		if err == nil && i < len(writable) {
			err = v.CheckWritable(ctx, "disks", vol)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func idsOf(disks []*Disk) []hypervisor.VolumeID {
	ids := make([]hypervisor.VolumeID, len(disks))
	for i, disk := range disks {
		ids[i] = disk.ID
	}
	return ids
}

// BaseIndex is the index of the Volumes that declare a base and are not made yet.
const BaseIndex = "spec.forProvider.backingStore"

// BaseKeys gives a Volume's keys in BaseIndex.
func BaseKeys(object client.Object) []string {
	resource, ok := object.(*v1alpha1.Volume)
	if !ok || resource.Spec.ForProvider.BackingStore == nil || resource.Status.Identity != nil || meta.WasDeleted(resource) {
		return nil
	}
	switch base := resource.Spec.ForProvider.BackingStore; {
	case base.VolumeRef != nil:
		return []string{"ref/" + base.VolumeRef.Name}
	case base.Volume != nil:
		return []string{"name/" + base.Volume.Pool + "/" + base.Volume.Name}
	default:
		return []string{"selector"}
	}
}

// comingOverlays names the overlays that are declared in this namespace and not made yet, so that in one apply
// they get the base before a domain does. A domain that has the volume already keeps it.
func (v View) comingOverlays(ctx context.Context, domain string, base Volume, resource *v1alpha1.Volume) ([]string, error) {
	if resource == nil {
		return nil, nil
	}
	var names []string
	for _, key := range []string{"ref/" + resource.Name, "name/" + base.ID.String(), "selector"} {
		list := &v1alpha1.VolumeList{}
		// It fails only until the Volume controller has started, and no overlay is made before that.
		_ = v.Kube.List(ctx, list, client.InNamespace(v.Owner.Namespace), client.MatchingFields{BaseIndex: key}, client.UnsafeDisableDeepCopy)
		for i := range list.Items {
			if overlay := &list.Items[i]; len(names) < maxNamed && selects(overlay, resource) {
				names = append(names, "Volume "+overlay.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	attached, err := v.Attachments(ctx, base, fresh.Routine)
	if slices.ContainsFunc(attached, func(u User) bool { return u.Domain == domain }) {
		return nil, err
	}
	slices.Sort(names)
	return names, err
}

func selects(overlay, base *v1alpha1.Volume) bool {
	origin := overlay.Spec.ForProvider.BackingStore
	if ref := overlay.GetProviderConfigReference(); origin.Volume != nil && ref != nil && ref.Kind == v1alpha1.HostGroupGroupVersionKind.Kind {
		// A plain name means a volume of the overlay's own host, and the overlay may wait for one without end.
		return overlay.GetHost() != "" && overlay.GetHost() == base.GetHost()
	}
	selector := origin.VolumeSelector
	if selector == nil {
		return true
	}
	for key, value := range selector.MatchLabels {
		if label, ok := base.Labels[key]; !ok || label != string(value) {
			return false
		}
	}
	return !ptr.Deref(selector.MatchControllerRef, false) || meta.HaveSameController(overlay, base)
}
