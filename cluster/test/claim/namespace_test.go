//go:build e2e

package claim_test

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func secretIn(e *harness.Env, name string, values map[string]string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name}, StringData: values}
}

// waitOutput waits until kubectl prints want.
func waitOutput(e *harness.Env, want string, args ...string) {
	e.Eventually(func() error {
		got, err := e.TryKubectl("", args...)
		if err == nil && got != want {
			return fmt.Errorf("kubectl %s printed %q, want %q", args, got, want)
		}
		return err
	})
}

func TestAClaimReadsOnlyItsNamespaceAndTakesOverNothing(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	// The Domains of VirtualMachines are in this namespace.
	p.Create(secretIn(p.Env, "init", map[string]string{"user-data": "the platform's"}))
	for _, k := range []kind{virtualMachine, instance} {
		t.Run(k.Kind, func(t *testing.T) {
			t.Parallel()
			p := p.in(t)
			team := p.team()
			taken := secretIn(team, "taken", map[string]string{"log": "mine"})
			service := &corev1.Service{ObjectMeta: taken.ObjectMeta, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "mine.example"}}
			team.Create(taken, service)
			versions := taken.ResourceVersion + " " + service.ResourceVersion

			m := p.ask(k, team, "web", "{powerState: Stopped, userDataFrom: {secretKeyRef: {name: init, key: user-data}}, writeConnectionSecretToRef: {name: taken}}")
			m.waitReason(v1alpha1.ReasonWaitingForDependency, `userDataFrom: this namespace has no Secret "init"`)
			team.Create(secretIn(team, "init", map[string]string{"user-data": "#cloud-config\n"}))
			if k.Kind == instance.Kind {
				m.waitReason(v1alpha1.ReasonInvalid, "writeConnectionSecretToRef: the Secret is another's")
			} else {
				team.WaitEvent(m.object, "refusing to modify uncontrolled secret")
				m.edit("{consoleLogSecretName: taken}")
				m.waitReason(v1alpha1.ReasonConflict, `consoleLogSecretName: the Secret "taken" was not made for this machine`)
			}
			m.edit("{writeConnectionSecretToRef: {name: web}, consoleLogSecretName: null, serviceName: taken}")
			m.waitReason(v1alpha1.ReasonConflict, `serviceName: the Service "taken" was not made for this machine`)

			m.edit("{serviceName: web, consoleLogSecretName: web-console, deletionProtection: true}")
			m.waitReady("Stopped")
			equal(t, "the Service's address", team.Kubectl("get", "service/web", "--output=jsonpath={.spec.clusterIP}"), corev1.ClusterIPNone)
			wantProtected(m)
			m.edit("{serviceName: null, deletionProtection: false}")
			m.waitReady("Stopped")
			waitOutput(team, "service/taken", "get", "services", "--output=name")

			m.remove()
			waitOutput(team, "secret/init\nsecret/taken", "get", "secrets", "--output=name")
			team.Get(taken)
			team.Get(service)
			equal(t, "the versions of the team's own Secret and Service", taken.ResourceVersion+" "+service.ResourceVersion, versions)
		})
	}
}

// wantProtected tries to delete a machine as kubectl does, and its parts as the deletion of their namespace does.
func wantProtected(m *machine) {
	m.t.Helper()
	const refusal = "the machine has deletionProtection"
	kube, domain := m.team.Client, m.domain()
	m.team.WantError(kube.Delete(m.t.Context(), m.object, client.DryRunAll), refusal)
	for _, part := range []client.Object{&v1alpha1.Domain{}, &v1alpha1.Volume{}} {
		m.team.WantError(kube.DeleteAllOf(m.t.Context(), part, client.InNamespace(domain.Namespace), client.DryRunAll), refusal)
	}
}

func TestAProtectedInstanceOutlastsTheDeletionOfItsNamespace(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team := p.team()
	m := p.ask(instance, team, "db", "{powerState: Stopped, deletionProtection: true}")
	m.waitReady("Stopped")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team.Namespace}}
	p.Delete(namespace)
	p.WaitFor(namespace, "to be held up", func() bool { return strings.Contains(fmt.Sprint(namespace.Status.Conditions), "deletionProtection") })
	for _, part := range []client.Object{m.domain(), m.volume("root")} {
		equal(t, "the deletion of "+part.GetName(), part.GetDeletionTimestamp(), nil)
	}

	m.edit("{deletionProtection: false}")
	m.remove()
	p.wantOnHost(contents{})
}

// This test is not parallel, since it takes away the policy of all claims.
func TestProtectionThatIsNotInEffectIsReported(t *testing.T) {
	p := newPlatform(t)
	applyRules := func() {
		p.Kubectl("apply", "--server-side", "--force-conflicts", "--filename", layout.Checkout+"/"+product.DeletionRules)
	}
	t.Cleanup(applyRules)
	p.Remove(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "libvirt-deletion-protection"}})
	m := p.ask(instance, p.team(), "db", "{powerState: Stopped, deletionProtection: true}")
	m.waitReason("ProtectionMissing", "deletionProtection: it is not in effect", "deletion.yaml")
	m.edit("{deletionProtection: false}")
}

func TestADomainCannotPassForAnotherNamespacesClaim(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	team, other := p.team(), p.team()
	team.Create(secretIn(team, "init", map[string]string{"user-data": "#cloud-config\n"}))
	m := p.ask(virtualMachine, team, "web", "{powerState: Stopped, userDataFrom: {secretKeyRef: {name: init, key: user-data}}}")
	m.waitReady("Stopped")
	genuine, copied := m.domain(), other.Domain("copied")
	copied.Name, copied.OwnerReferences = genuine.Name, genuine.OwnerReferences
	copied.Annotations = map[string]string{"crossplane.io/paused": "true", "compute.libvirt.crossplane.io/tasks": genuine.Annotations["compute.libvirt.crossplane.io/tasks"]}
	other.Create(copied)

	// The provider sees Domains in order, so it has had the copy once it has acted on this edit.
	m.edit("{consoleLogSecretName: web-console}")
	m.waitReady("Stopped")
	if secrets := other.Kubectl("get", "secrets", "--output=name"); strings.Contains(secrets, "user-data") {
		t.Errorf("another namespace has got %s", secrets)
	}
}
