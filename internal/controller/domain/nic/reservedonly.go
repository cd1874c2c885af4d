package nic

import (
	"fmt"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/address"
)

// noReservation explains that the interface waits for a lease from a subnet that answers only reserved machines.
// It is empty if that is not the cause.
func (f finding) noReservation() string {
	if !f.leased() {
		return ""
	}
	for _, subnet := range f.view.Current().Unreserved(f.reservation()) {
		v6 := subnet.Addr().Is6()
		has := slices.ContainsFunc(f.Addresses, func(a address.Address) bool { return a.IP.Is6() == v6 })
		if has || v6 && f.waitFor() == v1alpha1.WaitForIPv4 || !v6 && f.waitFor() == v1alpha1.WaitForIPv6 {
			continue
		}
		return fmt.Sprintf("network %q answers only reserved machines in %s (dhcp.reservedOnly), and this interface has no reservation; "+
			"declare an address of that subnet in addresses, or set waitFor: None", f.view.Object.Name, subnet)
	}
	return ""
}
