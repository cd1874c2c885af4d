package nic

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
)

// channelState is the state of the guest agent's channel, spelt as the reason of AgentConnected.
type channelState xpv2.ConditionReason

const (
	channelConnected    channelState = "Connected"
	channelDisconnected channelState = "Disconnected"
	channelMissing      channelState = "NoChannel"
	channelOff          channelState = "NotRunning"
	channelMute         channelState = "NotAnswering"
)

func agentChannel(live *libvirtxml.Domain) channelState {
	if live == nil {
		return channelOff
	}
	if live.Devices == nil {
		return channelMissing
	}
	for _, channel := range live.Devices.Channels {
		if channel.Target == nil || channel.Target.VirtIO == nil || channel.Target.VirtIO.Name != "org.qemu.guest_agent.0" {
			continue
		}
		if channel.Target.VirtIO.State == "connected" {
			return channelConnected
		}
		return channelDisconnected
	}
	return channelMissing
}

// agentState also says why an agent that is connected does not answer.
func (d *discovery) agentState() (state channelState, failure string) {
	if failure = d.guest.AgentFailure(); d.channel == channelConnected && failure != "" {
		return channelMute, failure
	}
	return d.channel, ""
}

func (d *discovery) agentCondition() xpv2.Condition {
	state, failure := d.agentState()
	condition := xpv2.Condition{Type: v1alpha1.TypeAgentConnected, Status: corev1.ConditionFalse, Reason: xpv2.ConditionReason(state)}
	switch state {
	case channelConnected:
		condition.Status = corev1.ConditionTrue
	case channelMute:
		condition.Message = "the guest agent does not answer, so the addresses stay as last known: " + failure
	case channelDisconnected:
		condition.Message = "qemu-guest-agent is not running in the guest"
	case channelMissing:
		condition.Message = "the running domain has no guest agent channel; set guestAgent.enabled to true and restart it"
	case channelOff:
	}
	return condition
}

// remedy says why an interface has no address yet, and what the user can do.
func (d *discovery) remedy(f finding) string {
	const otherwise = "declare the address in addresses, or set waitFor: None"
	has := strings.Join(address.Strings(f.Addresses), ", ")
	state, _ := d.agentState()
	switch {
	case !f.plugged:
		return "the running guest does not have this interface yet; if RestartRequired lists it, restart the domain"
	case f.view != nil && f.view.Live == nil:
		return fmt.Sprintf("network %q is not running; start it", f.view.Object.Name)
	case f.noReservation() != "":
		return f.noReservation()
	case !f.leased() && slices.ContainsFunc(f.declared(), f.hasAnother):
		return fmt.Sprintf("the guest agent reports %s instead; set the declared address in the guest, or correct addresses", has)
	case f.leased() && slices.ContainsFunc(f.declared(), f.hasAnother):
		return fmt.Sprintf("the guest has %s; it moves when it renews its lease, or when restartToken restarts it", has)
	case f.leased():
		return fmt.Sprintf("network %q has given the guest no such lease since it started; check that it boots and runs a DHCP client there, or install qemu-guest-agent to report a static address", f.view.Object.Name)
	case state == channelConnected:
		return "the guest agent reports none on that MAC; check the guest's network settings, " + otherwise
	case state == channelMute:
		return "libvirt serves no DHCP there, and the guest agent does not answer; check that the guest is not frozen, " + otherwise
	case state == channelMissing:
		return "libvirt serves no DHCP there, and the domain has no guest agent channel; set guestAgent.enabled to true and install qemu-guest-agent, " + otherwise
	default:
		return "libvirt serves no DHCP there, so only the guest can tell; install and start qemu-guest-agent in it, " + otherwise
	}
}

// hasAnother says whether the guest has some other address of a declared one's family, and not that one.
func (f finding) hasAnother(declared netip.Addr) bool {
	have := address.IPs(f.Addresses)
	return !slices.Contains(have, declared) && slices.ContainsFunc(have, func(ip netip.Addr) bool { return ip.Is4() == declared.Is4() })
}
