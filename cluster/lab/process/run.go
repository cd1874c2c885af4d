package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Output runs a command and returns what it printed. Its error holds the command and its stderr.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// Run runs a command whose output matters only if it fails.
func Run(ctx context.Context, argv ...string) error {
	_, err := Output(Command(ctx, argv...))
	return err
}

// RunAll runs commands in order until one fails.
func RunAll(ctx context.Context, commands ...[]string) error {
	for _, argv := range commands {
		if err := Run(ctx, argv...); err != nil {
			return err
		}
	}
	return nil
}

// Command prepares a command that is interrupted when ctx ends, and killed if it ignores that.
func Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Show runs a command on this process's own input and output.
func Show(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// AsRoot puts sudo before a command unless this process is root.
func AsRoot(argv ...string) []string {
	if os.Geteuid() == 0 {
		return argv
	}
	return append([]string{"sudo", "--preserve-env", "env", "PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"}, argv...)
}

type fatalError struct{ error }

// Fatal marks an error after which Await must not try again.
func Fatal(err error) error { return fatalError{err} }

// patience is generous because the lab often shares two cores with emulated guests.
const patience = 3 * time.Minute

// Await repeats check until it passes. When time runs out it returns check's last error.
func Await(ctx context.Context, check func(context.Context) error) error {
	return AwaitFor(ctx, patience, check)
}

// AwaitFor is Await for what takes longer.
func AwaitFor(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check(ctx)
		if err == nil || errors.As(err, &fatalError{}) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}
