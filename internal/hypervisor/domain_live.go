package hypervisor

import (
	"context"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// StartDomain starts a domain, from its saved state if it has one. That can take minutes, so it belongs on a dedicated connection.
func (c *Conn) StartDomain(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainCreate", func(l *libvirt.Libvirt) error { return l.DomainCreate(d.handle) })
}

// ResumeDomain lets a paused guest run on.
func (c *Conn) ResumeDomain(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainResume", func(l *libvirt.Libvirt) error { return l.DomainResume(d.handle) })
}

// WakeDomain wakes a guest that suspended itself.
func (c *Conn) WakeDomain(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainPMWakeup", func(l *libvirt.Libvirt) error { return l.DomainPmWakeup(d.handle, 0) })
}

// PressPowerButton asks a guest to shut down. libvirt's default way tries the guest agent first, and blocks for good on a frozen guest.
func (c *Conn) PressPowerButton(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainShutdownFlags", func(l *libvirt.Libvirt) error {
		return l.DomainShutdownFlags(d.handle, libvirt.DomainShutdownAcpiPowerBtn)
	})
}

// DestroyDomain turns a domain off at once.
func (c *Conn) DestroyDomain(ctx context.Context, d Domain) error {
	return mutate(ctx, c, "DomainDestroy", func(l *libvirt.Libvirt) error { return l.DomainDestroy(d.handle) })
}

// PlugDevice adds a device to a running domain.
func (c *Conn) PlugDevice(ctx context.Context, d Domain, xml string) error {
	return mutate(ctx, c, "DomainAttachDeviceFlags", func(l *libvirt.Libvirt) error {
		return l.DomainAttachDeviceFlags(d.handle, xml, uint32(libvirt.DomainDeviceModifyLive))
	})
}

// UnplugDevice asks a guest to let go of a device, and does not wait: the guest may take long, or never do it.
func (c *Conn) UnplugDevice(ctx context.Context, d Domain, alias string) error {
	return mutate(ctx, c, "DomainDetachDeviceAlias", func(l *libvirt.Libvirt) error {
		return l.DomainDetachDeviceAlias(d.handle, alias, uint32(libvirt.DomainDeviceModifyLive))
	})
}

// UpdateDevice changes a medium, a graphics password or the source of an interface in a running domain, even if the guest has locked the tray.
func (c *Conn) UpdateDevice(ctx context.Context, d Domain, xml string) error {
	return mutate(ctx, c, "DomainUpdateDeviceFlags", func(l *libvirt.Libvirt) error {
		return l.DomainUpdateDeviceFlags(d.handle, xml, libvirt.DomainDeviceModifyLive|libvirt.DomainDeviceModifyForce)
	})
}

// PlugVCPUs raises the number of virtual CPUs of a running domain.
func (c *Conn) PlugVCPUs(ctx context.Context, d Domain, total uint) error {
	return mutate(ctx, c, "DomainSetVcpusFlags", func(l *libvirt.Libvirt) error {
		return l.DomainSetVcpusFlags(d.handle, uint32(total), uint32(libvirt.DomainVCPULive))
	})
}

// Balloon asks a guest to hold the given memory.
func (c *Conn) Balloon(ctx context.Context, d Domain, kibibytes uint) error {
	return mutate(ctx, c, "DomainSetMemoryFlags", func(l *libvirt.Libvirt) error {
		return l.DomainSetMemoryFlags(d.handle, uint64(kibibytes), uint32(libvirt.DomainMemLive))
	})
}

// ThrottleDisk sets limits of a running domain's disk, by their names in its XML. 0 lifts one.
func (c *Conn) ThrottleDisk(ctx context.Context, d Domain, target string, throttles map[string]uint64) error {
	var parameters []libvirt.TypedParam
	for name, value := range throttles {
		parameters = append(parameters, libvirt.TypedParam{Field: name, Value: *libvirt.NewTypedParamValueUllong(value)})
	}
	return mutate(ctx, c, "DomainSetBlockIoTune", func(l *libvirt.Libvirt) error {
		return l.DomainSetBlockIOTune(d.handle, target, parameters, uint32(libvirt.DomainAffectLive))
	})
}

// HasPort says whether a network still has the port that a running guest's interface was given. Stopping a network removes its ports.
func (c *Conn) HasPort(ctx context.Context, network *Network, id string) (bool, error) {
	value, err := uuid.Parse(id)
	if err != nil {
		return false, fmt.Errorf("network port %q: %w", id, err)
	}
	_, err = read(ctx, c, "NetworkPortLookupByUUID", func(l *libvirt.Libvirt) (libvirt.NetworkPort, error) {
		return l.NetworkPortLookupByUUID(network.handle, libvirt.UUID(value))
	})
	if hasCode(err, libvirt.ErrNoNetworkPort) {
		return false, nil
	}
	return err == nil, err
}

// EmptyNetwork starts a network that is only a bridge, and is gone once it stops. One that has the name already is used.
func (c *Conn) EmptyNetwork(ctx context.Context, name string) (*Network, error) {
	if network, err := c.Network(ctx, name); !IsNotFound(err) {
		return network, err
	}
	xml, err := (&libvirtxml.Network{Name: name}).Marshal()
	if err != nil {
		return nil, fmt.Errorf("render network %q: %w", name, err)
	}
	return mutateFor(ctx, c, "NetworkCreateXML", func(l *libvirt.Libvirt) (*Network, error) {
		handle, err := l.NetworkCreateXML(xml)
		return &Network{Name: name, handle: handle}, err
	})
}

// IsNotPossibleLive says whether libvirt refused a change as one that a running machine does not support.
func IsNotPossibleLive(err error) bool {
	return hasCode(err, libvirt.ErrOperationUnsupported, libvirt.ErrConfigUnsupported, libvirt.ErrArgumentUnsupported, libvirt.ErrNoSupport)
}
