package install

import (
	"encoding/json"
	"path"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// Object is an object of any of Crossplane's or the provider's kinds. Its spec is kept as the API server
// gave it, so that nothing is added or lost by reading it with the types of another version.
type Object struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`

	Spec   json.RawMessage `json:"spec"`
	Status struct {
		xpv2.ConditionedStatus

		LastHandledReconcileAt string `json:"lastHandledReconcileAt"`
	} `json:"status"`
}

// String is the object's kind, namespace and name.
func (o Object) String() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

// Decode reads an Object from what a client returned.
func Decode(from json.Marshaler) (Object, error) {
	var object Object
	text, err := from.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &object)
	}
	return object, err
}

// ListOf returns an empty list of a kind, for a client to fill or watch.
func ListOf(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// List returns the objects of the given kinds in all namespaces.
func (c *Cluster) List(kinds ...schema.GroupVersionKind) []Object {
	c.t.Helper()
	var objects []Object
	for _, kind := range kinds {
		list := ListOf(kind)
		// A kind is not served for a moment after its definition is made or changed.
		harness.Eventually(c.t, func() error { return c.Client.List(c.t.Context(), list) })
		for i := range list.Items {
			object, err := Decode(&list.Items[i])
			harness.Must(c.t, err)
			objects = append(objects, object)
		}
	}
	return objects
}
