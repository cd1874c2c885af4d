package lifecycle

import (
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	"github.com/prometheus/client_golang/prometheus"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts/ledger"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
	"github.com/providerlibvirt/provider-libvirt/internal/throttle"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// Options are the operator's settings, from the command line.
type Options struct {
	// Poll is how often a settled resource is observed when nothing wakes it.
	Poll time.Duration
	// StatsInterval is how often the statistics of running machines are read. Zero means never.
	StatsInterval time.Duration
	// PerHost is how many resources of one kind and config are reconciled at a time.
	PerHost      int
	CallTimeout  time.Duration
	DenyNetworks netguard.Guard
	// ImageDir confines file:// images. Empty allows none.
	ImageDir string
	// ChangeLogger gets an entry for each Create, Update and Delete. Nil means none.
	ChangeLogger managed.ChangeLogger
}

// Runtime is what all controllers of one provider share.
type Runtime struct {
	Options
	Hub         *wake.Hub
	Connections *hypervisor.Manager
	// Watched reads Secrets and ConfigMaps. The manager's client must not: it would cache every one in the cluster.
	Watched *watched.Reader
	Hosts   *hosts.Fleet
	Ledger  *ledger.Ledger

	kube  client.Writer
	pacer *pacer
	// routine is passed by the reconciles of all kinds that a poll or an event has caused.
	routine      *throttle.Throttle
	metrics      *managed.MRMetricRecorder
	stateMetrics *statemetrics.MRStateMetrics
}

// NewRuntime makes the shared parts and adds them to the manager.
func NewRuntime(mgr ctrl.Manager, options Options) (*Runtime, error) {
	rt := &Runtime{
		Options: options, Hub: &wake.Hub{}, kube: mgr.GetClient(), pacer: newPacer(), routine: throttle.New(),
		metrics: managed.NewMRMetricRecorder(), stateMetrics: statemetrics.NewMRStateMetrics(),
	}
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
	rt.Hosts = hosts.NewFleet(hosts.Options{
		Kube: mgr.GetClient(), Secrets: rt.Watched, Connections: rt.Connections, Hub: rt.Hub, Poll: options.Poll, DenyNetworks: options.DenyNetworks,
	})
	rt.Ledger = ledger.New(mgr.GetCache(), rt.Hosts)
	return rt, err
}
