// Package config turns ProviderConfigs and ClusterProviderConfigs into connections, decides who may use them,
// and keeps them and their Secrets for as long as resources need them.
package config

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// A config is an object of either kind. Only a ProviderConfig has a namespace.
type config struct {
	object   client.Object
	settings v1alpha1.HostSettings
	// secret is nil for a config without credentials.
	secret  *v1alpha1.ClusterCredentialsSecret
	allowed []v1alpha1.AllowedNamespace
	status  *v1alpha1.ProviderConfigStatus
}

func fromNamespaced(pc *v1alpha1.ProviderConfig) config {
	c := config{object: pc, settings: pc.Spec.HostSettings, allowed: []v1alpha1.AllowedNamespace{v1alpha1.AllowedNamespace(pc.Namespace)}, status: &pc.Status}
	if credentials := pc.Spec.Credentials; credentials != nil && credentials.SecretRef != nil {
		c.secret = &v1alpha1.ClusterCredentialsSecret{Namespace: pc.Namespace, LocalCredentialsSecret: *credentials.SecretRef}
	}
	return c
}

func fromCluster(pc *v1alpha1.ClusterProviderConfig) config {
	c := config{object: pc, settings: pc.Spec.HostSettings, allowed: pc.Spec.AllowedNamespaces, status: &pc.Status}
	if pc.Spec.Credentials != nil {
		c.secret = pc.Spec.Credentials.SecretRef
	}
	return c
}

func getConfig(ctx context.Context, kube client.Reader, key client.ObjectKey, options ...client.GetOption) (config, error) {
	if key.Namespace != "" {
		pc := &v1alpha1.ProviderConfig{}
		err := kube.Get(ctx, key, pc, options...)
		return fromNamespaced(pc), err
	}
	pc := &v1alpha1.ClusterProviderConfig{}
	err := kube.Get(ctx, key, pc, options...)
	return fromCluster(pc), err
}

// configsOf lists the configs that name a Secret.
func configsOf(ctx context.Context, kube client.Reader, secret v1alpha1.ClusterCredentialsSecret) ([]config, error) {
	all, err := listConfigs(ctx, kube, secret.Namespace)
	return slices.DeleteFunc(all, func(c config) bool { return c.secret == nil || *c.secret != secret }), err
}

// listConfigs gives the ProviderConfigs of a namespace, and all ClusterProviderConfigs.
func listConfigs(ctx context.Context, kube client.Reader, namespace string, options ...client.ListOption) ([]config, error) {
	var namespaced v1alpha1.ProviderConfigList
	if err := kube.List(ctx, &namespaced, append(options, client.InNamespace(namespace))...); err != nil {
		return nil, fmt.Errorf("list ProviderConfigs: %w", err)
	}
	var cluster v1alpha1.ClusterProviderConfigList
	if err := kube.List(ctx, &cluster, options...); err != nil {
		return nil, fmt.Errorf("list ClusterProviderConfigs: %w", err)
	}
	var all []config
	for i := range namespaced.Items {
		all = append(all, fromNamespaced(&namespaced.Items[i]))
	}
	for i := range cluster.Items {
		all = append(all, fromCluster(&cluster.Items[i]))
	}
	return all, nil
}

func (c config) key() client.ObjectKey { return client.ObjectKeyFromObject(c.object) }

func (c config) namespaced() bool { return c.object.GetNamespace() != "" }

func (c config) allows(namespace string) bool {
	return slices.Contains(c.allowed, v1alpha1.AllNamespaces) || slices.Contains(c.allowed, v1alpha1.AllowedNamespace(namespace))
}

// nameOf is the config's name in topics, metrics and connections, as lifecycle.ConfigName gives it.
func nameOf(key client.ObjectKey) string {
	return strings.TrimPrefix(key.String(), "/")
}

func keyOf(name string) client.ObjectKey {
	if namespace, local, namespaced := strings.Cut(name, "/"); namespaced {
		return client.ObjectKey{Namespace: namespace, Name: local}
	}
	return client.ObjectKey{Name: name}
}

// describe names a config in a message.
func describe(key client.ObjectKey) string {
	if key.Namespace != "" {
		return fmt.Sprintf("ProviderConfig %q", nameOf(key))
	}
	return fmt.Sprintf("ClusterProviderConfig %q", key.Name)
}

func secretKey(secret v1alpha1.ClusterCredentialsSecret) client.ObjectKey {
	return client.ObjectKey{Namespace: secret.Namespace, Name: secret.Name}
}
