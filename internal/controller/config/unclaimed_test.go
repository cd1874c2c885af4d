package config

import (
	"fmt"
	"slices"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func identity(host, name string) *v1alpha1.Identity {
	return &v1alpha1.Identity{Name: name, HostUUID: host, Hostname: host, Address: host, Daemon: "system"}
}

func TestWhichResourceClaimsAnObject(t *testing.T) {
	type edit = func(*v1alpha1.Volume)
	bound := func(host, name string) edit {
		return func(v *v1alpha1.Volume) { v.Status.Identity = identity(host, name) }
	}
	promised := func(host string) edit { return func(v *v1alpha1.Volume) { v.SetHost(host) } }
	replicas := func(hosts ...v1alpha1.Replica) edit {
		return func(v *v1alpha1.Volume) { v.Spec.ForProvider.Replicated, v.Status.Hosts = true, hosts }
	}
	deleted := func(v *v1alpha1.Volume) { v.DeletionTimestamp = new(metav1.Now()) }
	keeps := func(v *v1alpha1.Volume) { v.Spec.ManagementPolicies = xpv2.ManagementPolicies{"Observe", "Update"} }
	renamed := func(v *v1alpha1.Volume) { meta.SetExternalName(v, "other") }
	elsewhere := v1alpha1.Replica{Name: "kvm2", Identity: identity("kvm2", "data")}
	for name, c := range map[string]struct {
		edits []edit
		want  claim
	}{
		"new":                           {nil, claimPending},
		"new, for another name":         {[]edit{renamed}, claimNone},
		"bound":                         {[]edit{bound("kvm1", "data")}, claimFirm},
		"bound, with a wrong name":      {[]edit{bound("kvm1", "data"), renamed}, claimFirm},
		"bound before libvirtd's start": {[]edit{bound("kvm1", "data"), func(v *v1alpha1.Volume) { v.Status.Identity.HostUUID = "old" }}, claimFirm},
		"bound to another name":         {[]edit{bound("kvm1", "other"), promised("kvm1")}, claimNone},
		"bound to another host":         {[]edit{bound("kvm2", "data")}, claimNone},
		"bound in another pool":         {[]edit{bound("kvm1", "data"), func(v *v1alpha1.Volume) { v.Status.AtProvider.Pool = "other" }}, claimNone},
		"promised this host":            {[]edit{promised("kvm1")}, claimFirm},
		"promised another host":         {[]edit{promised("kvm2")}, claimPending},
		"deleting its object":           {[]edit{bound("kvm1", "data"), deleted}, claimFirm},
		"would keep its object":         {[]edit{bound("kvm1", "data"), keeps}, claimFirm},
		"leaving its object":            {[]edit{bound("kvm1", "data"), keeps, deleted}, claimNone},
		"replica here":                  {[]edit{replicas(elsewhere, v1alpha1.Replica{Name: "kvm1", Identity: identity("kvm1", "data")})}, claimFirm},
		"replica to come":               {[]edit{replicas(elsewhere, v1alpha1.Replica{Name: "kvm1"})}, claimPending},
		"replica on a host that left":   {[]edit{replicas(elsewhere)}, claimNone},
	} {
		v := &v1alpha1.Volume{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
		v.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "HostGroup", Name: "rack"}
		v.Spec.ManagementPolicies = xpv2.ManagementPolicies{"*"}
		for _, edit := range c.edits {
			edit(v)
		}
		if got := claimOf(v, object{Kind: "Volume", Name: "data", ExternalName: "data", Pool: "disks"}, "kvm1", *identity("kvm1", "data")); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAPendingClaimCountsOnlyForANewObject(t *testing.T) {
	web, db := object{Kind: "Domain", Name: "web", ExternalName: "web"}, object{Kind: "Domain", Name: "db", ExternalName: "db"}
	for name, c := range map[string]struct {
		last v1alpha1.HostSurvey
		want bool
	}{
		"first survey":       {v1alpha1.HostSurvey{}, true},
		"restored status":    {v1alpha1.HostSurvey{SurveyedFor: "old"}, true},
		"listed":             {v1alpha1.HostSurvey{SurveyedFor: "uid", Unclaimed: []object{web}, UnclaimedCount: 1}, true},
		"beyond a cut":       {v1alpha1.HostSurvey{SurveyedFor: "uid", Unclaimed: []object{db}, UnclaimedCount: 2}, true},
		"appeared meanwhile": {v1alpha1.HostSurvey{SurveyedFor: "uid", Unclaimed: []object{db}, UnclaimedCount: 1}, false},
	} {
		config := &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, Status: v1alpha1.ProviderConfigStatus{HostSurvey: c.last}}
		l := listingOf(config)
		if l.isUnclaimed(web, claimPending) != c.want || !l.isUnclaimed(web, claimNone) || l.isUnclaimed(web, claimFirm) {
			t.Errorf("%s: want it listed with no claim, never with a firm one, and with a pending one: %t", name, c.want)
		}
	}
}

func TestTheListIsSortedAndCut(t *testing.T) {
	machine := object{Kind: "Domain", Namespace: "z", Name: "z"}
	found := []object{machine}
	for i := v1alpha1.MaxUnclaimed; i > 0; i-- {
		found = append(found, object{Kind: "Volume", Name: fmt.Sprintf("%04d", i)})
	}
	got := surveyOf(&v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{UID: "uid"}}, append(found, machine))
	if got.SurveyedFor != "uid" || got.UnclaimedCount != v1alpha1.MaxUnclaimed+1 || len(got.Unclaimed) != v1alpha1.MaxUnclaimed ||
		!slices.Equal(got.Unclaimed[:2], []object{machine, {Kind: "Volume", Name: "0001"}}) {
		t.Errorf("got %d of %d for %q, from %v", len(got.Unclaimed), got.UnclaimedCount, got.SurveyedFor, got.Unclaimed[:2])
	}
}

func TestOnlyTheRecordsOfVolumesAndPoolsAreObjects(t *testing.T) {
	machine := owner.Owner{Kind: "Domain", Name: "web"}
	for name, c := range map[string]struct {
		uuid, kind string
		state      secretState
		want       object
	}{
		"volume":           {owner.VolumeRecordUUID("p", "v"), "Volume", secretState{Pool: "p", Name: "v"}, object{Kind: "Volume", Name: "r", Pool: "p", ExternalName: "v"}},
		"pool":             {owner.PoolRecordUUID("p"), "Pool", secretState{Definition: "<pool><name>p</name></pool>"}, object{Kind: "Pool", Name: "r", ExternalName: "p"}},
		"new pool":         {owner.PoolRecordUUID("r"), "Pool", secretState{}, object{Kind: "Pool", Name: "r", ExternalName: "r"}},
		"damaged pool":     {owner.PoolRecordUUID("p"), "Pool", secretState{Definition: "<pool"}, object{}},
		"copied by hand":   {owner.VolumeRecordUUID("p", "w"), "Volume", secretState{Pool: "p", Name: "v"}, object{}},
		"unknown kind":     {owner.VolumeRecordUUID("p", "v"), "Snapshot", secretState{Pool: "p", Name: "v"}, object{}},
		"a machine's note": {machine.SecretUUID("first-boot"), "Domain", secretState{}, object{}},
	} {
		if got := subjectOf(c.uuid, owner.Owner{Kind: c.kind, Name: "r"}, c.state); got.object != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got.object, c.want)
		}
	}
}

func TestWhatDidNotAnswerIsNotAbsent(t *testing.T) {
	r := reading{unread: []object{{Kind: "Domain", ExternalName: "stuck"}, {Kind: "Network"}}}
	for o, want := range map[object]bool{
		{Kind: "Domain", Name: "web", ExternalName: "stuck"}: true,
		{Kind: "Domain", Name: "web", ExternalName: "web"}:   false,
		{Kind: "Volume", Name: "web", ExternalName: "stuck"}: false,
		{Kind: "Network", Name: "lan", ExternalName: "lan"}:  true,
	} {
		if r.missed(o) != want {
			t.Errorf("%+v: want missed to be %t", o, want)
		}
	}
}
