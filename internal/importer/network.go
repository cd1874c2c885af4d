package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/render/networkxml"
)

// The values that the API accepts in DHCPBoot.
var (
	bootFile = regexp.MustCompile(`^[-a-zA-Z0-9_./:?=&%+~@]{1,127}$`)
	tftpRoot = regexp.MustCompile(`^/[-a-zA-Z0-9_./+~@]{1,999}$`)
)

// describeNetworks declares the mode where it needs no more than the bridge's name, and the subnets that have special DHCP settings.
func describeNetworks(host *Host) []entry[v1alpha1.NetworkParameters] {
	plainModes := []v1alpha1.NetworkMode{v1alpha1.NetworkNAT, v1alpha1.NetworkRouted, v1alpha1.NetworkOpen, v1alpha1.NetworkIsolated, v1alpha1.NetworkBridge}
	var entries []entry[v1alpha1.NetworkParameters]
	for _, network := range host.Networks {
		parameters := v1alpha1.NetworkParameters{Autostart: &network.Autostart, Subnets: describeSubnets(network.Defined)}
		if mode, bridge := network.Defined.Mode(), network.Defined.Bridge(); slices.Contains(plainModes, mode) && linkName.MatchString(bridge) {
			parameters.Mode, parameters.Bridge = mode, v1alpha1.LinkName(bridge)
		}
		entries = append(entries, entry[v1alpha1.NetworkParameters]{network.Object, network.Name, parameters, network.adoptingWould()})
	}
	return entries
}

// describeSubnets declares the subnets that have network boot or answer only reserved machines.
// It declares none if the provider would refuse or change them.
func describeSubnets(defined *networkxml.Definition) []v1alpha1.Subnet {
	var subnets []v1alpha1.Subnet
	for _, subnet := range defined.Subnets {
		dhcp := v1alpha1.SubnetDHCP{Boot: describeBoot(subnet.Boot)}
		if subnet.ReservedOnly {
			dhcp.ReservedOnly = new(true)
		}
		hasRoom := subnet.Prefix.Bits() > 0 && subnet.Prefix.Bits() <= subnet.Gateway.BitLen()-2
		if subnet.DHCP && hasRoom && (dhcp.Boot != nil || subnet.ReservedOnly) {
			subnets = append(subnets, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(subnet.Prefix.String()), DHCP: &dhcp})
		}
	}
	declared, err := networkxml.Render(defined.Name(), defined.UUID(), v1alpha1.NetworkParameters{Subnets: subnets}, defined.Inherit())
	if err != nil {
		return nil
	}
	network := networkxml.Network{Stored: defined}
	if plan, err := declared.Plan(network, nil); err != nil || len(plan.Pending(network)) > 0 {
		return nil
	}
	return subnets
}

// describeBoot leaves out the values that the API would refuse. They stay on the host as they are.
func describeBoot(boot v1alpha1.DHCPBoot) *v1alpha1.DHCPBoot {
	if !bootFile.MatchString(boot.File) || strings.HasPrefix(boot.File, "tag:") || strings.HasPrefix(boot.File, "net:") {
		boot.File, boot.Server = "", ""
	}
	if !tftpRoot.MatchString(boot.TFTPRoot) {
		boot.TFTPRoot = ""
	}
	if boot == (v1alpha1.DHCPBoot{}) {
		return nil
	}
	return &boot
}

func (n Network) adoptingWould() string {
	if n.Live != nil && len(networkxml.Differences(n.Defined, n.Live)) > 0 {
		return "restart it once no guest is attached, as its definition has changed since it started"
	}
	return n.startIfInactive()
}
