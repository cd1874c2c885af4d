package drift_test

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

func TestAPathIsTakenApartByItsSteps(t *testing.T) {
	type parts struct {
		head, rest, parent drift.Path
		name, key          string
	}
	for path, want := range map[drift.Path]parts{
		"/d":                          {"/d", "", "", "d", ""},
		"/d/disk[vda]":                {"/d/disk[vda]", "", "/d", "disk", "vda"},
		"/d/disk[vda]/driver/@cache":  {"/d/disk[vda]", "driver/@cache", "/d/disk[vda]/driver", "@cache", ""},
		"/d/share[/srv/a]":            {"/d/share[/srv/a]", "", "/d", "share", "/srv/a"},
		"/d/share[/srv/a]/entry[b/c]": {"/d/share[/srv/a]", "entry[b/c]", "/d/share[/srv/a]", "entry", "b/c"},
		"/d/console[virtio][2]/@type": {"/d/console[virtio][2]", "@type", "/d/console[virtio][2]", "@type", ""},
		"source/host/@name":           {"source/host", "@name", "source/host", "@name", ""},
	} {
		got := parts{parent: path.Parent()}
		got.head, got.rest = path.Cut(2)
		if got.name, got.key = path.Last(); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestAPathIsUnderWholeStepsOnly(t *testing.T) {
	path := drift.Path("/d").Child("vcpus").Keyed("1").Attribute("id")
	for ancestor, want := range map[drift.Path]bool{
		"/d": true, "/d/vcpus": true, "/d/vcpus[1]": true, "/d/vcpus[1]/@id": true,
		"/d/vcpu": false, "/d/vcpus[2]": false, "/d/vcpus[1]/@i": false, "vcpus": false,
	} {
		if got := path.Under("/other", ancestor); got != want {
			t.Errorf("%s under %s: got %t", path, ancestor, got)
		}
	}
}
