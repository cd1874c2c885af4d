package bootconfig

import (
	"net/netip"
	"strings"
	"testing"
)

func TestNetworkConfigHasOneDefaultRouteOfAFamily(t *testing.T) {
	static := func(prefix, gateway string) Link {
		return Link{MAC: "52:54:00:00:00:01", Addresses: []netip.Prefix{netip.MustParsePrefix(prefix)}, Gateways: []netip.Addr{netip.MustParseAddr(gateway)}}
	}
	a, b, six, dhcp := static("10.0.0.5/24", "10.0.0.1"), static("10.1.0.5/24", "10.1.0.1"), static("fd00::5/64", "fe80::1"), Link{MAC: "52:54:00:00:00:02"}
	for name, c := range map[string]struct {
		links []Link
		want  string
	}{
		"the first wins":     {[]Link{a, b, six}, `"10.0.0.1" "fe80::1"`},
		"DHCP comes first":   {[]Link{dhcp, a, six}, `"fe80::1"`},
		"DHCP comes further": {[]Link{six, dhcp, b}, `"fe80::1" "10.1.0.1"`},
	} {
		config, err := NetworkConfig(c.links)
		var gateways []string
		for line := range strings.Lines(string(config)) {
			if gateway, ok := strings.CutPrefix(strings.TrimSpace(line), "gateway: "); ok {
				gateways = append(gateways, gateway)
			}
		}
		// cloud-init would read a bare MAC of digits as a number in base 60.
		if err != nil || strings.Join(gateways, " ") != c.want || !strings.Contains(string(config), `"52:54:00:00:00:01"`) {
			t.Errorf("%s: got %v and\n%s", name, err, config)
		}
	}
}
