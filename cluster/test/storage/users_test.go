//go:build e2e

package storage_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func (s site) overlayByHand(file, base string) string {
	s.t.Helper()
	s.Run("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", base, file)
	return file
}

// link gives another name for a file or folder.
func (s site) link(target string) string {
	s.t.Helper()
	name := filepath.Join(harness.Dir(s.t), "link")
	s.Run("ln", "-s", target, name)
	return name
}

// follow runs the virsh command that a message advises.
func (s site) follow(message, command string) {
	s.t.Helper()
	advice := regexp.MustCompile(`virsh (` + command + ` [\w.-]+)`).FindStringSubmatch(message)
	if advice == nil {
		s.t.Fatalf("no virsh %s is advised in %q", command, message)
	}
	s.Virsh(strings.Fields(advice[1])...)
}

func TestUsersThatLibvirtDoesNotShowHoldAVolume(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	folder := s.pool.Spec.ForProvider.Path
	domainOn := func(s site, file string) (string, func()) {
		name := s.defineByHand("user", fileDisk(file, "qcow2"))
		return name, func() { s.Virsh("undefine", name) }
	}
	overlayAt := func(s site, file, base string) (string, func()) {
		return filepath.Base(s.overlayByHand(file, base)), func() { s.Run("rm", file) }
	}
	otherPool := func(s site, dir string) string {
		name := s.Name("other")
		s.Virsh("pool-define-as", name, "dir", "--target", dir)
		s.t.Cleanup(func() {
			_, _ = s.TryVirsh("pool-destroy", name)
			s.Virsh("pool-undefine", name)
		})
		return name
	}

	for name, use := range map[string]func(site, *v1alpha1.Volume) (user string, remove func()){
		"unlisted-overlay": func(s site, v *v1alpha1.Volume) (string, func()) {
			return overlayAt(s, s.path(v)+".snap", s.path(v))
		},
		"overlay-by-relative-name": func(s site, v *v1alpha1.Volume) (string, func()) {
			return overlayAt(s, s.path(v)+".snap", "../pool/"+v.Name)
		},
		"overlay-with-latin-1-name": func(s site, v *v1alpha1.Volume) (string, func()) {
			_, remove := overlayAt(s, folder+"/caf\xe9", s.path(v))
			return "caf", remove
		},
		"unlisted-overlay-in-other-pool": func(s site, v *v1alpha1.Volume) (string, func()) {
			dir := harness.Dir(s.t)
			s.Virsh("pool-start", otherPool(s, dir))
			return overlayAt(s, dir+"/elsewhere", s.path(v))
		},
		"overlay-in-stopped-pool": func(s site, v *v1alpha1.Volume) (string, func()) {
			dir := harness.Dir(s.t)
			otherPool(s, dir)
			return overlayAt(s, dir+"/asleep", s.path(v))
		},
		"stopped-domain-on-chain-in-no-pool": func(s site, v *v1alpha1.Volume) (string, func()) {
			middle := s.overlayByHand(harness.Dir(s.t)+"/middle", s.path(v))
			_, remove := domainOn(s, s.overlayByHand(harness.Dir(s.t)+"/top", middle))
			return middle, remove
		},
		"domain-in-linked-pool": func(s site, v *v1alpha1.Volume) (string, func()) {
			link := s.link(folder)
			s.Virsh("pool-start", otherPool(s, link))
			name, _ := domainOn(s, filepath.Join(link, v.Name))
			s.Virsh("start", "--paused", name)
			return name, func() { s.Virsh("destroy", name); s.Virsh("undefine", name) }
		},
		"domain-by-linked-folder": func(s site, v *v1alpha1.Volume) (string, func()) {
			return domainOn(s, filepath.Join(s.link(folder), v.Name))
		},
		"domain-by-linked-file": func(s site, v *v1alpha1.Volume) (string, func()) {
			return domainOn(s, s.link(s.path(v)))
		},
		"overlay-by-linked-folder": func(s site, v *v1alpha1.Volume) (string, func()) {
			return overlayAt(s, s.path(v)+".snap", filepath.Join(s.link(folder), v.Name))
		},
	} {
		s.run(name, func(s site) {
			v := s.ready(name, blank("2Mi", ""))
			user, remove := use(s, v)
			s.Delete(v)
			s.WaitReason(v, v1alpha1.ReasonInUse, user)
			s.Run("test", "-e", s.path(v))

			remove()
			s.WaitGone(v)
			s.wantNoTrace(v)
		})
	}
	if pools := s.Virsh("pool-list", "--all", "--name"); pools != s.pool.Name {
		t.Errorf("the host has the pools %q", pools)
	}
}

func TestNamesakesAndMissingFoldersHoldNothing(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	v := s.ready("disk", blank("2Mi", ""))
	namesake := filepath.Join(harness.Dir(t), v.Name)
	s.Run("cp", "-p", s.path(v), namesake)
	s.defineByHand("user", fileDisk(namesake, "qcow2"), fileDisk("/no/such/folder/"+v.Name, "qcow2"))
	s.Remove(v)
	s.wantNoTrace(v)
}

func TestKeptOverlayHoldsItsBaseAfterItsPoolIsGone(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	base, other := s.ready("base", blank("2Mi", "")), s.Pool("other")
	p := overlayOf(base)
	p.PoolRef = harness.Ref(other)
	overlay := s.Volume("overlay", p)
	overlay.Spec.ManagementPolicies = keep
	s.Create(other, overlay)
	s.WaitReady(overlay)
	file := overlay.Status.AtProvider.Path
	s.mark(file, "qcow2")
	s.Remove(overlay, other)

	// With a new connection, only the overlay's record tells of it.
	s.StopDaemon()
	s.StartDaemon()
	s.Delete(base)
	advice := s.WaitReason(base, v1alpha1.ReasonInUse, overlay.Name)
	s.wantMark(file, "qcow2")

	s.Run("rm", file)
	s.follow(advice, "secret-undefine")
	s.WaitGone(base)
}

func TestUnlistedOverlayKeepsItsBaseFromGuestsAndGrowth(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	base := s.ready("base", blank("2Mi", ""))
	overlay := s.overlayByHand(s.path(base)+".snap", s.path(base))
	writer := s.Guest("writer", base)
	s.Create(writer)
	s.WaitReason(writer, v1alpha1.ReasonInvalid, filepath.Base(overlay))
	s.resize(base, "4Mi")
	s.WaitReason(base, v1alpha1.ReasonInUse, filepath.Base(overlay))

	harness.Must(t, os.Remove(overlay))
	s.WaitReady(base, writer)
}

func TestFileWithALatin1NameStopsNoDomain(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	s.Run("touch", s.pool.Spec.ForProvider.Path+"/caf\xe9.iso")
	s.Virsh("pool-refresh", s.pool.Name)
	domain := s.Guest("user", s.ready("disk", blank("2Mi", "")))
	s.Create(domain)
	s.WaitReady(domain, s.pool)
}

func TestVolumeWhoseDiskWasMovedDoesNotPassForItsData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	root := s.ready("root", blank("2Mi", ""))
	domain := s.Guest("user", root)
	domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	s.Create(domain)
	s.WaitReady(domain)
	snapshot := harness.Dir(t) + "/snapshot"
	s.Virsh("snapshot-create-as", domain.Name, "--disk-only", "--no-metadata", "--diskspec", "vda,file="+snapshot)
	s.Remove(domain)

	clone := s.add("clone", cloneOf(root))
	s.WaitReason(clone, v1alpha1.ReasonWaitingForDependency, snapshot)
	s.Remove(clone)
	s.Delete(root)
	s.WaitReason(root, v1alpha1.ReasonInUse, snapshot)
	s.Run("rm", snapshot)
	s.WaitGone(root)
}

func TestDeletionWaitsForAFolderThatCannotBeRead(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	v := s.ready("disk", blank("2Mi", ""))
	// A file stands for any folder that is there and cannot be opened, such as a stale mount.
	parent := harness.Dir(t)
	s.Run("touch", parent+"/folder")
	user := s.defineByHand("user", fileDisk(parent+"/folder/overlay", "qcow2"))
	s.Delete(v)
	s.WaitReason(v, v1alpha1.ReasonInUse, "may be in use", parent+"/folder")
	s.Virsh("undefine", user)
	s.WaitGone(v)
}

func TestVolumeThatGoesBeforeItsMoveIsNotedLeavesNoRecord(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	root := s.ready("root", blank("2Mi", ""))
	domain := s.Guest("user", root)
	s.Create(domain)
	s.WaitReady(domain)
	s.pause(domain, true)
	s.Virsh("blockcopy", domain.Name, "vda", harness.Dir(t)+"/copy", "--transient-job", "--wait", "--pivot")
	s.Virsh("destroy", domain.Name)
	s.Remove(root)

	s.Delete(domain)
	s.pause(domain, false)
	s.WaitGone(domain)
	s.Remove(s.pool)
	s.wantEmptyHost()
}
