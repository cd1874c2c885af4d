package inventory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// reading is what was read of one domain, and when.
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

// holds says whether the reading is young enough, and of the domain as the host now lists it.
func (r reading) holds(entry hypervisor.ListedDomain, revision uint64, notBefore time.Time) bool {
	return r.domain != nil && !r.domain.Unread && r.revision == revision && !r.at.Before(notBefore) && r.domain.UUID == entry.UUID && r.domain.Active == entry.Active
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
