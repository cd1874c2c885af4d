//go:build e2e

package firstboot

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestGeneratedVolumeStaysForAMachineOnAnotherHostOfItsPool(t *testing.T) {
	t.Parallel()
	folder := harness.Dir(t)
	join := func() (*harness.Env, *v1alpha1.Pool) {
		e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
		pool := e.Pool("shared")
		pool.Spec.ForProvider.Path, pool.Spec.ForProvider.Shared = folder, new(true)
		e.Create(pool)
		e.WaitReady(pool)
		return e, pool
	}
	e, pool := join()
	other, _ := join()
	domain := stopped(e, "web")
	domain.Spec.ForProvider.CloudInit = &v1alpha1.CloudInit{GeneratedVolume: v1alpha1.GeneratedVolume{Pool: pool.Name}}
	e.Create(domain)
	e.WaitReady(domain)
	files := generatedFiles(t, e, domain)
	other.VirshXML(e.Virsh("dumpxml", domain.Name), "define")
	defer other.Virsh("undefine", domain.Name)

	e.Remove(domain)
	waitForFiles(e, pool, files...)
	e.WaitEvent(domain, "GeneratedVolumeLeft", other.Machine.Name)
}
