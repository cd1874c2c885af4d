//go:build e2e

package storage_test

import (
	"os"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// mounted is a host of its own with storage at a mount point. A reboot does not mount it again.
type mounted struct {
	site
	point string
	mount func()
}

// newMounted mounts a file system of its own, or else a folder of the one that holds the mount point.
func newMounted(t *testing.T, ownFileSystem bool) mounted {
	t.Helper()
	source := []string{"--bind", harness.Dir(t)}
	if ownFileSystem {
		source = []string{harness.LoopDevice(t, 32*mib)}
	}
	m := mounted{site: site{Env: harness.NewOn(t, harness.NewHost(t, harness.HostOptions{})), t: t}, point: harness.Dir(t)}
	if ownFileSystem {
		m.Run("mkfs.ext4", "-q", "-m0", source[0])
	}
	m.mount = func() { m.Run(append(append([]string{"mount"}, source...), m.point)...) }
	m.mount()
	return m
}

func (m *mounted) poolAt(folder string) {
	m.t.Helper()
	m.site = m.poolOn("pool", v1alpha1.PoolParameters{Path: m.point + folder})
	m.WaitReady(m.pool)
}

// wantNothingUnderMountPoint looks from the lab, where nothing is mounted there.
func (m mounted) wantNothingUnderMountPoint() {
	m.t.Helper()
	if files, err := os.ReadDir(m.point); err != nil || len(files) > 0 {
		m.t.Fatalf("under the mount point are %v; error %v", files, err)
	}
}

func (m mounted) acceptStorage(token string) {
	m.t.Helper()
	m.Update(m.pool, func() { meta.AddAnnotations(m.pool, map[string]string{v1alpha1.AnnotationStorageReplaced: token}) })
}

func TestPoolWithoutItsMountWaitsAndRecovers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ownFileSystem bool
		folder        string
	}{
		"a missing folder":          {true, "/pool"},
		"an empty mount point":      {true, ""},
		"a bind mount of like size": {false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMounted(t, c.ownFileSystem)
			m.poolAt(c.folder)
			kept, deleted := m.ready("kept", blank("1Mi", "raw")), m.ready("deleted", blank("1Mi", "raw"))
			m.mark(m.path(kept), "raw")

			m.Reboot(true)
			m.Delete(deleted)
			late, seeded := m.add("late", blank("1Mi", "")), m.Domain("seeded")
			seeded.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
			seeded.Spec.ForProvider.CloudInit = &v1alpha1.CloudInit{GeneratedVolume: v1alpha1.GeneratedVolume{Pool: m.pool.Name}}
			m.Create(seeded)
			m.WaitReason(m.pool, v1alpha1.ReasonStorageMissing, m.point, v1alpha1.AnnotationStorageReplaced)
			for _, waiting := range []harness.Conditioned{kept, deleted, late, seeded} {
				m.WaitReason(waiting, v1alpha1.ReasonWaitingForDependency, "pool")
			}
			m.wantNothingUnderMountPoint()

			m.mount()
			m.WaitReady(m.pool, kept, late, seeded)
			m.WaitGone(deleted)
			m.Run("test", "!", "-e", m.path(deleted))
			m.wantMark(m.path(kept), "raw")
			m.wantNothingUnderMountPoint()
			m.wantSettled(m.pool)
		})
	}
}

func TestEmptyPoolWithoutItsMountTakesNoVolume(t *testing.T) {
	t.Parallel()
	m := newMounted(t, true)
	m.poolAt("")
	m.Reboot(true)
	v := m.add("disk", blank("1Mi", ""))
	m.WaitReason(v, v1alpha1.ReasonWaitingForDependency, m.point)
	m.wantNothingUnderMountPoint()
	m.mount()
	m.WaitReady(m.pool, v)
}

func TestPoolWhoseStorageIsGoneForGoodIsAcceptedOnce(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"a missing folder": "/pool", "an empty mount point": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMounted(t, true)
			m.poolAt(folder)
			first, second := m.ready("first", blank("1Mi", "")), m.ready("second", blank("1Mi", ""))
			m.Run("umount", m.point)
			m.Reconcile(1, first)
			m.WaitReason(m.pool, v1alpha1.ReasonStorageMissing, v1alpha1.AnnotationStorageReplaced)

			m.acceptStorage("1")
			m.WaitReady(m.pool)
			m.Reconcile(1, first, second)
			m.WaitReason(first, v1alpha1.ReasonLost)
			m.WaitReason(second, v1alpha1.ReasonLost)
			m.Remove(first, second)
			first = m.ready("first", blank("1Mi", ""))
			m.wantSettled(m.pool)

			// The annotation is spent. A new value also frees a Pool that is being deleted.
			m.Run("rm", "-r", m.pool.Spec.ForProvider.Path)
			m.Delete(first, m.pool)
			m.WaitReason(m.pool, v1alpha1.ReasonStorageMissing)
			m.WaitReason(first, v1alpha1.ReasonWaitingForDependency)
			m.acceptStorage("2")
			m.WaitGone(first, m.pool)
			m.wantEmptyHost()
		})
	}
}

func TestHandMadePoolWithoutItsMountLosesNoVolume(t *testing.T) {
	t.Parallel()
	m := newMounted(t, true)
	m.Virsh("pool-define-as", "hand", "dir", "--target", m.point)
	m.Virsh("pool-start", "hand")
	m.Virsh("pool-autostart", "hand")
	v := m.Volume("disk", sized(parameters{Pool: "hand"}, "1Mi"))
	m.Create(v)
	m.WaitReady(v)

	m.Reboot(true)
	m.WaitReason(v, v1alpha1.ReasonWaitingForDependency, m.point, "put any file")
	m.Run("touch", m.point+"/replaced")
	m.WaitReason(v, v1alpha1.ReasonLost)
}

func TestPoolWhoseFolderIsGoneIsNotReady(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	folder := s.pool.Spec.ForProvider.Path
	s.Run("mv", folder, folder+".away")
	s.Reconcile(1, s.pool)
	s.WaitReason(s.pool, v1alpha1.ReasonStorageMissing, folder)
	s.Run("mv", "--no-target-directory", folder+".away", folder)
	s.WaitReady(s.pool)
}

func TestFullPoolReportsNoFreeSpace(t *testing.T) {
	t.Parallel()
	m := newMounted(t, false)
	m.Run("mount", "-t", "tmpfs", "-o", "size=8M", "tmpfs", m.point)
	m.poolAt("")
	v := m.ready("disk", blank("16Mi", "raw"))
	m.Run("qemu-io", "-f", "raw", "-c", "write 0 8M", m.path(v))
	m.Reconcile(1, m.pool)
	if got := m.pool.Status.AtProvider; got.Available != "0" || got.Allocation != "8Mi" {
		t.Errorf("the full pool has the status %+v", got)
	}
}
