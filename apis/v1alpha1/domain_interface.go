package v1alpha1

// IPAddress is an IPv4 or IPv6 address.
// +kubebuilder:validation:MaxLength=45
// +kubebuilder:validation:XValidation:rule="isIP(self)",message="write an IP address with no prefix length, such as 192.168.100.4 or fd00::4"
type IPAddress string

// MACAddress is a unicast hardware address.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$')",message="write a unicast MAC address in quotes, such as \"52:54:00:12:34:56\""
type MACAddress string

// DUID identifies a DHCPv6 client.
// +kubebuilder:validation:MaxLength=389
// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{1,2}(:[0-9a-fA-F]{1,2}){2,}$`
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F:]+$')",message="write the DUID as hex bytes with colons, such as \"00:03:00:01:52:54:00:12:34:56\""
type DUID string

// DHCPName is a name that DHCP gives to a guest. dnsmasq reads a leading digit as a lease time, and two words as orders.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[^.]{1,63}([.][^.]{1,63})*$`
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z][-a-zA-Z0-9.]*$') && !(self in ['ignore', 'infinite'])",message="write a host name of letters, digits, hyphens and dots that starts with a letter, such as web-1; dnsmasq reserves ignore and infinite"
type DHCPName string

// LinkName is the name of a network device on the host.
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,14}$')",message="write a device name of at most 15 characters (letters, digits, '-', '_' and '.'), such as br0"
type LinkName string

// WaitFor is the kind of address that an interface needs before its domain is Ready.
// +kubebuilder:validation:Enum=IPv4;IPv6;DualStack;Any;None
type WaitFor string

// What an interface can wait for.
const (
	WaitForIPv4      WaitFor = "IPv4"
	WaitForIPv6      WaitFor = "IPv6"
	WaitForDualStack WaitFor = "DualStack"
	WaitForAny       WaitFor = "Any"
	WaitForNone      WaitFor = "None"
)

// AddressSource says how the provider learned an address.
// +kubebuilder:validation:Enum=Lease;Agent;ARP;Declared;Allocated
type AddressSource string

// The sources of addresses.
const (
	SourceLease     AddressSource = "Lease"
	SourceAgent     AddressSource = "Agent"
	SourceARP       AddressSource = "ARP"
	SourceDeclared  AddressSource = "Declared"
	SourceAllocated AddressSource = "Allocated"
)

// Interface is a network card of a domain.
// +kubebuilder:validation:XValidation:rule="[has(self.networkRef), has(self.networkSelector), has(self.network), has(self.bridge), has(self.macvtap), has(self.user)].filter(x, x).size() <= 1",message="an interface has one source: keep one of networkRef, networkSelector, network, bridge, macvtap and user"
// +kubebuilder:validation:XValidation:rule="!has(self.user) || !(has(self.vlan) || has(self.virtualPort) || has(self.mtu))",message="a user interface has no device on the host: drop vlan, virtualPort and mtu"
// +kubebuilder:validation:XValidation:rule="!has(self.macvtap) || !has(self.virtualPort)",message="an Open vSwitch port is on a bridge: write bridge in place of macvtap, or drop virtualPort"
// +kubebuilder:validation:XValidation:rule="!has(self.allowedAddresses) || (has(self.antiSpoof) && self.antiSpoof)",message="allowedAddresses are exceptions to antiSpoof: write antiSpoof: true, or drop them"
type Interface struct {
	// Name identifies the interface in status and in the connection secret. The default MAC derives from it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="write the name in lower-case letters, digits and hyphens, such as eth0"
	Name string `json:"name"`

	// NetworkRef attaches the interface to a Network resource.
	// +optional
	NetworkRef *Reference `json:"networkRef,omitempty"`

	// NetworkSelector attaches the interface to the one Network resource that matches.
	// +optional
	NetworkSelector *Selector `json:"networkSelector,omitempty"`

	// Network attaches the interface to a network by its libvirt name, such as default.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Network string `json:"network,omitempty"`

	// Bridge attaches the interface to a bridge of the host, such as br0.
	// +optional
	Bridge LinkName `json:"bridge,omitempty"`

	// Macvtap attaches the interface directly to a network device of the host.
	// +optional
	Macvtap *Macvtap `json:"macvtap,omitempty"`

	// User gives the interface QEMU's own NAT, which needs no privilege and admits no incoming connection. Write user: {}.
	// +optional
	User *UserNetwork `json:"user,omitempty"`

	// Addresses are reserved in the network's DHCP before the guest starts, one for each family. Where libvirt serves no DHCP they are published as declared, and the guest must configure them itself.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, !isIP(a) || ip(a).isGlobalUnicast())",message="write an address that others can reach: not loopback, link-local, multicast or all zeros"
	Addresses []IPAddress `json:"addresses,omitempty"`

	// Hostname resolves to the interface's addresses in the network's DNS. An IPv6 reservation needs this or duid.
	// +optional
	Hostname DHCPName `json:"hostname,omitempty"`

	// DUID is the guest's DHCPv6 client identifier, by which an IPv6 address is reserved.
	// +optional
	DUID DUID `json:"duid,omitempty"`

	// WaitFor is what the interface needs before the domain is Ready: IPv4, IPv6, DualStack, Any or None. The default is IPv4 (IPv6 where there is only that) on the first interface and on any with addresses, and None on the others and on user.
	// +optional
	WaitFor WaitFor `json:"waitFor,omitempty"`

	// AntiSpoof lets the guest use only its own MAC and addresses, and keeps it from serving DHCP and advertising routes. It changes live.
	// +optional
	AntiSpoof *bool `json:"antiSpoof,omitempty"`

	// AllowedAddresses are further addresses that antiSpoof lets the guest use, such as a floating one.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	AllowedAddresses []AddressRange `json:"allowedAddresses,omitempty"`

	// Firewall limits what reaches the guest, and what the guest reaches. It changes live.
	// +optional
	Firewall *Firewall `json:"firewall,omitempty"`

	// MAC is the hardware address. The default derives from the domain's and the interface's names, so it is the same each time.
	// +optional
	MAC MACAddress `json:"mac,omitempty"`

	// Model is the card that the guest sees, such as virtio (the default), e1000e or rtl8139.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9_-]+$`
	Model string `json:"model,omitempty"`

	// MTU is the largest packet, in bytes. The default is the network's.
	// +optional
	// +kubebuilder:validation:Minimum=68
	// +kubebuilder:validation:Maximum=65535
	MTU *int32 `json:"mtu,omitempty"`

	// VLAN tags the interface's traffic outside the guest. Before libvirt 11 a Linux bridge refuses it; use Open vSwitch.
	// +optional
	VLAN *VLAN `json:"vlan,omitempty"`

	// VirtualPort says what kind of switch the bridge is.
	// +optional
	VirtualPort *VirtualPort `json:"virtualPort,omitempty"`

	// BootOrder is the interface's place among the boot devices, from 1, for booting from the network.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	BootOrder *int32 `json:"bootOrder,omitempty"`
}

// Macvtap is a direct attachment to a network device of the host.
type Macvtap struct {
	// Device is the host's device, such as eth0 or vlan1310.
	Device LinkName `json:"device"`

	// Mode is bridge (the default), vepa, private or passthrough.
	// +optional
	// +kubebuilder:validation:Enum=bridge;vepa;private;passthrough
	Mode string `json:"mode,omitempty"`
}

// UserNetwork selects QEMU's own NAT. It has no settings.
type UserNetwork struct{}

// VLAN is an 802.1Q tag.
type VLAN struct {
	// ID is the VLAN's number.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4094
	ID int32 `json:"id"`
}

// VirtualPort describes the switch behind a bridge.
type VirtualPort struct {
	// Type is openvswitch.
	// +kubebuilder:validation:Enum=openvswitch
	Type string `json:"type"`
}

// InterfaceObservation is what is known of one interface.
type InterfaceObservation struct {
	// Name is the interface's name in the spec.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// MAC is the hardware address.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	MAC string `json:"mac,omitempty"`

	// Addresses are the interface's addresses, the preferred one first. None is loopback or link-local.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=45
	Addresses []string `json:"addresses,omitempty"`

	// Source says how the first address was learned: Lease, Agent, ARP, Declared or Allocated.
	// +optional
	Source AddressSource `json:"source,omitempty"`
}
