//go:build e2e

package realhosts

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// onStockHost has a config with no virtType, as the install page writes it. That is also far quicker than emulating twice.
func onStockHost(t *testing.T) *harness.Env {
	t.Helper()
	e := harness.NewOn(t, harness.StockHost(t))
	config := &v1alpha1.ClusterProviderConfig{}
	config.Name = e.Config
	e.Update(config, func() { config.Spec.VirtType = "" })
	e.WaitReady(config)
	return e
}

// KVM under emulation sometimes hangs a booting guest, so this one has no disk.
func TestKVMIsTheDefaultWhereTheHostOffersIt(t *testing.T) {
	t.Parallel()
	e := onStockHost(t)
	domain := e.Domain("kvm")
	e.Create(domain)
	wantConfined(t, e, domain)
	if live := e.DomainXML(domain.Name); live.Type != "kvm" || live.CPU.Mode != "host-passthrough" {
		t.Errorf("the domain has the type %s and the CPU mode %s, want kvm and host-passthrough", live.Type, live.CPU.Mode)
	}
	harness.Must(t, harness.Contains(e.Virsh("qemu-monitor-command", "--hmp", domain.Name, "info kvm"), "kvm support: enabled"))
	e.Reconcile(1, domain)
	before := e.MutatingCalls()
	e.Reconcile(2, domain)
	if after := e.MutatingCalls(); after != before {
		t.Errorf("a settled domain made %d calls that change the host", after-before)
	}
}
