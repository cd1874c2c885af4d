package domain

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/move"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

func configUnder(name string, maintenance v1alpha1.Maintenance) *v1alpha1.ClusterProviderConfig {
	return &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ClusterProviderConfigSpec{Maintenance: maintenance}}
}

func TestAMoveFromAToBGoesOnOnlyWhileItIsWanted(t *testing.T) {
	for _, tc := range []struct {
		placement v1alpha1.Placement
		a, b      v1alpha1.Maintenance
		want      string
	}{
		{v1alpha1.Placement{Host: "b"}, "", "", ""},
		{v1alpha1.Placement{}, "Drain", "", ""},
		{v1alpha1.Placement{Host: "b"}, "Drain", "", ""},
		{v1alpha1.Placement{}, "Cordon", "", "neither"},
		{v1alpha1.Placement{Host: "a"}, "", "", "neither"},
		{v1alpha1.Placement{Host: "a"}, "Drain", "", "pins it to a"},
		{v1alpha1.Placement{Host: "c"}, "Drain", "", "is now c"},
		{v1alpha1.Placement{Host: "b", OnMove: "Never"}, "", "", "Never"},
		{v1alpha1.Placement{}, "Drain", "Cordon", "b is under maintenance"},
	} {
		got := callOffInput{wish: wishOf(tc.placement, configUnder("a", tc.a)), to: configUnder("b", tc.b), mayUpdate: true}.why()
		if !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}

func TestWhenAMoveIsGivenUp(t *testing.T) {
	failure := errors.New("refused")
	for name, tc := range map[string]struct {
		status move.Status
		policy v1alpha1.MovePolicy
		after  int
	}{
		"a failure is tried again":       {move.Status{Failure: failure}, "", maxMoveAttempts},
		"a guest is not restarted twice": {move.Status{Failure: failure, Restarted: true}, v1alpha1.MoveLiveOrRestart, 1},
		"no convergence":                 {move.Status{Failure: move.ErrNoConvergence}, "", 1},
	} {
		var attempts moveAttempts
		for n := 1; n <= tc.after; n++ {
			if gaveUp := attempts.failed(tc.status, "", tc.policy, time.Time{}); gaveUp != (n == tc.after) {
				t.Errorf("%s: after %d failures, given up is %t", name, n, gaveUp)
			}
		}
	}
	var attempts moveAttempts
	if attempts.failed(move.Status{Failure: move.ErrNoConvergence}, "", v1alpha1.MoveLiveOrRestart, time.Time{}) || !attempts.notLive {
		t.Error("a guest that may be restarted is not, after a move that did not converge")
	}
}

func TestAMachineRemembersTheDisksThatItGaveUp(t *testing.T) {
	slots := func(sources ...string) map[string]domainxml.Slot {
		found := map[string]domainxml.Slot{}
		for _, source := range sources {
			found[source] = domainxml.Slot{Source: drift.Digest(source)}
		}
		return found
	}
	s := state{Disks: slots("/root", "/data"), Kept: []string{"/old", "/back"}}
	disks := []v1alpha1.DiskObservation{{Source: "/root"}, {Source: "/data"}, {Source: "/by-hand"}, {}}
	if got := s.keptAfter(slots("/root", "/back"), disks); !slices.Equal(got, []string{"/old", "/data"}) {
		t.Errorf("got %v", got)
	}
}
