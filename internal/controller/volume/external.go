package volume

import (
	"cmp"
	"context"

	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/placement"
	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

type external struct {
	*lifecycle.Session
	resource *v1alpha1.Volume
	spec     v1alpha1.VolumeParameters
	jobs     *storage.Jobs
	storage  storage.View
	// whole is the stored resource, if this is its replica on one host of a group. pinned is the content ID in its status.
	whole  *v1alpha1.Volume
	pinned string

	// What Observe found.
	volume      storage.Volume
	credentials map[string][]byte
	restoration restoration
	// shared is set for a replica in a shared pool.
	shared bool
}

var (
	absent   = lifecycle.Observation{}
	settled  = lifecycle.Observation{Exists: true, UpToDate: true}
	outdated = lifecycle.Observation{Exists: true}
)

func (e *external) Observe(ctx context.Context) (lifecycle.Observation, error) {
	if e.whole, _ = e.Whole.(*v1alpha1.Volume); e.whole != nil {
		if e.pinned = e.whole.Status.AtProvider.ContentID; e.pinned == "" {
			e.wakeOnSiblings()
		}
	}
	// The job comes first: had it ended after the record was read, a complete volume would look abandoned.
	job := e.jobs.Get(e.Owner, e.Config)
	if job.Running() {
		return e.observeJob(job)
	}
	id, record, err := e.find(ctx)
	if err == nil {
		if seen, held, err := e.observePassage(ctx, id, record); held {
			return seen, err
		}
	}
	if err != nil || (e.Deleting() && record == nil) {
		if e.Deleting() {
			e.jobs.Forget(e.Owner, e.Config)
		}
		return absent, err
	}
	if e.volume, err = e.storage.InspectWith(ctx, id, record, e.spec.Format); err != nil {
		return absent, err
	}
	if e.whole != nil && !e.Deleting() && e.volume.State != storage.PoolDown {
		if e.shared, err = e.storage.IsShared(ctx, id.Pool); err != nil {
			return absent, err
		}
	}
	if e.shared && record == nil {
		if seen, done, err := e.observeShared(ctx); done {
			return seen, err
		}
	}
	return e.observeOwn(ctx, job)
}

// observeOwn judges the volume that was inspected, and says what its state calls for.
func (e *external) observeOwn(ctx context.Context, job *storage.Job) (seen lifecycle.Observation, err error) {
	id, record, standing := e.volume.ID, e.volume.Record, lifecycle.Ours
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
		if e.volume.Facts == nil {
			// The record goes without a pause, since the next attempt would wipe whatever has the name by then.
			return outdated, nil
		}
		return outdated, e.holdBack(job)
	}

	switch e.volume.State {
	case storage.PoolDown:
		return absent, e.storage.WaitForPool(id.Pool, e.volume.Cause)
	case storage.Lost:
		// To adopt the name of another owner's volume that is gone is to ask for a new one.
		if standing == lifecycle.Adopting && e.volume.Facts == nil {
			break
		}
		if again, err := e.mayCopyAgain(ctx); !again {
			return absent, cmp.Or(err, lost(e.volume, e.Conn.Facts().Hostname, e.whole != nil && !e.shared))
		}
	case storage.Complete, storage.Foreign:
		// Until status tells the other hosts that this one has the volume, the job does.
		if e.whole == nil || e.copies() {
			e.jobs.Forget(e.Owner, e.Config)
		}
		return e.observePresent(ctx, standing)
	case storage.Partial:
		if err := checkMayDiscard(e.volume, standing == lifecycle.ReadOnly, e.adopts()); err != nil {
			if notready.Is(err, v1alpha1.ReasonConflict) {
				e.keepAdoptUnused()
			}
			return absent, err
		}
	}
	if err := e.admitNew(ctx); err != nil {
		return absent, err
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

func (e *external) adopts() bool {
	return e.resource.Annotations[v1alpha1.AnnotationAdopt] == "true"
}

// keepAdoptUnused lets the annotation, which acts once, take a file that stands in the place of the resource's own partial one.
func (e *external) keepAdoptUnused() {
	e.resource.Status.AdoptUsed = false
}

// observePresent compares a Complete or Foreign volume with the spec.
func (e *external) observePresent(ctx context.Context, standing lifecycle.Standing) (lifecycle.Observation, error) {
	vol, readOnly := e.volume, standing == lifecycle.ReadOnly
	if wasReplaced(vol) {
		return outdated, nil
	}
	if err := checkSpec(vol, e.spec, readOnly); err != nil {
		return absent, err
	}
	if e.spec.Replicated {
		if err := e.observeReplica(ctx, standing); err != nil {
			return absent, err
		}
	}
	if !readOnly && ptr.Deref(e.spec.Wipe, false) {
		if err := e.storage.CheckWipe(ctx, vol.ID.Pool); err != nil {
			return absent, err
		}
	}
	if err := placement.AdmitVolume(ctx, e.Session, e.resource, vol); err != nil {
		return absent, err
	}
	// An overlay is of no use without its bases. It is still adopted meanwhile, so that they stay held.
	if _, err := e.storage.Bases(ctx, "its base", *vol.Facts); err != nil {
		state := notready.Of(err)
		if state == nil || hypervisor.IsUnreachable(err) {
			return absent, err
		}
		e.SetReady(state)
	}
	return lifecycle.Observation{Exists: true, UpToDate: readOnly || isUpToDate(vol, e.spec, e.Owner), Details: e.details()}, nil
}

// Update adopts and grows. It never touches content.
func (e *external) Update(ctx context.Context) error {
	vol := e.volume
	if wasReplaced(vol) {
		e.Warn("ImportGivenUp", "Somebody has put another file in the place of the partial volume "+vol.ID.String()+"; it stays as it is")
		e.keepAdoptUnused()
		return e.storage.Disown(ctx, vol.ID)
	}
	want := vol.Settled(e.spec)
	tooSmall := vol.Facts.Capacity < want.Capacity
	if vol.Record == nil || vol.Record.Owner != e.Owner {
		if tooSmall {
			want.Capacity = 0
		}
		return e.adopt(ctx, want)
	}
	if tooSmall {
		if err := e.awaitSnapshots(ctx); err != nil {
			return err
		}
		if err := e.storage.Grow(ctx, vol, want.Capacity); err != nil {
			return err
		}
		e.Event("Grown", "Grew volume "+vol.ID.String()+" to "+storagexml.Size(want.Capacity))
		want.Size = want.Capacity
	}
	return e.storage.WriteRecord(ctx, want)
}

// awaitSnapshots waits while a machine that has the volume is being copied.
func (e *external) awaitSnapshots(ctx context.Context) error {
	users, err := e.storage.Attachments(ctx, e.volume, fresh.Routine)
	for _, user := range users {
		if err == nil {
			err = e.AwaitSnapshots(ctx, user.Domain, lifecycle.Outcome("volume "+e.volume.ID.String()+" grows"))
		}
	}
	return err
}

// adopt writes the resource's record. In a shared pool only one host does.
func (e *external) adopt(ctx context.Context, state storage.RecordState) error {
	write := func() error {
		e.Event("Adopted", "Took over volume "+e.volume.ID.String()+" as it is")
		return e.storage.WriteRecord(ctx, state)
	}
	if e.shared {
		return e.asFirst(ctx, write)
	}
	return write()
}

// Delete removes the volume and then its record.
func (e *external) Delete(ctx context.Context) error {
	if e.whole != nil {
		if err := e.checkNotSending(); err != nil {
			return err
		}
	}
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
