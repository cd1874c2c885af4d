package lifecycle

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// Published gives what the resource's connection secret holds now, which is nothing if it has none.
func (s *Session) Published(ctx context.Context) (map[string]string, error) {
	ref := s.resource.GetWriteConnectionSecretToReference()
	if ref == nil {
		return nil, nil
	}
	secret, err := s.secret(ctx, ref.Name)
	if err != nil || !s.mayWrite(secret) {
		return nil, client.IgnoreNotFound(err)
	}
	details := make(map[string]string, len(secret.Data))
	for key, value := range secret.Data {
		details[key] = string(value)
	}
	return details, nil
}

// publishTimeout bounds what an admission webhook that hangs costs each pass.
const publishTimeout = 5 * time.Second

// publish brings the connection secret up to date, or says why it could not.
func (s *Session) publish(ctx context.Context, kube client.Writer, details map[string]string) *notready.State {
	binding, name := s.resource.GetBinding(), ""
	if ref := s.resource.GetWriteConnectionSecretToReference(); ref != nil {
		name = ref.Name
	}
	if name == "" && binding.ConnectionSecret == "" || name != "" && details == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if former := binding.ConnectionSecret; former != "" && former != name {
		if err := s.deleteSecret(ctx, kube, former); err != nil {
			return notready.Because(v1alpha1.ReasonSecretNotWritten, "the former connection secret %q cannot be deleted: %v; delete it, or lift what forbids that", former, err)
		}
		binding.ConnectionSecret = ""
	}
	if name == "" {
		return nil
	}
	err := s.writeSecret(ctx, kube, name, details)
	if kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err) || kerrors.IsNotFound(err) {
		// Somebody else wrote first.
		err = s.writeSecret(ctx, kube, name, details)
	}
	if err == nil {
		binding.ConnectionSecret = name
		return nil
	}
	return cmp.Or(notready.Of(err), notready.Because(v1alpha1.ReasonSecretNotWritten,
		"the connection secret %q cannot be written, and may be out of date: %v; delete it if it is immutable, lift the quota or policy that refuses it, or name another in writeConnectionSecretToRef", name, err))
}

// deleteSecret deletes a Secret if it is still this resource's.
func (s *Session) deleteSecret(ctx context.Context, kube client.Writer, name string) error {
	secret, err := s.secret(ctx, name)
	if err == nil && metav1.GetControllerOf(secret) != nil && s.mayWrite(secret) {
		err = kube.Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID})
	}
	return client.IgnoreNotFound(err)
}

// writeSecret replaces the secret's values. Crossplane's own publisher merges, which would leave an address that is not true.
func (s *Session) writeSecret(ctx context.Context, kube client.Writer, name string, details map[string]string) error {
	wanted := resource.LocalConnectionSecretFor(s.resource, v1alpha1.SchemeGroupVersion.WithKind(s.Owner.Kind))
	for key, value := range details {
		wanted.Data[key] = []byte(value)
	}

	current, err := s.secret(ctx, name)
	switch {
	case kerrors.IsNotFound(err):
		err = kube.Create(ctx, wanted)
	case err != nil:
		return err
	case !s.mayWrite(current):
		return notready.Invalid("writeConnectionSecretToRef: Secret %q is not this resource's connection secret, and is left as it is; delete it, or choose another name", name)
	default:
		data, owners := wanted.Data, wanted.OwnerReferences
		for key := range current.Data {
			if _, ok := data[key]; !ok {
				data[key] = []byte{}
			}
		}
		if metav1.IsControlledBy(current, s.resource) && maps.EqualFunc(current.Data, data, bytes.Equal) {
			return nil
		}
		wanted = current.DeepCopy()
		wanted.Data = data
		if !metav1.IsControlledBy(current, s.resource) {
			wanted.OwnerReferences = owners
		}
		err = kube.Update(ctx, wanted)
	}
	if err != nil {
		s.runtime.Watched.ForgetSecret(client.ObjectKeyFromObject(wanted))
		return err
	}
	s.runtime.Watched.WroteSecret(wanted)
	return nil
}

// mayWrite knows the resource by name, not by UID, so that a restored secret is still its own.
func (s *Session) mayWrite(secret *corev1.Secret) bool {
	if controller := metav1.GetControllerOf(secret); controller != nil {
		return controller.APIVersion == v1alpha1.SchemeGroupVersion.String() && controller.Kind == s.Owner.Kind && controller.Name == s.Owner.Name
	}
	return secret.Type == resource.SecretTypeConnection
}
