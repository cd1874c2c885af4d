package importer

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

const (
	mebibyte    = 1 << 20
	maxCapacity = 1 << 50
)

func describePools(host *Host) []entry[v1alpha1.PoolParameters] {
	var entries []entry[v1alpha1.PoolParameters]
	for _, pool := range host.Pools {
		parameters := v1alpha1.PoolParameters{Autostart: &pool.Autostart}
		// The other types must come with their whole source, which may hold a login.
		if pool.Type == string(v1alpha1.PoolDir) && len(pool.Path) > 1 && isHostPath(pool.Path) && pool.Path == path.Clean(pool.Path) {
			parameters.Type, parameters.Path = v1alpha1.PoolDir, pool.Path
		}
		entries = append(entries, entry[v1alpha1.PoolParameters]{pool.Object, pool.Name, parameters, pool.startIfInactive()})
	}
	return entries
}

func describeVolumes(host *Host) []entry[v1alpha1.VolumeParameters] {
	used, bases := formatsInUse(host.Domains), chainsOf(host)
	var entries []entry[v1alpha1.VolumeParameters]
	for _, volume := range host.Volumes {
		// A generated volume is its Domain's. A Volume on it would keep that from replacing it.
		if bootconfig.IsVolumeName(volume.Name) {
			continue
		}
		label := volume.Pool + "/" + volume.Name
		parameters := v1alpha1.VolumeParameters{Pool: volume.Pool}
		facts := storagexml.Read(volume.XML, "")
		// libvirt guesses the format from the content, which the guest wrote. The domain that uses the volume knows.
		switch format := cmp.Or(used[facts.Path], used[label]); {
		case format == "" || format == storagexml.DiskFormat(facts.Format):
		case format == storagexml.Raw || facts.Probed == "":
			facts = storagexml.Read(volume.XML, format)
		default:
			volume.Trouble = fmt.Sprintf("is declared as %s, which its content is, although a domain opens it as %s; check that domain's disk", facts.Format, format)
		}
		if broken := bases.broken(facts); broken != "" {
			volume.Trouble = "is not Ready until its backing chain is repaired: " + broken
		}
		if slices.Contains([]string{"qcow2", storagexml.Raw, storagexml.ISO}, facts.Format) {
			parameters.Format = facts.Format
		}
		// Any other size might be rounded up, and the volume grown to it.
		if facts.Capacity > 0 && facts.Capacity%mebibyte == 0 && facts.Capacity <= maxCapacity {
			parameters.Capacity = resource.NewQuantity(int64(facts.Capacity), resource.BinarySI)
		}
		entries = append(entries, entry[v1alpha1.VolumeParameters]{Object: volume.Object, label: label, parameters: parameters})
	}
	return entries
}

// formatsInUse gives the format in which domains open each source. That is raw for a disk that names none,
// and if domains disagree, since a guest can write any header to a raw disk.
func formatsInUse(domains []Domain) map[string]string {
	formats := map[string]string{}
	for _, domain := range domains {
		for _, disk := range slices.Concat(domainxml.Devices(domain.Defined, domainxml.TagDisk), domainxml.Devices(domain.Live, domainxml.TagDisk)) {
			if source := domainxml.SourceOf(disk); source != "" && formats[source] != storagexml.Raw {
				formats[source] = cmp.Or(drift.Value(disk, "driver/@type"), storagexml.Raw)
			}
		}
	}
	return formats
}

// chains follows backing chains through a host's pools.
type chains struct {
	// volumes are by path, and folders are those of the active pools.
	volumes map[string]*libvirtxml.StorageVolume
	folders map[string]bool
}

func chainsOf(host *Host) chains {
	c := chains{volumes: map[string]*libvirtxml.StorageVolume{}, folders: map[string]bool{}}
	for _, volume := range host.Volumes {
		c.volumes[storagexml.Read(volume.XML, "").Path] = volume.XML
	}
	for _, pool := range host.Pools {
		c.folders[pool.Path] = pool.Active
	}
	return c
}

// broken says why the provider would not use a volume because of its bases. It is "" if it would.
func (c chains) broken(layer storagexml.Facts) string {
	for seen := map[string]bool{}; layer.BackingPath != ""; {
		base := path.Clean(layer.BackingPath)
		switch {
		case seen[base]:
			return "it is a loop"
		case c.volumes[base] == nil && c.folders[path.Dir(base)]:
			return "the base " + base + " is missing"
		case c.volumes[base] == nil:
			return ""
		}
		seen[base], layer = true, storagexml.Read(c.volumes[base], layer.BackingFormat)
	}
	return ""
}
