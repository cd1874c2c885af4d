package storage

import (
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
)

func TestPoolKnowsItsDisksFromItsDefinitionAlone(t *testing.T) {
	at := func(path string) inventory.Source { return inventory.Source{Path: path} }
	for _, c := range []struct {
		pool            string
		inside, outside inventory.Source
	}{
		{"<pool type='dir'><target><path>/images</path></target></pool>", at("/images/a"), at("/images/team/a")},
		{"<pool type='dir'><name>p</name></pool>", inventory.Source{Pool: "p"}, inventory.Source{Pool: "q"}},
		{"<pool type='logical'><target><path>/dev/vg0</path></target></pool>", at("/dev/vg0/a"), at("/dev/vg01/a")},
		{"<pool type='disk'><source><device path='/dev/sdb'/></source></pool>", at("/dev/sdb12"), at("/dev/sdba1")},
		{"<pool type='disk'><source><device path='/dev/loop1'/></source></pool>", at("/dev/loop1p2"), at("/dev/loop12")},
		{"<pool type='iscsi'><source><device path='iqn.a'/></source></pool>", at("/dev/disk/by-path/ip-h-iscsi-iqn.a-lun-1"), at("/dev/disk/by-path/ip-h-iscsi-iqn.ab-lun-1")},
		{"<pool type='rbd'><source><name>vms</name></source></pool>", inventory.Source{Protocol: "rbd", Name: "vms/a"}, inventory.Source{Protocol: "nbd", Name: "vms/a"}},
	} {
		definition := &libvirtxml.StoragePool{Name: "p"}
		if err := definition.Unmarshal(c.pool); err != nil {
			t.Fatal(err)
		}
		if !holds(definition, c.inside) || holds(definition, c.outside) {
			t.Errorf("%s must hold %+v and not %+v", c.pool, c.inside, c.outside)
		}
	}
}
