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
