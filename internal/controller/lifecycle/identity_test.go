package lifecycle

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestNamesThatLibvirtCanTake(t *testing.T) {
	for name, want := range map[string]bool{
		"web": true, "Windows 11": true, "débian.qcow2": true, `<a b='c'>&$(d)`: true,
		"../etc/passwd": false, "..": false, "a\nb": false, "a\x00": false, " web": false, strings.Repeat("x", owner.MaxNameLength+1): false,
	} {
		if err := checkName(name); (err == nil) != want {
			t.Errorf("checkName(%q) = %v", name, err)
		}
	}
}

func TestWhatAResourceMakesOfAHostWithoutItsRecord(t *testing.T) {
	was := &v1alpha1.Identity{Name: "images", HostUUID: "1", Hostname: "kvm1", Address: "a", Daemon: "system"}
	renamed := v1alpha1.Identity{HostUUID: "2", Hostname: "kvm2", Address: "a", Daemon: "system"}
	elsewhere := v1alpha1.Identity{HostUUID: "2", Hostname: "kvm2", Address: "b", Daemon: "system"}
	for name, c := range map[string]struct {
		was      *v1alpha1.Identity
		now      v1alpha1.Identity
		observes bool
		advice   string
	}{
		"a new resource":              {nil, elsewhere, false, ""},
		"the same host":               {was, *was, false, ""},
		"an observer, after a rename": {was, renamed, true, ""},
		"an owner, after a rename":    {was, renamed, false, "gone for good"},
		"an observer, pointed away":   {was, elsewhere, true, "point the config back"},
		"an owner, pointed away":      {was, elsewhere, false, "point the config back"},
	} {
		err := judgeHost("pool", c.was, c.now, c.observes)
		if (err == nil) != (c.advice == "") || err != nil && !strings.Contains(err.Error(), c.advice) {
			t.Errorf("%s: got %v, want the advice %q", name, err, c.advice)
		}
	}
}
