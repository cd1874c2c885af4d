package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

// sharedCatalogue has a location, a network and an image for another team.
const sharedCatalogue = `
namespace: machines
locations:
  default:
    providerConfig: kvm1
    pool: disks
    allowedNamespaces: [shop, bank]
    limits: {cpus: 4, memory: 8Gi, disk: 10Gi}
    networks: {default: {network: lan, antiSpoof: true}, vault: {bridge: br0, allowedNamespaces: [bank]}}
    images: {debian: {pool: images, volume: debian.qcow2}, ledger: {pool: images, volume: ledger.qcow2, allowedNamespaces: bank}}
  cellar: {hostGroup: rack, pool: disks, allowedNamespaces: [bank], networks: {default: {network: lan}}, images: {debian: {pool: images, volume: debian.qcow2}}}
`

func TestATeamCannotUseOrLearnOfWhatIsForOthers(t *testing.T) {
	for fields, want := range map[string]Condition{
		"location: cellar":                   {ReasonUnknownLocation, `location "cellar" is not in the catalogue: choose one of [default]`},
		"network: vault":                     {ReasonUnknownNetwork, `network "vault" is not offered at location "default": choose one of [default]`},
		"extraNetworks: [{name: vault}]":     {ReasonUnknownNetwork, `extraNetworks: network "vault" is not offered at location "default": choose one of [default]`},
		"{image: ledger, rebuildToken: '2'}": {ReasonUnknownImage, `image "ledger" is not offered at location "default": choose one of [debian]`},
	} {
		w := newWorld(t, fields)
		w.offer(sharedCatalogue)
		w.compose()
		equal(t, "the condition of a new machine", w.Condition, want)
		equal(t, "its resources", w.Desired, Desired{})

		w = newWorld(t, "{}")
		w.offer(sharedCatalogue)
		if w.compose(); !strings.HasPrefix(fields, "location") {
			w.settle()
		}
		w.edit(fields)
		equal(t, "the condition after an edit", w.Condition, want)
		if rendered := sortedJSON(w.Desired); strings.Contains(rendered, "br0") || strings.Contains(rendered, "ledger") || strings.Contains(rendered, "rack") {
			t.Errorf("%s reaches the machine: %s", fields, rendered)
		}

		w = newWorld(t, fields)
		w.offer(sharedCatalogue)
		w.Claim.Spec.ClaimRef.Namespace = "bank"
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
	}
}

func TestALocationCanRefuseConsoleLogs(t *testing.T) {
	for value, offered := range map[string]bool{"true": true, "false": false, "never": false} {
		w := newWorld(t, "consoleLogSecretName: console")
		w.offer(strings.Replace(sharedCatalogue, "pool: disks\n", "pool: disks\n    consoleLogs: "+value+"\n", 1))
		w.compose()
		equal(t, "that the Domain has a log", w.Desired.Domain.Spec.ForProvider.ConsoleLog != nil, offered)
		equal(t, "that the claim is told otherwise", strings.Contains(w.Condition.Message, "offers no console logs"), !offered)
	}
}

func TestAllowedNamespacesAsPeopleTypeThem(t *testing.T) {
	for value, want := range map[string]xpv2.ConditionReason{
		"shop": xpv2.ReasonCreating, "['*']": xpv2.ReasonCreating, "[]": ReasonUnknownLocation, "[shopping]": ReasonUnknownLocation,
		"": ReasonInvalidCatalogue, "{shop: true}": ReasonInvalidCatalogue, "[shop, 2024]": ReasonInvalidCatalogue, "false": ReasonInvalidCatalogue,
	} {
		w := newWorld(t, "{}")
		w.offer(strings.Replace(sharedCatalogue, "[shop, bank]", value, 1))
		w.compose()
		equal(t, "the reason for "+value, w.Condition.Reason, want)
	}
}

func TestAMachineRunsOnWhereItsTeamIsNoLongerAllowed(t *testing.T) {
	w := readyWorld(t, "{}")
	w.offer(strings.Replace(sharedCatalogue, "[shop, bank]", "[bank]", 1))
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "antiSpoof", w.domain().Interfaces[0].AntiSpoof, new(true))
	w.edit("cpus: 5")
	w.wantCondition(ReasonLimitExceeded)
}

func TestChoicesAreOnlyTheNamespacesOwn(t *testing.T) {
	w := newWorld(t, "{}")
	w.offer(sharedCatalogue)
	equal(t, "the choices", sortedJSON(Choose(w.Input)),
		`{"locations":[{"backups":false,"hostGroup":false,"images":["debian"],"limits":{"cpus":4,"disk":"10Gi","memory":"8Gi"},"name":"default","networks":[{"antiSpoof":true,"name":"default"}]}]}`)
	w.Claim.Spec.ClaimRef.Namespace = "stranger"
	equal(t, "the choices of another namespace", sortedJSON(Choose(w.Input)), `{"locations":[]}`)
}

func TestWhatIsOverALimitIsRefusedAndTheRestTakesEffect(t *testing.T) {
	const start = "{cpus: 4, memory: 8Gi, diskSize: 6Gi, dataDisks: [{name: a, size: 4Gi}]}"
	for fields, want := range map[string]string{
		"cpus: 5":                           "cpus: 5 is over the limit cpus: 4",
		"memory: 8193Mi":                    "memory: 8193Mi is over the limit memory: 8Gi",
		"diskSize: 7Gi":                     "diskSize, dataDisks: 11Gi is over the limit disk: 10Gi",
		"dataDisks: [{name: a, size: 5Gi}]": "11Gi is over the limit disk: 10Gi",
		"dataDisks: [{name: a, size: 4Gi}, {name: b, size: 1Gi}]": "11Gi is over the limit disk: 10Gi",
	} {
		w := newWorld(t, start)
		w.offer(sharedCatalogue)
		w.decode(fields, &w.Claim.Spec)
		w.compose()
		w.wantCondition(ReasonLimitExceeded, want)
		equal(t, "the resources of a new machine", w.Desired, Desired{})

		w = newWorld(t, start)
		w.offer(sharedCatalogue)
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		before := sortedJSON(w.Desired)
		w.edit(fields)
		w.wantCondition(ReasonLimitExceeded, want, "keeps what it has")
		equal(t, "the resources", sortedJSON(w.Desired), before)
		w.edit("powerState: Stopped")
		equal(t, "the power", string(w.domain().PowerState), "Stopped")
	}
}

func TestADiskThatHasNotLeftYetCountsTowardTheLimit(t *testing.T) {
	w := newWorld(t, "{diskSize: 6Gi, dataDisks: [{name: a, size: 4Gi}]}")
	w.offer(sharedCatalogue)
	w.settle()
	w.edit("dataDisks: [{name: b, size: 4Gi}]")
	w.wantCondition(ReasonLimitExceeded, "14Gi is over the limit")
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
}

func TestALoweredOrMistypedLimitOnlyStopsGrowth(t *testing.T) {
	for limits, want := range map[string]Condition{
		"{cpus: 2, memory: 1Gi, disk: 1Gi}": {ReasonLimitExceeded, "cpus: 2"},
		"{cpus: '2'}":                       {ReasonLimitExceeded, "cpus: 2"},
		"{cpus: many}":                      {ReasonInvalidCatalogue, "limits.cpus must be a whole number"},
		"{memory: 64GB}":                    {ReasonInvalidCatalogue, "limits.memory must be a size with a unit"},
		"{disk: 500}":                       {ReasonInvalidCatalogue, "limits.disk must be a size with a unit"},
		"[cpus]":                            {ReasonInvalidCatalogue, "limits must be a mapping"},
	} {
		w := readyWorld(t, "{cpus: 8, memory: 16Gi, diskSize: 20Gi}")
		w.offer(strings.Replace(testCatalogue, "pool: disks", "pool: disks\n    limits: "+limits, 1))
		w.edit("cpus: 6")
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		w.edit("cpus: 7")
		w.wantCondition(want.Reason, want.Message)
		equal(t, "the CPUs", *w.domain().VCPUs, 6)
	}
}

func TestAMistypedKeyWarnsAtEveryLevelAlsoForAMachineThatExists(t *testing.T) {
	for _, c := range []struct{ right, wrong, path string }{
		{"namespace: machines", "allowedNamespaces: [a]", "data.allowedNamespaces"},
		{"pool: disks", "pool: disks\n    allowednamespaces: [a]", "default.allowednamespaces"},
		{"pool: disks", "pool: disks\n    limits: {cpu: 2}", "limits.cpu"},
		{"pool: disks", "pool: disks\n    backups: {uri: a}", "backups.uri"},
		{"pool: disks", "pool: disks\n    backups: {credentialsSecretRef: {namespace: a}}", "credentialsSecretRef.namespace"},
		{"network: lan", "network: lan, antispoof: true", "networks.default.antispoof"},
		{"bridge: br0", "bridge: br0, allowed: [a]", "networks.office.allowed"},
		{"volume: debian.qcow2", "volume: debian.qcow2, namespaces: [a]", "images.debian.namespaces"},
	} {
		w := readyWorld(t, "{extraNetworks: [{name: office}]}")
		w.offer(strings.Replace(testCatalogue, c.right, c.wrong, 1))
		w.compose()
		w.wantCondition(xpv2.ReasonAvailable)
		if len(w.Warnings) != 1 || !strings.Contains(w.Warnings[0], c.path+" is ignored") {
			t.Errorf("the warnings are %q, want one about %s", w.Warnings, c.path)
		}
	}
}
