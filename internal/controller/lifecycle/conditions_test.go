package lifecycle

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

var (
	errCall      = errors.New("call failed")
	errImporting = notready.Because(v1alpha1.ReasonImporting, "filling")
	errInUse     = notready.Because(v1alpha1.ReasonInUse, "web has it")
	errLost      = notready.Because(v1alpha1.ReasonLost, "gone")
)

func brief(c xpv2.Condition) string {
	if c == unchanged {
		return "unchanged"
	}
	return strings.TrimSpace(fmt.Sprint(c.Status, " ", c.Reason, " ", c.Message))
}

func TestWhyReadyIsWhatItIs(t *testing.T) {
	absent, outdated, settled := &Observation{}, &Observation{Exists: true}, &Observation{Exists: true, UpToDate: true}
	ready := xpv2.Available().WithObservedGeneration(1)
	for name, c := range map[string]struct {
		outcome outcome
		want    string
	}{
		"paused":                        {outcome{previous: ready, generation: 2}, "unchanged"},
		"paused while deleting":         {outcome{previous: ready, deleting: true}, "unchanged"},
		"absent":                        {outcome{seen: absent}, "False Creating"},
		"removed on the host":           {outcome{previous: ready, generation: 1, everReady: true, seen: absent}, "False Creating"},
		"Create failed":                 {outcome{seen: absent, failure: errCall}, "False Creating call failed"},
		"defined and not started":       {outcome{seen: outdated, mayUpdate: true}, "False Creating"},
		"the first Update failed":       {outcome{seen: outdated, mayUpdate: true, failure: errCall}, "False Creating call failed"},
		"up to date":                    {outcome{seen: settled, mayUpdate: true}, "True Available"},
		"outdated and only observed":    {outcome{seen: outdated}, "True Available"},
		"up to date and not usable yet": {outcome{seen: settled, notReady: errImporting}, "False Importing filling"},
		"not usable, and Update failed": {outcome{seen: outdated, notReady: errImporting, failure: errCall}, "False Importing filling"},
		"an edit is under way":          {outcome{previous: ready, generation: 2, seen: outdated, mayUpdate: true}, "unchanged"},
		"an edit failed":                {outcome{previous: ready, generation: 2, seen: outdated, mayUpdate: true, failure: errCall}, "False Unavailable call failed"},
		"Observe failed after an edit":  {outcome{previous: ready, generation: 2, failure: errCall}, "False Unavailable call failed"},
		"a repair of drift failed":      {outcome{previous: ready, generation: 1, seen: outdated, mayUpdate: true, failure: errCall}, "unchanged"},
		"Observe failed":                {outcome{previous: ready, generation: 1, notReady: errImporting, failure: errCall}, "unchanged"},
		"the first Observe failed":      {outcome{generation: 1, failure: errCall}, "unchanged"},
		"recovering":                    {outcome{previous: conditionOf(errLost), everReady: true, seen: outdated, mayUpdate: true}, "False Unavailable"},
		"Observe waits":                 {outcome{previous: ready, generation: 1, waiting: errLost}, "False Lost gone"},
		"a step waits":                  {outcome{seen: outdated, notReady: errImporting, waiting: errLost}, "False Lost gone"},
		"waiting with no finalizer":     {outcome{previous: ready, generation: 1, waiting: errLost, failure: errCall}, "False Lost gone"},
		"deleting":                      {outcome{previous: ready, deleting: true, seen: settled, notReady: errImporting}, "False Deleting"},
		"deleting failed":               {outcome{previous: ready, deleting: true, failure: errCall}, "False Deleting call failed"},
		"deleting waits":                {outcome{deleting: true, seen: settled, waiting: errInUse}, "False InUse web has it"},
	} {
		if got := brief(readyCondition(c.outcome)); got != c.want {
			t.Errorf("%s: Ready is %q, want %q", name, got, c.want)
		}
	}
}

func TestWhySyncedIsWhatItIs(t *testing.T) {
	success, failed, settled := xpv2.ReconcileSuccess(), xpv2.ReconcileError(errCall), &Observation{Exists: true, UpToDate: true}
	for name, c := range map[string]struct {
		outcome    outcome
		crossplane xpv2.Condition
		want       string
	}{
		"settled":                           {outcome{seen: settled}, success, "True ReconcileSuccess"},
		"on its way":                        {outcome{seen: settled, notReady: errImporting}, success, "True ReconcileSuccess"},
		"waiting":                           {outcome{waiting: errInUse}, failed, "True ReconcileSuccess"},
		"waiting for a person":              {outcome{waiting: errLost}, failed, "False ReconcileError gone"},
		"working, but in need of a person":  {outcome{seen: settled, notReady: errLost}, success, "False ReconcileError gone"},
		"a call failed":                     {outcome{seen: settled, notReady: errLost, failure: errCall}, failed, "False ReconcileError call failed"},
		"waiting, and the finalizer failed": {outcome{waiting: errInUse, failure: errCall}, failed, "False ReconcileError call failed"},
		"paused":                            {outcome{previous: conditionOf(errLost)}, xpv2.ReconcilePaused(), "False ReconcilePaused"},
	} {
		pool := &v1alpha1.Pool{}
		pool.SetConditions(c.crossplane)
		setCondition(pool, syncedCondition(c.outcome, readyCondition(c.outcome), c.crossplane))
		if got := brief(pool.GetCondition(xpv2.TypeSynced)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: Synced is %q, want %q", name, got, c.want)
		}
	}
}

func TestObservedGenerationNeedsReadyAndSynced(t *testing.T) {
	for name, c := range map[string]struct {
		ready, synced xpv2.Condition
		want          int64
	}{
		"in effect":              {xpv2.Available().WithObservedGeneration(2), xpv2.ReconcileSuccess(), 2},
		"Ready for the old spec": {xpv2.Available().WithObservedGeneration(1), xpv2.ReconcileSuccess(), 1},
		"not Ready":              {xpv2.Unavailable().WithObservedGeneration(2), xpv2.ReconcileSuccess(), 1},
		"not Synced":             {xpv2.Available().WithObservedGeneration(2), xpv2.ReconcileError(errCall), 1},
	} {
		pool := &v1alpha1.Pool{}
		pool.Generation, pool.Status.ObservedGeneration = 2, 1
		pool.SetConditions(c.ready, c.synced)
		if finishStatus(&v1alpha1.Pool{}, pool); pool.Status.ObservedGeneration != c.want {
			t.Errorf("%s: observedGeneration is %d, want %d", name, pool.Status.ObservedGeneration, c.want)
		}
	}
}

func TestAConditionThatEndsAsItBeganKeepsItsTime(t *testing.T) {
	stored, then := &v1alpha1.Pool{}, metav1.NewTime(time.Unix(1, 0))
	stored.SetConditions(xpv2.Available())
	stored.Status.Conditions[0].LastTransitionTime = then
	current := stored.DeepCopy()
	setCondition(current, xpv2.Creating())
	setCondition(current, xpv2.Available())
	if finishStatus(stored, current); current.GetCondition(xpv2.TypeReady).LastTransitionTime != then {
		t.Errorf("Ready is %+v", current.GetCondition(xpv2.TypeReady))
	}
}

func TestALongMessageIsCutBetweenCharacters(t *testing.T) {
	pool := &v1alpha1.Pool{}
	setCondition(pool, xpv2.Unavailable().WithMessage(strings.Repeat("€", maxMessage)))
	if got := pool.GetCondition(xpv2.TypeReady).Message; len(got) > maxMessage+len("…") || !utf8.ValidString(got) {
		t.Errorf("the message has %d bytes, and ends in %q", len(got), got[len(got)-8:])
	}
}
