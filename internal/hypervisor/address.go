package hypervisor

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"github.com/providerlibvirt/provider-libvirt/internal/address"
)

// AgentTimeout is how long libvirt waits for a guest agent to answer a ping, or to get back in step after it did not answer.
const AgentTimeout = 5 * time.Second

// Leases lists a network's unexpired DHCP leases.
func (c *Conn) Leases(ctx context.Context, network *Network) ([]address.Lease, error) {
	return read(ctx, c, "NetworkGetDHCPLeases", func(l *libvirt.Libvirt) ([]address.Lease, error) {
		found, _, err := l.NetworkGetDhcpLeases(network.handle, nil, 1, 0)
		leases := make([]address.Lease, 0, len(found))
		for _, lease := range found {
			if ip, err := netip.ParseAddr(lease.Ipaddr); err == nil {
				leases = append(leases, address.Lease{MAC: optionalMAC(lease.Mac), IP: ip, Expiry: lease.Expirytime})
			}
		}
		return leases, err
	})
}

// PingAgent returns an error if a domain's guest agent does not answer. It goes before a query, for which libvirt would wait for ever,
// holding one of its workers and keeping all other tools from the agent. A ping is the only call with a timeout of its own:
// the domain's response timeout holds for every tool, and would cut their file system freezes short.
func (c *Conn) PingAgent(ctx context.Context, name, id string) error {
	domain, err := addressedDomain(name, id)
	if err != nil {
		return err
	}
	_, err = read(ctx, c, "QEMUDomainAgentCommand", func(l *libvirt.Libvirt) (libvirt.OptString, error) {
		return l.QEMUDomainAgentCommand(domain, `{"execute":"guest-ping"}`, int32(AgentTimeout/time.Second), 0)
	})
	// An agent that refuses the ping has answered, and a host that forbids it may still allow the query.
	if IsRefused(err) && !IsAgentSilent(err) && !hasCode(err, libvirt.ErrOperationTimeout) {
		return nil
	}
	return err
}

// IsAgentSilent reports whether a guest agent gave no answer. libvirt then starts its next query with a handshake that has a timeout.
func IsAgentSilent(err error) bool {
	return hasCode(err, libvirt.ErrAgentUnresponsive, libvirt.ErrAgentUnsynced, libvirt.ErrAgentCommandTimeout)
}

// AgentAddresses asks a domain's guest agent. It can take long, so it belongs on a dedicated connection, after PingAgent.
func (c *Conn) AgentAddresses(ctx context.Context, name, id string) ([]address.Sighting, error) {
	domain, err := addressedDomain(name, id)
	if err != nil {
		return nil, err
	}
	return c.interfaceAddresses(ctx, domain, uint32(libvirt.DomainInterfaceAddressesSrcAgent))
}

// ARPAddresses looks a domain's MACs up in the host's ARP table.
func (c *Conn) ARPAddresses(ctx context.Context, name, id string) ([]address.Sighting, error) {
	domain, err := addressedDomain(name, id)
	if err != nil {
		return nil, err
	}
	return c.interfaceAddresses(ctx, domain, uint32(libvirt.DomainInterfaceAddressesSrcArp))
}

// addressedDomain spares a look-up: the daemon finds a domain by the UUID in the call.
func addressedDomain(name, id string) (libvirt.Domain, error) {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return libvirt.Domain{}, fmt.Errorf("the UUID of domain %q: %w", name, err)
	}
	return libvirt.Domain{Name: name, UUID: libvirt.UUID(parsed)}, nil
}

func (c *Conn) interfaceAddresses(ctx context.Context, domain libvirt.Domain, source uint32) ([]address.Sighting, error) {
	return read(ctx, c, "DomainInterfaceAddresses", func(l *libvirt.Libvirt) ([]address.Sighting, error) {
		interfaces, err := l.DomainInterfaceAddresses(domain, source, 0)
		var sightings []address.Sighting
		for _, nic := range interfaces {
			for _, found := range nic.Addrs {
				if ip, err := netip.ParseAddr(found.Addr); err == nil {
					sightings = append(sightings, address.Sighting{MAC: optionalMAC(nic.Hwaddr), IP: ip})
				}
			}
		}
		return sightings, err
	})
}

func optionalMAC(value libvirt.OptString) string {
	if len(value) == 0 {
		return ""
	}
	return strings.ToLower(value[0])
}
