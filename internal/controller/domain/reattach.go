package domain

import (
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// reattach plugs a running guest's interfaces back into networks that were restarted under it. The guest notices nothing.
// libvirt attaches an interface only when its source changes, so each goes to the network's bridge, and from there to the network.
func (e *external) reattach(ctx context.Context) error {
	if err := e.machine.parse(); err != nil {
		return err
	}
	for _, cut := range e.cut {
		if !cut.OnBridge {
			if err := e.setSource(ctx, cut, "bridge", cut.Bridge); err != nil {
				return err
			}
		}
		if err := e.setSource(ctx, cut, "network", cut.Network); err != nil {
			return err
		}
		e.Event("Reattached", fmt.Sprintf("plugged interface %s back into network %q, which had been restarted", cut.MAC, cut.Network))
	}
	return nil
}

func (e *external) setSource(ctx context.Context, cut nic.Cut, kind, name string) error {
	device := pluggables(e.machine.live)[devicePath(tagInterface, cut.MAC)].Copy()
	device.CreateAttr("type", kind)
	source := device.SelectElement("source")
	source.Attr = nil
	source.CreateAttr(kind, name)
	if err := e.unlessOvertaken(ctx, e.Conn.UpdateDevice(ctx, e.machine.handle, drift.Format(device))); err != nil {
		return fmt.Errorf("cannot plug interface %s back into network %q, so restart the domain with restartToken: %w", cut.MAC, cut.Network, err)
	}
	return nil
}
