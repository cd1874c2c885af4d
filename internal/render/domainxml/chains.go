package domainxml

import (
	"fmt"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// spellChains declares the bases of the qcow2 disks that are no volumes, since AppArmor lets QEMU open only what the XML names.
// A chain is read when the machine gets the disk, and before each start. In between it stays as the definition has it.
func (r *renderer) spellChains() error {
	for _, disk := range Devices(r.XML, TagDisk) {
		source, kind := SourceOf(disk), drift.Value(disk, "@type")
		if !r.byPath[source] || kind != "file" && kind != "block" || drift.Value(disk, "driver/@type") != "qcow2" {
			continue
		}
		own := diskWith(r.Defined, source)
		chain, read := r.Chains[source]
		if !read && (r.Starting || own == nil) {
			r.UnreadChains = append(r.UnreadChains, source)
		}
		if read {
			var err error
			if own, err = diskOn(chain); err != nil {
				return fmt.Errorf("write the backing chain of %s: %w", source, err)
			}
		}
		copyChildren(disk, own, "backingStore")
	}
	return nil
}

func diskOn(chain *libvirtxml.DomainDiskBackingStore) (*etree.Element, error) {
	text, err := (&libvirtxml.DomainDisk{BackingStore: chain}).Marshal()
	if err != nil {
		return nil, err
	}
	return drift.Parse(text)
}
