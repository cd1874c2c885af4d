package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// reporterFD is the pipe that Start passes to the first process.
const reporterFD = 3

// Init is the life of a sandbox's first process. It gives the sandbox a /proc, /sys, /run and /etc
// of its own with labDir at layout.Root, calls furnish, and then reaps orphans until ctx ends.
func Init(ctx context.Context, labDir, hostname string, furnish func() error) error {
	if os.Getpid() != 1 {
		return errors.New("only the lab itself may run this command")
	}
	unix.CloseOnExec(reporterFD)
	unix.Umask(0o022)
	if err := isolate(ctx, labDir, hostname); err != nil {
		return err
	}
	if err := furnish(); err != nil {
		return err
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	reporter := os.NewFile(reporterFD, "reporter")
	if _, err := reporter.WriteString(readyWord); err != nil {
		return err
	}
	if err := reporter.Close(); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-exits:
			reap()
		}
	}
}

func reap() {
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}

func isolate(ctx context.Context, labDir, hostname string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	for _, fs := range []struct{ kind, target string }{{"proc", "/proc"}, {"sysfs", "/sys"}} {
		if err := unix.Mount(fs.kind, fs.target, fs.kind, 0, ""); err != nil {
			return fmt.Errorf("mount %s: %w", fs.target, err)
		}
	}
	if err := replaceRun(labDir); err != nil {
		return err
	}
	if err := replaceEtc(ctx, hostname); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(hostname)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	return process.Run(ctx, "ip", "link", "set", "lo", "up")
}

// replaceRun hides the machine's sockets behind an empty /run. It holds the folders that must stay
// visible open meanwhile, because they may be under /run themselves, as removable disks are.
func replaceRun(labDir string) error {
	sources := map[string]string{layout.Root: labDir}
	checkout, err := filepath.EvalSymlinks(layout.Dir(labDir).Path(layout.Checkout))
	if err != nil {
		return err
	}
	if strings.HasPrefix(checkout, "/run/") {
		sources[checkout] = checkout
	}
	for target, source := range sources {
		held, err := os.Open(source)
		if err != nil {
			return err
		}
		defer held.Close()
		sources[target] = fmt.Sprintf("/proc/self/fd/%d", held.Fd())
	}
	if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=0755"); err != nil {
		return fmt.Errorf("mount /run: %w", err)
	}
	for target, source := range sources {
		if err := Bind(source, target); err != nil {
			return err
		}
	}
	return os.Mkdir("/run/lock", 0o755)
}

// replaceEtc lets the sandbox have users and settings that the machine never sees.
func replaceEtc(ctx context.Context, hostname string) error {
	// libvirt's folder is left out: each host gets its own, and the lab's changes while a new host would copy it.
	if err := process.RunAll(ctx,
		[]string{"mkdir", "/run/etc"},
		[]string{"find", "/etc/", "-mindepth", "1", "-maxdepth", "1", "!", "-name", "libvirt", "-exec", "cp", "--archive", "--target-directory=/run/etc", "{}", "+"},
	); err != nil {
		return err
	}
	if err := Bind("/run/etc", "/etc"); err != nil {
		return err
	}
	return WriteFiles(map[string]string{
		"/etc/hostname":    hostname + "\n",
		"/etc/hosts":       "127.0.0.1 localhost\n::1 ip6-localhost\n127.0.1.1 " + hostname + "\n",
		"/etc/resolv.conf": "nameserver 127.0.0.1\n",
	})
}

// Bind shows the folder source at target, making either if it is missing.
func Bind(source, target string) error {
	if err := errors.Join(os.MkdirAll(source, 0o755), os.MkdirAll(target, 0o755)); err != nil {
		return err
	}
	return BindFile(source, target)
}

// BindFile shows source in the place of target. Both must exist.
func BindFile(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mount %s at %s: %w", source, target, err)
	}
	return nil
}

// WriteFiles writes files by path, with their folders. It replaces a link instead of following it.
func WriteFiles(files map[string]string) error {
	for path, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path)); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
