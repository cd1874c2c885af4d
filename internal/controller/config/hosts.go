package config

import (
	"context"
	"fmt"
	"strings"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/transport"
)

// Hosts implements lifecycle.Hosts. Every resource reaches its host through it, so tenancy is decided here alone.
type Hosts struct {
	kube    client.Reader
	runtime *lifecycle.Runtime

	mu     sync.Mutex
	routes map[client.ObjectKey]route
}

// A route is a config's settings, parsed once: opening an encrypted key is slow on purpose.
type route struct {
	// version names the revisions of the config and its Secret, and digest their content.
	version, digest string
	dialer          func() (*transport.Dialer, error)
}

// NewHosts makes a Hosts that reads configs from a cache.
func NewHosts(kube client.Reader, rt *lifecycle.Runtime) *Hosts {
	return &Hosts{kube: kube, runtime: rt, routes: map[client.ObjectKey]route{}}
}

// Connect gives the host that a resource of the namespace refers to, if the namespace may use it.
func (h *Hosts) Connect(ctx context.Context, namespace string, ref xpv2.ProviderConfigReference) (lifecycle.Host, error) {
	if ref.Kind != v1alpha1.ProviderConfigGroupVersionKind.Kind && ref.Kind != v1alpha1.ClusterProviderConfigGroupVersionKind.Kind {
		return lifecycle.Host{}, lifecycle.Invalid("providerConfigRef.kind is %.60q; create the resource anew with ProviderConfig or ClusterProviderConfig", ref.Kind)
	}
	// A name with a slash would otherwise read as another namespace's ProviderConfig.
	if problems := validation.IsDNS1123Subdomain(ref.Name); len(problems) > 0 {
		return lifecycle.Host{}, lifecycle.Invalid("providerConfigRef.name %.60q cannot be the name of a config; create the resource anew with the config's metadata.name", ref.Name)
	}
	key := keyOf(lifecycle.ConfigName(namespace, ref))
	c, err := getConfig(ctx, h.kube, key, client.UnsafeDisableDeepCopy)
	switch {
	case kerrors.IsNotFound(err):
		return lifecycle.Host{}, lifecycle.Waiting("%s does not exist; create it", describe(key))
	case err != nil:
		return lifecycle.Host{}, fmt.Errorf("read %s: %w", describe(key), err)
	case !c.allows(namespace):
		return lifecycle.Host{}, lifecycle.Invalid("%s is not open to the namespace %q; have its owner add that to allowedNamespaces", describe(key), namespace)
	}
	return h.connect(ctx, c)
}

func (h *Hosts) connect(ctx context.Context, c config) (lifecycle.Host, error) {
	target, err := h.target(ctx, c)
	if err != nil {
		return lifecycle.Host{}, err
	}
	conn, err := h.runtime.Connections.Get(ctx, target)
	if err != nil {
		return lifecycle.Host{}, err
	}
	return lifecycle.Host{Conn: conn, OwnerID: c.settings.OwnerID, VirtType: c.settings.VirtType, Namespaced: c.namespaced(), Fleet: &h.runtime.Fleet}, nil
}

// target returns a NotReady if the config or its Secret is missing something.
func (h *Hosts) target(ctx context.Context, c config) (hypervisor.Target, error) {
	secret := &corev1.Secret{}
	if c.secret != nil {
		var err error
		secret, err = h.runtime.Watched.Secret(ctx, secretKey(*c.secret))
		if kerrors.IsNotFound(err) {
			return hypervisor.Target{}, lifecycle.Waiting("%s needs the Secret %q, which does not exist; create it", describe(c.key()), secretKey(*c.secret))
		}
		if err != nil {
			return hypervisor.Target{}, err
		}
	}
	r := h.route(c, secret)
	dialer, err := r.dialer()
	if err != nil {
		return hypervisor.Target{}, lifecycle.Invalid("%s: %v", describe(c.key()), err)
	}
	return hypervisor.Target{Key: r.digest, Config: nameOf(c.key()), Address: dialer.Address(), DriverURI: dialer.DriverURI(), Dial: dialer.Dial}, nil
}

func (h *Hosts) route(c config, secret *corev1.Secret) route {
	version := strings.Join([]string{c.settings.URI, c.settings.JumpHost, string(secret.UID), secret.ResourceVersion}, " ")
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.routes[c.key()]
	if r.version == version {
		return r
	}
	settings := h.settings(c, secret)
	r.version = version
	if digest := settings.Digest(); digest != r.digest {
		r.digest, r.dialer = digest, sync.OnceValues(func() (*transport.Dialer, error) { return transport.New(settings) })
	}
	h.routes[c.key()] = r
	return r
}

// settings keeps a namespaced config, which a tenant writes, away from the provider's surroundings.
func (h *Hosts) settings(c config, secret *corev1.Secret) transport.Settings {
	settings := transport.Settings{URI: c.settings.URI, JumpHost: c.settings.JumpHost, Secret: secret.Data, RemoteOnly: c.namespaced()}
	if c.namespaced() {
		settings.Guard = h.runtime.DenyNetworks
	}
	return settings
}

// forget drops a config's credentials and closes its connection.
func (h *Hosts) forget(key client.ObjectKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.routes, key)
	h.runtime.Connections.Release(nameOf(key))
}
