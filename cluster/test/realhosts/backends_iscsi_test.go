//go:build e2e

package realhosts

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func login(e *harness.Env, user, password string) *v1alpha1.PoolAuth {
	secret := &corev1.Secret{ObjectMeta: e.Meta("login"), StringData: map[string]string{"password": password}}
	e.Create(secret)
	return &v1alpha1.PoolAuth{Username: user, PasswordSecretRef: v1alpha1.KeyReference{Name: secret.Name, Key: "password"}}
}

func TestISCSILUNIsAdoptedAndAttachedAndNeverMadeOrRemoved(t *testing.T) {
	e := byStockSocket(t)
	s := newStore(t, e, "san", v1alpha1.PoolParameters{Type: v1alpha1.PoolISCSI, Source: &v1alpha1.PoolSource{
		Hosts: []v1alpha1.PoolHost{{Name: "127.0.0.1"}}, Devices: []string{host.ISCSITarget}, Auth: login(e, host.ISCSIUser, host.ISCSIPassword),
	}})
	lun := s.Volume("lun", volumeSpec{PoolRef: harness.Ref(s.pool)})
	meta.SetExternalName(lun, "unit:0:0:1")
	meta.AddAnnotations(lun, map[string]string{v1alpha1.AnnotationAdopt: "true"})
	s.Create(lun)
	s.WaitReady(lun)
	s.Run("qemu-io", "-f", "raw", "-c", "write -P 0x5a 0 1M", lun.Status.AtProvider.Path)

	for name, spec := range map[string]volumeSpec{"blank": blank("4Mi"), "import": s.image(), "clone": cloneOf(lun)} {
		s.WaitReason(s.add(name, spec), v1alpha1.ReasonInvalid, "make it on the storage server")
	}
	s.attach("user", lun)
	s.resize(lun, "512Mi")
	s.WaitReason(lun, v1alpha1.ReasonInvalid, "cannot resize")

	s.Remove(s.Resources()...)
	s.Run("qemu-io", "-f", "raw", "-r", "-c", "read -P 0x5a 0 1M", "/srv/iscsi/1")
	if sessions, err := s.TryRun("iscsiadm", "--mode", "session"); err == nil {
		t.Errorf("the host is still logged in: %s", sessions)
	}
}
