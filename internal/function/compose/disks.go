package compose

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func (m machine) volumeName(key Key) string {
	return m.placement.Name + "-" + string(key)
}

// volumes gives the root disk, the claim's data disks, and those that have left the claim but not yet the machine.
func (m machine) volumes() map[Key]*Resource[VolumeParameters] {
	p := m.placement
	root := m.volume(keyRoot, m.spec.DiskSize, nil)
	origin := &v1alpha1.VolumeOrigin{Volume: &p.Base}
	if parameters := &root.Spec.ForProvider; p.Clone {
		parameters.CloneFrom = origin
	} else {
		parameters.BackingStore, parameters.CloneIfNoOverlay = origin, p.CloneIfNoOverlay
	}
	volumes := map[Key]*Resource[VolumeParameters]{keyRoot: root}

	for _, disk := range m.spec.DataDisks {
		policies := retainPolicies
		if disk.ReclaimPolicy == Delete {
			policies = deletePolicies
		}
		volumes[dataKey(disk.Name)] = m.volume(dataKey(disk.Name), disk.Size, policies)
	}
	for key, observed := range m.observed.Volumes {
		if _, isData := key.dataDisk(); isData && volumes[key] == nil && m.stillAttached(key) {
			volumes[key] = m.volume(key, observed.Spec.ForProvider.Capacity, observed.Spec.ManagementPolicies)
		}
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
			return disk.Name == string(key) || (path != "" && disk.Source == path)
		})
}

// disks are the Domain's. An existing Domain gets a new disk only once its Volume is seen not to be an earlier one that is being deleted.
func (m machine) disks() []v1alpha1.Disk {
	disks := []v1alpha1.Disk{{Name: string(keyRoot), VolumeRef: &v1alpha1.Reference{Name: m.volumeName(keyRoot)}}}
	for _, disk := range m.spec.DataDisks {
		key := dataKey(disk.Name)
		if s, domain := m.observed.state(key), m.observed.Domain; domain == nil || domain.lists(key) || (s.exists && !s.deleting()) {
			disks = append(disks, v1alpha1.Disk{Name: string(key), Serial: disk.Name, VolumeRef: &v1alpha1.Reference{Name: m.volumeName(key)}})
		}
	}
	return disks
}
