package harness

import (
	"errors"
	"strings"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
)

type managedList interface {
	client.ObjectList
	GetItems() []resource.Managed
}

var sharedClient = sync.OnceValues(func() (client.WithWatch, error) { return Connect(controlplane.Main()) })

var errOutside = errors.New("this runs inside the lab: use make test, or make lab-up and go test -tags e2e -p 1 -exec $PWD/.lab/exec")

// Connect returns an administrator's client for Kubernetes' kinds and the provider's.
func Connect(cluster controlplane.Cluster) (client.WithWatch, error) {
	return connectAs(cluster, "")
}

// As is the same Env with a Client that has only a user's rights.
func (e *Env) As(user string) *Env {
	e.t.Helper()
	limited, err := connectAs(controlplane.Main(), user)
	Must(e.t, err)
	as := *e
	as.Client = limited
	return &as
}

func connectAs(cluster controlplane.Cluster, user string) (client.WithWatch, error) {
	if !layout.Inside() {
		return nil, errOutside
	}
	log.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler, config.Impersonate.UserName = -1, rest.NoWarnings{}, user
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// Create creates objects, in order.
func (e *Env) Create(objects ...client.Object) {
	e.t.Helper()
	for _, object := range objects {
		Must(e.t, e.Client.Create(background(e.t), object))
	}
}

// Get reads an object anew, in place. An empty namespace means the Env's, if the kind has one.
func (e *Env) Get(object client.Object) {
	e.t.Helper()
	Must(e.t, e.TryGet(object))
}

// TryGet is Get for an object that may be missing.
func (e *Env) TryGet(object client.Object) error {
	key := client.ObjectKeyFromObject(object)
	if key.Namespace == "" {
		key.Namespace = e.Namespace
	}
	return e.Client.Get(background(e.t), key, object)
}

// Update reads an object, calls change to edit it in place, and writes it, again if somebody else wrote first.
func (e *Env) Update(object client.Object, change func()) {
	e.t.Helper()
	Must(e.t, e.TryUpdate(object, change))
}

// TryUpdate is Update for a change that may be refused.
func (e *Env) TryUpdate(object client.Object, change func()) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	return retry.RetryOnConflict(backoff, func() error {
		if err := e.TryGet(object); err != nil {
			return err
		}
		change()
		return e.Client.Update(background(e.t), object)
	})
}

// Delete asks for objects to be deleted, and does not wait.
func (e *Env) Delete(objects ...client.Object) {
	e.t.Helper()
	for _, object := range objects {
		Must(e.t, client.IgnoreNotFound(e.Client.Delete(background(e.t), object)))
	}
}

// Kubectl runs kubectl in the Env's namespace and returns its output, trimmed.
func (e *Env) Kubectl(args ...string) string {
	e.t.Helper()
	out, err := e.TryKubectl("", args...)
	Must(e.t, err)
	return out
}

// TryKubectl is Kubectl with input, for a command that may fail. The error holds what kubectl said.
func (e *Env) TryKubectl(input string, args ...string) (string, error) {
	out, err := controlplane.Main().Kubectl(background(e.t), input, append([]string{"--namespace", e.Namespace}, args...)...)
	return strings.TrimSpace(out), err
}

// Expand replaces $NS with the namespace, $CONFIG with a providerConfigRef to the Env's config,
// and $API with the provider's apiVersion. So "$NS-web" is Name("web").
func (e *Env) Expand(manifest string) string {
	return strings.NewReplacer(
		"$NS", e.Namespace,
		"$CONFIG", "{kind: "+e.ConfigKind+", name: "+e.Config+"}",
		"$API", v1alpha1.SchemeGroupVersion.String(),
	).Replace(manifest)
}

// Apply expands YAML and applies it with kubectl. Its objects are deleted when the test ends.
func (e *Env) Apply(manifest string) {
	e.t.Helper()
	manifest = "---\n" + e.Expand(manifest)
	_, err := e.TryKubectl(manifest, "apply", "--filename=-")
	Must(e.t, err)
	e.applied.Lock()
	defer e.applied.Unlock()
	e.applied.texts = append(e.applied.texts, manifest)
}

// Refused expands YAML and requires the API server to refuse it with a message that holds every phrase. Nothing is stored.
func (e *Env) Refused(manifest string, phrases ...string) {
	e.t.Helper()
	_, err := e.TryKubectl("---\n"+e.Expand(manifest), "apply", "--dry-run=server", "--filename=-")
	e.WantError(err, phrases...)
}

// WantError requires an error whose message holds every phrase.
func (e *Env) WantError(err error, phrases ...string) {
	e.t.Helper()
	if err == nil {
		e.t.Fatalf("accepted, but want it refused with %q", phrases)
	}
	Must(e.t, Contains(err.Error(), phrases...))
}

// Secret returns a resource's connection secret as it is now.
func (e *Env) Secret(owner resource.LocalConnectionSecretOwner) map[string]string {
	e.t.Helper()
	ref := owner.GetWriteConnectionSecretToReference()
	if ref == nil {
		e.t.Fatalf("%s has no writeConnectionSecretToRef", owner.GetName())
	}
	values, err := e.TrySecret(ref.Name)
	Must(e.t, err)
	return values
}

// TrySecret returns the values of a Secret in the Env's namespace.
func (e *Env) TrySecret(name string) (map[string]string, error) {
	secret := &corev1.Secret{}
	secret.Name = name
	err := e.TryGet(secret)
	values := map[string]string{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values, err
}

// Events returns the events about the given objects, or about the whole namespace if none is given.
func (e *Env) Events(about ...client.Object) []corev1.Event {
	e.t.Helper()
	var list corev1.EventList
	Must(e.t, e.Client.List(background(e.t), &list, client.InNamespace(e.Namespace)))
	if len(about) == 0 {
		return list.Items
	}
	var events []corev1.Event
	for _, object := range about {
		for _, event := range list.Items {
			if event.InvolvedObject.UID == object.GetUID() {
				events = append(events, event)
			}
		}
	}
	return events
}

// Warnings returns the warnings among Events, each as "Kind name: Reason: message".
func (e *Env) Warnings(about ...client.Object) []string {
	e.t.Helper()
	var warnings []string
	for _, event := range e.Events(about...) {
		if event.Type == corev1.EventTypeWarning {
			warnings = append(warnings, eventLine(event))
		}
	}
	return warnings
}

func eventLine(event corev1.Event) string {
	return event.InvolvedObject.Kind + " " + event.InvolvedObject.Name + ": " + event.Reason + ": " + event.Message
}
