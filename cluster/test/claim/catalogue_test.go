//go:build e2e

package claim_test

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Released names must never change: a rebuilt cluster finds its machines and retained disks by them.
func TestNamesDeriveFromGroupNamespaceAndName(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team := p.team()
	team.Namespace = "default"
	long := "a.b" + strings.Repeat("c", 60)
	for _, c := range []struct {
		kind                 kind
		name, want, hostname string
	}{
		{virtualMachine, "pinned", "default-pinned-be3a76d7", "default-pinned-be3a76d7"},
		{instance, "pinned-too", "default-pinned-too-62db96c7", "default-pinned-too-62db96c7"},
		{virtualMachine, long, "default-" + long + "-aac90a81", "default-a-b" + strings.Repeat("c", 43) + "-aac90a81"},
	} {
		m := p.ask(c.kind, team, c.name, "{powerState: Stopped, dataDisks: [{name: logs, size: 1Mi}]}")
		m.waitReady("Stopped")
		domain := m.domain()
		equal(t, "the Domain's name", domain.Name, c.want)
		equal(t, "the root disk's name", domain.Spec.ForProvider.Disks[0].VolumeRef.Name, c.want+"-root")
		equal(t, "the data disk's name", domain.Spec.ForProvider.Disks[1].VolumeRef.Name, c.want+"-data-logs")
		want := map[string]any{"instance-id": c.want, "local-hostname": c.hostname}
		if diff := cmp.Diff(want, parse(t, *domain.Spec.ForProvider.CloudInit.MetaData.Value)); diff != "" {
			t.Errorf("meta-data (-want +got):\n%s", diff)
		}
	}
}

func TestAClaimSaysWhyTheCatalogueCannotServeIt(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team := p.team()
	p.offer(p.location("default"), "bare: {networks: {default: {network: n}, both: {network: n, bridge: b}}, images: {tiny: {pool: p, firmware: uefi}}}")
	for name, c := range map[string]struct {
		fields  string
		reason  xpv2.ConditionReason
		message string
	}{
		"location": {"location: moon", "UnknownLocation", `location "moon" is not in the catalogue: choose one of [bare default]`},
		"image":    {`image: "{{ . }}"`, "UnknownImage", `image "{{ . }}" is not offered at location "default": choose one of [tiny]`},
		"network":  {"network: dmz", "UnknownNetwork", `network "dmz" is not offered at location "default": choose one of [default]`},
		"both":     {"{location: bare, network: both}", "InvalidCatalogue", "needs either network or bridge"},
		"bare": {
			"location: bare", "InvalidCatalogue",
			"the image's volume, the location's pool, a hostGroup or the location's providerConfig, the image's firmware (bios or efi)",
		},
	} {
		p.ask(virtualMachine, team, name, c.fields).waitReason(c.reason, c.message)
	}

	p.Remove(p.catalogue())
	early := p.ask(instance, team, "early", "powerState: Stopped")
	early.waitReason("NoCatalogue", "libvirt-catalogue")
	if composed := p.composed(); len(composed) > 0 || len(team.Resources()) > 0 {
		t.Errorf("machines that cannot be placed made resources: %v, %v", composed, team.Resources())
	}
	p.offer(p.location("default"))
	early.waitReady("Stopped")
}

func TestAClaimShowsWhatItsDiskWaitsFor(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.offer(strings.Replace(p.location("default"), p.SharedBase().Name, "late.qcow2", 1))
	m := p.ask(virtualMachine, p.team(), "web", "powerState: Stopped")
	m.waitReason(v1alpha1.ReasonWaitingForDependency, "root disk: ", `image "tiny" is not available`)

	base := p.Volume("base", v1alpha1.VolumeParameters{CloneFrom: &v1alpha1.VolumeOrigin{Volume: p.SharedBase()}})
	base.Name = "late.qcow2"
	p.Create(base)
	m.waitReady("Stopped")
}

func TestTheCatalogueChoosesClonesFirmwareAndNetworks(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.offer(strings.NewReplacer("tiny: {", "tiny: {clone: true, firmware: efi, ", "networks: {", "networks: {office: {bridge: br7}, ").Replace(p.location("default")))
	m := p.ask(virtualMachine, p.team(), "web", "{powerState: Stopped, network: office}")
	m.waitReady("Stopped")
	name := m.domain().Name
	defined := p.DomainXML(name)
	equal(t, "the bridge", defined.Devices.Interfaces[0].Source.Bridge.Bridge, "br7")
	equal(t, "the firmware", m.domain().Status.AtProvider.Firmware, "efi")
	equal(t, "whether the root disk is an overlay", strings.Contains(p.Virsh("vol-dumpxml", "--pool", p.SharedPool(), name+"-root"), "<backingStore"), false)

	before := p.composed()
	m.edit("{network: dmz}")
	m.waitReason("UnknownNetwork", "[default office]")
	if diff := cmp.Diff(before, p.composed()); diff != "" {
		t.Errorf("an unknown network changed the machine (-before +after):\n%s", diff)
	}

	m.edit("{network: default}")
	domain := m.domain()
	p.WaitFor(domain, "the other network", func() bool { return domain.Spec.ForProvider.Interfaces[0].Network == p.network.Name })
	p.WaitReady(domain)
	equal(t, "the network", p.DomainXML(name).Devices.Interfaces[0].Source.Network.Network, p.network.Name)
}

func TestAnInstanceTakesNoPlacementFromAnObjectThatItsTeamCanWrite(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team := p.team()
	team.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: team.Namespace, Name: "own", Annotations: map[string]string{
		"crossplane.io/composition-resource-name": "machine",
		"compute.libvirt.crossplane.io/placement": `{"name": "own", "pool": "unlisted", "networkName": "default"}`,
	}}})
	m := p.ask(instance, team, "web", "{powerState: Stopped, crossplane: {resourceRefs: [{apiVersion: v1, kind: ConfigMap, name: own}]}}")
	m.waitReason("ForeignResource", `ConfigMap "own"`)
	equal(t, "the number of composed resources", len(team.Resources()), 0)
}
