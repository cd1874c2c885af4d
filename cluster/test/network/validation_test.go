//go:build e2e

package network

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestWrongNetworksAreRefusedAtApply(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	const subnet = "subnets: [{cidr: 10.0.0.0/24, "
	for forProvider, phrase := range map[string]string{
		"bridge: a-name-that-is-too-long":     "at most 15 characters",
		"mode: bridge":                        "mode bridge needs bridge",
		"addressPools: [{cidr: 10.0.0.0/24}]": "addressPools are for modes bridge and macvtap",
		"mode: bridge, bridge: b, addressPools: [{cidr: 10.0.0.0/24, gateway: 10.0.1.1}]":                          "inside the pool's cidr, or",
		"mode: bridge, bridge: b, addressPools: [{cidr: 10.0.0.0/24, ranges: [{start: 10.0.0.5, end: 10.0.1.5}]}]": "each range inside",
		"mode: macvtap": "needs forwardDevice",
		"mode: bridge, bridge: br0, subnets: [{cidr: 10.0.0.0/24}]":         "drop subnets",
		"mode: isolated, forwardDevice: eth0":                               "forwardDevice is for modes",
		"subnets: [{cidr: 10.0.0.1/24}]":                                    "first address and its prefix length",
		"subnets: [{cidr: 10.0.0.0/31}]":                                    "room for a gateway",
		"subnets: [{cidr: 10.0.0.0/24}, {cidr: 10.0.0.128/25}]":             "two subnets overlap",
		subnet + "dhcp: {}}, {cidr: 10.0.1.0/24, dhcp: {}}]":                "one subnet of each family",
		subnet + "gateway: 10.0.1.1}]":                                      "gateway inside",
		subnet + "dhcp: {ranges: [{start: 10.0.0.5, end: 10.0.1.5}]}}]":     "range inside",
		subnet + "dhcp: {hosts: [{ip: 10.0.1.5, name: a}]}}]":               "ip inside",
		subnet + "dhcp: {hosts: [{ip: 10.0.0.5}]}}]":                        "known by mac or name",
		subnet + "dhcp: {hosts: [{ip: 10.0.0.5, name: ignore}]}}]":          "dnsmasq reserves",
		subnet + "dhcp: {leaseTime: infinite}}]":                            "finite lease time",
		subnet + "dhcp: {enabled: false, leaseTime: 1h}}]":                  "DHCP is not enabled",
		subnet + `dhcp: {boot: {file: "a,b"}}}]`:                            "without spaces, commas",
		subnet + "dhcp: {boot: {server: 10.0.0.2, tftpRoot: /srv}}}]":       "write file",
		subnet + `dhcp: {boot: {tftpRoot: "/srv,eth0"}}}]`:                  "write an absolute path",
		subnet + "dhcp: {boot: {tftpRoot: srv/tftp}}}]":                     "such as /srv/tftp",
		subnet + "dhcp: {reservedOnly: true, enabled: false}}]":             "reservedOnly needs DHCP",
		subnet + "dhcp: {reservedOnly: true, leaseTime: 1h}}]":              "drop ranges and leaseTime",
		subnet + "}], routes: [{cidr: 10.9.0.0/16, gateway: 10.0.1.2}]":     "inside one of the subnets",
		`domain: "vm\nlog-queries"`:                                         "write a DNS name",
		`dns: {hosts: [{ip: 10.0.0.5, hostnames: ["a b"]}]}`:                "write a DNS name",
		`dns: {txt: [{name: a, value: "b\nlog-queries"}]}`:                  "on one line",
		`dns: {srv: [{service: "a,b", protocol: tcp, target: c, port: 1}]}`: "without the leading underscore",
		`dns: {enabled: false, txt: [{name: a, value: b}]}`:                 "DNS is not enabled",
		`dnsmasqOptions: ["cname=a,b\nlog-queries"]`:                        "one option on one line",
	} {
		t.Run(phrase, func(t *testing.T) {
			e.For(t).Refused("{apiVersion: $API, kind: Network, metadata: {name: wrong}, spec: {forProvider: {"+forProvider+"}}}", phrase)
		})
	}
}

func TestWrongInterfacesAreRefusedAtApply(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for nic, phrase := range map[string]string{
		"name: a_b, network: lan":                                                     "lower-case letters, digits and hyphens",
		"name: a, network: lan, bridge: br0":                                          "an interface has one source",
		"name: a, network: lan, addresses: [10.0.0.4/24]":                             "with no prefix length",
		"name: a, network: lan, addresses: [169.254.0.4]":                             "not loopback, link-local",
		`name: a, network: lan, hostname: "web,10.0.0.9"`:                             "write a host name",
		`name: a, network: lan, hostname: "web\n"`:                                    "write a host name",
		"name: a, network: lan, hostname: 12h":                                        "starts with a letter",
		`name: a, network: lan, duid: "00:01:02,x"`:                                   "hex bytes with colons",
		`name: a, network: lan, mac: "53:54:00:00:00:01"`:                             "unicast MAC",
		"name: a, bridge: b, allowedAddresses: [10.0.0.4/32]":                         "write antiSpoof: true",
		"name: a, bridge: b, firewall: {egress: [{cidrs: [10.0.0.4]}]}":               "and a prefix length",
		`name: a, bridge: b, firewall: {egress: [{ports: ["22"]}]}`:                   "ports need protocol",
		`name: a, bridge: b, firewall: {egress: [{protocol: tcp, ports: ["65536"]}]}`: "ports[0]",
		"name: a, user: {}, vlan: {id: 7}":                                            "drop vlan",
	} {
		t.Run(phrase, func(t *testing.T) {
			e.For(t).Refused("{apiVersion: $API, kind: Domain, metadata: {name: wrong}, spec: {forProvider: {memory: 1Gi, interfaces: [{"+nic+"}]}}}", phrase)
		})
	}
}
