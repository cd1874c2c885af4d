package domainxml_test

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

func TestADeviceHasRoomOnlyOnAFreeBusOfItsKind(t *testing.T) {
	const (
		port   = "<controller type='pci' index='1' model='pcie-root-port'/>"
		locked = "<controller type='pci' index='1' model='pcie-root-port'><target hotplug='off'/></controller>"
		bridge = "<controller type='pci' index='1' model='pcie-to-pci-bridge'/>"
		onBus  = "<disk><address type='pci' bus='0x01' slot='0x00'/></disk>"
	)
	for name, tc := range map[string]struct {
		defined, live string
		want          bool
	}{
		"a free port":                 {port + onBus, port, true},
		"a taken port":                {port + onBus, port + onBus, false},
		"a port without hot-plug":     {port + onBus, locked, false},
		"a bridge with other devices": {bridge + onBus, bridge + onBus, true},
		"a port but no bridge":        {bridge + onBus, port, false},
		"a disk that needs no slot":   {"<disk><address type='drive'/></disk>", "", true},
	} {
		t.Run(name, func(t *testing.T) {
			defined := parse(t, withDisks(tc.defined))
			same(t, domainxml.HasRoomFor(defined.FindElement("devices/disk"), defined, parse(t, withDisks(tc.live))), tc.want)
		})
	}
}
