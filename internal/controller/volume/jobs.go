package volume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// progressInterval is how often a running job's progress is written to status.
const progressInterval = 2 * time.Second

func (e *external) start(j *storage.Job, work func(context.Context) error) {
	j.ID, j.Inputs, j.Capacity = e.volume.ID, e.inputs(), storagexml.Capacity(e.spec)
	e.jobs.Start(e.storage, e.Config, j, e.wakeAll(j), work)
}

// wakeAll wakes the resource, and all that wait for its volume.
func (e *external) wakeAll(j *storage.Job) func() {
	waiter, topic, replicas := e.Waiter(), wake.Object(e.Conn.Key(), hypervisor.KindVolume, j.ID.Name), e.replicasTopic()
	return func() {
		waiter.Wake()
		waiter.Announce(topic)
		waiter.Announce(replicas)
	}
}

// inputs is a digest of all that could make a failed job succeed. It never leaves memory.
func (e *external) inputs() string {
	parts := []string{string(e.resource.UID), strconv.FormatInt(e.resource.Generation, 10), e.resource.Annotations[v1alpha1.AnnotationDeleteSnapshots], e.pinned}
	for _, key := range slices.Sorted(maps.Keys(e.credentials)) {
		parts = append(parts, key, string(e.credentials[key]))
	}
	return drift.Digest(parts...)
}

// holdBack waits out the pause after a job that failed.
func (e *external) holdBack(last *storage.Job) error {
	if !last.FailedWith(e.inputs()) || !time.Now().Before(last.RetryAt) {
		return nil
	}
	e.WakeAfter(time.Until(last.RetryAt))
	return failure(last)
}

// failure is the state after a job that failed.
func failure(last *storage.Job) error {
	if state := notready.Of(last.Err); state != nil {
		return state
	}
	switch {
	case image.IsUnusable(last.Err):
		return notready.Invalid("%s: %v", last.From, last.Err)
	case last.Kind == storage.WipeJob:
		return notready.Waiting("wiping volume %s failed, and is tried again after %s: %v; to delete it unwiped, set wipe: false", last.ID, last.Delay(), last.Err)
	default:
		return notready.Because(v1alpha1.ReasonImporting, "filling volume %s from %s failed, and is tried again after %s: %v", last.ID, last.From, last.Delay(), last.Err)
	}
}

// observeJob reports on a running job without asking the host, and stops one that is no longer wanted.
func (e *external) observeJob(j *storage.Job) (lifecycle.Observation, error) {
	j.OnDone(e.wakeAll(j))
	if j.Kind == storage.WipeJob {
		return settled, notready.Waiting("volume %s is being wiped, and is deleted after that", j.ID)
	}
	// A replicated volume cannot grow afterwards.
	outgrown := e.spec.Replicated && storagexml.Capacity(e.spec) > j.Capacity
	if e.Deleting() || outgrown || (j.Kind == storage.ImportJob && e.importSource() != j.Source) {
		j.Stop()
	}
	e.WakeAfter(progressInterval)
	e.resetStatus(j.ID.Pool).Progress = describeProgress(j)

	switch {
	case e.Deleting() && j.Kind == storage.CloneJob && !j.Queued():
		return settled, notready.InUse("volume %s cannot be removed yet, as libvirt is still copying to it", j.ID)
	case e.Deleting():
		return settled, notready.Because(v1alpha1.ReasonImporting, "stopping the transfer into volume %s", j.ID)
	}
	message := fmt.Sprintf("filling volume %s from %s", j.ID, j.From)
	if j.Queued() {
		message += fmt.Sprintf(", once fewer than %d others are being filled on this host", storage.JobsPerNamespace)
	}
	if j.Earlier != nil {
		message += fmt.Sprintf("; attempt %d, after: %v", j.Failures+1, j.Earlier)
	}
	e.SetReady(notready.Because(v1alpha1.ReasonImporting, "%s", message))
	return settled, nil
}

// describeProgress stays below 100% until the volume is complete.
func describeProgress(j *storage.Job) string {
	switch received, total, fetching := j.Progress(); {
	case !fetching:
		return ""
	case total <= 0:
		return storagexml.RoughSize(uint64(max(received, 0)))
	default:
		return fmt.Sprintf("%d%%", min(received*100/total, 99))
	}
}
