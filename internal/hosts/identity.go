package hosts

import (
	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// Identity names an object on this host.
func (h Host) Identity(name string) v1alpha1.Identity {
	facts := h.Conn.Facts()
	return v1alpha1.Identity{Name: name, HostUUID: facts.UUID, Hostname: facts.Hostname, Address: h.Conn.Address(), Daemon: facts.Daemon}
}

// SameHost says whether two of UUID, host name and address agree. Each alone can change: a host without a firmware UUID
// makes up a new one at each start of libvirtd, hosts get renamed, and configs get another address or transport.
func SameHost(a, b v1alpha1.Identity) bool {
	// Each user of a host has a session daemon, and only the address tells those apart.
	if a.Daemon != b.Daemon || (a.Daemon == hypervisor.DaemonSession && a.Address != b.Address) {
		return false
	}
	agreeing := 0
	for _, agrees := range []bool{a.HostUUID == b.HostUUID, a.Hostname == b.Hostname, a.Address == b.Address} {
		if agrees {
			agreeing++
		}
	}
	return agreeing >= 2
}
