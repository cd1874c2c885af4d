//go:build e2e

package storage_test

import (
	"os"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func TestVolumeIsInUseUntilItsUserIsGone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	url := serve(t, sending(s.qcow2Image(2)))
	undefine := func(s site, name string) (string, func()) { return name, func() { s.Virsh("undefine", name) } }

	for name, use := range map[string]func(site, *v1alpha1.Volume) (user string, remove func()){
		"overlay": func(s site, v *v1alpha1.Volume) (string, func()) {
			overlay := s.ready("managed", overlayOf(v))
			return overlay.Name, func() { s.Remove(overlay) }
		},
		"overlay-by-virsh": func(s site, v *v1alpha1.Volume) (string, func()) {
			name := s.Name("by-virsh")
			s.Virsh("vol-create-as", s.SharedPool(), name, "2M", "--format", "qcow2", "--backing-vol", s.path(v), "--backing-vol-format", "qcow2")
			return name, func() { s.Virsh("vol-delete", "--pool", s.SharedPool(), name) }
		},
		"overlay-by-qemu-img": func(s site, v *v1alpha1.Volume) (string, func()) {
			file := s.path(v) + "-unlisted"
			s.Run("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", s.path(v), file)
			return v.Name + "-unlisted", func() { s.Run("rm", file) }
		},
		"domain-by-path": func(s site, v *v1alpha1.Volume) (string, func()) {
			return undefine(s, s.defineByHand("by-path", fileDisk(s.path(v), "qcow2")))
		},
		"attached-with-no-event": func(s site, v *v1alpha1.Volume) (string, func()) {
			name := s.defineByHand("attached")
			s.Remove(s.ready("has-the-domain-read", blank("1Mi", "")))
			s.Virsh("attach-disk", "--config", name, s.path(v), "vda")
			return name, func() { s.Virsh("detach-disk", "--config", name, "vda") }
		},
		"domain-by-volume": func(s site, v *v1alpha1.Volume) (string, func()) {
			source := &libvirtxml.DomainDiskSource{Volume: &libvirtxml.DomainDiskSourceVolume{Pool: s.pool.Name, Volume: v.Name}}
			return undefine(s, s.defineByHand("by-volume", libvirtxml.DomainDisk{Source: source}))
		},
		"guest-on-overlay-in-no-pool": func(s site, v *v1alpha1.Volume) (string, func()) {
			file := harness.Dir(s.t) + "/overlay"
			s.Run("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", s.path(v), file)
			name := s.defineByHand("by-chain", fileDisk(file, "qcow2"))
			s.Virsh("start", "--paused", name)
			return name, func() { s.Virsh("destroy", name); s.Virsh("undefine", name) }
		},
	} {
		s.run(name, func(s site) {
			v := s.ready(name, from(url))
			user, remove := use(s, v)
			s.Delete(v)
			s.WaitReason(v, v1alpha1.ReasonInUse, user)
			_, err := os.Stat(s.path(v))
			harness.Must(s.t, err)

			remove()
			s.WaitGone(v)
			s.wantNoTrace(v)
		})
	}
}

func TestBaseIsInUseByAnOverlayInAnInactivePool(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	base := s.ready("base", blank("1Mi", ""))
	other := s.poolByHand("other")
	p := overlayOf(base)
	p.Pool = other
	overlay := s.Volume("overlay", p)
	s.Create(overlay)
	s.WaitReady(overlay)
	s.Virsh("pool-destroy", other)

	s.Delete(base, overlay)
	s.WaitReason(base, v1alpha1.ReasonInUse, overlay.Name)
	s.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, "its pool is missing or inactive")

	s.Virsh("pool-start", other)
	s.WaitGone(base, overlay)
}

func TestVanishedVolumeIsLostAndNotReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v := s.ready("disk", blank("8Mi", ""))
	s.mark(s.path(v), "qcow2")
	backup, err := os.ReadFile(s.path(v))
	harness.Must(t, err)
	domain := s.Guest("user", v)
	domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	s.Create(domain)
	s.WaitReady(domain)

	s.Virsh("vol-delete", "--pool", s.pool.Name, v.Name)
	s.Update(domain, func() { domain.Spec.ForProvider.PowerState = v1alpha1.PowerRunning })
	s.Reconcile(2, v)
	s.WaitReason(v, v1alpha1.ReasonLost, v.Name, "pool-refresh")
	s.WaitReason(domain, v1alpha1.ReasonWaitingForDependency, "Lost")
	if _, err := os.Stat(s.path(v)); err == nil || s.Virsh("domstate", domain.Name) != "shut off" {
		t.Fatal("the volume was made anew, or its domain was started")
	}

	harness.Must(t, os.WriteFile(s.path(v), backup, 0o600))
	s.Virsh("pool-refresh", s.pool.Name)
	s.WaitReady(v, domain)
	s.wantMark(s.path(v), "qcow2")

	s.Remove(domain)
	harness.Must(t, os.Remove(s.path(v)))
	s.Reconcile(1, v)
	s.WaitReason(v, v1alpha1.ReasonLost)
	s.Remove(v)
	s.wantNoTrace(v)
	s.ready("disk", blank("8Mi", ""))
}

func TestLostBaseKeepsItsNameWhileItHasOverlays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	content := rawImage(4)
	base := s.ready("base", from(serve(t, sending(content))))
	overlay := s.ready("overlay", overlayOf(base))
	s.mark(s.path(overlay), "qcow2")
	s.Virsh("vol-delete", "--pool", s.pool.Name, base.Name)
	s.Reconcile(1, base)
	s.WaitReason(base, v1alpha1.ReasonLost)
	s.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, base.Name, "is lost")
	s.Delete(base)
	s.WaitReason(base, v1alpha1.ReasonInUse, overlay.Name, "put its file back")

	// Even with its record gone, no other image takes its place.
	s.Virsh("secret-undefine", owner.VolumeRecordUUID(s.pool.Name, base.Name))
	s.WaitGone(base)
	base = s.add("base", from(serve(t, sending(rawImage(6)))))
	s.WaitReason(base, v1alpha1.ReasonLost, overlay.Name)
	s.Remove(base)

	harness.Must(t, os.WriteFile(s.path(base), content, 0o600))
	s.WaitReady(overlay)
	s.wantMark(s.path(overlay), "qcow2")
}

func TestDeletingPoolKeepsServingItsVolumesAndLeavesTheData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v := s.ready("disk", blank("8Mi", ""))
	kept := s.volume("kept", blank("1Mi", "raw"))
	kept.Spec.ManagementPolicies = keep
	s.Create(kept)
	s.WaitReady(kept)
	user := s.defineByHand("user", fileDisk(s.path(kept), "raw"))

	s.Delete(s.pool)
	s.WaitReason(s.pool, v1alpha1.ReasonInUse, v.Name, kept.Name)
	s.resize(v, "16Mi")
	s.WaitReady(v)
	late := s.add("late", blank("1Mi", ""))
	s.WaitReason(late, v1alpha1.ReasonWaitingForDependency, "takes no new users")

	s.Remove(v, kept)
	s.WaitReason(s.pool, v1alpha1.ReasonInUse, "disks of domain "+user)
	s.Virsh("undefine", user)
	s.WaitGone(s.pool)

	s.wantBytes(s.path(kept), make([]byte, mib))
	if strings.Contains(s.Virsh("pool-list", "--all", "--name"), s.pool.Name) {
		t.Error("the pool is still defined")
	}
}

// family is a base, an overlay and a clone in the site's pool.
func (s site) family() []*v1alpha1.Volume {
	s.t.Helper()
	base := s.add("base", from(serve(s.t, sending(rawImage(2)))))
	volumes := []*v1alpha1.Volume{base, s.add("overlay", overlayOf(base)), s.add("clone", cloneOf(base))}
	for _, v := range volumes {
		s.WaitReady(v)
	}
	return volumes
}

func (s site) wantEmptyHost() {
	s.t.Helper()
	files, err := os.ReadDir(s.pool.Spec.ForProvider.Path)
	if left := s.Virsh("pool-list", "--all") + s.Virsh("secret-list"); left != "" || len(files) > 0 || err != nil {
		s.t.Errorf("left on the host: %q and the files %v; error %v", left, files, err)
	}
}

func TestDeletingEverythingCompletesWhenThePoolIsDown(t *testing.T) {
	t.Parallel()
	for name, takeDown := range map[string]func(site){
		"after a reboot": func(s site) { s.Reboot(false) },
		"undefined by hand": func(s site) {
			s.Virsh("pool-destroy", s.pool.Name)
			s.Virsh("pool-undefine", s.pool.Name)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSiteAlone(t)
			volumes := s.family()
			// Paused, the Pool cannot bring the pool back before it is deleted.
			s.pause(s.pool, true)
			takeDown(s)
			s.Delete(s.pool)
			for _, v := range volumes {
				s.Delete(v)
			}
			s.pause(s.pool, false)

			s.WaitGone(s.Resources()...)
			s.wantEmptyHost()
		})
	}
}
