package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// passedOn is the rest of the command line, from its first word that is no flag, or from after "--".
type passedOn struct {
	Argv []string `arg:"" help:"What to run." passthrough:"partial"`
}

// AfterApply is called by the command-line parser, which leaves the separator in.
func (p *passedOn) AfterApply() error {
	if len(p.Argv) > 1 && p.Argv[0] == "--" {
		p.Argv = p.Argv[1:]
	}
	return nil
}

var realHostCommand = regexp.MustCompile(`\blab host create .*--(debian|stock)\b`)

type execCommand struct{ passedOn }

func (c *execCommand) Run(ctx context.Context, dir layout.Dir) error {
	if layout.Inside() {
		return become(c.Argv)
	}
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	enter, err := labSandbox(dir).Enter(here)
	if errors.Is(err, sandbox.ErrNotRunning) {
		return errors.New("the lab is not running; start it with make lab-up")
	}
	if err != nil {
		return err
	}
	// The lab has no route out, so what such a host is made of must be fetched from here.
	if realHostCommand.MatchString(strings.Join(c.Argv, " ")) {
		if err := prepare(ctx, dir, "hosts"); err != nil {
			return err
		}
	}
	enter = append(enter, layout.Env(os.Getenv("PATH"))...)
	return become(process.AsRoot(append(enter, c.Argv...)...))
}

// become replaces this process, so that input, signals and the exit status are the command's own.
func become(argv []string) error {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, argv, os.Environ())
}

func inLab(ctx context.Context, dir layout.Dir, argv ...string) *exec.Cmd {
	return process.Command(ctx, append([]string{dir.Path(layout.Lab), "exec"}, argv...)...)
}
