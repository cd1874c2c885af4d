//go:build e2e

package faults

import (
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// A role is the part that a resource plays in a world.
type role string

const (
	rolePool    role = "pool"
	roleNetwork role = "network"
	// roleBase is an imported volume, and roleDisk a blank one, a clone or an overlay.
	roleBase   role = "base"
	roleDisk   role = "disk"
	roleDomain role = "domain"
)

// A member is a resource of the home host, with what the soak knows to be true of it.
type member struct {
	role     role
	resource harness.Managed
	needs    []*member
	// unmounted is set on a pool and its volumes while the home host cannot see their folder.
	unmounted bool

	// twin is a shared pool's Pool on the other host.
	twin *v1alpha1.Pool

	// file is a volume's own file, and top the one that its machine writes to. They differ once the disk has been moved.
	file, top *diskFile
	// byHand are the files that the administrator made from a volume, and machine is the one whose disk was moved to them.
	byHand  []*diskFile
	machine *member
}

func (m *member) moved() bool { return m.top != m.file }

func (m *member) pool() *member { return withRole(m.needs, rolePool)[0] }

// disks are a machine's volumes, in the order of its spec.
func (m *member) disks() []*member { return withRole(m.needs, roleDisk) }

// serial is the serial number of one of a machine's disks. It finds the machine and the disk under any name and on any host.
func (m *member) serial(disk int) string { return fmt.Sprint(m.resource.GetName(), "-", disk) }

func (m *member) spec() *v1alpha1.DomainParameters {
	return &m.resource.(*v1alpha1.Domain).Spec.ForProvider
}

// running says whether a machine is meant to run.
func (m *member) running() bool { return m.spec().PowerState != v1alpha1.PowerStopped }

func withRole(members []*member, wanted role) []*member {
	return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.role != wanted })
}

func resourcesOf(members []*member) (resources []harness.Managed) {
	for _, m := range members {
		resources = append(resources, m.resource)
	}
	return resources
}

// closure gives members with all that next leads to from them, in any number of steps.
func closure(members []*member, next func(*member) []*member) []*member {
	all := slices.Clone(members)
	for i := 0; i < len(all); i++ {
		for _, m := range next(all[i]) {
			if !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}
