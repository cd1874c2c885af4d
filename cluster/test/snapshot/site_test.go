//go:build e2e

// Package snapshot tests snapshots, their exports and schedules, and restores.
package snapshot

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// site is a test's namespace with a pool of its own.
type site struct {
	*harness.Env
	t    *testing.T
	pool *v1alpha1.Pool
}

func newSite(t *testing.T, e *harness.Env) *site {
	t.Helper()
	s := &site{Env: e, t: t, pool: e.Pool("pool")}
	e.Create(s.pool)
	e.WaitReady(s.pool)
	e.DeleteSnapshotsAtEnd()
	return s
}

// disk makes a Volume, and fills its first MiB with a byte.
func (s *site) disk(short, format, capacity string, fill byte) *v1alpha1.Volume {
	s.t.Helper()
	v := s.Volume(short, v1alpha1.VolumeParameters{Pool: s.pool.Name, Format: format, Capacity: harness.Quantity(capacity)})
	s.Create(v)
	s.WaitReady(v)
	s.fill(v, fill, "1M")
	return v
}

func (s *site) fill(v *v1alpha1.Volume, with byte, length string) {
	s.t.Helper()
	s.Run("qemu-io", "-f", v.Status.AtProvider.Format, "-c", fmt.Sprintf("write -P %d 0 %s", with, length), v.Status.AtProvider.Path)
}

// machine makes a Domain whose disks have the short names of their Volumes. If it runs, its firmware finds nothing to boot.
func (s *site) machine(short string, running bool, disks ...*v1alpha1.Volume) *v1alpha1.Domain {
	s.t.Helper()
	d := s.define(short, disks...)
	d.Spec.ForProvider.PowerState = power(running)
	s.Create(d)
	s.WaitReady(d)
	return d
}

func power(running bool) v1alpha1.PowerState {
	if running {
		return v1alpha1.PowerRunning
	}
	return v1alpha1.PowerStopped
}

func (s *site) define(short string, disks ...*v1alpha1.Volume) *v1alpha1.Domain {
	d := s.Domain(short)
	for _, v := range disks {
		d.Spec.ForProvider.Disks = append(d.Spec.ForProvider.Disks, v1alpha1.Disk{Name: strings.TrimPrefix(v.Name, s.Name("")), VolumeRef: harness.Ref(v)})
	}
	return d
}

// countingScript counts on two disks without end, first on one and then on the other, and mounts a third.
const countingScript = `mount /dev/vdd /mnt || { mke2fs /dev/vdd; mount /dev/vdd /mnt; }
n=$(head -c 9 /dev/vdc | tr -d '\0')
count() { n=$((n+1)); for disk in vdb vdc; do printf %9d $n | dd of=/dev/$disk conv=fsync 2>/dev/null; done; }
count
lab-agent
while usleep 30000; do count; done`

// counter boots a guest that runs countingScript on the disks a, b and files.
func (s *site) counter() *v1alpha1.Domain {
	s.t.Helper()
	root := s.Overlay("root")
	root.Spec.ForProvider.Pool = s.pool.Name
	s.Create(root)
	d := s.define("db", root, s.disk("a", "qcow2", "8Mi", 0), s.disk("b", "raw", "8Mi", 0), s.disk("files", "qcow2", "16Mi", 0))
	d.Spec.ForProvider.CloudInit = harness.Script(countingScript)
	defer s.GuestSlots(1)()
	s.Create(d)
	s.WaitReady(d)
	s.InGuest(d.Name, "true")
	return d
}

func (s *site) take(snapshot *v1alpha1.Snapshot) *v1alpha1.Snapshot {
	s.t.Helper()
	s.Create(snapshot)
	s.WaitReady(snapshot)
	return snapshot
}

func (s *site) restore(short string, from *v1alpha1.Snapshot, disk v1alpha1.SnapshotDiskName) *v1alpha1.Volume {
	s.t.Helper()
	v := s.Restored(short, s.pool.Name, from, disk)
	s.Create(v)
	s.WaitReady(v)
	return v
}

// wantFilled requires a volume to start with that byte, for that length.
func wantFilled(t *testing.T, h *harness.Host, v *v1alpha1.Volume, with byte, length string) {
	t.Helper()
	if out, err := h.TryRun("qemu-io", "-r", "-U", "-f", v.Status.AtProvider.Format, "-c", fmt.Sprintf("read -P %d 0 %s", with, length), v.Status.AtProvider.Path); err != nil {
		t.Errorf("%s does not start with %s of byte %d: %v %s", v.Name, length, with, err, out)
	}
}

// text gives what a guest would read from a volume, without its zeros.
func (s *site) text(v *v1alpha1.Volume) string {
	s.t.Helper()
	raw := s.Dir() + "/raw"
	return s.Run("sh", "-c", `qemu-img convert -U -f qcow2 -O raw "$0" "$1" && tr -d '\0' <"$1" && rm "$1"`, v.Status.AtProvider.Path, raw)
}

// wantOneInstant restores the counter's two disks, and requires their counts to be of one instant.
func (s *site) wantOneInstant(from *v1alpha1.Snapshot) {
	s.t.Helper()
	var counts []int
	for _, disk := range []v1alpha1.SnapshotDiskName{"a", "b"} {
		v := s.restore(strings.TrimPrefix(from.Name, s.Name(""))+"-"+string(disk), from, disk)
		count, err := strconv.Atoi(s.text(v))
		harness.Must(s.t, err)
		counts = append(counts, count)
		s.Delete(v)
	}
	if ahead := counts[0] - counts[1]; ahead != 0 && ahead != 1 {
		s.t.Errorf("%s has the counts %v, which the guest never had at once", from.Name, counts)
	}
}

func (s *site) isFrozen(d *v1alpha1.Domain) (frozen bool) {
	s.t.Helper()
	s.Eventually(func() error {
		answer, err := s.TryVirsh("qemu-agent-command", d.Name, `{"execute": "guest-fsfreeze-status"}`)
		frozen = strings.Contains(answer, "frozen")
		return err
	})
	return frozen
}

// copiesIn lists the files in a pool's folder that were made for a Snapshot.
func (s *site) copiesIn(pool *v1alpha1.Pool, of *v1alpha1.Snapshot) []string {
	s.t.Helper()
	return slices.DeleteFunc(strings.Fields(s.Run("ls", "-A", pool.Spec.ForProvider.Path)), func(name string) bool { return !strings.HasPrefix(name, of.Name+".") })
}

// wantNoTrace requires that the host has no file and no record of a Snapshot.
func (s *site) wantNoTrace(of *v1alpha1.Snapshot) {
	s.t.Helper()
	if files := s.copiesIn(s.pool, of); len(files) > 0 {
		s.t.Errorf("%s has left %v", of.Name, files)
	}
	if records := s.recordsOf(of); len(records) > 0 {
		s.t.Errorf("%s has left the records %v", of.Name, records)
	}
}

func (s *site) recordsOf(snapshot *v1alpha1.Snapshot) []string {
	s.t.Helper()
	// One virsh reads them all. Another test may remove one meanwhile.
	all := s.Run("sh", "-c", `virsh -q secret-list | awk '{print "secret-dumpxml " $1}' | virsh -q 2>/dev/null; true`)
	var uuids []string
	for _, secret := range strings.Split(all, "<uuid>")[1:] {
		if strings.Contains(strings.ReplaceAll(secret, "&quot;", `"`), fmt.Sprintf(`"kind":"Snapshot","namespace":%q,"name":%q`, snapshot.Namespace, snapshot.Name)) {
			uuid, _, _ := strings.Cut(secret, "<")
			uuids = append(uuids, uuid)
		}
	}
	return uuids
}

func (s *site) pathOf(disk v1alpha1.SnapshotDisk) string {
	s.t.Helper()
	return s.Virsh("vol-path", "--pool", disk.Pool, disk.Volume)
}

func diskNames(snapshot *v1alpha1.Snapshot) string {
	var names []string
	for _, disk := range snapshot.Status.AtProvider.Disks {
		names = append(names, disk.Name+"="+disk.Capacity)
	}
	return strings.Join(names, " ")
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s is %v, want %v", what, got, wanted)
	}
}
