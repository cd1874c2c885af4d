package nic

import (
	"net/netip"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
)

// Pooled says whether an interface has an address of a pool, which the guest must be told.
func (p *Plan) Pooled() bool {
	return slices.ContainsFunc(p.attachments, attachment.pooled)
}

func (a attachment) pooled() bool {
	return slices.ContainsFunc(a.assigned, func(assignment address.Assignment) bool { return assignment.Pooled })
}

// Links describes the interfaces for the guest's network config.
func (p *Plan) Links() []bootconfig.Link {
	links := make([]bootconfig.Link, len(p.attachments))
	for i, a := range p.attachments {
		link := &links[i]
		link.MAC = a.id.MAC
		for _, pool := range a.pools {
			before := len(link.Addresses)
			for _, ip := range ips(a.assigned) {
				if pool.Prefix.Contains(ip) {
					link.Addresses = append(link.Addresses, netip.PrefixFrom(ip, pool.Prefix.Bits()))
				}
			}
			if len(link.Addresses) == before {
				continue
			}
			if pool.Gateway.IsValid() {
				link.Gateways = append(link.Gateways, pool.Gateway)
			}
			link.Nameservers, link.SearchDomains = append(link.Nameservers, pool.Nameservers...), append(link.SearchDomains, pool.SearchDomains...)
		}
	}
	return links
}
