//go:build e2e

package fleet

import (
	"slices"
	"strconv"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestPoolAddressesAreUniqueAcrossAGroupAndOutlastTheCluster(t *testing.T) {
	g := newRepository(t)
	office := func() *v1alpha1.Network {
		network := g.Network("office")
		network.Spec.ForProvider = v1alpha1.NetworkParameters{Mode: v1alpha1.NetworkBridge, Bridge: "br9", AddressPools: []v1alpha1.AddressPool{{
			CIDR: "192.0.2.0/24", Gateway: "192.0.2.1", Ranges: []v1alpha1.AddressPoolRange{{Start: "192.0.2.0", End: "192.0.2.7"}},
		}}}
		return network
	}
	network := office()
	g.commit(network, office())
	machine := func(short string, on *harness.Member, addresses ...v1alpha1.IPAddress) *v1alpha1.Domain {
		d := placedWith(g.machine(short, "16Mi"), v1alpha1.Placement{Host: v1alpha1.HostName(on.Name)})
		d.Spec.ForProvider.Interfaces = []v1alpha1.Interface{{Name: "eth0", Network: network.Name, Addresses: addresses}}
		g.commit(d, d)
		return d
	}
	assigned := func(machines ...*v1alpha1.Domain) (all []string) {
		for _, d := range machines {
			g.WaitReady(d)
			all = append(all, d.Status.AtProvider.AssignedAddresses...)
		}
		return all
	}
	g.Create(network)
	g.WaitEverywhere(network)
	var six []*v1alpha1.Domain
	for i := range 6 {
		six = append(six, machine("m"+strconv.Itoa(i), g.Members[i%2]))
		g.Create(six[i])
	}
	before := assigned(six...)
	if got := slices.Sorted(slices.Values(before)); !slices.Equal(got, []string{"192.0.2.2", "192.0.2.3", "192.0.2.4", "192.0.2.5", "192.0.2.6", "192.0.2.7"}) {
		t.Fatalf("six machines at once got %v", got)
	}
	late, rival, stray := machine("late", g.kvm1), machine("rival", g.kvm1, v1alpha1.IPAddress(before[1])), machine("stray", g.kvm1, "192.0.2.1")
	wantRefused := func() {
		t.Helper()
		g.WaitReason(late, v1alpha1.ReasonWaitingForDependency, "has no free address in 192.0.2.0/24")
		g.WaitReason(rival, v1alpha1.ReasonConflict, before[1], six[1].Name)
	}
	g.Create(late, rival, stray)
	wantRefused()
	g.WaitReason(stray, v1alpha1.ReasonInvalid, "its gateway")

	t.Log("In a rebuilt cluster, the addresses of machines that have no resource yet stay taken, also while their host is down.")
	g.loseCluster()
	g.apply(g.kvm1.Config, g.kvm2.Config, g.Group, network)
	g.WaitEverywhere(network)
	g.WaitFor(g.kvm2.Config, "to be read", func() bool { return g.kvm2.Config.Status.UnclaimedCount > 0 })
	g.kvm2.StopDaemon()
	g.apply(late, rival)
	wantRefused()
	g.kvm2.StartDaemon()
	g.Remove(rival)
	for _, d := range slices.Backward(six) {
		g.apply(d)
	}
	if after := assigned(six...); !slices.Equal(after, before) {
		t.Fatalf("the addresses were %v, and are %v", before, after)
	}

	g.Remove(six[3])
	if got := assigned(late); !slices.Equal(got, before[3:4]) {
		t.Fatalf("%s is free, and the waiting machine got %v", before[3], got)
	}
}
