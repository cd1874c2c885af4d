package hypervisor

import (
	"context"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
)

// ListedDomain is one domain in the host's list.
type ListedDomain struct {
	Name, UUID string
	Active     bool
	handle     libvirt.Domain
}

// Listed gives the domain as the host's list has it.
func (d Domain) Listed() ListedDomain {
	return ListedDomain{Name: d.handle.Name, UUID: uuid.UUID(d.handle.UUID).String(), Active: d.Active(), handle: d.handle}
}

// SurveyDomains lists every domain on the host, whoever made it.
func (c *Conn) SurveyDomains(ctx context.Context) ([]ListedDomain, error) {
	return read(ctx, c, "ConnectListAllDomains", func(l *libvirt.Libvirt) ([]ListedDomain, error) {
		domains, _, err := l.ConnectListAllDomains(1, 0)
		listed := make([]ListedDomain, len(domains))
		for i, domain := range domains {
			listed[i] = Domain{domain}.Listed()
		}
		return listed, err
	})
}

// SurveyXML gives a listed domain's XML, as it runs or as it will next start.
func (c *Conn) SurveyXML(ctx context.Context, domain ListedDomain, live bool) (string, error) {
	flags := libvirt.DomainXMLInactive
	if live {
		flags = 0
	}
	return read(ctx, c, "DomainGetXMLDesc", func(l *libvirt.Libvirt) (string, error) { return l.DomainGetXMLDesc(domain.handle, flags) })
}

// IsBusy says whether a running domain is in a job, for which a call that reads it might have to wait. It never waits itself.
func (c *Conn) IsBusy(ctx context.Context, domain ListedDomain) (bool, error) {
	busy, err := read(ctx, c, "DomainGetControlInfo", func(l *libvirt.Libvirt) (bool, error) {
		state, _, _, err := l.DomainGetControlInfo(domain.handle, 0)
		return state == uint32(libvirt.DomainControlJob) || state == uint32(libvirt.DomainControlOccupied), err
	})
	if IsWrongState(err) {
		return false, nil
	}
	return busy, err
}
