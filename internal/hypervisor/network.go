package hypervisor

import (
	"context"

	"github.com/digitalocean/go-libvirt"

	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// Network is a virtual network as it was when it was read.
type Network struct {
	Name string
	// StoredXML is what the network next starts with. LiveXML is empty unless it runs.
	StoredXML, LiveXML string
	// Persistent is false for a network that is gone once it stops.
	Persistent bool

	handle libvirt.Network
}

// Network reads a network.
func (c *Conn) Network(ctx context.Context, name string) (*Network, error) {
	handle, err := read(ctx, c, "NetworkLookupByName", func(l *libvirt.Libvirt) (libvirt.Network, error) { return l.NetworkLookupByName(name) })
	if err != nil {
		return nil, err
	}
	active, err := read(ctx, c, "NetworkIsActive", func(l *libvirt.Libvirt) (int32, error) { return l.NetworkIsActive(handle) })
	if err != nil {
		return nil, err
	}
	network := &Network{Name: name, Persistent: true, handle: handle}
	if network.StoredXML, err = c.networkXML(ctx, handle, libvirt.NetworkXMLInactive); err != nil || active == 0 {
		return network, err
	}
	persistent, err := read(ctx, c, "NetworkIsPersistent", func(l *libvirt.Libvirt) (int32, error) { return l.NetworkIsPersistent(handle) })
	if err != nil {
		return nil, err
	}
	network.Persistent = persistent == 1
	network.LiveXML, err = c.networkXML(ctx, handle, 0)
	return network, err
}

func (c *Conn) networkXML(ctx context.Context, handle libvirt.Network, flags libvirt.NetworkXMLFlags) (string, error) {
	return read(ctx, c, "NetworkGetXMLDesc", func(l *libvirt.Libvirt) (string, error) {
		return l.NetworkGetXMLDesc(handle, uint32(flags))
	})
}

// NetworkNames lists every network, active or not.
func (c *Conn) NetworkNames(ctx context.Context) ([]string, error) {
	return read(ctx, c, "ConnectListAllNetworks", func(l *libvirt.Libvirt) ([]string, error) {
		networks, _, err := l.ConnectListAllNetworks(1, 0)
		names := make([]string, len(networks))
		for i, network := range networks {
			names[i] = network.Name
		}
		return names, err
	})
}

// NetworkAutostart says whether a network starts with its host.
func (c *Conn) NetworkAutostart(ctx context.Context, network *Network) (bool, error) {
	autostart, err := read(ctx, c, "NetworkGetAutostart", func(l *libvirt.Libvirt) (int32, error) { return l.NetworkGetAutostart(network.handle) })
	return autostart == 1, err
}

// SetNetworkAutostart says whether a network is to start with its host.
func (c *Conn) SetNetworkAutostart(ctx context.Context, network *Network, autostart bool) error {
	var value int32
	if autostart {
		value = 1
	}
	return mutate(ctx, c, "NetworkSetAutostart", func(l *libvirt.Libvirt) error { return l.NetworkSetAutostart(network.handle, value) })
}

// DefineNetwork creates a network or replaces its stored definition, entries included. A running one is not changed.
func (c *Conn) DefineNetwork(ctx context.Context, xml string) error {
	return mutate(ctx, c, "NetworkDefineXML", func(l *libvirt.Libvirt) error {
		_, err := l.NetworkDefineXML(xml)
		return err
	})
}

// StartNetwork starts a network.
func (c *Conn) StartNetwork(ctx context.Context, network *Network) error {
	return mutate(ctx, c, "NetworkCreate", func(l *libvirt.Libvirt) error { return l.NetworkCreate(network.handle) })
}

// StopNetwork stops a network, which cuts off any guest on it.
func (c *Conn) StopNetwork(ctx context.Context, network *Network) error {
	return mutate(ctx, c, "NetworkDestroy", func(l *libvirt.Libvirt) error { return l.NetworkDestroy(network.handle) })
}

// UndefineNetwork removes a network's stored definition.
func (c *Conn) UndefineNetwork(ctx context.Context, network *Network) error {
	return mutate(ctx, c, "NetworkUndefine", func(l *libvirt.Libvirt) error { return l.NetworkUndefine(network.handle) })
}

// NetworkCopies says which definitions of a network an edit is for.
type NetworkCopies libvirt.NetworkUpdateFlags

// The definitions of a network. An edit for both is made in both or in neither.
const (
	NetworkLive   = NetworkCopies(libvirt.NetworkUpdateAffectLive)
	NetworkStored = NetworkCopies(libvirt.NetworkUpdateAffectConfig)
)

var networkSections = map[networkxml.Section]libvirt.NetworkUpdateSection{
	networkxml.SectionRange:    libvirt.NetworkSectionIPDhcpRange,
	networkxml.SectionDHCPHost: libvirt.NetworkSectionIPDhcpHost,
	networkxml.SectionDNSHost:  libvirt.NetworkSectionDNSHost,
	networkxml.SectionTXT:      libvirt.NetworkSectionDNSTxt,
	networkxml.SectionSRV:      libvirt.NetworkSectionDNSSrv,
}

// EditNetwork adds, replaces or removes one DHCP or DNS entry.
func (c *Conn) EditNetwork(ctx context.Context, network *Network, edit networkxml.Edit, copies NetworkCopies) error {
	command := libvirt.NetworkUpdateCommandAddLast
	if edit.Remove {
		command = libvirt.NetworkUpdateCommandDelete
	} else if edit.Replace {
		command = libvirt.NetworkUpdateCommandModify
	}
	subnet := int32(edit.Subnet)
	return mutate(ctx, c, "NetworkUpdate", func(l *libvirt.Libvirt) error {
		return l.NetworkUpdateCompat(network.handle, command, networkSections[edit.Entry.Section], subnet, edit.XML, libvirt.NetworkUpdateFlags(copies))
	})
}
