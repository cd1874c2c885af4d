//go:build e2e

package claim_test

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func TestSeedPoolHoldsTheGeneratedDisksOfMachinesNotYetDefined(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team, seeds := p.team(), p.Pool("seeds")
	p.Create(seeds)
	p.WaitReady(seeds)
	offerSeedPool := func(pool string) {
		p.offer(strings.Replace(p.location("default"), "networks:", "seedPool: "+pool+", networks:", 1))
	}
	earlier := p.ask(virtualMachine, team, "earlier", "powerState: Stopped")
	earlier.waitReady("Stopped")
	root := earlier.volume("root")
	equal(t, "cloneIfNoOverlay", root.Spec.ForProvider.CloneIfNoOverlay, true)
	equal(t, "whether it is an overlay in a folder", strings.Contains(p.Virsh("vol-dumpxml", "--pool", p.SharedPool(), root.Name), "<backingStore"), true)

	offerSeedPool("mistyped")
	later := p.ask(instance, team, "later", "powerState: Stopped")
	later.waitReason(v1alpha1.ReasonWaitingForDependency, "seedPool")
	offerSeedPool(seeds.Name)
	later.edit("{cpus: 2}")
	later.waitReady("Stopped")

	earlier.edit("{cpus: 2}")
	domain := earlier.domain()
	p.WaitFor(domain, "composed again", func() bool { return *domain.Spec.ForProvider.VCPUs == 2 })
	equal(t, "the earlier machine's pool for cloud-init", domain.Spec.ForProvider.CloudInit.Pool, "")
	files := strings.Fields(p.Run("ls", seeds.Spec.ForProvider.Path))
	if len(files) != 1 || !strings.HasPrefix(files[0], later.domain().Status.AtProvider.UUID) {
		t.Errorf("the seed pool holds %v, want the later machine's disk", files)
	}

	later.remove()
	equal(t, "what is left in the seed pool", p.Run("ls", seeds.Spec.ForProvider.Path), "")
}
