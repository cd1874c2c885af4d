package networkxml

import "net/netip"

// Nudge gives two edits of a running network that undo each other. Each makes libvirt start dnsmasq if it has died.
// They are of a DNS host, which costs no reload of the firewall, so a network without DNS has none.
func (d *Definition) Nudge() (add, remove Edit, possible bool) {
	// The address is kept for documentation, and the name can never exist.
	element := dnsHost(netip.MustParseAddr("192.0.2.253"), "dnsmasq-check.invalid")
	entry := item{Entry: readEntry(SectionDNSHost, element), element: element, subnet: -1}
	return entry.add(), entry.remove(), d.dnsEnabled() && d.ServesDHCP()
}
