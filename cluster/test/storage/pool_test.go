//go:build e2e

package storage_test

import (
	"os"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

func (s site) waitPool(name string, phrases ...string) {
	s.t.Helper()
	s.Eventually(func() error {
		info, err := s.TryVirsh("pool-info", name)
		if err != nil {
			return err
		}
		return harness.Contains(strings.Join(strings.Fields(info), " "), phrases...)
	})
}

func (s site) wantSettled(pool *v1alpha1.Pool) {
	s.t.Helper()
	s.Reconcile(1, pool)
	before := s.MutatingCalls()
	s.Reconcile(3, pool)
	if s.MutatingCalls() > before {
		s.t.Error("a settled pool keeps changing the host")
	}
}

// poolOn creates a Pool of another type, and gives a site with it.
func (s site) poolOn(short string, p v1alpha1.PoolParameters) site {
	s.t.Helper()
	s.pool = s.Pool(short)
	s.pool.Spec.ForProvider = p
	s.Create(s.pool)
	return s
}

func TestDirPoolFollowsItsSpecAndIsPutBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pool, spec := s.pool, &s.pool.Spec.ForProvider
	v := s.ready("disk", blank("1Mi", "raw"))
	s.mark(s.path(v), "raw")
	s.waitPool(pool.Name, "State: running", "Persistent: yes", "Autostart: yes")
	if got := pool.Status.AtProvider; got.Type != "dir" || got.Path != spec.Path || got.State != "Active" || got.Available == "" {
		t.Errorf("status is %+v", got)
	}

	s.Update(pool, func() {
		spec.Autostart, spec.Permissions = new(false), &v1alpha1.Permissions{Mode: "750", Group: new(int64(1234))}
		spec.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/pool", XML: "<refresh><volume allocation='capacity'/></refresh>"}}
	})
	s.WaitReady(pool)
	s.waitPool(pool.Name, "State: running", "Autostart: no")
	harness.Must(t, harness.Contains(s.Run("stat", "-c", "%a %g", spec.Path), "750 1234"))
	harness.Must(t, harness.Contains(s.Virsh("pool-dumpxml", pool.Name), "<refresh>"))
	s.Virsh("pool-refresh", pool.Name)
	s.wantSettled(pool)

	s.Update(pool, func() { spec.XMLPatches = nil })
	s.WaitReady(pool)
	if strings.Contains(s.Virsh("pool-dumpxml", pool.Name), "<refresh>") {
		t.Error("a removed patch was not reverted")
	}

	s.Virsh("pool-destroy", pool.Name)
	s.waitPool(pool.Name, "State: running")
	s.pause(pool, true)
	s.Virsh("pool-destroy", pool.Name)
	s.Virsh("pool-undefine", pool.Name)
	s.pause(pool, false)
	s.waitPool(pool.Name, "State: running", "Persistent: yes")
	s.Reconcile(1, v)
	s.WaitReady(pool, v)
	s.wantMark(s.path(v), "raw")
}

func TestPoolWithNoPathGetsAFolderOfItsName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	named := s.poolOn("default", v1alpha1.PoolParameters{}).pool
	s.WaitReady(named)
	s.Run("test", "-d", "/var/lib/libvirt/images/"+named.Name)

	twin := s.poolOn("twin", s.pool.Spec.ForProvider).pool
	s.WaitReason(twin, v1alpha1.ReasonConflict, s.pool.Name)
	s.Remove(twin)
	if _, err := s.TryVirsh("secret-dumpxml", owner.PoolRecordUUID(twin.Name)); err == nil {
		t.Error("a pool that was never defined has left its record")
	}
}

func TestHandMadePoolIsAConflictUntilObservedOrAdopted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	name := s.poolByHand("hand")
	before := s.Virsh("pool-uuid", name)
	resource := func(edit func(*v1alpha1.Pool)) *v1alpha1.Pool {
		pool := s.Pool("resource")
		pool.Spec.ForProvider.Path = ""
		meta.SetExternalName(pool, name)
		edit(pool)
		s.Create(pool)
		return pool
	}
	mutations := s.MutatingCalls()

	pool := resource(func(*v1alpha1.Pool) {})
	s.WaitReason(pool, v1alpha1.ReasonConflict, v1alpha1.AnnotationAdopt)
	s.Remove(pool)

	pool = resource(func(p *v1alpha1.Pool) { meta.AddAnnotations(p, adopt); p.Spec.ForProvider.Path = "/elsewhere" })
	s.WaitReason(pool, v1alpha1.ReasonInvalid, "not /elsewhere")
	s.Remove(pool)

	pool = resource(func(p *v1alpha1.Pool) {
		p.Spec.ManagementPolicies, p.Spec.WriteConnectionSecretToReference = observeOnly, &xpv2.LocalSecretReference{Name: "pool"}
	})
	s.WaitReady(pool)
	s.WaitSecret(pool, map[string]string{"name": name, "uuid": before, "path": pool.Status.AtProvider.Path})
	if s.MutatingCalls() > mutations {
		t.Error("the host was changed for a pool that is not ours")
	}
	v := s.Volume("disk", sized(parameters{PoolRef: harness.Ref(pool)}, "1Mi"))
	s.Create(v)
	s.WaitReady(v)

	s.Update(pool, func() {
		meta.AddAnnotations(pool, adopt)
		pool.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionAll}
	})
	s.WaitEvent(pool, "Adopted")
	s.wantSettled(pool)
	s.waitPool(name, before, "State: running", "Autostart: no")
	if s.Calls("call=StoragePoolDestroy") > 0 {
		t.Error("adoption restarted the pool")
	}
	s.Remove(pool, v)
	if _, err := s.TryVirsh("pool-uuid", name); err == nil {
		t.Error("an adopted pool outlived its resource")
	}
}

func TestFSPoolMountsADeviceAndNeverFormatsIt(t *testing.T) {
	t.Parallel()
	device := harness.LoopDevice(t, 32*mib)
	s := newSiteAlone(t).poolOn("fs", v1alpha1.PoolParameters{
		Type: v1alpha1.PoolFS, Path: harness.Dir(t) + "/mount", Source: &v1alpha1.PoolSource{Devices: []string{device}, Format: "ext4"},
	})
	s.WaitReason(s.pool, v1alpha1.ReasonStartFailed, "never formats")
	s.wantBytes(device, make([]byte, 32*mib))

	// mkfs refuses the device while one of the provider's attempts to mount it has it open.
	s.Eventually(func() error {
		_, err := s.TryRun("mkfs.ext4", "-q", device)
		return err
	})
	s.Reconcile(1, s.pool)
	s.WaitReady(s.pool)
	s.wantSettled(s.pool)
	content := rawImage(4)
	v := s.ready("disk", from(serve(t, sending(content))))
	harness.Must(t, harness.Contains("sha256:"+s.Run("sha256sum", s.path(v)), checksum(content)))

	filler := s.pool.Spec.ForProvider.Path + "/filler"
	s.Run("sh", "-c", `cat /dev/zero >"$0"; truncate -s -100K "$0"; sync -f "$0"`, filler)
	full := s.add("full", from(serve(t, sending(rawImage(16)))))
	s.WaitReason(full, v1alpha1.ReasonImporting, "space left")
	s.Remove(full)
	s.Run("rm", filler)

	s.Update(s.pool, func() { s.pool.Spec.ForProvider.Source.Format = "auto" })
	s.WaitCondition(s.pool, v1alpha1.TypeRestartRequired, corev1.ConditionTrue)
	s.WaitReady(s.pool)
	s.wantSettled(s.pool)
	s.Reboot(true)
	s.WaitCondition(s.pool, v1alpha1.TypeRestartRequired, corev1.ConditionFalse)
	s.WaitReady(s.pool)

	s.Update(v, func() { v.Spec.ManagementPolicies = keep })
	s.Remove(v, s.pool)
	s.Run("sh", "-ec", `! mountpoint -q "$1"; mount "$0" "$1"; test -s "$2"; umount "$1"`, device, s.pool.Spec.ForProvider.Path, s.path(v))
}

func TestDiskPoolGivesRawFullyWrittenBlockDisks(t *testing.T) {
	t.Parallel()
	device := harness.LoopDevice(t, 64*mib)
	s := newSiteAlone(t)
	original := s.ready("original", from(serve(t, sending(s.qcow2Image(4)))))
	// What the device held before must not show through the image's zeros.
	s.Run("qemu-io", "-f", "raw", "-c", "write -P 0xff 0 64M", device)
	s.Run("parted", "--script", device, "mklabel", "gpt")
	s = s.poolOn("disk", v1alpha1.PoolParameters{Type: v1alpha1.PoolDisk, Source: &v1alpha1.PoolSource{Devices: []string{device}, Format: "gpt"}})
	s.WaitReady(s.pool)
	s.wantSettled(s.pool)
	partition := func(number string, p parameters) *v1alpha1.Volume {
		v := s.volume("p"+number, p)
		v.Spec.ManagementPolicies = keep
		meta.SetExternalName(v, strings.TrimPrefix(device, "/dev/")+"p"+number)
		s.Create(v)
		return v
	}

	content := rawImage(4)
	imported := partition("1", from(serve(t, sending(content))))
	s.WaitReady(imported)
	written, err := os.ReadFile(imported.Status.AtProvider.Path)
	if err != nil || checksum(written[:min(len(written), len(content))]) != checksum(content) {
		t.Errorf("the partition does not start with the image; error %v", err)
	}
	converted := partition("2", cloneOf(original))
	s.WaitReady(converted)
	s.Run("cmp", "-n", "4194304", imported.Status.AtProvider.Path, converted.Status.AtProvider.Path)

	// With no volume in a folder, the generated disk goes beside the original of a clone.
	domain := s.Guest("user", imported)
	domain.Spec.ForProvider.Disks = append(domain.Spec.ForProvider.Disks, v1alpha1.Disk{Name: "data", VolumeRef: harness.Ref(converted)})
	domain.Spec.ForProvider.CloudInit = &v1alpha1.CloudInit{}
	s.Create(domain)
	s.WaitReady(domain)
	if disk := s.DomainXML(domain.Name).Devices.Disks[0]; disk.Source.Block == nil || disk.Source.Block.Dev != device+"p1" || disk.Driver.Type != "raw" {
		t.Errorf("the domain has the disk %+v with driver %+v", disk.Source, disk.Driver)
	}

	harness.Must(t, harness.Contains(s.Virsh("vol-list", original.Status.AtProvider.Pool), domain.Status.AtProvider.UUID))

	s.resize(converted, "32Mi")
	s.WaitReason(converted, v1alpha1.ReasonInvalid, "cannot resize")
	s.WaitReason(s.add("overlay", overlayOf(original)), v1alpha1.ReasonInvalid, "has no overlays")
	qcow2 := from(serve(t, sending(s.qcow2Image(4))))

	// A wrong name leaves no partition behind, and a later partition waits for the one before it.
	third, thirdName := s.add("misnamed", qcow2), strings.TrimPrefix(device, "/dev/")+"p3"
	s.WaitReason(third, v1alpha1.ReasonInvalid, "external-name to "+thirdName)
	fourth := partition("4", qcow2)
	s.WaitReason(fourth, v1alpha1.ReasonWaitingForDependency, "in order")
	s.Update(third, func() {
		third.Spec.ManagementPolicies = keep
		meta.SetExternalName(third, thirdName)
	})
	s.WaitReady(third, fourth)
	s.Run("cmp", "-n", "4194304", imported.Status.AtProvider.Path, third.Status.AtProvider.Path)

	// libvirt cannot delete a partition of this device, so it is removed as the message says.
	s.Update(fourth, func() { fourth.Spec.ManagementPolicies = xpv2.ManagementPolicies{xpv2.ManagementActionAll} })
	s.Delete(fourth)
	s.WaitReason(fourth, v1alpha1.ReasonWaitingForDependency, "with parted", "pool-refresh")
	s.Run("parted", "--script", device, "rm", "4")
	s.Virsh("pool-refresh", s.pool.Name)
	s.WaitGone(fourth)
}

func TestPoolLoginIsKeptInALibvirtSecretAndFollowsItsSource(t *testing.T) {
	t.Parallel()
	s := newSiteAlone(t)
	secret := &corev1.Secret{ObjectMeta: s.Meta("chap"), StringData: map[string]string{"password": "first-password\n"}}
	s.Create(secret)
	// Nothing listens there, so the pool is defined and does not start.
	pool := s.poolOn("san", v1alpha1.PoolParameters{Type: v1alpha1.PoolISCSI, Source: &v1alpha1.PoolSource{
		Hosts: []v1alpha1.PoolHost{{Name: "127.0.0.1", Port: 3260}}, Devices: []string{"iqn.2024-01.example:disks"},
		Auth: &v1alpha1.PoolAuth{Username: "kvm", PasswordSecretRef: v1alpha1.KeyReference{Name: secret.Name, Key: "password"}},
	}}).pool
	s.WaitReason(pool, v1alpha1.ReasonStartFailed)
	id := owner.Owner{ID: "default", Kind: "Pool", Namespace: s.Namespace, Name: pool.Name}.SecretUUID("login")
	harness.Must(t, harness.Contains(s.Virsh("pool-dumpxml", pool.Name), "<auth type='chap' username='kvm'>", id))
	harness.Must(t, harness.Contains(s.Virsh("secret-get-value", "--plain", id), "first-password"))

	s.Update(secret, func() { secret.StringData = map[string]string{"password": "second-password"} })
	s.Eventually(func() error { return harness.Contains(s.Virsh("secret-get-value", "--plain", id), "second-password") })
	if record := s.Virsh("secret-dumpxml", owner.PoolRecordUUID(pool.Name)); strings.Contains(record, "-password") {
		t.Errorf("the password is in the record: %s", record)
	}

	s.Remove(secret, pool, s.pool)
	s.wantEmptyHost()
}
