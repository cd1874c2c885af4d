//go:build e2e

package faults

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestAResourceDeletedWhileItsHostIsDownStaysUntilItsObjectIsGone(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	s := newStack(e)
	e.Create(objects(s.all())...)
	e.Eventually(allReady(e, s.all()...))
	published := e.Secret(s.domain)

	e.KillDaemon()
	e.WaitReason(s.domain, v1alpha1.ReasonHostUnreachable)
	if diff := cmp.Diff(published, e.Secret(s.domain)); diff != "" {
		t.Errorf("an unreachable host changed the connection secret:\n%s", diff)
	}
	e.Delete(objects(s.all())...)
	for _, resource := range s.all() {
		// Deletion starts a new generation, so this is the answer of a reconcile that knew of it.
		e.WaitReason(resource, v1alpha1.ReasonHostUnreachable)
	}

	e.StartDaemon()
	e.WaitGone(objects(s.all())...)
	wantEmpty(t, e, s.pool)
}

func TestAnOutageReachesMoreResourcesThanMayReportAtOnce(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	volumes := blankVolumes(e, "volume", 120)
	e.Create(objects(volumes)...)
	e.Eventually(allReady(e, volumes...))

	e.KillDaemon()
	for _, volume := range volumes {
		e.WaitReason(volume, v1alpha1.ReasonHostUnreachable)
	}
	e.StartDaemon()
	e.Eventually(allReady(e, volumes...))
}

func TestEverythingComesBackAfterAHostReboot(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	s := newStack(e)
	inPool := harness.Ref(s.pool)
	base := e.Volume("base", v1alpha1.VolumeParameters{PoolRef: inPool, Source: &v1alpha1.ImageSource{URL: harness.GuestURL}})
	root := e.Volume("root", v1alpha1.VolumeParameters{PoolRef: inPool, BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)}})
	web := e.Guest("web", root, s.network)
	web.Spec.ForProvider.Disks = append(web.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "data", VolumeRef: harness.Ref(s.disk)})
	e.Create(s.pool, s.network, s.disk, base, root)
	e.WaitReady(s.disk)
	marker := mark(t, s.disk)
	e.Boot(web)
	firstBoot := e.Page(e.Secret(web)["ip"], "boot-id")

	// With the overlay and its base, any volume made anew is a new file.
	files := func() string {
		e.WaitReady(base, root)
		return e.Run("stat", "--format=%n %i %w", base.Status.AtProvider.Path, root.Status.AtProvider.Path)
	}
	before := files()
	defer e.GuestSlots(1)()
	e.Reboot(false)
	e.Eventually(func() error { return harness.Contains(e.Virsh("domstate", web.Name), "running") })
	e.WaitReady(s.pool, s.network, s.disk, web)

	if e.Page(e.Secret(web)["ip"], "boot-id") == firstBoot {
		t.Error("the guest did not go down with its host")
	}
	if after := files(); after != before {
		t.Errorf("volumes were made anew:\n%s\n%s", before, after)
	}
	wantBytes(t, s.disk, marker)
	for _, warning := range e.Warnings() {
		if !strings.Contains(warning, string(v1alpha1.ReasonHostUnreachable)) {
			t.Errorf("something was tried out of order: %s", warning)
		}
	}
}

func TestDeletingAWholeNamespaceLeavesTheHostClean(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{TLS: true}))
	identity, err := e.Machine.ClientIdentity()
	harness.Must(t, err)
	secret := &corev1.Secret{ObjectMeta: e.Meta("login"), Data: identity.Data()}
	userData := &corev1.Secret{ObjectMeta: e.Meta("user-data"), StringData: map[string]string{"text": "#cloud-config\n"}}
	config := &v1alpha1.ProviderConfig{ObjectMeta: e.Meta("own")}
	config.Spec.URI, config.Spec.VirtType = e.Machine.RemoteURI("tls"), "qemu"
	config.Spec.Credentials = &v1alpha1.LocalCredentials{SecretRef: &v1alpha1.LocalCredentialsSecret{Name: secret.Name}}
	s := newStack(e)
	s.domain.Spec.ForProvider.CloudInit.UserData = &v1alpha1.Content{SecretKeyRef: &v1alpha1.KeyReference{Name: userData.Name, Key: "text"}}
	for _, spec := range []*xpv2.ManagedResourceSpec{
		&s.pool.Spec.ManagedResourceSpec, &s.network.Spec.ManagedResourceSpec, &s.disk.Spec.ManagedResourceSpec, &s.domain.Spec.ManagedResourceSpec,
	} {
		spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: "ProviderConfig", Name: config.Name}
	}
	e.Create(secret, userData, config)
	e.Create(objects(s.all())...)
	e.Eventually(allReady(e, s.all()...))

	// The hardest order: all that can go from the cluster has gone before the host is back, with everything on it down.
	harness.Must(t, e.Machine.PowerOff(t.Context()))
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}
	e.Delete(namespace)
	e.WaitGone(userData)
	for _, held := range append(objects(s.all()), config) {
		e.WaitFor(held, "it deleted", func() bool { return held.GetDeletionTimestamp() != nil })
	}
	e.WaitFor(secret, "it deleted", func() bool { return secret.DeletionTimestamp != nil })
	e.WaitFor(config, "no usage left", func() bool { return config.Status.Users == 0 })
	harness.Must(t, e.Machine.PowerOn(t.Context(), false))

	e.WaitGone(config, secret, namespace)
	wantEmpty(t, e, s.pool)
}
