package lifecycle

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

// A resource has vanished if the API server removed it although it had our finalizer. A deletion that finds no finalizer
// goes through, and ignores one that is added meanwhile. By then the object may have been created on the host,
// so the deletion is carried out from a copy in memory.

// noteVanished keeps the resource of a delete event, if it has vanished.
func (r *reconciler) noteVanished(e event.DeleteEvent) bool {
	// An unknown final state is an old copy, whose finalizer may have been removed since.
	gone, ok := e.Object.(Resource)
	if !ok || e.DeleteStateUnknown || meta.WasDeleted(gone) || !meta.FinalizerExists(gone, managed.FinalizerName) {
		return false
	}
	gone = clone(gone)
	gone.SetDeletionTimestamp(new(metav1.Now()))
	r.vanished.Store(client.ObjectKeyFromObject(gone), gone)
	return true
}

// vanishedAt gives the resource of that name whose deletion is still to be carried out, or nil.
func (r *reconciler) vanishedAt(key client.ObjectKey) Resource {
	value, _ := r.vanished.Load(key)
	gone, _ := value.(Resource)
	return gone
}
