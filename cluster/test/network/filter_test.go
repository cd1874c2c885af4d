//go:build e2e

package network

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
)

type rules = []v1alpha1.FirewallRule

func tcp(ports ...v1alpha1.PortRange) v1alpha1.FirewallRule {
	return v1alpha1.FirewallRule{Protocol: v1alpha1.ProtocolTCP, Ports: ports}
}

// counter reads one of a guest's counters of packets, by its line and column in /proc/net/snmp.
func counter(t *testing.T, e *harness.Env, d *v1alpha1.Domain, line, column string) int {
	t.Helper()
	n, err := strconv.Atoi(e.InGuest(d.Name, "awk '/^"+line+":/ { if (c) print $c; for (i = 1; i <= NF; i++) if ($i == \""+column+"\") c = i }' /proc/net/snmp"))
	harness.Must(t, err)
	return n
}

func TestFiltersAreChangedLiveAndRepaired(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	network, subnet := lan(e, "lan")
	network.Spec.ForProvider.Subnets = append(network.Spec.ForProvider.Subnets, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(subnet.CIDRv6()), DHCP: &v1alpha1.SubnetDHCP{Enabled: new(false)}})
	far, farSubnet := lan(e, "far")
	far.Spec.ForProvider.Mode = v1alpha1.NetworkIsolated
	serverRoot, peerRoot := e.Overlay("server"), e.Overlay("peer")
	server, peer := e.Guest("server", serverRoot, network), e.Guest("peer", peerRoot, network, far)
	peer.Spec.ForProvider.Interfaces[1].Addresses = addresses(farSubnet.IP(9))
	for _, d := range []*v1alpha1.Domain{server, peer} {
		d.Spec.ForProvider.CloudInit = harness.Script("lab-agent; lab-httpd; httpd -h /www -p 8080; httpd -h /www -p 40000; lab-dhcp")
	}
	e.Create(network, far, serverRoot, peerRoot)
	e.Boot(server, peer)
	six := func(d *v1alpha1.Domain) string {
		return "[" + address.FromMAC(netip.MustParsePrefix(subnet.CIDRv6()), mac(d, 0)).String() + "]"
	}
	server4, server6, peer4, peer6, boot := server.Status.AtProvider.IP, six(server), peer.Status.AtProvider.IP, six(peer), e.Page(server.Status.AtProvider.IP, "boot-id")
	change := func(e *harness.Env, edit func(*v1alpha1.Interface)) {
		e.Update(server, func() { edit(&server.Spec.ForProvider.Interfaces[0]) })
		e.WaitReady(server)
	}
	step := steps(t, e)

	step("ingress", func(t *testing.T, e *harness.Env) {
		e.WantReach(peer.Name, map[string]bool{server4 + ":8080": true, server6 + ":8080": true, server4 + ":40000": true})
		change(e, func(nic *v1alpha1.Interface) {
			elsewhere := tcp("8000-8100")
			elsewhere.CIDRs = []v1alpha1.AddressRange{"192.0.2.7/24", "2001:db8::/32"}
			nic.Firewall = &v1alpha1.Firewall{Ingress: &rules{tcp("80"), elsewhere, {Protocol: v1alpha1.ProtocolUDP, Ports: []v1alpha1.PortRange{"7"}}}}
		})
		e.WantReach(peer.Name, map[string]bool{
			server4 + ":80": true, server6 + ":80": true, server4 + ":8080": false, server6 + ":8080": false, server4 + ":40000": false, server6 + ":40000": false,
		})
		e.WantReach(server.Name, map[string]bool{peer4 + ":8080": true, peer6 + ":8080": true})
		wantSettled(t, e, server)
	})
	step("UDP from the host", func(t *testing.T, e *harness.Env) {
		before := counter(t, e, server, "Udp", "NoPorts")
		for _, port := range []string{"9", "9", "7"} {
			conn, err := e.Dial(t.Context(), "udp", net.JoinHostPort(server4, port))
			harness.Must(t, err)
			_, err = conn.Write([]byte("hello"))
			harness.Must(t, errors.Join(err, conn.Close()))
		}
		e.WaitFor(server, "to get a packet", func() bool { return counter(t, e, server, "Udp", "NoPorts") > before })
		want(t, "packets that arrived", counter(t, e, server, "Udp", "NoPorts")-before, 1)
	})
	step("a firewall opens no way between networks", func(t *testing.T, e *harness.Env) {
		e.Update(peer, func() { peer.Spec.ForProvider.Interfaces[1].Firewall = &v1alpha1.Firewall{Ingress: &rules{}} })
		e.WaitReady(peer)
		pings := func() int { return counter(t, e, server, "Icmp", "InEchos") + counter(t, e, peer, "Icmp", "InEchos") }
		before := pings()
		e.InGuest(server.Name, "ping -c 1 -W 1 "+farSubnet.IP(9)+" || true")
		route := server4 + " via " + farSubnet.IP(1)
		e.InGuest(peer.Name, "ping -c 1 "+farSubnet.IP(1)+" && ip route add "+route+" && { ping -c 1 -W 1 "+server4+"; ip route del "+route+"; }")
		want(t, "pings that went into or out of the isolated network", pings()-before, 0)
	})
	step("egress", func(_ *testing.T, e *harness.Env) {
		change(e, func(nic *v1alpha1.Interface) {
			nic.Firewall = &v1alpha1.Firewall{Egress: &rules{{CIDRs: []v1alpha1.AddressRange{"0.0.0.0/0"}, Protocol: v1alpha1.ProtocolTCP, Ports: []v1alpha1.PortRange{"80"}}}}
		})
		e.WantReach(server.Name, map[string]bool{peer4 + ":80": true, peer4 + ":8080": false, peer6 + ":80": false})
		e.WantReach(peer.Name, map[string]bool{server4 + ":8080": true, server6 + ":8080": true})
	})
	floating := map[string]bool{server4 + ":80": true, server6 + ":80": true, subnet.IP(50) + ":80": true, "[" + subnet.IPv6(0x50) + "]:80": true, subnet.IP(60) + ":80": false, "[" + subnet.IPv6(0x60) + "]:80": false}
	step("antiSpoof", func(t *testing.T, e *harness.Env) {
		change(e, func(nic *v1alpha1.Interface) {
			nic.AntiSpoof, nic.Firewall = new(true), &v1alpha1.Firewall{Ingress: &rules{tcp("80"), {Protocol: v1alpha1.ProtocolUDP}}}
			nic.AllowedAddresses = []v1alpha1.AddressRange{v1alpha1.AddressRange(subnet.IP(48) + "/30"), v1alpha1.AddressRange(subnet.IPv6(0x50) + "/128")}
		})
		want(t, "the address that was leased", server.Status.AtProvider.AssignedAddresses, []string{server4})
		e.InGuest(server.Name, "for a in "+strings.Join([]string{subnet.IP(50), subnet.IP(60), subnet.IPv6(0x50), subnet.IPv6(0x60)}, " ")+"; do ip addr add $a dev eth0; done")
		e.WantReach(peer.Name, floating)
		wantSettled(t, e, server)
	})
	step("repair", func(t *testing.T, e *harness.Env) {
		device := e.DomainXML(server.Name).Devices.Interfaces[0]
		filter, before := device.FilterRef.Filter, e.Run("ebtables", "-t", "nat", "-L", "libvirt-I-"+device.Target.Dev)
		device.FilterRef = nil
		bare, err := device.Marshal()
		harness.Must(t, err)
		stored := e.Virsh("nwfilter-dumpxml", filter)
		for _, remove := range []func(){
			func() { e.Virsh("nwfilter-binding-delete", device.Target.Dev) },
			func() { e.VirshXML(strings.ReplaceAll(stored, "'drop'", "'accept'"), "nwfilter-define") },
			func() {
				e.VirshXML(bare, "update-device", "--live", "--config", server.Name)
				e.Virsh("nwfilter-undefine", filter)
			},
		} {
			remove()
			e.Reconcile(1, server)
			e.WaitReady(server)
			want(t, "the rules", e.Run("ebtables", "-t", "nat", "-L", "libvirt-I-"+device.Target.Dev), before)
		}
		e.WantReach(peer.Name, floating)
	})
	step("while the rest of the spec waits", func(_ *testing.T, e *harness.Env) {
		e.Update(peer, func() {
			spec := &peer.Spec.ForProvider
			spec.CloudInit.VendorData = &v1alpha1.Content{SecretKeyRef: &v1alpha1.KeyReference{Name: "missing", Key: "data"}}
			spec.Interfaces[0].Firewall = &v1alpha1.Firewall{Ingress: &rules{tcp("80")}}
		})
		e.WaitReason(peer, v1alpha1.ReasonWaitingForDependency, "missing")
		e.WantReach(server.Name, map[string]bool{peer4 + ":80": true, peer4 + ":8080": false})
		e.Update(peer, func() {
			peer.Spec.ForProvider.CloudInit.VendorData, peer.Spec.ForProvider.Interfaces[0].Firewall = nil, nil
		})
		e.WaitReady(peer)
		e.WantReach(server.Name, map[string]bool{peer4 + ":8080": true})
	})
	step("a host whose bridges bypass firewalls", func(_ *testing.T, e *harness.Env) {
		// The setting is that of the host's own network namespace.
		const setting = "/proc/sys/net/bridge/bridge-nf-call-ip6tables"
		e.Run("sh", "-c", "echo 0 >"+setting)
		e.Update(server, func() { server.Spec.ForProvider.Interfaces[0].Firewall.Ingress = &rules{} })
		e.WaitReason(server, v1alpha1.ReasonInvalid, "interfaces[eth0].firewall", "bridge-nf-call-ip6tables")
		e.Run("sh", "-c", "echo 1 >"+setting)
		e.WaitReady(server)
	})
	step("a changed address", func(_ *testing.T, e *harness.Env) {
		e.Update(server, func() {
			nic := &server.Spec.ForProvider.Interfaces[0]
			nic.Addresses, nic.Firewall = addresses(subnet.IP(70)), nil
		})
		e.WaitReason(server, v1alpha1.ReasonWaitingForAddress, subnet.IP(70))
		e.WantReach(peer.Name, map[string]bool{server4 + ":80": true, subnet.IP(60) + ":80": false})
	})
	step("removal", func(t *testing.T, e *harness.Env) {
		change(e, func(nic *v1alpha1.Interface) { nic.AntiSpoof, nic.AllowedAddresses, nic.Addresses = nil, nil, nil })
		e.WantReach(peer.Name, map[string]bool{subnet.IP(60) + ":8080": true})
		want(t, "the boot", e.Page(server4, "boot-id"), boot)
		want(t, "pending changes", server.Status.AtProvider.PendingChanges, nil)
		e.Remove(peer)
		want(t, "filters", e.Virsh("nwfilter-list"), "")
		want(t, "entries", entries(t, e, network.Name), []string{defaultRange(subnet)})
	})
}

func TestAFilterThatCannotBeEnforcedIsRefused(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	bridge, direct := hostBridge(t, e), e.Network("direct")
	direct.Spec.ForProvider = v1alpha1.NetworkParameters{Mode: v1alpha1.NetworkMacvtap, ForwardDevice: bridge}
	e.Create(direct)
	closed := &v1alpha1.Firewall{Ingress: &rules{}}
	for name, c := range map[string]struct {
		nic    v1alpha1.Interface
		phrase string
	}{
		"macvtap": {v1alpha1.Interface{Macvtap: &v1alpha1.Macvtap{Device: bridge}, Firewall: closed}, "only interfaces on a Linux bridge"},
		"network": {v1alpha1.Interface{NetworkRef: harness.Ref(direct), Firewall: closed}, "only interfaces on a Linux bridge"},
		"user":    {v1alpha1.Interface{User: &v1alpha1.UserNetwork{}, AntiSpoof: new(true)}, "only interfaces on a Linux bridge"},
		"ovs":     {v1alpha1.Interface{Bridge: bridge, VirtualPort: &v1alpha1.VirtualPort{Type: "openvswitch"}, Firewall: closed}, "only interfaces on a Linux bridge"},
		"unknown": {v1alpha1.Interface{Bridge: bridge, AntiSpoof: new(true)}, "declare them in addresses"},
		"ports":   {v1alpha1.Interface{Bridge: bridge, Firewall: &v1alpha1.Firewall{Egress: &rules{tcp("90-80")}}}, "the lower port first"},
	} {
		d := e.Domain(name)
		c.nic.Name = "eth0"
		d.Spec.ForProvider.Interfaces = []v1alpha1.Interface{c.nic}
		e.Create(d)
		e.WaitReason(d, v1alpha1.ReasonInvalid, "interfaces[eth0].", c.phrase)
		if _, err := e.TryVirsh("domstate", d.Name); err == nil {
			t.Errorf("%s was defined", d.Name)
		}
	}
}

func TestAntiSpoofAssignsAddressesThatAreTheMachinesAlone(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	static := e.Subnet()
	guarded := func(short, hostname string, ips ...string) *v1alpha1.Domain {
		d := parked(e, short, network, hostname, ips...)
		d.Spec.ForProvider.Interfaces[0].AntiSpoof = new(true)
		return d
	}
	spec := &network.Spec.ForProvider
	spec.Subnets[0].DHCP = &v1alpha1.SubnetDHCP{Hosts: []v1alpha1.DHCPHost{{IP: v1alpha1.IPAddress(subnet.IP(9)), MAC: "52:54:00:00:00:09"}}}
	spec.Subnets = append(spec.Subnets, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(subnet.CIDRv6())}, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(static.CIDR())}, v1alpha1.Subnet{CIDR: v1alpha1.CIDR(static.CIDRv6())})
	named, listed, first := guarded("named", "named"), guarded("listed", ""), guarded("first", "", static.IP(5))
	listed.Spec.ForProvider.Interfaces[0].MAC = "52:54:00:00:00:09"
	e.Create(network, named, listed, first)
	e.WaitReady(named, listed, first)
	want(t, "the address that the network reserves", listed.Status.AtProvider.AssignedAddresses, []string{subnet.IP(9)})

	second := guarded("second", "", static.IP(5))
	poser := guarded("poser", "", address.FromMAC(netip.MustParsePrefix(static.CIDRv6()), mac(first, 0)).String())
	e.Create(second, poser)
	e.WaitReason(second, v1alpha1.ReasonConflict, static.IP(5), first.Name)
	e.WaitReason(poser, v1alpha1.ReasonInvalid, "another MAC")

	t.Log("A domain that is undefined by hand gets both addresses back.")
	before := named.Status.AtProvider.AssignedAddresses
	want(t, "the number of addresses", len(before), 2)
	e.Virsh("undefine", named.Name)
	e.Reconcile(2, named)
	e.WaitReady(named)
	want(t, "the addresses", named.Status.AtProvider.AssignedAddresses, before)
}

func TestATenantDoesNotQueueForAnothersAddressOrName(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	of := func(tenant, short, hostname string, host int) *v1alpha1.Domain {
		d := parked(e, short, network, hostname, subnet.IP(host))
		d.Labels = map[string]string{v1alpha1.LabelTenant: tenant}
		return d
	}
	db, byAddress, byName, next := of("b", "db", "db", 5), of("a", "address", "", 5), of("a", "name", "db", 6), of("b", "next", "db", 5)
	e.Create(network, db)
	e.WaitReady(db)
	e.Create(byAddress, byName)
	e.WaitReason(byAddress, v1alpha1.ReasonConflict)
	e.WaitReason(byName, v1alpha1.ReasonConflict)
	e.Remove(db)
	e.Reconcile(1, byAddress, byName)
	want(t, "entries", entries(t, e, network.Name), []string{defaultRange(subnet)})

	t.Log("A machine of the same tenant does wait, and an edit asks again.")
	db = of("b", "db", "db", 5)
	e.Create(db)
	e.WaitReady(db)
	e.Create(next)
	e.WaitReason(next, v1alpha1.ReasonConflict)
	e.Remove(db)
	e.Update(byAddress, func() { byAddress.Spec.ForProvider.Interfaces[0].Addresses = addresses(subnet.IP(7)) })
	e.WaitReady(next, byAddress)
}
