package config

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// secretFinalizer keeps a credentials Secret while resources need it to be deleted. All configs that name the Secret share it.
const secretFinalizer = v1alpha1.Group + "/credentials"

// holdSecret moves the finalizer to the Secret that the config names. Status names the Secret for as long as it may
// have the finalizer, so that none is left behind if the provider is killed.
func (r *reconciler) holdSecret(ctx context.Context, c hosts.Config, waiter *wake.Waiter) error {
	if !ptr.Equal(c.Status.HeldSecret, c.Secret) {
		if err := r.releaseSecret(ctx, c, c.Status.HeldSecret, waiter); err != nil {
			return err
		}
		c.Status.HeldSecret = c.Secret.DeepCopy()
		if err := r.kube.Status().Update(ctx, c.Object); err != nil {
			return fmt.Errorf("note the held Secret: %w", err)
		}
	}
	if c.Secret == nil {
		return nil
	}
	waiter.On(wake.Resource(watched.KindSecret, c.Secret.Namespace, c.Secret.Name))
	secret, err := r.runtime.Watched.Secret(ctx, hosts.SecretKey(*c.Secret))
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if !meta.WasDeleted(secret) {
		return r.changeHold(ctx, secret, controllerutil.AddFinalizer)
	}
	// A deleted Secret is released once no resource needs it.
	if user, err := r.users.first(ctx, c.Name(), waiter); user.name != "" || err != nil {
		return err
	}
	return r.releaseSecret(ctx, c, c.Secret, waiter)
}

// releaseSecret takes the finalizer off a Secret that c does not need. If another config needs it, that config removes the finalizer later.
func (r *reconciler) releaseSecret(ctx context.Context, c hosts.Config, name *v1alpha1.ClusterCredentialsSecret, waiter *wake.Waiter) error {
	if name == nil {
		return nil
	}
	secret := &corev1.Secret{}
	if err := r.live.Get(ctx, hosts.SecretKey(*name), secret); err != nil || !meta.FinalizerExists(secret, secretFinalizer) {
		return client.IgnoreNotFound(err)
	}
	others, err := hosts.ConfigsOf(ctx, r.live, *name)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.Key() == c.Key() {
			continue
		}
		if !meta.WasDeleted(secret) && !meta.WasDeleted(other.Object) {
			return nil
		}
		if user, err := r.users.first(ctx, other.Name(), waiter); user.name != "" || err != nil {
			return err
		}
	}
	return r.changeHold(ctx, secret, controllerutil.RemoveFinalizer)
}

func (r *reconciler) changeHold(ctx context.Context, secret *corev1.Secret, change func(client.Object, string) bool) error {
	if err := changeFinalizer(ctx, r.kube, secret.DeepCopy(), secretFinalizer, change); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("hold or release Secret %s: %w", client.ObjectKeyFromObject(secret), err)
	}
	return nil
}
