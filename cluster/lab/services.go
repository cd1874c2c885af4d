package main

import (
	"context"
	"errors"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/s3"
)

// insideOnly is embedded in commands that would act on the machine itself if they ran outside the lab.
type insideOnly struct{}

// Validate is called by the command-line parser.
func (insideOnly) Validate() error {
	if !layout.Inside() {
		return errors.New("this command works inside the lab: put .lab/exec before it")
	}
	return nil
}

type serviceTarget struct {
	insideOnly

	Service string `arg:""                              help:"provider, libvirtd, s3, or the name of any other log in .lab/log."`
	Host    string `help:"The host that runs the service." placeholder:"NAME"`
}

func (t serviceTarget) do(ctx context.Context, verb string, action func(process.Service, context.Context) error) error {
	if t.Host != "" {
		h, err := host.Find(t.Host)
		if err != nil {
			return err
		}
		if h.Stock {
			return errors.New("systemd runs a stock host's services: use lab host exec " + h.Name + " systemctl")
		}
		return h.Run(ctx, layout.Lab, verb, t.Service)
	}
	service, err := process.Find(t.Service)
	if err != nil {
		return err
	}
	return action(service, ctx)
}

type (
	stopCommand   struct{ serviceTarget }
	killCommand   struct{ serviceTarget }
	startCommand  struct{ serviceTarget }
	pauseCommand  struct{ serviceTarget }
	resumeCommand struct{ serviceTarget }
)

func (c *stopCommand) Run(ctx context.Context) error { return c.do(ctx, "stop", process.Service.Stop) }
func (c *killCommand) Run(ctx context.Context) error { return c.do(ctx, "kill", process.Service.Kill) }
func (c *startCommand) Run(ctx context.Context) error {
	if c.Service == s3.Name && c.Host == "" {
		return s3.Start(ctx)
	}
	return c.do(ctx, "start", process.Service.Start)
}

func (c *pauseCommand) Run(ctx context.Context) error {
	return c.do(ctx, "pause", process.Service.Pause)
}

func (c *resumeCommand) Run(ctx context.Context) error {
	return c.do(ctx, "resume", process.Service.Resume)
}
