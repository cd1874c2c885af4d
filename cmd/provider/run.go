package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/customresourcesgate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/changelog"
	"github.com/providerlibvirt/provider-libvirt/internal/controller"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
	"github.com/providerlibvirt/provider-libvirt/internal/version"
)

// gcPercent is the default of GOGC. It keeps a provider with 10,000 machines under 1 GiB.
const gcPercent = 80

type runCommand struct {
	Debug                   bool           `short:"d" help:"Log each reconcile."`
	LeaderElection          bool           `short:"l" env:"LEADER_ELECTION" help:"Let only one replica work at a time."`
	LeaderElectionNamespace string         `env:"POD_NAMESPACE" help:"Namespace of the leader's Lease. The default is the pod's own."`
	Poll                    time.Duration  `default:"1m" help:"How often a settled resource is observed when no event wakes it."`
	Sync                    time.Duration  `default:"1h" help:"How often the cache of resources is synchronised."`
	StatsInterval           time.Duration  `default:"30s" help:"How often the statistics of running machines are read, or 0 for never."`
	MaxReconcileRate        int            `default:"8" help:"How many resources of one kind and config are reconciled at a time."`
	CallTimeout             time.Duration  `default:"30s" help:"How long a host may take to answer a call."`
	DenyNetworks            netguard.Guard `default:"${denyNetworks}" help:"What image downloads and the hosts of a namespaced config may not reach: a comma-separated list of CIDRs, loopback, link-local and private; or none."`
	ImageDir                string         `type:"existingdir" help:"Folder that file:// images are confined to. Without it there are none."`
	EnableChangelogs        bool           `env:"ENABLE_CHANGE_LOGS" help:"Send an entry to the change log's sidecar for each change to a host."`
	ChangelogsSocketPath    string         `default:"/var/run/changelogs/changelogs.sock" env:"CHANGELOGS_SOCKET_PATH" help:"Unix socket of the change log's sidecar."`
	MetricsBindAddress      string         `default:":8080" help:"Address of /metrics, or 0 for none."`
	HealthProbeBindAddress  string         `default:":8081" help:"Address of /healthz and /readyz, or 0 for none."`
	PprofBindAddress        string         `help:"Address of Go's profiler. Without it there is none."`
}

// Validate is called by kong.
func (c *runCommand) Validate() error {
	if c.Poll <= 0 || c.Sync <= 0 || c.CallTimeout <= 0 || c.MaxReconcileRate <= 0 {
		return errors.New("--poll, --sync, --call-timeout and --max-reconcile-rate must be above zero")
	}
	if c.StatsInterval != 0 && c.StatsInterval < time.Second {
		return errors.New("--stats-interval must be at least 1s, or 0 for no statistics")
	}
	return nil
}

func (c *runCommand) Run(ctx context.Context) error {
	log := newLogger(os.Stderr, c.Debug)
	ctrl.SetLogger(log)
	// At higher levels client-go logs the bodies of requests, and so Secrets.
	klog.SetLogger(log)

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

	options := lifecycle.Options{Poll: c.Poll, PerHost: c.MaxReconcileRate, CallTimeout: c.CallTimeout, DenyNetworks: c.DenyNetworks, ImageDir: c.ImageDir}
	if c.MetricsBindAddress != "0" {
		options.StatsInterval = c.StatsInterval
	}
	if c.EnableChangelogs {
		sidecar, err := changelog.NewClient(c.ChangelogsSocketPath, log)
		if err != nil {
			return err
		}
		defer sidecar.Close()
		options.ChangeLogger = managed.NewGRPCChangeLogger(sidecar, managed.WithProviderVersion("provider-libvirt:"+version.String()))
	}

	mgr, err := c.newManager()
	if err != nil {
		return err
	}
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("cache", func(request *http.Request) error {
			if !mgr.GetCache().WaitForCacheSync(request.Context()) {
				return errors.New("the cache has not synchronised")
			}
			return nil
		}),
		controller.Setup(mgr, options),
	); err != nil {
		return err
	}
	log.Info("Starting", "version", version.String())
	return mgr.Start(ctx)
}

func (c *runCommand) newManager() (ctrl.Manager, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("find the cluster; outside one, set KUBECONFIG: %w", err)
	}
	// Work is limited per host, and the API server has its own fairness.
	config.QPS = -1
	// The API server warns about the names of Crossplane's finalizers whenever one is added.
	config.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})

	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme,
		Cache: cache.Options{
			SyncPeriod:       &c.Sync,
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&apiextensionsv1.CustomResourceDefinition{}: {Transform: customresourcesgate.TransformStripCRDSchema},
			},
		},
		Client:                        client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},
		Metrics:                       metricsserver.Options{BindAddress: c.MetricsBindAddress},
		HealthProbeBindAddress:        c.HealthProbeBindAddress,
		PprofBindAddress:              c.PprofBindAddress,
		LeaderElection:                c.LeaderElection,
		LeaderElectionID:              "crossplane-leader-election-provider-libvirt",
		LeaderElectionNamespace:       c.LeaderElectionNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
}
