package address

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Lacks says in words what an interface still waits for, or "" if it has it.
// Where an address is declared, no other of that family will do.
func Lacks(waitFor v1alpha1.WaitFor, declared []netip.Addr, have []Address) string {
	lacks := func(kind string, fits func(netip.Addr) bool) string {
		wanted := slices.DeleteFunc(slices.Clone(declared), func(ip netip.Addr) bool { return !fits(ip) })
		if slices.ContainsFunc(have, func(a Address) bool { return fits(a.IP) && (len(wanted) == 0 || slices.Contains(wanted, a.IP)) }) {
			return ""
		}
		if len(wanted) > 0 {
			return "its reserved address " + wanted[0].String()
		}
		return kind
	}
	v4, v6 := lacks("an IPv4 address", netip.Addr.Is4), lacks("an IPv6 address", netip.Addr.Is6)
	switch waitFor {
	case v1alpha1.WaitForIPv4:
		return v4
	case v1alpha1.WaitForIPv6:
		return v6
	case v1alpha1.WaitForDualStack:
		return strings.Join(slices.DeleteFunc([]string{v4, v6}, func(s string) bool { return s == "" }), " and ")
	case v1alpha1.WaitForAny:
		return lacks("an address", netip.Addr.IsValid)
	default:
		return ""
	}
}

// Parse reads addresses, and leaves out what is none.
func Parse[S ~string](texts ...S) []netip.Addr {
	var ips []netip.Addr
	for _, text := range texts {
		if ip, err := netip.ParseAddr(string(text)); err == nil && !slices.Contains(ips, ip) {
			ips = append(ips, ip)
		}
	}
	return ips
}

// Strings writes addresses as text.
func Strings(addresses []Address) []string {
	return Texts(IPs(addresses))
}
