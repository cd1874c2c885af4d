package networkxml

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// frameFields gives the value of each field that only a restart changes, in a form that is the same running and stored.
func (d *Definition) frameFields() map[string]string {
	list := func(path string, key func(*etree.Element) string) string {
		var values []string
		for _, e := range d.root.FindElements(path) {
			values = append(values, key(e))
		}
		slices.Sort(values)
		return strings.Join(values, "\n")
	}
	return map[string]string{
		"mode":              string(d.Mode()),
		"bridge":            d.Bridge(),
		"forwardDevice":     list("forward/interface", drift.By("@dev")),
		"mtu":               drift.Value(d.root, "mtu/@size"),
		"domain":            drift.Value(d.root, "domain/@name"),
		"subnets":           list("ip", drift.By("@address", "@prefix")),
		"subnets.dhcp.boot": list("ip/dhcp/bootp", drift.By("@file", "@server")) + "\n" + list("ip/tftp", drift.By("@root")),
		"dns.enabled":       yesNo(d.dnsEnabled()),
		"dns.localOnly":     cmp.Or(drift.Value(d.root, "domain/@localOnly"), "no"),
		"dns.forwarders":    list("dns/forwarder", drift.By("@domain", "@addr")),
		"routes":            list("route", drift.By("@address", "@prefix", "@gateway")),
		"dnsmasqOptions":    list("dnsmasq:options/dnsmasq:option", drift.By("@value")),
	}
}

var sectionFields = map[Section]string{
	SectionRange: "subnets.dhcp.ranges", SectionDHCPHost: "subnets.dhcp.hosts",
	SectionDNSHost: "dns.hosts", SectionTXT: "dns.txt", SectionSRV: "dns.srv",
}

// field names the field of a spec that declares the entry.
func (e Entry) field() string {
	if e.isPlaceholder() {
		return "subnets.dhcp.reservedOnly"
	}
	return sectionFields[e.Section]
}

// Differences names the fields of a spec in which two definitions differ.
func Differences(a, b *Definition) []string {
	fields := frameDifferences(a, b)
	for _, i := range slices.Concat(a.items, b.items) {
		if a.entries.has[i.Entry] != b.entries.has[i.Entry] {
			fields = append(fields, i.field())
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// Pending names the fields in which a network differs from the plan.
func (p *Plan) Pending(network Network) []string {
	fields := slices.Concat(Differences(network.Stored, p.Merged), p.Restart)
	for _, edit := range p.Edits {
		fields = append(fields, edit.Entry.field())
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func frameDifferences(a, b *Definition) []string {
	was, now := a.frameFields(), b.frameFields()
	maps.DeleteFunc(now, func(field, value string) bool { return was[field] == value })
	return slices.Sorted(maps.Keys(now))
}

// restartFields names the fields that wait for a restart. It names xmlPatches only if they have changed since the network
// started, which the record in the live XML tells. Otherwise whatever libvirt adds to a running network would restart it again and again.
func restartFields(live, merged *Definition, patches string) []string {
	fields := frameDifferences(live, merged)
	started := ""
	if record, err := live.Record(); err == nil && record != nil {
		started = record.State.Patches
	}
	if started != patches && !maps.Equal(live.comparableFrame(), merged.comparableFrame()) {
		fields = append(fields, "xmlPatches")
	}
	return fields
}

// comparableFrame is the frame without the parts that always differ between the live and the stored XML.
func (d *Definition) comparableFrame() map[drift.Path]string {
	root := d.frame()
	removeAll(root.SelectElements("metadata"))
	removeAll(root.FindElements("forward/nat/port[@start='1024'][@end='65535']"))
	dropIfEmpty(root.FindElements("forward/nat"))
	root.RemoveAttr("connections")
	for _, e := range root.FindElements("forward/*") {
		e.RemoveAttr("connections")
	}
	return schema.Flatten(root)
}
