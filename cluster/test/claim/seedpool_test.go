//go:build e2e

package claim_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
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

	offerSeedPool("mistyped")
	later := p.ask(instance, team, "later", "powerState: Stopped")
	later.waitReason(v1alpha1.ReasonWaitingForDependency, `no pool "mistyped"`)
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

func TestOnlyNewMachinesLetTheirRootDiskFallBackToAClone(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team := p.team()
	m := p.ask(instance, team, "new", "powerState: Stopped")
	m.waitReady("Stopped")
	root := m.volume("root")
	equal(t, "cloneIfNoOverlay of a new machine", root.Spec.ForProvider.CloneIfNoOverlay, true)
	equal(t, "whether it is an overlay in a folder", strings.Contains(p.Virsh("vol-dumpxml", "--pool", p.SharedPool(), root.Name), "<backingStore"), true)

	// The first release made placements without that key.
	const step = `/spec/pipeline/0/input/inline/template`
	template := p.Kubectl("get", "composition", p.composition(instance), "--output=jsonpath={.spec.pipeline[0].input.inline.template}")
	install := func(template string) {
		p.Kubectl("patch", "composition", p.composition(instance), "--type=json", "--patch", fmt.Sprintf(`[{"op": "replace", "path": %q, "value": %q}]`, step, template))
	}
	install(strings.Replace(template, `"cloneIfNoOverlay" true`, "", 1))
	p.waitRevision(instance, 2)
	m = p.ask(instance, team, "earlier", "powerState: Stopped")
	m.waitReady("Stopped")
	before := m.volume("root")
	equal(t, "cloneIfNoOverlay of an earlier machine", before.Spec.ForProvider.CloneIfNoOverlay, false)

	install(template)
	p.waitRevision(instance, 3)
	m.edit("{cpus: 2}")
	domain := m.domain()
	p.WaitFor(domain, "composed again", func() bool { return *domain.Spec.ForProvider.VCPUs == 2 })
	equal(t, "the generation of its root disk after an upgrade", m.volume("root").Generation, before.Generation)
}

func (p *platform) waitRevision(k kind, revision int) {
	p.t.Helper()
	p.Eventually(func() error {
		revisions := p.Kubectl("get", "compositionrevisions", "--selector=crossplane.io/composition-name="+p.composition(k), "--output=jsonpath={.items[*].spec.revision}")
		return harness.Contains(revisions, strconv.Itoa(revision))
	})
}
