package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/snapshot"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

func (e *external) start(kind storage.JobKind, work func(context.Context, snapshot.Snapshot) error) {
	background := snapshot.Snapshot{View: e.snapshot.Background()}
	e.jobs.Start(background.View, e.Config, &storage.Job{Kind: kind, Inputs: e.inputs()}, e.Waiter().Wake,
		func(ctx context.Context) error { return work(ctx, background) })
}

// inputs is a digest of all that could make a failed job succeed. It never leaves memory.
func (e *external) inputs() string {
	parts := []string{string(e.resource.UID), strconv.FormatInt(e.resource.Generation, 10)}
	for _, key := range slices.Sorted(maps.Keys(e.credentials)) {
		parts = append(parts, key, string(e.credentials[key]))
	}
	return drift.Digest(parts...)
}

// observeJob reports on a running job without asking the host, and stops one that is no longer wanted.
func (e *external) observeJob(ctx context.Context) (lifecycle.Observation, error) {
	j := e.last
	j.OnDone(e.Waiter().Wake)
	state := notready.Because(xpv2.ReasonCreating, "copying the disks of domain %q", e.resource.Status.AtProvider.Domain)
	switch {
	case j.Kind == storage.DiscardJob || j.Kind == storage.UnexportJob:
		return settled, notready.Because(xpv2.ReasonDeleting, "removing what is left of the snapshot")
	case e.Deleting():
		j.Stop()
		return settled, notready.Because(xpv2.ReasonDeleting, "waiting for the copying to end")
	case j.Kind == storage.ExportJob:
		if e.readCredentials(ctx) == nil && j.Inputs != e.inputs() {
			j.Stop()
		}
		state = notready.Because(v1alpha1.ReasonExporting, "the snapshot is taken, and is being exported")
	}
	if j.Queued() {
		state.Message += fmt.Sprintf(", once fewer than %d others are at work on this host", storage.JobsPerNamespace)
	}
	if j.Earlier != nil {
		state.Message += fmt.Sprintf("; attempt %d, after: %s", j.Failures+1, describe(j.Earlier))
	}
	e.SetReady(state)
	return settled, nil
}

// holdBack waits out the pause after a job that failed.
func (e *external) holdBack() error {
	last := e.last
	if !last.FailedWith(e.inputs()) || !time.Now().Before(last.RetryAt) {
		return nil
	}
	e.WakeAfter(time.Until(last.RetryAt))
	switch state := notready.Of(last.Err); {
	case state != nil:
		return state
	case errors.Is(last.Err, image.ErrTaken):
		return notready.Conflict("%s has another export of the name %q, which is never overwritten; restore that by its URL, and give this Snapshot another name or export.url", e.spec.Export.URL, e.Name)
	case last.Kind == storage.ExportJob:
		return notready.Because(v1alpha1.ReasonExportFailed, "the snapshot is taken, but exporting it to %s failed, and is tried again after %s: %v", e.spec.Export.URL, last.Delay(), last.Err)
	case last.Kind == storage.UnexportJob:
		return notready.Because(v1alpha1.ReasonExportFailed, "deleting the export in %s failed, and is tried again after %s: %v; to leave it there, drop export from the spec", e.spec.Export.URL, last.Delay(), last.Err)
	default:
		return notready.Because(v1alpha1.ReasonSnapshotFailed, "the attempt at the snapshot failed, and the next is after %s: %s", last.Delay(), describe(last.Err))
	}
}

func describe(err error) string {
	if noRoom, ok := errors.AsType[*storage.NoRoomError](err); ok {
		return fmt.Sprintf("the copies may take %s, and pool %q has %s of space left for them, so nothing was written; free some, grow the pool, or create the Snapshot again with another pool",
			storagexml.RoughSize(noRoom.Needed), noRoom.Pool, storagexml.RoughSize(noRoom.Room))
	}
	return err.Error()
}
