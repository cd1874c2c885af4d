// Command xpkg builds and publishes the provider, function and configuration packages, without Docker.
// Run it from the root of the repository.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/alecthomas/kong"
)

type cli struct {
	Build   buildCommand   `cmd:"" help:"Write the packages as .xpkg files."`
	Push    pushCommand    `cmd:"" help:"Push .xpkg files to the registry they were built for, with the credentials in ~/.docker/config.json."`
	Publish publishCommand `cmd:"" help:"Build and push the packages."`
	Version versionCommand `cmd:"" help:"Print the version that git gives this checkout."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	command := kong.Parse(&cli{}, kong.BindTo(ctx, (*context.Context)(nil)))
	err := command.Run()
	stop()
	command.FatalIfErrorf(err)
}

type buildCommand struct {
	Release release `embed:""`
	Output  string  `default:"_output" help:"Folder for the files."`
}

func (c *buildCommand) Run(ctx context.Context) error {
	packages, err := c.Release.build(ctx)
	if err != nil {
		return err
	}
	files, err := save(c.Output, packages)
	for _, file := range files {
		fmt.Println(file)
	}
	return err
}

type pushCommand struct {
	Files []string `arg:"" type:"existingfile" help:"Files that build wrote."`
}

func (c *pushCommand) Run(ctx context.Context) error {
	packages, err := load(c.Files)
	if err != nil {
		return err
	}
	return push(ctx, packages)
}

type publishCommand struct {
	Release release `embed:""`
}

func (c *publishCommand) Run(ctx context.Context) error {
	packages, err := c.Release.build(ctx)
	if err != nil {
		return err
	}
	return push(ctx, packages)
}

type versionCommand struct{}

func (versionCommand) Run(ctx context.Context) error {
	version, err := gitVersion(ctx, ".")
	if err != nil {
		return err
	}
	fmt.Println(version)
	return nil
}
