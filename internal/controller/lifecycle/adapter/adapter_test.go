package adapter

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// stubPass gives fixed answers to Crossplane's real reconciler, and notes its events.
type stubPass struct {
	managed.NopClient
	resource.Finalizer
	seen              managed.ExternalObservation
	createErr         error
	waiting, reported bool

	working resource.Managed
	events  []event.Reason
}

func (p *stubPass) Start(mg resource.Managed)                { p.working = mg }
func (p *stubPass) Waiting() bool                            { return p.waiting }
func (p *stubPass) Reported() bool                           { return p.reported }
func (p *stubPass) Event(_ runtime.Object, e event.Event)    { p.events = append(p.events, e.Reason) }
func (p *stubPass) WithAnnotations(...string) event.Recorder { return p }

func (p *stubPass) Observe(context.Context, resource.Managed) (managed.ExternalObservation, error) {
	return p.seen, nil
}

func (p *stubPass) Create(context.Context, resource.Managed) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, p.createErr
}

func setup(p *stubPass) (*Adapter, *v1alpha1.Pool) {
	p.Finalizer = resource.NewNopFinalizer()
	pool := &v1alpha1.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "images"}}
	pool.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionAll}
	pool.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: "details"}
	a := &Adapter{Kind: v1alpha1.PoolGroupVersionKind, Scheme: runtime.NewScheme(), Recorder: p, Poll: time.Minute, MinPoll: 3 * time.Second}
	a.Scheme.AddKnownTypes(v1alpha1.SchemeGroupVersion, &v1alpha1.Pool{})
	return a, pool
}

func TestWaitingIsNeitherSuccessNorFailure(t *testing.T) {
	stopped, retry := errors.New("stopped"), reconcile.Result{Requeue: true}
	for name, c := range map[string]struct {
		pass   stubPass
		poll   string
		result reconcile.Result
		events []event.Reason
	}{
		"success":                   {result: retry, events: []event.Reason{"CreatedExternalResource"}},
		"success already reported":  {pass: stubPass{reported: true}, result: retry},
		"failure":                   {pass: stubPass{createErr: stopped, reported: true}, result: retry, events: []event.Reason{"CannotCreateExternalResource"}},
		"waiting":                   {pass: stubPass{createErr: stopped, waiting: true}, result: reconcile.Result{RequeueAfter: time.Minute}},
		"waiting with its own poll": {pass: stubPass{createErr: stopped, waiting: true}, poll: "5s", result: reconcile.Result{RequeueAfter: 5 * time.Second}},
	} {
		a, pool := setup(&c.pass)
		if c.poll != "" {
			meta.AddAnnotations(pool, map[string]string{meta.AnnotationKeyPollInterval: c.poll})
		}
		before := pool.DeepCopy()
		result, err := a.Run(t.Context(), pool, &c.pass)
		if err != nil || result != c.result || !slices.Equal(c.pass.events, c.events) {
			t.Errorf("%s: got %+v, %v and the events %v, want %+v and %v", name, result, err, c.pass.events, c.result, c.events)
		}
		if annotations := c.pass.working.GetAnnotations(); len(annotations) != len(before.Annotations) || !reflect.DeepEqual(pool, before) {
			t.Errorf("%s: the copy has the annotations %v, and the original is %+v", name, annotations, pool)
		}
	}
}

func TestAWriteThatWouldBeLostFailsTheRun(t *testing.T) {
	for want, seen := range map[string]managed.ExternalObservation{
		"Update of *v1alpha1.Pool": {ResourceExists: true, ResourceLateInitialized: true},
		"Create of *v1.Secret":     {ResourceExists: true, ConnectionDetails: managed.ConnectionDetails{"ip": []byte("10.0.0.2")}},
	} {
		pass := &stubPass{seen: seen}
		a, pool := setup(pass)
		if _, err := a.Run(t.Context(), pool, pass); err == nil || !strings.Contains(err.Error(), "unexpected call to its client, "+want) {
			t.Errorf("got %v, want a refusal of %s", err, want)
		}
	}
}

func started(t *testing.T) *memoryClient {
	t.Helper()
	pass := &stubPass{}
	a, pool := setup(pass)
	c := &memoryClient{adapter: a, original: pool, pass: pass}
	if err := c.Get(t.Context(), client.ObjectKeyFromObject(pool), &v1alpha1.Pool{}); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryMethodOfTheClientRefusesWhatItDoesNotExpect(t *testing.T) {
	c := started(t)
	for receiver, methods := range map[reflect.Value]reflect.Type{
		reflect.ValueOf(c):                       reflect.TypeFor[client.Client](),
		reflect.ValueOf(c.Status()):              reflect.TypeFor[client.SubResourceWriter](),
		reflect.ValueOf(c.SubResource("status")): reflect.TypeFor[client.SubResourceClient](),
	} {
		for method := range methods.Methods() {
			if slices.Contains([]string{"Scheme", "Status", "SubResource"}, method.Name) {
				continue
			}
			var args []reflect.Value
			for in := range method.Type.Ins() {
				if in.Kind() != reflect.Slice {
					args = append(args, reflect.Zero(in))
				}
			}
			c.refused = nil
			results := receiver.MethodByName(method.Name).Call(args)
			if c.refused == nil || !strings.Contains(c.refused.Error(), "unexpected call to its client, "+method.Name) {
				t.Errorf("%s.%s was not refused by name: %v", methods, method.Name, c.refused)
			}
			if err, _ := results[len(results)-1].Interface().(error); err == nil && method.Name != "RESTMapper" {
				t.Errorf("%s.%s returned no error", methods, method.Name)
			}
		}
	}
}

func TestAnExpectedMethodRefusesOtherObjects(t *testing.T) {
	c, ctx := started(t), t.Context()
	other := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "other"}}
	for name, err := range map[string]error{
		"a second Get":             c.Get(ctx, client.ObjectKeyFromObject(c.original), &v1alpha1.Pool{}),
		"Get of another Secret":    c.Get(ctx, client.ObjectKeyFromObject(other), other),
		"Get of a ConfigMap":       c.Get(ctx, client.ObjectKey{Namespace: "team", Name: "details"}, &corev1.ConfigMap{}),
		"Create of another Secret": c.Create(ctx, other),
		"Update of a Secret":       c.Update(ctx, other),
		"another's status":         c.Status().Update(ctx, &v1alpha1.Pool{}),
		"another subresource":      c.SubResource("scale").Update(ctx, c.working),
	} {
		if err == nil || !strings.Contains(err.Error(), "unexpected call") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
