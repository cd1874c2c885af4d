---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: networks.libvirt.m.crossplane.io
spec:
  group: libvirt.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - libvirt
    kind: Network
    listKind: NetworkList
    plural: networks
    singular: network
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.mode
      name: MODE
      type: string
    - jsonPath: .status.atProvider.subnets[0].cidr
      name: SUBNET
      type: string
    - jsonPath: .status.atProvider.bridge
      name: BRIDGE
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Network is a libvirt virtual network, with its DHCP and DNS.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the desired state.
            properties:
              forProvider:
                description: ForProvider describes the network.
                properties:
                  addressPools:
                    description: 'AddressPools give guests their addresses in modes
                      bridge and macvtap: one of each family, through cloud-init.'
                    items:
                      description: AddressPool is a subnet of the outside network,
                        with the addresses in it that the provider may give to guests.
                      properties:
                        cidr:
                          description: CIDR is the subnet, such as 10.0.0.0/24.
                          maxLength: 49
                          type: string
                          x-kubernetes-validations:
                          - message: write the range's first address and its prefix
                              length, such as 192.168.100.0/24 or fd00:1::/64
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        gateway:
                          description: Gateway is the router that guests use. Without
                            it they get no default route.
                          maxLength: 45
                          type: string
                          x-kubernetes-validations:
                          - message: write an IP address with no prefix length, such
                              as 192.168.100.4 or fd00::4
                            rule: isIP(self)
                        nameservers:
                          description: Nameservers are the guests' DNS servers.
                          items:
                            description: IPAddress is an IPv4 or IPv6 address.
                            maxLength: 45
                            type: string
                            x-kubernetes-validations:
                            - message: write an IP address with no prefix length,
                                such as 192.168.100.4 or fd00::4
                              rule: isIP(self)
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        ranges:
                          description: Ranges are the addresses for interfaces that
                            declare none. Nothing else on the network may use them.
                            Without ranges, every interface must declare its address.
                          items:
                            description: AddressPoolRange is a range of addresses.
                            properties:
                              end:
                                description: End is the last address.
                                maxLength: 45
                                type: string
                                x-kubernetes-validations:
                                - message: write an IP address with no prefix length,
                                    such as 192.168.100.4 or fd00::4
                                  rule: isIP(self)
                              start:
                                description: Start is the first address.
                                maxLength: 45
                                type: string
                                x-kubernetes-validations:
                                - message: write an IP address with no prefix length,
                                    such as 192.168.100.4 or fd00::4
                                  rule: isIP(self)
                            required:
                            - end
                            - start
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-map-keys:
                          - start
                          x-kubernetes-list-type: map
                        searchDomains:
                          description: SearchDomains are the domains in which guests
                            look up short names.
                          items:
                            description: DNSName is a name in DNS.
                            maxLength: 253
                            pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                            type: string
                            x-kubernetes-validations:
                            - message: write a DNS name of letters, digits, hyphens
                                and dots, such as db.example
                              rule: self.matches('^[-.a-zA-Z0-9_]+$')
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - cidr
                      type: object
                      x-kubernetes-validations:
                      - message: write a gateway inside the pool's cidr, or for IPv6
                          a link-local one
                        rule: '!has(self.gateway) || !isIP(self.gateway) || !isCIDR(self.cidr)
                          || cidr(self.cidr).containsIP(self.gateway) || (self.cidr.contains('':'')
                          && self.gateway.contains('':'') && ip(self.gateway).isLinkLocalUnicast())'
                      - message: write each range inside the pool's cidr
                        rule: '!has(self.ranges) || !isCIDR(self.cidr) || self.ranges.all(r,
                          !isIP(r.start) || !isIP(r.end) || (cidr(self.cidr).containsIP(r.start)
                          && cidr(self.cidr).containsIP(r.end)))'
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - cidr
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: 'two address pools overlap: write subnets that share
                        no address'
                      rule: self.all(a, self.all(b, a.cidr == b.cidr || !isCIDR(a.cidr)
                        || !isCIDR(b.cidr) || !cidr(a.cidr).containsCIDR(b.cidr)))
                  autostart:
                    description: Autostart starts the network when the host boots.
                      The default is true; an adopted network keeps its setting.
                    type: boolean
                  bridge:
                    description: Bridge is the name of the network's bridge. In mode
                      bridge it is required, and names a bridge that the host has
                      already. Otherwise libvirt picks a name by default.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: write a device name of at most 15 characters (letters,
                        digits, '-', '_' and '.'), such as br0
                      rule: self.matches('^[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,14}$')
                  dns:
                    description: DNS configures the name server that libvirt runs
                      on the gateway addresses.
                    properties:
                      enabled:
                        description: Enabled turns the name server on (the default)
                          or off. Turning it off also removes every DNS record.
                        type: boolean
                      forwarders:
                        description: Forwarders get the queries that the network's
                          own name server cannot answer. The default is the host's
                          resolvers.
                        items:
                          description: DNSForwarder sends queries to another name
                            server.
                          properties:
                            address:
                              description: Address is the other name server. Without
                                it, queries for the domain are answered locally and
                                never forwarded.
                              maxLength: 45
                              type: string
                              x-kubernetes-validations:
                              - message: write an IP address with no prefix length,
                                  such as 192.168.100.4 or fd00::4
                                rule: isIP(self)
                            domain:
                              description: Domain limits the forwarder to names in
                                this domain.
                              maxLength: 253
                              pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                              type: string
                              x-kubernetes-validations:
                              - message: write a DNS name of letters, digits, hyphens
                                  and dots, such as db.example
                                rule: self.matches('^[-.a-zA-Z0-9_]+$')
                          type: object
                          x-kubernetes-validations:
                          - message: a forwarder needs an address, a domain or both
                            rule: has(self.address) || has(self.domain)
                        maxItems: 64
                        type: array
                      hosts:
                        description: Hosts are A and AAAA records.
                        items:
                          description: DNSHost gives names to an address.
                          properties:
                            hostnames:
                              description: Hostnames are its names.
                              items:
                                description: DNSName is a name in DNS.
                                maxLength: 253
                                pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                                type: string
                                x-kubernetes-validations:
                                - message: write a DNS name of letters, digits, hyphens
                                    and dots, such as db.example
                                  rule: self.matches('^[-.a-zA-Z0-9_]+$')
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: set
                            ip:
                              description: IP is the address.
                              maxLength: 45
                              type: string
                              x-kubernetes-validations:
                              - message: write an IP address with no prefix length,
                                  such as 192.168.100.4 or fd00::4
                                rule: isIP(self)
                          required:
                          - hostnames
                          - ip
                          type: object
                        maxItems: 1024
                        type: array
                        x-kubernetes-list-map-keys:
                        - ip
                        x-kubernetes-list-type: map
                      localOnly:
                        description: LocalOnly keeps queries for names in the network's
                          domain from being forwarded. The default is true.
                        type: boolean
                      srv:
                        description: SRV are service records.
                        items:
                          description: DNSService is an SRV record.
                          properties:
                            domain:
                              description: Domain is the domain of the record. The
                                default is the network's.
                              maxLength: 253
                              pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                              type: string
                              x-kubernetes-validations:
                              - message: write a DNS name of letters, digits, hyphens
                                  and dots, such as db.example
                                rule: self.matches('^[-.a-zA-Z0-9_]+$')
                            port:
                              description: Port is the service's port.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            priority:
                              description: Priority orders targets; clients try the
                                lowest first.
                              format: int32
                              maximum: 65535
                              minimum: 0
                              type: integer
                            protocol:
                              description: Protocol is tcp, udp or sctp.
                              enum:
                              - tcp
                              - udp
                              - sctp
                              type: string
                            service:
                              description: Service is the service's name, without
                                the leading underscore.
                              maxLength: 62
                              type: string
                              x-kubernetes-validations:
                              - message: write the service in letters, digits and
                                  hyphens, without the leading underscore, such as
                                  etcd-server
                                rule: self.matches('^[a-zA-Z0-9][-a-zA-Z0-9]*$')
                            target:
                              description: Target is the host that offers the service.
                              maxLength: 253
                              pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                              type: string
                              x-kubernetes-validations:
                              - message: write a DNS name of letters, digits, hyphens
                                  and dots, such as db.example
                                rule: self.matches('^[-.a-zA-Z0-9_]+$')
                            weight:
                              description: Weight divides the clients among targets
                                of equal priority.
                              format: int32
                              maximum: 65535
                              minimum: 0
                              type: integer
                          required:
                          - port
                          - protocol
                          - service
                          - target
                          type: object
                        maxItems: 256
                        type: array
                      txt:
                        description: TXT are text records.
                        items:
                          description: DNSText is a TXT record.
                          properties:
                            name:
                              description: Name is the record's full name.
                              maxLength: 253
                              pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                              type: string
                              x-kubernetes-validations:
                              - message: write a DNS name of letters, digits, hyphens
                                  and dots, such as db.example
                                rule: self.matches('^[-.a-zA-Z0-9_]+$')
                            value:
                              description: Value is the text, served as one string.
                              maxLength: 255
                              type: string
                              x-kubernetes-validations:
                              - message: write the value on one line, in printable
                                  ASCII
                                rule: self.matches('^[ -~]+$')
                          required:
                          - name
                          - value
                          type: object
                        maxItems: 256
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                    x-kubernetes-validations:
                    - message: 'DNS is not enabled: drop forwarders, hosts, srv and
                        txt, or enable it'
                      rule: '!has(self.enabled) || self.enabled || !(has(self.forwarders)
                        || has(self.hosts) || has(self.srv) || has(self.txt))'
                  dnsmasqOptions:
                    description: DnsmasqOptions are added to dnsmasq's configuration
                      file, one line each.
                    items:
                      description: DnsmasqOption is one line of dnsmasq's configuration
                        file.
                      maxLength: 1000
                      type: string
                      x-kubernetes-validations:
                      - message: write one option on one line, without leading dashes,
                          such as log-queries or address=/apps.vm/192.168.100.5
                        rule: self.matches('^[a-z][-a-z0-9]*(=[^[:cntrl:]]*)?$')
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  domain:
                    description: Domain is the DNS domain of the guests' names.
                    maxLength: 253
                    pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                    type: string
                    x-kubernetes-validations:
                    - message: write a DNS name of letters, digits, hyphens and dots,
                        such as db.example
                      rule: self.matches('^[-.a-zA-Z0-9_]+$')
                  forwardDevice:
                    description: ForwardDevice is the host's device through which
                      traffic leaves. Mode macvtap requires it. Modes nat and route
                      use any device by default.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: write a device name of at most 15 characters (letters,
                        digits, '-', '_' and '.'), such as br0
                      rule: self.matches('^[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,14}$')
                  mode:
                    description: Mode is nat (the default), route, open (routed, with
                      no firewall rules), isolated, bridge (a bridge of the host)
                      or macvtap (a device of the host).
                    enum:
                    - nat
                    - route
                    - open
                    - isolated
                    - bridge
                    - macvtap
                    type: string
                  mtu:
                    description: MTU is the largest packet on the bridge, in bytes.
                    format: int32
                    maximum: 65535
                    minimum: 68
                    type: integer
                  routes:
                    description: Routes are static routes on the host, to address
                      ranges that it reaches through a guest.
                    items:
                      description: NetworkRoute is a static route of the host through
                        a guest.
                      properties:
                        cidr:
                          description: CIDR is the destination range.
                          maxLength: 49
                          type: string
                          x-kubernetes-validations:
                          - message: write the range's first address and its prefix
                              length, such as 192.168.100.0/24 or fd00:1::/64
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        gateway:
                          description: Gateway is the next hop. It must be an address
                            in one of the subnets.
                          maxLength: 45
                          type: string
                          x-kubernetes-validations:
                          - message: write an IP address with no prefix length, such
                              as 192.168.100.4 or fd00::4
                            rule: isIP(self)
                      required:
                      - cidr
                      - gateway
                      type: object
                      x-kubernetes-validations:
                      - message: write a route's cidr and gateway in the same family
                        rule: self.cidr.contains(':') == self.gateway.contains(':')
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - cidr
                    x-kubernetes-list-type: map
                  subnets:
                    description: Subnets are the network's IPv4 and IPv6 ranges, in
                      any order. Modes nat, route and open need at least one.
                    items:
                      description: Subnet is one range of addresses on a network.
                      properties:
                        cidr:
                          description: CIDR is the subnet's range, such as 192.168.100.0/24.
                          maxLength: 49
                          type: string
                          x-kubernetes-validations:
                          - message: write the range's first address and its prefix
                              length, such as 192.168.100.0/24 or fd00:1::/64
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        dhcp:
                          description: DHCP configures the subnet's DHCP server. By
                            default it is on for the first subnet of each family.
                          properties:
                            boot:
                              description: Boot lets guests boot from the network
                                (PXE). It works over IPv4 only.
                              properties:
                                file:
                                  description: 'File is the boot program: a path on
                                    the TFTP server, or a URL.'
                                  maxLength: 127
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write a path or URL without spaces, commas
                                      or quotes, such as pxelinux.0
                                    rule: self.matches('^[-a-zA-Z0-9_./:?=&%+~@]+$')
                                      && !self.startsWith('tag:') && !self.startsWith('net:')
                                server:
                                  description: Server is the IPv4 address of the TFTP
                                    server. The default is the gateway.
                                  maxLength: 45
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write the boot server's IPv4 address
                                    rule: '!self.contains('':'')'
                                  - message: write an IP address with no prefix length,
                                      such as 192.168.100.4 or fd00::4
                                    rule: isIP(self)
                                tftpRoot:
                                  description: TFTPRoot is a folder on the host that
                                    the gateway serves over TFTP. It must exist, and
                                    dnsmasq's user must be able to read it.
                                  maxLength: 1000
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write an absolute path without spaces,
                                      commas or quotes, such as /srv/tftp
                                    rule: self.matches('^/[-a-zA-Z0-9_./+~@]+$')
                              type: object
                              x-kubernetes-validations:
                              - message: write file, the boot program; only tftpRoot
                                  can do without it
                                rule: has(self.file) || (has(self.tftpRoot) && !has(self.server))
                            enabled:
                              description: Enabled turns DHCP on (the default) or
                                off. Turning it off also removes every reservation
                                in the subnet.
                              type: boolean
                            hosts:
                              description: Hosts are reservations for machines that
                                are not Domain resources. A Domain makes its own,
                                from the addresses of its interfaces.
                              items:
                                description: DHCPHost reserves an address for one
                                  machine.
                                properties:
                                  duid:
                                    description: DUID identifies an IPv6 client.
                                    maxLength: 389
                                    pattern: ^[0-9a-fA-F]{1,2}(:[0-9a-fA-F]{1,2}){2,}$
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write the DUID as hex bytes with colons,
                                        such as "00:03:00:01:52:54:00:12:34:56"
                                      rule: self.matches('^[0-9a-fA-F:]+$')
                                  ip:
                                    description: IP is the reserved address.
                                    maxLength: 45
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write an IP address with no prefix
                                        length, such as 192.168.100.4 or fd00::4
                                      rule: isIP(self)
                                  mac:
                                    description: MAC identifies an IPv4 client.
                                    maxLength: 32
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write a unicast MAC address in quotes,
                                        such as "52:54:00:12:34:56"
                                      rule: self.matches('^[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}$')
                                  name:
                                    description: Name is the host name that the client
                                      gets. Without mac or duid, the reservation is
                                      for the client that sends this name.
                                    maxLength: 253
                                    pattern: ^[^.]{1,63}([.][^.]{1,63})*$
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write a host name of letters, digits,
                                        hyphens and dots that starts with a letter,
                                        such as web-1; dnsmasq reserves ignore and
                                        infinite
                                      rule: self.matches('^[a-zA-Z][-a-zA-Z0-9.]*$')
                                        && !(self in ['ignore', 'infinite'])
                                required:
                                - ip
                                type: object
                                x-kubernetes-validations:
                                - message: 'an IPv4 host is known by mac or name:
                                    write one of them, and no duid'
                                  rule: self.ip.contains(':') || (!has(self.duid)
                                    && (has(self.mac) || has(self.name)))
                                - message: 'an IPv6 host is known by duid or name:
                                    write one of them, and no mac'
                                  rule: '!self.ip.contains('':'') || (!has(self.mac)
                                    && (has(self.duid) || has(self.name)))'
                              maxItems: 1024
                              type: array
                              x-kubernetes-list-map-keys:
                              - ip
                              x-kubernetes-list-type: map
                            leaseTime:
                              description: 'LeaseTime is how long a lease lasts, such
                                as 30m or 12h. The default is dnsmasq''s: one hour
                                for IPv4.'
                              maxLength: 32
                              type: string
                              x-kubernetes-validations:
                              - message: write a finite lease time from 2m to 87600h,
                                  such as 30m or 12h
                                rule: self.matches('^([0-9]{1,6}[hms]){1,3}$') &&
                                  duration(self) >= duration('2m') && duration(self)
                                  <= duration('87600h')
                            ranges:
                              description: Ranges are the addresses for guests that
                                have no reservation. The default is the upper half
                                of the subnet, up to 65,535 addresses.
                              items:
                                description: DHCPRange is a range of at most 65,535
                                  addresses.
                                properties:
                                  end:
                                    description: End is the last address.
                                    maxLength: 45
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write an IP address with no prefix
                                        length, such as 192.168.100.4 or fd00::4
                                      rule: isIP(self)
                                  start:
                                    description: Start is the first address.
                                    maxLength: 45
                                    type: string
                                    x-kubernetes-validations:
                                    - message: write an IP address with no prefix
                                        length, such as 192.168.100.4 or fd00::4
                                      rule: isIP(self)
                                required:
                                - end
                                - start
                                type: object
                              maxItems: 32
                              type: array
                              x-kubernetes-list-map-keys:
                              - start
                              x-kubernetes-list-type: map
                            reservedOnly:
                              description: ReservedOnly makes DHCP answer only machines
                                that have a reservation, in hosts or through a Domain's
                                addresses. The subnet then has no ranges.
                              type: boolean
                          type: object
                          x-kubernetes-validations:
                          - message: 'DHCP is not enabled: drop ranges, leaseTime,
                              hosts and boot, or enable it'
                            rule: '!has(self.enabled) || self.enabled || !(has(self.ranges)
                              || has(self.hosts) || has(self.leaseTime) || has(self.boot))'
                          - message: 'reservedOnly needs DHCP: drop enabled: false'
                            rule: '!has(self.reservedOnly) || !self.reservedOnly ||
                              !has(self.enabled) || self.enabled'
                          - message: 'reservedOnly has no ranges, and libvirt keeps
                              the lease time on a range: drop ranges and leaseTime'
                            rule: '!has(self.reservedOnly) || !self.reservedOnly ||
                              !(has(self.ranges) || has(self.leaseTime))'
                        gateway:
                          description: Gateway is the host's address in the subnet.
                            The default is the subnet's first usable address.
                          maxLength: 45
                          type: string
                          x-kubernetes-validations:
                          - message: write an IP address with no prefix length, such
                              as 192.168.100.4 or fd00::4
                            rule: isIP(self)
                      required:
                      - cidr
                      type: object
                      x-kubernetes-validations:
                      - message: 'a subnet needs room for a gateway and a guest: write
                          a prefix length from 1 to 30, or to 126 for IPv6'
                        rule: '!isCIDR(self.cidr) || (cidr(self.cidr).prefixLength()
                          > 0 && cidr(self.cidr).prefixLength() <= (self.cidr.contains('':'')
                          ? 126 : 30))'
                      - message: write a gateway inside the subnet's cidr
                        rule: '!has(self.gateway) || !isIP(self.gateway) || !isCIDR(self.cidr)
                          || cidr(self.cidr).containsIP(self.gateway)'
                      - message: write each DHCP range inside the subnet's cidr
                        rule: '!has(self.dhcp) || !has(self.dhcp.ranges) || !isCIDR(self.cidr)
                          || self.dhcp.ranges.all(r, !isIP(r.start) || !isIP(r.end)
                          || (cidr(self.cidr).containsIP(r.start) && cidr(self.cidr).containsIP(r.end)))'
                      - message: write each DHCP host's ip inside the subnet's cidr
                        rule: '!has(self.dhcp) || !has(self.dhcp.hosts) || !isCIDR(self.cidr)
                          || self.dhcp.hosts.all(h, !isIP(h.ip) || cidr(self.cidr).containsIP(h.ip))'
                      - message: 'libvirt offers network boot over IPv4 only: write
                          boot on the IPv4 subnet'
                        rule: '!has(self.dhcp) || !has(self.dhcp.boot) || !self.cidr.contains('':'')'
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - cidr
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: 'two subnets overlap: write ranges that share no address'
                      rule: self.all(a, self.all(b, a.cidr == b.cidr || !isCIDR(a.cidr)
                        || !isCIDR(b.cidr) || !cidr(a.cidr).containsCIDR(b.cidr)))
                    - message: 'libvirt serves DHCP on one subnet of each family:
                        write dhcp on only one IPv4 and one IPv6 subnet'
                      rule: '[true, false].all(v6, self.filter(s, s.cidr.contains('':'')
                        == v6 && has(s.dhcp) && (!has(s.dhcp.enabled) || s.dhcp.enabled)).size()
                        <= 1)'
                  xmlPatches:
                    description: XMLPatches change the network's XML, in order. Use
                      them for settings that have no field.
                    items:
                      description: XMLPatch changes the rendered libvirt XML, for
                        what has no field. Removing a patch reverts it.
                      properties:
                        op:
                          description: Op is Add (a child), Set (replace, or add if
                            absent), Replace or Remove.
                          enum:
                          - Add
                          - Set
                          - Replace
                          - Remove
                          type: string
                        optional:
                          description: Optional lets the path match nothing. Otherwise
                            no match makes the resource Invalid.
                          type: boolean
                        path:
                          description: Path selects elements from the root, such as
                            /domain/devices/disk[@device='cdrom'], or their attribute
                            when it ends in /@name. The patch applies to every match.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: write the path from the root element, such as
                              /domain/devices
                            rule: self.startsWith('/')
                        value:
                          description: Value is the new value of an attribute, or
                            the new text of an element.
                          maxLength: 4096
                          type: string
                        xml:
                          description: XML is the element to add or to put in place
                            of the match.
                          maxLength: 16384
                          minLength: 1
                          type: string
                      required:
                      - op
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: op Add takes xml, the element to add, and no value
                        rule: self.op != 'Add' || (has(self.xml) && !has(self.value))
                      - message: 'op Remove takes only a path: drop xml and value'
                        rule: self.op != 'Remove' || (!has(self.xml) && !has(self.value))
                      - message: op Set and Replace take either xml, for an element,
                          or value, for an attribute or text
                        rule: '!(self.op in [''Set'', ''Replace'']) || has(self.xml)
                          != has(self.value)'
                    maxItems: 64
                    type: array
                type: object
                x-kubernetes-validations:
                - message: mode bridge needs bridge, the name of a bridge that the
                    host already has
                  rule: '!has(self.mode) || self.mode != ''bridge'' || has(self.bridge)'
                - message: mode macvtap needs forwardDevice, the host's device, and
                    takes no bridge
                  rule: '!has(self.mode) || self.mode != ''macvtap'' || (has(self.forwardDevice)
                    && !has(self.bridge))'
                - message: 'in modes bridge and macvtap the outside network gives
                    addresses and names: drop subnets, dns, domain, routes, dnsmasqOptions
                    and mtu'
                  rule: '!has(self.mode) || !(self.mode in [''bridge'', ''macvtap''])
                    || !(has(self.subnets) || has(self.dns) || has(self.domain) ||
                    has(self.routes) || has(self.dnsmasqOptions) || has(self.mtu))'
                - message: 'forwardDevice is for modes nat, route and macvtap: drop
                    it, or change the mode'
                  rule: '!has(self.mode) || !(self.mode in [''open'', ''isolated'',
                    ''bridge'']) || !has(self.forwardDevice)'
                - message: write a route's gateway as an address inside one of the
                    subnets
                  rule: '!has(self.routes) || !has(self.subnets) || self.routes.all(r,
                    !isIP(r.gateway) || self.subnets.exists(s, !isCIDR(s.cidr) ||
                    cidr(s.cidr).containsIP(r.gateway)))'
                - message: addressPools are for modes bridge and macvtap; in the other
                    modes libvirt serves DHCP, so write subnets
                  rule: '!has(self.addressPools) || (has(self.mode) && self.mode in
                    [''bridge'', ''macvtap''])'
              managementPolicies:
                default:
                - '*'
                description: |-
                  THIS IS A BETA FIELD. It is on by default but can be opted out
                  through a Crossplane feature flag.
                  ManagementPolicies specify the array of actions Crossplane is allowed to
                  take on the managed and external resources.
                  See the design doc for more information: https://github.com/crossplane/crossplane/blob/499895a25d1a1a0ba1604944ef98ac7a1a71f197/design/design-doc-observe-only-resources.md?plain=1#L223
                  and this one: https://github.com/crossplane/crossplane/blob/444267e84783136daa93568b364a5f01228cacbe/design/one-pager-ignore-changes.md
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: |-
                  ProviderConfigReference specifies how the provider that will be used to
                  create, observe, update, and delete this managed resource should be
                  configured.
                properties:
                  kind:
                    description: Kind of the referenced object.
                    type: string
                  name:
                    description: Name of the referenced object.
                    type: string
                required:
                - kind
                - name
                type: object
              writeConnectionSecretToRef:
                description: |-
                  WriteConnectionSecretToReference specifies the namespace and name of a
                  Secret to which any connection details for this managed resource should
                  be written. Connection details frequently include the endpoint, username,
                  and password required to connect to the managed resource.
                properties:
                  name:
                    description: Name of the secret.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
            x-kubernetes-validations:
            - message: 'providerConfigRef is immutable, except from a ClusterProviderConfig
                to a HostGroup that lists it: an object cannot move to another host;
                create a new resource there'
              rule: self.providerConfigRef == oldSelf.providerConfigRef || (oldSelf.providerConfigRef.kind
                == 'ClusterProviderConfig' && self.providerConfigRef.kind == 'HostGroup')
            - message: 'managementPolicies with Create need Update too: write [Observe,
                Create, Update]'
              rule: '!(''Create'' in self.managementPolicies) || ''Update'' in self.managementPolicies'
          status:
            description: Status is the observed state.
            properties:
              adoptUsed:
                description: AdoptUsed is true once the resource has owned its object
                  while it had the adopt annotation. The annotation then takes nothing
                  more, until it is removed and added again.
                type: boolean
              atProvider:
                description: AtProvider is the network as the host reports it.
                properties:
                  active:
                    description: Active says whether the network is running.
                    type: boolean
                  autostart:
                    description: Autostart says whether the network starts when the
                      host boots.
                    type: boolean
                  bridge:
                    description: Bridge is the name of the network's bridge.
                    maxLength: 1024
                    type: string
                  host:
                    description: Host is the provider config of the host that these
                      figures are from.
                    maxLength: 253
                    type: string
                  mode:
                    description: Mode is the mode in effect.
                    maxLength: 32
                    type: string
                  pendingChanges:
                    description: PendingChanges names the fields in which the network
                      differs from the spec. For a network that is only observed,
                      they are what adopting it would change.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 32
                    type: array
                  subnets:
                    description: Subnets are the subnets in effect.
                    items:
                      description: SubnetObservation is a subnet as the host reports
                        it.
                      properties:
                        cidr:
                          description: CIDR is the subnet's range.
                          maxLength: 49
                          type: string
                        dhcp:
                          description: DHCP says whether libvirt serves DHCP in the
                            subnet.
                          type: boolean
                        gateway:
                          description: Gateway is the host's address in the subnet.
                          maxLength: 45
                          type: string
                      required:
                      - cidr
                      - gateway
                      type: object
                    maxItems: 1024
                    type: array
                  uuid:
                    description: UUID is the network's UUID in libvirt.
                    maxLength: 64
                    type: string
                type: object
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              connectionSecret:
                description: ConnectionSecret names the Secret that was last written.
                  It is deleted when writeConnectionSecretToRef names another, or
                  none.
                maxLength: 253
                type: string
              hosts:
                description: Hosts has the state on each host of a HostGroup, for
                  a Pool, a Network or a replicated Volume.
                items:
                  description: Replica is the state, on one host, of a resource that
                    is on every host of a group.
                  properties:
                    adoptUsed:
                      description: AdoptUsed is true once the adopt annotation has
                        acted on this host.
                      type: boolean
                    identity:
                      description: Identity is where the resource found its object.
                      properties:
                        address:
                          description: Address is where the provider reached the host.
                          maxLength: 4096
                          type: string
                        daemon:
                          description: Daemon tells the host's system daemon from
                            a session daemon.
                          maxLength: 1024
                          type: string
                        hostUUID:
                          description: HostUUID is the UUID in the host's capabilities.
                          maxLength: 64
                          type: string
                        hostname:
                          description: Hostname is the name that the host gives itself.
                          maxLength: 1024
                          type: string
                        name:
                          description: Name is the object's name in libvirt.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      type: object
                    message:
                      description: Message gives the cause and the remedy.
                      maxLength: 1024
                      type: string
                    name:
                      description: Name is the host's ClusterProviderConfig.
                      maxLength: 253
                      type: string
                    observedGeneration:
                      description: ObservedGeneration is the generation that Ready
                        is about.
                      format: int64
                      type: integer
                    ready:
                      description: Ready is true if the host has the object as declared.
                      type: boolean
                    reason:
                      description: Reason is that of a Ready condition.
                      maxLength: 64
                      type: string
                  required:
                  - name
                  - ready
                  type: object
                maxItems: 2048
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              identity:
                description: Identity is where this resource found its object. A later
                  change of name or host is refused.
                properties:
                  address:
                    description: Address is where the provider reached the host.
                    maxLength: 4096
                    type: string
                  daemon:
                    description: Daemon tells the host's system daemon from a session
                      daemon.
                    maxLength: 1024
                    type: string
                  hostUUID:
                    description: HostUUID is the UUID in the host's capabilities.
                    maxLength: 64
                    type: string
                  hostname:
                    description: Hostname is the name that the host gives itself.
                    maxLength: 1024
                    type: string
                  name:
                    description: Name is the object's name in libvirt.
                    maxLength: 1024
                    type: string
                required:
                - name
                type: object
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile-requested-at annotation token that the controller has
                  processed. Users can compare this to the annotation to determine
                  whether a reconcile request has been handled.
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the latest metadata.generation
                  which resulted in either a ready state, or stalled due to error
                  it can not recover from without human intervention.
                format: int64
                type: integer
              selections:
                description: Selections are the choices that selectors made. Each
                  holds until its selector changes.
                items:
                  description: Selection is the resource that a selector chose.
                  properties:
                    field:
                      description: Field is the selector's place in spec.forProvider.
                      maxLength: 512
                      type: string
                    name:
                      description: Name is the chosen resource.
                      maxLength: 253
                      type: string
                    selector:
                      description: Selector is a digest of the selector that made
                        the choice.
                      maxLength: 64
                      type: string
                  required:
                  - field
                  - name
                  - selector
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - field
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
