//go:build e2e

package domain_test

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var stoppingSince = regexp.MustCompile(`"stoppingSince":"[^"]+"`)

// It is not parallel, because it stops the provider.
func TestARestartOfTheProviderChangesNothing(t *testing.T) {
	quiet, e := harness.New(t), harness.New(t)
	normalised := quiet.Domain("normalised")
	p := &normalised.Spec.ForProvider
	p.Machine, p.Firmware, p.Memory = "q35", &v1alpha1.Firmware{Type: "efi"}, harness.Quantity("200M")
	p.CPU = &v1alpha1.CPU{Mode: "host-model"}
	p.XMLPatches = []v1alpha1.XMLPatch{
		{Op: v1alpha1.PatchAdd, Path: "/domain", XML: "<pm><suspend-to-mem enabled='no'/><unknown/></pm>"},
		{Op: v1alpha1.PatchAdd, Path: "/domain/devices", XML: "<input type='tablet'/>"},
	}
	deaf := e.Domain("deaf")
	deaf.Spec.ForProvider.ShutdownTimeout = timeout(time.Hour)
	quiet.Create(normalised)
	e.Create(deaf)
	quiet.WaitReady(normalised)
	change(quiet, normalised, func(p *spec) { p.CPU.Pinning = []v1alpha1.CPUPin{{CPUSet: "1,0"}} })
	waitPending(quiet, normalised, "cpu.pinning")
	quiet.WaitEvent(normalised, "PatchIgnored", "/domain/pm/unknown")
	id, calls := runID(quiet, normalised), quiet.MutatingCalls()
	quiet.Reconcile(20, normalised)
	same(t, "mutating calls in twenty reconciles", quiet.MutatingCalls(), calls)

	e.WaitReady(deaf)
	e.Update(deaf, func() { deaf.Spec.ForProvider.PowerState = v1alpha1.PowerStopped })
	e.WaitReason(deaf, xpv2.ReasonUnavailable, "asked to shut down")
	waitState(e, deaf, v1alpha1.DomainStopping)
	asked := stoppingSince.FindString(e.Virsh("dumpxml", deaf.Name))

	harness.KillProvider(t)
	harness.StartProvider(t)

	t.Run("what libvirt normalised is no drift", func(t *testing.T) {
		quiet := quiet.For(t)
		quiet.Reconcile(3, normalised)
		same(t, "mutating calls of the new provider", quiet.MutatingCalls(), 0)
		same(t, "the domain's ID", runID(quiet, normalised), id)
		waitPending(quiet, normalised, "cpu.pinning")
	})

	t.Run("a guest that ignores the request is forced off at its first deadline", func(t *testing.T) {
		e := e.For(t)
		e.Reconcile(1, deaf)
		same(t, "state", deaf.Status.AtProvider.State, v1alpha1.DomainStopping)
		if again := stoppingSince.FindString(e.Virsh("dumpxml", deaf.Name)); asked == "" || again != asked {
			t.Fatalf("the shutdown began at %s, and after the restart at %s", asked, again)
		}
		change(e, deaf, func(p *spec) { p.ShutdownTimeout = timeout(3 * time.Second) })
		same(t, "state", e.Virsh("domstate", "--reason", deaf.Name), "shut off (destroyed)")
		e.WaitEvent(deaf, "ShutdownForced")
	})
}

func TestThePowerStateIsEnforcedBothWays(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	vm := env.Domain("vm")
	env.Create(vm)
	env.WaitReady(vm)

	t.Run("a paused guest is resumed", func(t *testing.T) {
		e := env.For(t)
		e.Virsh("suspend", vm.Name)
		e.Eventually(func() error { return harness.Contains(e.Virsh("domstate", "--reason", vm.Name), "running (unpaused)") })
	})

	t.Run("each new restart token restarts once", func(t *testing.T) {
		e := env.For(t)
		for _, token := range []string{"1", "2"} {
			id := runID(e, vm)
			change(e, vm, func(p *spec) { p.RestartToken = token })
			waitRestarted(e, vm, id)
		}
		id := runID(e, vm)
		change(e, vm, func(p *spec) { p.RestartToken = "" })
		staysSettled(t, e, vm)
		same(t, "the domain's ID", runID(e, vm), id)
	})

	t.Run("a shutdown that is called off forces nothing", func(t *testing.T) {
		e := env.For(t)
		id := runID(e, vm)
		e.Update(vm, func() {
			vm.Spec.ForProvider.PowerState, vm.Spec.ForProvider.ShutdownTimeout = v1alpha1.PowerStopped, timeout(time.Hour)
		})
		waitState(e, vm, v1alpha1.DomainStopping)
		change(e, vm, func(p *spec) { p.PowerState, p.ShutdownTimeout = v1alpha1.PowerRunning, timeout(0) })
		waitState(e, vm, v1alpha1.DomainRunning)
		same(t, "the domain's ID", runID(e, vm), id)
	})

	t.Run("a guest can be stopped while its spec waits for something", func(t *testing.T) {
		e := env.For(t)
		e.Update(vm, func() {
			vm.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
			vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "late", VolumeRef: &v1alpha1.Reference{Name: "missing"}}}
		})
		e.WaitReason(vm, v1alpha1.ReasonWaitingForDependency, "disks[late]", "missing")
		waitState(e, vm, v1alpha1.DomainStopped)
		change(e, vm, func(p *spec) { p.Disks = nil })
	})

	t.Run("a stopped domain that is started by hand is stopped", func(t *testing.T) {
		e := env.For(t)
		// The provider may stop it before virsh has its answer.
		_, _ = e.TryVirsh("start", vm.Name)
		e.Eventually(func() error { return harness.Contains(e.Virsh("domstate", vm.Name), "shut off") })
	})

	t.Run("an unmanaged one is left as it is", func(t *testing.T) {
		e := env.For(t)
		change(e, vm, func(p *spec) { p.PowerState = v1alpha1.PowerUnmanaged })
		same(t, "state", vm.Status.AtProvider.State, v1alpha1.DomainStopped)
		e.Virsh("start", vm.Name)
		id := runID(e, vm)
		change(e, vm, func(p *spec) {
			p.RestartToken, p.RestartPolicy, p.VCPUs = "3", v1alpha1.RestartAutomatic, new(int32(2))
		})
		waitPending(e, vm, "vcpus")
		same(t, "the domain's ID", runID(e, vm), id)
	})
}

func TestAFailedFirstStartIsRetriedOnTheSameDomain(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	file := filepath.Join(harness.Dir(t), "late.img")
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "root", File: v1alpha1.HostPath(file), Format: "raw"}}
	e.Create(vm)
	e.WaitReason(vm, v1alpha1.ReasonStartFailed, vm.Name, file)
	uuid := e.Virsh("domuuid", vm.Name)

	e.Run("truncate", "--size=1M", file)
	e.WaitReady(vm)
	same(t, "UUID", vm.Status.AtProvider.UUID, uuid)
	same(t, "definitions", e.Calls("call=DomainDefineXML"), 1)
}

func TestAGuestThatKeepsCrashingIsStartedAfterAPause(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// With nothing to boot, an s390x machine crashes at once.
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Arch = "s390x"
	e.Create(vm)
	e.WaitEvent(vm, "GuestCrashed")
	e.WaitReason(vm, v1alpha1.ReasonStartFailed, "crashed soon after", "starts in a row", "QEMU log")
}

func TestOnlyTheAutomaticPolicyRestartsForAChange(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.RestartPolicy = v1alpha1.RestartManual
	e.Create(vm)
	e.WaitReady(vm)
	id := runID(e, vm)

	change(e, vm, func(p *spec) { p.VCPUs = new(int32(2)) })
	e.Reconcile(2, vm)
	waitPending(e, vm, "vcpus")
	same(t, "the domain's ID under Manual", runID(e, vm), id)

	change(e, vm, func(p *spec) { p.RestartPolicy = v1alpha1.RestartAutomatic })
	waitRestarted(e, vm, id)
	waitSettled(e, vm)
	same(t, "vCPUs", vm.Status.AtProvider.VCPUs, 2)
}

func TestAGuestIsForcedOffAfterItsShutdownTimeout(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	// With no system, the machine never shuts down by itself.
	vm := e.Domain("vm")
	e.Create(vm)
	e.WaitReady(vm)
	t.Cleanup(func() { e.Update(vm, func() { vm.Spec.ForProvider.ShutdownTimeout = timeout(0) }) })

	asked := time.Now()
	e.Update(vm, func() {
		vm.Spec.ForProvider.PowerState, vm.Spec.ForProvider.ShutdownTimeout = v1alpha1.PowerStopped, timeout(time.Hour)
	})
	e.WaitReason(vm, xpv2.ReasonUnavailable, "forced off if it takes over 1h0m0s")
	e.Reconcile(1, vm)
	same(t, "state within the timeout", e.Virsh("domstate", vm.Name), "running")

	change(e, vm, func(p *spec) { p.ShutdownTimeout = timeout(time.Second) })
	same(t, "state after the timeout", e.Virsh("domstate", "--reason", vm.Name), "shut off (destroyed)")
	e.WaitEvent(vm, "ShutdownForced")
	if took := time.Since(asked); took >= 2*time.Minute {
		t.Errorf("the guest was forced off after %s, as it would be by default", took)
	}
}
