package volume

import (
	"errors"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

func replicaSpec(capacity string) v1alpha1.VolumeParameters {
	spec := specOf(capacity, "raw")
	spec.Replicated = true
	return spec
}

func withContent(id string) storage.Volume {
	vol := recorded(foreign(10*mib, "raw"), replicaSpec("10Mi"))
	vol.Record.State.ContentID = id
	return vol
}

func TestWhichVolumeIsAReplica(t *testing.T) {
	earlier := withContent("").ContentID()
	for name, c := range map[string]struct {
		vol              storage.Volume
		pinned, capacity string
		want             xpv2.ConditionReason
	}{
		"the first":                       {vol: withContent("a"), capacity: "10Mi"},
		"a copy":                          {vol: withContent("a"), pinned: "a", capacity: "10Mi"},
		"there before it was replicated":  {vol: withContent(""), pinned: earlier, capacity: "10Mi"},
		"a copy of such a one":            {vol: withContent(earlier), pinned: earlier, capacity: "10Mi"},
		"adopted beside such a one":       {vol: foreign(10*mib, "raw"), pinned: earlier, capacity: "10Mi"},
		"from another import":             {vol: withContent("b"), pinned: "a", capacity: "10Mi", want: v1alpha1.ReasonConflict},
		"from a time without replication": {vol: withContent(""), pinned: "a", capacity: "10Mi", want: v1alpha1.ReasonConflict},
		"adopted beside an import":        {vol: foreign(10*mib, "raw"), pinned: "a", capacity: "10Mi", want: v1alpha1.ReasonConflict},
		"asked to grow":                   {vol: withContent("a"), capacity: "20Mi", want: v1alpha1.ReasonInvalid},
	} {
		if err := checkReplica(c.vol, replicaSpec(c.capacity), c.pinned, false); reasonOf(err) != c.want {
			t.Errorf("%s: got %v, want the reason %q", name, err, c.want)
		}
	}
}

func TestNobodyIsToldToDeleteTheOnlyCopy(t *testing.T) {
	for shared, remedy := range map[bool]string{false: "run virsh vol-delete --pool pool disk", true: "run virsh secret-undefine"} {
		if err := checkReplica(withContent("b"), replicaSpec("10Mi"), "a", shared); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("shared is %t: got %v", shared, err)
		}
	}
}

func TestOnlyAReplicatedVolumeKeepsItsContentID(t *testing.T) {
	if !isUpToDate(withContent("a"), replicaSpec("10Mi"), me) || !isUpToDate(withContent(""), replicaSpec("10Mi"), me) {
		t.Error("a replica's record would be written again")
	}
	if got := withContent("a").Settled(specOf("10Mi", "raw")).ContentID; got != "" {
		t.Errorf("a volume that may be written to keeps the content ID %q", got)
	}
}

func TestWhenAHostMayFetchTheSource(t *testing.T) {
	down, unread := errors.New("no route"), errors.New("not read yet")
	for name, c := range map[string]struct {
		siblings []sibling
		want     string
	}{
		"alone":                         {},
		"nobody has it":                 {siblings: []sibling{{name: "a"}, {name: "b"}}},
		"down, and never had it":        {siblings: []sibling{{name: "a", unasked: down}}},
		"thought to have it, and not":   {siblings: []sibling{{name: "a", mayHave: true}}},
		"another has it":                {siblings: []sibling{{name: "a", unread: unread}, {name: "b", has: true}}, want: "b has the volume"},
		"another has never been read":   {siblings: []sibling{{name: "a"}, {name: "b", unread: unread}}, want: "not read yet"},
		"another is down, and may have": {siblings: []sibling{{name: "a", unasked: down, mayHave: true}}, want: "a may have the volume, and cannot be asked (no route)"},
	} {
		if err := checkFirst(c.siblings); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func member(name string, namespace v1alpha1.AllowedNamespace, survey v1alpha1.HostSurvey) hosts.Member {
	config := &v1alpha1.ClusterProviderConfig{}
	config.Spec.AllowedNamespaces, config.Status.HostSurvey = []v1alpha1.AllowedNamespace{namespace}, survey
	return hosts.Member{Name: name, Config: config}
}

func wholeWith(replicas ...v1alpha1.Replica) *v1alpha1.Volume {
	whole := &v1alpha1.Volume{}
	whole.Namespace, whole.Status.Hosts = me.Namespace, replicas
	return whole
}

func TestWhichHostMayHaveTheVolume(t *testing.T) {
	whole := wholeWith(v1alpha1.Replica{Name: "bound", Identity: &v1alpha1.Identity{}}, v1alpha1.Replica{Name: "waiting"})
	listing := func(count int64, kind, name string) v1alpha1.HostSurvey {
		return v1alpha1.HostSurvey{UnclaimedCount: count, Unclaimed: []v1alpha1.UnclaimedObject{{Kind: kind, Namespace: me.Namespace, Name: name}}}
	}
	for _, c := range []struct {
		member hosts.Member
		want   bool
	}{
		{hosts.Member{Name: "bound"}, true},
		{hosts.Member{Name: "waiting"}, false},
		{member("kept", "*", listing(1, me.Kind, me.Name)), true},
		{member("another volume", "*", listing(1, me.Kind, "other")), false},
		{member("a domain of the name", "*", listing(1, "Domain", me.Name)), false},
		{member("a list that was cut", "*", listing(2, me.Kind, "other")), true},
	} {
		if got := mayHave(whole, c.member, me); got != c.want {
			t.Errorf("%s: got %t", c.member.Name, got)
		}
	}
}

func TestCopiesComeFromReadyHostsThatTheNamespaceMayUse(t *testing.T) {
	var none v1alpha1.HostSurvey
	twice := member("twice", "*", none)
	twice.Problem = errors.New("one host under two names")
	members := []hosts.Member{member("ready", "*", none), member("closed", "others", none), member("importing", "*", none), member("new", "*", none), twice}
	whole := wholeWith(
		v1alpha1.Replica{Name: "ready", Ready: true}, v1alpha1.Replica{Name: "closed", Ready: true},
		v1alpha1.Replica{Name: "importing"}, v1alpha1.Replica{Name: "twice", Ready: true}, v1alpha1.Replica{Name: "gone", Ready: true},
	)
	if got := senders(whole, members); !slices.Equal(got, members[:1]) {
		t.Errorf("got %+v", got)
	}
}
