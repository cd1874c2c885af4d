// Package harness is what the end-to-end tests share. They run inside the lab, against the real
// API server, provider and libvirtd. Every helper fails the test instead of returning an error,
// unless its name starts with Try.
//
//	e := harness.New(t)
//	lan := e.Network("lan")
//	root := e.Overlay("root")
//	web := e.Guest("web", root, lan)
//	e.Create(lan, root)
//	e.Boot(web)
//	bootID := e.Page(e.Secret(web)["ip"], "boot-id")
package harness

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Env is one test's part of the lab: a namespace, and a config of its own that leads to a host.
type Env struct {
	*Host

	// Client reads from the API server, not from a cache.
	Client client.WithWatch
	// Namespace is unique in the lab.
	Namespace string
	// Config and ConfigKind name the config that the builders refer to. A test may set them to another.
	Config, ConfigKind string

	t       *testing.T
	applied *manifests
}

type manifests struct {
	sync.Mutex
	texts []string
}

// New gives the test a namespace and a config for the lab's default host.
func New(t *testing.T) *Env {
	t.Helper()
	return NewOn(t, DefaultHost(t))
}

// NewOn gives the test a namespace and a config for a host. When the test ends, its resources
// are deleted, and it fails if they do not go.
func NewOn(t *testing.T, h *Host) *Env {
	t.Helper()
	e := newEnv(t, h)
	config := e.ClusterConfig(e.Config, h.URI())
	if h.Machine.Stock {
		e.logInAsUser(config)
	}
	e.Create(config)
	t.Cleanup(func() {
		defer e.Delete(config)
		e.deleteResources()
	})
	return e
}

// newEnv makes the namespace, and no config.
func newEnv(t *testing.T, h *Host) *Env {
	t.Helper()
	kube, err := sharedClient()
	Must(t, err)
	id := uniqueName("t")
	e := &Env{Host: h.For(t), Client: kube, Namespace: id, Config: id, ConfigKind: v1alpha1.ClusterProviderConfigGroupVersionKind.Kind, t: t, applied: &manifests{}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: id, Annotations: map[string]string{"test": t.Name()}}}
	e.Create(namespace)
	t.Cleanup(func() { e.Delete(namespace) })
	return e
}

// For returns the same Env for a subtest, so that failures are reported there.
func (e *Env) For(t *testing.T) *Env {
	sub := *e
	sub.t, sub.Host = t, e.Host.For(t)
	return &sub
}

// Name makes a short name unique on the host.
func (e *Env) Name(short string) string { return e.Namespace + "-" + short }

func uniqueName(prefix string) string { return prefix + strings.ToLower(rand.Text()[:6]) }

// Must fails the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// background outlasts the test's own context, which ends before clean-up begins.
func background(t *testing.T) context.Context { return context.WithoutCancel(t.Context()) }

// deleteResources does not leave the work to the namespace controller, which idles for 5 s first.
func (e *Env) deleteResources() {
	e.t.Helper()
	applied := strings.Join(e.applied.texts, "\n---\n")
	deleteApplied := func(flag string) {
		if applied == "" {
			return
		}
		if _, err := e.TryKubectl(applied, "delete", "--filename=-", "--ignore-not-found", flag); err != nil {
			e.t.Error(err)
		}
	}
	deleteApplied("--wait=false")
	for _, object := range e.Resources() {
		e.Delete(object)
	}
	e.WaitGone(e.Resources()...)
	deleteApplied("--timeout=" + patience().String())
}

// Resources returns the namespace's pools, volumes, networks and domains.
func (e *Env) Resources() []client.Object {
	e.t.Helper()
	var objects []client.Object
	for _, list := range []managedList{&v1alpha1.DomainList{}, &v1alpha1.VolumeList{}, &v1alpha1.NetworkList{}, &v1alpha1.PoolList{}} {
		Must(e.t, e.Client.List(background(e.t), list, client.InNamespace(e.Namespace)))
		for _, item := range list.GetItems() {
			objects = append(objects, item)
		}
	}
	return objects
}
