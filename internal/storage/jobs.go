package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/image"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// ImportedBytes is the metric of imports.
var ImportedBytes = prometheus.NewCounter(prometheus.CounterOpts{
	Name: "provider_libvirt_import_bytes_total",
	Help: "Bytes of images imported into volumes, once they are unpacked.",
})

// How many jobs of one kind run on a host at a time. One namespace gets half, so that its slow servers stop no other.
const (
	JobsPerNamespace = 4
	jobsPerHost      = 2 * JobsPerNamespace
)

// JobKind is what a job does.
type JobKind int

// The kinds of job.
const (
	ImportJob JobKind = iota
	CloneJob
	// CopyJob copies a replica from another host.
	CopyJob
	// ZeroJob zeroes a new volume, and WipeJob one that is being deleted.
	ZeroJob
	WipeJob
	// SnapshotJob takes a snapshot. ResumeJob goes on with one that was cut off, and DiscardJob throws such a one away.
	// They are apart so that a frozen guest never waits behind a new snapshot.
	SnapshotJob
	ResumeJob
	DiscardJob
	// ExportJob sends a snapshot to its store, and UnexportJob deletes it there.
	ExportJob
	UnexportJob
)

// A broken transfer is tried again soon. An unusable image is tried seldom, in case the server's file is replaced.
// A look for room writes and fetches nothing. A guest that may be frozen cannot wait.
var (
	brokenBackoff   = backoff{first: time.Second, longest: 5 * time.Minute}
	unusableBackoff = backoff{first: 5 * time.Minute, longest: 6 * time.Hour}
	noRoomBackoff   = backoff{first: time.Second, longest: 30 * time.Second}
	snapshotBackoff = backoff{first: time.Second, longest: time.Minute}
	thawBackoff     = backoff{first: time.Second, longest: 3 * time.Second}
)

type backoff struct{ first, longest time.Duration }

func (b backoff) after(failures int) time.Duration {
	const enough = 16
	return min(b.first<<min(failures, enough), b.longest)
}

// Job is one attempt at slow work on a volume, in the background. The host's record, not the job, says whether a volume is complete.
type Job struct {
	Kind JobKind
	ID   hypervisor.VolumeID
	// Source is that of an import, without its credentials.
	Source v1alpha1.ImageSource
	// Capacity is the declared one, when the job began.
	Capacity uint64
	// Sender is the config of the host that a copy reads from.
	Sender string
	// From names where the content comes from, and is safe to show.
	From string
	// Inputs changes with whatever could make a failed job succeed.
	Inputs string
	// Failures counts the attempts before this one, and Earlier is why the last of them failed.
	Failures int
	Earlier  error
	// Err and RetryAt may be read once the job is no longer running.
	Err     error
	RetryAt time.Time

	stop     context.CancelFunc
	queued   atomic.Bool
	progress atomic.Pointer[func() (received, total int64)]
	onDone   atomic.Pointer[func()]
	done     atomic.Bool
}

// Running is false for no job.
func (j *Job) Running() bool {
	return j != nil && !j.done.Load()
}

// Queued says that the job waits for its turn.
func (j *Job) Queued() bool {
	return j.queued.Load()
}

// Stop asks the job to end. It goes on running until it has cleaned up.
func (j *Job) Stop() {
	j.stop()
}

// FailedWith says whether the job ended badly on these very inputs.
func (j *Job) FailedWith(inputs string) bool {
	return j != nil && j.done.Load() && j.Err != nil && j.Inputs == inputs
}

// OnDone replaces what is called when the job ends, as for a resource that was created anew while its job ran.
func (j *Job) OnDone(wake func()) {
	j.onDone.Store(&wake)
	if j.done.Load() {
		wake()
	}
}

// Progress gives the bytes that an import or a copy has received, and their total or -1. It says false while nothing is being fetched.
func (j *Job) Progress() (received, total int64, fetching bool) {
	progress := j.progress.Load()
	if progress == nil {
		return 0, 0, false
	}
	received, total = (*progress)()
	return received, total, true
}

// Delay is how long after its failure the job is tried again.
func (j *Job) Delay() time.Duration {
	if _, noRoom := errors.AsType[*NoRoomError](j.Err); noRoom {
		return noRoomBackoff.after(j.Failures)
	}
	switch j.Kind {
	case SnapshotJob:
		return snapshotBackoff.after(j.Failures)
	case ResumeJob, DiscardJob:
		return thawBackoff.after(j.Failures)
	}
	if image.IsUnusable(j.Err) {
		return unusableBackoff.after(j.Failures)
	}
	return brokenBackoff.after(j.Failures)
}

// Fetch is the work of an import. After one that ran out of room, it fetches nothing until there is more.
func (j *Job) Fetch(ctx context.Context, m *Maker, access image.Access, source image.Source) error {
	needed, err := m.checkRoomAfter(ctx, j.Earlier)
	if err != nil {
		return err
	}
	content, err := image.Open(ctx, access, source)
	if err != nil {
		return &SourceError{err}
	}
	defer content.Close()
	j.progress.Store(new(content.Progress))
	if err = m.Import(ctx, content, needed); image.IsUnusable(err) {
		return &SourceError{err}
	}
	return err
}

// SourceError is a failure of an import's server or image, which any other host would meet too.
type SourceError struct{ Err error }

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

func (j *Job) run(ctx context.Context, lanes []*semaphore.Weighted, work func(context.Context) error) error {
	for _, slots := range lanes {
		if !slots.TryAcquire(1) {
			j.queued.Store(true)
			if err := slots.Acquire(ctx, 1); err != nil {
				return fmt.Errorf("wait for other transfers: %w", err)
			}
		}
		defer slots.Release(1)
	}
	j.queued.Store(false)
	return work(ctx)
}

func (j *Job) finish(err error) {
	j.Err = err
	j.RetryAt = time.Now().Add(j.Delay())
	j.progress.Store(nil)
	j.done.Store(true)
	(*j.onDone.Load())()
}

// lane is a queue of jobs. That of a whole host has no namespace.
type lane struct {
	host, namespace string
	kind            JobKind
}

// Jobs holds the last job of each resource on each host where its volume is not complete. The zero value is ready to use.
type Jobs struct {
	mu sync.Mutex
	// byOwner has each owner's jobs by config.
	byOwner map[owner.Owner]map[string]*Job
	lanes   map[lane]*semaphore.Weighted
}

// Get gives nil for an owner that has no job on the config's host.
func (js *Jobs) Get(o owner.Owner, config string) *Job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.byOwner[o][config]
}

// Of gives an owner's jobs on all hosts, by config.
func (js *Jobs) Of(o owner.Owner) map[string]*Job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return maps.Clone(js.byOwner[o])
}

// Forget drops a job that has ended.
func (js *Jobs) Forget(o owner.Owner, config string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if delete(js.byOwner[o], config); len(js.byOwner[o]) == 0 {
		delete(js.byOwner, o)
	}
}

// sweep drops old jobs, since a resource that goes without deleting its volume is never observed again. It needs the mutex.
func (js *Jobs) sweep() {
	maps.DeleteFunc(js.byOwner, func(_ owner.Owner, jobs map[string]*Job) bool {
		maps.DeleteFunc(jobs, func(_ string, old *Job) bool { return !old.Running() && time.Since(old.RetryAt) > time.Hour })
		return len(jobs) == 0
	})
}

func (js *Jobs) lane(key lane, size int64) *semaphore.Weighted {
	if js.lanes[key] == nil {
		js.lanes[key] = semaphore.NewWeighted(size)
	}
	return js.lanes[key]
}

// Start runs work for the view's owner once the host has a turn for it. It ends with the connection.
func (js *Jobs) Start(v View, config string, j *Job, onDone func(), work func(context.Context) error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if js.byOwner == nil {
		js.byOwner, js.lanes = map[owner.Owner]map[string]*Job{}, map[lane]*semaphore.Weighted{}
	}
	if js.sweep(); js.byOwner[v.Owner] == nil {
		js.byOwner[v.Owner] = map[string]*Job{}
	}
	if last := js.byOwner[v.Owner][config]; last.FailedWith(j.Inputs) {
		j.Failures, j.Earlier = last.Failures+1, last.Err
	}
	lanes := []*semaphore.Weighted{
		js.lane(lane{host: v.Conn.Key(), namespace: v.Owner.Namespace, kind: j.Kind}, JobsPerNamespace),
		js.lane(lane{host: v.Conn.Key(), kind: j.Kind}, jobsPerHost),
	}

	ctx, stop := context.WithCancel(v.Conn.Context())
	j.stop = stop
	j.onDone.Store(&onDone)
	js.byOwner[v.Owner][config] = j
	go func() {
		defer stop()
		err := j.run(ctx, lanes, work)
		// Being stopped, losing the host or finding the name taken is no fault of the source, and needs no pause.
		if ctx.Err() != nil || errors.Is(err, ErrNameTaken) {
			err = nil
		}
		j.finish(err)
	}()
}
