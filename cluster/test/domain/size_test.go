//go:build e2e

package domain_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAnAdoptedMachineGrowsInProportion(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := adopter(e, "vm", spec{VCPUs: new(int32(4)), Memory: harness.Quantity("96Mi")})
	defineByHand(t, e, vm.Name, `<memory unit='MiB'>96</memory><vcpu>4</vcpu><os><type arch='x86_64' machine='pc'>hvm</type></os><features><acpi/></features>
<cpu><topology sockets='2' cores='1' threads='2'/><numa><cell id='0' cpus='0-1' memory='64' unit='MiB'/><cell id='1' cpus='2-3' memory='32' unit='MiB'/></numa></cpu>`)
	e.Virsh("start", "--paused", vm.Name)
	e.Create(vm)
	e.WaitReady(vm)
	id := runID(e, vm)

	change(e, vm, func(p *spec) { p.VCPUs, p.Memory = new(int32(8)), harness.Quantity("192Mi") })
	waitPending(e, vm, "memory", "vcpus")
	grown := definition(e, vm)
	harness.Must(t, harness.Contains(grown, "sockets='2' dies='1' cores='2' threads='2'", "cpus='0-3' memory='131072'", "cpus='4-7' memory='65536'"))

	e.Update(vm, func() { vm.Spec.ForProvider.VCPUs = new(int32(10)) })
	e.WaitReason(vm, v1alpha1.ReasonInvalid, "10 vCPUs do not divide", "multiple of 4")
	same(t, "the definition", definition(e, vm), grown)

	change(e, vm, func(p *spec) { p.VCPUs, p.RestartToken = nil, "1" })
	waitRestarted(e, vm, id)
	waitSettled(e, vm)
	same(t, "the definition without vcpus in the spec", definition(e, vm), grown)
	same(t, "size", fmt.Sprint(vm.Status.AtProvider.VCPUs, " ", vm.Status.AtProvider.MaxMemory), "8 192Mi")
}

func TestWhatLibvirtDoesNotKeepIsNotReportedAsDone(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	add := func(path, xml string) []v1alpha1.XMLPatch {
		return []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: path, XML: xml}}
	}
	cell := add("/domain/cpu", "<numa><cell id='0' cpus='0' memory='192' unit='MiB'/></numa>")
	for name, tc := range map[string]struct {
		edit    func(*spec)
		phrases []string
	}{
		"limit": {func(p *spec) {
			p.XMLPatches, p.Memory, p.MaxMemory = cell, harness.Quantity("64Mi"), harness.Quantity("128Mi")
		}, []string{"maxMemory", "NUMA cells of 192Mi", "128Mi"}},
		"cells": {func(p *spec) { p.XMLPatches, p.VCPUs = cell, new(int32(2)) }, []string{"vcpus", "hold 1 of the 2"}},
		"list": {func(p *spec) {
			p.VCPUs, p.MaxVCPUs = new(int32(2)), new(int32(3))
			p.XMLPatches = add("/domain", "<vcpus><vcpu id='0' enabled='yes' hotpluggable='no'/><vcpu id='1' enabled='no' hotpluggable='yes'/></vcpus>")
		}, []string{"vcpus", "did not keep 2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := env.For(t)
			vm := e.Domain(name)
			vm.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
			e.Create(vm)
			e.WaitReady(vm)
			e.Update(vm, func() { tc.edit(&vm.Spec.ForProvider) })
			e.WaitReason(vm, v1alpha1.ReasonInvalid, tc.phrases...)
			change(e, vm, func(p *spec) { p.XMLPatches = nil })
			waitSettled(e, vm)
		})
	}
}

func TestDeclaredNUMACellsFollowTheMachinesSize(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	p := &vm.Spec.ForProvider
	p.VCPUs, p.CPU, p.RestartPolicy = new(int32(2)), &v1alpha1.CPU{NUMACells: make([]v1alpha1.NUMACell, 2)}, v1alpha1.RestartAutomatic
	e.Create(vm)
	e.WaitReady(vm)
	qemuHas := func(phrases ...string) {
		e.Eventually(func() error {
			nodes, err := e.TryVirsh("qemu-monitor-command", "--hmp", vm.Name, "info numa")
			return cmp.Or(err, harness.Contains(nodes, phrases...))
		})
		waitSettled(e, vm)
	}
	qemuHas("2 nodes", "node 1 cpus: 1", "node 1 size: 96 MB")

	change(e, vm, func(p *spec) { p.VCPUs, p.Memory = new(int32(4)), harness.Quantity("256Mi") })
	qemuHas("node 1 cpus: 2 3", "node 1 size: 128 MB")

	e.Update(vm, func() { vm.Spec.ForProvider.VCPUs = new(int32(3)) })
	e.WaitReason(vm, v1alpha1.ReasonInvalid, "cpu.numaCells", "3 vCPUs do not divide", "give each cell its cpus")
	change(e, vm, func(p *spec) {
		p.CPU.NUMACells = []v1alpha1.NUMACell{{CPUs: "1,0", Memory: harness.Quantity("0.1875Gi")}, {CPUs: "2", Memory: harness.Quantity("64Mi")}}
	})
	qemuHas("node 0 cpus: 0 1", "node 0 size: 192 MB", "node 1 size: 64 MB")
	staysSettled(t, e, vm)
}
