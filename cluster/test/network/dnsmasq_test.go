//go:build e2e

package network

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestADeadDnsmasqIsStartedAgainOrReportedOnceAGuestWaitsForALease(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	needed := filepath.Join(harness.Dir(t), "extra.conf")
	harness.Must(t, os.WriteFile(needed, []byte("address=/alive.test/"+subnet.IP(7)+"\n"), 0o644))
	network.Spec.ForProvider.DnsmasqOptions = []v1alpha1.DnsmasqOption{v1alpha1.DnsmasqOption("conf-file=" + needed)}
	e.Create(network)
	e.WaitReady(network)
	before := entries(t, e, network.Name)

	harness.Must(t, os.Rename(needed, needed+".away"))
	e.Run("sh", "-c", `kill -KILL "$(cat "$0")"`, "/run/libvirt/network/"+network.Name+".pid")
	waiting := e.Domain("waiting")
	waiting.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", NetworkRef: harness.Ref(network)}}
	e.Create(waiting)
	e.WaitReason(waiting, v1alpha1.ReasonWaitingForAddress)
	e.WaitReason(network, v1alpha1.ReasonStartFailed, "dnsmasq has died", "extra.conf")

	harness.Must(t, os.Rename(needed+".away", needed))
	e.WaitReady(network)
	waitAnswer(t, resolver(e, subnet.IP(1)).LookupHost, "alive.test", subnet.IP(7))
	want(t, "entries", entries(t, e, network.Name), before)
}
