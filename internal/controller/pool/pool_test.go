package pool

import (
	"reflect"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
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

func TestTheStateThatAPoolStartsFrom(t *testing.T) {
	there := &hypervisor.Pool{Definition: &libvirtxml.StoragePool{UUID: "found", Type: "logical"}}
	defined := state{UUID: "old", Definition: "<pool/>", Login: true}
	for name, c := range map[string]struct {
		recorded state
		pool     *hypervisor.Pool
		standing lifecycle.Standing
		want     state
	}{
		"new":                        {want: state{UUID: "new"}},
		"ours":                       {defined, there, lifecycle.Ours, defined},
		"ours, undefined by hand":    {defined, nil, lifecycle.Ours, defined},
		"ours, and never defined":    {state{UUID: "old", Login: true}, nil, lifecycle.Ours, state{UUID: "new", Login: true}},
		"adopted":                    {defined, there, lifecycle.Adopting, state{UUID: "found", AdoptedType: "logical"}},
		"another's record, but gone": {defined, nil, lifecycle.Adopting, state{UUID: "new"}},
	} {
		if got := c.recorded.startingFrom(c.pool, c.standing, "new"); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
