//go:build e2e

package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAPoolWhoseStorageHangsHoldsUpOnlyWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{Shared: true}))
	pool := e.Pool("sick")
	pool.Spec.ForProvider.Path = host.SharedDir + "/" + pool.Name
	sick := []harness.Managed{pool}
	// They are more than the five calls that libvirtd serves for a client at a time.
	for i := range 8 {
		sick = append(sick, e.Volume(fmt.Sprint("sick", i), v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Format: "raw", Capacity: harness.Quantity("1Mi")}))
	}
	healthy := newStack(e)
	all := append(healthy.all(), sick...)
	e.Create(objects(all)...)
	e.Eventually(allReady(e, all...))

	thaw := func() { e.Run(layout.Lab, "resume", host.SharedService) }
	t.Cleanup(thaw)
	e.Run(layout.Lab, "pause", host.SharedService)
	e.Kubectl("annotate", "volumes", "--all", "look=again")
	for _, resource := range sick {
		e.WaitReason(resource, v1alpha1.ReasonPoolUnresponsive, pool.Name, "check the storage")
	}

	e.Reconcile(2, all...)
	root := e.Volume("root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(healthy.pool), Format: "raw", Capacity: harness.Quantity("1Mi")})
	newcomer := idleDomain(e, "newcomer", root, healthy.network, 11)
	e.Create(root, newcomer)
	e.Update(healthy.domain, func() { healthy.domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped })
	e.Eventually(allReady(e, append(healthy.all(), root, newcomer)...))

	thaw()
	e.Eventually(allReady(e, all...))
	for _, warning := range e.Warnings() {
		if strings.Contains(warning, string(v1alpha1.ReasonHostUnreachable)) {
			t.Errorf("the host was given up: %s", warning)
		}
	}
}
