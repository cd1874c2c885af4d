package inventory

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEverythingADomainOpensIsListed(t *testing.T) {
	var domain Domain
	if err := domain.add(`<domain>
  <os><kernel>/boot//vmlinuz</kernel><nvram/></os>
  <sysinfo type='fwcfg'><entry name='opt/a' file='/pool/config.ign'/><entry name='opt/b'>text</entry></sysinfo>
  <devices>
    <disk type='file'><driver type='qcow2'/><source file='/pool/top'><dataStore><format type='raw'/><source file='/pool/data'/></dataStore></source><target dev='vda'/>
      <backingStore><format type='qcow2'/><source file='/pool/middle'/><backingStore><source dev='/dev/base'/><backingStore/></backingStore></backingStore>
      <mirror><format type='raw'/><source file='/pool/copy'/></mirror></disk>
    <disk type='volume'><source pool='p' volume='v'/><target dev='vdb'/><shareable/></disk>
    <disk type='network'><source protocol='rbd' name='rbd/image'/><target dev='vdc'/><readonly/></disk>
    <disk type='of-a-later-libvirt' device='cdrom'/>
    <interface type='network'><mac address='52:54:00:00:00:01'/><source network='lan' bridge='virbr1'/></interface>
    <interface type='user'/>
  </devices></domain>`, true); err != nil {
		t.Fatal(err)
	}
	want := Domain{
		Sources: []Source{
			{Path: "/pool/top", Target: "vda", Format: "qcow2", Ends: true, Writable: true, Live: true},
			{Path: "/pool/data", Target: "vda", Format: "raw", Backing: true, Writable: true, Live: true},
			{Path: "/pool/middle", Target: "vda", Format: "qcow2", Ends: true, Backing: true, Live: true},
			{Path: "/dev/base", Target: "vda", Ends: true, Backing: true, Live: true},
			{Path: "/pool/copy", Target: "vda", Format: "raw", Backing: true, Writable: true, Live: true},
			{Pool: "p", Volume: "v", Target: "vdb", Writable: true, Shareable: true, Live: true},
			{Protocol: "rbd", Name: "rbd/image", Target: "vdc", Live: true},
			{Path: "/boot/vmlinuz", Live: true},
			{Path: "/pool/config.ign", Live: true},
		},
		Interfaces: []Interface{{MAC: "52:54:00:00:00:01", Network: "lan", Bridge: "virbr1", Live: true}, {Live: true}},
	}
	if diff := cmp.Diff(want, domain); diff != "" {
		t.Error(diff)
	}
}

func TestAPathThatIsNotUTF8HidesNoOther(t *testing.T) {
	var domain Domain
	if err := domain.add("<domain><devices><disk><source file='/caf\xe9'/></disk><disk><source file='/b'/></disk></devices></domain>", false); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Source{{Path: "/caf\uFFFD", Writable: true}, {Path: "/b", Writable: true}}, domain.Sources); diff != "" {
		t.Error(diff)
	}
}
