package nicxml

import (
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Port is how an interface of a machine is attached to the host.
type Port struct {
	// Source is as for a Device, but names the network also where a running interface shows the bridge that it stands for.
	Source, Network string
	// Device is the host's tap device. Only a running interface has one.
	Device string
	Filter string
	// CanFilter is false where libvirt drops a filter or has it see nothing, as on macvtap and Open vSwitch.
	CanFilter bool
}

// Ports gives a machine's ports by MAC. The machine may be nil.
func Ports(domain *etree.Element) map[string]Port {
	if domain == nil {
		return nil
	}
	ports := map[string]Port{}
	for _, nic := range domain.FindElements("devices/interface") {
		kind := drift.Value(nic, "@type")
		port := Port{
			Source: kind, Network: drift.Value(nic, "source/@network"), Device: drift.Value(nic, "target/@dev"), Filter: drift.Value(nic, "filterref/@filter"),
			CanFilter: (kind == "network" || kind == "bridge") && nic.SelectElement("virtualport") == nil,
		}
		switch {
		case port.Network != "":
			port.Source = "network " + port.Network
		case kind == "bridge":
			port.Source = "bridge " + drift.Value(nic, "source/@bridge")
		case kind == "direct":
			port.Source = "macvtap " + drift.Value(nic, "source/@dev")
		}
		ports[strings.ToLower(drift.Value(nic, "mac/@address"))] = port
	}
	return ports
}

// Source says in words what the interface is attached to. It is empty if the spec leaves that out.
func (nic Interface) Source() string {
	return describe(nic.source())
}
