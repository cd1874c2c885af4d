package config

import (
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func TestWhatADrainCountsAndLists(t *testing.T) {
	config := &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "kvm1"}}
	config.Status.Host = &v1alpha1.HostFacts{Name: "kvm1.example", UUID: "1"}
	type domain = v1alpha1.Domain
	for name, tc := range map[string]struct {
		change    func(*domain)
		remaining int64
		blocked   string
	}{
		"on it":           {func(*domain) {}, 1, ""},
		"on another host": {func(d *domain) { d.SetHost("kvm2") }, 0, ""},
		"cleaning up": {func(d *domain) {
			d.SetHost("kvm2")
			d.Status.AtProvider.Move = &v1alpha1.MoveObservation{From: "kvm1", To: "kvm2"}
		}, 1, ""},
		"through another config": {func(d *domain) {
			d.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "ProviderConfig", Name: "mine"}
			d.Status.Identity = &v1alpha1.Identity{Hostname: "kvm1.example", HostUUID: "1"}
		}, 1, "names its host"},
		"paused":   {func(d *domain) { d.Annotations = map[string]string{meta.AnnotationKeyReconciliationPaused: "true"} }, 1, "is paused"},
		"observed": {func(d *domain) { d.Spec.ManagementPolicies = xpv2.ManagementPolicies{"Observe"} }, 1, "do not allow Update"},
		"given up": {func(d *domain) {
			d.SetConditions(xpv2.Condition{Type: v1alpha1.TypeMoving, Reason: v1alpha1.ReasonMoveGivenUp, Message: "did not converge"})
		}, 1, "did not converge"},
		"lost": {func(d *domain) {
			d.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Status: "False", Reason: v1alpha1.ReasonLost}, xpv2.Condition{Type: xpv2.TypeSynced, Status: "False"})
		}, 1, "not Ready (Lost"},
	} {
		var d domain
		d.Spec.ProviderConfigReference, d.Spec.ManagementPolicies = &xpv2.ProviderConfigReference{Kind: "HostGroup", Name: "rack"}, xpv2.ManagementPolicies{"*"}
		d.Status.Identity = &v1alpha1.Identity{}
		d.SetHost("kvm1")
		tc.change(&d)
		got := drainOf(config, []domain{d})
		if got.Remaining != tc.remaining || (len(got.Blocked) > 0) != (tc.blocked != "") || tc.blocked != "" && !strings.Contains(got.Blocked[0].Message, tc.blocked) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
