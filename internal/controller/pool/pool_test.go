package pool

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestStoredRecordDoesNotChange(t *testing.T) {
	const stored = `libvirt.m.crossplane.io/record {"version":1,"owner":{"id":"default","kind":"Pool","namespace":"infra","name":"images"},` +
		`"state":{"uuid":"u","adoptedType":"dir","baseline":{"declared":"<pool/>"},"definition":"<pool type='dir'/>","restart":true,"login":true}}`
	r := owner.NewRecord(owner.Owner{ID: "default", Kind: "Pool", Namespace: "infra", Name: "images"}, state{
		UUID: "u", AdoptedType: "dir", Baseline: drift.Baseline{Declared: "<pool/>"}, Definition: "<pool type='dir'/>", Restart: true, Login: true,
	})
	if got, err := r.Encode(); err != nil || got != stored {
		t.Errorf("got %s and error %v", got, err)
	}
}
