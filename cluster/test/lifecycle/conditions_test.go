//go:build e2e

package lifecycle

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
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

	for reason, r := range map[xpv2.ConditionReason]lifecycle.Resource{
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

func TestObservedGenerationIsTheLastThatTookEffect(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network := e.Network("it")
	spec := &network.Spec.ForProvider
	want := func(when string, generation int64) {
		t.Helper()
		if got := network.Status.ObservedGeneration; got != generation {
			t.Errorf("%s, observedGeneration is %d, want %d", when, got, generation)
		}
	}
	e.Create(network)
	e.WaitReady(network)
	want("at first", 1)

	e.Update(network, func() {
		annotate(network, meta.AnnotationKeyReconciliationPaused, "true")
		spec.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchRemove, Path: "/network/nothing"}}
	})
	e.WaitCondition(network, xpv2.TypeSynced, corev1.ConditionFalse, string(xpv2.ReasonReconcilePaused))
	want("while paused", 1)

	e.Update(network, func() { meta.RemoveAnnotations(network, meta.AnnotationKeyReconciliationPaused) })
	e.WaitReason(network, v1alpha1.ReasonInvalid)
	want("while failing", 1)

	e.Update(network, func() { spec.XMLPatches = nil })
	e.WaitReady(network)
	want("once corrected", 3)
}
