//go:build e2e

package network

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestANetworkWithNoGuestGoesThroughEveryMode(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	bridge := hostBridge(t, e)
	network, subnet := lan(e, "lan")
	subnets := network.Spec.ForProvider.Subnets
	e.Create(network)
	e.WaitReady(network)
	uuid := network.Status.AtProvider.UUID

	for _, tc := range []struct {
		spec v1alpha1.NetworkParameters
		xml  string
	}{
		{v1alpha1.NetworkParameters{Mode: "nat", Subnets: subnets, ForwardDevice: bridge}, "<forward dev='" + string(bridge) + "' mode='nat'>"},
		{v1alpha1.NetworkParameters{Mode: "route", Subnets: subnets}, "<forward mode='route'/>"},
		{v1alpha1.NetworkParameters{Mode: "open", Subnets: subnets, Bridge: bridge + "2"}, "<bridge name='" + string(bridge) + "2'"},
		{v1alpha1.NetworkParameters{Mode: "bridge", Bridge: bridge}, "<bridge name='" + string(bridge) + "'/>"},
		{v1alpha1.NetworkParameters{Mode: "macvtap", ForwardDevice: bridge}, "<interface dev='" + string(bridge) + "'/>"},
		{v1alpha1.NetworkParameters{Mode: "bridge", Bridge: bridge}, "<forward mode='bridge'/>"},
		{v1alpha1.NetworkParameters{Mode: "isolated", Subnets: subnets}, "<range start='" + subnet.IP(128) + "'"},
		{v1alpha1.NetworkParameters{Mode: "nat", Subnets: subnets}, "<forward mode='nat'>"},
	} {
		e.Update(network, func() { network.Spec.ForProvider = tc.spec })
		e.WaitReady(network)
		status := network.Status.AtProvider
		want(t, "status", status, v1alpha1.NetworkObservation{
			Host: e.Config, UUID: uuid, Active: true, Autostart: true, Mode: string(tc.spec.Mode), Bridge: status.Bridge, Subnets: status.Subnets,
		})
		want(t, "subnets", len(status.Subnets), len(tc.spec.Subnets))
		harness.Must(t, harness.Contains(e.Virsh("net-dumpxml", network.Name), tc.xml))
	}
	wantSettled(t, e, network)
	want(t, "warnings", e.Warnings(), nil)
}

func TestEveryFieldReachesTheHostAndLeavesAgain(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	plain := *network.Spec.ForProvider.DeepCopy()
	second, behind := e.Subnet(), e.Subnet()
	ip := func(n int) v1alpha1.IPAddress { return v1alpha1.IPAddress(subnet.IP(n)) }
	network.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: network.Name}
	network.Spec.ForProvider = v1alpha1.NetworkParameters{
		MTU: new(int32(1400)), Domain: "vm", Autostart: new(false),
		Subnets: []v1alpha1.Subnet{
			{CIDR: v1alpha1.CIDR(subnet.CIDR()), Gateway: ip(254), DHCP: &v1alpha1.SubnetDHCP{
				Ranges: []v1alpha1.DHCPRange{{Start: ip(100), End: ip(110)}}, LeaseTime: "30m", Boot: &v1alpha1.DHCPBoot{File: "pxelinux.0", Server: ip(2)},
			}},
			{CIDR: v1alpha1.CIDR(second.CIDR())},
			{CIDR: v1alpha1.CIDR(subnet.CIDRv6()), DHCP: &v1alpha1.SubnetDHCP{Enabled: new(false)}},
		},
		DNS:            &v1alpha1.NetworkDNS{Forwarders: []v1alpha1.DNSForwarder{{Address: ip(2), Domain: "corp"}}},
		Routes:         []v1alpha1.NetworkRoute{{CIDR: v1alpha1.CIDR(behind.CIDR()), Gateway: ip(2)}},
		DnsmasqOptions: []v1alpha1.DnsmasqOption{v1alpha1.DnsmasqOption("address=/apps.vm/" + subnet.IP(5))},
		XMLPatches:     []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/network", XML: "<port isolated='yes'/>"}},
	}
	e.Create(network)
	e.WaitReady(network)
	bridge := network.Status.AtProvider.Bridge
	config := func() string { return e.Run("cat", "/var/lib/libvirt/dnsmasq/"+network.Name+".conf") }

	want(t, "subnets", network.Status.AtProvider.Subnets, []v1alpha1.SubnetObservation{
		{CIDR: subnet.CIDR(), Gateway: subnet.IP(254), DHCP: true}, {CIDR: second.CIDR(), Gateway: second.IP(1)}, {CIDR: subnet.CIDRv6(), Gateway: subnet.IPv6(1)},
	})
	want(t, "autostart", network.Status.AtProvider.Autostart, false)
	e.WaitSecret(network, map[string]string{"name": network.Name, "bridge": bridge, "cidr": subnet.CIDR(), "gateway": subnet.IP(254)})
	harness.Must(t, harness.Contains(config(), "local=/vm/", "server=/corp/"+subnet.IP(2), "dhcp-boot=pxelinux.0,,"+subnet.IP(2),
		"dhcp-range="+subnet.IP(100)+","+subnet.IP(110)+",255.255.255.0,1800"))
	harness.Must(t, harness.Contains(e.Run("ip", "link", "show", bridge), "mtu 1400"))
	harness.Must(t, harness.Contains(e.Run("ip", "route", "show", behind.CIDR()), "via "+subnet.IP(2)))
	harness.Must(t, harness.Contains(e.Virsh("net-dumpxml", network.Name), "<port isolated='yes'/>"))
	waitAnswer(t, resolver(e, subnet.IP(254)).LookupHost, "shop.apps.vm", subnet.IP(5))
	wantSettled(t, e, network)

	e.Update(network, func() { network.Spec.ForProvider.XMLPatches = nil })
	e.WaitReady(network)
	want(t, "the removed patch is in effect", e.NetworkXML(network.Name).PortOptions != nil, false)

	plain.DnsmasqOptions, plain.DNS = nil, &v1alpha1.NetworkDNS{Enabled: new(false)}
	e.Update(network, func() { network.Spec.ForProvider = plain })
	e.WaitReady(network)
	harness.Must(t, harness.Contains(config(), "port=0", "dhcp-range="+subnet.IP(128)))
	live := e.NetworkXML(network.Name)
	if live.MTU != nil || live.Domain != nil || live.Routes != nil || live.DnsmasqOptions != nil || len(live.IPs) != 1 || live.IPs[0].DHCP.Bootp != nil || live.DNS.Forwarders != nil {
		t.Fatalf("fields that are no longer declared are left:\n%s", e.Virsh("net-dumpxml", network.Name))
	}
	wantSettled(t, e, network)
}

func TestChangesByHandArePutRightAndAdditionsStay(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	network.Spec.ForProvider.MTU = new(int32(1400))
	vm := parked(e, "vm", network, "", subnet.IP(4))
	e.Create(network, vm)
	e.WaitReady(network, vm)
	reserved := sorted(defaultRange(subnet), "dhcp "+subnet.IP(4)+" "+mac(vm, 0))
	waitForXML := func(phrases ...string) {
		t.Helper()
		e.Eventually(func() error {
			for _, flags := range [][]string{{"net-dumpxml"}, {"net-dumpxml", "--inactive"}} {
				xml, _ := e.TryVirsh(append(flags, network.Name)...)
				if err := harness.Contains(xml, phrases...); err != nil {
					return err
				}
			}
			return harness.Contains(e.Virsh("net-list", "--name"), network.Name)
		})
	}

	e.VirshXML(strings.Replace(e.Virsh("net-dumpxml", "--inactive", network.Name), "<mtu size='1400'/>", "<mtu size='9000'/><port isolated='yes'/>", 1), "net-define")
	e.Eventually(func() error {
		return harness.Contains(e.Virsh("net-dumpxml", "--inactive", network.Name), "<mtu size='1400'/>")
	})
	e.Virsh("net-destroy", network.Name)
	waitForXML("<mtu size='1400'/>", "<port isolated='yes'/>")

	e.Virsh("net-undefine", network.Name)
	e.Eventually(func() error {
		return harness.Contains(e.Virsh("net-list", "--persistent", "--autostart", "--name"), network.Name)
	})
	want(t, "entries", entries(t, e, network.Name), reserved)

	e.Virsh("net-update", network.Name, "delete", "ip-dhcp-range", "<range start='"+subnet.IP(128)+"' end='"+subnet.IP(254)+"'/>", "--live")
	e.Virsh("net-update", network.Name, "modify", "ip-dhcp-host", "<host mac='"+mac(vm, 0)+"' ip='"+subnet.IP(44)+"'/>", "--live", "--config")
	e.Reconcile(1, network, vm)
	waitForXML("<range start='"+subnet.IP(128)+"'", "ip='"+subnet.IP(4)+"'")
	want(t, "entries", entries(t, e, network.Name), reserved)

	e.Delete(network)
	e.WaitReason(network, v1alpha1.ReasonInUse, vm.Name)
	e.Update(vm, func() { vm.Spec.ForProvider.Interfaces = nil })
	e.WaitGone(network)
}

func TestANetworkThatCannotBeHadSaysWhy(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "lan")
	good := *network.Spec.ForProvider.DeepCopy()
	network.Spec.ForProvider = v1alpha1.NetworkParameters{}
	vm := parked(e, "vm", network, "")
	e.Create(network, vm)
	e.WaitReason(network, v1alpha1.ReasonInvalid, "mode nat needs a subnet")
	e.WaitReason(vm, v1alpha1.ReasonWaitingForDependency, network.Name)

	e.Update(network, func() {
		network.Spec.ForProvider = *good.DeepCopy()
		network.Spec.ForProvider.DnsmasqOptions = []v1alpha1.DnsmasqOption{"no-such-option"}
	})
	e.WaitReason(network, v1alpha1.ReasonStartFailed, "bad option")
	e.Update(network, func() { network.Spec.ForProvider = *good.DeepCopy() })
	e.WaitReady(network, vm)

	e.Update(network, func() {
		network.Spec.ForProvider.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchRemove, Path: "/network/vlan"}}
	})
	e.WaitReason(network, v1alpha1.ReasonInvalid, "/network/vlan")
	want(t, "entries", entries(t, e, network.Name), []string{defaultRange(subnet)})
}

func TestAHandMadeNetworkIsObservedAndAdoptedAsItIs(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	network, subnet := lan(e, "old")
	e.VirshXML(`<network><name>`+network.Name+`</name><forward mode='route'/><domain name='old'/>
<dns><txt name='note' value='kept'/></dns>
<ip address='`+subnet.IP(9)+`' netmask='255.255.255.0'><tftp root='/tmp'/><dhcp>
<range start='`+subnet.IP(20)+`' end='`+subnet.IP(30)+`'><lease expiry='3' unit='hours'/></range>
<host mac='52:54:00:00:00:05' ip='`+subnet.IP(5)+`'/></dhcp></ip></network>`, "net-define")
	e.Virsh("net-start", network.Name)
	liveXML, before := e.Virsh("net-dumpxml", network.Name), entries(t, e, network.Name)
	link := e.Run("cat", "/sys/class/net/"+e.NetworkXML(network.Name).Bridge.Name+"/ifindex")

	network.Spec.ForProvider.DnsmasqOptions = nil
	network.Spec.ForProvider.MTU = new(int32(1400))
	e.Create(network)
	e.WaitReason(network, v1alpha1.ReasonConflict, v1alpha1.AnnotationAdopt)

	e.Update(network, func() { network.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionObserve} })
	e.WaitReady(network)
	status := network.Status.AtProvider
	want(t, "status", status, v1alpha1.NetworkObservation{
		Host: e.Config, UUID: status.UUID, Bridge: status.Bridge, Active: true, Mode: "route", PendingChanges: []string{"mtu"},
		Subnets: []v1alpha1.SubnetObservation{{CIDR: subnet.CIDR(), Gateway: subnet.IP(9), DHCP: true}},
	})
	want(t, "mutating calls while observing", e.MutatingCalls(), 0)

	e.Update(network, func() {
		network.Annotations[v1alpha1.AnnotationAdopt] = "true"
		network.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionAll}
		network.Spec.ForProvider.MTU = nil
	})
	e.WaitReady(network)
	e.WaitCondition(network, v1alpha1.TypeRestartRequired, corev1.ConditionFalse)
	want(t, "the running network", e.Virsh("net-dumpxml", network.Name), liveXML)
	want(t, "the bridge's index, which a restart changes", e.Run("cat", "/sys/class/net/"+status.Bridge+"/ifindex"), link)
	want(t, "entries", entries(t, e, network.Name), before)
	harness.Must(t, harness.Contains(e.Virsh("net-dumpxml", "--inactive", network.Name), "<tftp root='/tmp'/>", "mode='route'", "crossplane:record"))
	want(t, "autostart", network.Status.AtProvider.Autostart, false)
	wantSettled(t, e, network)

	e.Remove(network)
	_, err := e.TryVirsh("net-uuid", network.Name)
	e.WantError(err, "not found")
}

func TestEveryKindOfInterfaceIsDefinedAndSettles(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	bridge := hostBridge(t, e)
	network := e.Network("lan")
	network.Labels = map[string]string{"tier": "front"}
	vm := parked(e, "vm", network, "")
	vm.Spec.ForProvider.Interfaces = []v1alpha1.Interface{
		{Name: "nat", User: &v1alpha1.UserNetwork{}},
		{Name: "chosen", NetworkSelector: &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"tier": "front"}}, WaitFor: v1alpha1.WaitForAny, Hostname: "www", BootOrder: new(int32(1))},
		{Name: "plain", Bridge: bridge, Model: "e1000e", MAC: "52:54:00:AB:CD:EF"},
		{Name: "ovs", Bridge: "ovs0", MTU: new(int32(9000)), VLAN: &v1alpha1.VLAN{ID: 1316}, VirtualPort: &v1alpha1.VirtualPort{Type: "openvswitch"}},
		{Name: "direct", Macvtap: &v1alpha1.Macvtap{Device: bridge}},
	}
	e.Create(vm, network)
	e.WaitReady(vm)
	harness.Must(t, harness.Contains(e.Virsh("dumpxml", vm.Name), "<interface type='user'>", "<source network='"+network.Name+"'/>", "<boot order='1'/>",
		"<model type='e1000e'/>", "52:54:00:ab:cd:ef", "<tag id='1316'/>", "<virtualport type='openvswitch'>", "<mtu size='9000'/>",
		"<source dev='"+string(bridge)+"' mode='bridge'/>"))
	e.WaitSecret(vm, map[string]string{"mac": mac(vm, 1), "hostname": "www", "plain_mac": "52:54:00:ab:cd:ef", "ip": ""})
	wantSettled(t, e, vm)
}
