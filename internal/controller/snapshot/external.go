package snapshot

import (
	"context"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

type external struct {
	*lifecycle.Session
	resource *v1alpha1.Snapshot
	spec     v1alpha1.SnapshotParameters
	jobs     *storage.Jobs
	// checked holds the exports that were lately found complete.
	checked  *expirable.LRU[string, struct{}]
	snapshot snapshot.Snapshot

	// What Observe found.
	last        *storage.Job
	state       snapshot.State
	credentials map[string][]byte
	// update is the step that Update takes.
	update func(context.Context) error
}

var (
	absent   = lifecycle.Observation{}
	settled  = lifecycle.Observation{Exists: true, UpToDate: true}
	outdated = lifecycle.Observation{Exists: true}
)

func (e *external) Observe(ctx context.Context) (lifecycle.Observation, error) {
	// The job comes first: had it ended after the record was read, a complete snapshot would look abandoned.
	if e.last = e.jobs.Get(e.Owner, e.Config); e.last.Running() {
		return e.observeJob(ctx)
	}
	record, err := e.snapshot.Read(ctx)
	if err != nil {
		return absent, err
	}
	if record == nil {
		return absent, e.observeAbsent()
	}
	if _, err := e.Judge(ctx, &record.Owner); err != nil {
		return absent, err
	}
	e.state = record.State
	e.report()
	switch {
	case e.Deleting():
		return outdated, nil
	case e.state.Phase != snapshot.Complete:
		e.SetReady(notready.Because(xpv2.ReasonCreating, "an attempt at the snapshot was interrupted, and is being finished or cleared away"))
		if e.update = e.resume; e.state.Frozen && e.last != nil && e.last.Kind == storage.SnapshotJob {
			// The thaw does not wait for the next attempt.
			return outdated, nil
		}
		return outdated, e.holdBack()
	}
	return e.observeComplete(ctx)
}

// observeAbsent says why a snapshot that has no record is not to be taken now.
func (e *external) observeAbsent() error {
	switch status := e.resource.Status.AtProvider; {
	case e.Deleting():
		e.jobs.Forget(e.Owner, e.Config)
		return nil
	case status.TakenAt != nil:
		return e.lost("its record is gone from " + e.Conn.Facts().Hostname)
	case !e.Allows(xpv2.ManagementActionCreate):
		return notready.Waiting("%s has no snapshot that was taken by a Snapshot of this name and namespace, and managementPolicies do not allow Create", e.Conn.Facts().Hostname)
	}
	return e.holdBack()
}

func (e *external) observeComplete(ctx context.Context) (seen lifecycle.Observation, err error) {
	if e.spec.Export != nil {
		seen, err = e.observeExport(ctx)
	} else if seen, err = settled, e.checkCopies(ctx); err == nil {
		e.jobs.Forget(e.Owner, e.Config)
	}
	seen.Details = e.details()
	return seen, err
}

// checkCopies fails unless the host has all of every copy.
func (e *external) checkCopies(ctx context.Context) error {
	if !e.state.IsLocal() {
		return e.lost(fmt.Sprintf("its copies were removed from the host once they were exported; set export.url back to %s", e.state.Export))
	}
	for _, disk := range e.state.Disks {
		vol, err := e.snapshot.Inspect(ctx, disk.ID(), "")
		switch {
		case err != nil:
			return err
		case vol.State == storage.PoolDown:
			return e.snapshot.WaitForPool(disk.Pool, vol.Cause)
		case vol.Facts == nil:
			return e.lost(fmt.Sprintf("volume %s is gone from %s; if you have its file, put it back and run virsh pool-refresh %s", vol.ID, e.Conn.Facts().Hostname, disk.Pool))
		case !snapshot.IsIntact(vol, e.Owner):
			return e.lost(fmt.Sprintf("volume %s on %s is no longer as it was written", vol.ID, e.Conn.Facts().Hostname))
		}
	}
	return nil
}

func (e *external) lost(cause string) error {
	outlook := "A snapshot is never taken again: create a new Snapshot"
	if disks := e.resource.Status.AtProvider.Disks; len(disks) > 0 && disks[0].URL != "" {
		outlook = "A snapshot is never taken again, but restores can still read its export"
	}
	return notready.Lost("the snapshot is lost: %s. %s", cause, outlook)
}

// Create starts an attempt, unless it is plain that this must fail.
func (e *external) Create(ctx context.Context) error {
	request, err := e.request(ctx)
	if err != nil {
		return err
	}
	e.resource.Status.AtProvider.Domain = request.Domain
	e.WakeOnObject(hypervisor.KindDomain, request.Domain)
	if err := e.snapshot.Check(ctx, request); err != nil {
		return err
	}
	if e.last != nil && snapshot.IsSpoilt(e.last.Err) {
		e.Warn("TakingAgain", "The last attempt left no copy, so the snapshot will show a later instant: "+e.last.Err.Error())
	}
	e.start(storage.SnapshotJob, func(ctx context.Context, s snapshot.Snapshot) error { return s.Take(ctx, request) })
	return nil
}

func (e *external) request(ctx context.Context) (snapshot.Request, error) {
	request := snapshot.Request{Name: e.Name, Domain: e.spec.Domain, DiskNames: map[string]string{}, Disks: e.spec.Disks, Pool: e.spec.Pool, Quiesce: e.spec.Quiesce}
	if e.spec.DomainRef == nil {
		return request, nil
	}
	domain, name, err := lifecycle.Resolve[*v1alpha1.Domain](ctx, e.Session, "domainRef", e.spec.DomainRef, nil)
	if err != nil {
		return request, err
	}
	if ready := domain.GetCondition(xpv2.TypeReady); ready.Reason == xpv2.ReasonCreating || len(domain.Status.AtProvider.Disks) == 0 && len(domain.Spec.ForProvider.Disks) > 0 {
		return request, notready.Waiting("domainRef: Domain %q is not Ready%s", domain.Name, lifecycle.Explain(ready))
	}
	if move := domain.Status.AtProvider.Move; move != nil {
		e.WakeAfter(time.Second)
		return request, notready.Waiting("domainRef: Domain %q is moving to %s, and is copied after that", domain.Name, move.To)
	}
	request.Domain = name
	for _, disk := range domain.Status.AtProvider.Disks {
		request.DiskNames[disk.Target] = disk.Name
	}
	return request, nil
}

// Update finishes an attempt that was cut off, exports, or removes the copies that are no longer to be kept.
func (e *external) Update(ctx context.Context) error {
	return e.update(ctx)
}

func (e *external) resume(context.Context) error {
	state := e.state
	e.start(storage.ResumeJob, func(ctx context.Context, s snapshot.Snapshot) error { return s.Resume(ctx, state) })
	return nil
}

// Delete removes the copies, then the export, and then the record.
func (e *external) Delete(ctx context.Context) error {
	state := e.state
	if state.Phase != snapshot.Complete {
		if err := e.holdBack(); err != nil {
			return err
		}
		e.start(storage.DiscardJob, func(ctx context.Context, s snapshot.Snapshot) error { return s.Discard(ctx, state) })
		return nil
	}
	if err := e.checkNotRead(ctx); err != nil {
		return err
	}
	if err := e.snapshot.RemoveCopies(ctx, state); err != nil {
		return err
	}
	return e.deleteExport(ctx)
}
