package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// spoiltError ends an attempt that can give no complete copy. After any other error the attempt stays, for Resume.
type spoiltError struct{ error }

func (e spoiltError) Unwrap() error { return e.error }

// IsSpoilt says whether an attempt had begun, and was given up.
func IsSpoilt(err error) bool {
	_, ok := errors.AsType[spoiltError](err)
	return ok
}

func spoilt(format string, args ...any) error {
	return spoiltError{fmt.Errorf(format, args...)}
}

// Take makes one attempt. The host must have no record of the snapshot. It lasts as long as the copy, or until ctx ends.
func (s Snapshot) Take(ctx context.Context, r Request) error {
	unlock, err := s.Locks.Lock(ctx, "snapshot/"+r.Domain)
	if err != nil {
		return err
	}
	defer unlock()
	s.View = s.Background()
	p, err := s.plan(ctx, r)
	if err != nil {
		return err
	}
	release, err := s.reserve(ctx, p)
	if err != nil {
		return err
	}
	defer release()
	if p.domain.Active() {
		err = s.copyRunning(ctx, p, r.Quiesce)
	} else {
		err = s.copyStopped(ctx, p)
	}
	return s.conclude(ctx, &p.State, err)
}

// Resume goes on with an attempt that was cut off. It thaws the guest, and then finishes the attempt or throws it away.
func (s Snapshot) Resume(ctx context.Context, state State) error {
	if _, err := s.thaw(ctx, &state); err != nil {
		return err
	}
	if state.Phase != Copying {
		return s.conclude(ctx, &state, spoilt("it was interrupted"))
	}
	return s.conclude(ctx, &state, s.awaitBackup(ctx, state))
}

// conclude records a snapshot whose copying has ended well as complete, and throws one away that is spoilt.
func (s Snapshot) conclude(ctx context.Context, state *State, err error) error {
	if err == nil {
		err = s.complete(ctx, *state)
	}
	if IsSpoilt(err) && ctx.Err() == nil {
		// Whatever fails here is left to Resume, which by this phase throws it away.
		state.Phase = Preparing
		_ = s.write(ctx, *state)
		_ = s.Discard(ctx, *state)
	}
	return err
}

func (s Snapshot) complete(ctx context.Context, state State) error {
	state.Disks = slices.Clone(state.Disks)
	for i := 0; i < len(state.Disks); {
		disk := &state.Disks[i]
		facts, err := s.CompleteCopy(ctx, disk.ID(), disk.Capacity)
		switch {
		case errors.Is(err, storage.ErrNoCopy):
			return spoiltError{err}
		case notready.Is(err, v1alpha1.ReasonWaitingForDependency):
			// What is known of the job's end cannot always be found again, so it is not given up for a busy pool.
			if err := pause(ctx, longestPause); err != nil {
				return err
			}
		case err != nil:
			return err
		default:
			disk.Capacity, disk.Length = facts.Capacity, facts.Length
			i++
		}
	}
	state.Phase = Complete
	return s.write(ctx, state)
}

// Discard throws an unfinished attempt away: it thaws the guest, ends the job, and removes the files and then the record.
func (s Snapshot) Discard(ctx context.Context, state State) error {
	if _, err := s.thaw(ctx, &state); err != nil {
		return err
	}
	if err := s.abortBackup(ctx, state); err != nil {
		return err
	}
	if err := s.RemoveCopies(ctx, state); err != nil {
		return err
	}
	return s.Forget(ctx)
}

// prepare records the attempt and its copies.
func (s Snapshot) prepare(ctx context.Context, state State) error {
	if err := s.write(ctx, state); err != nil {
		return err
	}
	for _, disk := range state.Disks {
		if err := s.BeginCopy(ctx, disk.ID()); err != nil {
			return spoiltError{err}
		}
	}
	return nil
}

// copyStopped clones the disks one by one. They are of one instant if nothing has happened to the machine or to them meanwhile.
func (s Snapshot) copyStopped(ctx context.Context, p *plan) error {
	p.TakenAt, p.Consistency = time.Now(), v1alpha1.ConsistencyStopped
	if p.activity == hypervisor.OffBySave {
		// What the guest had not written yet is in its saved memory.
		p.Consistency = v1alpha1.ConsistencyCrash
	}
	if err := s.prepare(ctx, p.State); err != nil {
		return err
	}
	for i, disk := range p.Disks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.CloneToCopy(ctx, disk.ID(), *p.originals[i].vol); err != nil {
			return spoilt("copy disk %q: %w", disk.Name, err)
		}
	}
	for _, from := range p.originals {
		if err := s.Background().CheckAtRest(ctx, *from.vol); err != nil {
			return spoiltError{err}
		}
		if same, err := s.IsUnchanged(ctx, *from.vol); err != nil {
			return spoiltError{err}
		} else if !same {
			return spoilt("disk %q was written to while the machine's disks were copied", from.name)
		}
	}
	if s.Conn.Revision(hypervisor.KindDomain, p.Domain) != p.revision {
		return spoilt("the machine was started or changed while its disks were copied")
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
