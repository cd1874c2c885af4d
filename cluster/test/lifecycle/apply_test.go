//go:build e2e

package lifecycle

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// Each resource comes before what it needs, and its sizes are not in Go's spelling.
const reversed = `
apiVersion: $API
kind: Domain
metadata: {name: web}
spec:
  providerConfigRef: $CONFIG
  writeConnectionSecretToRef: {name: web}
  forProvider:
    memory: 0.1875Gi
    disks: [{name: root, volumeRef: {name: root}}]
    interfaces: [{name: eth0, networkRef: {name: lan}}]
    cloudInit: {userData: {value: "#cloud-config\n"}}
---
apiVersion: $API
kind: Volume
metadata: {name: root}
spec:
  providerConfigRef: $CONFIG
  forProvider: {poolRef: {name: images}, capacity: 1024Mi, backingStore: {volumeRef: {name: base}}}
---
apiVersion: $API
kind: Volume
metadata: {name: base}
spec:
  providerConfigRef: $CONFIG
  forProvider: {poolRef: {name: images}, source: {url: "` + harness.GuestURL + `"}}
---
apiVersion: $API
kind: Network
metadata: {name: lan}
spec:
  providerConfigRef: $CONFIG
  forProvider: {subnets: [{cidr: 192.168.100.0/24}]}
---
apiVersion: $API
kind: Pool
metadata: {name: images}
spec:
  providerConfigRef: $CONFIG
  forProvider: {path: /var/lib/libvirt/images/team}
`

func TestOneApplyInReverseOrderConvergesAndOneDeleteLeavesNothing(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	const all = "pools,networks,volumes,domains"

	release := e.GuestSlots(1)
	e.Apply(reversed)
	specs := e.Kubectl("get", all, "-o", "jsonpath={.items[*].spec}")
	web := &v1alpha1.Domain{}
	web.Name = "web"
	e.WaitReady(web)
	release()

	e.Kubectl("wait", "--for=condition=Ready", "--timeout=0", "--all", all)
	if page := e.Page(e.Secret(web)["ip"], "user-data"); page != "#cloud-config" {
		t.Errorf("the guest got %q", page)
	}
	if now := e.Kubectl("get", all, "-o", "jsonpath={.items[*].spec}"); now != specs || !strings.Contains(now, "1024Mi") {
		t.Errorf("the specs were changed from %s to %s", specs, now)
	}
	if table := e.Kubectl("get", "domain", "web"); harness.Contains(table, "Running", web.Status.AtProvider.IP, "192Mi") != nil {
		t.Errorf("kubectl get shows\n%s", table)
	}

	_, err := e.TryKubectl(e.Expand(reversed), "delete", "--timeout=3m", "-f", "-")
	harness.Must(t, err)
	if warnings := e.Warnings(); len(warnings) > 0 {
		t.Errorf("there were warnings on the way: %v", warnings)
	}
	left := e.Virsh("list", "--all") + e.Virsh("net-list", "--all") + e.Virsh("pool-list", "--all") + e.Virsh("secret-list") + e.Run("ls", "-A", "/var/lib/libvirt/images/team")
	if left != "" {
		t.Errorf("left on the host: %s", left)
	}
}
