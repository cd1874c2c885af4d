package snapshot

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

const machine = `<domain><devices>
<disk type="file"><source file="/p/root"/><target dev="vda"/></disk>
<disk type="block"><source dev="/dev/vg/data"/><target dev="vdb"/></disk>
<disk type="network"><source protocol="rbd" name="vms/logs"/><target dev="vdc"/></disk>
<disk type="file" device="cdrom"><source file="/p/seed.iso"/><target dev="sda"/><readonly/></disk>
<disk type="file" device="floppy"><target dev="fda"/></disk>
<disk/>
</devices></domain>`

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		names  map[string]string
		wanted []v1alpha1.SnapshotDiskName
		want   string
	}{
		{map[string]string{"vda": "root"}, nil, "root=vda vdb=vdb vdc=vdc"},
		{map[string]string{"vda": "root"}, []v1alpha1.SnapshotDiskName{"vdc", "vda", "root"}, "vdc=vdc root=vda"},
		{map[string]string{"vda": "vdb", "vdb": "vda"}, []v1alpha1.SnapshotDiskName{"vda"}, "vda=vdb"},
		{map[string]string{"vda": "vdb"}, nil, `two of the machine's disks are called "vdb"`},
		{nil, []v1alpha1.SnapshotDiskName{"sda"}, `no writable disk "sda"; create the Snapshot again with some of these: vda, vdb, vdc`},
		{nil, []v1alpha1.SnapshotDiskName{"fda"}, `no writable disk "fda"`},
	} {
		sources, err := sourcesOf(machine, c.names)
		if err != nil {
			t.Fatal(err)
		}
		chosen, err := choose(sources, c.wanted)
		var got []string
		for _, disk := range chosen {
			got = append(got, disk.name+"="+disk.target)
		}
		if strings.Join(got, " ") != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%v of %v: got %v, %v; want %s", c.wanted, c.names, got, err, c.want)
		}
	}
}

func TestLongestVolumeNameIsAFileName(t *testing.T) {
	if name := volumeName("a"+strings.Repeat("é", 119), strings.Repeat("d", 63), "0123456789"); !owner.IsUsableName(name) {
		t.Errorf("%q is no usable name", name)
	}
}

func TestStoredRecord(t *testing.T) {
	const stored = `libvirt.m.crossplane.io/record {"version":1,"owner":{"id":"default","kind":"Snapshot","namespace":"team","name":"snap"},` +
		`"state":{"id":"abc","phase":"Complete","domain":"db","domainUUID":"u","run":3,"frozen":true,"takenAt":"2027-01-02T03:04:05Z","consistency":"Crash",` +
		`"disks":[{"name":"root","pool":"p","volume":"v","path":"/p/v","capacity":8,"length":4,"url":"s3://b/snap/root.qcow2","checksum":"sha256:00"}],"export":"s3://b"}}`
	want := owner.NewRecord(owner.Owner{ID: "default", Kind: "Snapshot", Namespace: "team", Name: "snap"}, State{
		ID: "abc", Phase: Complete, Domain: "db", DomainUUID: "u", Run: 3, Frozen: true, TakenAt: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), Consistency: "Crash", Export: "s3://b",
		Disks: []Disk{{Name: "root", Pool: "p", Volume: "v", Path: "/p/v", Capacity: 8, Length: 4, URL: "s3://b/snap/root.qcow2", Checksum: "sha256:00"}},
	})
	got, err := owner.Decode[State](stored)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v %s", err, diff)
	}
	if uuid := (Snapshot{View: storage.View{Owner: want.Owner}}).key().UUID; uuid != "1420540c-ecd7-5bab-88b2-b1b17047a62a" {
		t.Errorf("the record is in the secret %s", uuid)
	}
}
