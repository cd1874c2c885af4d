package host

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// What a host with Options.LAN has: a bridge on one switch with the lab and every other such host.
const (
	LANBridge = "lan0"
	// LANGateway is the lab on that switch. It serves DHCP from 10.100.200.0/24.
	LANGateway = "10.100.0.1"
	LANSubnet  = "10.100.0.0/16"
)

// lanPort is the host's end of its cable to the switch.
const lanPort = "eth1"

// LANAddress is the host's address on the switch. It is empty for a host that is not on it.
func (h *Host) LANAddress() string {
	if !h.LAN {
		return ""
	}
	return fmt.Sprintf("10.100.1.%d", h.Index)
}

func (h *Host) lanCable() string { return "lancable" + strconv.Itoa(h.Index) }

// plugIntoLAN lays a cable from the switch to the sandbox of the process pid. It runs in the lab.
func (h *Host) plugIntoLAN(ctx context.Context, pid int) error {
	if err := startSwitch(ctx); err != nil {
		return err
	}
	return process.RunAll(ctx,
		[]string{"ip", "link", "add", h.lanCable(), "type", "veth", "peer", "name", lanPort, "netns", strconv.Itoa(pid)},
		[]string{"ip", "link", "set", h.lanCable(), "master", LANBridge, "up"},
	)
}

// startSwitch makes the lab's bridge and its DHCP server, unless an earlier host has.
func startSwitch(ctx context.Context) error {
	lock, err := lockHosts()
	if err != nil {
		return err
	}
	defer lock.Close()
	if link, _ := net.InterfaceByName(LANBridge); link != nil {
		return nil
	}
	if err := addBridge(ctx, LANBridge, lanMAC(0), LANGateway+"/16"); err != nil {
		return err
	}
	return dhcpServer("lan-dhcp", LANBridge, "10.100.200.1,10.100.200.254", layout.State+"/lan.leases").Start(ctx)
}

// joinLAN makes the host's own bridge. It runs on the host.
func (h *Host) joinLAN(ctx context.Context) error {
	if err := addBridge(ctx, LANBridge, lanMAC(h.Index), h.LANAddress()+"/16"); err != nil {
		return err
	}
	return process.Run(ctx, "ip", "link", "set", lanPort, "master", LANBridge, "up")
}

// lanMAC ties a MAC to each address, so that ARP caches stay right when a host reboots or a new one takes its index.
func lanMAC(index int) string { return fmt.Sprintf("02:00:00:00:01:%02x", index) }
