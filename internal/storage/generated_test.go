package storage

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestLedgersOfEarlierReleasesAreFoundAndRead(t *testing.T) {
	if got, want := ledgerKey("web").UUID, "f8005f8f-2094-5363-a359-ba2aafbd24b4"; got != want {
		t.Errorf("the ledger's UUID is %s, want %s", got, want)
	}
	record, err := owner.Decode[generatedState](`libvirt.m.crossplane.io/record {"version":1,"owner":{"id":"default","kind":"Domain","namespace":"a","name":"web"},` +
		`"state":{"generated":[{"pool":"p","path":"/p/a.iso","whole":true}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]GeneratedVolume{{Pool: "p", Path: "/p/a.iso", Complete: true}}, record.State.Generated); diff != "" {
		t.Error(diff)
	}
}
