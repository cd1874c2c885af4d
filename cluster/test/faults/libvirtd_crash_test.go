//go:build e2e

package faults

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// The crash is a race in libvirtd, so this takes more stalls than a provider with real timeouts could go through.
func TestLibvirtdOutlivesConnectionsThatWereGivenUpWhileItStalled(t *testing.T) {
	t.Parallel()
	const stalls, connections, calls = 80, 10, 5
	h := harness.NewHost(t, harness.HostOptions{})
	target := hypervisor.Target{Address: h.URI(), DriverURI: "qemu:///system", Dial: func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", h.Machine.Socket())
	}}
	for stall := range stalls {
		var conns []*hypervisor.Conn
		for range connections {
			conn, err := hypervisor.Open(t.Context(), target, time.Minute)
			if err != nil {
				t.Fatalf("after %d stalls: %v", stall, err)
			}
			conns = append(conns, conn)
		}
		h.Run(layout.Lab, "pause", host.DaemonService)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		var unanswered sync.WaitGroup
		for i := range connections * calls {
			unanswered.Go(func() { _, _ = conns[i%connections].Domain(ctx, "absent") })
		}
		unanswered.Wait()
		cancel()
		for _, conn := range conns {
			conn.Close()
		}
		h.Run(layout.Lab, "resume", host.DaemonService)
	}
	h.Virsh("version")
}
