//go:build e2e

package lifecycle

import (
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var (
	observeOnly = xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
	retain      = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate}
)

func TestOneNameFromTwoNamespacesHasOneOwner(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		other := harness.New(t)
		winner, loser := k.build(e), k.build(other)
		loser.SetName(winner.GetName())
		e.Create(winner)
		e.WaitReady(winner)
		unchanged := k.keep(t, e, winner.GetName())

		annotate(loser, v1alpha1.AnnotationAdopt, "true")
		other.Create(loser)
		other.WaitReason(loser, v1alpha1.ReasonConflict, e.Namespace+"/"+winner.GetName(), "cannot be adopted")
		other.WaitEvent(loser, "Conflict")
		other.Remove(loser)

		unchanged()
		if calls := other.MutatingCalls(); calls != 0 {
			t.Errorf("the loser made %d mutating calls", calls)
		}
	})
}

func TestOfTwoThatRaceForANameTheLoserGetsItWhenTheWinnerGoes(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		winner, loser := k.build(e), k.build(e)
		loser.SetName(e.Name("rival"))
		meta.SetExternalName(loser, winner.GetName())
		e.Create(winner, loser)
		e.Eventually(func() error {
			e.Get(winner)
			e.Get(loser)
			if winner.GetCondition(xpv2.TypeReady).Reason == v1alpha1.ReasonConflict {
				winner, loser = loser, winner
			}
			return harness.Contains(string(winner.GetCondition(xpv2.TypeReady).Reason+loser.GetCondition(xpv2.TypeReady).Reason), "AvailableConflict")
		})
		e.Remove(winner)
		e.WaitReady(loser)
		e.Remove(loser)
		k.wantGone(t, e, e.Name("it"))
	})
}

func TestAHandMadeObjectIsLeftAloneUntilItIsAdopted(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		manifest := k.build(e)
		k.byHand(e, manifest)
		unchanged := k.keep(t, e, manifest.GetName())

		clashing := anew(manifest)
		e.Create(clashing)
		e.WaitReason(clashing, v1alpha1.ReasonConflict, v1alpha1.AnnotationAdopt, "managementPolicies: [Observe]")
		e.Remove(clashing)

		observer := anew(manifest)
		observer.SetManagementPolicies(observeOnly)
		e.Create(observer)
		e.WaitReady(observer)
		e.Remove(observer)

		unchanged()
		if calls := e.MutatingCalls(); calls != 0 {
			t.Errorf("%d mutating calls were made for an object that is not ours", calls)
		}

		adopter := anew(manifest)
		annotate(adopter, v1alpha1.AnnotationAdopt, "true")
		e.Create(adopter)
		e.WaitReady(adopter)
		e.Update(adopter, func() { meta.RemoveAnnotations(adopter, v1alpha1.AnnotationAdopt) })
		e.Remove(adopter)
		k.wantGone(t, e, manifest.GetName())
	})
}

func TestARetainedObjectIsFoundAgainByItsOwnerAlone(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		manifest := k.build(e)
		first := anew(manifest)
		first.SetManagementPolicies(retain)
		e.Create(first)
		e.WaitReady(first)
		unchanged := k.keep(t, e, manifest.GetName())
		e.Remove(first)

		// Another cluster has the same manifest, and another ownerID.
		config := e.ClusterConfig(e.Name("other-cluster"), e.URI())
		config.Spec.OwnerID = "other"
		stranger := anew(manifest)
		stranger.GetProviderConfigReference().Name = config.Name
		e.Create(config, stranger)
		e.WaitReason(stranger, v1alpha1.ReasonConflict, "ownerID")
		e.Remove(stranger, config)

		second := anew(manifest)
		e.Create(second)
		e.WaitReady(second)
		unchanged()
		e.Remove(second)
		k.wantGone(t, e, manifest.GetName())
	})
}

func TestAnObserverWaitsForAnObjectAndMakesNone(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		observer := k.build(e)
		observer.SetManagementPolicies(observeOnly)
		e.Create(observer)
		e.WaitReason(observer, v1alpha1.ReasonWaitingForDependency, "do not allow Create")
		k.wantGone(t, e, observer.GetName())
		k.byHand(e, observer)
		e.WaitReady(observer)
	})
}

// takeOver does on the host what another cluster's adoption does: it puts that cluster's ownerID into the record.
func (k kind) takeOver(t *testing.T, e *harness.Env, r managed) {
	t.Helper()
	dump, define := k.record(e, r.GetName())
	xml := strings.ReplaceAll(e.Virsh(dump...), "&quot;", `"`)
	harness.Must(t, harness.Contains(xml, `"id":"default"`))
	e.VirshXML(strings.Replace(xml, `"id":"default"`, `"id":"other"`, 1), define)
	e.Update(r, func() { annotate(r, "look", r.GetResourceVersion()) })
}

func TestTheAdoptAnnotationActsOnce(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		r := k.build(e)
		k.byHand(e, r)
		annotate(r, v1alpha1.AnnotationAdopt, "true")
		e.Create(r)
		e.WaitReady(r)

		k.takeOver(t, e, r)
		e.WaitReason(r, v1alpha1.ReasonConflict, `"other"`, "remove the annotation and add it again")
		e.Update(r, func() { meta.RemoveAnnotations(r, v1alpha1.AnnotationAdopt) })
		e.Update(r, func() { annotate(r, v1alpha1.AnnotationAdopt, "true") })
		e.WaitReady(r)

		k.takeOver(t, e, r)
		e.WaitReason(r, v1alpha1.ReasonConflict, "delete this resource")
		unchanged := k.keep(t, e, r.GetName())
		e.Remove(r)
		unchanged()
	})
}
