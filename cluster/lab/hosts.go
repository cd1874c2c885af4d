package main

import (
	"context"
	"fmt"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

type hostCommands struct {
	insideOnly

	Create  hostCreateCommand  `cmd:"" help:"Add a host, and print its URI."`
	List    hostListCommand    `cmd:"" help:"Print each host's name, address and URI."`
	Address hostAddressCommand `cmd:"" help:"Print a host's address on the lab's switch."`
	Exec    hostExecCommand    `cmd:"" help:"Run a command on a host."`
	Reboot  hostRebootCommand  `cmd:"" help:"Cut a host's power and boot it again."`
	Delete  hostDeleteCommand  `cmd:"" help:"Remove a host with all that is on it."`

	Init hostInitCommand `cmd:"" hidden:""`
	Boot hostBootCommand `cmd:"" hidden:""`
}

type hostName struct {
	Name string `arg:"" help:"The host's name."`
}

func (n hostName) do(action func(*host.Host) error) error {
	h, err := host.Find(n.Name)
	if err != nil {
		return err
	}
	return action(h)
}

type hostCreateCommand struct {
	hostName
	host.Options
}

func (c *hostCreateCommand) Run(ctx context.Context) error {
	h, err := host.Create(ctx, c.Name, c.Options)
	if err != nil {
		return err
	}
	fmt.Println(h.URI())
	return nil
}

type hostListCommand struct{}

func (*hostListCommand) Run() error {
	hosts, err := host.List()
	for _, h := range hosts {
		fmt.Printf("%s\t%s\t%s\n", h.Name, h.Address(), h.URI())
	}
	return err
}

type hostAddressCommand struct{ hostName }

func (c *hostAddressCommand) Run() error {
	return c.do(func(h *host.Host) error {
		if !h.LAN {
			return fmt.Errorf("host %s is not on the switch: it was created without --lan", h.Name)
		}
		fmt.Println(h.LANAddress())
		return nil
	})
}

type hostExecCommand struct {
	hostName
	passedOn
}

func (c *hostExecCommand) Run() error {
	return c.do(func(h *host.Host) error {
		uri := h.URI()
		if h.Stock {
			// The machine has none of the lab's folders.
			uri = "qemu:///system"
		}
		argv, err := h.Argv(append([]string{"env", "LIBVIRT_DEFAULT_URI=" + uri}, c.Argv...)...)
		if err != nil {
			return err
		}
		return become(argv)
	})
}

type hostRebootCommand struct {
	hostName

	Autostart bool `default:"true" help:"Let libvirt start what is marked for that." negatable:""`
}

func (c *hostRebootCommand) Run(ctx context.Context) error {
	return c.do(func(h *host.Host) error { return h.Reboot(ctx, c.Autostart) })
}

type hostDeleteCommand struct{ hostName }

func (c *hostDeleteCommand) Run(ctx context.Context) error {
	return c.do(func(h *host.Host) error { return h.Delete(ctx) })
}

// hostInitCommand is a host's first process.
type hostInitCommand struct{ hostName }

func (c *hostInitCommand) Run(ctx context.Context) error {
	return c.do(func(h *host.Host) error {
		return sandbox.Init(ctx, layout.Root, h.Name, func() error { return h.Furnish(ctx) })
	})
}

type hostBootCommand struct{ hostName }

func (c *hostBootCommand) Run(ctx context.Context) error {
	return c.do(func(h *host.Host) error { return h.Boot(ctx) })
}
