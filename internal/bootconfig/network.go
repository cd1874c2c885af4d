package bootconfig

import (
	"fmt"
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Link is one interface of a guest. One without addresses asks DHCP for an IPv4 address.
type Link struct {
	MAC string
	// Addresses have the prefix lengths of their subnets.
	Addresses             []netip.Prefix
	Gateways, Nameservers []netip.Addr
	SearchDomains         []string
}

// These types are version 1 of cloud-init's network config. Version 2 is handed to netplan as it is, and else converted,
// so what it does depends on the image and its age.
type (
	networkConfig struct {
		Version int          `yaml:"version"`
		Config  []linkConfig `yaml:"config"`
	}
	linkConfig struct {
		Type    string         `yaml:"type"`
		Name    string         `yaml:"name"`
		MAC     *yaml.Node     `yaml:"mac_address"`
		Subnets []subnetConfig `yaml:"subnets"`
	}
	subnetConfig struct {
		Type          string       `yaml:"type"`
		Address       *yaml.Node   `yaml:"address,omitempty"`
		Gateway       *yaml.Node   `yaml:"gateway,omitempty"`
		Nameservers   []*yaml.Node `yaml:"dns_nameservers,omitempty"`
		SearchDomains []*yaml.Node `yaml:"dns_search,omitempty"`
	}
)

// NetworkConfig writes cloud-init's network config. Only the first link with a gateway of a family gets that default route.
// cloud-init names the links eth0, eth1 and so on, in this order.
func NetworkConfig(links []Link) ([]byte, error) {
	config := networkConfig{Version: 1}
	routed := map[bool]bool{}
	for i, link := range links {
		out := linkConfig{Type: "physical", Name: fmt.Sprintf("eth%d", i), MAC: quoted(link.MAC)}
		for _, address := range link.Addresses {
			v4 := address.Addr().Is4()
			subnet := subnetConfig{Type: "static6", Address: quoted(address.String())}
			if v4 {
				subnet.Type = "static"
			}
			if g := slices.IndexFunc(link.Gateways, func(ip netip.Addr) bool { return ip.Is4() == v4 }); g >= 0 && !routed[v4] {
				subnet.Gateway, routed[v4] = quoted(link.Gateways[g].String()), true
			}
			out.Subnets = append(out.Subnets, subnet)
		}
		if len(out.Subnets) == 0 {
			out.Subnets, routed[true] = []subnetConfig{{Type: "dhcp4"}}, routed[true] || i == 0
		}
		for _, server := range link.Nameservers {
			out.Subnets[0].Nameservers = append(out.Subnets[0].Nameservers, quoted(server.String()))
		}
		for _, domain := range link.SearchDomains {
			out.Subnets[0].SearchDomains = append(out.Subnets[0].SearchDomains, quoted(domain))
		}
		config.Config = append(config.Config, out)
	}
	return yaml.Marshal(config)
}
