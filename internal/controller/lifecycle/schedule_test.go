package lifecycle

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func TestPollsAreBatchedNearTheirInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.Unix(1_800_000_000, rapid.Int64Range(0, int64(time.Hour)).Draw(t, "now"))
		interval := time.Duration(rapid.IntRange(1, 3600).Draw(t, "seconds")) * time.Second
		step := interval / batchesPerInterval

		wait := untilBatch(now, interval, rapid.Float64Range(0, 1).Draw(t, "chance"))
		if wait <= interval-step || wait > interval+2*step {
			t.Errorf("waits %s for a poll every %s", wait, interval)
		}
		if due := now.Add(wait); !due.Truncate(step).Equal(due) {
			t.Errorf("the poll at %s is in no batch of %s", due, step)
		}
	})
}

func TestAResourceThatIsNeverPolledJoinsNoBatch(t *testing.T) {
	if wait := untilBatch(time.Now(), 0, 0.9); wait != 0 {
		t.Errorf("waits %s, want 0", wait)
	}
}

func TestAWaitingResourceIsPolledSooner(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		reason              xpv2.ConditionReason
		waited, usual, want time.Duration
	}{
		"at first":            {v1alpha1.ReasonInUse, 0, time.Minute, shortestWait},
		"after a while":       {v1alpha1.ReasonInUse, 20 * time.Second, time.Minute, 10 * time.Second},
		"after a long time":   {v1alpha1.ReasonInUse, time.Hour, time.Minute, longestWait},
		"with a short poll":   {v1alpha1.ReasonInUse, time.Hour, time.Second, time.Second},
		"for its host":        {v1alpha1.ReasonHostUnreachable, 0, time.Minute, longestWait},
		"not while it pauses": {v1alpha1.ReasonInUse, 0, 0, 0},
	} {
		ready := xpv2.Condition{Status: "False", Reason: c.reason, LastTransitionTime: metav1.NewTime(now.Add(-c.waited))}
		if got := pollInterval(now, ready, c.usual); got != c.want {
			t.Errorf("%s: polled after %s, want %s", name, got, c.want)
		}
	}
	if got := pollInterval(now, xpv2.Available(), time.Hour); got != time.Hour {
		t.Errorf("a Ready resource is polled after %s", got)
	}
}
