package liveplan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

const partLimits = "iotune"

// limitedDisks are the running disks whose throttles follow the definition: those that have limits in the spec, or lost them during this run.
// Any other keeps what a person gave it, and a throttle from a patch waits for a restart like the rest of that patch.
func (p *planner) limitedDisks() (paths []drift.Path) {
	for _, declared := range domainxml.Devices(p.Declared.XML, domainxml.TagDisk) {
		path := domainxml.DevicePath(declared)
		tune := path.Child(partLimits)
		lost := declared.SelectElement(partLimits) == nil && (p.Run.Redefined(tune.Child(domainxml.LimitIOPS)) || p.Run.Redefined(tune.Child(domainxml.LimitBytes)))
		if p.defined[path] != nil && p.running[path] != nil && (lost || slices.Contains(p.Declared.Limited, domainxml.Target(declared))) {
			paths = append(paths, path)
		}
	}
	return paths
}

// limits sets the throttles that differ. One that is to go is set to 0.
func (p *planner) limits() {
	for _, path := range p.limitedDisks() {
		want, has := throttlesOf(p.defined[path]), throttlesOf(p.running[path])
		if maps.Equal(want, has) {
			continue
		}
		for name := range has {
			if _, stays := want[name]; !stays {
				want[name] = 0
			}
		}
		p.add(Change{Action: SetLimits, Path: path.Child(partLimits), Device: domainxml.Target(p.running[path]), Throttles: want, digest: drift.Digest(fmt.Sprint(want))})
	}
}

func throttlesOf(disk *etree.Element) map[string]uint64 {
	throttles := map[string]uint64{}
	for _, name := range domainxml.Throttles {
		value, _ := strconv.ParseUint(drift.Value(disk, partLimits+"/"+name), 10, 64)
		// A burst's length of 1 is QEMU's default, and is what libvirt leaves of one that is removed.
		if value > 1 || value == 1 && !strings.HasSuffix(name, "_length") {
			throttles[name] = value
		}
	}
	return throttles
}
