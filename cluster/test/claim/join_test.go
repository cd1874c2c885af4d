//go:build e2e

package claim_test

import (
	"fmt"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/hosts"
)

func TestClaimsJoinAGroupWithNoChangeOnTheirHost(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	f, team := r.fleet, r.team()
	old, other := f.Members[0], f.Members[1]
	onOld := "providerConfig: " + old.Name
	r.offer(r.entry("default", onOld))
	running := r.ask(virtualMachine, team, "running", "{"+deleteDisk+"}")
	stopped := r.ask(instance, team, "stopped", "{powerState: Stopped}")
	ip := running.waitReady("Running").IP
	equal(t, "status.host off a group", stopped.waitReady("Stopped").Host, old.Name)
	// The agent's connection changes the live XML.
	running.waitGuest("echo up", "up")
	parts := []harness.Managed{running.domain(), running.volume("root"), running.volume("data-data"), stopped.domain(), stopped.volume("root")}

	site := func() string {
		r.Reconcile(1, parts...)
		text := fmt.Sprintln(old.Page(ip, "boot-id"), old.Virsh("vol-list", r.Name("disks")), other.Domains(), "mutating calls:", f.MutatingCalls())
		for _, name := range old.Domains() {
			text += old.Virsh("dumpxml", name) + old.Virsh("dumpxml", "--inactive", name)
		}
		// A claim that had not been Ready for a moment would have a later time here.
		for _, s := range []status{running.waitReady("Running"), stopped.waitReady("Stopped")} {
			text += s.GetCondition(xpv2.TypeReady).LastTransitionTime.String()
		}
		return text
	}
	waitOn := func(kind, name, tenant string) {
		t.Helper()
		for _, part := range parts {
			r.WaitFor(part, "to be on "+name, func() bool {
				ref := part.(hosts.User).GetProviderConfigReference()
				return *ref == xpv2.ProviderConfigReference{Kind: kind, Name: name} && part.GetLabels()[v1alpha1.LabelTenant] == tenant
			})
		}
	}
	before := site()

	wrong := &v1alpha1.HostGroup{ObjectMeta: metav1.ObjectMeta{Name: r.Name("wrong")}, Spec: v1alpha1.HostGroupSpec{Hosts: []v1alpha1.HostName{v1alpha1.HostName(other.Name)}}}
	r.Create(wrong)
	t.Cleanup(func() { r.Delete(wrong) })
	r.offer(r.entry("default", onOld+", hostGroup: "+wrong.Name))
	team.WaitEvent(stopped.object, "names no HostGroup that lists its providerConfig")
	waitOn("ClusterProviderConfig", old.Name, team.Namespace)

	r.offer(r.entry("default", onOld+", hostGroup: "+f.Group.Name))
	waitOn("HostGroup", f.Group.Name, team.Namespace)
	if diff := cmp.Diff(before, site()); diff != "" {
		t.Errorf("the join changed (-before +after):\n%s", diff)
	}

	// The joined machines count, so the other host has more room.
	late := r.ask(instance, team, "late", "{powerState: Stopped}")
	equal(t, "the host of a new machine", late.waitReady("Stopped").Host, other.Name)

	r.offer(r.entry("default", onOld))
	stopped.edit("{spreadGroup: etcd, " + deleteDisk + "}")
	equal(t, "the host after an edit", stopped.waitReady("Stopped").Host, old.Name)
	equal(t, "the config of a new disk", stopped.volume("data-data").Spec.ProviderConfigReference.Name, f.Group.Name)
	waitOn("HostGroup", f.Group.Name, team.Namespace)
}
