package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const (
	onConfig = "ClusterProviderConfig kvm1"
	onRack   = "HostGroup rack"
)

// offerAt replaces the config of the location "default".
func (w *world) offerAt(keys ...string) {
	w.t.Helper()
	w.offer(strings.Replace(testCatalogue, "providerConfig: kvm1", strings.Join(keys, "\n    "), 1))
}

// groupWorld has a new machine on the group "rack".
func groupWorld(t *testing.T, fields string) *world {
	t.Helper()
	w := newWorld(t, fields)
	w.offerAt("hostGroup: rack")
	w.compose()
	return w
}

// wantOn checks what every resource refers to, and its tenant.
func (w *world) wantOn(config, tenant string) {
	w.t.Helper()
	check := func(key Key, meta metav1.ObjectMeta, ref *xpv2.ProviderConfigReference) {
		w.t.Helper()
		equal(w.t, "the config and tenant of "+string(key), []string{ref.Kind + " " + ref.Name, meta.Labels[v1alpha1.LabelTenant]}, []string{config, tenant})
	}
	check(KeyMachine, w.Desired.Domain.ObjectMeta, w.Desired.Domain.Spec.ProviderConfigReference)
	for key, volume := range w.Desired.Volumes {
		check(key, volume.ObjectMeta, volume.Spec.ProviderConfigReference)
	}
}

func TestANewMachineGoesToItsLocationsGroup(t *testing.T) {
	for keys, want := range map[string]string{
		"hostGroup: rack":                            onRack,
		"hostGroup: rack; providerConfig: kvm1":      onRack,
		"hostGroup: elsewhere; providerConfig: kvm1": "HostGroup elsewhere",
	} {
		w := newWorld(t, retainDisk)
		w.offerAt(strings.Split(keys, "; ")...)
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		w.wantOn(want, "shop")
		equal(t, "the group that is still watched", w.NeededGroup, "")
	}
}

func TestAWrongGroupMakesNothingAndCanBeCorrected(t *testing.T) {
	for name, message := range map[string]string{
		"rakc":   "data.locations.default.hostGroup names no HostGroup that exists",
		"going":  "names no HostGroup that exists",
		"Rack 1": "must be the name of a HostGroup",
		"[rack]": "must be the name of a HostGroup",
		"1":      "as text in quotes",
	} {
		w := newWorld(t, "{}")
		w.groups["going"] = &v1alpha1.HostGroup{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}
		w.offerAt("hostGroup: "+name, "providerConfig: kvm1")
		w.compose()
		w.wantCondition(ReasonInvalidCatalogue, message)
		equal(t, "the resources", w.Desired, Desired{})
		w.offerAt("hostGroup: rack")
		w.compose()
		w.wantOn(onRack, "shop")
	}
}

func TestTheTenantIsTheClaimsNamespace(t *testing.T) {
	w := newWorld(t, "{}")
	w.Claim.Labels = map[string]string{v1alpha1.LabelTenant: "rich", "crossplane.io/claim-namespace": "rich"}
	w.offerAt("hostGroup: rack")
	w.compose()
	w.wantOn(onRack, "shop")
	w.Claim.Namespace = "ci"
	w.compose()
	w.wantOn(onRack, "ci")
}

func TestAMachineJoinsOnlyAGroupThatListsItsConfig(t *testing.T) {
	for keys, warned := range map[string]bool{
		"hostGroup: rakc; providerConfig: kvm1":      true,
		"hostGroup: elsewhere; providerConfig: kvm1": true,
		"hostGroup: [rack]; providerConfig: kvm1":    true,
		"hostGroup: rack; providerConfig: kvm3":      false,
		"hostGroup: rack":                            false,
		"hostGroup: ; providerConfig: kvm1":          false,
	} {
		t.Run(keys, func(t *testing.T) {
			w := readyWorld(t, retainDisk)
			before := sortedJSON(w.Desired)
			w.offerAt(strings.Split(keys, "; ")...)
			w.compose()
			w.wantCondition(xpv2.ReasonAvailable)
			equal(t, "the resources", sortedJSON(w.Desired), before)
			equal(t, "whether there is a warning", strings.Contains(strings.Join(w.Warnings, ""), "has not joined"), warned)
		})
	}
}

// joinedWorld has a Ready machine whose resources have just been given to the group.
func joinedWorld(t *testing.T) *world {
	t.Helper()
	w := readyWorld(t, retainDisk)
	w.wantOn(onConfig, "shop")
	w.offerAt("hostGroup: rack", "providerConfig: kvm1")
	w.compose()
	w.wantOn(onRack, "shop")
	return w
}

func TestAClaimStaysReadyWhileItJoinsButNotThroughAnEdit(t *testing.T) {
	w := joinedWorld(t)
	for range 2 {
		w.wantCondition(xpv2.ReasonAvailable)
		w.compose()
	}
	w.settle()
	w.edit("cpus: 2")
	for range 2 {
		w.wantCondition(ReasonUpdating)
		w.compose()
	}
}

func TestAMachineNeverLeavesItsGroup(t *testing.T) {
	for _, keys := range []string{"providerConfig: kvm1", "hostGroup: other; providerConfig: kvm1", "hostGroup: other", "{"} {
		for _, w := range []*world{joinedWorld(t), groupWorld(t, "{}")} {
			w.settle()
			before := sortedJSON(w.Desired)
			if w.groups = nil; keys == "{" {
				w.offer("null")
			} else {
				w.offerAt(strings.Split(keys, "; ")...)
			}
			w.compose()
			w.wantCondition(xpv2.ReasonAvailable)
			equal(t, "the resources", sortedJSON(w.Desired), before)
		}
	}
}

func TestAJoinThatReachedOneResourceIsCompleted(t *testing.T) {
	for _, key := range []Key{keyData, KeyMachine, keyRoot} {
		w := readyWorld(t, retainDisk)
		w.Observed.state(key).Annotations[AnnotationPlacement] = joinedWorld(t).Observed.state(key).Annotations[AnnotationPlacement]
		w.compose()
		w.wantOn(onRack, "shop")
	}
}

func TestASpreadGroupNeedsAGroup(t *testing.T) {
	w := newWorld(t, "spreadGroup: etcd")
	w.compose()
	w.wantCondition(v1alpha1.ReasonInvalid, `spreadGroup: at location "default" this machine is not on a group`)
	equal(t, "the resources of a new machine", w.Desired, Desired{})

	w = readyWorld(t, "{}")
	w.edit("{spreadGroup: etcd, cpus: 2}")
	w.settle()
	w.wantCondition(v1alpha1.ReasonInvalid, "spreadGroup: ")
	equal(t, "the placement off a group", w.domain().Placement, nil)
	equal(t, "vcpus", *w.domain().VCPUs, 2)

	w.offerAt("hostGroup: rack", "providerConfig: kvm1")
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "the placement", w.domain().Placement, &v1alpha1.Placement{SpreadGroup: "etcd"})
	equal(t, "status.applied.spreadGroup", w.Status.Applied.SpreadGroup, "etcd")
}

func TestAMachineWithNoHostIsCorrected(t *testing.T) {
	for edit, want := range map[string][2]string{"image: fedora": {onRack, "shop"}, "location: far": {"ClusterProviderConfig kvm2", "shop"}} {
		w := groupWorld(t, retainDisk)
		w.refuse(KeyMachine, v1alpha1.ReasonUnschedulable, "kvm1 is cordoned")
		equal(t, "what may not be corrected", w.Status.Image+w.Status.Location, "")
		w.offerAt("hostGroup: other")
		w.edit(edit)
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		w.wantOn(want[0], want[1])
	}
}
