// Package inventory knows which disks and networks the domains of a host use, whoever made them.
// It reads a domain again only when an event has named it, so that a check costs no call per domain.
package inventory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// routineAge is how old a routine reading may be. libvirt sends no event when a device is attached to a stopped domain.
const routineAge = 10 * time.Minute

// maxLookups is how many changed domains are looked up one by one, before listing all is quicker.
const maxLookups = 16

// restPerDomain is how long, for each of the host's domains, one reading of them all is followed by no other. Deletions that come
// one by one then share a reading, and their calls grow with their number and not with its square.
const restPerDomain = 3 * time.Millisecond

type reading struct {
	domain *Domain
	// digest is of the XML, and spares parsing it again when it has not changed.
	digest   [sha256.Size]byte
	revision uint64
	at       time.Time
}

// unread gives the reading of a domain whose XML cannot be had. It keeps what was known.
func (r reading) unread(entry hypervisor.ListedDomain) reading {
	domain := Domain{}
	if r.domain != nil && r.domain.UUID == entry.UUID {
		domain = *r.domain
	}
	domain.Name, domain.UUID, domain.Active, domain.Unread = entry.Name, entry.UUID, entry.Active, true
	return reading{domain: &domain}
}

// Inventory is the cache of one connection's domains.
type Inventory struct {
	conn *hypervisor.Conn
	// turn is held while the host is asked. Those who queue for it share the next answer.
	turn *semaphore.Weighted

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
func New(conn *hypervisor.Conn) *Inventory {
	return &Inventory{conn: conn, turn: semaphore.NewWeighted(1), readings: map[string]reading{}}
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
		err = inv.lookUp(ctx, conn, slices.Concat(changed, inv.unread), notBefore)
	} else if young || level == fresh.Routine {
		err = inv.survey(ctx, conn, notBefore)
	} else {
		// With none skipped, this serves all who have asked by now.
		err = inv.survey(ctx, conn, started)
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
func (inv *Inventory) survey(ctx context.Context, conn *hypervisor.Conn, notBefore time.Time) error {
	oldest := time.Now()
	listed, err := conn.SurveyDomains(ctx)
	if err != nil {
		return err
	}
	present := make(map[string]bool, len(listed))
	for _, entry := range listed {
		if err := inv.refresh(ctx, conn, entry, notBefore); err != nil {
			return err
		}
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
func (inv *Inventory) lookUp(ctx context.Context, conn *hypervisor.Conn, names []string, notBefore time.Time) error {
	for _, name := range names {
		domain, err := conn.Domain(ctx, name)
		if hypervisor.IsNotFound(err) {
			delete(inv.readings, name)
			continue
		}
		if err == nil {
			err = inv.refresh(ctx, conn, domain.Listed(), notBefore)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refresh reads a domain unless its reading still holds.
func (inv *Inventory) refresh(ctx context.Context, conn *hypervisor.Conn, entry hypervisor.ListedDomain, notBefore time.Time) error {
	r, revision := inv.readings[entry.Name], conn.Revision(hypervisor.KindDomain, entry.Name)
	if r.domain != nil && !r.domain.Unread && r.revision == revision && !r.at.Before(notBefore) && r.domain.UUID == entry.UUID && r.domain.Active == entry.Active {
		return nil
	}
	r.revision, r.at = revision, time.Now()
	switch err := inv.stuck.try(ctx, conn, entry, func(ctx context.Context) error { return r.read(ctx, conn, entry) }); {
	case err == nil:
		inv.readings[entry.Name] = r
	case hypervisor.IsNotFound(err):
		delete(inv.readings, entry.Name)
	case hypervisor.IsUnreachable(err) || ctx.Err() != nil:
		return err
	default:
		inv.readings[entry.Name] = r.unread(entry)
	}
	return nil
}

func (r *reading) read(ctx context.Context, conn *hypervisor.Conn, entry hypervisor.ListedDomain) error {
	next, err := conn.SurveyXML(ctx, entry, false)
	// guest is the XML of the running or the saved guest.
	guest := ""
	if err == nil && entry.Active {
		guest, err = conn.SurveyXML(ctx, entry, true)
	} else if err == nil {
		guest, err = conn.SavedDomainXML(ctx, entry)
	}
	digest := sha256.Sum256([]byte(entry.Name + next + guest))
	if err != nil || digest == r.digest {
		return err
	}
	domain := &Domain{Name: entry.Name, UUID: entry.UUID, Active: entry.Active, Known: true}
	if err = domain.add(next, false); err == nil && entry.Active {
		err = domain.add(guest, true)
	} else if err == nil && guest != "" {
		err = domain.addSaved(guest)
	}
	if err != nil {
		return fmt.Errorf("read domain %q: %w", entry.Name, err)
	}
	r.domain, r.digest = domain, digest
	return nil
}
