package lifecycle

import (
	"bytes"
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// PublishConsoleLog brings the Secret of a Domain's console log up to date, and deletes one that the spec no longer names.
// It says why if it cannot. Until the log has been read, the Secret keeps what it has.
func (s *Session) PublishConsoleLog(ctx context.Context, domain *v1alpha1.Domain, log consolelog.Reading) *notready.State {
	name, written := "", &domain.Status.ConsoleLogSecret
	if spec := domain.Spec.ForProvider.ConsoleLog; spec != nil {
		name = spec.SecretName
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if *written != "" && *written != name {
		if err := s.deleteSecret(ctx, *written, s.isConsoleLog); err != nil {
			return notready.Because(v1alpha1.ReasonSecretNotWritten, "the former Secret %q of the console log cannot be deleted: %v; delete it, or lift what forbids that", *written, err)
		}
		*written = ""
	}
	if name == "" {
		return nil
	}
	err := againIfOutrun(func() error { return s.writeConsoleLog(ctx, name, log) })
	if err == nil {
		*written = name
		return nil
	}
	return cmp.Or(notready.Of(err), notready.Because(v1alpha1.ReasonSecretNotWritten,
		"the Secret %q of the console log cannot be written, and may be out of date: %v; delete it if it is immutable, lift the quota or policy that refuses it, or name another in consoleLog.secretName", name, err))
}

func (s *Session) writeConsoleLog(ctx context.Context, name string, log consolelog.Reading) error {
	secret, err := s.secret(ctx, name)
	switch {
	case kerrors.IsNotFound(err):
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Owner.Namespace, Name: name}, Type: v1alpha1.SecretTypeConsoleLog}
	case err != nil:
		return err
	case !s.isConsoleLog(secret):
		return notready.Invalid("consoleLog.secretName: Secret %q is not this Domain's console log, and is left as it is; delete it, or choose another name", name)
	case metav1.IsControlledBy(secret, s.resource) && (!log.Known || bytes.Equal(secret.Data[v1alpha1.ConsoleLogKey], log.Text)):
		return nil
	}
	// What an earlier Domain of this name has left in the Secret is replaced, even by nothing.
	secret = secret.DeepCopy()
	secret.Data = map[string][]byte{v1alpha1.ConsoleLogKey: log.Text}
	if !metav1.IsControlledBy(secret, s.resource) {
		secret.OwnerReferences = []metav1.OwnerReference{meta.AsController(meta.TypedReferenceTo(s.resource, v1alpha1.DomainGroupVersionKind))}
	}
	if secret.UID == "" {
		err = s.runtime.kube.Create(ctx, secret)
	} else {
		err = s.runtime.kube.Update(ctx, secret)
	}
	if err != nil {
		s.runtime.Watched.ForgetSecret(client.ObjectKeyFromObject(secret))
		return err
	}
	s.runtime.Watched.WroteSecret(secret)
	return nil
}

func (s *Session) isConsoleLog(secret *corev1.Secret) bool {
	return secret.Type == v1alpha1.SecretTypeConsoleLog && s.controls(secret)
}
