package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

const (
	defaultConvergeTimeout = 3 * time.Minute
	// phaseTimeout bounds each phase of a migration but the copy.
	phaseTimeout  = 5 * time.Minute
	statsInterval = 250 * time.Millisecond
)

// ErrNoConvergence ends a live move that does not catch up with its guest.
var ErrNoConvergence = errors.New("it did not converge")

// migrate copies a running guest, commits, and lets the guest run on the destination.
func (a *attempt) migrate(ctx context.Context) error {
	plan, err := a.migrationPlan(ctx)
	if err != nil {
		return err
	}
	// From Finish on, the move is no longer called off. So the connections outlast ctx.
	sure := context.WithoutCancel(ctx)
	source, err := a.From.Conn.Dedicated(sure)
	if err != nil {
		return err
	}
	defer source.Close()
	destination, err := a.To.Conn.Dedicated(sure)
	if err != nil {
		return err
	}
	defer destination.Close()

	m := hypervisor.NewMigration(source, destination, a.Handle, plan)
	if err := bounded(sure, m.Begin, a.checkUnchanged, m.Prepare); err != nil {
		return err
	}
	if err := a.perform(ctx, m, source); err != nil {
		return err
	}
	// The guest is paused from here to its resumption, so the source's record is written during Finish.
	a.job.setPhase(v1alpha1.MoveSwitching)
	written := make(chan error, 1)
	go func() { written <- a.record.write(sure, a.From.Conn, a.Owner, Committing) }()
	err = bounded(sure, func(ctx context.Context) error { return m.Finish(ctx, true) })
	if err = cmp.Or(err, <-written); err != nil {
		return err
	}
	a.job.pausedAt = time.Now()
	if err := a.record.write(sure, destination, a.Owner, Committed); err != nil {
		return err
	}
	return bounded(sure, func(ctx context.Context) error {
		if err := destination.ResumeDomain(ctx, a.Handle); err != nil {
			return err
		}
		downtime := time.Since(a.job.pausedAt)
		// libvirt's figure ends with Finish.
		stats, _ := destination.MigrationStats(ctx, a.Handle, true)
		a.job.update(func(s *Status) { s.Downtime = downtime + stats.Downtime })
		return m.Confirm(ctx)
	})
}

// bounded runs steps in order until one fails, each within phaseTimeout.
func bounded(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		limited, cancel := context.WithTimeout(ctx, phaseTimeout)
		err := step(limited)
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) migrationPlan(ctx context.Context) (plan hypervisor.MigrationPlan, err error) {
	plan = hypervisor.MigrationPlan{Address: a.To.Address, TLSName: tlsName(a.From.Migration, a.To.Migration, a.To.Conn.Facts().Hostname)}
	if limit := a.From.BytesPerSecond; limit != nil {
		plan.BytesPerSecond = uint64(new(limit.DeepCopy()).Value())
	}
	for _, d := range a.carried {
		if a.isMirrored(d) {
			plan.Disks = append(plan.Disks, d.target)
			plan.KeepBases = plan.KeepBases || len(d.bases) > 0 && !a.flat[d.Facts.Path]
		}
	}
	if len(a.flat) == 0 {
		return plan, nil
	}
	if plan.LiveXML, err = a.portableXML(ctx, true); err == nil {
		plan.DefinedXML, err = a.portableXML(ctx, false)
	}
	return plan, err
}

// tlsName is the name that the destination's certificate must have. It is empty if neither host asks for TLS.
func tlsName(from, to v1alpha1.Migration, hostname string) string {
	switch {
	case !from.TLS && !to.TLS:
		return ""
	case net.ParseIP(to.Address) == nil:
		return cmp.Or(to.TLSName, to.Address)
	default:
		return cmp.Or(to.TLSName, hostname)
	}
}

// perform copies the guest while it watches the progress. It returns early if the move is called off or does not converge.
func (a *attempt) perform(ctx context.Context, m *hypervisor.Migration, source *hypervisor.Conn) error {
	a.job.setPhase(v1alpha1.MoveCopying)
	copying, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go a.watch(copying, source, stop)
	err := m.Perform(copying)
	if copying.Err() != nil {
		return context.Cause(copying)
	}
	if !hypervisor.IsRefused(err) {
		return err
	}
	if finish := bounded(ctx, func(ctx context.Context) error { return m.Finish(ctx, false) }); hypervisor.IsRefused(finish) {
		return fmt.Errorf("%w; on %s: %w", err, a.To.Config, finish)
	}
	return err
}

func (a *attempt) watch(ctx context.Context, source *hypervisor.Conn, stop context.CancelCauseFunc) {
	timeout := defaultConvergeTimeout
	if set := a.From.ConvergeTimeout; set != nil {
		timeout = set.Duration
	}
	// The timer also ends a move whose QEMU no longer answers.
	giveUp := time.AfterFunc(timeout, func() {
		stop(fmt.Errorf("%w within %s: the guest changes its memory or disks faster than they are sent, or nothing gets through", ErrNoConvergence, timeout))
	})
	defer giveUp.Stop()
	first := firstRound{}
	for _, d := range slices.DeleteFunc(slices.Clone(a.carried), func(d *disk) bool { return !a.isMirrored(d) }) {
		first.diskSize += d.Facts.Capacity
	}
	for pause(ctx, statsInterval) == nil {
		stats, err := source.MigrationStats(ctx, a.Handle, false)
		if err != nil {
			continue
		}
		if first.advance(stats) {
			giveUp.Reset(timeout)
		}
		done, total := stats.Total-min(stats.Remaining, stats.Total), stats.Total
		if stats.MemorySent == 0 {
			// libvirt counts the memory only once the disks are there.
			total += uint64(a.uses.Memory)
		}
		a.job.update(func(*Status) { a.job.measure = func() (uint64, uint64) { return done, total } })
	}
}

// firstRound follows a migration until it has sent everything once. All that it sends after that is what the guest has changed since.
type firstRound struct {
	diskSize, disk, memory uint64
}

// advance says whether the first round has got further.
func (f *firstRound) advance(stats hypervisor.MigrationStats) bool {
	before := *f
	if stats.MemorySent == 0 {
		f.disk = max(f.disk, min(stats.DiskSent, f.diskSize))
	}
	if stats.MemoryRound <= 1 {
		f.memory = max(f.memory, stats.MemorySent)
	}
	return *f != before
}
