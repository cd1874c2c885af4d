package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

type testCommand struct {
	passedOn

	Race bool `default:"true" help:"Build the provider with the race detector."`
}

// Run compiles the tests outside the lab, where modules can be fetched, and runs only their binaries inside.
func (c *testCommand) Run(ctx context.Context, dir layout.Dir) error {
	if err := prepare(ctx, dir, "tests"); err != nil {
		return err
	}
	return (&upCommand{Race: c.Race}).with(ctx, dir, func() error {
		// Packages take turns, because some stop the provider.
		cmd := process.Command(ctx, append([]string{
			"go", "test", "-tags=e2e", "-vet=off", "-count=1", "-p=1", "-parallel=4", "-timeout=20m", "-exec='" + dir.Path(layout.Lab) + "' exec",
		}, c.Argv...)...)
		cmd.Dir = dir.Checkout()
		return errors.Join(process.Show(cmd), checkLogs(dir.Path(layout.Log)))
	})
}

// crashReport finds the first lines of what the race detector, the runtime and controller-runtime's recovery print.
var crashReport = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: |.*Observed a panic).*(\n.*){0,40}`)

// productLog matches the log of each provider and function, including those that tests start.
var productLog = regexp.MustCompile(`(provider|function).*\.log$`)

// checkLogs fails if any provider or function that ran in the lab had a data race or a panic.
func checkLogs(logs string) error {
	entries, err := os.ReadDir(logs)
	for _, entry := range entries {
		if !productLog.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(logs, entry.Name())
		text, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr)
		if report := crashReport.Find(text); report != nil {
			err = errors.Join(err, fmt.Errorf("%s reports a data race or a panic:\n%s", path, report))
		}
	}
	return err
}
