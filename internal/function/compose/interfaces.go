package compose

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// interfaceName is the interface in the claim's network. That of an extra network has the network's name, and so a MAC of its own.
const interfaceName = "eth0"

// networks are the claim's network, and then its extra ones.
func (s Spec) networks() []Network {
	return append([]Network{{Name: s.Network, Address: s.Address}}, s.ExtraNetworks...)
}

func attachmentOf(nic v1alpha1.Interface) attachment {
	return attachment{Network: nic.Network, Bridge: nic.Bridge}
}

func (o Observed) interfaceNamed(name string) (nic v1alpha1.Interface, found bool) {
	if o.Domain != nil {
		for _, nic := range o.Domain.Spec.ForProvider.Interfaces {
			if nic.Name == name {
				return nic, true
			}
		}
	}
	return nic, false
}

func (c *catalogue) extraNetwork(location, name string) (attachment, *Condition) {
	network, problem := c.network(location, name)
	if problem != nil && problem.Reason == ReasonUnknownNetwork {
		problem = because(problem.Reason, "extraNetworks: %s", problem.Message)
	}
	return network, problem
}

// antiSpoof says whether an interface has it. Unlike all else about a network it follows the catalogue, also for a namespace that
// may no longer choose the network. It ends only when the interface's own entry says so, and not when that is lost, changed or mistyped.
func (c *catalogue) antiSpoof(location, name string, joined attachment, had bool) bool {
	networks := c.root.at("locations", location, "networks")
	for _, key := range sortedKeys(networks.values) {
		offer := networks.at(key)
		network, _ := offer.text("network")
		bridge, _ := offer.text("bridge")
		if joined != (attachment{Network: network, Bridge: v1alpha1.LinkName(bridge)}) {
			continue
		}
		on, isFlag := offer.flag("antiSpoof")
		mistyped := len(offer.keysBesides(networkKeys)) > 0 && !offer.has("antiSpoof")
		if key == name && !isFlag {
			c.warn("%s.antiSpoof is neither true nor false, and is ignored", offer.path)
		} else if key == name && !mistyped {
			return on
		}
		had = had || on
	}
	return had
}

// planInterfaces gives the Domain's interfaces, and notes in the placement the addresses that it keeps.
// An extra network is looked up once: after that the Domain's interface says where it leads.
func (m machine) planInterfaces(offers *catalogue) (interfaces []v1alpha1.Interface, problem *Condition) {
	p, kept := m.placement, map[string]v1alpha1.IPAddress{}
	for i, network := range m.spec.networks() {
		name, joined := network.Name, p.Network
		if i == 0 {
			name = interfaceName
		}
		had, exists := m.observed.interfaceNamed(name)
		switch {
		// A Domain that a correction has dropped has no placement, and may be of another location.
		case i > 0 && exists && m.observed.placementOf(KeyMachine) != nil:
			joined = attachmentOf(had)
		case i > 0:
			var refusal *Condition
			if joined, refusal = offers.extraNetwork(m.location(), name); refusal != nil {
				problem = combine(problem, refusal)
				continue
			}
		case p.NetworkName != network.Name:
			// While the claim's network cannot be joined the interface keeps its address, since a new one belongs to that network.
			if network = (Network{Name: p.NetworkName}); len(had.Addresses) > 0 {
				network.Address = had.Addresses[0]
			}
		}
		if attachmentOf(had) != joined {
			had = v1alpha1.Interface{}
		}

		nic := v1alpha1.Interface{Name: name, Network: joined.Network, Bridge: joined.Bridge, Firewall: m.spec.Firewall}
		if offers.antiSpoof(m.location(), network.Name, joined, ptr.Deref(had.AntiSpoof, false)) {
			nic.AntiSpoof = new(true)
		}
		keep := m.addressToKeep(network.Name, had)
		if address := cmp.Or(network.Address, keep); address != "" {
			nic.Addresses = []v1alpha1.IPAddress{address}
		}
		if keep != "" && (network.Address == "" || p.NetworkName != m.spec.Network) {
			kept[network.Name] = keep
		}
		if !slices.ContainsFunc(interfaces, func(earlier v1alpha1.Interface) bool {
			return attachmentOf(earlier) == joined && earlier.Hostname != ""
		}) {
			nic.Hostname = m.nameInDNS(nic, network.Address != "")
		}
		interfaces = append(interfaces, nic)
	}
	p.KeptAddresses = kept
	return interfaces, problem
}

// addressToKeep gives the address that an interface had leased when its machine was rebuilt. It is reserved from then on,
// since a new system may ask DHCP under another client identifier, and would get another address.
func (m machine) addressToKeep(network string, had v1alpha1.Interface) v1alpha1.IPAddress {
	if had.Name == "" {
		return ""
	}
	if p := m.observed.placementOf(KeyMachine); p != nil && p.KeptAddresses[network] != "" {
		return p.KeptAddresses[network]
	}
	status := m.observed.Domain.Status.AtProvider
	changing := !m.observed.state(KeyMachine).current() || slices.ContainsFunc(status.PendingChanges, func(field string) bool { return strings.HasPrefix(field, "interfaces") })
	if !m.rebuilding() || !m.switching() || m.noImage || changing || len(had.Addresses) > 0 || had.AntiSpoof != nil {
		return ""
	}
	for _, seen := range status.Interfaces {
		if seen.Name == had.Name && seen.Source == v1alpha1.SourceLease && len(seen.Addresses) > 0 {
			if ip, err := netip.ParseAddr(seen.Addresses[0]); err == nil && ip.Is4() {
				return v1alpha1.IPAddress(ip.String())
			}
		}
	}
	return ""
}

// nameInDNS gives an interface's hostname. Only a name that is reserved is safe from other guests.
func (m machine) nameInDNS(nic v1alpha1.Interface, hasAddress bool) v1alpha1.DHCPName {
	// libvirt reserves only a name that starts with a letter, and a namespace may start with a digit.
	generated := m.placement.Hostname
	startsWithLetter := strings.IndexFunc(generated, unicode.IsLetter) == 0
	switch {
	case m.spec.Hostname != "":
		return m.spec.Hostname
	case startsWithLetter && (nic.AntiSpoof != nil || (hasAddress && nic.Network != "")):
		return v1alpha1.DHCPName(generated)
	case nic.AntiSpoof != nil:
		const prefix = "vm-"
		return v1alpha1.DHCPName(prefix + generated[max(len(prefix+generated)-maxNameLength, 0):])
	default:
		return ""
	}
}

// aboutInterface finds the interface, and any field of it, that the provider's message begins with.
var aboutInterface = regexp.MustCompile(`^interfaces?[\[ ]([-a-z0-9]+)\]?(?:\.(\w+))?`)

// explainInterface says what keeps the machine from one of its networks.
func (m machine) explainInterface(cause xpv2.Condition, ask string) string {
	network, networkField, addressField, field := m.spec.Network, "network", "address", ""
	nic, _ := m.observed.interfaceNamed(interfaceName)
	if match := aboutInterface.FindStringSubmatch(cause.Message); match != nil {
		field = match[2]
		if extra, found := m.observed.interfaceNamed(match[1]); found && extra.Name != interfaceName {
			nic, network, networkField = extra, extra.Name, "extraNetworks["+extra.Name+"]"
			addressField = networkField + ".address"
		}
	}
	var address v1alpha1.IPAddress
	if len(nic.Addresses) > 0 {
		address = nic.Addresses[0]
	}
	conflict, invalid := cause.Reason == v1alpha1.ReasonConflict, cause.Reason == v1alpha1.ReasonInvalid
	switch {
	case cause.Reason == v1alpha1.ReasonWaitingForAddress && networkField != "network":
		return fmt.Sprintf("%s: the machine runs, and waits for its address there; an interface that is added after the first boot must be configured in the guest; otherwise %s", networkField, ask)
	case cause.Reason == v1alpha1.ReasonWaitingForAddress:
		return fmt.Sprintf("machine: it runs, and waits for its address in network %q; if that lasts, look at its console log (consoleLogSecretName), check that userData leaves the guest's DHCP on, or %s", network, ask)
	case field == "firewall":
		return fmt.Sprintf("firewall: it cannot be enforced in network %q; choose another network, leave firewall out, or %s", network, ask)
	case field == "antiSpoof" && address == "":
		return fmt.Sprintf("%s: %q lets a guest use only its own address, and cannot enforce that for this machine; set %s, or %s", networkField, network, addressField, ask)
	case field == "antiSpoof":
		return fmt.Sprintf("%s: %q lets a guest use only its own address, and cannot enforce that for this machine; %s", networkField, network, ask)
	case field == "addresses" && strings.Contains(cause.Message, "no free address"):
		return fmt.Sprintf("%s: %q has no free address, so the machine waits; delete another machine, choose another network, or ask the platform team for more addresses", networkField, network)
	case conflict && field != "addresses" && (field == "hostname" || address == ""):
		return fmt.Sprintf("hostname: %s is taken in network %q; choose another", nic.Hostname, network)
	case conflict && field == "" && m.spec.Hostname != "":
		return fmt.Sprintf("%s, hostname: %s or %s is taken in network %q; choose another", addressField, address, nic.Hostname, network)
	case conflict && address != "":
		return fmt.Sprintf("%s: %s is taken in network %q; choose another, or leave it out", addressField, address, network)
	case invalid && field == "addresses" && address != "":
		return fmt.Sprintf("%s: %s is not an address that network %q can give; choose another, or leave it out", addressField, address, network)
	case field == "addresses" && address == "":
		return fmt.Sprintf("%s: network %q cannot pick an address for this machine; set one, or %s", addressField, network, ask)
	default:
		return fmt.Sprintf("%s: %q is not available at location %q yet; choose another, or %s", networkField, network, m.spec.Location, ask)
	}
}
