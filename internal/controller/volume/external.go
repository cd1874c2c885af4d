package volume

import (
	"cmp"
	"context"

	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// roundingSlack is by how much a volume may exceed its declared capacity because its storage rounds sizes up.
const roundingSlack = 1 << 20

type external struct {
	*lifecycle.Session
	resource *v1alpha1.Volume
	spec     v1alpha1.VolumeParameters
	jobs     *storage.Jobs
	storage  storage.View

	// What Observe found.
	volume      storage.Volume
	credentials map[string][]byte
}

var (
	absent   = lifecycle.Observation{}
	settled  = lifecycle.Observation{Exists: true, UpToDate: true}
	outdated = lifecycle.Observation{Exists: true}
)

func (e *external) Observe(ctx context.Context) (lifecycle.Observation, error) {
	// The job comes first: had it ended after the record was read, a finished volume would look abandoned.
	job := e.jobs.Get(e.Owner)
	if job.Running() {
		return e.observeJob(job)
	}
	id, record, err := e.find(ctx)
	if err != nil || (e.Deleting() && record == nil) {
		if e.Deleting() {
			e.jobs.Forget(e.Owner)
		}
		return absent, err
	}
	if e.volume, err = e.storage.InspectWith(ctx, id, record, e.spec.Format); err != nil {
		return absent, err
	}
	standing := lifecycle.Ours
	if record != nil || e.volume.Facts != nil {
		if standing, err = e.Judge(ctx, record.GetOwner()); err != nil {
			return absent, err
		}
	}
	if standing != lifecycle.ReadOnly {
		if e.volume, err = e.storage.LookInside(ctx, e.volume); err != nil {
			return absent, err
		}
	}
	e.report()
	if e.Deleting() {
		return outdated, e.holdBack(job)
	}

	switch e.volume.State {
	case storage.PoolDown:
		return absent, e.storage.WaitForPool(id.Pool, e.volume.Cause)
	case storage.Lost:
		// To adopt the name of another owner's volume that is gone is to ask for a new one.
		if standing != lifecycle.Adopting || e.volume.Facts != nil {
			return absent, e.lost()
		}
	case storage.Complete, storage.Foreign:
		e.jobs.Forget(e.Owner)
		return e.observeFinished(ctx, standing)
	case storage.Partial:
		if err := e.checkMayDiscard(standing); err != nil {
			return absent, err
		}
	}
	return absent, e.prepare(ctx, job)
}

// find settles which volume is meant, and reads its record. A volume that has one is found from the host alone,
// so it stays in its pool whatever becomes of the Pool, and a deleting resource follows no reference.
func (e *external) find(ctx context.Context) (id hypervisor.VolumeID, record *storage.Record, err error) {
	id = hypervisor.VolumeID{Pool: cmp.Or(e.spec.Pool, e.resource.Status.AtProvider.Pool), Name: e.Name}
	if id.Pool == "" {
		// To miss the record of a deleting resource would leave its volume for good.
		freshness := fresh.Routine
		if e.Deleting() {
			freshness = fresh.Afresh
		}
		known, found, err := e.storage.Find(ctx, e.Name, e.spec, freshness)
		if err != nil {
			return id, nil, err
		}
		if found {
			id = known
		}
	}
	if id.Pool != "" {
		if record, err = e.storage.Record(ctx, id); err != nil || e.spec.Pool != "" || (record != nil && record.Owner == e.Owner) {
			return id, record, err
		}
	}
	if e.Deleting() {
		return id, record, nil
	}
	_, pool, err := lifecycle.Resolve[*v1alpha1.Pool](ctx, e.Session, "pool", e.spec.PoolRef, e.spec.PoolSelector)
	if err != nil || pool == id.Pool {
		return id, record, err
	}
	id.Pool = pool
	record, err = e.storage.Record(ctx, id)
	return id, record, err
}

func (e *external) lost() error {
	id, host := e.volume.ID, e.Conn.Facts().Hostname
	if e.volume.Facts == nil {
		return notready.Lost("volume %s was complete and is gone from %s; put it back and run virsh pool-refresh %s, or delete this resource and create it again for a new volume",
			id, host, id.Pool)
	}
	return notready.Lost("volume %s on %s was complete, and part of it is missing: %v; finish putting it back, or, to keep it as it is, run %s and adopt it",
		id, host, e.volume.Cause, storage.ForgetCommand(id))
}

// checkMayDiscard says whether a Partial volume may be thrown away and made again.
func (e *external) checkMayDiscard(standing lifecycle.Standing) error {
	id, record := e.volume.ID, e.volume.Record
	switch {
	case record == nil:
		return notready.Waiting("volume %s is still being filled: %v", id, e.volume.Cause)
	case standing == lifecycle.ReadOnly:
		return notready.Because(v1alpha1.ReasonImporting, "volume %s is still being filled by %s", id, record.Owner)
	case e.adopts() && !record.State.Watermarked:
		e.keepAdoptUnused()
		return notready.Conflict("volume %s may be what an interrupted attempt left, or what somebody has put there since; to make it again, remove the annotation %s, and to adopt it as it is, run %s",
			id, v1alpha1.AnnotationAdopt, storage.ForgetCommand(id))
	}
	return nil
}

func (e *external) adopts() bool {
	return e.resource.Annotations[v1alpha1.AnnotationAdopt] == "true"
}

// keepAdoptUnused lets the annotation, which acts once, take a file that stands in the place of the resource's own unfinished one.
func (e *external) keepAdoptUnused() {
	e.resource.Status.AdoptUsed = false
}

// observeFinished compares a Complete or Foreign volume with the spec.
func (e *external) observeFinished(ctx context.Context, standing lifecycle.Standing) (lifecycle.Observation, error) {
	vol, capacity := e.volume, storagexml.Capacity(e.spec)
	facts, record := vol.Facts, vol.Record
	switch declared := storagexml.DiskFormat(e.spec.Format); {
	case vol.State == storage.Foreign && record != nil:
		return outdated, nil
	case record == nil && declared == storagexml.Qcow2 && facts.Misread():
		return absent, notready.Invalid("volume %s is %s, not qcow2; create the resource again without format", vol.ID, facts.Probed)
	case declared != "" && declared != storagexml.DiskFormat(facts.Format):
		return absent, notready.Invalid("volume %s is %s, not %s; create the resource again without format", vol.ID, facts.Format, declared)
	// A volume that once met its declared capacity and was then grown by hand is in order.
	case standing != lifecycle.ReadOnly && capacity != 0 && facts.Capacity > capacity+roundingSlack && (record == nil || record.State.Capacity != capacity):
		return absent, notready.Invalid("volume %s holds %s, more than capacity %s, and is never shrunk; raise capacity, or leave it out",
			vol.ID, storagexml.Size(facts.Capacity), e.spec.Capacity)
	case standing != lifecycle.ReadOnly && ptr.Deref(e.spec.Wipe, false):
		if err := e.storage.CheckWipe(ctx, vol.ID.Pool); err != nil {
			return absent, err
		}
	}
	// An overlay is of no use without its bases. It is still adopted meanwhile, so that they stay held.
	if _, err := e.storage.Bases(ctx, "its base", *facts); err != nil {
		state := notready.Of(err)
		if state == nil || hypervisor.IsUnreachable(err) {
			return absent, err
		}
		e.SetReady(state)
	}
	upToDate := standing == lifecycle.ReadOnly ||
		(facts.Capacity >= capacity && record != nil && record.Owner == e.Owner && record.State == vol.Settled(e.spec))
	return lifecycle.Observation{Exists: true, UpToDate: upToDate, Details: e.details()}, nil
}

// Update adopts and grows. It never touches content.
func (e *external) Update(ctx context.Context) error {
	vol := e.volume
	if vol.State == storage.Foreign && vol.Record != nil {
		e.Warn("ImportGivenUp", "Somebody has put another file in the place of the unfinished volume "+vol.ID.String()+"; it stays as it is")
		e.keepAdoptUnused()
		return e.storage.Disown(ctx, vol.ID)
	}
	want := vol.Settled(e.spec)
	tooSmall := vol.Facts.Capacity < want.Capacity
	switch {
	case vol.Record == nil || vol.Record.Owner != e.Owner:
		e.Event("Adopted", "Took over volume "+vol.ID.String()+" as it is")
		if tooSmall {
			want.Capacity = 0
		}
	case tooSmall:
		if err := e.storage.Grow(ctx, vol, want.Capacity); err != nil {
			return err
		}
		e.Event("Grown", "Grew volume "+vol.ID.String()+" to "+storagexml.Size(want.Capacity))
		want.Size = want.Capacity
	}
	return e.storage.Remember(ctx, want)
}

// Delete removes the volume and then its record.
func (e *external) Delete(ctx context.Context) error {
	how := storage.Removal{Wipe: e.spec.Wipe, Snapshots: e.resource.Annotations[v1alpha1.AnnotationDeleteSnapshots] == "true"}
	rest, err := e.storage.Remove(ctx, e.volume, how)
	if err == nil && rest != nil {
		e.start(&storage.Job{Kind: storage.WipeJob}, rest)
	}
	return err
}

// Release forgets a kept volume that is gone, so that a later resource of this name starts anew.
func (e *external) Release(ctx context.Context) error {
	if e.volume.State != storage.Lost || e.volume.Facts != nil {
		return nil
	}
	_, err := e.storage.Remove(ctx, e.volume, storage.Removal{})
	return err
}
