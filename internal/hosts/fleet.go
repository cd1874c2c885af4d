package hosts

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/locks"
	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/throttle"
	"github.com/providerlibvirt/provider-libvirt/internal/transport"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// Options are what a Fleet works with.
type Options struct {
	// Kube reads this provider's kinds from the cache.
	Kube        client.Reader
	Secrets     *watched.Reader
	Connections *hypervisor.Manager
	Hub         *wake.Hub
	// Poll is how often a resource is reconciled when nothing wakes it.
	Poll time.Duration
	// DenyNetworks are the addresses that a namespaced config may not lead to.
	DenyNetworks netguard.Guard
}

// Fleet is all the hosts of one provider. Every resource reaches its host through it, so tenancy is decided here alone.
type Fleet struct {
	Options
	locks       locks.Table
	domainReads *throttle.Throttle

	mu     sync.Mutex
	routes map[client.ObjectKey]route
	byConn map[*hypervisor.Conn]Host
}

// A route is a config's settings, parsed once: opening an encrypted key is slow on purpose.
type route struct {
	// version names the revisions of the config and its Secret, and digest their content.
	version, digest string
	dialer          func() (*transport.Dialer, error)
}

// NewFleet makes a Fleet that has no connection yet.
func NewFleet(options Options) *Fleet {
	return &Fleet{Options: options, domainReads: throttle.New(), routes: map[client.ObjectKey]route{}, byConn: map[*hypervisor.Conn]Host{}}
}

// Connect gives the host that a resource of the namespace refers to, if the namespace may use it.
// It fails with a state to wait in if the config is missing, wrong or closed to the namespace, and wake.Config announces a change.
func (f *Fleet) Connect(ctx context.Context, namespace string, ref xpv2.ProviderConfigReference) (Host, error) {
	if ref.Kind != v1alpha1.ProviderConfigGroupVersionKind.Kind && ref.Kind != v1alpha1.ClusterProviderConfigGroupVersionKind.Kind {
		return Host{}, notready.Invalid("providerConfigRef.kind is %.60q; create the resource anew with ProviderConfig, ClusterProviderConfig or HostGroup", ref.Kind)
	}
	// A name with a slash would otherwise read as another namespace's ProviderConfig.
	if problems := validation.IsDNS1123Subdomain(ref.Name); len(problems) > 0 {
		return Host{}, notready.Invalid("providerConfigRef.name %.60q cannot be the name of a config; create the resource anew with the config's metadata.name", ref.Name)
	}
	key := KeyOf(ConfigName(namespace, ref))
	c, err := GetConfig(ctx, f.Kube, key, client.UnsafeDisableDeepCopy)
	switch {
	case kerrors.IsNotFound(err):
		return Host{}, notready.Waiting("%s does not exist; create it", Describe(key))
	case err != nil:
		return Host{}, fmt.Errorf("read %s: %w", Describe(key), err)
	case !c.allows(namespace):
		return Host{}, notready.Invalid("%s is not open to the namespace %q; have its owner add that to allowedNamespaces", Describe(key), namespace)
	}
	return f.connect(ctx, c)
}

func (f *Fleet) connect(ctx context.Context, c Config) (Host, error) {
	defer func() {
		// The config may have gone since it was read, and then nobody else would close what is opened here.
		if _, err := GetConfig(ctx, f.Kube, c.Key(), client.UnsafeDisableDeepCopy); kerrors.IsNotFound(err) {
			f.Forget(c.Key())
		}
	}()
	target, err := f.Target(ctx, c)
	if err != nil {
		return Host{}, err
	}
	conn, err := f.Connections.Get(ctx, target)
	if err != nil {
		return Host{}, err
	}
	return f.hostOf(conn, c), nil
}

// Target says how to reach a config's host. It fails with a state to wait in if the config or its Secret lacks something.
func (f *Fleet) Target(ctx context.Context, c Config) (hypervisor.Target, error) {
	secret := &corev1.Secret{}
	if c.Secret != nil {
		var err error
		secret, err = f.Secrets.Secret(ctx, SecretKey(*c.Secret))
		if kerrors.IsNotFound(err) {
			return hypervisor.Target{}, notready.Waiting("%s needs the Secret %q, which does not exist; create it", Describe(c.Key()), SecretKey(*c.Secret))
		}
		if err != nil {
			return hypervisor.Target{}, err
		}
	}
	r := f.route(c, secret)
	dialer, err := r.dialer()
	if err != nil {
		return hypervisor.Target{}, notready.Invalid("%s: %v", Describe(c.Key()), err)
	}
	return hypervisor.Target{Key: r.digest, Config: c.Name(), Address: dialer.Address(), DriverURI: dialer.DriverURI(), Dial: dialer.Dial}, nil
}

func (f *Fleet) route(c Config, secret *corev1.Secret) route {
	version := strings.Join([]string{c.Settings.URI, c.Settings.JumpHost, string(secret.UID), secret.ResourceVersion}, " ")
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.routes[c.Key()]
	if r.version == version {
		return r
	}
	settings := f.settings(c, secret)
	r.version = version
	if digest := settings.Digest(); digest != r.digest {
		r.digest, r.dialer = digest, sync.OnceValues(func() (*transport.Dialer, error) { return transport.New(settings) })
	}
	f.routes[c.Key()] = r
	return r
}

// settings keeps a namespaced config, which a tenant writes, away from the provider's surroundings.
func (f *Fleet) settings(c Config, secret *corev1.Secret) transport.Settings {
	settings := transport.Settings{URI: c.Settings.URI, JumpHost: c.Settings.JumpHost, Secret: secret.Data, RemoteOnly: c.Namespaced()}
	if c.Namespaced() {
		settings.Guard = f.DenyNetworks
	}
	return settings
}

// Forget drops a config's credentials and closes its connection.
func (f *Fleet) Forget(key client.ObjectKey) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.routes, key)
	f.Connections.Release(NameOf(key))
}
