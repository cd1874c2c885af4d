package compose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// A restore makes a new set of Volumes, whose names derive from restoreFrom alone, so that a cluster rebuilt from git finds them.
// The machine runs on until they are Ready. It is then stopped, given them and started, so that no guest has disks of two sets.

// RestoreFrom names what a machine's disks are filled from. Their names derive from it, so it is a stored format.
type RestoreFrom struct {
	Snapshot string `json:"snapshot,omitempty"`
	Backup   string `json:"backup,omitempty"`
	// Token tells one restore from another of the same snapshot or backup.
	Token string `json:"token,omitempty"`
}

func (r RestoreFrom) String() string {
	if r.Snapshot != "" {
		return fmt.Sprintf("snapshot %q", r.Snapshot)
	}
	return fmt.Sprintf("backup %q", r.Backup)
}

// maxRemembered is how many restores, and how many rebuilds, status remembers.
const maxRemembered = 32

// key gives the key of the Volume that the claim wants for a disk.
func (m machine) key(disk Key) Key {
	key := disk
	if m.spec.RestoreFrom != nil {
		key += setSeparator + Key(digest(sortedJSON(m.spec.RestoreFrom))[:8])
	}
	if disk == keyRoot {
		key += m.rebuildSuffix()
	}
	return key
}

// isReplaced says whether a Volume is of another set than the one that the claim wants.
func (m machine) isReplaced(key Key) bool {
	return key != m.key(key.disk())
}

// wasReadyOnItsDisks says whether the machine has been Ready on the set that the claim wants.
func (m machine) wasReadyOnItsDisks() bool {
	return m.wasRestored() && m.claim.Status.Applied.RebuildToken == m.spec.RebuildToken
}

// wasRestored says whether the machine has been Ready with the claim's restoreFrom.
func (m machine) wasRestored() bool {
	applied := m.claim.Status.Applied
	return applied != nil && ptr.Equal(applied.RestoreFrom, m.spec.RestoreFrom)
}

// switching says whether the machine exists, and has another set of disks than the claim wants.
func (m machine) switching() bool {
	domain := m.observed.Domain
	return m.observed.state(KeyMachine).made && slices.ContainsFunc(domain.Spec.ForProvider.Disks, func(disk v1alpha1.Disk) bool { return disk.Name == string(keyRoot) }) &&
		!domain.lists(m.key(keyRoot))
}

// runsOnOldDisks says whether the guest still has the root disk that a restore or a rebuild has replaced in its Domain.
// That is so for a guest that was saved and not shut down, and for one that a rebuilt cluster finds running.
func (m machine) runsOnOldDisks() bool {
	root := m.observed.Volumes[m.key(keyRoot)]
	neverReplaced := m.key(keyRoot) == keyRoot && len(m.claim.Status.Restores)+len(m.claim.Status.Rebuilds) == 0
	if root == nil || !m.restartRequired() || neverReplaced {
		return false
	}
	seen := m.observed.Domain.Status.AtProvider
	return slices.ContainsFunc(seen.PendingChanges, func(field string) bool { return strings.HasPrefix(field, "disks[root]") }) &&
		!slices.ContainsFunc(seen.Disks, func(disk v1alpha1.DiskObservation) bool { return disk.Source == root.Status.AtProvider.Path })
}

// fillFromRestore gives a Volume its content. It says false if the catalogue cannot tell where that is.
func (m machine) fillFromRestore(key Key, volume *VolumeParameters) bool {
	from, disk := m.spec.RestoreFrom, string(key.disk())
	switch observed := m.observed.Volumes[key]; {
	case observed != nil && (observed.Spec.ForProvider.Source == nil || m.store.export == nil || m.observed.state(key).made):
		volume.Source, volume.CloneFrom = observed.Spec.ForProvider.Source, observed.Spec.ForProvider.CloneFrom
	case observed == nil && key.disk() != keyRoot && m.wasRestored():
		// A disk that is added after the restore is blank.
	case from.Snapshot != "":
		volume.CloneFrom = &v1alpha1.VolumeOrigin{SnapshotRef: &v1alpha1.SnapshotReference{Name: m.nameOf(snapshotKey(from.Snapshot)), Disk: v1alpha1.SnapshotDiskName(disk)}}
	case m.store.export == nil:
		return false
	default:
		volume.Source = new(m.store.export.SourceOf(from.Backup, disk))
	}
	return true
}

// holdDisks keeps a switching machine on the disks that it has. It stops the machine once the new ones are Ready,
// its snapshots are taken, and it has the user-data to start with.
func (m machine) holdDisks(domain *DomainParameters, desired Desired) {
	observed := m.observed.Domain
	prepared := !slices.ContainsFunc(m.wantedDisks(), func(key Key) bool {
		volume := desired.Volumes[key]
		return volume == nil || m.waitsFor(key, volume.Annotations[annotationDigest]) != nil ||
			!ptr.Equal(volume.Spec.ProviderConfigReference, m.observed.Volumes[key].Spec.ProviderConfigReference)
	}) && !slices.ContainsFunc(m.spec.Snapshots, func(s Snapshot) bool { return m.takenAt(snapshotKey(s.Name)) == nil }) &&
		!isAbout(m.observed.state(KeyMachine).ready, "cloudInit.userData")
	stopped := observed.Spec.ForProvider.PowerState == v1alpha1.PowerStopped && m.observed.state(KeyMachine).current() && observed.Status.AtProvider.State == v1alpha1.DomainStopped
	if prepared && stopped {
		return
	}
	if domain.Disks = observed.Spec.ForProvider.Disks; prepared {
		domain.PowerState = v1alpha1.PowerStopped
	}
}

// bringToMachine has a new Volume made on the host of a switching machine. On a group it would wait until the Domain lists it.
// It joins the group once it is made, and only then gets its size, for which the group's quota holds.
func (m machine) bringToMachine(key Key, volume *Resource[VolumeParameters]) {
	observed := m.observed.Volumes[key]
	if m.placement.HostGroup == "" || !m.switching() || m.isReplaced(key) {
		return
	}
	config := &xpv2.ProviderConfigReference{Kind: v1alpha1.ClusterProviderConfigGroupVersionKind.Kind, Name: m.observed.state(KeyMachine).host}
	if observed != nil {
		if config = observed.Spec.ProviderConfigReference; config.Kind == v1alpha1.HostGroupGroupVersionKind.Kind || observed.Status.AtProvider.Path != "" {
			return
		}
	}
	parameters := &volume.Spec.ForProvider
	hasContent := parameters.CloneFrom != nil || parameters.Source != nil || parameters.BackingStore != nil
	// A root disk that is rebuilt at the size that it had gets it at once, as not every pool can grow a volume.
	sameSize := fromImage(*parameters) && slices.ContainsFunc(m.roots(), func(old Key) bool { return m.sizeOnHost(old).bytes() >= parameters.Capacity.bytes() })
	if volume.Spec.ProviderConfigReference = config; hasContent && !sameSize {
		parameters.Capacity = ""
	}
}

// remember adds a restore or a rebuild to those that the machine has had, once it has its disks. The schema refuses to go back to one of those.
func remember[T comparable](m machine, had []T, present T) []T {
	var none T
	if present != none && m.observed.state(KeyMachine).made && m.observed.Domain.lists(m.key(keyRoot)) && !slices.Contains(had, present) {
		had = append(slices.Clone(had), present)
	}
	return had[max(len(had)-maxRemembered, 0):]
}

// restoredSize finds the size of a disk in the provider's message about a smaller capacity.
var restoredSize = regexp.MustCompile(`capacity \S+ is less than the (\d+[KMGTP]?i?) `)

// explainRestore says why a disk is not restored yet. It is empty if the cause is not the restore's.
func (m machine) explainRestore(key Key, cause xpv2.Condition, ask string) string {
	from, spec := m.spec.RestoreFrom, m.observed.Volumes[key].Spec.ForProvider
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(cause.Message, phrase) })
	}
	switch tooSmall := restoredSize.FindStringSubmatch(cause.Message); {
	case from == nil || fromImage(spec) || (spec.Source == nil && spec.CloneFrom == nil) || m.observed.Volumes[key].Status.AtProvider.Path != "":
		return ""
	case tooSmall != nil:
		return fmt.Sprintf("%s: %s is less than the %s that the disk has in %s; raise it", key.sizeField(), spec.Capacity, tooSmall[1], from)
	case says("has no disk", "has no checksum for") || (says("404") && key.disk() != keyRoot && !says("checksumURL")):
		return fmt.Sprintf("%s: %s does not have this disk; choose another, or take the disk from the list, after which the machine no longer has its data", key.title(), from)
	case says("there is no Snapshot"):
		return fmt.Sprintf("restoreFrom: the machine has no %s; choose one from status.snapshots", from)
	case says("NoSuchKey", "404 Not Found"):
		return fmt.Sprintf("restoreFrom: this namespace has no complete %s; choose one from status.backups of any of its machines", from)
	case cause.Reason == v1alpha1.ReasonInvalid && says("checksum", "truncated", "damaged"):
		return fmt.Sprintf("restoreFrom: %s is damaged, and was not used; choose another", from)
	case says("credentialsSecretRef"):
		return fmt.Sprintf("restoreFrom: the store of backups cannot be reached with the credentials in the catalogue; %s", ask)
	case isAbout(cause, "cloneFrom.snapshotRef"):
		return fmt.Sprintf("restoreFrom: %s has not been taken; wait for it, or choose another", from)
	case cause.Reason == v1alpha1.ReasonImporting:
		return fmt.Sprintf("%s: it is being restored from %s; if that lasts, %s", key.title(), from, ask)
	}
	return ""
}
