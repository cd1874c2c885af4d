package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/releases"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// withFirstRelease calls measure with a new cluster in which the first release runs. Its provider takes the place of the checkout's meanwhile.
func (b *bench) withFirstRelease(ctx context.Context, measure func(*bench) error) (err error) {
	release, old := releases.All()[0], *b
	dir, err := os.MkdirTemp(layout.State, "release-")
	if err != nil {
		return err
	}
	old.cluster = controlplane.Cluster{Prefix: "release-", Dir: dir, BasePort: 7443}
	provider := product.Provider()
	provider.Argv, provider.Env = slices.Concat([]string{dir + "/provider"}, provider.Argv[1:], []string{"--poll=1m"}), []string{"KUBECONFIG=" + old.cluster.Kubeconfig()}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, b.restartProvider(ctx), old.cluster.Kill(ctx), os.RemoveAll(dir))
	}()
	if err := startRelease(ctx, old.cluster, release); err != nil {
		return err
	}
	if err := errors.Join(provider.Stop(ctx), provider.Start(ctx), old.cluster.StartControllers(ctx)); err != nil {
		return err
	}
	if old.kube, err = harness.Connect(old.cluster); err != nil {
		return err
	}
	return measure(&old)
}

// startRelease starts a cluster with a release's kinds, Compositions and function, and unpacks its provider into the cluster's folder.
func startRelease(ctx context.Context, c controlplane.Cluster, release releases.Release) error {
	function := release.Functions[0]
	if err := c.StartKubernetes(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.StartCrossplane(ctx), c.StartOtherFunction(ctx, function.Program()), c.RegisterFunction(ctx, function.Name)); err != nil {
		return err
	}
	for _, file := range []string{"provider-libvirt-amd64.xpkg", "configuration-libvirt.xpkg"} {
		objects, err := unpack(ctx, filepath.Join(release.Packages(), file), c.Dir)
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, objects, "--filename=-"); err != nil {
			return err
		}
	}
	return product.AwaitConfiguration(ctx, c)
}

// unpack puts a package's files into a folder, and gives its objects without the one that describes the package.
func unpack(ctx context.Context, file, dir string) (objects string, err error) {
	image, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return "", err
	}
	tar := process.Command(ctx, "tar", "--extract", "--directory", dir)
	tar.Stdin = mutate.Extract(image)
	if _, err := process.Output(tar); err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(dir, "package.yaml"))
	isDescription := func(object string) bool { return strings.Contains(object, "apiVersion: meta.pkg.crossplane.io/") }
	return strings.Join(slices.DeleteFunc(strings.Split(string(text), "\n---\n"), isDescription), "\n---\n"), err
}
