//go:build e2e

package move

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAGuestTakesItsPoolAddressAndItsFilterAlong(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	from, to := r.Members[0], r.Members[1]
	r.Update(r.LAN, func() {
		r.LAN.Spec.ForProvider.AddressPools = []v1alpha1.AddressPool{{CIDR: "10.100.0.0/16", Ranges: []v1alpha1.AddressPoolRange{{Start: "10.100.150.1", End: "10.100.150.200"}}}}
	})
	r.WaitReady(r.LAN)
	r.WaitEverywhere(r.LAN)
	w := r.Writer("web", from, r.Local)
	spec := &w.Spec.ForProvider
	*spec.CloudInit.UserData.Value = "#!/bin/sh\nip link set eth0 up; ip addr add $(sed -n 's/.* address: \"\\(.*\\)\"/\\1/p' /www/network-config) dev eth0; httpd -h /www -p 8080\n" +
		"alias lab-dhcp=true\n" + *spec.CloudInit.UserData.Value
	w.Start()
	ip, lab := w.Status.AtProvider.IP, harness.DefaultHost(t)
	harness.Must(t, harness.Contains(ip, "10.100.150."))
	wantOpen := func(want bool) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: time.Minute, false: 2 * time.Second}[want])
		defer cancel()
		conn, err := lab.Dial(ctx, "tcp", ip+":8080")
		if err == nil {
			err = conn.Close()
		}
		if (err == nil) != want {
			t.Fatalf("port 8080 should be open: %t; got %v", want, err)
		}
	}
	wantOpen(true)
	r.Update(w.Domain, func() {
		nic := &w.Spec.ForProvider.Interfaces[0]
		nic.AntiSpoof, nic.Firewall = new(true), &v1alpha1.Firewall{Ingress: &[]v1alpha1.FirewallRule{{Protocol: v1alpha1.ProtocolTCP, Ports: []v1alpha1.PortRange{"80"}}}}
	})
	r.WaitReady(w.Domain)

	// The setting is that of the host's own network namespace.
	const setting = "/proc/sys/net/bridge/bridge-nf-call-iptables"
	to.Run("sh", "-c", "echo 0 >"+setting)
	r.Pin(w.Domain, to)
	r.WaitCondition(w.Domain, v1alpha1.TypeMoving, corev1.ConditionFalse, "Blocked", to.Name+" would not enforce the machine's firewall")
	r.Pin(w.Domain, from)
	to.Run("sh", "-c", "echo 1 >"+setting)
	r.WaitOn(w.Domain, from)
	moveLive(t, r, w, to)
	wantOpen(false)
	if left := from.Virsh("nwfilter-list"); left != "" || w.Status.AtProvider.Interfaces[0].Source != v1alpha1.SourceAllocated {
		t.Errorf("the old host has the filters %q, and the interface is %+v", left, w.Status.AtProvider.Interfaces[0])
	}
}
