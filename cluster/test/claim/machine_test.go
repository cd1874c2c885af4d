//go:build e2e

package claim_test

import (
	"context"
	"fmt"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// kind is one of the two ways to ask for a machine.
type kind struct {
	schema.GroupVersionKind

	composition string
	// machinery is where Crossplane keeps its own fields.
	machinery []string
}

var (
	virtualMachine = kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "compute.libvirt.crossplane.io", Version: "v1alpha1", Kind: "VirtualMachine"},
		composition:      "xvirtualmachines.compute.libvirt.crossplane.io",
		machinery:        []string{"spec"},
	}
	instance = kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "compute.libvirt.m.crossplane.io", Version: "v1alpha1", Kind: "Instance"},
		composition:      "instances.compute.libvirt.m.crossplane.io",
		machinery:        []string{"spec", "crossplane"},
	}
)

// machine is a VirtualMachine or an Instance in a team's namespace.
type machine struct {
	t        *testing.T
	platform *platform
	team     *harness.Env
	object   *unstructured.Unstructured
}

type status struct {
	xpv2.ConditionedStatus `json:",inline"`

	IP              string `json:"ip"`
	Host            string `json:"host"`
	State           string `json:"state"`
	RestartRequired bool   `json:"restartRequired"`
}

// ask applies a machine of the small guest with further fields, and a connection secret of its own name.
func (p *platform) ask(k kind, team *harness.Env, name, fields string) *machine {
	p.t.Helper()
	m := &machine{t: p.t, platform: p, team: team, object: object(k.GroupVersionKind, team.Namespace, name)}
	spec := parse(p.t, fmt.Sprintf("{image: tiny, memory: 192Mi, writeConnectionSecretToRef: {name: %s}}", name))
	for field, value := range parse(p.t, fields) {
		spec[field] = value
	}
	m.object.Object["spec"] = spec
	harness.Must(p.t, unstructured.SetNestedField(m.object.Object, p.composition(k), append(k.machinery, "compositionRef", "name")...))
	team.Create(m.object)
	p.t.Cleanup(m.remove)
	return m
}

// in returns the same machine for a subtest.
func (m *machine) in(t *testing.T) *machine {
	return &machine{t: t, platform: m.platform.in(t), team: m.team.For(t), object: m.object}
}

// tryEdit also has Crossplane compose the machine every few seconds. Tests edit faster than people do, which
// can open Crossplane's circuit breaker, and then events alone no longer get through.
func (m *machine) tryEdit(fields string) error {
	patch, err := yaml.YAMLToJSON([]byte("metadata: {annotations: {compute.libvirt.crossplane.io/ttl: 3s}}\nspec: " + fields))
	if err != nil {
		return err
	}
	return m.team.Client.Patch(m.t.Context(), m.object, client.RawPatch(types.MergePatchType, patch))
}

func (m *machine) edit(fields string) {
	m.t.Helper()
	harness.Must(m.t, m.tryEdit(fields))
}

// remove deletes the machine and waits until the API server no longer has it.
func (m *machine) remove() {
	m.t.Helper()
	harness.Must(m.t, m.tryDelete())
	m.platform.WaitGone(m.object)
}

func (m *machine) tryDelete() error {
	var options []client.DeleteOption
	if m.object.GetKind() == instance.Kind {
		options = append(options, client.PropagationPolicy("Foreground"))
	}
	return client.IgnoreNotFound(m.team.Client.Delete(context.WithoutCancel(m.t.Context()), m.object, options...))
}

// pause has Crossplane or the provider leave an object alone until resume is called, or the test ends.
func (m *machine) pause(object client.Object) (resume func()) {
	m.t.Helper()
	annotate := func(value string) {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"crossplane.io/paused": `+value+`}}}`))
		harness.Must(m.t, client.IgnoreNotFound(m.team.Client.Patch(context.WithoutCancel(m.t.Context()), object, patch)))
	}
	annotate(`"true"`)
	resume = func() { annotate("null") }
	m.t.Cleanup(resume)
	return resume
}

// composite is the object that Crossplane composes for a VirtualMachine.
func (m *machine) composite() *unstructured.Unstructured {
	name, _, _ := unstructured.NestedString(m.object.Object, "spec", "resourceRef", "name")
	return object(virtualMachine.GroupVersion().WithKind("XVirtualMachine"), "", name)
}

// tryWait is kubectl wait for Ready.
func (m *machine) tryWait(timeout string) error {
	_, err := m.team.TryKubectl("", "wait", m.object.GetKind(), m.object.GetName(), "--for=condition=Ready", "--timeout="+timeout)
	return err
}

func (m *machine) waitStatus(what string, done func(status) bool) status {
	m.t.Helper()
	var current struct {
		Status status `json:"status"`
	}
	m.platform.Eventually(func() error {
		current.Status = status{}
		if err := m.team.TryGet(m.object); err != nil {
			return err
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(m.object.Object, &current); err != nil {
			return err
		}
		if !done(current.Status) {
			return fmt.Errorf("want %s %s: %+v", m.object.GetName(), what, current.Status)
		}
		return nil
	})
	return current.Status
}

func (m *machine) waitReady(state string) status {
	m.t.Helper()
	return m.waitStatus("Ready and "+state, func(s status) bool {
		ready := s.GetCondition(xpv2.TypeReady)
		return s.State == state && ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == m.object.GetGeneration() &&
			s.GetCondition("MachineReady").Status == corev1.ConditionTrue
	})
}

// waitReason waits until the machine is not Ready for this reason, and returns the message.
func (m *machine) waitReason(reason xpv2.ConditionReason, phrases ...string) string {
	m.t.Helper()
	status := m.waitStatus(fmt.Sprintf("to wait for %s with %q", reason, phrases), func(s status) bool {
		c := s.GetCondition("MachineReady")
		return s.GetCondition(xpv2.TypeReady).Status != corev1.ConditionTrue &&
			c.Status == corev1.ConditionFalse && c.Reason == reason && harness.Contains(c.Message, phrases...) == nil
	})
	return status.GetCondition("MachineReady").Message
}

// waitSecretIP waits until the machine's secret has this address, which may be empty, and returns the secret.
func (m *machine) waitSecretIP(ip string) (values map[string]string) {
	m.t.Helper()
	m.platform.Eventually(func() (err error) {
		if values, err = m.team.TrySecret(m.object.GetName()); err != nil {
			return err
		}
		if got, ok := values["ip"]; !ok || got != ip {
			return fmt.Errorf("want ip %q in the secret: %v", ip, values)
		}
		return nil
	})
	return values
}

// domain waits for the Domain that the machine composes.
func (m *machine) domain() *v1alpha1.Domain {
	m.t.Helper()
	where := []client.ListOption{
		client.InNamespace(m.platform.Namespace),
		client.MatchingLabels{"crossplane.io/claim-namespace": m.team.Namespace, "crossplane.io/claim-name": m.object.GetName()},
	}
	if m.object.GetKind() == instance.Kind {
		where = []client.ListOption{client.InNamespace(m.team.Namespace), client.MatchingLabels{"crossplane.io/composite": m.object.GetName()}}
	}
	var domains v1alpha1.DomainList
	m.platform.Eventually(func() error {
		if err := m.team.Client.List(m.t.Context(), &domains, where...); err != nil || len(domains.Items) == 1 {
			return err
		}
		return fmt.Errorf("want one Domain for %s, have %d", m.object.GetName(), len(domains.Items))
	})
	return &domains.Items[0]
}

// volume waits for one of the machine's Volumes, such as "root".
func (m *machine) volume(suffix string) *v1alpha1.Volume {
	m.t.Helper()
	domain, volume := m.domain(), &v1alpha1.Volume{}
	volume.Namespace, volume.Name = domain.Namespace, domain.Name+"-"+suffix
	m.platform.Eventually(func() error { return m.team.TryGet(volume) })
	return volume
}

// waitGuest waits until shell commands in the guest print want.
func (m *machine) waitGuest(commands, want string) {
	m.t.Helper()
	name := m.domain().Name
	m.platform.Eventually(func() error {
		if got := m.platform.InGuest(name, commands); got != want {
			return fmt.Errorf("%s printed %q, want %q", commands, got, want)
		}
		return nil
	})
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
