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

// Published returns the values in the resource's connection secret, or nil if it has none.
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

// publishTimeout is how long a pass may spend on the connection secret, in case an admission webhook hangs.
const publishTimeout = 5 * time.Second

// publish brings the connection secret up to date, or says why it could not.
func (p *pass) publish(ctx context.Context, details map[string]string) *notready.State {
	binding, name := p.resource.GetBinding(), ""
	if ref := p.resource.GetWriteConnectionSecretToReference(); ref != nil {
		name = ref.Name
	}
	if p.Whole != nil || name == "" && binding.ConnectionSecret == "" || name != "" && details == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if former := binding.ConnectionSecret; former != "" && former != name {
		if err := p.deleteSecret(ctx, former, func(secret *corev1.Secret) bool { return p.controls(secret) && p.mayWrite(secret) }); err != nil {
			return notready.Because(v1alpha1.ReasonSecretNotWritten, "the former connection secret %q cannot be deleted: %v; delete it, or lift what forbids that", former, err)
		}
		binding.ConnectionSecret = ""
	}
	if name == "" {
		return nil
	}
	err := againIfOutrun(func() error { return p.writeSecret(ctx, name, details) })
	if err == nil {
		binding.ConnectionSecret = name
		return nil
	}
	return cmp.Or(notready.Of(err), notready.Because(v1alpha1.ReasonSecretNotWritten,
		"the connection secret %q cannot be written, and may be out of date: %v; delete it if it is immutable, lift the quota or policy that refuses it, or name another in writeConnectionSecretToRef", name, err))
}

// againIfOutrun repeats a write if somebody else wrote first.
func againIfOutrun(write func() error) error {
	err := write()
	if kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err) || kerrors.IsNotFound(err) {
		return write()
	}
	return err
}

// deleteSecret deletes a Secret if it is still this resource's.
func (s *Session) deleteSecret(ctx context.Context, name string, isOwn func(*corev1.Secret) bool) error {
	secret, err := s.secret(ctx, name)
	if err == nil && isOwn(secret) {
		err = s.runtime.kube.Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID})
	}
	return client.IgnoreNotFound(err)
}

// writeSecret replaces the secret's values. Crossplane's own publisher merges, which would leave an address that is not true.
func (p *pass) writeSecret(ctx context.Context, name string, details map[string]string) error {
	wanted := resource.LocalConnectionSecretFor(p.resource, v1alpha1.SchemeGroupVersion.WithKind(p.Owner.Kind))
	for key, value := range details {
		wanted.Data[key] = []byte(value)
	}

	current, err := p.secret(ctx, name)
	switch {
	case kerrors.IsNotFound(err):
		err = p.runtime.kube.Create(ctx, wanted)
	case err != nil:
		return err
	case !p.mayWrite(current):
		return notready.Invalid("writeConnectionSecretToRef: Secret %q is not this resource's connection secret, and is left as it is; delete it, or choose another name", name)
	default:
		data, owners := wanted.Data, wanted.OwnerReferences
		for key := range current.Data {
			if _, ok := data[key]; !ok {
				data[key] = []byte{}
			}
		}
		if metav1.IsControlledBy(current, p.resource) && maps.EqualFunc(current.Data, data, bytes.Equal) {
			return nil
		}
		wanted = current.DeepCopy()
		wanted.Data = data
		if !metav1.IsControlledBy(current, p.resource) {
			wanted.OwnerReferences = owners
		}
		err = p.runtime.kube.Update(ctx, wanted)
	}
	if err != nil {
		p.runtime.Watched.ForgetSecret(client.ObjectKeyFromObject(wanted))
		return err
	}
	p.runtime.Watched.WroteSecret(wanted)
	return nil
}

// mayWrite says whether a Secret is this resource's to use as its connection secret.
func (s *Session) mayWrite(secret *corev1.Secret) bool {
	if metav1.GetControllerOf(secret) != nil {
		return s.controls(secret) && secret.Type != v1alpha1.SecretTypeConsoleLog
	}
	return secret.Type == resource.SecretTypeConnection
}

// controls says whether this resource is a Secret's controller. It compares names and not UIDs, which change in a restore.
func (s *Session) controls(secret *corev1.Secret) bool {
	controller := metav1.GetControllerOf(secret)
	return controller != nil && controller.APIVersion == v1alpha1.SchemeGroupVersion.String() && controller.Kind == s.Owner.Kind && controller.Name == s.Owner.Name
}
