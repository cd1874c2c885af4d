package volume

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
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
}

// Locate finds a volume by reference, selector or plain name. It returns a NotReady until the host has all of the volume
// and of its bases. The field, such as disks[root].volume, names the place in messages.
func Locate(ctx context.Context, s *lifecycle.Session, field string, ref *v1alpha1.Reference, selector *v1alpha1.Selector, name *v1alpha1.VolumeName) (*Disk, error) {
	found, resource, err := locate(ctx, s, field, v1alpha1.VolumeOrigin{VolumeRef: ref, VolumeSelector: selector, Volume: name})
	if err != nil {
		return nil, err
	}
	view, disk := viewOf(s), &Disk{ID: found.ID, Path: found.Facts.Path, Format: found.Facts.Format}

	var definition *libvirtxml.StoragePool
	if found.Facts.Kind == storagexml.Network {
		pool, err := s.Conn.Pool(ctx, found.ID.Pool)
		if err != nil {
			return nil, err
		}
		definition = pool.Definition
	}
	if disk.Source, err = storagexml.DiskSource(*found.Facts, definition); err != nil {
		return nil, lifecycle.Invalid("%s: %v", field, err)
	}
	bases, err := view.Bases(ctx, field, *found.Facts)
	if err != nil {
		return nil, err
	}
	disk.BackingStore = storagexml.BackingChain(bases)
	overlays, err := view.Overlays(ctx, found, storage.Routine)
	if disk.Overlays = overlays.Names(storage.User.Any); err != nil || len(disk.Overlays) > 0 {
		return disk, err
	}
	disk.Overlays, err = comingOverlays(ctx, s, found, resource)
	return disk, err
}

// ChainOf spells out the bases of a file that a disk names by its path, in a pool or not. It is nil for a file that has none or cannot be read.
func ChainOf(ctx context.Context, s *lifecycle.Session, file, format string) (*libvirtxml.DomainDiskBackingStore, error) {
	if format != storagexml.Qcow2 {
		return nil, nil
	}
	bases, err := viewOf(s).BasesOfFile(ctx, "disks", file)
	return storagexml.BackingChain(bases), err
}

// Hold keeps volumes from being deleted or resized, and writable ones from becoming bases, while a domain is defined,
// started or given them. It returns a NotReady if one has gone or become a base since it was located.
func Hold(ctx context.Context, s *lifecycle.Session, writable, readOnly []*Disk) (release func(), err error) {
	view := viewOf(s)
	if release, err = view.Lock(ctx, idsOf(writable), idsOf(readOnly)); err != nil {
		return nil, err
	}
	for i, disk := range slices.Concat(writable, readOnly) {
		vol, err := view.Usable(ctx, "disks", disk.ID, disk.Format)
		if err == nil && i < len(writable) {
			err = view.CheckWritable(ctx, "disks", vol)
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

// locate gives a volume that is all there, and its resource unless it was given by a plain name.
func locate(ctx context.Context, s *lifecycle.Session, field string, origin v1alpha1.VolumeOrigin) (storage.Volume, *v1alpha1.Volume, error) {
	if name := origin.Volume; name != nil {
		found, err := viewOf(s).Usable(ctx, field, hypervisor.VolumeID{Pool: name.Pool, Name: name.Name}, "")
		return found, nil, err
	}
	resource, name, err := lifecycle.Resolve[*v1alpha1.Volume](ctx, s, field, origin.VolumeRef, origin.VolumeSelector)
	if err != nil {
		return storage.Volume{}, nil, err
	}
	found, err := viewOf(s).Usable(ctx, field, hypervisor.VolumeID{Pool: resource.Status.AtProvider.Pool, Name: name}, resource.Spec.ForProvider.Format)
	// The cause, such as a failed download, shows where the user looks first.
	if ready := resource.GetCondition(xpv2.TypeReady); isWaiting(err) && ready.Message != "" {
		err = lifecycle.Waiting("%s: Volume %q is not Ready (%s: %.600s)", field, resource.Name, ready.Reason, ready.Message)
	}
	return found, resource, err
}

func isWaiting(err error) bool {
	state := lifecycle.AsNotReady(err)
	return state != nil && state.Reason == v1alpha1.ReasonWaitingForDependency
}

// baseIndex finds the Volumes that declare a base.
const baseIndex = "spec.forProvider.backingStore"

func baseKeys(object client.Object) []string {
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
func comingOverlays(ctx context.Context, s *lifecycle.Session, base storage.Volume, resource *v1alpha1.Volume) ([]string, error) {
	if resource == nil {
		return nil, nil
	}
	var names []string
	for _, key := range []string{"ref/" + resource.Name, "name/" + base.ID.String(), "selector"} {
		list := &v1alpha1.VolumeList{}
		// It fails only until the Volume controller has started, and no overlay is made before that.
		_ = s.Kube.List(ctx, list, client.InNamespace(s.Owner.Namespace), client.MatchingFields{baseIndex: key}, client.UnsafeDisableDeepCopy)
		for i := range list.Items {
			if overlay := &list.Items[i]; len(names) < maxNamed && selects(overlay, resource) {
				names = append(names, "Volume "+overlay.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	attached, err := viewOf(s).Attachments(ctx, base, storage.Routine)
	if slices.ContainsFunc(attached, func(u storage.User) bool { return u.Domain == s.Name }) {
		return nil, err
	}
	slices.Sort(names)
	return names, err
}

func selects(overlay, base *v1alpha1.Volume) bool {
	selector := overlay.Spec.ForProvider.BackingStore.VolumeSelector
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
