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

func (p *planner) filters() {
	for _, path := range slices.Sorted(maps.Keys(p.running)) {
		if filter := drift.Value(p.defined[path], "filterref/@filter"); changesFilter(p.defined[path], p.running[path]) {
			p.add(Change{Action: UpdateDevice, Path: path, Device: WithFilter(p.running[path], filter), digest: drift.Digest(filter)})
		}
	}
}

// WithFilter gives a running interface with another filter, or with none. libvirt refuses an update that changes much else.
func WithFilter(running *etree.Element, filter string) string {
	device := running.Copy()
	if old := device.SelectElement(tagFilter); old != nil {
		device.RemoveChild(old)
	}
	if filter != "" {
		device.CreateElement(tagFilter).CreateAttr("filter", filter)
	}
	// A running interface shows the bridge that its network stands for. Sent like that, it would leave the network.
	if drift.Value(device, "source/@network") != "" {
		device.CreateAttr("type", "network")
		device.SelectElement("source").RemoveAttr("bridge")
	}
	return drift.Format(device)
}
