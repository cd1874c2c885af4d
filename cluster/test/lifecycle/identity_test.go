//go:build e2e

package lifecycle

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAConfigThatLeadsToAnotherHostCreatesNothingAndReleasesNothing(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	elsewhere := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	elsewhere.SharedPool()
	made := map[string]managed{}
	for name, k := range kinds {
		made[name] = k.build(e)
		e.Create(made[name])
		e.WaitReady(made[name])
	}
	config := e.ClusterConfig(e.Config, e.URI())
	e.Update(config, func() { config.Spec.URI = elsewhere.URI() })
	for name, r := range made {
		e.WaitReason(r, v1alpha1.ReasonInvalid, "another host")
		kinds[name].wantGone(t, elsewhere, r.GetName())
		e.Delete(r)
		e.Get(r)
		e.WaitReason(r, v1alpha1.ReasonInvalid, "another host")
	}
	e.Update(config, func() { config.Spec.URI = e.URI() })
	for name, r := range made {
		e.WaitGone(r)
		kinds[name].wantGone(t, e, r.GetName())
	}
}

func TestWhatCanNeverReachAHostSaysSoAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	unconfigured, misnamed := blank(e, "unconfigured"), blank(e, "misnamed")
	unconfigured.Spec.ProviderConfigReference.Name = e.Name("missing")
	meta.SetExternalName(misnamed, "../escape")
	e.Create(unconfigured, misnamed)
	e.WaitReason(unconfigured, v1alpha1.ReasonWaitingForDependency, e.Name("missing"))
	e.WaitReason(misnamed, v1alpha1.ReasonInvalid, "../escape")
	e.Remove(unconfigured, misnamed)
}

func TestAResourceCannotBeGivenAnotherConfig(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		r := k.build(e)
		e.Create(r)
		e.WantError(e.TryUpdate(r, func() { r.GetProviderConfigReference().Name = "default" }), "providerConfigRef is immutable")
		e.WaitReady(r)
	})
}
