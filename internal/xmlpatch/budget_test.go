package xmlpatch

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

type costCase struct {
	patches []v1alpha1.XMLPatch
	want    error
}

// largeDomain has more disks than a real machine.
var largeDomain = "<domain><name>a</name><devices>" +
	strings.Repeat("<disk type='file' device='disk'><driver type='qcow2'/><source file='/a'/><target dev='vda' bus='virtio'/></disk>", 64) + "</devices></domain>"

func costCases() map[string]costCase {
	add := func(path, xml string) []v1alpha1.XMLPatch {
		return []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: path, XML: xml}}
	}
	search := func(path string) []v1alpha1.XMLPatch {
		return slices.Repeat([]v1alpha1.XMLPatch{{Op: v1alpha1.PatchRemove, Path: path, Optional: true}}, 63)
	}
	nested := func(depth int) string { return strings.Repeat("<a>", depth) + strings.Repeat("</a>", depth) }
	wide := add("/domain", strings.Repeat("<a/>", 4000))
	return map[string]costCase{
		"many ordinary patches": {slices.Repeat([]v1alpha1.XMLPatch{{Op: v1alpha1.PatchSet, Path: "//disk[@device='disk']/driver/@queues", Value: new("4")}}, 64), nil},
		"as deep as allowed":    {add("/domain", nested(maxDepth-1)), nil},
		"deep":                  {add("/domain", nested(1000)), errTooDeep},
		"deep by steps":         {slices.Concat(add("/domain", nested(20)), add("/domain"+strings.Repeat("/a", 20), nested(20))), errTooDeep},
		"doubling":              {slices.Repeat(add("/domain/devices//*", "<a/>"), 8), errTooMany},
		"every element, often":  {slices.Concat(add("/domain/devices/disk", nested(28)), search(strings.Repeat("//*", 20)+"/b")), errTooSlow},
		"down and up":           {slices.Concat(wide, search("/domain"+strings.Repeat("/*/..", 200)+"/b")), errTooSlow},
		"many filters":          {slices.Concat(wide, search("/domain/a/.."+strings.Repeat("[name]", 160)+"/b")), errTooSlow},
	}
}

func TestTheCostOfPatchesIsBounded(t *testing.T) {
	for name, c := range costCases() {
		if _, err := ApplyText(largeDomain, c.patches); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func BenchmarkCostlyPatches(b *testing.B) {
	for name, c := range costCases() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = ApplyText(largeDomain, c.patches)
			}
		})
	}
}
