package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// initCommand is the lab's first process.
type initCommand struct{}

func (*initCommand) Run(ctx context.Context, dir layout.Dir) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	return sandbox.Init(ctx, string(dir), "lab", func() error {
		h, err := host.Register(host.DefaultName, host.Options{})
		if err != nil {
			return err
		}
		if err := h.Furnish(ctx); err != nil {
			return err
		}
		go func() {
			if abandoned() {
				log.Print("The command that started the lab has ended without keeping it.")
				end()
			}
		}()
		return serveWWW(ctx)
	})
}

// abandoned waits until the command that started the lab has ended, and reports whether it did so without keeping the lab.
func abandoned() bool {
	lock, err := process.Lock(launcherLock)
	if err != nil {
		return true
	}
	defer lock.Close()
	_, err = os.Stat(keepMark)
	return err != nil
}

func serveWWW(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", layout.WWWAddress)
	if err != nil {
		return fmt.Errorf("serve %s: %w", layout.WWW, err)
	}
	server := &http.Server{Handler: http.FileServer(http.Dir(layout.WWW)), ReadHeaderTimeout: time.Minute}
	go func() { log.Print(server.Serve(listener)) }()
	return nil
}

// bootCommand starts every service of an empty lab, each as soon as what it needs is there.
type bootCommand struct {
	Bare bool
}

func (c *bootCommand) Run(ctx context.Context) error {
	cluster := controlplane.Main()
	h, err := host.Find(host.DefaultName)
	if err != nil {
		return err
	}
	err = together(ctx, h.Boot, cluster.StartKubernetes)
	if err != nil {
		return err
	}
	err = together(ctx,
		func(ctx context.Context) error { return c.startProvider(ctx, cluster) },
		func(ctx context.Context) error { return c.startCrossplane(ctx, cluster) })
	if err != nil {
		return err
	}
	return cluster.StartControllers(ctx)
}

func (c *bootCommand) startProvider(ctx context.Context, cluster controlplane.Cluster) error {
	if c.Bare {
		return product.Provider().Define()
	}
	return product.InstallProvider(ctx, cluster)
}

func (c *bootCommand) startCrossplane(ctx context.Context, cluster controlplane.Cluster) error {
	if err := cluster.StartFunction(ctx); err != nil {
		return err
	}
	if err := cluster.StartCrossplane(ctx); err != nil {
		return err
	}
	if err := cluster.RegisterFunction(ctx, controlplane.FunctionName); err != nil || c.Bare {
		return err
	}
	return product.InstallConfiguration(ctx, cluster)
}

func together(ctx context.Context, steps ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, step := range steps {
		group.Go(func() error { return step(ctx) })
	}
	return group.Wait()
}
