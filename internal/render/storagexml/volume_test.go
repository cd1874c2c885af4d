package storagexml_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

const gib = 1 << 30

type parameters = v1alpha1.VolumeParameters

var oneGi = parameters{Capacity: new(resource.MustParse("1Gi"))}

func in(poolType string) storagexml.Place {
	return storagexml.Place{Pool: "p", PoolType: poolType, Name: "v"}
}

func read(xml, knownFormat string) storagexml.Facts {
	volume := &libvirtxml.StorageVolume{}
	must(0, volume.Unmarshal(xml))
	return storagexml.Read(volume, knownFormat)
}

// What libvirt's backends report of a volume, cut down to what is read.
const (
	logicalVolume = `<volume type='block'><capacity unit='bytes'>1073741824</capacity><target><path>/dev/vg0/v</path></target></volume>`
	zfsVolume     = `<volume type='block'><capacity unit='bytes'>1073741824</capacity><target><path>/dev/zvol/p/v</path></target></volume>`
	iscsiVolume   = `<volume type='block'><target><path>/dev/disk/by-path/ip-san:3260-iscsi-iqn-lun-1</path><format type='gpt'/></target></volume>`
	rbdVolume     = `<volume type='network'><capacity unit='bytes'>1073741824</capacity><target><path>vms/v</path><format type='raw'/></target></volume>`
	forgedVolume  = `<volume type='file'><capacity unit='bytes'>1099511627776</capacity><physical unit='bytes'>8192</physical>
		<target><path>/p/v</path><format type='qcow2'/></target><backingStore><path>/etc/shadow</path><format type='raw'/></backingStore></volume>`
)

func TestBlankVolumeByPoolType(t *testing.T) {
	const (
		sparse = "<volume><name>v</name><allocation unit='bytes'>0</allocation><capacity unit='bytes'>1073741824</capacity><target><format type='qcow2'/><compat>1.1</compat></target></volume>"
		full   = "<volume><name>v</name><allocation unit='bytes'>1073741824</allocation><capacity unit='bytes'>1073741824</capacity><target/></volume>"
	)
	for poolType, want := range map[string][2]string{
		"dir": {"qcow2", sparse}, "fs": {"qcow2", sparse}, "netfs": {"qcow2", sparse},
		"logical": {"raw", full}, "zfs": {"raw", full}, "disk": {"raw", full}, "rbd": {"raw", full},
	} {
		creation := must(storagexml.Blank(oneGi, in(poolType)))
		if got := [2]string{creation.Format, drift.Format(must(drift.Parse(creation.XML)))}; got != want {
			t.Errorf("%s: got %q, want %q", poolType, got, want)
		}
	}
}

func TestWhatAPoolTypeCannotDoIsNamed(t *testing.T) {
	origin := &v1alpha1.VolumeOrigin{}
	asks := map[string]parameters{
		"blank": {}, "qcow2": {Format: "qcow2"}, "overlay": {BackingStore: origin}, "import": {Source: &v1alpha1.ImageSource{}}, "clone": {CloneFrom: origin},
	}
	for poolType, can := range map[string]string{
		"dir": "blank qcow2 overlay import clone", "netfs": "blank qcow2 overlay import clone",
		"logical": "blank import clone", "disk": "blank import clone", "zfs": "blank import", "rbd": "blank clone", "iscsi": "", "mpath": "",
	} {
		for ask, spec := range asks {
			err := storagexml.Check(spec, in(poolType))
			if (err == nil) != strings.Contains(can, ask) || (err != nil && !strings.Contains(err.Error(), poolType)) {
				t.Errorf("%s in a %s pool: got error %v", ask, poolType, err)
			}
		}
	}
}

func TestImportIntoABlockVolumeWritesEveryByteAndNeedsASize(t *testing.T) {
	for _, poolType := range []string{"logical", "zfs"} {
		if got := must(storagexml.Import(oneGi, in(poolType), storagexml.Content{Format: "raw"})); got.Sparse || !strings.Contains(got.XML, ">1073741824</allocation>") {
			t.Errorf("%s: got %+v", poolType, got)
		}
		if _, err := storagexml.Import(parameters{}, in(poolType), storagexml.Content{Format: "raw"}); err == nil || !strings.Contains(err.Error(), "write capacity") {
			t.Errorf("%s with no size: got error %v", poolType, err)
		}
	}
}

func TestWhichImagesAreConvertedAndToWhat(t *testing.T) {
	for _, c := range []struct{ poolType, declared, image, converted string }{
		{"dir", "", "qcow2", ""}, {"dir", "", "raw", ""}, {"dir", "", "iso", ""}, {"dir", "raw", "iso", ""}, {"logical", "", "raw", ""},
		{"dir", "", "vmdk", "qcow2"}, {"dir", "raw", "vhdx", "raw"}, {"dir", "raw", "qcow2", "raw"}, {"dir", "qcow2", "raw", "qcow2"},
		{"logical", "", "qcow2", "raw"}, {"zfs", "", "vpc", "raw"},
	} {
		spec, content, got := parameters{Format: c.declared}, storagexml.Content{Format: c.image, Size: gib}, ""
		if storagexml.Converts(spec, in(c.poolType), content) {
			got = must(storagexml.Converted(spec, in(c.poolType), content)).Format
		}
		if got != c.converted {
			t.Errorf("%+v: converted to %q", c, got)
		}
	}
}

func TestConvertedLogicalVolumeIsFullyAllocated(t *testing.T) {
	got := must(storagexml.Converted(parameters{}, in("logical"), storagexml.Content{Format: "vpc", Size: gib - 512}))
	if !strings.Contains(got.XML, ">1073741824</allocation>") || !strings.Contains(got.XML, ">1073741824</capacity>") {
		t.Errorf("got %s", got.XML)
	}
}

func TestCopyHasTheFormatAndTheBytesOfItsOriginal(t *testing.T) {
	qcow2 := storagexml.Facts{Kind: storagexml.File, Format: "qcow2", Capacity: gib, Length: 4096}
	iso := storagexml.Facts{Kind: storagexml.File, Format: "iso", Capacity: 2048, Length: 2048}
	roundedUp := storagexml.Facts{Kind: storagexml.Block, Format: "raw", Capacity: gib + 4<<20}
	for name, c := range map[string]struct {
		original storagexml.Facts
		poolType string
		length   uint64
		refusal  string
	}{
		"a file":                    {original: qcow2, poolType: "dir", length: 4096},
		"a file into a device":      {original: iso, poolType: "logical", length: 2048},
		"a device beyond capacity":  {original: roundedUp, poolType: "logical", length: gib + 4<<20},
		"qcow2 into a device":       {original: qcow2, poolType: "logical", refusal: "format: raw"},
		"another hypervisor's disk": {original: storagexml.Facts{Kind: storagexml.File, Format: "vmdk"}, poolType: "dir", refusal: "format: raw"},
		"Ceph":                      {original: read(rbdVolume, ""), poolType: "rbd", refusal: "shared pool"},
	} {
		got, length, err := storagexml.Copy(oneGi, in(c.poolType), c.original)
		switch {
		case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)):
			t.Errorf("%s: got error %v, want %q", name, err, c.refusal)
		case c.refusal == "" && (err != nil || length != c.length || got.Format != c.original.Format || got.Sparse != (c.poolType == "dir")):
			t.Errorf("%s: got %+v of %d bytes, and error %v", name, got, length, err)
		}
	}
}

func TestRBDClonesStayInTheirPool(t *testing.T) {
	image := storagexml.Origin{Pool: "p", Facts: read(rbdVolume, "")}
	if got := must(storagexml.Clone(parameters{}, in("rbd"), image)); got.Format != "raw" || !strings.Contains(got.XML, ">1073741824</capacity>") {
		t.Errorf("got %+v", got)
	}
	image.Pool = "other"
	for _, poolType := range []string{"rbd", "dir"} {
		if _, err := storagexml.Clone(parameters{}, in(poolType), image); err == nil {
			t.Errorf("a clone from another rbd pool into a %s pool was accepted", poolType)
		}
	}
	if _, err := storagexml.Overlay(parameters{}, in("dir"), image); err == nil {
		t.Error("an overlay of an RBD image was accepted")
	}
}

func TestDiskOfEachKindOfVolume(t *testing.T) {
	pool := &libvirtxml.StoragePool{}
	must(0, pool.Unmarshal(recordedPool(v1alpha1.PoolRBD)))
	for volume, want := range map[string]string{
		logicalVolume: "<disk type='block'><source dev='/dev/vg0/v'/></disk>",
		zfsVolume:     "<disk type='block'><source dev='/dev/zvol/p/v'/></disk>",
		iscsiVolume:   "<disk type='block'><source dev='/dev/disk/by-path/ip-san:3260-iscsi-iqn-lun-1'/></disk>",
		rbdVolume: "<disk type='network'><source protocol='rbd' name='vms/v'><host name='mon1.example' port='6789'/><host name='mon2.example'/>" +
			"<auth username='kvm'><secret type='ceph' uuid='" + poolFacts.SecretUUID + "'/></auth></source></disk>",
	} {
		facts := read(volume, "")
		disk := libvirtxml.DomainDisk{Source: must(storagexml.DiskSource(facts, pool))}
		if got := drift.Format(must(drift.Parse(must(disk.Marshal())))); got != want || facts.Format != "raw" || facts.Misread() {
			t.Errorf("got %s from %+v, want %s and raw", got, facts, want)
		}
	}
	if _, err := storagexml.DiskSource(read("<volume type='dir'/>", ""), nil); err == nil {
		t.Error("a folder was accepted as a disk")
	}
}

func TestRememberedFormatOutranksAForgedHeader(t *testing.T) {
	want := storagexml.Facts{Kind: storagexml.File, Path: "/p/v", Format: "raw", Probed: "qcow2", Capacity: 8192, Length: 8192}
	if diff := cmp.Diff(want, read(forgedVolume, "raw")); diff != "" {
		t.Error(diff)
	}
}

func TestChainEndsOnlyWhereItsEndIsKnown(t *testing.T) {
	middle := storagexml.Facts{Kind: storagexml.File, Path: "/p/middle", Format: "qcow2", BackingPath: "/bottom"}
	const start = "<disk><backingStore type='file'><format type='qcow2'/><source file='/p/middle'/>"
	for bottom, want := range map[storagexml.Facts]string{
		{Kind: storagexml.Block, Path: "/dev/b", Format: "iso"}: "<backingStore type='block'><format type='raw'/><source dev='/dev/b'/><backingStore/></backingStore>",
		{Path: "/in/no/pool", Format: "qcow2"}:                  "<backingStore type='file'><format type='qcow2'/><source file='/in/no/pool'/></backingStore>",
		{Path: "nbd://server/export", Format: "raw"}:            "",
	} {
		disk := libvirtxml.DomainDisk{BackingStore: storagexml.BackingChain([]storagexml.Facts{middle, bottom})}
		if got := drift.Format(must(drift.Parse(must(disk.Marshal())))); got != start+want+"</backingStore></disk>" {
			t.Errorf("over %s: got %s", bottom.Path, got)
		}
	}
}

func TestRoughSize(t *testing.T) {
	for bytes, want := range map[uint64]string{0: "0", 200704: "196Ki", 26476560: "25Mi", gib + 1: "1Gi", 251*gib + 12345: "251Gi"} {
		if got := storagexml.RoughSize(bytes); got != want {
			t.Errorf("%d: got %s, want %s", bytes, got, want)
		}
	}
}
