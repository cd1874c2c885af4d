package hypervisor

import (
	"context"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
)

// Domain is a handle on a domain of the host.
type Domain struct {
	handle libvirt.Domain
}

// Active says whether the domain had a QEMU process when it was looked up.
func (d Domain) Active() bool {
	return d.handle.ID >= 0
}

// Name is the domain's name when it was looked up.
func (d Domain) Name() string {
	return d.handle.Name
}

// Activity is what a domain is doing, and why.
type Activity int

// The activities of a domain. Those up to Off have no QEMU process.
const (
	// OffByItself means that the guest powered off.
	OffByItself Activity = iota + 1
	// OffByCrash means that the guest or its QEMU died.
	OffByCrash
	// OffBySave means that the guest's memory was saved.
	OffBySave
	// OffByMigration means that the guest went on running on another host. libvirt forgets that when its daemon restarts.
	OffByMigration
	// Off means that the domain was destroyed or never started, or that libvirt does not know why it is off.
	Off
	Running
	// PausedByUser is the result of virsh suspend.
	PausedByUser
	// PausedByIOError is how QEMU waits for a full or failing disk.
	PausedByIOError
	// PausedByJob lasts while libvirt starts, saves, migrates or snapshots the domain.
	PausedByJob
	// Sleeping means that the guest suspended itself to memory.
	Sleeping
	// Crashed is a dead guest whose QEMU was kept for inspection.
	Crashed
)

// Active says whether there is a QEMU process.
func (a Activity) Active() bool {
	return a > Off
}

// Domain looks a domain up by name.
func (c *Conn) Domain(ctx context.Context, name string) (Domain, error) {
	return read(ctx, c, "DomainLookupByName", func(l *libvirt.Libvirt) (Domain, error) {
		handle, err := l.DomainLookupByName(name)
		return Domain{handle}, err
	})
}

// DomainByUUID looks a domain up by its UUID.
func (c *Conn) DomainByUUID(ctx context.Context, id string) (Domain, error) {
	value, err := uuid.Parse(id)
	if err != nil {
		return Domain{}, fmt.Errorf("domain UUID %q: %w", id, err)
	}
	return read(ctx, c, "DomainLookupByUUID", func(l *libvirt.Libvirt) (Domain, error) {
		handle, err := l.DomainLookupByUUID(libvirt.UUID(value))
		return Domain{handle}, err
	})
}

// DomainActivity reads what a domain is doing.
func (c *Conn) DomainActivity(ctx context.Context, d Domain) (Activity, error) {
	return read(ctx, c, "DomainGetState", func(l *libvirt.Libvirt) (Activity, error) {
		state, reason, err := l.DomainGetState(d.handle, 0)
		return activityOf(libvirt.DomainState(state), reason), err
	})
}

func activityOf(state libvirt.DomainState, reason int32) Activity {
	off, paused := libvirt.DomainShutoffReason(reason), libvirt.DomainPausedReason(reason)
	switch {
	case state == libvirt.DomainShutoff && off == libvirt.DomainShutoffShutdown:
		return OffByItself
	case state == libvirt.DomainShutoff && (off == libvirt.DomainShutoffCrashed || off == libvirt.DomainShutoffFailed):
		return OffByCrash
	case state == libvirt.DomainShutoff && off == libvirt.DomainShutoffSaved:
		return OffBySave
	case state == libvirt.DomainShutoff && off == libvirt.DomainShutoffMigrated:
		return OffByMigration
	case state == libvirt.DomainShutoff:
		return Off
	case state == libvirt.DomainCrashed, state == libvirt.DomainPaused && paused == libvirt.DomainPausedCrashed:
		return Crashed
	case state == libvirt.DomainPaused && paused == libvirt.DomainPausedUser:
		return PausedByUser
	case state == libvirt.DomainPaused && paused == libvirt.DomainPausedIoerror:
		return PausedByIOError
	case state == libvirt.DomainPaused:
		return PausedByJob
	case state == libvirt.DomainPmsuspended:
		return Sleeping
	default:
		return Running
	}
}

// DefinedDomainXML reads the XML of a domain's next start. It holds the graphics password, which defining it again would otherwise lose.
func (c *Conn) DefinedDomainXML(ctx context.Context, d Domain) (string, error) {
	return c.domainXML(ctx, d, libvirt.DomainXMLInactive)
}

// LiveDomainXML reads the XML of a running domain, with the graphics password.
func (c *Conn) LiveDomainXML(ctx context.Context, d Domain) (string, error) {
	return c.domainXML(ctx, d, 0)
}

func (c *Conn) domainXML(ctx context.Context, d Domain, flags libvirt.DomainXMLFlags) (string, error) {
	return read(ctx, c, "DomainGetXMLDesc", func(l *libvirt.Libvirt) (string, error) {
		return l.DomainGetXMLDesc(d.handle, flags|libvirt.DomainXMLSecure)
	})
}

// DomainIsPersistent says whether a running domain is still defined. One that is not vanishes when it stops.
func (c *Conn) DomainIsPersistent(ctx context.Context, d Domain) (bool, error) {
	return read(ctx, c, "DomainIsPersistent", func(l *libvirt.Libvirt) (bool, error) {
		persistent, err := l.DomainIsPersistent(d.handle)
		return persistent != 0, err
	})
}

// DomainAutostart says whether libvirt starts a domain when the host boots.
func (c *Conn) DomainAutostart(ctx context.Context, d Domain) (bool, error) {
	return read(ctx, c, "DomainGetAutostart", func(l *libvirt.Libvirt) (bool, error) {
		autostart, err := l.DomainGetAutostart(d.handle)
		return autostart != 0, err
	})
}

// SetDomainAutostart sets whether libvirt starts a domain when the host boots.
func (c *Conn) SetDomainAutostart(ctx context.Context, d Domain, on bool) error {
	var flag int32
	if on {
		flag = 1
	}
	return mutate(ctx, c, "DomainSetAutostart", func(l *libvirt.Libvirt) error { return l.DomainSetAutostart(d.handle, flag) })
}

// DefineDomain creates a domain, or changes what its next start will be.
func (c *Conn) DefineDomain(ctx context.Context, xml string) (Domain, error) {
	return mutateFor(ctx, c, "DomainDefineXML", func(l *libvirt.Libvirt) (Domain, error) {
		handle, err := l.DomainDefineXML(xml)
		return Domain{handle}, err
	})
}

// UndefineDomain removes a domain with its NVRAM, TPM state and saved state, and libvirt's notes of its snapshots and checkpoints.
// Its disks stay.
func (c *Conn) UndefineDomain(ctx context.Context, d Domain) error {
	return c.undefineDomain(ctx, d, libvirt.DomainUndefineNvram)
}

func (c *Conn) undefineDomain(ctx context.Context, d Domain, flags libvirt.DomainUndefineFlagsValues) error {
	flags |= libvirt.DomainUndefineManagedSave | libvirt.DomainUndefineSnapshotsMetadata | libvirt.DomainUndefineCheckpointsMetadata
	return mutate(ctx, c, "DomainUndefineFlags", func(l *libvirt.Libvirt) error { return l.DomainUndefineFlags(d.handle, flags) })
}

// Metadata is one element in the <metadata> of a domain.
type Metadata struct {
	Namespace, Prefix string
	// XML is the element without its namespace.
	XML string
}

// SetDefinedDomainMetadata replaces an element in the definition of a domain.
func (c *Conn) SetDefinedDomainMetadata(ctx context.Context, d Domain, m Metadata) error {
	return c.setDomainMetadata(ctx, d, m, libvirt.DomainAffectConfig)
}

// SetLiveDomainMetadata replaces an element of a running domain. It lasts until the domain stops, also across a restart of libvirt.
func (c *Conn) SetLiveDomainMetadata(ctx context.Context, d Domain, m Metadata) error {
	return c.setDomainMetadata(ctx, d, m, libvirt.DomainAffectLive)
}

func (c *Conn) setDomainMetadata(ctx context.Context, d Domain, m Metadata, impact libvirt.DomainModificationImpact) error {
	return mutate(ctx, c, "DomainSetMetadata", func(l *libvirt.Libvirt) error {
		return l.DomainSetMetadata(d.handle, int32(libvirt.DomainMetadataElement),
			libvirt.OptString{m.XML}, libvirt.OptString{m.Prefix}, libvirt.OptString{m.Namespace}, impact)
	})
}
