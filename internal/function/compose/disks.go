package compose

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// nameOf gives the name of a Volume or Snapshot.
func (m machine) nameOf(key Key) string {
	return m.placement.Name + "-" + string(key)
}

// wantedDisks are the keys of the root disk and of the claim's data disks.
func (m machine) wantedDisks() []Key {
	keys := []Key{m.key(keyRoot)}
	for _, disk := range m.spec.DataDisks {
		keys = append(keys, m.key(dataKey(disk.Name)))
	}
	return keys
}

// volumes gives the root disk, the claim's data disks, those that have left the claim but not yet the machine,
// and those that a restore or a rebuild replaces until the machine has been Ready without them.
func (m machine) volumes() map[Key]*Resource[VolumeParameters] {
	p, volumes := m.placement, map[Key]*Resource[VolumeParameters]{}
	policiesOf := map[Key]xpv2.ManagementPolicies{keyRoot: nil}
	add := func(disk Key, size Size) {
		key := m.key(disk)
		volume := m.volume(key, size, policiesOf[disk])
		switch parameters, origin := &volume.Spec.ForProvider, (&v1alpha1.VolumeOrigin{Volume: &p.Base}); {
		case m.observed.Volumes[key] == nil && m.switching() && m.observed.Domain.Status.AtProvider.Move != nil:
			// It is not known yet on which host the machine will need the new disk.
			return
		case disk == keyRoot && m.noImage:
			return
		case m.spec.RestoreFrom != nil && (disk != keyRoot || !m.rootIsRebuilt()):
			if !m.fillFromRestore(key, parameters) {
				return
			}
		case disk != keyRoot:
		case p.Clone:
			parameters.CloneFrom = origin
		default:
			parameters.BackingStore, parameters.CloneIfNoOverlay = origin, p.CloneIfNoOverlay
		}
		volumes[key] = volume
	}
	add(keyRoot, m.spec.DiskSize)
	for _, disk := range m.spec.DataDisks {
		if policiesOf[dataKey(disk.Name)] = retainPolicies; disk.ReclaimPolicy == Delete {
			policiesOf[dataKey(disk.Name)] = deletePolicies
		}
		add(dataKey(disk.Name), disk.Size)
	}
	for key, observed := range m.observed.Volumes {
		_, isData := key.dataDisk()
		wayBack := m.isReplaced(key) && !m.wasReadyOnItsDisks() && !m.observed.state(key).deleting()
		if volumes[key] != nil || (!isData && key.disk() != keyRoot) || (!wayBack && !m.stillAttached(key)) {
			continue
		}
		kept := &Resource[VolumeParameters]{}
		kept.Spec.ForProvider, kept.Spec.ManagementPolicies = observed.Spec.ForProvider, observed.Spec.ManagementPolicies
		if policies, listed := policiesOf[key.disk()]; listed {
			kept.Spec.ManagementPolicies = policies
		}
		volumes[key] = kept
	}
	return volumes
}

func (m machine) volume(key Key, size Size, policies xpv2.ManagementPolicies) *Resource[VolumeParameters] {
	volume := &Resource[VolumeParameters]{}
	volume.Spec.ManagementPolicies = policies
	volume.Spec.ForProvider.Pool, volume.Spec.ForProvider.Capacity = m.placement.Pool, size
	// A claim may take back a size that its disk never got. A Volume refuses a lower capacity, so it first goes without one,
	// and is not made meanwhile. The provider never shrinks a volume.
	if observed := m.observed.Volumes[key]; observed != nil && size.less(observed.Spec.ForProvider.Capacity) {
		volume.Spec.ForProvider.Capacity = ""
		if !m.observed.state(key).made {
			volume.Spec.ManagementPolicies = observePolicies
		}
	}
	return volume
}

// stillAttached says whether the machine may still have a disk. Its Volume is deleted only after that, because a deletion
// cannot be taken back: if the disk were listed again, the Volume would wait for the machine for ever.
func (m machine) stillAttached(key Key) bool {
	domain, path := m.observed.Domain, m.observed.Volumes[key].Status.AtProvider.Path
	if domain == nil || m.observed.state(key).deleting() {
		return false
	}
	return domain.lists(key) || !m.observed.state(KeyMachine).current() ||
		slices.ContainsFunc(domain.Status.AtProvider.Disks, func(disk v1alpha1.DiskObservation) bool {
			return (disk.Name == string(key.disk()) && !m.isReplaced(key)) || (path != "" && disk.Source == path)
		})
}

// disks are the Domain's. An existing Domain gets a new disk only once its Volume is seen not to be an earlier one that is being deleted.
func (m machine) disks() []v1alpha1.Disk {
	disks := []v1alpha1.Disk{{Name: string(keyRoot), VolumeRef: &v1alpha1.Reference{Name: m.nameOf(m.key(keyRoot))}}}
	for _, disk := range m.spec.DataDisks {
		key := m.key(dataKey(disk.Name))
		if s, domain := m.observed.state(key), m.observed.Domain; domain == nil || domain.lists(key) || (s.exists && !s.deleting()) {
			disks = append(disks, v1alpha1.Disk{Name: string(key.disk()), Serial: disk.Name, VolumeRef: &v1alpha1.Reference{Name: m.nameOf(key)}})
		}
	}
	return disks
}
