package compose

import (
	"net/netip"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func TestAClaimIsReadyOnlyWithAReportOnItsPresentTasksAndAddresses(t *testing.T) {
	w := readyWorld(t, "{}")
	w.edit("{serviceName: web, deletionProtection: true}")
	w.Observed.Domain.Status.AtProvider.Interfaces = []v1alpha1.InterfaceObservation{
		{Name: "eth0", Addresses: []string{"10.0.0.7", "10.0.0.8", "fe80::1", "fd00::7"}}, {Name: "office", Addresses: []string{"10.1.0.7"}},
	}
	tasks, addresses := w.Claim.Tasks(), []netip.Addr{netip.MustParseAddr("10.0.0.7"), netip.MustParseAddr("fd00::7")}
	missing := []Condition{{ReasonProtectionMissing, "deletionProtection: it is not in effect"}}
	for _, c := range []struct {
		report Report
		want   xpv2.ConditionReason
	}{
		{Report{}, ReasonUpdating},
		{Report{Tasks: Tasks{ServiceName: "web"}, Addresses: addresses, Problems: missing}, ReasonUpdating},
		{Report{Tasks: tasks, Addresses: addresses[:1]}, ReasonUpdating},
		{Report{Tasks: tasks, Addresses: addresses, Problems: missing}, ReasonProtectionMissing},
		{Report{Tasks: tasks, Addresses: addresses}, xpv2.ReasonAvailable},
	} {
		w.Observed.Domain.Annotations[AnnotationReport] = sortedJSON(c.report)
		equal(t, "the reason with "+sortedJSON(c.report), Compose(w.Input).Condition.Reason, c.want)
	}
}

// The Domains of all teams share a namespace, which also has the platform's own Secrets.
func TestAVirtualMachinesDomainNamesNoSecretThatTheTeamChose(t *testing.T) {
	const fields = "{userDataFrom: {secretKeyRef: {name: s3, key: secretAccessKey}}, consoleLogSecretName: s3}"
	w := newWorld(t, fields)
	w.compose()
	name := w.Desired.Domain.Name
	equal(t, "the user-data", *w.domain().CloudInit.UserData.SecretKeyRef, w.Claim.Spec.UserDataFrom.Copy(name))
	equal(t, "the console log", w.domain().ConsoleLog.SecretName, name+"-console")

	w = newWorld(t, fields)
	w.Claim.Namespace, w.Claim.Spec.ClaimRef = "shop", nil
	w.compose()
	equal(t, "an Instance's namespace and Secrets", []string{w.Desired.Domain.Namespace, w.domain().CloudInit.UserData.SecretKeyRef.Name, w.domain().ConsoleLog.SecretName}, []string{"shop", "s3", "s3"})
}

func TestAClaimHasOnlyTheDomainThatWasComposedForIt(t *testing.T) {
	w := newWorld(t, "{resourceRefs: [{kind: Domain, namespace: machines, name: web}, {kind: Volume, namespace: machines, name: disk}]}")
	for ref, want := range map[corev1.ObjectReference]bool{{Namespace: "machines", Name: "web"}: true, {Namespace: "other", Name: "web"}: false, {Namespace: "machines", Name: "disk"}: false} {
		domain := &v1alpha1.Domain{}
		domain.Namespace, domain.Name = ref.Namespace, ref.Name
		equal(t, "whether it has "+ref.Namespace+"/"+ref.Name, w.Claim.Has(domain), want)
	}
}
