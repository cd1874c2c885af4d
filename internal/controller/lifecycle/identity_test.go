package lifecycle

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestWhatCountsAsTheSameHost(t *testing.T) {
	was := v1alpha1.Identity{HostUUID: "1", Hostname: "kvm", Address: "ssh://kvm", Daemon: "system"}
	for name, tc := range map[string]struct {
		change func(*v1alpha1.Identity)
		want   bool
	}{
		"a made-up UUID after a restart":   {func(i *v1alpha1.Identity) { i.HostUUID = "2" }, true},
		"renamed":                          {func(i *v1alpha1.Identity) { i.Hostname = "kvm1" }, true},
		"another transport":                {func(i *v1alpha1.Identity) { i.Address = "tls://kvm" }, true},
		"the address leads elsewhere":      {func(i *v1alpha1.Identity) { i.HostUUID, i.Hostname = "2", "other" }, false},
		"another host with the same name":  {func(i *v1alpha1.Identity) { i.HostUUID, i.Address = "2", "ssh://other" }, false},
		"another host with a cloned UUID":  {func(i *v1alpha1.Identity) { i.Hostname, i.Address = "other", "ssh://other" }, false},
		"a session daemon on the same one": {func(i *v1alpha1.Identity) { i.Daemon = "session" }, false},
	} {
		now := was
		tc.change(&now)
		if got := hosts.SameHost(was, now); got != tc.want {
			t.Errorf("%s: sameHost = %t", name, got)
		}
	}
}

func TestTwoUsersSessionDaemonsAreTwoHosts(t *testing.T) {
	first := v1alpha1.Identity{HostUUID: "1", Hostname: "kvm", Address: "ssh://first@kvm", Daemon: "session"}
	second := first
	second.Address = "ssh://second@kvm"
	if hosts.SameHost(first, second) || !hosts.SameHost(first, first) {
		t.Errorf("sameHost is %t for two users and %t for one", hosts.SameHost(first, second), hosts.SameHost(first, first))
	}
}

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
