//go:build e2e

package faults

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const procDomainGetXMLDesc = 14

func TestAForeignGuestThatDoesNotAnswerHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	e, p := behindProxy(t, harness.HostOptions{})
	const stuck = "stuck-guest"
	lan := e.Network("lan")
	e.Create(lan)
	e.WaitReady(lan)
	e.VirshXML(fmt.Sprintf("<domain type='qemu'><name>%s</name><memory>65536</memory><os><type>hvm</type></os></domain>", stuck), "define")
	// This is what libvirt 11 does for a guest whose job does not end.
	p.setJudge(func(f frame) verdict {
		if f.Procedure == procDomainGetXMLDesc && bytes.Contains(f.arguments(), []byte(stuck)) {
			return loseCall
		}
		return pass
	})

	root := e.Overlay("root")
	vm := e.Guest("vm", root)
	vm.Spec.ForProvider.PowerState, vm.Spec.ForProvider.CloudInit = v1alpha1.PowerStopped, harness.Script("true")
	e.Create(root, vm)
	e.WaitReady(root, vm)
	e.Remove(vm)

	// Whether it uses the network cannot be told.
	e.Delete(lan)
	e.WaitReason(lan, v1alpha1.ReasonInUse, stuck)
	p.cut()
	e.WaitGone(lan)
}
