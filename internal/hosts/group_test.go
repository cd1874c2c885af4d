package hosts

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func TestAMistakeInAGroupIsBlamedOnTheNewcomer(t *testing.T) {
	config := func(name string) *v1alpha1.ClusterProviderConfig {
		c := &v1alpha1.ClusterProviderConfig{}
		c.Name, c.UID, c.Spec.OwnerID, c.Spec.URI = name, "uid", "id", "qemu+ssh://"+name+"/system"
		c.Status.Host, c.Status.SurveyedFor = &v1alpha1.HostFacts{Name: name, UUID: name, Daemon: "system"}, c.UID
		return c
	}
	type pair = *v1alpha1.ClusterProviderConfig
	for name, tc := range map[string]struct {
		change func(old, added pair) pair
		want   string
	}{
		"another host":           {func(_, c pair) pair { return c }, ""},
		"no such config":         {func(_, _ pair) pair { return nil }, "does not exist"},
		"another ownerID":        {func(_, c pair) pair { c.Spec.OwnerID = "other"; return c }, "one ownerID"},
		"never read":             {func(_, c pair) pair { c.Status.SurveyedFor = ""; return c }, "has not been read"},
		"restored from a backup": {func(_, c pair) pair { c.UID = "new"; return c }, "has not been read"},
		"the same host":          {func(old, c pair) pair { c.Status.Host = old.Status.Host; return c }, "take added out"},
		"another user's daemon": {func(old, c pair) pair {
			old.Status.Host.Daemon, c.Status.Host = "session", old.Status.Host
			return c
		}, ""},
	} {
		group := &v1alpha1.HostGroup{}
		group.Spec.Hosts, group.Status.Hosts = []v1alpha1.HostName{"added", "old"}, []v1alpha1.GroupHost{{Name: "old"}, {Name: "unlisted"}}
		members := membersOf(group)
		if len(members) != 3 || members[0].Leaving || !members[1].Leaving || members[2].Name != "added" {
			t.Fatalf("the members are %+v", members)
		}
		members[0].Config, members[1].Config = config("old"), config("unlisted")
		members[2].Config = tc.change(members[0].Config, config("added"))
		findProblems(members)
		problem := members[2].Problem
		if members[0].Problem != nil || (problem == nil) != (tc.want == "") || problem != nil && !strings.Contains(problem.Error(), tc.want) {
			t.Errorf("%s: the old host has the problem %v, and the new one %v", name, members[0].Problem, problem)
		}
	}
}
