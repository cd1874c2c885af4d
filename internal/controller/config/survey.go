package config

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	xpevent "github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
)

const (
	surveyController = "survey"
	// surveyWorkers is how many hosts can be slow before another has to wait for its survey.
	surveyWorkers = 64
	// surveyBatch is how long changes of resources are collected for one survey.
	surveyBatch = 2 * time.Second
	// surveyRetry is the longest wait after a survey that failed, or that could not read everything.
	surveyRetry = time.Minute
)

// surveyor writes each ClusterProviderConfig's HostSurvey. It is a controller of its own, so that a slow host holds up no config.
type surveyor struct {
	kube     client.Client
	live     client.Reader
	runtime  *lifecycle.Runtime
	recorder xpevent.Recorder

	// queue is set before the first reconcile.
	queue queue

	mu       sync.Mutex
	surveyed map[string]*surveyed
}

// surveyed is what is kept of a host between surveys.
type surveyed struct {
	reader reader
	// now starts a survey at once, and soon after surveyBatch.
	now, soon *wake.Waiter
}

func setupSurvey(mgr ctrl.Manager, rt *lifecycle.Runtime) error {
	s := &surveyor{
		kube: mgr.GetClient(), live: mgr.GetAPIReader(), runtime: rt,
		recorder: xpevent.NewAPIRecorder(mgr.GetEventRecorderFor(surveyController)), surveyed: map[string]*surveyed{},
	}
	return ctrl.NewControllerManagedBy(mgr).
		Named(surveyController).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: surveyWorkers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](staleRetry, surveyRetry),
		}).
		For(&v1alpha1.ClusterProviderConfig{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			now, _ := e.ObjectNew.(*v1alpha1.ClusterProviderConfig)
			return now.Status.SurveyedFor != now.UID || !maps.Equal(e.ObjectOld.GetAnnotations(), now.Annotations)
		}})).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			s.queue = q
			return nil
		})).
		Complete(s)
}

func (s *surveyor) track(req reconcile.Request) *surveyed {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.surveyed[req.Name] == nil {
		s.surveyed[req.Name] = &surveyed{
			now:  s.runtime.Hub.NewWaiter(func() { s.queue.Add(req) }),
			soon: s.runtime.Hub.NewWaiter(func() { s.queue.AddAfter(req, surveyBatch) }),
		}
	}
	return s.surveyed[req.Name]
}

func (s *surveyor) forget(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.surveyed, key.Name)
}

func (s *surveyor) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	t := s.track(req)
	t.now.Reset()
	t.soon.Reset()
	// The config is read before the host, and not from the cache. So no entry is dropped for a reading that is older than the entry.
	config := &v1alpha1.ClusterProviderConfig{}
	if err := s.live.Get(ctx, req.NamespacedName, config); err != nil {
		if kerrors.IsNotFound(err) {
			s.forget(req.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if config.Status.Host == nil {
		return reconcile.Result{}, nil
	}
	t.now.On(wake.Config(config.Name))
	host, err := s.runtime.Hosts.ConnectMember(ctx, hosts.Member{Name: config.Name, Config: config})
	if notready.Of(err) != nil {
		return reconcile.Result{RequeueAfter: s.runtime.Poll}, nil //nolint:nilerr // The list stays as it is, and the connection announces its return.
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	unclaimed, complete, err := s.survey(ctx, t, config, host)
	if err != nil {
		if notready.Of(err) == nil {
			s.recorder.Event(config, xpevent.Warning("CannotReadHost", err))
		}
		return reconcile.Result{}, err
	}
	switch outdated, err := s.write(ctx, config, surveyOf(config, unclaimed)); {
	case outdated || kerrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: staleRetry}, nil
	case err != nil:
		return reconcile.Result{}, client.IgnoreNotFound(err)
	case complete:
		return reconcile.Result{RequeueAfter: s.runtime.Poll}, nil
	default:
		return reconcile.Result{RequeueAfter: min(surveyRetry, s.runtime.Poll)}, nil
	}
}

// survey finds the unclaimed objects. complete is false if a domain or network did not answer; such a one keeps its entry.
func (s *surveyor) survey(ctx context.Context, t *surveyed, config *v1alpha1.ClusterProviderConfig, host hosts.Host) (unclaimed []object, complete bool, err error) {
	t.soon.On(released(config.Name))
	found, err := t.reader.read(ctx, host, nil)
	if err != nil {
		return nil, false, err
	}
	last, suspects := listingOf(config), map[recorded]bool{}
	for _, o := range found.objects {
		if o.Kind == "" || o.ownerID != host.OwnerID {
			continue
		}
		c, err := s.claimOn(ctx, o.object, host)
		if err != nil {
			return nil, false, err
		}
		if c != claimFirm {
			t.soon.On(wake.Resource(o.Kind, o.Namespace, o.Name))
		}
		if last.isUnclaimed(o.object, c) {
			suspects[o] = true
			t.soon.On(taken(config.Name))
			t.soon.On(wake.Object(host.Conn.Key(), o.Kind, o.ExternalName))
		}
	}
	// A resource may have deleted its object and gone since the host was read, and a remembered record may have been replaced.
	if len(suspects) > 0 {
		if found, err = t.reader.read(ctx, host, suspects); err != nil {
			return nil, false, err
		}
	}
	for _, o := range found.objects {
		if suspects[o] {
			unclaimed = append(unclaimed, o.object)
		}
	}
	for _, o := range config.Status.Unclaimed {
		if found.missed(o) {
			unclaimed = append(unclaimed, o)
		}
	}
	return unclaimed, len(found.unread) == 0, nil
}

// claimOn looks up the resource that an object's record names.
func (s *surveyor) claimOn(ctx context.Context, o object, host hosts.Host) (claim, error) {
	empty, err := s.kube.Scheme().New(v1alpha1.SchemeGroupVersion.WithKind(o.Kind))
	if err != nil {
		return claimNone, err
	}
	r, _ := empty.(lifecycle.Resource)
	switch err := s.kube.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, r, client.UnsafeDisableDeepCopy); {
	case kerrors.IsNotFound(err) || apimeta.IsNoMatchError(err):
		return claimNone, nil
	case err != nil:
		return claimNone, fmt.Errorf("read %s %s/%s: %w", o.Kind, o.Namespace, o.Name, err)
	}
	return claimOf(r, o, host.Config, host.Identity(o.ExternalName)), nil
}

// write stores a survey if it is news. It is outdated if the config or its list has changed since the survey began.
// A change to the rest of status does not count, so that a busy config cannot starve its survey.
func (s *surveyor) write(ctx context.Context, read *v1alpha1.ClusterProviderConfig, result v1alpha1.HostSurvey) (outdated bool, err error) {
	if equality.Semantic.DeepEqual(read.Status.HostSurvey, result) {
		return false, nil
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		config := &v1alpha1.ClusterProviderConfig{}
		if err := s.live.Get(ctx, client.ObjectKeyFromObject(read), config); err != nil {
			return err
		}
		outdated = config.UID != read.UID || config.Generation != read.Generation || !equality.Semantic.DeepEqual(config.Status.HostSurvey, read.Status.HostSurvey)
		if outdated {
			return nil
		}
		config.Status.HostSurvey = result
		return s.kube.Status().Update(ctx, config)
	})
	return outdated, err
}
