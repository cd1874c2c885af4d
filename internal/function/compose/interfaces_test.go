package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func withDefaultNetwork(entry string) string {
	return strings.Replace(testCatalogue, "default: {network: lan}", entry, 1)
}

const guarded = "default: {network: lan, antiSpoof: true}"

func TestEachNetworkGetsAnInterfaceWithTheFirewallAndTheHostname(t *testing.T) {
	w := newWorld(t, "{hostname: web, firewall: {ingress: []}, extraNetworks: [{name: office, address: 10.0.0.9}]}")
	w.offer(withDefaultNetwork(guarded))
	w.settle()
	equal(t, "the interfaces", sortedJSON(w.domain().Interfaces),
		`[{"antiSpoof":true,"firewall":{"ingress":[]},"hostname":"web","name":"eth0","network":"lan"},{"addresses":["10.0.0.9"],"bridge":"br0","firewall":{"ingress":[]},"hostname":"web","name":"office"}]`)
	cloudInit := w.domain().CloudInit
	if !cloudInit.ConfigureInterfaces || !strings.Contains(*cloudInit.MetaData.Value, `"local-hostname":"web"`) {
		t.Errorf("cloud-init is %s", sortedJSON(cloudInit))
	}

	before := sortedJSON(w.Desired)
	w.offer("{}")
	w.compose()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "the resources without the catalogue", sortedJSON(w.Desired), before)
}

func TestAntiSpoofEndsOnlyWhenItsOwnEntrySaysSo(t *testing.T) {
	for entry, want := range map[string]bool{
		"default: {network: lan}":                                        false,
		"default: {network: lan, antiSpoof: 'false'}":                    false,
		"default: {network: lan}, strict: {network: lan, antiSpoof: on}": false,
		"default: {network: lan, antiSpoof: ture}":                       true,
		"default: {network: lan, antispoof: true}":                       true,
		"default: {network: wan}":                                        true,
		"default: lan":                                                   true,
		"renamed: {network: lan}":                                        true,
	} {
		w := readyWorld(t, "{}")
		w.offer(withDefaultNetwork(guarded))
		w.compose()
		equal(t, "antiSpoof once it is turned on", w.domain().Interfaces[0].AntiSpoof, new(true))
		w.offer(withDefaultNetwork(entry))
		w.compose()
		equal(t, "antiSpoof with "+entry, w.domain().Interfaces[0].AntiSpoof != nil, want)
	}
}

func TestAMistakeInTheClaimKeepsOffNeitherAntiSpoofNorTheFirewall(t *testing.T) {
	for _, entry := range []string{guarded, "renamed: {network: lan, antiSpoof: true}"} {
		w := readyWorld(t, "{address: 10.0.0.9}")
		w.offer(withDefaultNetwork(entry))
		w.edit("{network: typo, address: 10.9.9.9, cpus: 2, firewall: {egress: []}}")
		w.wantCondition(ReasonUnknownNetwork)
		equal(t, "the interfaces", sortedJSON(w.domain().Interfaces),
			`[{"addresses":["10.0.0.9"],"antiSpoof":true,"firewall":{"egress":[]},"hostname":"`+w.Desired.Domain.Name+`","name":"eth0","network":"lan"}]`)
	}
}

// Crossplane may still show the Domain that a correction has dropped.
func TestACorrectedLocationHasItsOwnExtraNetworks(t *testing.T) {
	w := newWorld(t, "{extraNetworks: [{name: office}]}")
	w.offer(strings.Replace(testCatalogue, "{bridge: br1}", "{bridge: br1}, office: {bridge: br2}", 1))
	w.compose()
	dropped := *w.Observed.Domain
	dropped.DeletionTimestamp = new(metav1.Now())
	w.Observed = Observed{Domain: &dropped}
	w.edit("location: far")
	equal(t, "the bridge", w.domain().Interfaces[1].Bridge, "br2")
}

func TestAGuardedInterfaceHasANameThatLibvirtCanReserve(t *testing.T) {
	for _, name := range []string{"web", strings.Repeat("w", 63)} {
		w := newWorld(t, "{claimRef: {namespace: 1st, name: "+name+"}, extraNetworks: [{name: alias}]}")
		w.offer(withDefaultNetwork(guarded + ", alias: {network: lan, antiSpoof: true}"))
		w.compose()
		got, domain := string(w.domain().Interfaces[0].Hostname), w.Desired.Domain.Name
		if !strings.HasPrefix(got, "vm-") || len(got) > 63 || !strings.HasSuffix(got, domain[len(domain)-9:]) {
			t.Errorf("the name of %s is %q", domain, got)
		}
		equal(t, "the name of a second interface in the same network", w.domain().Interfaces[1].Hostname, "")
	}
}

func TestTroubleWithAnInterfaceIsToldInTheClaimsWords(t *testing.T) {
	for _, c := range []struct {
		reason      xpv2.ConditionReason
		cause, want string
	}{
		{v1alpha1.ReasonInvalid, "interfaces[office].firewall: PRIVATE", `firewall: it cannot be enforced in network "office"`},
		{v1alpha1.ReasonInvalid, "interfaces[eth0].antiSpoof: PRIVATE", `network: "default" lets a guest use only its own address, and cannot enforce that for this machine; set address`},
		{v1alpha1.ReasonWaitingForDependency, `interfaces[eth0].addresses: network "PRIVATE" has no free address`, `network: "default" has no free address`},
		{v1alpha1.ReasonConflict, "interfaces[office].addresses: PRIVATE", `extraNetworks[office].address: 10.0.0.9 is taken in network "office"`},
		{v1alpha1.ReasonConflict, "interfaces[office].hostname: PRIVATE", `hostname: web is taken in network "office"`},
		{v1alpha1.ReasonConflict, "interfaces[eth0]: PRIVATE", `hostname: web is taken in network "default"`},
		{v1alpha1.ReasonWaitingForAddress, "interface office (PRIVATE) waits", "extraNetworks[office]: the machine runs, and waits"},
		{v1alpha1.ReasonWaitingForAddress, "interface eth0 (PRIVATE) waits", "consoleLogSecretName"},
	} {
		w := readyWorld(t, "{hostname: web, extraNetworks: [{name: office, address: 10.0.0.9}]}")
		w.report(KeyMachine, c.reason, c.cause)
		w.compose()
		if w.wantCondition(c.reason, c.want); strings.Contains(w.Condition.Message, "PRIVATE") {
			t.Errorf("the provider's text is in %q", w.Condition.Message)
		}
	}
}
