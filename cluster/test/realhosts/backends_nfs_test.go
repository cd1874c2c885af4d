//go:build e2e

package realhosts

import (
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// newNFS mounts a new folder of an export, which belongs to an owner and has the mode 755. It also gives that folder's path on the server.
func newNFS(t *testing.T, export, owner string) (store, string) {
	t.Helper()
	e := byStockSocket(t)
	folder := export + "/" + e.Namespace
	e.Run("install", "--directory", "--owner", owner, folder)
	return newStore(t, e, "nfs", v1alpha1.PoolParameters{
		Type: v1alpha1.PoolNetFS, Source: &v1alpha1.PoolSource{Hosts: []v1alpha1.PoolHost{{Name: "127.0.0.1"}}, Dir: folder},
	}), folder
}

// useNFS makes each kind of volume, and runs a machine on them that also has a generated disk.
func useNFS(s store) (domain *v1alpha1.Domain, base *v1alpha1.Volume, others []*v1alpha1.Volume) {
	s.t.Helper()
	base = s.add("base", s.image())
	overlay, clone, empty := s.add("overlay", overlayOf(base)), s.add("clone", cloneOf(base)), s.add("blank", blank("4Mi"))
	s.WaitReady(base, overlay, clone, empty)
	s.grow(clone, "8Mi")

	domain = s.machine("user", overlay, clone, empty)
	domain.Spec.ForProvider.CloudInit = &v1alpha1.CloudInit{}
	s.Create(domain)
	s.WaitReady(domain)
	s.grow(empty, "8Mi")
	s.wantContent(overlay, imageSize)
	s.wantContent(clone, imageSize)
	s.wantContent(empty, 0)
	return domain, base, []*v1alpha1.Volume{overlay, clone, empty}
}

func (s store) removeAll(folder string) {
	s.t.Helper()
	s.Remove(s.Resources()...)
	if left := s.Run("ls", "-A", folder); left != "" {
		s.t.Errorf("left on the server: %s", left)
	}
}

func TestNFSWithRootSquashDoesEveryOperation(t *testing.T) {
	s, folder := newNFS(t, host.NFSSquashedExport, "nobody")
	useNFS(s)
	qcow2 := s.ready("qcow2", from(harness.GuestURL))
	s.Run("qemu-img", "check", qcow2.Status.AtProvider.Path)
	if open := s.Run("find", folder, "-type", "f", "-perm", "/o=rw"); open != "" {
		t.Errorf("everybody can open %s", open)
	}
	s.removeAll(folder)
}

func TestNFSWithoutRootSquashDoesEveryOperationOnceQEMUMayWriteItsFolder(t *testing.T) {
	s, folder := newNFS(t, host.NFSExport, "root")
	domain, base, others := useNFS(s)

	s.Delete(domain, base, others[0], others[1], others[2])
	advice := s.WaitReason(domain, v1alpha1.ReasonWaitingForDependency, "chown ")
	s.WaitReason(base, v1alpha1.ReasonWaitingForDependency, "chown ")
	_, command, _ := strings.Cut(advice, "chown ")
	s.Run("sh", "-c", "chown "+command)
	s.removeAll(folder)
}

func TestNFSThatSquashedRootCannotWriteSaysSo(t *testing.T) {
	s, folder := newNFS(t, host.NFSSquashedExport, "root")
	v := s.add("disk", s.image())
	s.WaitReason(v, v1alpha1.ReasonWaitingForDependency, "root_squash", "chown nobody")
	if left := s.Run("ls", "-A", folder); left != "" {
		t.Errorf("left on the server: %s", left)
	}
	s.Run("chown", "nobody", folder)
	s.WaitReady(v)
}
