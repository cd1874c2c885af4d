package host

import (
	"context"
	"path/filepath"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// DaemonService is the name of libvirtd among a host's services.
const DaemonService = "libvirtd"

// uplink is the host's end of its cable.
const uplink = "eth0"

// Boot configures the host's network and starts its daemons. It runs on the host.
func (h *Host) Boot(ctx context.Context) error {
	for _, step := range []struct {
		wanted bool
		do     func(context.Context) error
	}{
		{!h.IsDefault(), h.raiseUplink},
		{h.Bridge, h.startBridge},
		{h.LAN, h.joinLAN},
		{h.Shared, h.mountShared},
		{h.Ceph, h.startCeph},
		{h.Stock, h.bootStock},
		{!h.Stock, h.startLibvirt},
	} {
		if !step.wanted {
			continue
		}
		if err := step.do(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) raiseUplink(ctx context.Context) error {
	return process.RunAll(ctx,
		[]string{"ip", "address", "add", h.Address() + "/30", "dev", uplink},
		[]string{"ip", "link", "set", uplink, "up"},
	)
}

func (h *Host) startLibvirt(ctx context.Context) error {
	logger := h.service("virtlogd", "virtlogd")
	logger.Ready = []string{"test", "-S", filepath.Join(filepath.Dir(h.Socket()), "virtlogd-sock")}
	if err := logger.Start(ctx); err != nil {
		return err
	}
	daemon := h.service(DaemonService, "libvirtd")
	if h.TCP || h.TLS {
		daemon.Argv = append(daemon.Argv, "--listen")
	}
	// Capabilities make the daemon probe its emulators now, instead of during somebody's first call.
	daemon.Ready = []string{"virsh", "--connect", h.URI(), "capabilities"}
	return daemon.Start(ctx)
}

func (h *Host) service(name string, argv ...string) process.Service {
	s := process.Service{Name: name, Argv: argv, Log: h.LogPath(name)}
	if h.Session {
		s.UID = SessionUID
		s.Env = []string{"HOME=" + sessionHome, "XDG_RUNTIME_DIR=" + sessionRuntime}
	}
	return s
}

func (h *Host) startBridge(ctx context.Context) error {
	if err := addBridge(ctx, BridgeName, "02:00:00:00:00:01", BridgeGateway+"/24"); err != nil {
		return err
	}
	server := dhcpServer("bridge-dhcp", BridgeName, "10.201.0.100,10.201.0.250", h.BridgeLeaseFile())
	server.Log = h.LogPath(server.Name)
	return server.Start(ctx)
}

func addBridge(ctx context.Context, name, mac, address string) error {
	return process.RunAll(ctx,
		[]string{"ip", "link", "add", name, "address", mac, "type", "bridge"},
		[]string{"ip", "address", "add", address, "dev", name},
		[]string{"ip", "link", "set", name, "up"},
	)
}

// dhcpServer hands out the addresses "FIRST,LAST" on a bridge.
func dhcpServer(name, bridge, addresses, leaseFile string) process.Service {
	pidFile := "/run/" + name + ".pid"
	return process.Service{
		Name: name,
		Argv: []string{
			"dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--log-facility=-", "--port=0", "--no-ping",
			"--bind-dynamic", "--interface=" + bridge, "--dhcp-range=" + addresses + ",1h",
			"--dhcp-leasefile=" + leaseFile, "--pid-file=" + pidFile,
		},
		Ready: []string{"test", "-s", pidFile},
	}
}
