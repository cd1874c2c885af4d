package nicxml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// Identity ties an interface's name to a device of the machine.
type Identity struct {
	Name string `json:"name"`
	MAC  string `json:"mac"`
	// Inherited marks a device that the machine had before the spec named it.
	Inherited bool `json:"inherited,omitempty"`
}

// Device is an interface that a machine has.
type Device struct {
	MAC string
	// Network is empty unless the device is on a libvirt network.
	Network string
	// Port is the UUID of a running interface's port on that network.
	Port string
	// Source says in words what the device is attached to.
	Source string
}

// Devices lists a machine's interfaces. The machine may be nil.
func Devices(domain *libvirtxml.Domain) []Device {
	if domain == nil || domain.Devices == nil {
		return nil
	}
	var devices []Device
	for _, nic := range domain.Devices.Interfaces {
		if nic.MAC == nil {
			continue
		}
		device := Device{MAC: strings.ToLower(nic.MAC.Address), Source: describe(nic.Source)}
		if nic.Source != nil && nic.Source.Network != nil {
			device.Network, device.Port = nic.Source.Network.Network, nic.Source.Network.PortID
		}
		devices = append(devices, device)
	}
	return devices
}

// Find gives the device with that MAC.
func Find(devices []Device, mac string) (Device, bool) {
	if i := slices.IndexFunc(devices, func(d Device) bool { return d.MAC == mac }); i >= 0 {
		return devices[i], true
	}
	return Device{}, false
}

func describe(source *libvirtxml.DomainInterfaceSource) string {
	switch {
	case source == nil:
		return ""
	case source.Network != nil:
		return "network " + source.Network.Network
	case source.Bridge != nil:
		return "bridge " + source.Bridge.Bridge
	case source.Direct != nil:
		return "macvtap " + source.Direct.Dev
	case source.User != nil:
		return "user"
	default:
		return ""
	}
}

// Machine is what interfaces are identified against.
type Machine struct {
	Devices []Device
	// Saved are the identities in the machine's record.
	Saved []Identity
	// Adopted means that the provider did not create the machine, so its devices may have any MAC.
	Adopted bool
	// DeriveMAC gives the MAC of a new interface.
	DeriveMAC func(name string) string
}

// Identify gives the identity of each interface, in order. It gives them also beside an error, as far as they are known.
func Identify(interfaces []Interface, m Machine) ([]Identity, error) {
	ids := make([]Identity, len(interfaces))
	for i, nic := range interfaces {
		ids[i] = m.recognise(nic)
	}
	var problems []error
	for i, nic := range interfaces {
		if err := m.complete(nic, &ids[i], ids); err != nil {
			problems = append(problems, fmt.Errorf("interfaces[%s]: %w", nic.Name, err))
		}
	}
	return ids, errors.Join(problems...)
}

// recognise leaves the MAC empty where it has to be searched for.
func (m Machine) recognise(nic Interface) Identity {
	id := Identity{Name: nic.Name, MAC: strings.ToLower(string(nic.MAC))}
	if i := slices.IndexFunc(m.Saved, func(saved Identity) bool { return saved.Name == nic.Name }); i >= 0 && id.MAC == "" && m.Saved[i].Inherited {
		return m.Saved[i]
	}
	if derived := m.DeriveMAC(nic.Name); id.MAC == "" {
		if _, present := Find(m.Devices, derived); present || !m.Adopted {
			id.MAC = derived
		}
	}
	if i := slices.IndexFunc(m.Saved, func(saved Identity) bool { return saved.MAC == id.MAC }); i >= 0 {
		id.Inherited = m.Saved[i].Inherited
	} else if _, present := Find(m.Devices, id.MAC); present {
		id.Inherited = m.Adopted || nic.source() == nil
	}
	return id
}

func (m Machine) complete(nic Interface, id *Identity, all []Identity) error {
	source := describe(nic.source())
	if id.MAC == "" {
		var candidates []string
		for _, device := range m.Devices {
			claimed := slices.ContainsFunc(all, func(other Identity) bool { return other.MAC == device.MAC })
			// One that the spec added under another name is on its way out.
			added := slices.ContainsFunc(m.Saved, func(saved Identity) bool { return saved.MAC == device.MAC && !saved.Inherited })
			if !claimed && !added && (source == "" || source == device.Source) {
				candidates = append(candidates, device.MAC)
			}
		}
		switch len(candidates) {
		case 0:
			id.MAC = m.DeriveMAC(nic.Name)
		case 1:
			id.MAC, id.Inherited = candidates[0], true
		default:
			return fmt.Errorf("it could be any of the machine's interfaces %s; set mac to the one that is meant", strings.Join(candidates, ", "))
		}
	}
	if _, present := Find(m.Devices, id.MAC); source == "" && (!present || !id.Inherited) {
		return errors.New("it has no source; set one of networkRef, networkSelector, network, bridge, macvtap and user")
	}
	if i := slices.IndexFunc(all, func(other Identity) bool { return other.MAC == id.MAC }); all[i].Name != id.Name {
		return fmt.Errorf("interface %s has the MAC %s too; give each its own", all[i].Name, id.MAC)
	}
	return nil
}
