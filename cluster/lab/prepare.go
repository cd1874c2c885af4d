package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/releases"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

const execScript = `#!/bin/sh
# Runs a command in the lab.
exec "$(dirname "$0")/bin/lab" exec "$@"
`

type prepareCommand struct {
	Parts []string `arg:"" enum:"lab,tests,releases,hosts,kubelet,linter,generators" help:"What to prepare: lab, tests, releases (for the upgrade test), hosts (Debian 13, Ceph and stock), kubelet, linter or generators."`
}

func (c *prepareCommand) Run(ctx context.Context, dir layout.Dir) error {
	return prepare(ctx, dir, c.Parts...)
}

// prepare works on the parts side by side, since some wait for the network and others for the compiler.
func prepare(ctx context.Context, dir layout.Dir, parts ...string) error {
	cache, err := tools.OpenCache()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir.Path(layout.WWW), 0o755); err != nil {
		return err
	}
	bin := dir.Path(layout.Bin)
	group, ctx := errgroup.WithContext(ctx)
	for _, part := range parts {
		switch part {
		case "lab", "tests":
			group.Go(func() error { return prepareHost(ctx, dir, cache, part == "tests") })
			group.Go(func() error { return prepareCrossplane(ctx, dir, cache) })
			group.Go(func() error {
				return errors.Join(tools.Kubernetes().Install(ctx, cache, bin), tools.Etcd().Install(ctx, cache, bin), tools.MinIO().Install(ctx, cache, bin))
			})
			if part == "tests" {
				group.Go(func() error { return tools.Prometheus().Install(ctx, cache, bin) })
			}
		case "releases":
			group.Go(func() error { return releases.Prepare(ctx, dir, cache) })
		case "hosts":
			group.Go(func() error { return prepareRealHosts(ctx, cache) })
		case "kubelet":
			group.Go(func() error { return prepareKubelet(ctx, dir, cache) })
		case "linter":
			group.Go(func() error { return tools.Linter().Install(ctx, cache, bin) })
		case "generators":
			group.Go(func() error {
				_, err := tools.Generators().Install(ctx, cache, dir.Checkout(), bin)
				return err
			})
		}
	}
	return group.Wait()
}

func checkMachine() error {
	if runtime.GOARCH != "amd64" {
		return fmt.Errorf("the lab needs an amd64 machine, and this one is %s", runtime.GOARCH)
	}
	if _, err := exec.LookPath("sudo"); err != nil && os.Geteuid() != 0 {
		return errors.New("the lab needs root for its namespaces: install sudo, or run as root")
	}
	if _, err := os.Stat("/dev/net/tun"); err != nil {
		return fmt.Errorf("guests need a tun device for their network; try modprobe tun: %w", err)
	}
	return nil
}

func prepareHost(ctx context.Context, dir layout.Dir, cache tools.Cache, forTests bool) error {
	if err := checkMachine(); err != nil {
		return err
	}
	packages, guests := tools.LabPackages(), []func(context.Context, tools.Cache) (string, error){guest.BuildSmall, guest.BuildGRUB}
	if forTests {
		packages, guests = append(packages, tools.TestPackages()...), append(guests, guest.BuildDebian)
	}
	if err := tools.InstallPackages(ctx, packages); err != nil {
		return err
	}
	for _, build := range guests {
		built, err := build(ctx, cache)
		if err != nil {
			return err
		}
		if err := guest.Publish(ctx, built, dir.Path(layout.WWW)); err != nil {
			return err
		}
	}
	return errors.Join(
		tools.Link(dir.Checkout(), dir.Path(layout.Checkout)),
		tools.Link(string(cache), dir.Path(layout.Cache)),
		os.WriteFile(filepath.Join(string(dir), "exec"), []byte(execScript), 0o755))
}

func prepareRealHosts(ctx context.Context, cache tools.Cache) error {
	if err := tools.InstallPackages(ctx, tools.HostPackages()); err != nil {
		return err
	}
	_, err := guest.BuildHost(ctx, cache)
	return err
}

func prepareKubelet(ctx context.Context, dir layout.Dir, cache tools.Cache) error {
	unpacked, err := tools.ContainerRuntime(ctx, cache)
	if err != nil {
		return err
	}
	return errors.Join(tools.Link(unpacked, dir.Path(layout.Runtime)), tools.Kubelet().Install(ctx, cache, dir.Path(layout.Bin)))
}

func prepareCrossplane(ctx context.Context, dir layout.Dir, cache tools.Cache) error {
	core, err := tools.Crossplane().Install(ctx, cache, dir.Checkout(), dir.Path(layout.Bin))
	if err != nil {
		return err
	}
	return tools.Link(filepath.Join(core, "crds"), dir.Path(layout.CrossplaneCRDs))
}

// buildProgram compiles one of the checkout's commands into the lab's bin folder.
func buildProgram(ctx context.Context, dir layout.Dir, name string, race bool) error {
	cmd := process.Command(ctx, "go", "build", fmt.Sprintf("-race=%t", race), "-o", dir.Path(layout.Bin+"/"+name), "./cmd/"+name)
	cmd.Dir = dir.Checkout()
	if race {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=1")
	}
	_, err := process.Output(cmd)
	return err
}
