package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

const (
	// agentPatience is how long a guest may take to freeze or to thaw, and libvirt to begin the job.
	agentPatience = time.Minute
	// libvirt's event for the end of a job does not arrive, so the job is asked after: often at first, and then each second.
	shortestPause = 20 * time.Millisecond
	longestPause  = time.Second
)

// copyRunning has QEMU copy the disks, and freezes the guest for as long as it takes to begin that.
func (s Snapshot) copyRunning(ctx context.Context, p *plan, quiesce v1alpha1.Quiesce) error {
	if free, err := s.Conn.MayBackUp(ctx, p.domain); err != nil {
		return err
	} else if !free {
		return notready.Waiting("libvirt has another job for domain %q, such as a move or a backup, and it is copied after that", p.Domain)
	}
	unfrozen := s.checkAgent(ctx, p, quiesce)
	if unfrozen != nil && quiesce == v1alpha1.QuiesceRequired {
		return notQuiesced(unfrozen)
	}
	p.Frozen = unfrozen == nil
	if err := s.prepare(ctx, p.State); err != nil {
		return err
	}
	if err := s.Conn.MarkRun(ctx, p.domain, p.ID); err != nil {
		return spoiltError{err}
	}
	// From here to the thaw, only the loss of the host stops the work.
	if err := s.beginFrozen(s.Conn.Context(), p, quiesce == v1alpha1.QuiesceRequired); err != nil {
		return spoiltError{err}
	}
	p.Phase = Copying
	if err := s.write(ctx, p.State); err != nil {
		return err
	}
	return s.awaitBackup(ctx, p.State)
}

// checkAgent says why the guest is not to be frozen.
func (s Snapshot) checkAgent(ctx context.Context, p *plan, quiesce v1alpha1.Quiesce) error {
	switch {
	case quiesce == v1alpha1.QuiesceNever:
		return errors.New("quiesce is Never")
	case p.activity != hypervisor.Running:
		return errors.New("the guest is not running")
	}
	return s.briefly(ctx, func(ctx context.Context, conn *hypervisor.Conn) error {
		return conn.PingAgent(ctx, p.Domain, p.DomainUUID)
	})
}

func notQuiesced(cause error) error {
	return fmt.Errorf("quiesce is Required, and the guest's file systems could not be kept frozen (%s); run the QEMU guest agent in the guest, or create the Snapshot again with quiesce: IfPossible", cause.Error())
}

// beginFrozen freezes the guest if the plan says so, begins the job and thaws. It notes the consistency that was reached.
func (s Snapshot) beginFrozen(ctx context.Context, p *plan, required bool) error {
	var unfrozen error
	froze := p.Frozen
	if froze {
		unfrozen = s.freeze(ctx, p)
	}
	if unfrozen != nil {
		// A guest whose freeze has failed may be frozen in part.
		if _, err := s.thaw(ctx, &p.State); err != nil {
			return err
		}
		if required {
			return notQuiesced(unfrozen)
		}
	}
	files := map[string]string{}
	for i, disk := range p.Disks {
		files[p.originals[i].target] = disk.Path
	}
	beginErr := s.briefly(ctx, func(ctx context.Context, conn *hypervisor.Conn) error { return conn.BeginBackup(ctx, p.domain, files) })
	p.TakenAt, p.Consistency = time.Now(), v1alpha1.ConsistencyCrash
	thawed, err := s.thaw(ctx, &p.State)
	switch {
	case beginErr != nil || err != nil:
		return errors.Join(beginErr, err)
	case thawed > 0:
		p.Consistency = v1alpha1.ConsistencyFileSystem
	case required:
		return notQuiesced(errors.New("something else thawed them too early"))
	}
	return nil
}

func (s Snapshot) freeze(ctx context.Context, p *plan) error {
	return s.briefly(ctx, func(ctx context.Context, conn *hypervisor.Conn) error {
		frozen, err := conn.Freeze(ctx, p.domain)
		if hypervisor.IsAgentRefusal(err) {
			// The agent has undone its own work. If the guest is frozen all the same, that is another tool's doing, and stays.
			p.Frozen = false
		}
		if err == nil && frozen == 0 {
			return errors.New("it has none mounted that can be frozen")
		}
		return err
	})
}

// thaw thaws a guest that may be frozen, and gives the number of file systems that were. To thaw twice is harmless.
func (s Snapshot) thaw(ctx context.Context, state *State) (thawed int32, err error) {
	if !state.Frozen {
		return 0, nil
	}
	domain, same, err := s.sameBoot(ctx, *state)
	if same {
		err = s.briefly(ctx, func(ctx context.Context, conn *hypervisor.Conn) (err error) {
			thawed, err = conn.Thaw(ctx, domain)
			return err
		})
	}
	if err != nil && !hypervisor.IsAgentRefusal(err) {
		return 0, notready.Because(v1alpha1.ReasonGuestFrozen, "the guest of domain %q may be frozen, and is thawed as soon as its agent answers (%s); if it never does, have the machine boot afresh", state.Domain, err.Error())
	}
	state.Frozen = false
	return max(thawed, 0), nil
}

// sameBoot looks the domain up, and says whether its guest runs and has not booted since the attempt. It fails while the guest is saved.
// The mark of a run is saved and resumed with the guest.
func (s Snapshot) sameBoot(ctx context.Context, state State) (domain hypervisor.Domain, same bool, err error) {
	if domain, err = s.Conn.DomainByUUID(ctx, state.DomainUUID); err != nil {
		return domain, false, hypervisor.IgnoreNotFound(err)
	}
	if !domain.Active() {
		saved, err := s.Conn.HasManagedSave(ctx, state.Domain)
		if saved {
			err = errors.New("it is saved, and answers once it has resumed")
		}
		return domain, false, hypervisor.IgnoreNotFound(err)
	}
	mark, err := s.Conn.RunMark(ctx, domain)
	return domain, mark != "", err
}

// briefly runs a call that waits for the guest on a connection of its own.
func (s Snapshot) briefly(ctx context.Context, work func(context.Context, *hypervisor.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, agentPatience)
	defer cancel()
	conn, err := s.Conn.Dedicated(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(ctx, conn)
}

// run looks the domain up, and says whether its QEMU process may be that of the attempt.
func (s Snapshot) run(ctx context.Context, state State) (domain hypervisor.Domain, running bool, err error) {
	domain, err = s.Conn.DomainByUUID(ctx, state.DomainUUID)
	if err != nil || state.Run == 0 || domain.Run() != state.Run {
		return domain, false, hypervisor.IgnoreNotFound(err)
	}
	// A later snapshot may have replaced the mark. Only a new process has none.
	mark, err := s.Conn.RunMark(ctx, domain)
	return domain, mark != "", err
}

// awaitBackup waits for the job, and fails unless the QEMU process that began it has outlived it. libvirt deletes the files
// of a job that fails, but those that a power cut leaves look complete, and its account of a job is lost when it restarts.
func (s Snapshot) awaitBackup(ctx context.Context, state State) error {
	domain, running, err := s.run(ctx, state)
	if running {
		err = s.whileBackingUp(ctx, domain, state, func() error { return s.checkPools(ctx, state) })
	}
	var mark string
	if running && err == nil {
		mark, err = s.Conn.RunMark(ctx, domain)
	}
	if err != nil {
		return err
	}
	if mark != state.ID {
		return spoilt("the machine stopped, or was copied again, before its copy was known to be complete")
	}
	failure, err := s.Conn.BackupFailure(ctx, domain)
	switch {
	case failure != "":
		return spoilt("libvirt's backup job did not finish: %s", failure)
	case hypervisor.IsRefused(err):
		// The guest has stopped just now, and the files tell the rest.
		return nil
	}
	return err
}

// whileBackingUp returns once the attempt's job is over. It calls watch every second or so meanwhile.
func (s Snapshot) whileBackingUp(ctx context.Context, domain hypervisor.Domain, state State, watch func() error) error {
	const pausesPerAge = 20
	for began, watched := time.Now(), time.Now(); ; {
		if busy, err := s.Conn.IsBackingUpTo(ctx, domain, state.Disks[0].Path); !busy {
			return err
		}
		if time.Since(watched) > longestPause {
			if err := watch(); err != nil {
				return err
			}
			watched = time.Now()
		}
		if err := pause(ctx, min(max(time.Since(began)/pausesPerAge, shortestPause), longestPause)); err != nil {
			return err
		}
	}
}

// checkPools gives the attempt up if others have taken the room that it was promised.
func (s Snapshot) checkPools(ctx context.Context, state State) error {
	checked := map[string]bool{}
	for _, disk := range state.Disks {
		if checked[disk.Pool] {
			continue
		}
		checked[disk.Pool] = true
		if err := s.CheckNotFull(ctx, disk.Pool); err != nil {
			return spoiltError{err}
		}
	}
	return nil
}

// abortBackup ends the attempt's job, and no other.
func (s Snapshot) abortBackup(ctx context.Context, state State) error {
	domain, running, err := s.run(ctx, state)
	if !running {
		return err
	}
	abort := func() error {
		if busy, err := s.Conn.IsBackingUpTo(ctx, domain, state.Disks[0].Path); !busy {
			return err
		}
		// The job may have ended by itself meanwhile.
		if err := s.Conn.AbortBackup(ctx, domain); !hypervisor.IsWrongState(err) {
			return err
		}
		return nil
	}
	if err := abort(); err != nil {
		return err
	}
	return s.whileBackingUp(ctx, domain, state, abort)
}
