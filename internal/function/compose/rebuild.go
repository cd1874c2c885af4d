package compose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// A rebuild is a restore of the root disk alone, from the image. The disk's name derives from rebuildToken, so that a cluster
// rebuilt from git finds it. The instance-id stays: cloud-init keeps its state on the root disk, so a new disk is a first boot,
// and a root disk that is restored or returned to is not.

// rebuildMark begins the end of a rebuilt root disk's key. No digest of a restore begins so.
const rebuildMark = setSeparator + "r"

func (m machine) rebuildSuffix() Key {
	if m.spec.RebuildToken == "" {
		return ""
	}
	return Key(rebuildMark + digest(m.spec.RebuildToken)[:8])
}

// roots are the keys of the root disks that exist.
func (m machine) roots() []Key {
	return slices.DeleteFunc(sortedKeys(m.observed.Volumes), func(key Key) bool { return key.disk() != keyRoot })
}

// isOfAnotherRebuild says whether a key is that of a root disk for another rebuildToken than the claim's.
func (m machine) isOfAnotherRebuild(key Key) bool {
	before, _, _ := strings.Cut(string(key), rebuildMark)
	return key.disk() == keyRoot && key != Key(before)+m.rebuildSuffix()
}

// rebuilding says whether the machine has yet to be Ready on a root disk that replaces another for a new rebuildToken.
func (m machine) rebuilding() bool {
	applied := m.claim.Status.Applied
	return (applied == nil || applied.RebuildToken != m.spec.RebuildToken) && slices.ContainsFunc(m.roots(), m.isOfAnotherRebuild)
}

// imageOfToken gives the image of a root disk that the claim's rebuildToken has led to already, if there is one.
func (m machine) imageOfToken() *image {
	for _, key := range append([]Key{m.key(keyRoot)}, m.roots()...) {
		if p := m.observed.placementOf(key); p != nil && !m.isOfAnotherRebuild(key) {
			return &p.image
		}
	}
	return nil
}

// chooseImage gives a placement the image of the root disk that the claim wants. Only a new rebuildToken reads the catalogue.
func (m machine) chooseImage(p *placement, offers *catalogue) decision {
	if own := m.imageOfToken(); own != nil {
		p.image = *own
	} else if slices.ContainsFunc(m.roots(), m.isOfAnotherRebuild) {
		next, problem := m.withClaimsImage(*p, offers)
		return decision{placement: cmp.Or(next, p), problem: problem, noImage: problem != nil}
	}
	return decision{placement: p}
}

// withClaimsImage looks up the claim's image. A rebuild keeps the Domain, whose firmware is immutable.
func (m machine) withClaimsImage(p placement, offers *catalogue) (*placement, *Condition) {
	p.LocationName, p.ImageName, p.CloneIfNoOverlay = m.spec.Location, m.spec.Image, true
	next, problem := offers.fill(p)
	domain := m.observed.Domain
	if problem != nil || !m.rebuilding() || domain == nil || next.Firmware == p.Firmware {
		return next, problem
	}
	has, needs := cmp.Or(domain.Status.AtProvider.Firmware, p.Firmware, v1alpha1.FirmwareBIOS), cmp.Or(next.Firmware, v1alpha1.FirmwareBIOS)
	if has != needs {
		return nil, because(v1alpha1.ReasonInvalid, "image: %q boots with %s, and the machine has %s, which cannot change; choose another image, or create a new machine", m.spec.Image, needs, has)
	}
	next.Firmware = p.Firmware
	return next, nil
}

func fromImage(volume VolumeParameters) bool {
	return volume.BackingStore != nil || (volume.CloneFrom != nil && volume.CloneFrom.Volume != nil)
}

// rootIsRebuilt says whether the root disk comes from the image although the claim has restoreFrom. That is so when rebuildToken is new.
// A new claim that has both is restored, which is what it needs after a disaster.
func (m machine) rootIsRebuilt() bool {
	if root := m.observed.Volumes[m.key(keyRoot)]; root != nil {
		return fromImage(root.Spec.ForProvider)
	}
	return m.rebuilding() && m.wasRestored() || m.imageOfToken() == nil && slices.ContainsFunc(m.roots(), m.isOfAnotherRebuild)
}

func (m machine) explainSwitch() *Condition {
	if slices.ContainsFunc(m.roots(), m.isOfAnotherRebuild) {
		return because(ReasonUpdating, "rebuildToken: the machine is being stopped and given its other root disk")
	}
	return because(ReasonUpdating, "restoreFrom: the machine is being stopped and given its other disks")
}
