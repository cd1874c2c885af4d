package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/pki"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/sandbox"
)

const maxHosts = 250

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

var errDefaultHost = errors.New("the default host lives as long as the lab; use one from: lab host create NAME")

// Create adds a host to the lab and returns when its daemon answers.
func Create(ctx context.Context, name string, options Options) (*Host, error) {
	h, err := Register(name, options)
	if err != nil {
		return nil, err
	}
	if err := h.PowerOn(ctx, true); err != nil {
		return nil, errors.Join(err, h.Delete(context.WithoutCancel(ctx)))
	}
	return h, nil
}

// Register gives a new host its identity and its cable, and starts nothing.
func Register(name string, options Options) (*Host, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a host: use up to 40 lower-case letters, digits and hyphens", name)
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	lock, err := lockHosts()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	others, err := List()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(others, func(other *Host) bool { return other.Name == name }) {
		return nil, fmt.Errorf("host %s exists already", name)
	}
	h := &Host{Options: options, Name: name, UUID: uuid.NewString()}
	if h.Stock && !slices.ContainsFunc(others, func(other *Host) bool { return other.UUID == templateUUID }) {
		h.UUID = templateUUID
	}
	for slices.ContainsFunc(others, func(other *Host) bool { return other.Index == h.Index }) {
		h.Index++
	}
	if h.Index > maxHosts {
		return nil, fmt.Errorf("the lab has room for %d hosts; delete one first", maxHosts)
	}
	if err := pki.SaveNew(h.path("pki"), h.Address(), "server", "client"); err != nil {
		return nil, err
	}
	return h, errors.Join(os.MkdirAll(filepath.Dir(h.LogPath("init")), 0o755), h.save())
}

func lockHosts() (*os.File, error) { return process.Lock(filepath.Join(layout.State, "hosts.lock")) }

// PowerOn boots a host that is off. Without autostart, libvirt leaves all pools, networks and guests down.
func (h *Host) PowerOn(ctx context.Context, autostart bool) error {
	if h.IsDefault() {
		return errDefaultHost
	}
	if _, err := h.sandbox().PID(); err == nil {
		return fmt.Errorf("host %s is on already", h.Name)
	}
	if err := os.RemoveAll(h.path("run")); err != nil {
		return err
	}
	if !autostart {
		if err := h.suppressAutostart(); err != nil {
			return err
		}
	}
	if err := h.sandbox().Start(h.LogPath("init"), layout.Lab, "host", "init", h.Name); err != nil {
		return err
	}
	pid, err := h.sandbox().PID()
	if err != nil {
		return err
	}
	err = process.RunAll(ctx,
		[]string{"ip", "link", "add", h.cable(), "type", "veth", "peer", "name", uplink, "netns", strconv.Itoa(pid)},
		[]string{"ip", "address", "add", h.LabAddress() + "/30", "dev", h.cable()},
		[]string{"ip", "link", "set", h.cable(), "up"},
	)
	if err != nil {
		return err
	}
	if h.LAN {
		if err := h.plugIntoLAN(ctx, pid); err != nil {
			return err
		}
	}
	boot, err := h.inSandbox(layout.Lab, "host", "boot", h.Name)
	if err != nil {
		return err
	}
	return process.Run(ctx, boot...)
}

// suppressAutostart leaves the marks by which libvirt knows that it has started things since the last boot.
func (h *Host) suppressAutostart() error {
	marks := map[string]string{}
	for _, driver := range []string{"qemu", "qemu/run", "network", "storage", "storage/run"} {
		marks[h.path("run/"+driver+"/autostarted")] = ""
	}
	return sandbox.WriteFiles(marks)
}

func (h *Host) cable() string { return "cable" + strconv.Itoa(h.Index) }

// Run runs a command on the host.
func (h *Host) Run(ctx context.Context, argv ...string) error {
	argv, err := h.Argv(argv...)
	if err != nil {
		return err
	}
	return process.Run(ctx, argv...)
}

// PowerOff ends the daemon, the guests and the networks at once. Definitions and disks stay.
func (h *Host) PowerOff(ctx context.Context) error {
	if h.IsDefault() {
		return errDefaultHost
	}
	if err := h.sandbox().Destroy(ctx); err != nil {
		return err
	}
	return errors.Join(unplug(ctx, h.cable()), unplug(ctx, h.lanCable()))
}

// unplug removes a cable. The kernel would do so too, but only later, and the next boot needs its name.
func unplug(ctx context.Context, cable string) error {
	return process.Await(ctx, func(ctx context.Context) error {
		if link, _ := net.InterfaceByName(cable); link == nil {
			return nil
		}
		return process.Run(ctx, "ip", "link", "delete", cable)
	})
}

// Reboot cuts the host's power and boots it again.
func (h *Host) Reboot(ctx context.Context, autostart bool) error {
	if h.Stock && !autostart {
		return errors.New("a stock host always boots with autostart")
	}
	if err := h.PowerOff(ctx); err != nil {
		return err
	}
	return h.PowerOn(ctx, autostart)
}

// Delete removes the host with all that is on it. Its logs stay.
func (h *Host) Delete(ctx context.Context) error {
	if err := h.PowerOff(ctx); err != nil {
		return err
	}
	lock, err := lockHosts()
	if err != nil {
		return err
	}
	defer lock.Close()
	return os.RemoveAll(h.path(""))
}
