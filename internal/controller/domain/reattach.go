package domain

import (
	"context"
	"errors"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// reattach plugs a running guest's interfaces back into networks that were restarted under it. The guest notices nothing.
// libvirt attaches an interface only when its bridge changes, so each makes a detour through an empty network.
func (e *external) reattach(ctx context.Context) (err error) {
	if len(e.cut) == 0 {
		return nil
	}
	if err := e.machine.parse(); err != nil {
		return err
	}
	detour, err := e.Conn.EmptyNetwork(ctx, nic.Detour(e.uuid()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Conn.StopNetwork(ctx, detour)) }()
	for _, cut := range e.cut {
		for _, network := range []string{detour.Name, cut.Network} {
			device := liveplan.Pluggables(e.machine.live)[domainxml.KeyedDevicePath(domainxml.TagInterface, cut.MAC)].Copy()
			source := device.SelectElement("source")
			source.Attr = nil
			source.CreateAttr("network", network)
			if err := e.ignoreStateChange(ctx, e.Conn.UpdateDevice(ctx, e.machine.handle, drift.Format(device))); err != nil {
				return fmt.Errorf("cannot plug interface %s back into network %q, so restart the domain with restartToken: %w", cut.MAC, cut.Network, err)
			}
		}
		e.Event("Reattached", fmt.Sprintf("plugged interface %s back into network %q, which had been restarted", cut.MAC, cut.Network))
	}
	return nil
}
