//go:build e2e

package lifecycle

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestSyncedIsFalseWhileAPersonIsNeeded(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	invalid, clashing, lost, unstartable := blank(e, "invalid"), blank(e, "clashing"), blank(e, "lost"), e.Network("unstartable")
	meta.SetExternalName(invalid, "../escape")
	kinds["Volume"].byHand(e, clashing)
	unstartable.Spec.ForProvider.DnsmasqOptions = []v1alpha1.DnsmasqOption{"no-such-option"}
	waiting := e.Volume("waiting", v1alpha1.VolumeParameters{PoolRef: &v1alpha1.Reference{Name: "missing"}, Capacity: harness.Quantity("8Mi")})
	e.Create(invalid, clashing, lost, unstartable, waiting)
	e.WaitReady(lost)
	e.Virsh("vol-delete", lost.Name, "--pool", e.SharedPool())
	e.Reconcile(1, lost)

	for reason, r := range map[xpv2.ConditionReason]managed{
		v1alpha1.ReasonInvalid: invalid, v1alpha1.ReasonConflict: clashing, v1alpha1.ReasonLost: lost,
		v1alpha1.ReasonStartFailed: unstartable, v1alpha1.ReasonWaitingForDependency: waiting,
	} {
		want := xpv2.Condition{Status: corev1.ConditionFalse, Message: e.WaitReason(r, reason)}
		if r == waiting {
			want = xpv2.Condition{Status: corev1.ConditionTrue}
		}
		if synced := r.GetCondition(xpv2.TypeSynced); synced.Status != want.Status || synced.Message != want.Message {
			t.Errorf("%s has Synced=%s %q, want %s %q", reason, synced.Status, synced.Message, want.Status, want.Message)
		}
	}

	e.Update(unstartable, func() { unstartable.Spec.ForProvider.DnsmasqOptions = nil })
	e.WaitReady(unstartable)
	e.WaitCondition(unstartable, xpv2.TypeSynced, corev1.ConditionTrue)
}

func TestConditionsSayWhichGenerationTookEffect(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		r := k.build(e)
		want := func(synced corev1.ConditionStatus, reason xpv2.ConditionReason, generation int64) {
			t.Helper()
			e.WaitCondition(r, xpv2.TypeSynced, synced, string(reason))
			if got := r.GetManagedStatus().ObservedGeneration; got != generation {
				t.Errorf("with %s, observedGeneration is %d, want %d", reason, got, generation)
			}
		}
		e.Create(r)
		e.WaitCondition(r, xpv2.TypeReady, corev1.ConditionTrue, string(xpv2.ReasonAvailable))
		want(corev1.ConditionTrue, xpv2.ReasonReconcileSuccess, 1)
		e.WaitEvent(r, "CreatedExternalResource")

		e.Update(r, func() { annotate(r, meta.AnnotationKeyReconciliationPaused, "true") })
		editHarmlessly(t, e, r)
		want(corev1.ConditionFalse, xpv2.ReasonReconcilePaused, 1)

		e.Update(r, func() { r.SetAnnotations(map[string]string{meta.AnnotationKeyExternalName: "another"}) })
		e.WaitReason(r, v1alpha1.ReasonInvalid)
		want(corev1.ConditionFalse, xpv2.ReasonReconcileError, 1)
		e.WaitEvent(r, string(v1alpha1.ReasonInvalid))

		e.Update(r, func() { meta.SetExternalName(r, r.GetName()) })
		e.WaitReady(r)
		want(corev1.ConditionTrue, xpv2.ReasonReconcileSuccess, 2)
		if warnings := e.Warnings(r); len(warnings) != 1 {
			t.Errorf("want one warning, and have %q", warnings)
		}
	})
}

// editHarmlessly makes a new generation that asks nothing new of the host.
func editHarmlessly(t *testing.T, e *harness.Env, r managed) {
	t.Helper()
	patch(t, e, r, `{"spec": {"writeConnectionSecretToRef": {"name": "edited"}}}`)
}
