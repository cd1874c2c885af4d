package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// maxDisks is as many as status can list.
const maxDisks = 64

// source is a disk of the machine that has content.
type source struct {
	// name is the disk's name in its Domain, or else its target.
	name, target, format string
	// The content is at a path, or is a volume, or else is on the network.
	path     string
	volume   hypervisor.VolumeID
	readOnly bool
}

// sourcesOf reads a domain's XML. The names are keyed by target.
func sourcesOf(xml string, names map[string]string) ([]source, error) {
	document := etree.NewDocument()
	if err := document.ReadFromString(strings.ToValidUTF8(xml, hypervisor.Replacement)); err != nil {
		return nil, fmt.Errorf("read the domain's XML: %w", err)
	}
	var sources []source
	for _, disk := range document.FindElements("domain/devices/disk") {
		if domainxml.SourceOf(disk) == "" {
			continue
		}
		value, target := func(path string) string { return drift.Value(disk, path) }, domainxml.Target(disk)
		sources = append(sources, source{
			name: cmp.Or(names[target], target), target: target, format: value("driver/@type"),
			path: cmp.Or(value("source/@file"), value("source/@dev")), volume: hypervisor.VolumeID{Pool: value("source/@pool"), Name: value("source/@volume")},
			readOnly: disk.SelectElement("readonly") != nil,
		})
	}
	return sources, nil
}

// choose picks the wanted disks, or every writable one. A name in the Domain goes before a device name.
func choose(sources []source, wanted []v1alpha1.SnapshotDiskName) ([]source, error) {
	var chosen []source
	var known []string
	for _, disk := range sources {
		if !disk.readOnly {
			chosen, known = append(chosen, disk), append(known, disk.name)
		}
	}
	if len(chosen) == 0 {
		return nil, notready.Invalid("the machine has no writable disk, so there is nothing to copy")
	}
	if len(wanted) > 0 {
		chosen = nil
	}
	for _, name := range wanted {
		i := slices.IndexFunc(sources, func(s source) bool { return s.name == string(name) })
		if i < 0 {
			i = slices.IndexFunc(sources, func(s source) bool { return s.target == string(name) })
		}
		if i < 0 || sources[i].readOnly {
			return nil, notready.Invalid("disks: the machine has no writable disk %q; create the Snapshot again with some of these: %s", name, notready.List(known))
		}
		if !slices.Contains(chosen, sources[i]) {
			chosen = append(chosen, sources[i])
		}
	}
	if len(chosen) > maxDisks {
		return nil, notready.Invalid("the machine has %d writable disks; create the Snapshot again with at most %d in disks", len(chosen), maxDisks)
	}
	for i, disk := range chosen {
		if slices.ContainsFunc(chosen[:i], func(other source) bool { return other.name == disk.name }) {
			return nil, notready.Invalid("two of the machine's disks are called %q, one in its Domain and one by its device; rename the first", disk.name)
		}
	}
	return chosen, nil
}

// volumeName fits into a file's name, whatever the lengths of its parts.
func volumeName(snapshot, disk, id string) string {
	const longestPrefix = 150
	return strings.ToValidUTF8(snapshot[:min(len(snapshot), longestPrefix)], "") + "." + disk + "." + id + ".qcow2"
}
