// Package releases lists the project's earlier releases, and builds their packages from the repository's history.
package releases

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/tools"
)

// Release is a version that users may have installed.
type Release struct {
	// Version is what "go run ./cluster/xpkg version" prints at Commit.
	Version string
	Commit  string
	// Functions are the other projects' functions that its configuration depends on.
	Functions []Function
}

// Function is another project's composition function. The lab cannot download its package, so it builds the program.
type Function struct {
	// Name is what Crossplane calls it when it installs it as a dependency.
	Name string
	// Package is a reference that satisfies the release's dependency. Its repository has the program's name.
	Package string
	Tool    tools.GoTool
}

// Program is the name of the function's program in the lab.
func (f Function) Program() string {
	name, _, _ := strings.Cut(path.Base(f.Package), ":")
	return name
}

// All are the releases that the upgrade test starts from. Add a row for each new one.
func All() []Release {
	templating := Function{
		Name:    "crossplane-contrib-function-go-templating",
		Package: "xpkg.crossplane.io/crossplane-contrib/function-go-templating:v0.13.3",
		Tool:    tools.Function(),
	}
	return []Release{
		{Version: "v0.0.0-dev.82.ge87d027ee0df", Commit: "e87d027ee0dfe49e84a9da6b7ad504fdbccd43b3", Functions: []Function{templating}},
	}
}

// Packages is the folder in the lab that has the release's .xpkg files after Prepare.
func (r Release) Packages() string { return layout.Releases + "/" + r.Version }

// Prepare builds the packages and functions of all releases, unless they are cached, and links them into the lab.
func Prepare(ctx context.Context, dir layout.Dir, cache tools.Cache) error {
	if err := os.MkdirAll(dir.Path(layout.Releases), 0o755); err != nil {
		return err
	}
	for _, r := range All() {
		entry := tools.EntryFor("release-"+r.Version, r.Commit, layout.RegistryPath)
		built, err := cache.Ensure(entry, func(output string) error { return r.build(ctx, dir.Checkout(), output) })
		if err != nil {
			return err
		}
		for _, function := range r.Functions {
			if _, err := function.Tool.Install(ctx, cache, dir.Checkout(), dir.Path(layout.Bin)); err != nil {
				return err
			}
		}
		if err := tools.Link(built, dir.Path(r.Packages())); err != nil {
			return err
		}
	}
	return nil
}

// build writes the release's packages to output, with the release's own package builder.
func (r Release) build(ctx context.Context, checkout, output string) error {
	source, err := os.MkdirTemp("", "release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)

	archive := filepath.Join(source, "source.tar")
	if err := process.Run(ctx, "git", "-C", checkout, "archive", "--output", archive, r.Commit); err != nil {
		return fmt.Errorf("cannot read commit %.7s from the repository's history; in a shallow clone, run git fetch --unshallow: %w", r.Commit, err)
	}
	if err := process.Run(ctx, "tar", "--extract", "--file", archive, "--directory", source); err != nil {
		return err
	}
	cmd := process.Command(ctx, "go", "run", "./cluster/xpkg", "build",
		"--arch=amd64", "--registry="+layout.RegistryPath, "--version="+r.Version, "--output="+output)
	cmd.Dir = source
	_, err = process.Output(cmd)
	return err
}
