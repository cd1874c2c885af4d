package claims

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// Services and admission policies are polled, since the provider must run without the role that would let it watch them.
const (
	settledInterval = time.Minute
	problemInterval = 10 * time.Second
)

// taskWorkers is how many claims are worked on at a time, so that one slow admission webhook holds up no other.
const taskWorkers = 4

// taskTimeout is how long one claim's tasks may take.
const taskTimeout = 20 * time.Second

// askForRules ends the message of a problem that comes from a missing or outdated deletion.yaml.
const askForRules = "ask the platform team to apply this release's deletion.yaml"

// composites are the kinds whose tasks are carried out.
var composites = []schema.GroupKind{
	{Group: "compute.libvirt.crossplane.io", Kind: "XVirtualMachine"},
	{Group: "compute.libvirt.m.crossplane.io", Kind: "Instance"},
}

// taskRunner reconciles the Domains of claims that have tasks.
type taskRunner struct {
	// domains is the manager's client, which has a cache. kube has none.
	domains, kube client.Client
	hub           *wake.Hub
	secrets       *watched.Reader

	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
	mu    sync.Mutex
	// waiters has one for each Domain, which its Secrets wake.
	waiters map[reconcile.Request]*wake.Waiter
}

func hasTasks(domain client.Object) bool {
	return domain.GetAnnotations()[compose.AnnotationTasks] != "" || domain.GetAnnotations()[compose.AnnotationReport] != ""
}

func setupTasks(mgr ctrl.Manager, hub *wake.Hub, secrets *watched.Reader) error {
	scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, discoveryv1.AddToScheme, admissionv1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	kube, err := client.New(mgr.GetConfig(), client.Options{Scheme: scheme, HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	logs, err := watchConsoleLogs(mgr)
	if err != nil {
		return err
	}
	r := &taskRunner{domains: mgr.GetClient(), kube: kube, hub: hub, secrets: secrets, waiters: map[reconcile.Request]*wake.Waiter{}}
	return builder.ControllerManagedBy(mgr).Named("claim-tasks").
		WithOptions(controller.Options{MaxConcurrentReconciles: taskWorkers, ReconciliationTimeout: taskTimeout}).
		For(&v1alpha1.Domain{}, builder.WithPredicates(predicate.NewPredicateFuncs(hasTasks))).
		WatchesRawSource(logs).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.queue = queue
			return nil
		})).
		Complete(r)
}

// watchConsoleLogs wakes a Domain when its console log changes. Package watched would not, since the provider writes those itself.
func watchConsoleLogs(mgr ctrl.Manager) (source.Source, error) {
	logs, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultTransform: cache.TransformStripManagedFields(),
		DefaultFieldSelector: fields.OneTermEqualSelector("type", v1alpha1.SecretTypeConsoleLog),
	})
	if err != nil {
		return nil, err
	}
	secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: watched.KindSecret}}
	toDomain := handler.EnqueueRequestForOwner(mgr.GetScheme(), mgr.GetRESTMapper(), &v1alpha1.Domain{}, handler.OnlyControllerOwner())
	return source.Kind[client.Object](logs, secret, toDomain), mgr.Add(manager.RunnableFunc(logs.Start))
}

// takeWaiter gives a Domain's waiter, with no topics. Unless it is to be kept, it is forgotten.
func (r *taskRunner) takeWaiter(request reconcile.Request, keep bool) *wake.Waiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiter := r.waiters[request]
	if waiter == nil {
		waiter = r.hub.NewWaiter(func() { r.queue.Add(request) })
	}
	waiter.Reset()
	if r.waiters[request] = waiter; !keep {
		delete(r.waiters, request)
	}
	return waiter
}

func (r *taskRunner) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	domain := &v1alpha1.Domain{}
	if err := r.domains.Get(ctx, request.NamespacedName, domain); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	active := hasTasks(domain) && !meta.WasDeleted(domain)
	waiter := r.takeWaiter(request, active)
	if !active {
		return reconcile.Result{}, nil
	}
	report, err := r.work(ctx, domain, waiter)
	if report != nil {
		err = r.publish(ctx, domain, *report)
	}
	switch {
	case kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err) || kerrors.IsNotFound(err):
		// Somebody else wrote first.
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		return reconcile.Result{}, err
	case report != nil && len(report.Problems) > 0:
		return reconcile.Result{RequeueAfter: problemInterval}, nil
	default:
		return reconcile.Result{RequeueAfter: settledInterval}, nil
	}
}

// work carries out the tasks of a Domain's claim. It gives no report for a Domain that is no claim's.
func (r *taskRunner) work(ctx context.Context, domain *v1alpha1.Domain, waiter *wake.Waiter) (*compose.Report, error) {
	claim, err := r.claimOf(ctx, domain)
	if kerrors.IsForbidden(err) {
		// Nothing is done on the annotation's word, so it can serve to say so.
		var tasks compose.Tasks
		_ = json.Unmarshal([]byte(domain.Annotations[compose.AnnotationTasks]), &tasks)
		return refusal(tasks, "the provider may not read claims, so this is not in effect; "+askForRules), nil
	}
	if claim == nil {
		return nil, err
	}
	tasks := claim.Tasks()
	namespace, _ := claim.Team()
	if namespace == "" && tasks != (compose.Tasks{DeletionProtection: tasks.DeletionProtection}) {
		return refusal(tasks, "a composite without a claim has no namespace; create a VirtualMachine in its place"), nil
	}
	owner := controllerRef(claim, claim.APIVersion, claim.Kind)
	j := job{taskRunner: r, waiter: waiter, domain: domain, namespace: namespace, owner: owner, tasks: tasks, former: compose.ReadReport(domain.Annotations).Tasks}
	return j.run(ctx)
}

func refusal(tasks compose.Tasks, why string) *compose.Report {
	return &compose.Report{Tasks: tasks, Problems: []compose.Condition{{Reason: v1alpha1.ReasonInvalid, Message: tasks.Fields() + ": " + why}}}
}

// claimOf gives the composite that has composed a Domain, unless that is being deleted.
func (r *taskRunner) claimOf(ctx context.Context, domain *v1alpha1.Domain) (*compose.Claim, error) {
	ref := metav1.GetControllerOfNoCopy(domain)
	if ref == nil {
		return nil, nil
	}
	object := &unstructured.Unstructured{}
	if object.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)); !slices.Contains(composites, object.GroupVersionKind().GroupKind()) {
		return nil, nil
	}
	if err := r.kube.Get(ctx, client.ObjectKey{Namespace: domain.Namespace, Name: ref.Name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	claim := &compose.Claim{}
	text, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, claim)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s %s: %w", ref.Kind, ref.Name, err)
	}
	if claim.UID != ref.UID || meta.WasDeleted(claim) || !claim.Has(domain) {
		return nil, nil
	}
	return claim, nil
}

// publish writes the report to the Domain, where the function reads it.
func (r *taskRunner) publish(ctx context.Context, domain *v1alpha1.Domain, report compose.Report) error {
	text, err := json.Marshal(report)
	if err != nil || domain.Annotations[compose.AnnotationReport] == string(text) && report.Tasks != (compose.Tasks{}) {
		return err
	}
	before := domain.DeepCopy()
	if domain.Annotations[compose.AnnotationReport] = string(text); report.Tasks == (compose.Tasks{}) {
		delete(domain.Annotations, compose.AnnotationReport)
	}
	return r.domains.Patch(ctx, domain, client.MergeFrom(before))
}
