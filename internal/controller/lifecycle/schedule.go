package lifecycle

import (
	"math/rand/v2"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const (
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = time.Minute

	// A waiting resource is polled sooner than a settled one, because libvirt has no event for a volume or a file.
	shortestWait = 3 * time.Second
	longestWait  = 30 * time.Second

	batchesPerInterval = 10
)

// requeueAfter says when to reconcile again if nothing wakes the resource. Zero is never, as for a paused one.
func (t *tracked) requeueAfter(last *pass, result reconcile.Result) time.Duration {
	if result.Requeue || last.changed {
		backoff := min(firstBackoff<<min(t.failures, 8), longestBackoff)
		t.failures++
		if last.changed {
			t.cooldownUntil = time.Now().Add(backoff)
		}
		return backoff
	}
	t.failures = 0
	now := time.Now()
	after := untilBatch(now, pollInterval(now, last.resource.GetCondition(xpv2.TypeReady), result.RequeueAfter), rand.Float64())
	if last.wakeAfter > 0 && (after == 0 || last.wakeAfter < after) {
		return last.wakeAfter
	}
	return after
}

// pollInterval shortens the usual interval for a resource that is not Ready, to half of the time that it has waited.
func pollInterval(now time.Time, ready xpv2.Condition, usual time.Duration) time.Duration {
	switch {
	case ready.Status == corev1.ConditionTrue:
		return usual
	case ready.Reason == v1alpha1.ReasonHostUnreachable:
		// The connection wakes the resource when it is back.
		return min(usual, longestWait)
	default:
		return min(usual, longestWait, max(now.Sub(ready.LastTransitionTime.Time)/2, shortestWait))
	}
}

// untilBatch moves a poll to one of ten batches per interval, so that the process wakes less often.
// Chance, from 0 to 1, picks among the nearest batches, so that resources that were made together spread out.
func untilBatch(now time.Time, interval time.Duration, chance float64) time.Duration {
	step := interval / batchesPerInterval
	return now.Add(interval + time.Duration(1.5*chance*float64(step))).Truncate(step).Sub(now)
}
