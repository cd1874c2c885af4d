package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NetworkMode says how a network reaches the world outside the host.
// +kubebuilder:validation:Enum=nat;route;open;isolated;bridge;macvtap
type NetworkMode string

// The modes of a network.
const (
	NetworkNAT      NetworkMode = "nat"
	NetworkRouted   NetworkMode = "route"
	NetworkOpen     NetworkMode = "open"
	NetworkIsolated NetworkMode = "isolated"
	NetworkBridge   NetworkMode = "bridge"
	NetworkMacvtap  NetworkMode = "macvtap"
)

// CIDR is a range of addresses, written as its first address and a prefix length.
// +kubebuilder:validation:MaxLength=49
// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self) == cidr(self).masked()",message="write the range's first address and its prefix length, such as 192.168.100.0/24 or fd00:1::/64"
type CIDR string

// DnsmasqOption is one line of dnsmasq's configuration file.
// +kubebuilder:validation:MaxLength=1000
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z][-a-z0-9]*(=[^[:cntrl:]]*)?$')",message="write one option on one line, without leading dashes, such as log-queries or address=/apps.vm/192.168.100.5"
type DnsmasqOption string

// NetworkParameters describe a libvirt network.
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'bridge' || has(self.bridge)",message="mode bridge needs bridge, the name of a bridge that the host already has"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'macvtap' || (has(self.forwardDevice) && !has(self.bridge))",message="mode macvtap needs forwardDevice, the host's device, and takes no bridge"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || !(self.mode in ['bridge', 'macvtap']) || !(has(self.subnets) || has(self.dns) || has(self.domain) || has(self.routes) || has(self.dnsmasqOptions) || has(self.mtu))",message="in modes bridge and macvtap the outside network gives addresses and names: drop subnets, dns, domain, routes, dnsmasqOptions and mtu"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || !(self.mode in ['open', 'isolated', 'bridge']) || !has(self.forwardDevice)",message="forwardDevice is for modes nat, route and macvtap: drop it, or change the mode"
// +kubebuilder:validation:XValidation:rule="!has(self.routes) || !has(self.subnets) || self.routes.all(r, !isIP(r.gateway) || self.subnets.exists(s, !isCIDR(s.cidr) || cidr(s.cidr).containsIP(r.gateway)))",message="write a route's gateway as an address inside one of the subnets"
// +kubebuilder:validation:XValidation:rule="!has(self.addressPools) || (has(self.mode) && self.mode in ['bridge', 'macvtap'])",message="addressPools are for modes bridge and macvtap; in the other modes libvirt serves DHCP, so write subnets"
type NetworkParameters struct {
	// Mode is nat (the default), route, open (routed, with no firewall rules), isolated, bridge (a bridge of the host) or macvtap (a device of the host).
	// +optional
	Mode NetworkMode `json:"mode,omitempty"`

	// Bridge is the name of the network's bridge. In mode bridge it is required, and names a bridge that the host has already. Otherwise libvirt picks a name by default.
	// +optional
	Bridge LinkName `json:"bridge,omitempty"`

	// ForwardDevice is the host's device through which traffic leaves. Mode macvtap requires it. Modes nat and route use any device by default.
	// +optional
	ForwardDevice LinkName `json:"forwardDevice,omitempty"`

	// MTU is the largest packet on the bridge, in bytes.
	// +optional
	// +kubebuilder:validation:Minimum=68
	// +kubebuilder:validation:Maximum=65535
	MTU *int32 `json:"mtu,omitempty"`

	// Domain is the DNS domain of the guests' names.
	// +optional
	Domain DNSName `json:"domain,omitempty"`

	// Subnets are the network's IPv4 and IPv6 ranges, in any order. Modes nat, route and open need at least one.
	// +optional
	// +listType=map
	// +listMapKey=cidr
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.all(b, a.cidr == b.cidr || !isCIDR(a.cidr) || !isCIDR(b.cidr) || !cidr(a.cidr).containsCIDR(b.cidr)))",message="two subnets overlap: write ranges that share no address"
	// +kubebuilder:validation:XValidation:rule="[true, false].all(v6, self.filter(s, s.cidr.contains(':') == v6 && has(s.dhcp) && (!has(s.dhcp.enabled) || s.dhcp.enabled)).size() <= 1)",message="libvirt serves DHCP on one subnet of each family: write dhcp on only one IPv4 and one IPv6 subnet"
	Subnets []Subnet `json:"subnets,omitempty"`

	// AddressPools give guests their addresses in modes bridge and macvtap: one of each family, through cloud-init.
	// +optional
	// +listType=map
	// +listMapKey=cidr
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.all(b, a.cidr == b.cidr || !isCIDR(a.cidr) || !isCIDR(b.cidr) || !cidr(a.cidr).containsCIDR(b.cidr)))",message="two address pools overlap: write subnets that share no address"
	AddressPools []AddressPool `json:"addressPools,omitempty"`

	// DNS configures the name server that libvirt runs on the gateway addresses.
	// +optional
	DNS *NetworkDNS `json:"dns,omitempty"`

	// Routes are static routes on the host, to address ranges that it reaches through a guest.
	// +optional
	// +listType=map
	// +listMapKey=cidr
	// +kubebuilder:validation:MaxItems=128
	Routes []NetworkRoute `json:"routes,omitempty"`

	// DnsmasqOptions are added to dnsmasq's configuration file, one line each.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	DnsmasqOptions []DnsmasqOption `json:"dnsmasqOptions,omitempty"`

	// Autostart starts the network when the host boots. The default is true; an adopted network keeps its setting.
	// +optional
	Autostart *bool `json:"autostart,omitempty"`

	// XMLPatches change the network's XML, in order. Use them for settings that have no field.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	XMLPatches []XMLPatch `json:"xmlPatches,omitempty"`
}

// NetworkRoute is a static route of the host through a guest.
// +kubebuilder:validation:XValidation:rule="self.cidr.contains(':') == self.gateway.contains(':')",message="write a route's cidr and gateway in the same family"
type NetworkRoute struct {
	// CIDR is the destination range.
	CIDR CIDR `json:"cidr"`

	// Gateway is the next hop. It must be an address in one of the subnets.
	Gateway IPAddress `json:"gateway"`
}

// NetworkObservation is the network as the host reports it.
type NetworkObservation struct {
	// Host is the provider config of the host that these figures are from.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host,omitempty"`

	// UUID is the network's UUID in libvirt.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	UUID string `json:"uuid,omitempty"`

	// Active says whether the network is running.
	// +optional
	Active bool `json:"active"`

	// Autostart says whether the network starts when the host boots.
	// +optional
	Autostart bool `json:"autostart"`

	// Mode is the mode in effect.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Mode string `json:"mode,omitempty"`

	// Bridge is the name of the network's bridge.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Bridge string `json:"bridge,omitempty"`

	// Subnets are the subnets in effect.
	// +optional
	// +kubebuilder:validation:MaxItems=1024
	Subnets []SubnetObservation `json:"subnets,omitempty"`

	// PendingChanges names the fields in which the network differs from the spec. For a network that is only observed, they are what adopting it would change.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=64
	PendingChanges []string `json:"pendingChanges,omitempty"`
}

// SubnetObservation is a subnet as the host reports it.
type SubnetObservation struct {
	// CIDR is the subnet's range.
	// +kubebuilder:validation:MaxLength=49
	CIDR string `json:"cidr"`

	// Gateway is the host's address in the subnet.
	// +kubebuilder:validation:MaxLength=45
	Gateway string `json:"gateway"`

	// DHCP says whether libvirt serves DHCP in the subnet.
	// +optional
	DHCP bool `json:"dhcp"`
}

// NetworkSpec is the desired state of a Network.
// +kubebuilder:validation:XValidation:rule="self.providerConfigRef == oldSelf.providerConfigRef || (oldSelf.providerConfigRef.kind == 'ClusterProviderConfig' && self.providerConfigRef.kind == 'HostGroup')",message="providerConfigRef is immutable, except from a ClusterProviderConfig to a HostGroup that lists it: an object cannot move to another host; create a new resource there"
// +kubebuilder:validation:XValidation:rule="!('Create' in self.managementPolicies) || 'Update' in self.managementPolicies",message="managementPolicies with Create need Update too: write [Observe, Create, Update]"
type NetworkSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider describes the network.
	ForProvider NetworkParameters `json:"forProvider"`
}

// NetworkStatus is the observed state of a Network.
type NetworkStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`
	Binding                    `json:",inline"`

	// AtProvider is the network as the host reports it.
	// +optional
	AtProvider NetworkObservation `json:"atProvider,omitzero"`
}

// Network is a libvirt virtual network, with its DHCP and DNS.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,libvirt}
// +kubebuilder:printcolumn:name="SYNCED",type=string,JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="MODE",type=string,JSONPath=".status.atProvider.mode"
// +kubebuilder:printcolumn:name="SUBNET",type=string,JSONPath=".status.atProvider.subnets[0].cidr"
// +kubebuilder:printcolumn:name="BRIDGE",type=string,JSONPath=".status.atProvider.bridge"
// +kubebuilder:printcolumn:name="REASON",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Network struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the desired state.
	Spec NetworkSpec `json:"spec"`

	// Status is the observed state.
	// +optional
	Status NetworkStatus `json:"status,omitzero"`
}

// GetBinding returns the part of status that ties the resource to its network.
func (n *Network) GetBinding() *Binding { return &n.Status.Binding }

// NetworkList is a list of Networks.
// +kubebuilder:object:root=true
type NetworkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Network `json:"items"`
}

// NetworkGroupVersionKind identifies the Network kind.
var NetworkGroupVersionKind = SchemeGroupVersion.WithKind("Network")

func init() { register(&Network{}, &NetworkList{}) }
