package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

// The command that starts a lab holds launcherLock. When that command ends, the lock is released and
// the lab ends too, unless keepMark exists. So even SIGKILL leaves no half-started lab behind.
const (
	launcherLock = layout.Root + "/launcher.lock"
	keepMark     = layout.Root + "/keep"
)

func labSandbox(dir layout.Dir) sandbox.Sandbox {
	return sandbox.Sandbox{HandlePath: dir.Path(layout.Root + "/init.pid")}
}

type upCommand struct {
	Race bool `help:"Build the provider with the race detector."`
	Bare bool `help:"Start libvirt, Kubernetes, Crossplane and the function, but install no CRD, provider or Composition."`
}

func (c *upCommand) Run(ctx context.Context, dir layout.Dir) error {
	return c.with(ctx, dir, func() error {
		fmt.Println("Look around with .lab/exec kubectl get managed -A, or .lab/exec virsh list. Stop with make lab-down.")
		return keep(dir)
	})
}

type runCommand struct{ passedOn }

func (c *runCommand) Run(ctx context.Context, dir layout.Dir) error {
	return (&upCommand{}).with(ctx, dir, func() error { return process.Show(inLab(ctx, dir, c.Argv...)) })
}

func keep(dir layout.Dir) error { return os.WriteFile(dir.Path(keepMark), nil, 0o644) }

// with starts a new lab and calls use. Then it removes the lab, unless use called keep.
func (c *upCommand) with(ctx context.Context, dir layout.Dir, use func() error) (err error) {
	if layout.Inside() {
		return errors.New("a lab cannot be started from inside a lab")
	}
	lock, err := process.TryLock(dir.Path(launcherLock))
	if err != nil {
		return fmt.Errorf("another command is starting or using this checkout's lab: %w", err)
	}
	defer lock.Close()
	if err := prepare(ctx, dir, "lab"); err != nil {
		return err
	}
	if err := buildProgram(ctx, dir, "function", false); err != nil {
		return err
	}
	if !c.Bare {
		if err := buildProgram(ctx, dir, "provider", c.Race); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(dir.Path(keepMark)); err != nil {
		return err
	}
	defer func() {
		if _, unkept := os.Stat(dir.Path(keepMark)); unkept != nil {
			err = errors.Join(err, (&downCommand{}).Run(context.WithoutCancel(ctx), dir))
		}
	}()
	began := time.Now()
	if err := process.Show(process.Command(ctx, process.AsRoot(dir.Path(layout.Lab), "launch")...)); err != nil {
		return err
	}
	if err := process.Show(inLab(ctx, dir, "lab", "boot", fmt.Sprintf("--bare=%t", c.Bare))); err != nil {
		return err
	}
	fmt.Printf("The lab is ready after %.0f s. Its logs are in .lab/log.\n", time.Since(began).Seconds())
	return use()
}

// launchCommand replaces the lab's sandbox with an empty one. It runs as root.
type launchCommand struct{}

func (*launchCommand) Run(ctx context.Context, dir layout.Dir) error {
	if err := (&downCommand{}).Run(ctx, dir); err != nil {
		return err
	}
	logs := dir.Path(layout.Log)
	if err := errors.Join(os.RemoveAll(logs), os.Mkdir(logs, 0o755), os.Mkdir(dir.Path(layout.State), 0o755)); err != nil {
		return err
	}
	return labSandbox(dir).Start(filepath.Join(logs, "lab.log"), dir.Path(layout.Lab), "init")
}

type downCommand struct{}

func (*downCommand) Run(ctx context.Context, dir layout.Dir) error {
	if layout.Inside() {
		return errors.New("run make lab-down outside the lab")
	}
	if _, err := os.Stat(dir.Path(layout.State)); errors.Is(err, fs.ErrNotExist) && os.Geteuid() != 0 {
		return nil
	}
	if os.Geteuid() != 0 {
		return process.Show(process.Command(ctx, process.AsRoot(dir.Path(layout.Lab), "down")...))
	}
	if err := labSandbox(dir).Destroy(ctx); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir.Path(layout.State)), os.RemoveAll(labSandbox(dir).HandlePath), handBack(dir))
}

// handBack gives what root wrote to the checkout's owner, who can then read the logs and delete the folder.
func handBack(dir layout.Dir) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(string(dir), &owner); err != nil {
		return err
	}
	return filepath.WalkDir(string(dir), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(owner.Uid), int(owner.Gid)))
	})
}
