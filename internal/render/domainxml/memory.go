package domainxml

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/beevik/etree"
	"k8s.io/apimachinery/pkg/api/resource"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// MemoryRounding is the multiple, in KiB, to which libvirt rounds memory up at a start.
const MemoryRounding = 1024

// Size is how much a machine has of something, and how much it can get without a restart.
type Size struct{ Current, Max uint }

// MemoryOf reads a domain's memory in KiB, the unit in which libvirt prints it.
func MemoryOf(domain *etree.Element) Size {
	limit := number(drift.Value(domain, "memory"))
	return Size{Current: cmp.Or(number(drift.Value(domain, "currentMemory")), limit), Max: limit}
}

func number(text string) uint {
	n, _ := strconv.ParseUint(text, 10, 0)
	return uint(n)
}

// size fills in what a spec leaves open. An adopted machine keeps what it has, as far as that fits.
func (r *renderer) size(want, has Size) Size {
	if !r.Adopted {
		return Size{Current: want.Current, Max: cmp.Or(want.Max, want.Current)}
	}
	limit := cmp.Or(want.Max, max(has.Max, want.Current))
	return Size{Current: cmp.Or(want.Current, min(has.Current, limit)), Max: limit}
}

func kibibytes(q *resource.Quantity) uint {
	if q == nil {
		return 0
	}
	return uint(max(q.Value()+1023, 0) / 1024)
}

func (r *renderer) memory() error {
	want, has := Size{kibibytes(r.Spec.Memory), kibibytes(r.Spec.MaxMemory)}, MemoryOf(r.Defined)
	if want == (Size{}) && r.Defined == nil {
		return errors.New("a new domain needs memory: write it, such as memory: 2Gi")
	}
	if want != (Size{}) {
		if !r.Adopted {
			want.Current = cmp.Or(want.Current, want.Max)
		}
		size := r.size(want, has)
		r.domain.Memory = &libvirtxml.DomainMemory{Value: size.Max, Unit: "KiB"}
		r.domain.CurrentMemory = &libvirtxml.DomainCurrentMemory{Value: size.Current, Unit: "KiB"}
	}
	if numa := r.Spec.NUMA; numa != nil {
		r.domain.NUMATune = &libvirtxml.DomainNUMATune{
			Memory: &libvirtxml.DomainNUMATuneMemory{Mode: cmp.Or(numa.Mode, r.adopted("numatune/memory/@mode"), "strict"), Nodeset: string(numa.Nodeset)},
		}
	}
	if hugepages := r.Spec.Hugepages; hugepages != nil {
		pages := &libvirtxml.DomainMemoryHugepages{}
		if size := kibibytes(hugepages.PageSize); size > 0 {
			pages.Hugepages = []libvirtxml.DomainMemoryHugepage{{Size: size, Unit: "KiB"}}
		}
		r.memoryBacking().MemoryHugePages = pages
	}
	return nil
}

func (r *renderer) memoryBacking() *libvirtxml.DomainMemoryBacking {
	if r.domain.MemoryBacking == nil {
		r.domain.MemoryBacking = &libvirtxml.DomainMemoryBacking{}
	}
	return r.domain.MemoryBacking
}
