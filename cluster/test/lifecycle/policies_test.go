//go:build e2e

package lifecycle

import (
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The combinations that Crossplane supports are these two lists, and the empty one, which pauses.
var (
	acceptedPolicies = []string{
		"*",
		"Observe",
		"Observe LateInitialize",
		"Observe Delete",
		"Observe Update",
		"Observe Update LateInitialize",
		"Observe Create Update",
		"Observe Create Update LateInitialize",
		"Observe Create Update Delete",
		"Observe Create Update Delete LateInitialize",
	}
	// Create only defines an object, so it is refused without Update.
	refusedPolicies = []string{
		"Observe Create",
		"Observe Create LateInitialize",
		"Observe Create Delete",
		"Observe Create Delete LateInitialize",
	}
)

func policies(words string) (list xpv2.ManagementPolicies) {
	for word := range strings.FieldsSeq(words) {
		list = append(list, xpv2.ManagementAction(word))
	}
	return list
}

func setPolicies(e *harness.Env, r managed, words string) {
	e.Update(r, func() { r.SetManagementPolicies(policies(words)) })
}

func TestEachManagementPolicyAllowsItsActionsAndNoOthers(t *testing.T) {
	t.Parallel()
	// The objects that the policies leave behind go with the host.
	shared := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	for name, k := range kinds {
		for _, words := range acceptedPolicies {
			t.Run(name+"/"+words, func(t *testing.T) {
				t.Parallel()
				k.testPolicies(t, shared.For(t), strings.ToLower(name), words)
			})
		}
	}
}

func (k kind) testPolicies(t *testing.T, e *harness.Env, prefix, words string) {
	allows := func(action string) bool { return words == "*" || slices.Contains(strings.Fields(words), action) }
	r := k.build(e)
	r.SetName(prefix + "-" + strings.ToLower(strings.NewReplacer(" ", "-", "*", "all").Replace(words)))
	r.SetWriteConnectionSecretToReference(nil)
	r.SetManagementPolicies(policies(words))
	e.Create(r)
	if !allows("Create") {
		e.WaitReason(r, v1alpha1.ReasonWaitingForDependency, "do not allow Create")
		k.wantGone(t, e, r.GetName())
		setPolicies(e, r, "*")
		e.WaitReady(r)
		setPolicies(e, r, words)
	}
	generation := r.GetGeneration()
	if e.WaitReady(r); r.GetGeneration() != generation {
		t.Error("the provider wrote to spec")
	}

	k.diverge(t, e, r)
	e.Reconcile(1, r)
	if repaired := k.converged(e, r.GetName()); repaired != allows("Update") {
		t.Errorf("the object was updated: %t", repaired)
	}
	e.WaitCondition(r, xpv2.TypeSynced, corev1.ConditionTrue)

	e.Remove(r)
	if _, err := k.dump(e, r.GetName()); (err != nil) != allows("Delete") {
		t.Errorf("reading the object after its resource was deleted gave the error %v", err)
	}
}

func TestUnsupportedPoliciesAreRefusedOrChangeNothing(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		r := k.build(e)
		e.Create(r)
		e.WaitReady(r)
		for _, words := range refusedPolicies {
			e.WantError(e.TryUpdate(r, func() { r.SetManagementPolicies(policies(words)) }), "write [Observe, Create, Update]")
		}

		setPolicies(e, r, "Update Delete")
		e.WaitCondition(r, xpv2.TypeSynced, corev1.ConditionFalse, "not supported")
		calls := e.MutatingCalls()
		k.diverge(t, e, r)
		e.Reconcile(1, r)
		e.Delete(r)
		e.WaitCondition(r, xpv2.TypeSynced, corev1.ConditionFalse, "not supported")
		if k.converged(e, r.GetName()) || e.MutatingCalls() != calls {
			t.Error("the object was changed")
		}

		setPolicies(e, r, "*")
		e.WaitGone(r)
		k.wantGone(t, e, r.GetName())
	})
}

func TestAPausedResourceIsNotCreatedRepairedOrDeleted(t *testing.T) {
	t.Parallel()
	for name, way := range map[string]struct{ pause, resume string }{
		"annotation":  {`{"metadata": {"annotations": {"crossplane.io/paused": "true"}}}`, `{"metadata": {"annotations": {"crossplane.io/paused": null}}}`},
		"no policies": {`{"spec": {"managementPolicies": []}}`, `{"spec": {"managementPolicies": ["*"]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forEachKind(t, func(t *testing.T, e *harness.Env, k kind) { k.testPause(t, e, way.pause, way.resume) })
		})
	}
}

func (k kind) testPause(t *testing.T, e *harness.Env, pause, resume string) {
	r := k.build(e)
	// An edit and a deletion each make a new generation, so this also shows that the provider has seen them.
	waitPaused := func() { e.WaitCondition(r, xpv2.TypeSynced, corev1.ConditionFalse, string(xpv2.ReasonReconcilePaused)) }
	annotate(r, "crossplane.io/paused", "true")
	e.Create(r)
	waitPaused()
	k.wantGone(t, e, r.GetName())
	e.Update(r, func() { r.SetAnnotations(nil) })
	e.WaitReady(r)

	patch(t, e, r, pause)
	waitPaused()
	k.diverge(t, e, r)
	editHarmlessly(t, e, r)
	if waitPaused(); k.converged(e, r.GetName()) {
		t.Error("the object was updated during the pause")
	}
	patch(t, e, r, resume)
	if e.WaitReady(r); !k.converged(e, r.GetName()) {
		t.Error("the object was not updated after the pause")
	}

	unchanged := k.keep(t, e, r.GetName())
	patch(t, e, r, pause)
	e.Delete(r)
	waitPaused()
	unchanged()
	patch(t, e, r, resume)
	e.WaitGone(r)
	k.wantGone(t, e, r.GetName())
}
