//go:build e2e

package realhosts

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// volumeGroup is a logical Pool on a volume group of the test's own, whose extents all hold old data.
type volumeGroup struct {
	store
	name, device string
}

func newVolumeGroup(t *testing.T) volumeGroup {
	t.Helper()
	e := byStockSocket(t)
	g := volumeGroup{name: e.Namespace}
	g.device = e.Run("sh", "-ec", `tr '\0' '\377' </dev/zero | head -c 64M >"$0"; device=$(losetup --find --show "$0"); vgcreate "$1" "$device" >&2; echo "$device"`,
		e.Dir()+"/pv", g.name)
	g.store = newStore(t, e, "lvm", v1alpha1.PoolParameters{Type: v1alpha1.PoolLogical, Source: &v1alpha1.PoolSource{Name: g.name}})
	return g
}

func (g volumeGroup) holdsTheImage() bool {
	_, err := g.TryRun("sh", "-ec", `blockdev --flushbufs "$0"; tr -cs Z '\n' <"$0" | grep -q ZZZZZZZZZZZZZZZZ`, g.device)
	return err == nil
}

func TestLVMVolumesShowNoOldBytesAndLeaveNone(t *testing.T) {
	g := newVolumeGroup(t)
	files := g.folder("files")
	original := files.add("original", g.image())
	spec := cloneOf(original)
	spec.Format = "qcow2"
	qcow2 := files.add("qcow2", spec)

	empty, imported, converted := g.add("blank", blank("6Mi")), g.add("imported", g.image()), g.add("converted", cloneOf(qcow2))
	clone := g.add("clone", cloneOf(imported))
	g.WaitReady(empty, imported, converted, clone)
	g.wantContent(empty, 0)
	for _, v := range []*v1alpha1.Volume{imported, converted, clone} {
		g.wantContent(v, imageSize)
	}
	overlay := g.add("overlay", overlayOf(original))
	g.WaitReason(overlay, v1alpha1.ReasonInvalid, "cloneFrom")

	domain := g.attach("user", clone, empty)
	g.resize(empty, "16Mi")
	g.WaitReason(empty, v1alpha1.ReasonInvalid, "on the host")
	g.Run("lvextend", "--size", "16M", g.name+"/"+empty.Name)
	g.Virsh("pool-refresh", g.pool.Name)
	g.WaitReady(empty)

	if !g.holdsTheImage() {
		t.Fatal("the image is not found on the device that holds it")
	}
	g.Remove(domain, empty, imported, converted, clone, overlay)
	g.wantNone(empty, imported, converted, clone, overlay)
	if g.holdsTheImage() {
		t.Error("a deleted volume's data is still on the device")
	}
	g.Remove(g.pool)
	if _, err := g.TryVirsh("pool-uuid", g.pool.Name); err == nil {
		t.Error("the pool of an empty volume group is still defined")
	}
}

func TestLVMVolumeThatIsInactiveOrRemovedIsNotReady(t *testing.T) {
	g := newVolumeGroup(t)
	removed, inactive := g.add("removed", blank("4Mi")), g.add("inactive", g.image())
	g.WaitReady(removed, inactive)

	g.Run("lvremove", "--yes", g.name+"/"+removed.Name)
	g.Reconcile(1, removed)
	g.WaitReason(removed, v1alpha1.ReasonLost)
	g.Remove(removed)

	g.Run("lvchange", "--activate", "n", g.name+"/"+inactive.Name)
	g.Virsh("pool-refresh", g.pool.Name)
	g.Delete(inactive)
	g.WaitReason(inactive, v1alpha1.ReasonWaitingForDependency, "lvchange")
	g.Run("lvchange", "--activate", "y", g.name+"/"+inactive.Name)
	g.WaitGone(inactive)
	if left := g.Run("lvs", "--noheadings", g.name); left != "" || g.holdsTheImage() {
		t.Errorf("a volume or its data is left: %q", left)
	}
}

func TestLVMPoolIsDeletedWithoutDeactivatingOthersVolumes(t *testing.T) {
	g := newVolumeGroup(t)
	g.Run("sh", "-ec", `for name in idle root; do lvcreate --yes --size 8M --name $name "$0"; done; mkfs.ext4 -q "/dev/$0/root"; mount "/dev/$0/root" "$1"`, g.name, g.Dir())
	spec := g.pool.Spec.ForProvider

	g.Remove(g.pool)
	g.Run("test", "-b", "/dev/"+g.name+"/idle")
	g.WaitEvent(g.pool, "LeftRunning", "virsh pool-undefine")

	again := newStore(t, g.Env, "lvm", spec)
	again.ready("disk", blank("4Mi"))
}
