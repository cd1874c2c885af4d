package storage

import (
	"bytes"
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/render/storagexml"
)

func TestRoomLeavesAReserveAndWhatOthersWerePromised(t *testing.T) {
	for name, c := range map[string]struct{ capacity, available, promised, want uint64 }{
		"empty":              {5000, 5000, 0, 4900},
		"within the reserve": {5000, 90, 0, 0},
		"promised":           {5000, 2000, 1000, 900},
		"promised too much":  {5000, 2000, 3000, 0},
		"a large pool":       {1 << 40, 3 << 30, 0, 2 << 30},
		"no capacity":        {0, 0, 0, math.MaxUint64},
	} {
		if got := roomFor(c.capacity, c.available, c.promised); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestPoolsOfTwoHostsOverlap(t *testing.T) {
	dir := func(name, folder string) storagexml.PoolInfo {
		return storagexml.PoolInfo{Name: name, Type: "dir", Folder: folder}
	}
	served := func(kind, source string) storagexml.PoolInfo {
		return storagexml.PoolInfo{Name: "vms", Type: kind, Folder: "/mnt", Source: source}
	}
	for name, c := range map[string]struct {
		own, other storagexml.PoolInfo
		declared   bool
		want       overlap
	}{
		"one export":                {served("netfs", "/a"), served("netfs", "/a"), false, certain},
		"two exports":               {served("netfs", "/a"), served("netfs", "/b"), true, separate},
		"two Ceph pools":            {served("rbd", "a"), served("rbd", "b"), true, separate},
		"Ceph and a folder":         {served("rbd", "a"), dir("vms", "/mnt"), true, separate},
		"an export mounted by hand": {dir("a", "/srv"), served("netfs", "/a"), false, possible},
		"one folder, declared":      {dir("a", "/srv"), dir("b", "/srv"), true, certain},
		"one name, declared":        {dir("a", "/srv"), dir("a", "/mnt"), true, certain},
		"one folder, made by hand":  {dir("a", "/srv"), dir("b", "/srv"), false, possible},
		"another shared folder":     {dir("a", "/srv"), dir("b", "/mnt"), true, possible},
		"a local folder":            {dir("a", "/srv"), dir("a", "/mnt"), false, separate},
	} {
		if got := overlapOf(c.own, c.other, c.declared); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAFileIsToldByItsTimes(t *testing.T) {
	file := func(written, read int64, length uint64) storagexml.Facts {
		return storagexml.Facts{Modified: time.Unix(written, 0), Changed: time.Unix(written, 0), Accessed: time.Unix(read, 0), Length: length}
	}
	idle := file(10, 11, 100)
	for name, c := range map[string]struct {
		before, other, after storagexml.Facts
		oneHost, want        bool
	}{
		"idle":                    {idle, idle, idle, true, true},
		"being written":           {idle, file(20, 11, 150), file(30, 11, 200), true, true},
		"a later copy":            {idle, file(20, 21, 100), idle, true, false},
		"made at the same moment": {idle, file(10, 12, 100), idle, true, false},
		"read on another host":    {idle, file(10, 12, 100), idle, false, true},
		"another length":          {idle, file(10, 11, 101), idle, false, false},
		"no times":                {storagexml.Facts{}, storagexml.Facts{}, storagexml.Facts{}, true, false},
	} {
		if got := sameFile(c.before, c.other, c.after, c.oneHost); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWatermarkCoversBytesThatCanBePutBack(t *testing.T) {
	for _, length := range []int{0, 1, watermarkEnd - 1, watermarkEnd, 3 * watermarkEnd} {
		original := bytes.Repeat([]byte("abc"), length)[:length]
		marked, covered, err := watermarked(bytes.NewReader(original))
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := io.ReadAll(marked)
		if has := bytes.Contains(stored, []byte(watermark)); has != (length >= watermarkEnd) || has != (covered != nil) {
			t.Errorf("%d bytes: has the watermark: %t, and covers %q", length, has, covered)
		}
		if covered != nil {
			copy(stored[watermarkOffset:], covered)
		}
		if !bytes.Equal(stored, original) {
			t.Errorf("%d bytes do not come back", length)
		}
	}
}

func TestLocksAreTakenInOneOrderAndOnce(t *testing.T) {
	got := inLockOrder([]volumeLock{{name: "b", alone: true}, {name: "a", everywhere: true}, {name: "b"}, {name: "a"}})
	if want := []volumeLock{{name: "a"}, {name: "a", everywhere: true}, {name: "b", alone: true}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestUsersAreNamedOnceAndByWhatTheyDo(t *testing.T) {
	users := Users{Found: []User{
		{Overlay: "images/web"},
		{Domain: "db", Source: inventory.Source{Writable: true}},
		{Domain: "db", Source: inventory.Source{Writable: true, Live: true}},
		{Domain: "web", Host: "kvm2", Source: inventory.Source{Backing: true}},
		{Domain: "stopped", Source: inventory.Source{Writable: true}},
	}}
	for want, counts := range map[string]func(User) bool{
		"overlay images/web, domain db, domain web on kvm2, domain stopped": User.Any,
		"overlay images/web, domain web on kvm2":                            User.BuildsOn,
		"domain db, domain stopped":                                         User.MayWrite,
		"domain db":                                                         User.Writes,
	} {
		if got := users.Named(counts); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
