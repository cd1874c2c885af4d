package v1alpha1

// DNSName is a name in DNS.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[^.]{1,63}([.][^.]{1,63})*$`
// +kubebuilder:validation:XValidation:rule="self.matches('^[-.a-zA-Z0-9_]+$')",message="write a DNS name of letters, digits, hyphens and dots, such as db.example"
type DNSName string

// Subnet is one range of addresses on a network.
// +kubebuilder:validation:XValidation:rule="!isCIDR(self.cidr) || (cidr(self.cidr).prefixLength() > 0 && cidr(self.cidr).prefixLength() <= (self.cidr.contains(':') ? 126 : 30))",message="a subnet needs room for a gateway and a guest: write a prefix length from 1 to 30, or to 126 for IPv6"
// +kubebuilder:validation:XValidation:rule="!has(self.gateway) || !isIP(self.gateway) || !isCIDR(self.cidr) || cidr(self.cidr).containsIP(self.gateway)",message="write a gateway inside the subnet's cidr"
// +kubebuilder:validation:XValidation:rule="!has(self.dhcp) || !has(self.dhcp.ranges) || !isCIDR(self.cidr) || self.dhcp.ranges.all(r, !isIP(r.start) || !isIP(r.end) || (cidr(self.cidr).containsIP(r.start) && cidr(self.cidr).containsIP(r.end)))",message="write each DHCP range inside the subnet's cidr"
// +kubebuilder:validation:XValidation:rule="!has(self.dhcp) || !has(self.dhcp.hosts) || !isCIDR(self.cidr) || self.dhcp.hosts.all(h, !isIP(h.ip) || cidr(self.cidr).containsIP(h.ip))",message="write each DHCP host's ip inside the subnet's cidr"
// +kubebuilder:validation:XValidation:rule="!has(self.dhcp) || !has(self.dhcp.boot) || !self.cidr.contains(':')",message="libvirt offers network boot over IPv4 only: write boot on the IPv4 subnet"
type Subnet struct {
	// CIDR is the subnet's range, such as 192.168.100.0/24.
	CIDR CIDR `json:"cidr"`

	// Gateway is the host's address in the subnet. The default is the subnet's first usable address.
	// +optional
	Gateway IPAddress `json:"gateway,omitempty"`

	// DHCP configures the subnet's DHCP server. By default it is on for the first subnet of each family.
	// +optional
	DHCP *SubnetDHCP `json:"dhcp,omitempty"`
}

// SubnetDHCP configures DHCP in a subnet.
// +kubebuilder:validation:XValidation:rule="!has(self.enabled) || self.enabled || !(has(self.ranges) || has(self.hosts) || has(self.leaseTime) || has(self.boot))",message="DHCP is not enabled: drop ranges, leaseTime, hosts and boot, or enable it"
// +kubebuilder:validation:XValidation:rule="!has(self.reservedOnly) || !self.reservedOnly || !has(self.enabled) || self.enabled",message="reservedOnly needs DHCP: drop enabled: false"
// +kubebuilder:validation:XValidation:rule="!has(self.reservedOnly) || !self.reservedOnly || !(has(self.ranges) || has(self.leaseTime))",message="reservedOnly has no ranges, and libvirt keeps the lease time on a range: drop ranges and leaseTime"
type SubnetDHCP struct {
	// Enabled turns DHCP on (the default) or off. Turning it off also removes every reservation in the subnet.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// ReservedOnly makes DHCP answer only machines that have a reservation, in hosts or through a Domain's addresses. The subnet then has no ranges.
	// +optional
	ReservedOnly *bool `json:"reservedOnly,omitempty"`

	// Ranges are the addresses for guests that have no reservation. The default is the upper half of the subnet, up to 65,535 addresses.
	// +optional
	// +listType=map
	// +listMapKey=start
	// +kubebuilder:validation:MaxItems=32
	Ranges []DHCPRange `json:"ranges,omitempty"`

	// LeaseTime is how long a lease lasts, such as 30m or 12h. The default is dnsmasq's: one hour for IPv4.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self) >= duration('2m') && duration(self) <= duration('87600h')",message="write a finite lease time from 2m to 87600h, such as 30m or 12h"
	LeaseTime string `json:"leaseTime,omitempty"`

	// Hosts are reservations for machines that are not Domain resources. A Domain makes its own, from the addresses of its interfaces.
	// +optional
	// +listType=map
	// +listMapKey=ip
	// +kubebuilder:validation:MaxItems=1024
	Hosts []DHCPHost `json:"hosts,omitempty"`

	// Boot lets guests boot from the network (PXE). It works over IPv4 only.
	// +optional
	Boot *DHCPBoot `json:"boot,omitempty"`
}

// DHCPRange is a range of at most 65,535 addresses.
type DHCPRange struct {
	// Start is the first address.
	Start IPAddress `json:"start"`

	// End is the last address.
	End IPAddress `json:"end"`
}

// DHCPHost reserves an address for one machine.
// +kubebuilder:validation:XValidation:rule="self.ip.contains(':') || (!has(self.duid) && (has(self.mac) || has(self.name)))",message="an IPv4 host is known by mac or name: write one of them, and no duid"
// +kubebuilder:validation:XValidation:rule="!self.ip.contains(':') || (!has(self.mac) && (has(self.duid) || has(self.name)))",message="an IPv6 host is known by duid or name: write one of them, and no mac"
type DHCPHost struct {
	// IP is the reserved address.
	IP IPAddress `json:"ip"`

	// MAC identifies an IPv4 client.
	// +optional
	MAC MACAddress `json:"mac,omitempty"`

	// DUID identifies an IPv6 client.
	// +optional
	DUID DUID `json:"duid,omitempty"`

	// Name is the host name that the client gets. Without mac or duid, the reservation is for the client that sends this name.
	// +optional
	Name DHCPName `json:"name,omitempty"`
}

// DHCPBoot configures network boot (PXE).
// +kubebuilder:validation:XValidation:rule="has(self.file) || (has(self.tftpRoot) && !has(self.server))",message="write file, the boot program; only tftpRoot can do without it"
type DHCPBoot struct {
	// File is the boot program: a path on the TFTP server, or a URL.
	// +optional
	// +kubebuilder:validation:MaxLength=127
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-a-zA-Z0-9_./:?=&%+~@]+$') && !self.startsWith('tag:') && !self.startsWith('net:')",message="write a path or URL without spaces, commas or quotes, such as pxelinux.0"
	File string `json:"file,omitempty"`

	// Server is the IPv4 address of the TFTP server. The default is the gateway.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.contains(':')",message="write the boot server's IPv4 address"
	Server IPAddress `json:"server,omitempty"`

	// TFTPRoot is a folder on the host that the gateway serves over TFTP. It must exist, and dnsmasq's user must be able to read it.
	// +optional
	// +kubebuilder:validation:MaxLength=1000
	// +kubebuilder:validation:XValidation:rule="self.matches('^/[-a-zA-Z0-9_./+~@]+$')",message="write an absolute path without spaces, commas or quotes, such as /srv/tftp"
	TFTPRoot string `json:"tftpRoot,omitempty"`
}

// NetworkDNS configures a network's name server.
// +kubebuilder:validation:XValidation:rule="!has(self.enabled) || self.enabled || !(has(self.forwarders) || has(self.hosts) || has(self.srv) || has(self.txt))",message="DNS is not enabled: drop forwarders, hosts, srv and txt, or enable it"
type NetworkDNS struct {
	// Enabled turns the name server on (the default) or off. Turning it off also removes every DNS record.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// LocalOnly keeps queries for names in the network's domain from being forwarded. The default is true.
	// +optional
	LocalOnly *bool `json:"localOnly,omitempty"`

	// Forwarders get the queries that the network's own name server cannot answer. The default is the host's resolvers.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Forwarders []DNSForwarder `json:"forwarders,omitempty"`

	// Hosts are A and AAAA records.
	// +optional
	// +listType=map
	// +listMapKey=ip
	// +kubebuilder:validation:MaxItems=1024
	Hosts []DNSHost `json:"hosts,omitempty"`

	// SRV are service records.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	SRV []DNSService `json:"srv,omitempty"`

	// TXT are text records.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	TXT []DNSText `json:"txt,omitempty"`
}

// DNSForwarder sends queries to another name server.
// +kubebuilder:validation:XValidation:rule="has(self.address) || has(self.domain)",message="a forwarder needs an address, a domain or both"
type DNSForwarder struct {
	// Address is the other name server. Without it, queries for the domain are answered locally and never forwarded.
	// +optional
	Address IPAddress `json:"address,omitempty"`

	// Domain limits the forwarder to names in this domain.
	// +optional
	Domain DNSName `json:"domain,omitempty"`
}

// DNSHost gives names to an address.
type DNSHost struct {
	// IP is the address.
	IP IPAddress `json:"ip"`

	// Hostnames are its names.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Hostnames []DNSName `json:"hostnames"`
}

// DNSService is an SRV record.
type DNSService struct {
	// Service is the service's name, without the leading underscore.
	// +kubebuilder:validation:MaxLength=62
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-zA-Z0-9][-a-zA-Z0-9]*$')",message="write the service in letters, digits and hyphens, without the leading underscore, such as etcd-server"
	Service string `json:"service"`

	// Protocol is tcp, udp or sctp.
	// +kubebuilder:validation:Enum=tcp;udp;sctp
	Protocol string `json:"protocol"`

	// Domain is the domain of the record. The default is the network's.
	// +optional
	Domain DNSName `json:"domain,omitempty"`

	// Target is the host that offers the service.
	Target DNSName `json:"target"`

	// Port is the service's port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`

	// Priority orders targets; clients try the lowest first.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Priority int32 `json:"priority,omitempty"`

	// Weight divides the clients among targets of equal priority.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Weight int32 `json:"weight,omitempty"`
}

// DNSText is a TXT record.
type DNSText struct {
	// Name is the record's full name.
	Name DNSName `json:"name"`

	// Value is the text, served as one string.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[ -~]+$')",message="write the value on one line, in printable ASCII"
	Value string `json:"value"`
}
