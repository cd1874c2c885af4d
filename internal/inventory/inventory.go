// Package inventory knows which disks and networks the domains of a host use, whoever made them.
// It reads a domain again only when an event has named it, so that a check costs no call per domain.
package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/throttle"
)

// routineAge is how old a routine reading may be. libvirt sends no event when a device is attached to a stopped domain.
const routineAge = 10 * time.Minute

// maxLookups is how many changed domains are looked up by name, before listing all is quicker.
const maxLookups = 16

// readsAtOnce shortens a reading over a slow link. It is one less than the calls of a client that libvirtd serves at a time.
const readsAtOnce = 4

// restPerDomain is how long, for each of the host's domains, one reading of them all is followed by no other. Deletions that come
// one by one then share a reading, and their calls grow with their number and not with its square.
const restPerDomain = 3 * time.Millisecond

// Inventory is the cache of one connection's domains.
type Inventory struct {
	conn *hypervisor.Conn
	// turn is held while the host is asked. Those who queue for it share the next answer.
	turn *semaphore.Weighted
	// reads is shared by the inventories of all hosts.
	reads *throttle.Throttle

	// readings are by name.
	readings map[string]reading
	domains  []*Domain
	// unread names those of domains that are Unread.
	unread   []string
	stuck    stuckDomains
	revision uint64
	// started is when the last survey or look-up began. Neither the host's list nor any reading is older than oldest.
	started, oldest time.Time
	// rested is when all domains may be read afresh again.
	rested time.Time
}

// New makes an empty inventory.
func New(conn *hypervisor.Conn, reads *throttle.Throttle) *Inventory {
	return &Inventory{conn: conn, turn: semaphore.NewWeighted(1), reads: reads, readings: map[string]reading{}}
}

// Domains gives every domain of the host, sorted by name. It reflects every event received and every change
// that the provider has made, and each reading in it is as fresh as asked, except those marked Unread.
// The result is shared; do not change it.
func (inv *Inventory) Domains(ctx context.Context, level fresh.Level, wokenAt time.Time) ([]*Domain, error) {
	conn, asked, notBefore := inv.conn, time.Now(), level.Since(wokenAt, routineAge)
	if err := inv.takeTurn(ctx, level, notBefore); err != nil {
		return nil, fmt.Errorf("list the host's domains: %w", err)
	}
	defer inv.turn.Release(1)

	revision := conn.Revision(hypervisor.KindDomain, "")
	young := inv.oldest.After(notBefore)
	if young && (inv.revision == revision && len(inv.unread) == 0 || inv.started.After(asked)) {
		return inv.domains, nil
	}

	started := time.Now()
	var err error
	if changed, known := conn.ChangedSince(hypervisor.KindDomain, inv.revision); young && known && len(changed) <= maxLookups {
		err = inv.lookUp(ctx, slices.Concat(changed, inv.unread), notBefore)
	} else if young || level == fresh.Routine {
		err = inv.survey(ctx, notBefore)
	} else {
		// With none skipped, this serves all who have asked by now.
		err = inv.survey(ctx, started)
		inv.rested = time.Now().Add(time.Duration(len(inv.readings)) * restPerDomain)
	}
	if err != nil {
		return nil, fmt.Errorf("list the host's domains: %w", err)
	}
	inv.revision, inv.started, inv.domains = revision, started, make([]*Domain, 0, len(inv.readings))
	for _, r := range inv.readings {
		inv.domains = append(inv.domains, r.domain)
	}
	slices.SortFunc(inv.domains, func(a, b *Domain) int { return strings.Compare(a.Name, b.Name) })
	inv.unread = Unread(inv.domains)
	inv.stuck.probe(conn)
	return inv.domains, nil
}

// takeTurn waits until the host may be asked. A caller who needs all domains read afresh lets others go first during the rest.
func (inv *Inventory) takeTurn(ctx context.Context, level fresh.Level, notBefore time.Time) error {
	if err := inv.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	rest := time.Until(inv.rested)
	if level == fresh.Routine || inv.oldest.After(notBefore) || rest <= 0 {
		return nil
	}
	inv.turn.Release(1)
	select {
	case <-time.After(rest):
		return inv.turn.Acquire(ctx, 1)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// survey goes through the host's whole list.
func (inv *Inventory) survey(ctx context.Context, notBefore time.Time) error {
	oldest := time.Now()
	listed, err := inv.conn.SurveyDomains(ctx)
	if err == nil {
		err = inv.refresh(ctx, listed, notBefore)
	}
	if err != nil {
		return err
	}
	present := make(map[string]bool, len(listed))
	for _, entry := range listed {
		if r, read := inv.readings[entry.Name]; read && !r.domain.Unread && r.at.Before(oldest) {
			oldest = r.at
		}
		present[entry.Name] = true
	}
	maps.DeleteFunc(inv.readings, func(name string, _ reading) bool { return !present[name] })
	inv.oldest = oldest
	return nil
}

// lookUp goes through the named domains alone.
func (inv *Inventory) lookUp(ctx context.Context, names []string, notBefore time.Time) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	entries, err := atOnce(ctx, readsAtOnce, names, func(ctx context.Context, name string) (*hypervisor.ListedDomain, error) {
		domain, err := inv.conn.Domain(ctx, name)
		if err != nil {
			return nil, hypervisor.IgnoreNotFound(err)
		}
		return new(domain.Listed()), nil
	})
	if err != nil {
		return err
	}
	var found []hypervisor.ListedDomain
	for i, entry := range entries {
		if entry == nil {
			delete(inv.readings, names[i])
		} else {
			found = append(found, *entry)
		}
	}
	return inv.refresh(ctx, found, notBefore)
}

// refresh reads the domains whose readings no longer hold. Running ones are read one by one, since they get stuck together.
func (inv *Inventory) refresh(ctx context.Context, entries []hypervisor.ListedDomain, notBefore time.Time) error {
	var stopped, running []hypervisor.ListedDomain
	for _, entry := range entries {
		switch {
		case inv.readings[entry.Name].holds(entry, inv.conn.Revision(hypervisor.KindDomain, entry.Name), notBefore):
		case entry.Active:
			running = append(running, entry)
		default:
			stopped = append(stopped, entry)
		}
	}
	if err := inv.readAll(ctx, readsAtOnce, stopped); err != nil {
		return err
	}
	return inv.readAll(ctx, 1, running)
}

// readAll keeps what it has read even if it fails, so that the next attempt has less to do.
func (inv *Inventory) readAll(ctx context.Context, limit int, entries []hypervisor.ListedDomain) error {
	readings, err := atOnce(ctx, limit, entries, inv.readOne)
	for i, r := range readings {
		switch {
		case r == nil:
		case r.domain == nil:
			delete(inv.readings, entries[i].Name)
		default:
			inv.readings[entries[i].Name] = *r
		}
	}
	return err
}

// readOne gives a reading without a domain if that has gone.
func (inv *Inventory) readOne(ctx context.Context, entry hypervisor.ListedDomain) (*reading, error) {
	leave := inv.reads.Enter()
	defer leave()
	r, conn := inv.readings[entry.Name], inv.conn
	r.revision, r.at = conn.Revision(hypervisor.KindDomain, entry.Name), time.Now()
	switch err := inv.stuck.try(ctx, conn, entry, func(ctx context.Context) error { return r.read(ctx, conn, entry) }); {
	case err == nil:
		return &r, nil
	case hypervisor.IsNotFound(err):
		return &reading{}, nil
	case hypervisor.IsUnreachable(err) || ctx.Err() != nil:
		return nil, err
	default:
		return new(r.unread(entry)), nil
	}
}

// atOnce asks about each subject, at most limit at a time, and gives up at the first error. The answers are in the subjects' order.
func atOnce[S, A any](ctx context.Context, limit int, subjects []S, ask func(context.Context, S) (A, error)) ([]A, error) {
	answers := make([]A, len(subjects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, subject := range subjects {
		group.Go(func() (err error) {
			answers[i], err = ask(ctx, subject)
			return err
		})
	}
	return answers, group.Wait()
}
