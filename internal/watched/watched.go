// Package watched reads Secrets and ConfigMaps, and announces their changes. It watches the metadata of all,
// and keeps only those that have been read.
package watched

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// The kinds under which changes are announced, as wake.Resource.
const (
	KindSecret    = "Secret"
	KindConfigMap = "ConfigMap"
)

// Reader reads Secrets and ConfigMaps. What it returns is shared and must not be changed.
type Reader struct {
	secrets    *store[*corev1.Secret]
	configMaps *store[*corev1.ConfigMap]
}

// New makes a reader, whose watches run with the manager.
func New(mgr ctrl.Manager, hub *wake.Hub) (*Reader, error) {
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("make the metadata client: %w", err)
	}
	r := &Reader{
		secrets:    newStore(KindSecret, hub, mgr.GetAPIReader(), func() *corev1.Secret { return &corev1.Secret{} }),
		configMaps: newStore(KindConfigMap, hub, mgr.GetAPIReader(), func() *corev1.ConfigMap { return &corev1.ConfigMap{} }),
	}
	for plural, into := range map[string]cache.ReflectorStore{"secrets": r.secrets, "configmaps": r.configMaps} {
		resource := metadataClient.Resource(corev1.SchemeGroupVersion.WithResource(plural))
		reflector := cache.NewNamedReflector(plural, &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return resource.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return resource.Watch(ctx, options)
			},
		}, &metav1.PartialObjectMetadata{}, into, 0)
		if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			reflector.RunWithContext(ctx)
			return nil
		})); err != nil {
			return nil, fmt.Errorf("watch %s: %w", plural, err)
		}
	}
	return r, nil
}

// Secret reads a Secret. From then on its changes, and its creation if it is missing, are announced.
func (r *Reader) Secret(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	return r.secrets.get(ctx, key)
}

// ConfigMap is Secret for a ConfigMap.
func (r *Reader) ConfigMap(ctx context.Context, key client.ObjectKey) (*corev1.ConfigMap, error) {
	return r.configMaps.get(ctx, key)
}

// WroteSecret stores a Secret that was read here and has just been written, so that the write wakes nobody.
func (r *Reader) WroteSecret(secret *corev1.Secret) {
	r.secrets.mu.Lock()
	defer r.secrets.mu.Unlock()
	if e := r.secrets.entries[client.ObjectKeyFromObject(secret)]; e != nil {
		secret.ManagedFields = nil
		*e = entry[*corev1.Secret]{filled: true, object: secret}
	}
}

// ForgetSecret makes the next read of a Secret a fresh one.
func (r *Reader) ForgetSecret(key client.ObjectKey) {
	r.secrets.mu.Lock()
	defer r.secrets.mu.Unlock()
	if r.secrets.entries[key] != nil {
		r.secrets.entries[key] = &entry[*corev1.Secret]{}
	}
}

// entry is one cached object. It is made before the object is read, so that a change during the read is not missed.
type entry[T client.Object] struct {
	filled   bool
	object   T
	notFound error
}

type store[T client.Object] struct {
	kind      string
	hub       *wake.Hub
	api       client.Reader
	newObject func() T

	mu      sync.Mutex
	entries map[client.ObjectKey]*entry[T]
}

func newStore[T client.Object](kind string, hub *wake.Hub, api client.Reader, newObject func() T) *store[T] {
	return &store[T]{kind: kind, hub: hub, api: api, newObject: newObject, entries: map[client.ObjectKey]*entry[T]{}}
}

func (s *store[T]) get(ctx context.Context, key client.ObjectKey) (T, error) {
	s.mu.Lock()
	if s.entries[key] == nil {
		s.entries[key] = &entry[T]{}
	}
	e := s.entries[key]
	known := *e
	s.mu.Unlock()
	if known.filled {
		return known.object, known.notFound
	}

	known = entry[T]{filled: true, object: s.newObject()}
	switch err := s.api.Get(ctx, key, known.object); {
	case kerrors.IsNotFound(err):
		known.notFound = err
	case err != nil:
		return known.object, fmt.Errorf("read %s %s: %w", s.kind, key, err)
	}
	known.object.SetManagedFields(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !e.filled {
		*e = known
	}
	return known.object, known.notFound
}

// changed drops an entry that is not at the given version, and wakes its readers.
func (s *store[T]) changed(item any, deleted bool) {
	object, ok := item.(client.Object)
	if !ok {
		return
	}
	key := client.ObjectKeyFromObject(object)
	s.mu.Lock()
	e := s.entries[key]
	stale := e != nil && (deleted || !e.filled || e.object.GetResourceVersion() != object.GetResourceVersion())
	if stale {
		delete(s.entries, key)
	}
	s.mu.Unlock()
	if stale {
		s.hub.Announce(wake.Resource(s.kind, key.Namespace, key.Name))
	}
}

// The methods of cache.ReflectorStore follow.

func (s *store[T]) Add(item any) error {
	return s.Update(item)
}

func (s *store[T]) Update(item any) error {
	s.changed(item, false)
	return nil
}

func (s *store[T]) Delete(item any) error {
	s.changed(item, true)
	return nil
}

// Replace is called after a gap in the watch, when anything may have changed.
func (s *store[T]) Replace([]any, string) error {
	s.mu.Lock()
	dropped := s.entries
	s.entries = map[client.ObjectKey]*entry[T]{}
	s.mu.Unlock()
	for key := range dropped {
		s.hub.Announce(wake.Resource(s.kind, key.Namespace, key.Name))
	}
	return nil
}

func (s *store[T]) Resync() error {
	return nil
}
