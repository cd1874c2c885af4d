package hosts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Config is a ProviderConfig or a ClusterProviderConfig. Only the first has a namespace.
type Config struct {
	Object   client.Object
	Settings v1alpha1.HostSettings
	// Secret is nil for a config without credentials.
	Secret  *v1alpha1.ClusterCredentialsSecret
	allowed []v1alpha1.AllowedNamespace
	Status  *v1alpha1.ProviderConfigStatus
}

func fromNamespaced(pc *v1alpha1.ProviderConfig) Config {
	c := Config{Object: pc, Settings: pc.Spec.HostSettings, allowed: []v1alpha1.AllowedNamespace{v1alpha1.AllowedNamespace(pc.Namespace)}, Status: &pc.Status}
	if credentials := pc.Spec.Credentials; credentials != nil && credentials.SecretRef != nil {
		c.Secret = &v1alpha1.ClusterCredentialsSecret{Namespace: pc.Namespace, LocalCredentialsSecret: *credentials.SecretRef}
	}
	return c
}

func fromCluster(pc *v1alpha1.ClusterProviderConfig) Config {
	c := Config{Object: pc, Settings: pc.Spec.HostSettings, allowed: pc.Spec.AllowedNamespaces, Status: &pc.Status}
	if pc.Spec.Credentials != nil {
		c.Secret = pc.Spec.Credentials.SecretRef
	}
	return c
}

// GetConfig reads a config. A key without a namespace is that of a ClusterProviderConfig.
func GetConfig(ctx context.Context, kube client.Reader, key client.ObjectKey, options ...client.GetOption) (Config, error) {
	if key.Namespace != "" {
		pc := &v1alpha1.ProviderConfig{}
		err := kube.Get(ctx, key, pc, options...)
		return fromNamespaced(pc), err
	}
	pc := &v1alpha1.ClusterProviderConfig{}
	err := kube.Get(ctx, key, pc, options...)
	return fromCluster(pc), err
}

// ConfigsOf lists the configs that name a Secret.
func ConfigsOf(ctx context.Context, kube client.Reader, secret v1alpha1.ClusterCredentialsSecret) ([]Config, error) {
	all, err := listConfigs(ctx, kube, secret.Namespace)
	return slices.DeleteFunc(all, func(c Config) bool { return c.Secret == nil || *c.Secret != secret }), err
}

// listConfigs gives the ProviderConfigs of a namespace, and all ClusterProviderConfigs.
func listConfigs(ctx context.Context, kube client.Reader, namespace string, options ...client.ListOption) ([]Config, error) {
	var namespaced v1alpha1.ProviderConfigList
	if err := kube.List(ctx, &namespaced, append(options, client.InNamespace(namespace))...); err != nil {
		return nil, fmt.Errorf("list ProviderConfigs: %w", err)
	}
	var cluster v1alpha1.ClusterProviderConfigList
	if err := kube.List(ctx, &cluster, options...); err != nil {
		return nil, fmt.Errorf("list ClusterProviderConfigs: %w", err)
	}
	var all []Config
	for i := range namespaced.Items {
		all = append(all, fromNamespaced(&namespaced.Items[i]))
	}
	for i := range cluster.Items {
		all = append(all, fromCluster(&cluster.Items[i]))
	}
	return all, nil
}

// Key is the config's namespace and name.
func (c Config) Key() client.ObjectKey { return client.ObjectKeyFromObject(c.Object) }

// Name is the config's name as ConfigName gives it.
func (c Config) Name() string { return NameOf(c.Key()) }

// Namespaced is true for a ProviderConfig.
func (c Config) Namespaced() bool { return c.Object.GetNamespace() != "" }

func (c Config) allows(namespace string) bool {
	return slices.Contains(c.allowed, v1alpha1.AllNamespaces) || slices.Contains(c.allowed, v1alpha1.AllowedNamespace(namespace))
}

// ConfigName names the config that a resource of that namespace refers to, as "name" or "namespace/name".
// Topics, metrics and connections go by that name. A HostGroup gets a name that no host can have.
func ConfigName(namespace string, ref xpv2.ProviderConfigReference) string {
	switch ref.Kind {
	case v1alpha1.ProviderConfigGroupVersionKind.Kind:
		return namespace + "/" + ref.Name
	case v1alpha1.HostGroupGroupVersionKind.Kind:
		return ref.Kind + ":" + ref.Name
	default:
		return ref.Name
	}
}

// NameOf is the name of the config with that key.
func NameOf(key client.ObjectKey) string {
	return strings.TrimPrefix(key.String(), "/")
}

// KeyOf is the key of the config with that name.
func KeyOf(name string) client.ObjectKey {
	if namespace, local, namespaced := strings.Cut(name, "/"); namespaced {
		return client.ObjectKey{Namespace: namespace, Name: local}
	}
	return client.ObjectKey{Name: name}
}

// Describe names a config in a message.
func Describe(key client.ObjectKey) string {
	if key.Namespace != "" {
		return fmt.Sprintf("ProviderConfig %q", NameOf(key))
	}
	return fmt.Sprintf("ClusterProviderConfig %q", key.Name)
}

// SecretKey is the key of a config's Secret.
func SecretKey(secret v1alpha1.ClusterCredentialsSecret) client.ObjectKey {
	return client.ObjectKey{Namespace: secret.Namespace, Name: secret.Name}
}
