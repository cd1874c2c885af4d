//go:build e2e

package firstboot

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestRealCloudInitSetsTheAddressesOfPools(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	bridge, subnet := e.Name("br"), e.Subnet()
	e.Run("ip", "link", "add", bridge, "up", "type", "bridge")
	t.Cleanup(func() { e.Run("ip", "link", "delete", bridge) })
	ip := func(text string) v1alpha1.IPAddress { return v1alpha1.IPAddress(text) }
	pool, office, lan := e.Pool("pool"), e.Network("office"), e.Network("lan")
	office.Spec.ForProvider = v1alpha1.NetworkParameters{Mode: v1alpha1.NetworkBridge, Bridge: v1alpha1.LinkName(bridge), AddressPools: []v1alpha1.AddressPool{{
		CIDR: v1alpha1.CIDR(subnet.CIDR()), Gateway: ip(subnet.IP(1)), Ranges: []v1alpha1.AddressPoolRange{{Start: ip(subnet.IP(9)), End: ip(subnet.IP(9))}},
		Nameservers: []v1alpha1.IPAddress{ip(subnet.IP(2))}, SearchDomains: []v1alpha1.DNSName{"office.example"},
	}, {CIDR: v1alpha1.CIDR(subnet.CIDRv6()), Gateway: "fe80::1"}}}
	root := e.Volume("root", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Source: &v1alpha1.ImageSource{URL: layout.WWWURL + "/" + guest.Debian}})
	debian := e.Guest("debian", root, office, lan)
	spec := &debian.Spec.ForProvider
	spec.Memory, spec.Interfaces[0].Addresses, spec.Interfaces[1].WaitFor = harness.Quantity("384Mi"), []v1alpha1.IPAddress{ip(subnet.IPv6(7))}, v1alpha1.WaitForIPv4
	e.Create(pool, office, lan, root)
	e.Boot(debian)

	e.WaitSecret(debian, map[string]string{"ipv4": subnet.IP(9), "ipv6": subnet.IPv6(7)})
	harness.Must(t, harness.Contains(e.InGuest(debian.Name, "PATH=/usr/sbin:/usr/bin; ip addr; ip route; ip -6 route; cat /etc/network/interfaces.d/*"),
		subnet.IP(9)+"/24", subnet.IPv6(7)+"/64", "default via "+subnet.IP(1), "default via fe80::1", "dns-nameservers "+subnet.IP(2), "dns-search office.example"))
}
