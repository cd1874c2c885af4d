package ledger

import (
	"cmp"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// Resource is a Domain or a Volume.
type Resource interface {
	client.Object
	hosts.User
}

type key struct {
	kind, namespace, name string
}

func keyOf(r Resource) key {
	k := key{kind: hypervisor.KindVolume, namespace: r.GetNamespace(), name: r.GetName()}
	if _, ok := r.(*v1alpha1.Domain); ok {
		k.kind = hypervisor.KindDomain
	}
	return k
}

func empty(kind string) Resource {
	if kind == hypervisor.KindDomain {
		return &v1alpha1.Domain{}
	}
	return &v1alpha1.Volume{}
}

// Share is what one machine or one disk has of a host. It is zero for one that has no host.
type Share struct {
	Host string
	// A machine has a size and a spread group.
	schedule.Size
	SpreadGroup string
	// A disk has bytes in a pool.
	Pool  string
	Bytes int64
}

// covers says whether a share includes all of another.
func (s Share) covers(other Share) bool {
	return s.Host == other.Host && s.VCPUs >= other.VCPUs && s.Memory >= other.Memory && s.Bytes >= other.Bytes &&
		(other.Bytes == 0 || s.Pool == other.Pool) && (other.SpreadGroup == "" || s.SpreadGroup == other.SpreadGroup)
}

// entry is what the ledger knows of one resource.
type entry struct {
	uid           types.UID
	group, tenant string
	// name is that of its object in libvirt.
	name string
	// made is true once the resource has found its object.
	made bool
	// stored is the share that status shows. It is measured if it comes from the host, and else it is what the spec asks for.
	stored   Share
	measured bool
	// promised are the disks that a machine's status has room for.
	promised []v1alpha1.PromisedVolume
	promise
}

// promise is the part of an entry that is only in memory.
type promise struct {
	// grant is the share that was last given. A machine has it for that generation of its spec.
	grant      Share
	generation int64
	// disks are the Volumes that a machine has been granted room for, or has offered its host.
	disks []key

	// A disk's grant came with the machine by. The disk may be made once that is offered, and the offer stands for good once it is taken.
	by             key
	offered, taken bool
}

// share is all that counts against a host and a quota. A machine that shrinks keeps its size until the host shows the new one.
func (e *entry) share() Share {
	switch {
	case e == nil:
		return Share{}
	case e.grant.Host == "":
		return e.stored
	case !e.measured:
		return e.grant
	}
	s := e.grant
	s.VCPUs, s.Memory, s.Bytes = max(s.VCPUs, e.stored.VCPUs), max(s.Memory, e.stored.Memory), max(s.Bytes, e.stored.Bytes)
	s.Pool = cmp.Or(e.stored.Pool, s.Pool)
	return s
}

func (e *entry) groupOr(other *entry) string {
	if e != nil {
		return e.group
	}
	return other.group
}

func entryOf(r Resource) *entry {
	e := &entry{uid: r.GetUID(), group: hosts.GroupOf(r), tenant: TenantOf(r), name: cmp.Or(meta.GetExternalName(r), r.GetName())}
	if identity := r.GetBinding().Identity; identity != nil {
		e.name, e.made = identity.Name, true
	}
	if r.GetHost() == "" {
		return e
	}
	switch r := r.(type) {
	case *v1alpha1.Domain:
		e.stored, e.promised = MachineShare(r, r.GetHost()), r.Status.AtProvider.PromisedVolumes
		if seen := r.Status.AtProvider; seen.MaxMemory != nil {
			e.stored.Size, e.measured = schedule.Size{VCPUs: int64(seen.VCPUs), Memory: inventory.AsStarted(valueOf(seen.MaxMemory))}, true
		}
	case *v1alpha1.Volume:
		if e.made {
			e.stored = Share{Host: r.GetHost(), Pool: r.Status.AtProvider.Pool, Bytes: valueOf(r.Spec.ForProvider.Capacity)}
			if bytes := CapacityOf(r); bytes > 0 {
				e.stored.Bytes, e.measured = bytes, true
			}
		}
	}
	return e
}

// TenantOf gives the tenant whose quota and spread groups a resource counts toward.
func TenantOf(r client.Object) string {
	return cmp.Or(r.GetLabels()[v1alpha1.LabelTenant], r.GetNamespace())
}

// MachineShare is what a Domain's spec asks of a host. Its memory is maxMemory, since a guest can ignore its balloon.
func MachineShare(d *v1alpha1.Domain, host string) Share {
	spec := &d.Spec.ForProvider
	vcpus := int32(1)
	if cpu := spec.CPU; cpu != nil && cpu.Topology != nil && spec.MaxVCPUs == nil {
		vcpus = cpu.Topology.Sockets * cpu.Topology.Cores * cpu.Topology.Threads
	}
	return Share{
		Host: host, SpreadGroup: ptr.Deref(spec.Placement, v1alpha1.Placement{}).SpreadGroup,
		Size: schedule.Size{VCPUs: int64(ptr.Deref(spec.VCPUs, vcpus)), Memory: inventory.AsStarted(max(valueOf(spec.Memory), valueOf(spec.MaxMemory)))},
	}
}

// CapacityOf is the capacity in a Volume's status, or 0.
func CapacityOf(v *v1alpha1.Volume) int64 {
	capacity, _ := resource.ParseQuantity(v.Status.AtProvider.Capacity)
	return capacity.Value()
}

func valueOf(q *resource.Quantity) int64 {
	if q == nil {
		return 0
	}
	// The copy keeps the cache's own quantity from being written to.
	return new(q.DeepCopy()).Value()
}
