package move

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// patience is how long settling waits for something that takes a moment. It is tried again after that.
const patience = 10 * time.Second

// settlement is the second phase of a move. Every step can be repeated.
type settlement struct {
	Record
	owner owner.Owner
	fleet *hosts.Fleet
	job   *Job
	// abandon gives up a host that does not answer, with whatever it has of the machine.
	abandon bool

	source, destination side
}

// side is one host of the move.
type side struct {
	hosts.Host
	sighting
	domain hypervisor.Domain
	// err is why it has not answered.
	err error
}

func (s *settlement) run(ctx context.Context) error {
	// The source is read last, so that no wait for the destination hides that somebody has resumed the guest there.
	s.destination = s.look(ctx, s.To)
	s.source = s.look(ctx, s.From)
	if s.source.stage == "" && s.destination.stage == "" {
		return cmp.Or(s.source.err, s.destination.err)
	}
	switch way := decide(s.source.sighting, s.destination.sighting); {
	case way == forward:
		return s.goForward(ctx)
	case way == back, way == unknown && s.abandon && s.source.answered:
		return s.goBack(ctx)
	case way == twice && s.destination.stage == Arrived:
		return s.oldCopyRuns()
	case way == twice:
		return fmt.Errorf("somebody has started or defined domain %q by hand, so both %s and %s may have its latest data; to keep the one on %[2]s, run virsh destroy and virsh undefine on %[3]s; "+
			"to keep the one on %[3]s after a commit, run virsh destroy on %[2]s", s.Domain, s.From.Config, s.To.Config)
	case !s.source.answered:
		return s.source.err
	default:
		return fmt.Errorf("only %s can tell whether the machine is there now, so it is not run on %s: %w; if %[1]s is gone for good, %[4]s",
			s.To.Config, s.From.Config, s.destination.err, s.howToAbandon())
	}
}

func (s *settlement) oldCopyRuns() error {
	return fmt.Errorf("the machine is on %s now, and somebody has started its old copy on %s; save what you need from that one, and run virsh destroy %s there",
		s.To.Config, s.From.Config, s.Domain)
}

func (s *settlement) howToAbandon() string {
	return fmt.Sprintf("set the annotation %s: %q on this Domain", v1alpha1.AnnotationStartHere, s.ID)
}

// look connects anew, since the first phase may have ended with a connection.
func (s *settlement) look(ctx context.Context, end End) (found side) {
	connecting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if found.Host, found.err = s.fleet.Connect(connecting, s.owner.Namespace, hosts.Ref(end.Config)); found.err != nil {
		return found
	}
	record, err := Read(ctx, found.Conn, s.owner)
	switch {
	case err != nil:
		return side{err: err}
	case record != nil && record.ID == s.ID:
		found.stage = record.Stage
	case !hosts.SameHost(end.Identity, found.Identity(s.Domain)):
		// That it has no record says nothing of the real host.
		return side{err: fmt.Errorf("the config %s now leads to another host than %s", end.Config, end.Identity.Hostname)}
	}
	if found.domain, err = found.Conn.DomainByUUID(ctx, s.UUID); err == nil {
		found.activity, err = found.Conn.DomainActivity(ctx, found.domain)
	}
	if hypervisor.IgnoreNotFound(err) != nil {
		return side{err: err}
	}
	found.answered = true
	return found
}

// goForward puts the machine in service on the destination, and then removes it from the source.
func (s *settlement) goForward(ctx context.Context) error {
	if s.destination.stage != Arrived {
		s.job.setPhase(v1alpha1.MoveSwitching)
		if err := s.arrive(ctx); err != nil {
			return err
		}
	}
	s.job.arrived()
	if !s.source.answered && !s.abandon {
		return fmt.Errorf("what the machine has left on %s cannot be removed yet: %w; if that host is gone for good, %s", s.From.Config, s.source.err, s.howToAbandon())
	}
	// Until status names the new host, a resource that found nothing on the old one would start anew there.
	if err := s.awaitStatus(ctx, &v1alpha1.Domain{}, s.owner); err != nil {
		return err
	}
	if err := s.awaitVolumes(ctx); err != nil {
		return err
	}
	if s.source.stage != "" {
		if err := s.checkArrived(ctx); err != nil {
			return err
		}
		// Somebody may have started the old copy during those waits.
		if s.source = s.look(ctx, s.From); s.source.err != nil || s.source.activity == hypervisor.Running {
			return cmp.Or(s.source.err, s.oldCopyRuns())
		}
		if err := s.clear(ctx, s.source, s.passage(storage.Leaving)); err != nil {
			return fmt.Errorf("remove what the machine has left on %s: %w", s.From.Config, err)
		}
	}
	if err := s.mark(ctx, s.destination, ""); err != nil {
		return err
	}
	return keyOf(s.owner).Remove(ctx, s.destination.Conn)
}

func (s *settlement) arrive(ctx context.Context) error {
	there := s.destination
	if there.stage != Committed {
		if err := s.write(ctx, there.Conn, s.owner, Committed); err != nil {
			return err
		}
	}
	if s.Live && there.activity == hypervisor.PausedByUser {
		if err := there.Conn.ResumeDomain(ctx, there.domain); err != nil {
			return err
		}
	}
	// The paused original is ended at once, so that nobody can resume it.
	if s.source.activity.Active() {
		if err := s.source.Conn.EndMigratedCopy(ctx, s.source.domain); err != nil && !hypervisor.IsWrongState(err) {
			return err
		}
	}
	if err := s.mark(ctx, there, storage.Arrived); err != nil {
		return err
	}
	if s.Autostart {
		if err := there.Conn.SetDomainAutostart(ctx, there.domain, true); err != nil {
			return err
		}
	}
	// The Domain would find its Volumes on another host, and not be Ready. One that does not follow is reported later.
	_ = s.awaitVolumes(ctx)
	return s.write(ctx, there.Conn, s.owner, Arrived)
}

// mark changes the passage of each volume on a host, and wakes its resource.
func (s *settlement) mark(ctx context.Context, host side, stage storage.PassageStage) error {
	for _, volume := range s.Volumes {
		o, err := host.Volumes(s.owner).Mark(ctx, volume.id(), s.passage(stage))
		if err != nil {
			return err
		}
		if o != nil {
			s.fleet.Hub.Announce(ledger.Offered(o.Namespace, o.Name))
		}
	}
	return nil
}

func (s *settlement) awaitVolumes(ctx context.Context) error {
	for _, volume := range s.Volumes {
		record, err := s.destination.Volumes(s.owner).Record(ctx, volume.id())
		if record != nil {
			err = s.awaitStatus(ctx, &v1alpha1.Volume{}, record.Owner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitStatus waits until a resource is no longer bound to the source.
func (s *settlement) awaitStatus(ctx context.Context, r ledger.Resource, o owner.Owner) error {
	for deadline := time.Now().Add(patience); ; {
		err := s.fleet.Kube.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, r)
		if err != nil || r.GetHost() != s.From.Config || r.GetBinding().Identity == nil {
			return client.IgnoreNotFound(err)
		}
		if time.Now().After(deadline) || meta.IsPaused(r) {
			return fmt.Errorf("the copies on %s stay until the status of %s %q names %s; see that it is not paused", s.From.Config, o.Kind, o.Name, s.To.Config)
		}
		if err := pause(ctx, pollInterval/2); err != nil {
			return err
		}
	}
}

// checkArrived keeps the originals while a copy is missing, since they may then be all that is left.
func (s *settlement) checkArrived(ctx context.Context) error {
	for _, volume := range s.Volumes {
		vol, err := s.destination.Volumes(s.owner).Inspect(ctx, volume.id(), "")
		if err != nil {
			return err
		}
		if vol.State == storage.Lost || vol.State == storage.PoolDown {
			return fmt.Errorf("volume %s is missing on %s, so its earlier copy stays on %s; put it back, or delete its Volume", vol.ID, s.To.Config, s.From.Config)
		}
	}
	return nil
}

// goBack puts the machine in service on the source, and then removes what the destination has of it.
func (s *settlement) goBack(ctx context.Context) error {
	s.job.setPhase(v1alpha1.MoveReturning)
	// With no domain on the destination, no commit can count. Only then may the guest run on the source.
	if s.destination.stage != "" {
		if err := s.removeDomain(ctx, s.destination); err != nil {
			return err
		}
	}
	if s.source.stage != "" && s.source.stage != Returned {
		if err := s.giveBack(ctx); err != nil {
			return err
		}
	}
	if s.destination.stage != "" {
		if err := s.clear(ctx, s.destination, s.passage(storage.Arriving)); err != nil {
			return fmt.Errorf("remove the copies on %s: %w", s.To.Config, err)
		}
	}
	if !s.destination.answered && !s.abandon {
		return fmt.Errorf("the copies on %s cannot be removed yet: %w; if that host is gone for good, %s", s.To.Config, s.destination.err, s.howToAbandon())
	}
	if err := s.removeScratch(ctx); err != nil {
		return err
	}
	return keyOf(s.owner).Remove(ctx, s.source.Conn)
}

func (s *settlement) giveBack(ctx context.Context) error {
	here := s.source
	if s.Live && here.activity.Active() {
		if err := endMigration(ctx, here.Conn, here.domain); err != nil {
			return fmt.Errorf("let the guest run on %s: %w", s.From.Config, err)
		}
	}
	if s.Autostart && here.activity != 0 {
		if err := here.Conn.SetDomainAutostart(ctx, here.domain, true); err != nil {
			return err
		}
	}
	if err := s.mark(ctx, here, ""); err != nil {
		return err
	}
	defer s.job.wake()
	return s.write(ctx, here.Conn, s.owner, Returned)
}

// endMigration stops what is left of a migration, and resumes the guest if that has paused it.
func endMigration(ctx context.Context, conn *hypervisor.Conn, domain hypervisor.Domain) error {
	for deadline := time.Now().Add(patience); ; {
		job, err := conn.MigrationStats(ctx, domain, false)
		if err != nil && !hypervisor.IsRefused(err) {
			return err
		}
		if err == nil && !job.Outgoing || hypervisor.IsWrongState(err) {
			break
		}
		if time.Now().After(deadline) {
			if err := conn.CancelMigration(ctx, domain); err != nil {
				return err
			}
			break
		}
		// It is refused if the job has just ended.
		if err := conn.AbortJob(ctx, domain); err != nil && !hypervisor.IsRefused(err) {
			return err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	activity, err := conn.DomainActivity(ctx, domain)
	if activity == hypervisor.PausedByJob || activity == hypervisor.PausedByUser {
		return conn.ResumeDomain(ctx, domain)
	}
	return err
}

// removeDomain looks again after each step, since a call of a provider that has died may still be at work.
func (s *settlement) removeDomain(ctx context.Context, host side) error {
	for deadline := time.Now().Add(patience); ; {
		domain, err := host.Conn.DomainByUUID(ctx, s.UUID)
		if err != nil {
			return hypervisor.IgnoreNotFound(err)
		}
		if domain.Active() {
			err = host.Conn.EndMigratedCopy(ctx, domain)
		} else {
			err = host.Conn.UndefineDomainKeeping(ctx, domain, s.NVRAM.Shared, s.TPM.Shared)
		}
		if err == nil {
			continue
		}
		if !hypervisor.IsRefused(err) || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// clear removes all that a host has of the machine, and its record of the move last.
func (s *settlement) clear(ctx context.Context, host side, passage storage.Passage) error {
	if err := s.removeDomain(ctx, host); err != nil {
		return err
	}
	host.Guests.Forget(s.owner, s.UUID)
	if err := book(ctx, host.Networks, s.Reservations, false); err != nil {
		return err
	}
	if err := host.Networks.RemoveFilters(ctx, s.Filters); err != nil {
		return err
	}
	if err := s.removeState(ctx, host.Volumes(s.owner)); err != nil {
		return err
	}
	if err := s.removeConsoleLog(ctx, host); err != nil {
		return err
	}
	if passage.Stage == storage.Leaving {
		if err := s.removeScratch(ctx); err != nil {
			return err
		}
	}
	for _, volume := range s.Volumes {
		if err := host.Volumes(s.owner).Drop(ctx, volume.id(), passage, volume.Shared, storage.Removal{Wipe: volume.Wipe}); err != nil {
			return err
		}
	}
	generated, err := host.Volumes(s.owner).Ledger(ctx, s.Domain)
	if err == nil {
		err = generated.Drop(ctx)
	}
	if err != nil {
		return err
	}
	return keyOf(s.owner).Remove(ctx, host.Conn)
}

// removeState removes the NVRAM and TPM state that undefining has not, as of a domain that was never defined.
func (s *settlement) removeState(ctx context.Context, host storage.View) error {
	var paths []string
	if s.NVRAM.Path != "" && !s.NVRAM.Shared {
		paths = append(paths, s.NVRAM.Path)
	}
	if s.TPM.Path != "" && !s.TPM.Shared {
		files, err := host.Files(ctx, s.TPM.Path)
		if err != nil {
			return err
		}
		for file := range files {
			paths = append(paths, file)
		}
		paths = append(paths, s.TPM.Path, path.Dir(s.TPM.Path))
	}
	for _, file := range paths {
		if err := host.RemoveFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *settlement) removeScratch(ctx context.Context) error {
	for _, volume := range s.Volumes {
		if volume.Scratch == "" {
			continue
		}
		if err := s.source.Conn.DeleteVolume(ctx, hypervisor.VolumeID{Pool: volume.Pool, Name: volume.Scratch}); err != nil {
			return err
		}
	}
	return nil
}
