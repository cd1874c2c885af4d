package lifecycle

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/watched"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

// Options are the operator's settings, from the command line.
type Options struct {
	// Poll is how often a settled resource is observed when nothing wakes it.
	Poll time.Duration
	// PerHost is how many resources of one kind and config are reconciled at a time.
	PerHost      int
	CallTimeout  time.Duration
	DenyNetworks netguard.Guard
	// ImageDir confines file:// images. Empty allows none.
	ImageDir string
}

// Host is the handle of a host.
type Host = hosts.Host

// Hosts finds the host of a resource.
type Hosts interface {
	// Connect returns a NotReady if the config is missing, wrong or closed to the namespace.
	// The resource is woken by wake.Config of ConfigName, which the connection announces by itself when it comes or goes.
	Connect(ctx context.Context, namespace string, ref xpv2.ProviderConfigReference) (Host, error)
}

// ConfigName names the config that a resource of that namespace refers to, as "name" or "namespace/name".
func ConfigName(namespace string, ref xpv2.ProviderConfigReference) string {
	if ref.Kind == v1alpha1.ProviderConfigGroupVersionKind.Kind {
		return namespace + "/" + ref.Name
	}
	return ref.Name
}

// Runtime is what all controllers of one provider share.
type Runtime struct {
	Options
	Hub         *wake.Hub
	Connections *hypervisor.Manager
	// Watched reads Secrets and ConfigMaps. The manager's client must not: it would cache every one in the cluster.
	Watched *watched.Reader
	// Hosts is set before any managed kind is set up.
	Hosts Hosts
	Fleet hosts.Fleet

	metrics      *managed.MRMetricRecorder
	stateMetrics *statemetrics.MRStateMetrics
}

// NewRuntime makes the shared parts and adds them to the manager.
func NewRuntime(mgr ctrl.Manager, options Options) (*Runtime, error) {
	rt := &Runtime{Options: options, Hub: &wake.Hub{}, metrics: managed.NewMRMetricRecorder(), stateMetrics: statemetrics.NewMRStateMetrics()}
	rt.Connections = hypervisor.NewManager(options.CallTimeout, func(event hypervisor.Event) {
		if event.Kind == hypervisor.KindConnection {
			rt.Hub.Announce(wake.Config(event.Config))
			return
		}
		rt.Hub.Announce(wake.Object(event.Host, event.Kind, event.Name))
	})
	for _, collector := range append([]prometheus.Collector{rt.metrics, rt.stateMetrics}, hypervisor.Collectors()...) {
		if err := metrics.Registry.Register(collector); err != nil {
			return nil, fmt.Errorf("register metrics: %w", err)
		}
	}
	var err error
	rt.Watched, err = watched.New(mgr, rt.Hub)
	return rt, err
}
