package v1alpha1

// AddressPool is a subnet of the outside network, with the addresses in it that the provider may give to guests.
// +kubebuilder:validation:XValidation:rule="!has(self.gateway) || !isIP(self.gateway) || !isCIDR(self.cidr) || cidr(self.cidr).containsIP(self.gateway) || (self.cidr.contains(':') && self.gateway.contains(':') && ip(self.gateway).isLinkLocalUnicast())",message="write a gateway inside the pool's cidr, or for IPv6 a link-local one"
// +kubebuilder:validation:XValidation:rule="!has(self.ranges) || !isCIDR(self.cidr) || self.ranges.all(r, !isIP(r.start) || !isIP(r.end) || (cidr(self.cidr).containsIP(r.start) && cidr(self.cidr).containsIP(r.end)))",message="write each range inside the pool's cidr"
type AddressPool struct {
	// CIDR is the subnet, such as 10.0.0.0/24.
	CIDR CIDR `json:"cidr"`

	// Gateway is the router that guests use. Without it they get no default route.
	// +optional
	Gateway IPAddress `json:"gateway,omitempty"`

	// Ranges are the addresses for interfaces that declare none. Nothing else on the network may use them. Without ranges, every interface must declare its address.
	// +optional
	// +listType=map
	// +listMapKey=start
	// +kubebuilder:validation:MaxItems=32
	Ranges []AddressPoolRange `json:"ranges,omitempty"`

	// Nameservers are the guests' DNS servers.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Nameservers []IPAddress `json:"nameservers,omitempty"`

	// SearchDomains are the domains in which guests look up short names.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	SearchDomains []DNSName `json:"searchDomains,omitempty"`
}

// AddressPoolRange is a range of addresses.
type AddressPoolRange struct {
	// Start is the first address.
	Start IPAddress `json:"start"`

	// End is the last address.
	End IPAddress `json:"end"`
}
