package nic

import (
	"cmp"
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/internal/fresh"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/networks"
	"github.com/providerlibvirt/provider-libvirt/internal/render/nicxml"
)

// Cut is an interface of a running guest whose network was restarted under it. libvirt does not plug it back in.
type Cut struct {
	MAC, Network string
}

// Detour names the network that a domain's interfaces pass through while they are plugged back in.
func Detour(uuid string) string {
	return "crossplane-detour-" + uuid
}

// checkPorts finds the interfaces that have lost their networks, and says so in words. Those that can be plugged back in are cut.
func (d *discovery) checkPorts(ctx context.Context) (cut []Cut, reasons []string) {
	for _, device := range nicxml.Devices(d.machine.Live) {
		name := device.Network
		if defined, _ := nicxml.Find(d.machine.devices(), device.MAC); name == Detour(d.machine.UUID) {
			name = defined.Network
		}
		if name == "" {
			continue
		}
		d.s.WakeOnObject(hypervisor.KindNetwork, name)
		revision := d.s.Conn.Revision(hypervisor.KindNetwork, name)
		view, err := d.s.Networks.Read(ctx, name, fresh.Routine)
		switch {
		case hypervisor.IgnoreNotFound(err) != nil:
			d.failure = err
		// A host's own bridge outlasts the network that stands for it.
		case view == nil || !view.Current().OwnsBridge():
		case view.Live == nil:
			reasons = append(reasons, fmt.Sprintf("interface %s is cut off: network %q is not running; start it, and the guest is plugged back in", device.MAC, name))
		case device.Network != name || !d.hasPort(ctx, view, device.Port, revision):
			cut = append(cut, Cut{MAC: device.MAC, Network: name})
			reasons = append(reasons, fmt.Sprintf("interface %s is cut off: network %q was restarted under the guest; unless the provider may plug it back in, restart the domain", device.MAC, name))
		}
	}
	return cut, reasons
}

func (d *discovery) hasPort(ctx context.Context, view *networks.View, port string, revision uint64) bool {
	has, err := d.guest.HasPort(ctx, view.Object, port, revision)
	d.failure = cmp.Or(d.failure, err)
	return has
}
