package move

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	defaultMaxParallel = 2
	// settleAgainAfter is the pause after a settlement that did not finish.
	settleAgainAfter = 2 * time.Second
)

// ErrCalledOff ends a move that is no longer wanted.
var ErrCalledOff = errors.New("it was called off")

// SlotFreed is announced when a move to or from a host has ended.
func SlotFreed(config string) wake.Topic { return wake.Resource("move.SlotFreed", "", config) }

// Mover runs moves in the background, and bounds them for each host. It keeps nothing that a restart must not lose.
type Mover struct {
	fleet *hosts.Fleet

	mu   sync.Mutex
	jobs map[owner.Owner]*Job
	// busy counts the moves of each config.
	busy map[string]int32
}

// NewMover has no moves yet.
func NewMover(fleet *hosts.Fleet) *Mover {
	return &Mover{fleet: fleet, jobs: map[owner.Owner]*Job{}, busy: map[string]int32{}}
}

// Status is what is known of a move, beside its records.
type Status struct {
	v1alpha1.MoveObservation
	// Running is true while a job works on it.
	Running bool
	// Arrived is true once the machine is in service on the destination.
	Arrived bool
	// Unsettled is why the last job did not finish. The next may start at RetryAt.
	Unsettled error
	RetryAt   time.Time

	// The rest is zero for a move that an earlier process began.
	// Generation is that of the Domain at the start.
	Generation int64
	Live       bool
	// Restarted is true once the guest has been asked to shut down.
	Restarted bool
	// Failure is why the first phase ended. The move may have been committed all the same.
	Failure error
	// Duration is the time until the machine had arrived. Downtime is 0 if the guest was off, or if it is not known.
	Duration, Downtime time.Duration
}

// Job is one move of a Domain.
type Job struct {
	wake func()
	// startedAt is zero for a move that an earlier process began. pausedAt is when the guest stopped running.
	startedAt, pausedAt time.Time

	mu      sync.Mutex
	status  Status
	callOff context.CancelCauseFunc
	// measure gives the bytes that are done, and all bytes.
	measure func() (done, total uint64)
}

// Status is the zero value for a nil Job.
func (j *Job) Status() Status {
	if j == nil {
		return Status{}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	status := j.status
	if j.measure != nil && status.Phase == v1alpha1.MoveCopying {
		done, total := j.measure()
		status.Progress = fmt.Sprintf("%d%%", min(done*100/max(total, 1), 99))
	}
	return status
}

// CallOff ends the move, unless it is about to be committed.
func (j *Job) CallOff(why string) {
	if j.callOff != nil {
		j.callOff(fmt.Errorf("%w, as %s", ErrCalledOff, why))
	}
}

func (j *Job) update(change func(*Status)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.status)
}

func (j *Job) setPhase(phase v1alpha1.MovePhase) {
	j.update(func(s *Status) { s.Phase = phase })
}

func (j *Job) arrived() {
	j.update(func(s *Status) {
		if !s.Arrived && !j.startedAt.IsZero() {
			s.Duration = time.Since(j.startedAt)
		}
		if !s.Arrived && s.Restarted {
			s.Downtime = time.Since(j.pausedAt)
		}
		s.Arrived, s.Phase = true, v1alpha1.MoveCleaning
	})
	j.wake()
}

// Job gives a Domain's move, or nil.
func (m *Mover) Job(o owner.Owner) *Job {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.jobs[o]
}

// Finish forgets a move that is over, and counts it in the metrics.
func (m *Mover) Finish(o owner.Owner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	observe(m.jobs[o].Status())
	delete(m.jobs, o)
}

// HasSlot says whether one more move may use a host.
func (m *Mover) HasSlot(site Site) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hasSlot(site)
}

func (m *Mover) hasSlot(site Site) bool {
	return m.busy[site.Config] < ptr.Deref(site.MaxParallel, defaultMaxParallel)
}

// Order is what a move needs beside its plan.
type Order struct {
	Generation      int64
	ShutdownTimeout time.Duration
	// Wake has the Domain reconciled. Release gives back the room that the machine was promised.
	Wake, Release func()
}

// Start begins a move. It says false, and releases the room, if either host has no slot.
func (m *Mover) Start(p *Plan, order Order) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.hasSlot(p.From) || !m.hasSlot(p.To) {
		order.Release()
		return false
	}
	from, to := p.From.Config, p.To.Config
	m.busy[from]++
	m.busy[to]++
	ctx, cancel := context.WithCancelCause(context.Background())
	j := &Job{wake: order.Wake, startedAt: time.Now(), callOff: cancel, status: Status{
		MoveObservation: v1alpha1.MoveObservation{From: from, To: to, Phase: v1alpha1.MovePreparing}, Running: true, Generation: order.Generation, Live: p.Live,
	}}
	m.jobs[p.Owner] = j
	go func() {
		// A call to one host must not wait for ever when the other is lost.
		for _, site := range []Site{p.From, p.To} {
			defer context.AfterFunc(site.Conn.Context(), func() { cancel(fmt.Errorf("the connection to %s was lost", site.Config)) })()
		}
		err := (&attempt{Plan: p, job: j}).run(ctx, order.ShutdownTimeout)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		cancel(nil)
		j.update(func(s *Status) { s.Failure = err })
		m.settle(j, p.Owner, p.record, false)
		order.Release()
		m.free(from, to)
	}()
	return true
}

func (m *Mover) free(configs ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, config := range configs {
		if m.busy[config]--; m.busy[config] == 0 {
			delete(m.busy, config)
		}
		m.fleet.Hub.Announce(SlotFreed(config))
	}
}

// Settle goes on with a move that has a record and no running job. It takes no slot, since it copies nothing.
// With abandon it gives up the other host, if that does not answer.
func (m *Mover) Settle(o owner.Owner, record Record, abandon bool, wake func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.jobs[o].Status()
	if status.From != record.From.Config || status.To != record.To.Config {
		status = Status{MoveObservation: v1alpha1.MoveObservation{From: record.From.Config, To: record.To.Config, Phase: record.Phase()}, Live: record.Live}
	}
	status.Running = true
	j := &Job{wake: wake, status: status}
	if last := m.jobs[o]; last != nil {
		j.startedAt, j.pausedAt = last.startedAt, last.pausedAt
	}
	m.jobs[o] = j
	go m.settle(j, o, record, abandon)
}

func (m *Mover) settle(j *Job, o owner.Owner, record Record, abandon bool) {
	err := (&settlement{Record: record, owner: o, fleet: m.fleet, job: j, abandon: abandon}).run(context.Background())
	j.update(func(s *Status) { s.Running, s.Unsettled, s.RetryAt = false, err, time.Now().Add(settleAgainAfter) })
	j.wake()
}
