package hosts

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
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
		if got := SameHost(was, now); got != tc.want {
			t.Errorf("%s: SameHost = %t", name, got)
		}
	}
}

func TestTwoUsersSessionDaemonsAreTwoHosts(t *testing.T) {
	first := v1alpha1.Identity{HostUUID: "1", Hostname: "kvm", Address: "ssh://first@kvm", Daemon: "session"}
	second := first
	second.Address = "ssh://second@kvm"
	if SameHost(first, second) || !SameHost(first, first) {
		t.Errorf("SameHost is %t for two users and %t for one", SameHost(first, second), SameHost(first, first))
	}
}
