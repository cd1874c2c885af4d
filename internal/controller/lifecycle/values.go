package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// Secret reads and watches a Secret in the resource's namespace. The result is shared; do not change it.
func (s *Session) Secret(ctx context.Context, field, name string) (map[string][]byte, error) {
	secret, err := s.secret(ctx, name)
	if err != nil {
		return nil, s.waitToRead(err, field, watched.KindSecret, name)
	}
	return secret.Data, nil
}

// SecretIsGone tells a Secret that does not exist from one that cannot be read.
func (s *Session) SecretIsGone(ctx context.Context, name string) bool {
	_, err := s.secret(ctx, name)
	return kerrors.IsNotFound(err)
}

// NamespaceIsTerminating says whether the resource's namespace is being deleted. The provider may not read namespaces,
// but the API server says so when it refuses a new object, even in a dry run.
func (s *Session) NamespaceIsTerminating(ctx context.Context) (bool, error) {
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Owner.Namespace, GenerateName: "probe-"}}
	err := s.runtime.kube.Create(ctx, probe, client.DryRunAll)
	// A quota or a policy refuses the probe only after the namespace has passed.
	if err == nil || kerrors.IsForbidden(err) || kerrors.IsInvalid(err) || kerrors.IsBadRequest(err) {
		return kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), nil
	}
	return false, fmt.Errorf("ask whether the namespace is being deleted: %w", err)
}

// SecretKey reads and watches one key of a Secret in the resource's namespace.
func (s *Session) SecretKey(ctx context.Context, field string, ref v1alpha1.KeyReference) ([]byte, error) {
	data, err := s.Secret(ctx, field, ref.Name)
	if err != nil {
		return nil, err
	}
	return pick(data, field, watched.KindSecret, ref)
}

// ConfigMapKey reads and watches one key of a ConfigMap in the resource's namespace.
func (s *Session) ConfigMapKey(ctx context.Context, field string, ref v1alpha1.KeyReference) ([]byte, error) {
	s.WakeOn(wake.Resource(watched.KindConfigMap, s.Owner.Namespace, ref.Name))
	configMap, err := s.runtime.Watched.ConfigMap(ctx, client.ObjectKey{Namespace: s.Owner.Namespace, Name: ref.Name})
	if err != nil {
		return nil, s.waitToRead(err, field, watched.KindConfigMap, ref.Name)
	}
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return pick(data, field, watched.KindConfigMap, ref)
}

func (s *Session) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	s.WakeOn(wake.Resource(watched.KindSecret, s.Owner.Namespace, name))
	return s.runtime.Watched.Secret(ctx, client.ObjectKey{Namespace: s.Owner.Namespace, Name: name})
}

// waitToRead turns a failed read into a waiting state, in which a machine can still be stopped.
func (s *Session) waitToRead(err error, field, kind, name string) error {
	if kerrors.IsNotFound(err) {
		return notready.Waiting("%s: there is no %s %q in namespace %s; create it", field, kind, name, s.Owner.Namespace)
	}
	return notready.Waiting("%s: %v; check the %s's name, and that the provider may read it", field, err, kind)
}

func pick(data map[string][]byte, field, kind string, ref v1alpha1.KeyReference) ([]byte, error) {
	value, ok := data[ref.Key]
	if !ok {
		return nil, notready.Waiting("%s: %s %q has no key %q (it has: %s); add the key, or name another", field, kind, ref.Name, ref.Key, notready.List(slices.Sorted(maps.Keys(data))))
	}
	return value, nil
}
