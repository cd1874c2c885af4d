package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

func TestAMistakeInTheCatalogueIsNamed(t *testing.T) {
	for _, c := range []struct {
		right, wrong string
		reason       xpv2.ConditionReason
		message      string
	}{
		{testCatalogue, "null", ReasonNoCatalogue, "is missing or has no locations"},
		{"locations:", "Locations:", ReasonNoCatalogue, "data has the unknown keys [Locations]"},
		{testCatalogue, "locations: [{name: default}]", ReasonInvalidCatalogue, "data.locations must be a mapping"},
		{testCatalogue, "locations: {default: kvm1}", ReasonInvalidCatalogue, "data.locations.default must be a mapping"},
		{testCatalogue, "locations: {default: }", ReasonUnknownImage, "it has no images"},
		{"  default:\n", "  near:\n", ReasonUnknownLocation, "choose one of [far near]"},
		{"namespace: machines", "", ReasonInvalidCatalogue, "must give namespace"},
		{"namespace: machines", "namespace: 2024", ReasonInvalidCatalogue, "namespace (as text in quotes)"},
		{"namespace: machines", "namespace: My Machines", ReasonInvalidCatalogue, "namespace (in lower-case letters"},
		{"providerConfig: kvm1", "providerconfig: kvm1", ReasonInvalidCatalogue, "the location's providerConfig (data.locations.default has the unknown keys [providerconfig])"},
		{"providerConfig: kvm1", "providerConfig: {name: kvm1}", ReasonInvalidCatalogue, "the location's providerConfig (as text in quotes)"},
		{"pool: disks", "pool: disks\n    seedPool: [a]", ReasonInvalidCatalogue, "data.locations.default.seedPool must be text"},
		{"images:", "image:", ReasonUnknownImage, "it has no images (data.locations.default has the unknown keys [image])"},
		{"{pool: images, volume: debian.qcow2}", "debian.qcow2", ReasonInvalidCatalogue, "data.locations.default.images.debian must be a mapping"},
		{"volume: debian.qcow2", "volume: 22.10", ReasonInvalidCatalogue, "the image's volume (as text in quotes)"},
		{"volume: debian.qcow2", "volume: a, firmware: uefi", ReasonInvalidCatalogue, "the image's firmware (bios or efi)"},
		{"{network: lan}", "lan", ReasonInvalidCatalogue, "data.locations.default.networks.default must be a mapping"},
		{"{network: lan}", "{name: lan}", ReasonInvalidCatalogue, "either network or bridge (data.locations.default.networks.default has the unknown keys [name])"},
		{"{network: lan}", "{network: lan, bridge: br0}", ReasonInvalidCatalogue, "either network or bridge"},
		{"{network: lan}", "{network: off}", ReasonInvalidCatalogue, "as text in quotes"},
		{"{network: lan}", "{network: 100}", ReasonInvalidCatalogue, "as text in quotes"},
		{"{network: lan}", "{bridge: the office bridge}", ReasonInvalidCatalogue, "a bridge name of at most 15"},
	} {
		t.Run(c.wrong, func(t *testing.T) {
			w := newWorld(t, "{}")
			w.offer(strings.Replace(testCatalogue, c.right, c.wrong, 1))
			w.compose()
			w.wantCondition(c.reason, c.message)
			equal(t, "the resources", w.Desired, Desired{})
		})
	}
}

func TestACatalogueAsPeopleTypeItGivesTheSameMachine(t *testing.T) {
	const image = "volume: debian.qcow2"
	for _, c := range []struct{ place, clean, typed, warning string }{
		{image, image + ", clone: true", image + `, clone: "true"`, ""},
		{image, image + ", clone: true", image + `, clone: "Yes"`, ""},
		{image, image, image + `, clone: "false", firmware: `, ""},
		{image, image, image + `, clone: full`, "images.debian.clone is neither true nor false"},
		{image, image + ", firmware: efi", image + ", firmware: EFI", ""},
		{image, image, image + ", bootMode: efi", "data.locations.default.images.debian.bootMode is ignored"},
		{"network: lan", "network: lan", `network: lan, bridge: ""`, ""},
		{"network: lan", "network: lan", `network: lan, note: 5`, "networks.default.note is ignored"},
		{"pool: disks", "pool: disks", "pool: disks\n    seedpool: seeds", "data.locations.default.seedpool is ignored"},
		{"locations:", "locations:", "owner: [a]\nlocations:", "data.owner is ignored"},
		{"locations:", "locations:", "locations:\n  broken: [5]", ""},
		{"images: {", "images: {", "images: {12: 7, ", ""},
	} {
		t.Run(c.typed, func(t *testing.T) {
			clean, typed := newWorld(t, "{}"), newWorld(t, "{}")
			clean.offer(strings.Replace(testCatalogue, c.place, c.clean, 1))
			typed.offer(strings.Replace(testCatalogue, c.place, c.typed, 1))
			clean.compose()
			typed.compose()
			typed.wantCondition(xpv2.ReasonCreating)
			equal(t, "the resources", sortedJSON(typed.Desired), sortedJSON(clean.Desired))
			if got := strings.Join(typed.Warnings, "\n"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
				t.Errorf("the warnings are %q, want %q", got, c.warning)
			}
		})
	}
}

func TestAMachineOutlivesItsCatalogue(t *testing.T) {
	for _, catalogue := range []string{"null", "locations: 5", strings.NewReplacer("kvm1", "a", "lan", "b", "debian.qcow2", "c", "pool: disks", "seedPool: d").Replace(testCatalogue)} {
		w := readyWorld(t, "{}")
		before := sortedJSON(w.Desired)
		w.offer(catalogue)
		w.compose()
		w.wantCondition(xpv2.ReasonAvailable)
		equal(t, "the resources", sortedJSON(w.Desired), before)
	}
}
