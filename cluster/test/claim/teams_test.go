//go:build e2e

package claim_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var catalogue = kind{GroupVersionKind: instance.GroupVersion().WithKind("Catalogue"), composition: "catalogues.compute.libvirt.m.crossplane.io"}

func TestATeamSeesAndGetsOnlyWhatTheCatalogueAllowsIt(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, catalogue)
	office := p.Network("office")
	p.Create(office)
	team := p.team()
	offer := func(officeKeys string) {
		p.offer(strings.Replace(p.location("default"), "networks: {", fmt.Sprintf(
			"limits: {cpus: 2}, networks: {vault: {bridge: br0, allowedNamespaces: [bank]}, office: {network: %s, allowedNamespaces: [%s], %s}, ", office.Name, team.Namespace, officeKeys), 1),
			"cellar: {allowedNamespaces: [bank]}")
	}
	offer("antispoof: true")

	const asTeam = "--as=member"
	p.Kubectl("apply", "--filename", layout.Checkout+"/examples/platform/team-role.yaml")
	team.Kubectl("create", "rolebinding", "machines", "--clusterrole=libvirt-machine-user", "--user=member")
	team.Eventually(func() error {
		_, err := team.TryKubectl(fmt.Sprintf("{apiVersion: %s, kind: Catalogue, metadata: {name: ours}, spec: {crossplane: {compositionRef: {name: %s}}}}",
			catalogue.GroupVersion(), p.composition(catalogue)), "create", "--filename=-", asTeam)
		return err
	})
	t.Cleanup(func() { team.Remove(object(catalogue.GroupVersionKind, team.Namespace, "ours")) })
	waitChoices := func(antiSpoof bool) {
		waitOutput(team, fmt.Sprintf(`[{"backups":false,"hostGroup":false,"images":["tiny"],"limits":{"cpus":2},"name":"default",`+
			`"networks":[{"antiSpoof":false,"name":"default"},{"antiSpoof":%t,"name":"office"}]}]`, antiSpoof), "get", "catalogue/ours", "--output=jsonpath={.status.locations}", asTeam)
	}
	waitChoices(false)

	m := p.ask(virtualMachine, team, "web", "{powerState: Stopped, extraNetworks: [{name: vault}]}")
	m.waitReason("UnknownNetwork", "choose one of [default office]")
	m.edit(`{extraNetworks: [{name: office}], consoleLogSecretName: web-console, firewall: {ingress: [{protocol: tcp, ports: ["443"]}], egress: []}}`)
	m.waitReady("Stopped")
	team.WaitEvent(m.object, "networks.office.antispoof is ignored")
	domain := m.domain()
	equal(t, "the Domain's tenant and claim", domain.Labels[v1alpha1.LabelTenant]+"/"+domain.Annotations[v1alpha1.Group+"/claim"], team.Namespace+"/web")
	equal(t, "the second interface's network", p.DomainXML(domain.Name).Devices.Interfaces[1].Source.Network.Network, office.Name)
	for _, nic := range domain.Spec.ForProvider.Interfaces {
		equal(t, "the firewall of "+nic.Name, fmt.Sprint(*nic.Firewall.Ingress, *nic.Firewall.Egress), "[{tcp [443] []}] []")
	}

	// Ready waits for an edit of the firewall, as for any other.
	resume := m.pause(m.composite())
	m.edit(`{firewall: {ingress: [{protocol: tcp, ports: ["22"]}]}}`)
	equal(t, "whether kubectl wait returns before the edit is composed", m.tryWait("2s") == nil, false)
	resume()

	offer("antiSpoof: true")
	waitChoices(true)
	m.edit("{cpus: 3}")
	m.waitReason("LimitExceeded", "cpus: 3 is over the limit cpus: 2")
	p.WaitFor(domain, "antiSpoof", func() bool { return domain.Spec.ForProvider.Interfaces[1].AntiSpoof != nil })
	equal(t, "the CPUs", *domain.Spec.ForProvider.VCPUs, 1)

	// The log arrives while the claim is not Ready. The Domain is paused, so that the test can print in the guest's place.
	defer m.pause(domain)()
	p.WaitCondition(domain, "Synced", corev1.ConditionFalse)
	source := secretIn(p.Env, domain.Spec.ForProvider.ConsoleLog.SecretName, nil)
	if p.TryGet(source) != nil {
		source.Type, source.OwnerReferences = v1alpha1.SecretTypeConsoleLog, []metav1.OwnerReference{*metav1.NewControllerRef(domain, v1alpha1.DomainGroupVersionKind)}
		p.Create(source)
	}
	for _, line := range []string{"Booting", "Kernel panic"} {
		p.Update(source, func() { source.Data = map[string][]byte{v1alpha1.ConsoleLogKey: []byte(line)} })
		waitOutput(team, line, "get", "secret/web-console", "--template={{.data.log | base64decode}}", asTeam)
	}
	_, err := team.TryKubectl("", "get", "environmentconfigs", asTeam)
	harness.Must(t, harness.Contains(fmt.Sprint(err), "Forbidden"))
}
