package hypervisor

import (
	"context"

	"github.com/digitalocean/go-libvirt"
)

// HasManagedSave says whether the named domain's next start resumes a saved guest.
func (c *Conn) HasManagedSave(ctx context.Context, name string) (bool, error) {
	return read(ctx, c, "DomainHasManagedSaveImage", func(l *libvirt.Libvirt) (bool, error) {
		domain, err := l.DomainLookupByName(name)
		if err != nil {
			return false, err
		}
		saved, err := l.DomainHasManagedSaveImage(domain, 0)
		return saved == 1, err
	})
}

// DiscardManagedSave removes a domain's saved guest, so that its next start is a fresh boot.
func (c *Conn) DiscardManagedSave(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainManagedSaveRemove", func(l *libvirt.Libvirt) error { return l.DomainManagedSaveRemove(d.handle, 0) })
}

// SavedDomainXML reads the XML that a domain's saved guest resumes with, and its graphics password. It is empty if there is no saved guest.
func (c *Conn) SavedDomainXML(ctx context.Context, d ListedDomain) (string, error) {
	xml, err := read(ctx, c, "DomainManagedSaveGetXMLDesc", func(l *libvirt.Libvirt) (string, error) {
		if saved, err := l.DomainHasManagedSaveImage(d.handle, 0); err != nil || saved == 0 {
			return "", err
		}
		return l.DomainManagedSaveGetXMLDesc(d.handle, libvirt.DomainXMLSecure)
	})
	// libvirt drops a damaged image at the next start, and boots afresh.
	if IsRefused(err) && !IsNotFound(err) {
		return "", nil
	}
	return xml, err
}

// SetSavedDomainXML replaces the XML that a saved guest resumes with. libvirt refuses any change that the guest could notice.
func (c *Conn) SetSavedDomainXML(ctx context.Context, d Domain, xml string) error {
	return mutate(ctx, c, "DomainManagedSaveDefineXML", func(l *libvirt.Libvirt) error {
		return l.DomainManagedSaveDefineXML(d.handle, libvirt.OptString{xml}, 0)
	})
}
