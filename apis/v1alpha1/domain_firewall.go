package v1alpha1

// Firewall limits an interface's traffic. A direction that is written admits only what it lists, and the replies.
// One that is left out admits everything.
type Firewall struct {
	// Ingress is what may reach the guest. An empty list admits nothing but replies.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Ingress *[]FirewallRule `json:"ingress,omitempty"`

	// Egress is what the guest may reach. An empty list admits nothing but replies. List the name server too.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Egress *[]FirewallRule `json:"egress,omitempty"`
}

// Protocol is what a firewall rule is about.
// +kubebuilder:validation:Enum=tcp;udp;icmp
type Protocol string

// The protocols of firewall rules.
const (
	ProtocolTCP  Protocol = "tcp"
	ProtocolUDP  Protocol = "udp"
	ProtocolICMP Protocol = "icmp"
)

// PortRange is a port from 1 to 65535, such as "22", or the first and last of several, such as "8000-8100".
// +kubebuilder:validation:MaxLength=11
// +kubebuilder:validation:Pattern=`^([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])(-([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$`
type PortRange string

// AddressRange is a range of addresses, such as 10.0.0.0/8, or one address, as 10.0.0.50/32.
// +kubebuilder:validation:MaxLength=49
// +kubebuilder:validation:XValidation:rule="isCIDR(self)",message="write an address and a prefix length, such as 10.0.0.0/8, 10.0.0.50/32 or fd00::/64"
type AddressRange string

// FirewallRule admits the traffic that matches all of its fields.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:XValidation:rule="!has(self.ports) || (has(self.protocol) && self.protocol != 'icmp')",message="ports need protocol: tcp or udp"
type FirewallRule struct {
	// Protocol is tcp, udp or icmp, which includes ICMPv6. The default is every protocol.
	// +optional
	Protocol Protocol `json:"protocol,omitempty"`

	// Ports are the ports that are connected to, each in quotes. The default is every port.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Ports []PortRange `json:"ports,omitempty"`

	// CIDRs are the addresses of the other side. The default is every address, IPv4 and IPv6.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	CIDRs []AddressRange `json:"cidrs,omitempty"`
}
