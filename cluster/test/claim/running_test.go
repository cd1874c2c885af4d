//go:build e2e

package claim_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// structuredText would end a YAML document, a JSON string or a template action, if it were ever read as one.
const structuredText = `#cloud-config
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: smuggled
  namespace: NAMESPACE
  annotations: {gotemplating.fn.crossplane.io/composition-resource-name: smuggled}
...
"}}}{"apiVersion":"v1","kind":"ConfigMap"}
{{ fail "evaluated" }} [[ . ]] ${VERSION} %s \n <a>&amp;</a>` + "\t\r\n\u2028 é 🙂 end"

const publicKey = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA "me": {{ . }} #`

func TestEqualClaimsOfTwoTeamsBecomeTwoMachines(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	userData := strings.Replace(structuredText, "NAMESPACE", p.Namespace, 1)
	fields, err := json.Marshal(map[string]any{"userData": userData, "sshAuthorizedKeys": []string{publicKey}})
	harness.Must(t, err)

	booted := p.GuestSlots(2)
	first := p.ask(virtualMachine, p.team(), "web", string(fields))
	second := p.ask(virtualMachine, p.team(), "web", "userData: the second team's")
	firstIP, secondIP := first.waitReady("Running").IP, second.waitReady("Running").IP
	booted()

	t.Run("each secret holds the address at which its own guest answers", func(t *testing.T) {
		p := p.in(t)
		for m, want := range map[*machine]string{first: userData, second: "the second team's"} {
			// Ready promises the secret, so this does not wait for it.
			secret, err := m.team.TrySecret("web")
			harness.Must(t, err)
			equal(t, "the guest's user-data", p.Page(secret["ip"], "user-data"), want)
			if diff := cmp.Diff(p.Secret(m.in(t).domain()), secret); diff != "" {
				t.Errorf("the claim's secret differs from the Domain's (-domain +claim):\n%s", diff)
			}
		}
	})
	t.Run("both are overlays of one base", func(t *testing.T) {
		base := p.in(t).Virsh("vol-path", "--pool", p.SharedPool(), p.SharedBase().Name)
		for _, m := range []*machine{first, second} {
			disk := p.in(t).DomainXML(m.in(t).domain().Name).Devices.Disks[0]
			equal(t, "the backing file", disk.BackingStore.Source.File.File, base)
		}
	})
	t.Run("text in a claim stays text", func(t *testing.T) {
		p := p.in(t)
		smuggled := &corev1.ConfigMap{}
		smuggled.Name = "smuggled"
		if err := p.TryGet(smuggled); !apierrors.IsNotFound(err) {
			t.Errorf("looking for the ConfigMap in userData gave %v, want not found", err)
		}
		if keys := parse(t, p.Page(firstIP, "meta-data"))["public-keys"]; !cmp.Equal(keys, []any{publicKey}) {
			t.Errorf("the guest's keys are %q, want %q", keys, publicKey)
		}
	})
	t.Run("a changed or missing catalogue alters nothing", func(t *testing.T) {
		p, m := p.in(t), first.in(t)
		bootID, before := p.Page(firstIP, "boot-id"), p.composed()
		for i, change := range []func(){
			func() {
				p.offer("default: {providerConfig: other, pool: other, networks: {default: {bridge: other}}, " +
					"images: {tiny: {pool: other, volume: other, clone: true, firmware: efi}}}")
			},
			func() { p.offer("default: {}") },
			func() { p.Remove(p.catalogue()) },
		} {
			change()
			// A disk that grows shows that the claim has been composed since, and can still be edited.
			size := fmt.Sprintf("%dMi", 128*(i+1))
			m.edit("{diskSize: " + size + "}")
			root := m.volume("root")
			p.WaitFor(root, "capacity "+size, func() bool { return root.Spec.ForProvider.Capacity.String() == size })
			m.waitReady("Running")
			if diff := cmp.Diff(before, p.composed()); diff != "" {
				t.Fatalf("after change %d (-before +after):\n%s", i, diff)
			}
		}
		equal(t, "the boot ID", p.Page(firstIP, "boot-id"), bootID)
	})
	t.Run("a claim is gone only when its machine is", func(t *testing.T) {
		p, first, second := p.in(t), first.in(t), second.in(t)
		first.remove()
		equal(t, "the other guest's user-data", p.Page(secondIP, "user-data"), "the second team's")
		second.remove()
		p.wantOnHost(contents{})
		secret := &corev1.Secret{}
		secret.Name = "web"
		first.team.WaitGone(secret)
	})
}

// composed gives the spec of every Domain and Volume by its UID, without the sizes of disks.
func (p *platform) composed() map[string]any {
	specs := map[string]any{}
	for _, resource := range p.Resources() {
		key := fmt.Sprint(resource.GetName(), " ", resource.GetUID(), " ", resource.GetDeletionTimestamp())
		switch r := resource.(type) {
		case *v1alpha1.Domain:
			specs[key] = r.Spec
		case *v1alpha1.Volume:
			r.Spec.ForProvider.Capacity = nil
			specs[key] = r.Spec
		}
	}
	return specs
}

func TestAClaimChangesInPlaceAndLeavesOnlyItsRetainedDisk(t *testing.T) {
	t.Parallel()
	const (
		// The small guest has no udev, so a disk is found by its serial.
		markData  = `for d in $(grep -lx data /sys/block/*/serial | cut -d/ -f4); do echo kept >/dev/$d; sync; head -c 4 /dev/$d; done`
		bothDisks = "[{name: data, size: 8Mi}, {name: scratch, size: 8Mi, reclaimPolicy: Delete}]"
	)
	p := newPlatform(t)
	team := p.team()
	booted := p.GuestSlots(1)
	m := p.ask(virtualMachine, team, "db", "{}")
	ip := m.waitReady("Running").IP
	booted()
	name, firstBoot := m.domain().Name, p.Page(ip, "boot-id")

	m.edit("{diskSize: 256Mi, dataDisks: " + bothDisks + "}")
	m.waitGuest("cat /sys/block/vda/size", fmt.Sprint(256<<20/512))
	m.waitGuest(markData, "kept")
	equal(t, "the boot ID after the disks changed", p.Page(ip, "boot-id"), firstBoot)
	equal(t, "restartRequired after the disks changed", m.waitReady("Running").RestartRequired, false)

	// The edit is of memory and not of cpus: before 8.1, QEMU's emulation can hang a kernel that boots on two CPUs.
	m.edit("{memory: 320Mi}")
	m.waitStatus("to need a restart", func(s status) bool { return s.RestartRequired })
	if err := harness.Contains(team.Kubectl("get", "virtualmachine", "db"), "PENDING", `["memory"]`); err != nil {
		t.Error(err)
	}
	booted = p.GuestSlots(1)
	// With its composite paused, the restart cannot begin.
	resume := m.pause(m.composite())
	m.edit("{restartToken: now}")
	if m.tryWait("2s") == nil {
		t.Error("kubectl wait returned before the restart began")
	}
	resume()
	harness.Must(t, m.tryWait("5m"))
	if p.Page(m.waitReady("Running").IP, "boot-id") == firstBoot {
		t.Error("kubectl wait returned before the restart")
	}
	m.waitGuest(`awk '/MemTotal/ { print ($2 > 192 * 1024) }' /proc/meminfo`, "1")
	m.waitReady("Running")
	booted()

	m.edit("{powerState: Stopped}")
	equal(t, "status.ip of a stopped machine", m.waitReady("Stopped").IP, "")
	m.waitSecretIP("")
	equal(t, "the domain's state", p.Virsh("domstate", name), "shut off")

	booted = p.GuestSlots(1)
	ip = p.subnet.IP(10)
	m.edit("{powerState: Running, address: " + ip + "}")
	m.waitSecretIP(ip)
	p.Page(ip, "boot-id")
	booted()

	m.remove()
	p.wantOnHost(contents{Volumes: []string{name + "-data-data"}, Records: 1})

	m = p.ask(virtualMachine, team, "db", "{powerState: Stopped, dataDisks: "+bothDisks+"}")
	m.waitReady("Stopped")
	path := m.volume("data-data").Status.AtProvider.Path
	harness.Must(t, harness.Contains(p.Run("qemu-io", "-r", "-c", "read -v 0 4", path), "kept"))

	m.edit("{dataDisks: [{name: data, size: 8Mi, reclaimPolicy: Delete}]}")
	scratch := &v1alpha1.Volume{}
	scratch.Name = name + "-data-scratch"
	p.WaitGone(scratch)
	data := m.volume("data-data")
	p.WaitFor(data, "every policy", func() bool { return data.Spec.ManagementPolicies[0] == "*" })
	m.remove()
	p.wantOnHost(contents{})
}

func TestInstancesAndClaimsRunOnTheHostOfTheirLocation(t *testing.T) {
	t.Parallel()
	p, far := newPlatform(t), newPlatform(t)
	p.offer(p.location("default"), far.location("far"))
	team, ip := p.team(), far.subnet.IP(10)

	booted := p.GuestSlots(1)
	running := p.ask(instance, team, "web", "{location: far, userData: far away, address: "+ip+"}")
	near := p.ask(virtualMachine, team, "near", "powerState: Stopped")
	equal(t, "status.ip", running.waitReady("Running").IP, ip)
	booted()
	near.waitReady("Stopped")

	equal(t, "the guest's user-data", far.Page(running.waitSecretIP(ip)["ip"], "user-data"), "far away")
	equal(t, "the far host's domain", far.Virsh("list", "--all", "--name"), running.domain().Name)
	equal(t, "the near host's domain", p.Virsh("list", "--all", "--name"), near.domain().Name)

	running.remove()
	far.wantOnHost(contents{})
}
