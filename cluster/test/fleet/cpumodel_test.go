//go:build e2e

package fleet

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAMachineKeepsTheCPUModelThatItsGroupHadAtFirst(t *testing.T) {
	t.Parallel()
	r := &rack{Fleet: harness.NewFleet(t, 1, harness.HostOptions{}), t: t}
	kvm := r.Members[0]
	// A change of the group may reach the provider after a new machine does, so the machine waits for a quota in the same edit.
	createWith := func(model string, d *v1alpha1.Domain) {
		d.Labels = map[string]string{v1alpha1.LabelTenant: d.Name}
		r.Update(r.Group, func() {
			r.Group.Spec.CPUModel, r.Group.Spec.Quotas = model, append(r.Group.Spec.Quotas, v1alpha1.Quota{Tenant: d.Name})
		})
		r.Create(d)
		r.WaitReady(d)
	}
	r.Update(r.Group, func() { r.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: v1alpha1.AnyTenant, Machines: new(int64(0))}} })
	early, running, stopped, own, late := r.machine("early", "64Mi"), r.machine("running", "64Mi"), r.machine("stopped", "64Mi"), r.machine("own", "64Mi"), r.machine("late", "64Mi")
	running.Spec.ForProvider.PowerState, own.Spec.ForProvider.CPU = v1alpha1.PowerRunning, &v1alpha1.CPU{Mode: "host-model"}
	createWith("", early)
	for _, d := range []*v1alpha1.Domain{running, stopped, own} {
		createWith("Nehalem", d)
	}
	createWith("Westmere", late)

	calls := r.MutatingCalls()
	r.Reconcile(1, early, running, stopped, own)
	if more := r.MutatingCalls() - calls; more != 0 || len(running.Status.AtProvider.PendingChanges) > 0 {
		t.Errorf("the group's new model caused %d mutating calls, and the pending changes %v", more, running.Status.AtProvider.PendingChanges)
	}
	for _, d := range []*v1alpha1.Domain{early, stopped} {
		kvm.Virsh("undefine", d.Name)
		r.Eventually(func() error {
			_, err := kvm.TryVirsh("domuuid", d.Name)
			return err
		})
	}
	for d, want := range map[*v1alpha1.Domain]string{early: "maximum", running: "Nehalem", stopped: "Nehalem", own: "host-model", late: "Westmere"} {
		cpu := kvm.DomainXML(d.Name, "--inactive").CPU
		got := cpu.Mode
		if cpu.Model != nil {
			got = cpu.Model.Value
		}
		if got != want {
			t.Errorf("%s has the CPU %s, want %s", d.Name, got, want)
		}
	}
}
