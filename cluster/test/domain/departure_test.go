//go:build e2e

package domain_test

import (
	"regexp"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var startHere = regexp.MustCompile(`annotation (\S+): "([^"]+)"`)

// It is not parallel, because it stops the provider.
func TestAMachineThatWasMigratedAwayDoesNotRunTwice(t *testing.T) {
	options := harness.HostOptions{LAN: true}
	e, other := harness.NewOn(t, harness.NewHost(t, options)), harness.NewHost(t, options)
	defined, undefined, definedUnseen, undefinedUnseen, removed := e.Domain("defined"), e.Domain("undefined"), e.Domain("defined-unseen"), e.Domain("undefined-unseen"), e.Domain("removed")
	forgotten, forgottenStopped, turnedBack := e.Domain("forgotten"), e.Domain("forgotten-stopped"), e.Domain("turned-back")
	left := []*v1alpha1.Domain{defined, undefined, definedUnseen, undefinedUnseen, forgotten, forgottenStopped, turnedBack}
	for _, vm := range left {
		e.Create(vm)
	}
	e.Create(removed)
	e.WaitReady(defined, undefined, definedUnseen, undefinedUnseen, forgotten, forgottenStopped, turnedBack, removed)
	noneRuns := func() {
		t.Helper()
		for _, vm := range left {
			e.Reconcile(1, vm)
			e.WaitReason(vm, v1alpha1.ReasonLost, "migrat")
		}
		same(t, "what runs", e.Virsh("list", "--name"), "")
	}

	t.Log("a domain that is seen to be removed is defined again")
	id := runID(e, removed)
	e.Update(removed, func() {
		meta.AddAnnotations(removed, map[string]string{meta.AnnotationKeyReconciliationPaused: "true"})
	})
	e.WaitFor(removed, "paused", func() bool { return removed.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcilePaused })
	e.Virsh("destroy " + removed.Name + "; undefine " + removed.Name)
	e.Update(removed, func() { meta.RemoveAnnotations(removed, meta.AnnotationKeyReconciliationPaused) })
	e.Eventually(func() error { return harness.Contains(e.Virsh("list", "--name"), removed.Name) })
	waitRestarted(e, removed, id)
	e.Remove(removed)

	t.Log("they are migrated")
	e.Migrate(defined.Name, other)
	e.Migrate(undefined.Name, other, "--persistent", "--undefinesource")
	e.WaitReason(defined, v1alpha1.ReasonLost, "was migrated away")
	e.WaitReason(undefined, v1alpha1.ReasonLost, "was migrated away")
	harness.KillProvider(t)
	e.Migrate(definedUnseen.Name, other)
	e.Migrate(undefinedUnseen.Name, other, "--persistent", "--undefinesource")
	harness.StartProvider(t)
	e.WaitReason(definedUnseen, v1alpha1.ReasonLost, "was migrated away")
	e.WaitReason(undefinedUnseen, v1alpha1.ReasonLost, "vanished")

	t.Log("libvirt forgets a migration, and the other host has a config")
	config := e.ClusterConfig(e.Name("other"), other.URI())
	e.Create(config)
	t.Cleanup(func() { e.Remove(config) })
	harness.KillProvider(t)
	e.Migrate(forgotten.Name, other)
	e.Migrate(forgottenStopped.Name, other)
	e.Update(forgottenStopped, func() { forgottenStopped.Spec.ForProvider.PowerState = v1alpha1.PowerStopped })
	e.Migrate(turnedBack.Name, other)
	e.StopDaemon()
	e.StartDaemon()
	// The other host finds nobody on its own loopback.
	if other.TryMigrate(turnedBack.Name, e.Host, "--migrateuri", "tcp://127.0.0.1") == nil {
		t.Fatal("the migration back has not failed")
	}
	same(t, "the state after it", e.Virsh("domstate", "--reason", turnedBack.Name), "shut off (failed)")
	harness.StartProvider(t)
	noneRuns()

	t.Log("neither a restart token nor a reboot of the host starts one")
	e.Update(defined, func() { defined.Spec.ForProvider.RestartToken = "1" })
	e.Reboot(true)
	noneRuns()
	staysSettled(t, e, left...)

	t.Log("one that is migrated back is managed again")
	other.Migrate(undefined.Name, e.Host, "--undefinesource")
	e.WaitReady(undefined)
	harness.Must(t, harness.Contains(e.Virsh("dominfo", undefined.Name), "running", "Persistent:     yes", "Autostart:      enable"))

	t.Log("the annotation starts one here, once")
	for _, vm := range []*v1alpha1.Domain{defined, undefinedUnseen} {
		other.Virsh("destroy", vm.Name)
		advice := startHere.FindStringSubmatch(e.WaitReason(vm, v1alpha1.ReasonLost))
		e.Kubectl("annotate", "domain", vm.Name, advice[1]+"="+advice[2])
		e.WaitReady(vm)
		same(t, "state", e.Virsh("domstate", vm.Name), "running")
	}
	e.Migrate(defined.Name, other)
	e.WaitReason(defined, v1alpha1.ReasonLost)

	e.Remove(defined, undefined, definedUnseen, undefinedUnseen, forgotten, forgottenStopped, turnedBack)
	same(t, "domains and records left", e.Virsh("list", "--all", "--name")+e.Virsh("secret-list"), "")
	same(t, "the guest on the other host", other.Virsh("domstate", defined.Name), "running")
}

func TestGuestsThatAHostSavesToShutDownStaySaved(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	first, second := e.Domain("first"), e.Domain("second")
	e.Create(first, second)
	e.WaitReady(first, second)
	e.Virsh("managedsave " + first.Name + "; managedsave " + second.Name)
	e.Reconcile(1, second)
	e.WaitReason(second, xpv2.ReasonUnavailable, "shutting down")
	same(t, "state", e.Virsh("domstate", "--reason", second.Name), "shut off (saved)")

	e.Reboot(false)
	e.Eventually(func() error {
		return harness.Contains(e.Virsh("domstate", "--reason", second.Name), "running (restored)")
	})
	e.WaitReady(first, second)
}
