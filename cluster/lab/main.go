// Command lab runs a disposable installation of libvirt, Kubernetes, Crossplane and the provider. See docs/lab.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
)

type commands struct {
	Up      upCommand      `cmd:"" help:"Install what is missing, and start a new lab with the current code."`
	Down    downCommand    `cmd:"" help:"Remove every process, mount and disk of the lab."`
	Exec    execCommand    `cmd:"" help:"Run a command in the lab."`
	Demo    demoCommand    `cmd:"" help:"Start a new lab, and turn a claim into a running machine."`
	Run     runCommand     `cmd:"" help:"Run a command in a new lab, and remove it."`
	Test    testCommand    `cmd:"" help:"Run go test with these packages and flags in a new lab, and remove it."`
	Prepare prepareCommand `cmd:"" help:"Install tools and build guests, without starting anything."`

	Stop   stopCommand   `cmd:"" help:"Ask a service to end."      group:"Inside the lab"`
	Kill   killCommand   `cmd:"" help:"End a service at once."     group:"Inside the lab"`
	Start  startCommand  `cmd:"" help:"Start a service again."     group:"Inside the lab"`
	Pause  pauseCommand  `cmd:"" help:"Freeze a service." group:"Inside the lab"`
	Resume resumeCommand `cmd:"" help:"Let a frozen service go on." group:"Inside the lab"`
	Host   hostCommands  `cmd:"" help:"Manage further libvirt hosts." group:"Inside the lab"`

	Launch    launchCommand    `cmd:"" hidden:""`
	Init      initCommand      `cmd:"" hidden:""`
	Boot      bootCommand      `cmd:"" hidden:""`
	Tour      tourCommand      `cmd:"" hidden:""`
	FleetTour fleetTourCommand `cmd:"" hidden:""`
}

func main() {
	err := run()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && err.Error() == exit.Error() {
		// The command has already printed its own error.
		os.Exit(max(exit.ExitCode(), 1))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	syscall.Umask(0o022)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir := layout.Dir(filepath.Dir(filepath.Dir(self)))
	if filepath.Base(string(dir)) != ".lab" && dir != layout.Root {
		return errors.New("this program must be .lab/bin/lab in a checkout; use make lab-up")
	}
	return kong.Parse(&commands{}, kong.Name("lab"), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(dir)).Run()
}
