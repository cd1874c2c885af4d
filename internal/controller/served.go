package controller

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// discoveryBackoff lasts about a minute in all.
var discoveryBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Steps: 17}

// awaitServed waits until the API server's discovery lists the kinds. It does so a moment after
// their CRDs are established, and a controller that is set up in between fails.
func awaitServed(mapper meta.RESTMapper, kinds []schema.GroupVersionKind) error {
	return retry.OnError(discoveryBackoff, meta.IsNoMatchError, func() error {
		for _, kind := range kinds {
			if _, err := mapper.RESTMapping(kind.GroupKind(), kind.Version); err != nil {
				return err
			}
		}
		return nil
	})
}
