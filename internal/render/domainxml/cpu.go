package domainxml

import (
	"cmp"
	"fmt"

	"github.com/beevik/etree"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// VCPUsOf reads a domain's number of virtual CPUs.
func VCPUsOf(domain *etree.Element) Size {
	limit := number(drift.Value(domain, "vcpu"))
	return Size{Current: cmp.Or(number(drift.Value(domain, "vcpu/@current")), limit), Max: limit}
}

func (r *renderer) cpuSpec() v1alpha1.CPU {
	return ptr.Deref(r.Spec.CPU, v1alpha1.CPU{})
}

func (r *renderer) vcpus() error {
	want := Size{count(ptr.Deref(r.Spec.VCPUs, 0)), count(ptr.Deref(r.Spec.MaxVCPUs, 0))}
	if t := r.cpuSpec().Topology; t != nil && want.Max == 0 {
		want.Max = count(t.Sockets * t.Cores * t.Threads)
		if r.Spec.VCPUs == nil && !r.Adopted {
			want.Current = want.Max
		}
	}
	if !r.Adopted {
		want.Current = max(want.Current, 1)
	}
	if want == (Size{}) {
		return nil
	}
	has := VCPUsOf(r.Defined)
	size := r.size(want, has)
	r.domain.VCPU = &libvirtxml.DomainVCPU{Value: size.Max}
	// libvirt prints current only where it is lower, so declaring it always would never match.
	if size.Current < size.Max {
		r.domain.VCPU.Current = size.Current
	} else {
		r.absent = append(r.absent, "vcpu/@current")
	}
	return nil
}

// maxVCPUs returns the number that was declared, or else the machine's.
func (r *renderer) maxVCPUs() uint {
	if r.domain.VCPU != nil {
		return r.domain.VCPU.Value
	}
	return VCPUsOf(r.Defined).Max
}

func (r *renderer) cpu() error {
	spec := r.cpuSpec()
	topology, err := r.topology(spec)
	if err != nil {
		return err
	}
	cpu := &libvirtxml.DomainCPU{Mode: spec.Mode, Topology: topology}
	if spec.Mode == "" && spec.Model == "" {
		spec.Model = r.Hardware.CPUModel
	}
	switch {
	case spec.Model != "":
		cpu.Mode, cpu.Model = "custom", &libvirtxml.DomainCPUModel{Value: spec.Model}
	case !r.Adopted:
		cpu.Mode = cmp.Or(spec.Mode, r.Hardware.CPUMode)
	}
	for _, feature := range spec.Features {
		cpu.Features = append(cpu.Features, libvirtxml.DomainCPUFeature{Name: feature.Name, Policy: cmp.Or(feature.Policy, "require")})
	}
	if cpu.Mode != "" || cpu.Topology != nil || cpu.Features != nil {
		r.domain.CPU = cpu
	}

	limit := r.maxVCPUs()
	var pins []libvirtxml.DomainCPUTuneVCPUPin
	for _, pin := range spec.Pinning {
		if count(pin.VCPU) >= limit {
			return fmt.Errorf("cpu.pinning names vcpu %d, but the machine has at most %d, counted from 0; remove the pin or raise maxVcpus", pin.VCPU, limit)
		}
		pins = append(pins, libvirtxml.DomainCPUTuneVCPUPin{VCPU: count(pin.VCPU), CPUSet: string(pin.CPUSet)})
	}
	if pins != nil {
		r.domain.CPUTune = &libvirtxml.DomainCPUTune{VCPUPin: pins}
	}
	return nil
}

// topology defaults to one socket, because Windows uses only a few, or to one for each NUMA cell.
func (r *renderer) topology(spec v1alpha1.CPU) (*libvirtxml.DomainCPUTopology, error) {
	vcpus, sockets := int(r.maxVCPUs()), max(len(spec.NUMACells), 1)
	switch t := spec.Topology; {
	case t != nil:
		return &libvirtxml.DomainCPUTopology{Sockets: int(t.Sockets), Cores: int(t.Cores), Threads: int(t.Threads)}, nil
	case r.Adopted:
		return r.resizedTopology(vcpus)
	case vcpus%sockets != 0:
		sockets = 1
	}
	return &libvirtxml.DomainCPUTopology{Sockets: sockets, Cores: vcpus / sockets, Threads: 1}, nil
}

// resizedTopology fits an adopted machine's own topology to a number of vCPUs. Sockets and threads stay, and the cores change.
func (r *renderer) resizedTopology(vcpus int) (*libvirtxml.DomainCPUTopology, error) {
	if r.domain.VCPU == nil || find(r.Defined, "cpu/topology") == nil {
		return nil, nil
	}
	own := func(name string) int { return int(number(r.defined("cpu/topology/@" + name))) }
	t := &libvirtxml.DomainCPUTopology{Sockets: own("sockets"), Dies: own("dies"), Clusters: own("clusters"), Cores: own("cores"), Threads: own("threads")}
	has, step := int(VCPUsOf(r.Defined).Max), max(t.Sockets, 1)*max(t.Dies, 1)*max(t.Clusters, 1)*max(t.Threads, 1)
	switch {
	case vcpus == has:
		r.inherited = append(r.inherited, "cpu/topology")
	case vcpus%step == 0:
		t.Cores = vcpus / step
	case t.Sockets == has && find(r.Defined, NUMACells) == nil:
		// Each vCPU has a socket of its own.
		t.Sockets = vcpus
	default:
		return nil, fmt.Errorf("vcpus: %d vCPUs do not divide among the machine's %d sockets with %d threads in a core; write a multiple of %d, or write cpu.topology",
			vcpus, t.Sockets, t.Threads, step)
	}
	return t, nil
}
