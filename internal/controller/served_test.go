package controller

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// lateMapper learns of Domain only at the third lookup, as a busy API server's discovery may.
type lateMapper struct {
	*meta.DefaultRESTMapper

	lookups int
}

func (m *lateMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if m.lookups++; m.lookups == 3 {
		m.Add(v1alpha1.DomainGroupVersionKind, meta.RESTScopeNamespace)
	}
	return m.DefaultRESTMapper.RESTMapping(kind, versions...)
}

func TestAControllerWaitsUntilDiscoveryListsItsKind(t *testing.T) {
	mapper := &lateMapper{DefaultRESTMapper: meta.NewDefaultRESTMapper(nil)}
	if err := awaitServed(mapper, []schema.GroupVersionKind{v1alpha1.DomainGroupVersionKind}); err != nil || mapper.lookups != 3 {
		t.Errorf("got %v after %d lookups, want no error after 3", err, mapper.lookups)
	}
}
