//go:build e2e

package hosts

import (
	"strconv"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAConfigReportsItsHostAndRecoversByItself(t *testing.T) {
	t.Parallel()
	h := newSSHHost(t, harness.HostOptions{})
	e := harness.NewOn(t, h.Host)
	overSSH(e, h, h.login())
	config, pool := configOf(e), e.Pool("pool")
	e.Create(pool)
	e.WaitReady(pool)

	facts := config.Status.Host
	harness.Must(t, harness.Contains(e.Virsh("version", "--daemon"), "daemon: "+facts.LibvirtVersion, "QEMU "+facts.QEMUVersion))
	node := strings.Join(strings.Fields(e.Virsh("nodeinfo")), " ")
	harness.Must(t, harness.Contains(node, "CPU model: "+facts.Arch+" ", "CPU(s): "+strconv.FormatInt(facts.CPUs, 10)+" "))
	_, size, _ := strings.Cut(node, "Memory size: ")
	kibibytes, err := strconv.ParseInt(strings.TrimSuffix(size, " KiB"), 10, 64)
	if err != nil || kibibytes>>10 != facts.Memory.Value()>>20 {
		t.Errorf("memory is %s, and the host says %s", facts.Memory, size)
	}

	e.KillDaemon()
	e.WaitReason(config, v1alpha1.ReasonHostUnreachable, "libvirt access failed", "start the daemon")
	e.WaitReason(pool, v1alpha1.ReasonHostUnreachable)
	e.StartDaemon()
	e.WaitReady(config, pool)
}

func waitHeld(e *harness.Env, secret *corev1.Secret, held bool) {
	e.WaitFor(secret, "a finalizer: "+strconv.FormatBool(held), func() bool { return (len(secret.Finalizers) > 0) == held })
}

func TestAConfigAndItsSecretOutliveTheirResources(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	secret, config := newSecret(e, "login", nil), e.ClusterConfig(e.Name("config"), e.URI())
	config.Spec.Credentials = credentialsOf(secret)
	// With the default ownerID, what other tests leave on the host would change the config's unclaimed objects.
	e.Config, config.Spec.OwnerID = config.Name, config.Name
	first, second := e.Pool("first"), e.Pool("second")

	e.Create(first, second)
	e.WaitReason(first, v1alpha1.ReasonWaitingForDependency, config.Name, "does not exist")
	e.Create(config)
	defer e.Delete(config)
	e.WaitReason(first, v1alpha1.ReasonWaitingForDependency, secret.Name, "does not exist")
	e.Create(secret)
	e.WaitReady(config, first, second)
	e.WaitFor(config, "two users and a settled survey", func() bool {
		return config.Status.Users == 2 && config.Status.SurveyedFor == config.UID && config.Status.UnclaimedCount == 0
	})
	waitHeld(e, secret, true)

	settled := config.ResourceVersion
	e.Reconcile(3, first, second)
	if e.Get(config); config.ResourceVersion != settled {
		t.Error("the config was written although nothing about it changed")
	}

	e.Delete(secret, config)
	e.WaitCondition(config, providerconfig.TypeTerminating, corev1.ConditionTrue, first.Name)
	e.Remove(first)
	e.WaitCondition(config, providerconfig.TypeTerminating, corev1.ConditionTrue, second.Name)
	e.Get(secret)
	e.Remove(second)
	e.WaitGone(config, secret)
}

func TestASecretIsHeldOnlyWhileAConfigNeedsIt(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	old, next := newSecret(e, "old", nil), newSecret(e, "next", nil)
	mover, stayer := e.ClusterConfig(e.Name("mover"), e.URI()), e.ClusterConfig(e.Name("stayer"), e.URI())
	mover.Spec.Credentials, stayer.Spec.Credentials = credentialsOf(old), credentialsOf(old)
	e.Create(old, next, mover, stayer)
	defer e.Delete(mover, stayer)
	e.WaitReady(mover, stayer)

	e.Update(mover, func() { mover.Spec.Credentials = credentialsOf(next) })
	waitHeld(e, next, true)
	if e.Get(old); len(old.Finalizers) == 0 {
		t.Error("a Secret was released while another config names it")
	}
	e.Remove(stayer)
	waitHeld(e, old, false)

	e.Update(mover, func() { mover.Spec.Credentials = credentialsOf(old) })
	waitHeld(e, next, false)
	waitHeld(e, old, true)

	// No resource depends on it, so it can be deleted and made anew.
	e.Remove(old)
	e.WaitReason(mover, v1alpha1.ReasonWaitingForDependency, old.Name)
	e.Create(newSecret(e, "old", nil))
	e.WaitReady(mover)
}

func TestAConfigThatLeadsToAnotherHostCreatesNothingThere(t *testing.T) {
	t.Parallel()
	e, other := harness.New(t), harness.NewHost(t, harness.HostOptions{})
	config, pool := configOf(e), e.Pool("pool")
	e.Create(pool)
	e.WaitReady(pool)

	e.Update(config, func() { config.Spec.URI = other.URI() })
	e.WaitReason(pool, v1alpha1.ReasonInvalid, "another host")
	if pools := other.Virsh("pool-list", "--all"); pools != "" {
		t.Errorf("the other host has %s", pools)
	}
	e.Update(config, func() { config.Spec.URI = e.URI() })
	e.WaitReady(pool)
}
