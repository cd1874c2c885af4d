package lifecycle

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

func replicasWith(reasons ...xpv2.ConditionReason) (replicas []v1alpha1.Replica) {
	for i, reason := range reasons {
		replicas = append(replicas, v1alpha1.Replica{Name: string(rune('a' + i)), Reason: reason, Ready: reason == xpv2.ReasonAvailable})
	}
	return replicas
}

func TestWhichReplicaStandsForTheResource(t *testing.T) {
	const ready, down, invalid = xpv2.ReasonAvailable, v1alpha1.ReasonHostUnreachable, v1alpha1.ReasonInvalid
	for name, tc := range map[string]struct {
		replicas   []v1alpha1.Replica
		last, want string
	}{
		"the first that is Ready":       {replicasWith(down, ready, ready), "", "b"},
		"the last one, while it holds":  {replicasWith(ready, ready), "b", "b"},
		"another, once that is down":    {replicasWith(ready, down), "b", "a"},
		"an import before a mistake":    {replicasWith(invalid, v1alpha1.ReasonImporting), "a", "b"},
		"a mistake before its waiters":  {replicasWith(v1alpha1.ReasonWaitingForDependency, invalid), "a", "b"},
		"anything before a silent host": {replicasWith(down, v1alpha1.ReasonWaitingForDependency), "a", "b"},
	} {
		if got := leadOf(tc.replicas, tc.last).Name; got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestHostsWithOneCauseAreNamedTogether(t *testing.T) {
	replicas := replicasWith(xpv2.ReasonCreating, xpv2.ReasonAvailable, v1alpha1.ReasonInvalid, xpv2.ReasonCreating)
	replicas[2].Message = "no such path"
	if got, want := describe(replicas), "on a, d: Creating; on c: no such path"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADeletionWaitsForEveryReplica(t *testing.T) {
	deleting := &v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}
	gone := &report{copy: deleting, gone: true}
	for name, tc := range map[string]struct {
		reason, want xpv2.ConditionReason
		second       *report
	}{
		"all gone":                   {second: gone},
		"one has not reported":       {reason: xpv2.ReasonAvailable, want: xpv2.ReasonDeleting},
		"one has not seen it":        {reason: v1alpha1.ReasonConflict, second: &report{copy: &v1alpha1.Pool{}}, want: xpv2.ReasonDeleting},
		"one is in use":              {reason: v1alpha1.ReasonInUse, second: &report{copy: deleting}, want: v1alpha1.ReasonInUse},
		"a conflict lets nothing go": {reason: v1alpha1.ReasonConflict, second: &report{copy: deleting}, want: xpv2.ReasonDeleting},
	} {
		seen, err := deletionOf(replicasWith(xpv2.ReasonDeleting, tc.reason), map[string]*report{"a": gone, "b": tc.second})
		if waits := tc.want != ""; seen.Exists != waits || (err != nil) != waits || waits && !notready.Is(err, tc.want) {
			t.Errorf("%s: got %+v and %v, want the reason %q", name, seen, err, tc.want)
		}
	}
}
