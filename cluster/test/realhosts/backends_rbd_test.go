//go:build e2e

package realhosts

import (
	"strconv"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// rbdImport puts the test image into Ceph as the Pool's page says, and adopts it.
func (s store) rbdImport(short string) *v1alpha1.Volume {
	s.t.Helper()
	v := s.Volume(short, volumeSpec{PoolRef: harness.Ref(s.pool)})
	v.Annotations = map[string]string{v1alpha1.AnnotationAdopt: "true"}
	s.Run("sh", "-ec", `tr '\0' Z </dev/zero | head -c "$0" | rbd import --no-progress - "$1"`, strconv.Itoa(imageSize), rbdName(v))
	s.Create(v)
	s.WaitReady(v)
	return v
}

func rbdName(v *v1alpha1.Volume) string { return host.CephPool + "/" + v.Name }

func (s store) allowSnapshotsToGo(v *v1alpha1.Volume) {
	s.t.Helper()
	s.Update(v, func() { v.Annotations[v1alpha1.AnnotationDeleteSnapshots] = "true" })
}

// libvirt takes only one pool on a Ceph pool, so the cases share it.
func TestRBD(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.CephHost(t))
	s := newStore(t, e, "ceph", v1alpha1.PoolParameters{Type: v1alpha1.PoolRBD, Source: &v1alpha1.PoolSource{
		Hosts: []v1alpha1.PoolHost{{Name: host.CephMonitor}}, Name: host.CephPool, Auth: login(e, host.CephUser, e.CephKey()),
	}})

	s.run("create, clone, grow, attach and delete", func(s store) {
		base := s.rbdImport("base")
		larger := cloneOf(base)
		larger.Capacity = harness.Quantity("6Mi")
		empty, clone := s.ready("blank", blank("4Mi")), s.ready("clone", larger)
		s.grow(clone, "8Mi")
		domain := s.attach("user", clone, empty)
		s.grow(empty, "8Mi")
		s.wantContent(empty, 0)
		s.wantContent(clone, imageSize)

		s.Delete(base)
		s.WaitReason(base, v1alpha1.ReasonInUse, v1alpha1.AnnotationDeleteSnapshots)
		s.allowSnapshotsToGo(base)
		s.WaitReason(base, v1alpha1.ReasonInUse, "rbd children")
		s.wantContent(clone, imageSize)
		s.Remove(domain, empty, clone, base)
		s.wantNone(empty, clone, base)
	})

	s.run("what libvirt cannot do is refused with the way to do it", func(s store) {
		file := s.folder("files").ready("file", s.image())
		imported, copied := s.add("imported", s.image()), s.add("copied", cloneOf(file))
		s.WaitReason(imported, v1alpha1.ReasonInvalid, "rbd import")
		s.WaitReason(copied, v1alpha1.ReasonInvalid, "rbd import")
		s.wantNone(imported, copied)
	})

	s.run("a user's snapshot is never deleted", func(s store) {
		v := s.ready("snapshotted", blank("4Mi"))
		s.Run("rbd", "snap", "create", rbdName(v)+"@mine")
		s.Delete(v)
		s.WaitReason(v, v1alpha1.ReasonInUse, "rbd snap")
		s.Run("rbd", "snap", "rm", rbdName(v)+"@mine")
		s.WaitGone(v)
		s.wantNone(v)
	})

	s.run("a changed original is cloned through a copy", func(s store) {
		original := s.rbdImport("changing")
		s.allowSnapshotsToGo(original)
		first := s.ready("first", cloneOf(original))
		s.Run("qemu-io", "-f", "raw", "-c", "write -P 0 4M 1M", "rbd:"+rbdName(original))
		second := s.add("second", cloneOf(original))
		s.WaitReason(second, v1alpha1.ReasonImporting, "rbd cp")
		s.wantNone(second)
		s.Remove(second)
		s.Run("rbd", "cp", "--no-progress", rbdName(original), rbdName(original)+"-copy")
		s.refresh()
		second = s.ready("second", volumeSpec{CloneFrom: &v1alpha1.VolumeOrigin{Volume: &v1alpha1.VolumeName{Pool: s.pool.Name, Name: original.Name + "-copy"}}})
		s.wantContent(first, imageSize)
		s.wantContent(second, 4<<20)
	})

	s.run("an image that was removed by hand is lost", func(s store) {
		v := s.ready("removed", blank("4Mi"))
		s.Run("rbd", "rm", "--no-progress", rbdName(v))
		s.Reconcile(1, v)
		s.WaitReason(v, v1alpha1.ReasonLost)
		s.Remove(v)
	})

	s.run("claim", func(s store) {
		file := s.Dir() + "/grub.raw"
		s.Run("qemu-img", "convert", "-O", "raw", grubFile, file)
		s.Run("rbd", "import", "--no-progress", file, host.CephPool+"/"+s.Name("grub"))
		s.refresh()
		s.wantClaimAnswers(s.pool.Name, s.Name("grub"), s.folder("seeds").pool.Name)
	})
}
