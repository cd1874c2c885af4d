package volume

import (
	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// roundingSlack is by how much a volume may exceed its declared capacity because its storage rounds sizes up.
const roundingSlack = 1 << 20

// wasReplaced says whether somebody has put a file in the place of a partial volume.
func wasReplaced(vol storage.Volume) bool {
	return vol.State == storage.Foreign && vol.Record != nil
}

// checkSpec refuses a spec that only replacing or shrinking the volume could meet.
func checkSpec(vol storage.Volume, spec v1alpha1.VolumeParameters, readOnly bool) error {
	facts, record := vol.Facts, vol.Record
	format, capacity := storagexml.DiskFormat(spec.Format), storagexml.Capacity(spec)
	switch {
	case record == nil && format == storagexml.Qcow2 && facts.Misread():
		return notready.Invalid("volume %s is %s, not qcow2; create the resource again without format", vol.ID, facts.Probed)
	case format != "" && format != storagexml.DiskFormat(facts.Format):
		return notready.Invalid("volume %s is %s, not %s; create the resource again without format", vol.ID, facts.Format, format)
	// A volume that once met its declared capacity and was then grown by hand is in order.
	case !readOnly && capacity != 0 && facts.Capacity > capacity+roundingSlack && (record == nil || record.State.Capacity != capacity):
		return notready.Invalid("volume %s holds %s, more than capacity %s, and is never shrunk; raise capacity, or leave it out",
			vol.ID, storagexml.Size(facts.Capacity), spec.Capacity)
	}
	return nil
}

// isUpToDate says whether a volume has its declared capacity and this owner's current record.
func isUpToDate(vol storage.Volume, spec v1alpha1.VolumeParameters, o owner.Owner) bool {
	return vol.Facts.Capacity >= storagexml.Capacity(spec) && vol.Record != nil && vol.Record.Owner == o && vol.Record.State == vol.Settled(spec)
}

// checkMayDiscard says whether a Partial volume may be thrown away and made again.
func checkMayDiscard(vol storage.Volume, readOnly, adopts bool) error {
	switch id, record := vol.ID, vol.Record; {
	case record == nil:
		return notready.Waiting("volume %s is still being filled: %v", id, vol.Cause)
	case readOnly:
		return notready.Because(v1alpha1.ReasonImporting, "volume %s is still being filled by %s", id, record.Owner)
	case adopts && !record.State.Watermarked:
		return notready.Conflict("volume %s may be what an interrupted attempt left, or what somebody has put there since; to make it again, remove the annotation %s, and to adopt it as it is, run %s",
			id, v1alpha1.AnnotationAdopt, storage.ForgetCommand(id))
	}
	return nil
}

// lost is the state of a Lost volume, with its ways out.
func lost(vol storage.Volume, host string, hasCopies bool) error {
	if hasCopies && vol.Facts == nil {
		return notready.Lost("volume %s was complete and is gone from %s; put it back, as from another host, and run virsh pool-refresh %s. In a pool of files it is copied again once nothing here uses it and another host has it Ready",
			vol.ID, host, vol.ID.Pool)
	}
	if hasCopies {
		return notready.Lost("volume %s on %s was complete, and part of it is missing: %v; finish putting it back, as from another host, or delete it to have it copied again", vol.ID, host, vol.Cause)
	}
	if vol.Facts == nil {
		return notready.Lost("volume %s was complete and is gone from %s; put it back and run virsh pool-refresh %s, or delete this resource and create it again for a new volume",
			vol.ID, host, vol.ID.Pool)
	}
	return notready.Lost("volume %s on %s was complete, and part of it is missing: %v; finish putting it back, or, to keep it as it is, run %s and adopt it",
		vol.ID, host, vol.Cause, storage.ForgetCommand(vol.ID))
}
