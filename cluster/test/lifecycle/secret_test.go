//go:build e2e

package lifecycle

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestSomeoneElsesSecretIsNeverWrittenOver(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	domain := stopped(e, "web")
	theirs := &corev1.Secret{ObjectMeta: e.Meta("web"), StringData: map[string]string{"ip": "theirs"}}
	e.Create(theirs, domain)
	e.WaitReason(domain, v1alpha1.ReasonInvalid, "writeConnectionSecretToRef", theirs.Name)
	if values := e.Secret(domain); len(values) != 1 || values["ip"] != "theirs" {
		t.Errorf("their Secret now holds %v", values)
	}

	e.Delete(theirs)
	e.WaitReady(domain)
	want := map[string]string{"ip": "", "uuid": e.Virsh("domuuid", domain.Name)}
	e.WaitSecret(domain, want)

	e.Update(theirs, func() { theirs.Data["ip"] = []byte("edited") })
	e.WaitSecret(domain, want)
}

func TestASecretThatCannotBeWrittenDoesNotKeepAMachineFromStopping(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	domain := e.Domain("web")
	e.Create(domain)
	e.WaitReady(domain)
	secret := &corev1.Secret{ObjectMeta: e.Meta("web")}
	e.Update(secret, func() { secret.Immutable, secret.Data["ip"] = new(true), []byte("stale") })

	e.Update(domain, func() { domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped })
	e.Eventually(func() error { return harness.Contains(e.Virsh("domstate", domain.Name), "shut off") })
	e.WaitReason(domain, v1alpha1.ReasonSecretNotWritten, secret.Name, "delete it if it is immutable")
	e.WaitCondition(domain, xpv2.TypeSynced, corev1.ConditionFalse)

	e.Delete(secret)
	e.WaitReady(domain)
	e.WaitSecret(domain, map[string]string{"ip": ""})
}

func TestASecretThatIsNoLongerNamedIsDeleted(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	domain := stopped(e, "web")
	e.Create(domain)
	e.WaitReady(domain)
	rename := func(ref *xpv2.LocalSecretReference) {
		e.Update(domain, func() { domain.Spec.WriteConnectionSecretToReference = ref })
		e.WaitReady(domain)
	}

	rename(&xpv2.LocalSecretReference{Name: e.Name("second")})
	e.WaitSecret(domain, map[string]string{"uuid": e.Virsh("domuuid", domain.Name)})
	e.WaitGone(&corev1.Secret{ObjectMeta: e.Meta("web")})
	rename(nil)
	e.WaitGone(&corev1.Secret{ObjectMeta: e.Meta("second")})
}
