//go:build e2e

package faults

import (
	"fmt"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAskingASettledGuestsAgentOpensNoConnection(t *testing.T) {
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{Bridge: true}))
	root := e.Overlay("root")
	e.Create(root)
	guest := e.Guest("guest", root)
	guest.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", Bridge: host.BridgeName}}
	e.Boot(guest)
	// A guest that has just got its address is asked without a break for a minute. A new provider knows nothing of that.
	harness.RestartProviderWith(t)

	connectionsAfter := func(queries int) int {
		e.Eventually(func() error {
			e.Reconcile(1, guest)
			if asked := e.Calls("call=QEMUDomainAgentCommand"); asked < queries {
				return fmt.Errorf("%d queries", asked)
			}
			return nil
		})
		return e.Calls("call=ConnectOpen")
	}
	if before, after := connectionsAfter(2), connectionsAfter(4); after != before {
		t.Errorf("two queries opened %d connections", after-before)
	}
}
