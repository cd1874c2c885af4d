package volume

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// restoration is the disk of a Snapshot that a volume is to be filled from.
type restoration struct {
	snapshot *v1alpha1.Snapshot
	disk     v1alpha1.SnapshotDisk
	// unreadable is why the export's credentials cannot be read. That matters only if the copy cannot be read either.
	unreadable error
}

func (e *external) restores() bool {
	return e.spec.CloneFrom != nil && e.spec.CloneFrom.SnapshotRef != nil && !e.copies()
}

// admitNew waits until a volume that is not there may be made. For a restore it also finds the snapshot.
func (e *external) admitNew(ctx context.Context) (err error) {
	if !e.restores() {
		return placement.AdmitVolume(ctx, e.Session, e.resource, e.volume)
	}
	r := &e.restoration
	if r.snapshot, r.disk, err = e.FollowSnapshot(ctx, *e.spec.CloneFrom.SnapshotRef); err != nil {
		return err
	}
	if export := r.snapshot.Spec.ForProvider.Export; export != nil && export.CredentialsSecretRef != nil {
		e.credentials, r.unreadable = e.Secret(ctx, "the Snapshot's export.credentialsSecretRef", export.CredentialsSecretRef.Name)
	}
	size, err := resource.ParseQuantity(r.disk.Capacity)
	if err != nil {
		return fmt.Errorf("read the capacity in the status of Snapshot %q: %w", r.snapshot.Name, err)
	}
	sized := e.resource.DeepCopy()
	if e.spec.Capacity == nil {
		sized.Spec.ForProvider.Capacity = &size
	} else if e.spec.Capacity.Cmp(size) < 0 {
		return notready.Invalid("capacity %s is less than the %s of disk %q in Snapshot %q; raise it, or leave it out", e.spec.Capacity, r.disk.Capacity, r.disk.Name, r.snapshot.Name)
	}
	return placement.AdmitVolume(ctx, e.Session, sized, e.volume)
}

// startRestore fills the volume from the snapshot's copy, on whichever host that is, and else from its export.
// Only the job asks that host, so one that is slow holds up nothing else.
func (e *external) startRestore(m *storage.Maker) error {
	r, fleet, access := e.restoration, e.Fleet(), e.ImageAccess()
	config := *r.snapshot.GetProviderConfigReference()
	if hosts.GroupOf(r.snapshot) != "" {
		config = hosts.Ref(r.snapshot.GetHost())
	}
	findCopy := func(ctx context.Context) (*storage.Host, storage.Volume, error) {
		if r.disk.Volume == "" {
			return nil, storage.Volume{}, fmt.Errorf("the snapshot has no copy on a host, and no export; see the status of Snapshot %q", r.snapshot.Name)
		}
		host, err := fleet.Connect(ctx, r.snapshot.Namespace, config)
		if err != nil {
			return nil, storage.Volume{}, err
		}
		taker := owner.Owner{ID: host.OwnerID, Kind: v1alpha1.SnapshotGroupVersionKind.Kind, Namespace: r.snapshot.Namespace, Name: r.snapshot.Name}
		vol, err := m.On(host.Storage).Inspect(ctx, hypervisor.VolumeID{Pool: r.disk.Pool, Name: r.disk.Volume}, "")
		if err == nil && !snapshot.IsIntact(vol, taker) {
			err = fmt.Errorf("volume %s is lost or out of reach; see the status of Snapshot %q", vol.ID, r.snapshot.Name)
		}
		return host.Storage, vol, err
	}
	exported := image.Source{URL: r.disk.URL, Checksum: r.disk.Checksum, Credentials: e.credentials, Arch: e.Conn.Facts().Arch}
	j := &storage.Job{Kind: storage.CloneJob, From: fmt.Sprintf("disk %q of Snapshot %q", r.disk.Name, r.snapshot.Name)}
	e.start(j, func(ctx context.Context) error {
		switch host, vol, err := findCopy(ctx); {
		case err == nil:
			return j.Restore(ctx, m, host, vol)
		case exported.URL == "":
			return storage.OfSender(err)
		case r.unreadable != nil:
			return r.unreadable
		}
		return j.Fetch(ctx, m, access, exported)
	})
	return nil
}
