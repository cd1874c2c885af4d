//go:build e2e

package storage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// holdClones makes qemu-img on the test's own host hang at the end of each copy, until release.
func (s site) holdClones() (waitForOne, release func()) {
	s.t.Helper()
	dir := harness.Dir(s.t)
	s.Run("sh", "-ec", `cp "$(command -v qemu-img)" "$0/real"
cat >"$0/wrapper" <<END
#!/bin/sh
$0/real "\$@" || exit
[ "\$1" = convert ] || exit 0
touch $0/copying
until [ -e $0/released ]; do sleep 0.1; done
END
chmod +x "$0/wrapper"
mount --bind "$0/wrapper" "$(command -v qemu-img)"`, dir)
	release = func() { harness.Must(s.t, os.WriteFile(filepath.Join(dir, "released"), nil, 0o644)) }
	s.t.Cleanup(release)
	return func() {
		s.Eventually(func() error {
			_, err := os.Stat(filepath.Join(dir, "copying"))
			return err
		})
	}, release
}

func TestCloneIsIndependentConvertedAndGrown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	base := s.ready("base", from(serve(t, sending(s.qcow2Image(4)))))
	overlay := s.ready("overlay", overlayOf(base))
	s.mark(s.path(overlay), "qcow2")
	asRaw := sized(cloneOf(overlay), "8Mi")
	asRaw.Format = "raw"

	flat, raw := s.ready("flat", sized(cloneOf(overlay), "16Mi")), s.ready("raw", asRaw)
	again := s.ready("again", sized(cloneOf(raw), "12Mi"))
	s.wantStatus(flat, "qcow2", "16Mi")
	s.wantStatus(raw, "raw", "8Mi")
	s.wantStatus(again, "raw", "12Mi")
	s.Run("qemu-img", "compare", s.path(flat), s.path(overlay))

	s.Remove(base, overlay)
	s.Run("qemu-img", "compare", s.path(flat), s.path(again))
	s.wantMark(s.path(flat), "qcow2")
	s.wantNoWarnings()
}

func TestNothingIsMadeFromAVolumeThatAGuestIsWriting(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	original := s.ready("original", blank("8Mi", ""))
	writer := s.defineByHand("writer", fileDisk(s.path(original), "qcow2"))
	s.Virsh("start", "--paused", writer)

	clone, overlay := s.add("clone", cloneOf(original)), s.add("overlay", overlayOf(original))
	s.WaitReason(clone, v1alpha1.ReasonWaitingForDependency, "being written by domain "+writer)
	s.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, "being written by domain "+writer)

	s.Virsh("destroy", writer)
	s.WaitReady(clone)
	// The domain would write to the base at its next start.
	s.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, "writable disk of domain "+writer)
	s.Virsh("detach-disk", "--config", writer, "vda")
	s.WaitReady(overlay)
}

func TestSlowCloneAndOutsideRefreshesHoldUpNoOtherVolume(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	content := s.qcow2Image(2)
	url := serve(t, sending(content))
	original := s.ready("original", from(url))
	waitForClone, release := s.holdClones()
	addTwenty := func(prefix string) (volumes []harness.Conditioned) {
		for i := range 20 {
			p := []parameters{blank("4Mi", ""), blank("4Mi", "raw"), sized(overlayOf(original), "4Mi"), sized(from(url), "4Mi")}[i%4]
			volumes = append(volumes, s.add(fmt.Sprint(prefix, i), p))
			// libvirt refuses it while any volume is being made.
			_, _ = s.TryVirsh("pool-refresh", s.pool.Name)
		}
		return volumes
	}

	clone := s.add("clone", cloneOf(original))
	waitForClone()
	volumes := addTwenty("during")
	s.WaitReady(volumes...)
	s.WaitReason(clone, v1alpha1.ReasonImporting, "from volume")
	release()
	volumes = append(volumes, addTwenty("after")...)
	s.WaitReady(append(volumes, clone)...)

	s.Run("qemu-img", "compare", s.path(clone), s.path(original))
	s.Run("qemu-img", "compare", filepath.Join(s.pool.Spec.ForProvider.Path, s.Name("during3")), s.path(original))
	s.wantNoWarnings()
}

func TestDeletingBothEndsOfARunningCloneWaitsForLibvirt(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	original := s.ready("original", blank("8Mi", ""))
	waitForClone, release := s.holdClones()
	clone := s.add("clone", cloneOf(original))
	waitForClone()

	s.Delete(clone, original)
	s.WaitReason(clone, v1alpha1.ReasonInUse, "still copying")
	s.WaitReason(original, v1alpha1.ReasonInUse, "still copying")
	release()

	s.WaitGone(clone, original)
	s.wantNoTrace(clone)
	s.wantNoTrace(original)
}
