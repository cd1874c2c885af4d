//go:build e2e

package claim_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestARebuiltMachineKeepsItsAddressItsServiceAndItsData(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.offer(strings.Replace(p.location("default"), "images: {", fmt.Sprintf("images: {next: {pool: %s, volume: %s, clone: true}, ", p.SharedBase().Pool, p.SharedBase().Name), 1))
	team := p.team()
	const password = "correct-horse"
	team.Create(secretIn(team, "init", map[string]string{"script": "#!/bin/sh\n# " + password + "\nlab-acpi; lab-httpd; lab-agent; lab-dhcp\n"}))
	defer p.GuestSlots(1)()
	m := p.ask(virtualMachine, team, "web", `{hostname: shop, serviceName: shop, userDataFrom: {secretKeyRef: {name: init, key: script}},
		dataDisks: [{name: data, size: 8Mi, reclaimPolicy: Delete}]}`)
	endpoints := func() string {
		return team.Kubectl("get", "endpointslices", "--selector=kubernetes.io/service-name=shop", "--output=jsonpath={..addresses[*]}")
	}
	ip := m.waitReady("Running").IP
	equal(t, "the Service's endpoints", endpoints(), ip)
	equal(t, "the host name in the secret", m.waitSecretIP(ip)["hostname"], "shop")
	harness.Must(t, harness.Contains(p.Page(ip, "user-data"), password))
	m.waitGuest("echo kept | dd of=/dev/vdb conv=fsync 2>/dev/null", "")
	replaced := m.volume("root")

	p.WantError(m.tryEdit("{image: next}"), "set a new rebuildToken with it")
	m.edit("{image: nxet, rebuildToken: '2'}")
	m.waitReason("UnknownImage", "[next tiny]")
	m.waitStatus("to accept another image", func(status) bool { return m.tryEdit("{image: next}") == nil })
	equal(t, "the address after the rebuild", m.waitReady("Running").IP, ip)
	equal(t, "the image in status", m.field("image"), "next")
	equal(t, "the Service's endpoints after the rebuild", endpoints(), ip)
	m.waitGuest("head -n 1 /dev/vdb", "kept")
	p.WaitGone(replaced)
	domain := m.domain()
	root := &v1alpha1.Volume{ObjectMeta: metav1.ObjectMeta{Namespace: domain.Namespace, Name: domain.Spec.ForProvider.Disks[0].VolumeRef.Name}}
	p.Get(root)
	equal(t, "the guest's root disk", p.DomainXML(domain.Name).Devices.Disks[0].Source.File.File, root.Status.AtProvider.Path)
	harness.Must(t, harness.Contains(p.Virsh("net-dumpxml", p.network.Name), "ip='"+ip+"'"))
	p.WantError(m.tryEdit("{rebuildToken: null}"), "leave it in the claim")

	m.edit("{powerState: Stopped, rebuildToken: '3'}")
	m.waitReady("Stopped")
	equal(t, "the endpoints of a stopped machine", endpoints(), "")
	p.WantError(m.tryEdit("{rebuildToken: '2'}"), "does not come back")

	shown := harness.ProviderLog(t) + team.Kubectl("get", "virtualmachines,xvirtualmachines,events", "--output=yaml") + p.Kubectl("get", "domains,events", "--output=yaml")
	equal(t, "whether the user-data is shown", strings.Contains(shown, password), false)
}
