package storage

import (
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestStoredRecordDoesNotChange(t *testing.T) {
	const stored = `libvirt.m.crossplane.io/record {"version":1,"owner":{"id":"default","kind":"Volume","namespace":"infra","name":"web"},` +
		`"state":{"pool":"images","name":"web","via":"ref:images","phase":"Complete","format":"qcow2","backing":"/images/base","capacity":1024}}`
	r := owner.NewRecord(owner.Owner{ID: "default", Kind: "Volume", Namespace: "infra", Name: "web"}, RecordState{
		Pool: "images", Name: "web", Via: "ref:images", Phase: complete, Format: "qcow2", Backing: "/images/base", Capacity: 1024,
	})
	if got, err := r.Encode(); err != nil || got != stored || importing != "Importing" {
		t.Errorf("got %s and error %v", got, err)
	}
}

func TestStoredWayToThePoolDoesNotChange(t *testing.T) {
	for want, spec := range map[string]v1alpha1.VolumeParameters{
		"name":       {Pool: "images"},
		"ref:images": {PoolRef: &v1alpha1.Reference{Name: "images"}},
		"selector:d15eeb2b716e": {PoolSelector: &v1alpha1.Selector{
			MatchLabels: map[string]v1alpha1.LabelValue{"b": "2", "a": "1"}, MatchControllerRef: new(true),
		}},
	} {
		if got := via(spec); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: time.Second, 3: 8 * time.Second, 9: 5 * time.Minute, 1000: 5 * time.Minute} {
		if got := brokenBackoff.after(failures); got != want {
			t.Errorf("after %d failures: got %s, want %s", failures, got, want)
		}
	}
	if got := unusableBackoff.after(1000); got != 6*time.Hour {
		t.Errorf("an unusable image waits %s", got)
	}
}
