package liveplan

import (
	"maps"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/filterxml"
)

const tagFilter = "filterref"

// changesFilter says whether a running interface is to get the provider's filter, or to lose it. Anybody else's is left alone.
func changesFilter(defined, running *etree.Element) bool {
	want, has, mac := drift.Value(defined, "filterref/@filter"), drift.Value(running, "filterref/@filter"), strings.ToLower(drift.Value(running, "mac/@address"))
	return defined != nil && running != nil && want != has && (filterxml.IsNameOf(want, mac) || filterxml.IsNameOf(has, mac))
}

// filters sends each running interface with the filter of its definition, since libvirt refuses an update that changes much else.
func (p *planner) filters() {
	for _, path := range slices.Sorted(maps.Keys(p.running)) {
		if !changesFilter(p.defined[path], p.running[path]) {
			continue
		}
		device := p.running[path].Copy()
		if old := device.SelectElement(tagFilter); old != nil {
			device.RemoveChild(old)
		}
		if filter := p.defined[path].SelectElement(tagFilter); filter != nil {
			device.AddChild(filter.Copy())
		}
		// A running interface shows the bridge that its network stands for. Sent like that, it would leave the network.
		if network := drift.Value(device, "source/@network"); network != "" {
			device.CreateAttr("type", "network")
			device.SelectElement("source").RemoveAttr("bridge")
		}
		p.add(Change{Action: UpdateDevice, Path: path, Device: drift.Format(device), digest: drift.Digest(drift.Value(device, "filterref/@filter"))})
	}
}
