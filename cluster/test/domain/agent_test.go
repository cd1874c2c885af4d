//go:build e2e

package domain_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestTheAgentIsAskedWithoutChangingItsSettings(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	root := e.Overlay("root")
	vm := e.Guest("vm", root)
	// No address ever comes, so the agent is asked again and again.
	vm.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", Bridge: hostLink(t, e)}}
	vm.Spec.ForProvider.CloudInit = harness.Script("lab-agent")
	e.Create(root)
	release := e.GuestSlots(1)
	e.Create(vm)
	e.WaitCondition(vm, v1alpha1.TypeAgentConnected, corev1.ConditionTrue)
	release()

	// libvirt has no call that reads the timeout.
	timeoutAfterQueries := func() string {
		const call = "call=DomainInterfaceAddresses"
		before := e.Calls(call)
		e.Eventually(func() error {
			if queries := e.Calls(call) - before; queries < 4 {
				return fmt.Errorf("%d queries", queries)
			}
			return nil
		})
		return e.Run("grep", "-o", "<agentTimeout>.*</agentTimeout>", "/run/libvirt/qemu/"+vm.Name+".xml")
	}
	same(t, "libvirt's default", timeoutAfterQueries(), "<agentTimeout>-2</agentTimeout>")
	e.Virsh("guest-agent-timeout", vm.Name, "--timeout", "600")
	same(t, "another tool's timeout", timeoutAfterQueries(), "<agentTimeout>600</agentTimeout>")

	e.InGuest(vm.Name, "(sleep 1; killall -STOP qemu-ga) >/dev/null 2>&1 &")
	e.WaitCondition(vm, v1alpha1.TypeAgentConnected, corev1.ConditionFalse, "NotAnswering")
}
