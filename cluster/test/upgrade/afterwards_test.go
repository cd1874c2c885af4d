//go:build e2e

package upgrade_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// editMachines changes a claim, an Instance and plain resources, and requires each change to reach the host with no restart.
func (s *site) editMachines() {
	s.t.Helper()
	edit := func(namespace, object, spec string) {
		s.Do("patch", "--namespace", namespace, object, "--type=merge", "--patch", "spec: "+spec)
	}
	edit("team", "virtualmachine/web", "{dataDisks: [{name: cache, size: 16Mi, reclaimPolicy: Delete}, {name: extra, size: 4Mi, reclaimPolicy: Delete}]}")
	edit("team", "instance/builder", "{diskSize: 160Mi}")
	edit("platform", "volume/plain-root", "{forProvider: {capacity: 192Mi}}")
	edit("platform", "network/lan", "{forProvider: {dns: {hosts: [{ip: 192.168.150.9, hostnames: [scanner]}]}}}")

	capacity := func(mebibytes int) string { return fmt.Sprintf(".capacity=%d\n", mebibytes<<20) }
	disks := func(machine string) string { return s.virsh("domstats", "--block", s.domain(machine)) + "\n" }
	harness.Eventually(s.t, func() error {
		return errors.Join(
			harness.Contains(disks("team-web-"), capacity(16), capacity(4)),
			harness.Contains(disks("team-builder-"), capacity(160)),
			harness.Contains(disks("plain"), capacity(192)),
			harness.Contains(s.virsh("net-dumpxml", "lan"), "scanner", "printer", "192.168.150.10", "192.168.150.11"))
	})
	s.awaitReady()
	for key, want := range s.before {
		if ip, ok := strings.CutPrefix(key, bootID); ok && s.Fetch("http://"+ip+"/boot-id") != want {
			s.t.Errorf("an edit restarted the guest at %s", ip)
		}
	}
}

// domain returns the name of the host's domain that starts with prefix.
func (s *site) domain(prefix string) string {
	s.t.Helper()
	domains := s.names("list", "--all")
	i := slices.IndexFunc(domains, func(name string) bool { return strings.HasPrefix(name, prefix) })
	if i < 0 {
		s.t.Fatalf("no domain starts with %s: %v", prefix, domains)
	}
	return domains[i]
}

// archiveAgain asks for the machine that left a retained disk, and lets that disk go with it.
const archiveAgain = `apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata: {name: archive, namespace: team}
spec: {image: tiny, memory: 192Mi, powerState: Stopped, dataDisks: [{name: kept, size: 8Mi, reclaimPolicy: Delete}]}`

// deleteEverything requires the disk that was retained before the upgrade to outlive its claim, and nothing to be left in the end.
func (s *site) deleteEverything() {
	s.t.Helper()
	kept := s.domain("team-archive-") + "-data-kept"
	s.Do("delete", "--namespace=platform", "domain/plain", "volume/plain-root", "--wait=false")
	s.Do("delete", "--namespace=team", "virtualmachines,instances", "--all", "--timeout=4m")
	s.awaitLeft("Pool platform/machines", "Volume platform/tiny", "Network platform/lan")
	if files := strings.Fields(s.Output("ls", poolDir)); !slices.Equal(files, []string{kept, "tiny"}) {
		s.t.Fatalf("the pool has %v, want only the retained disk and the image", files)
	}

	s.ApplyText(archiveAgain)
	s.Await("Ready", "--namespace=team", "virtualmachine/archive")
	if s.fileIdentity(kept) != s.before["inode and birth of "+kept] {
		s.t.Errorf("%s is not the file that the release made", kept)
	}
	s.Do("delete", "--namespace=team", "virtualmachine/archive", "--timeout=4m")
	s.Do("delete", "--namespace=platform", "volume/tiny", "network/lan", "pool/machines", "--wait=false")
	s.awaitLeft()

	left := s.virsh("list", "--all") + s.virsh("net-list", "--all") + s.virsh("pool-list", "--all") + s.virsh("secret-list") +
		s.Output("find", "/var/lib/libvirt/images", "-type", "f")
	if left != "" {
		s.t.Errorf("left on the host:\n%s", left)
	}
	harness.Eventually(s.t, func() error {
		left := s.Do("get", "secrets", "--all-namespaces", "--output=name", "--field-selector=type=connection.crossplane.io/v1alpha1") +
			s.Do("get", "providerconfigusages", "--all-namespaces", "--output=name")
		if left != "" {
			return errors.New("left in the cluster:\n" + left)
		}
		return nil
	})
}

// awaitLeft waits until these are the only claims, composites and managed resources.
func (s *site) awaitLeft(want ...string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		var names, conditions []string
		for _, o := range s.List(allKinds...) {
			names, conditions = append(names, o.String()), append(conditions, fmt.Sprintf("%s: %+v", o, o.Status.Conditions))
		}
		if !slices.Equal(names, want) {
			return fmt.Errorf("want only %q, have:\n%s", want, strings.Join(conditions, "\n"))
		}
		return nil
	})
}
