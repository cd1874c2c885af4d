//go:build e2e

package firstboot

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

type patches = []v1alpha1.XMLPatch

func add(path, xml string) v1alpha1.XMLPatch {
	return v1alpha1.XMLPatch{Op: v1alpha1.PatchAdd, Path: path, XML: xml}
}

func set(path, value string) v1alpha1.XMLPatch {
	return v1alpha1.XMLPatch{Op: v1alpha1.PatchSet, Path: path, Value: &value}
}

// patchable is a resource whose patches can change after its creation.
type patchable struct {
	resource harness.Managed
	// field is the resource's xmlPatches.
	field   *patches
	root    string
	dump    string
	patches patches
	// added are there only with the patches, and removed only without them.
	added, removed []string
}

func (p patchable) waitFor(t *testing.T, e *harness.Env, present, absent []string) {
	t.Helper()
	e.WaitReady(p.resource)
	e.Eventually(func() error {
		xml := e.Virsh(p.dump, "--inactive", p.resource.GetName())
		for _, path := range slices.Concat(present, absent) {
			if has := len(find(t, xml, path)) > 0; has != slices.Contains(present, path) {
				return fmt.Errorf("%s matches: %t, in %s", path, has, xml)
			}
		}
		return nil
	})
}

func TestPatchesApplyAndRevertAndBadOnesChangeNothing(t *testing.T) {
	t.Parallel()
	for kind, build := range map[string]func(*harness.Env) patchable{
		"pool": func(e *harness.Env) patchable {
			pool := e.Pool("pool")
			return patchable{
				resource: pool, field: &pool.Spec.ForProvider.XMLPatches, root: "/pool", dump: "pool-dumpxml",
				patches: patches{add("/pool", "<refresh><volume allocation='capacity'/></refresh>")},
				added:   []string{"/pool/refresh/volume[@allocation='capacity']"},
			}
		},
		"network": func(e *harness.Env) patchable {
			network := e.Network("lan")
			return patchable{
				resource: network, field: &network.Spec.ForProvider.XMLPatches, root: "/network", dump: "net-dumpxml",
				patches: patches{
					add("/network/forward", "<nat><port start='2000' end='3000'/></nat>"),
					add("/network/dnsmasq:options", "<dnsmasq:option value='log-queries'/>"),
					set("/network/@trustGuestRxFilters", "yes"),
				},
				added: []string{"/network/forward/nat/port[@start='2000']", "//option[@value='log-queries']", "/network[@trustGuestRxFilters='yes']"},
			}
		},
		"domain": func(e *harness.Env) patchable {
			domain := stopped(e, "vm")
			domain.Spec.ForProvider.CloudInit = &v1alpha1.CloudInit{GeneratedVolume: v1alpha1.GeneratedVolume{Pool: e.SharedPool()}}
			return patchable{
				resource: domain, field: &domain.Spec.ForProvider.XMLPatches, root: "/domain", dump: "dumpxml",
				patches: patches{
					add("/domain/devices", "<watchdog model='i6300esb'/>"),
					add("/domain", "<qemu:commandline><qemu:arg value='-no-hpet'/></qemu:commandline>"),
					add("/domain/metadata", "<inventory:team xmlns:inventory='urn:example:inventory'>storage</inventory:team>"),
					set("/domain/description", "<text> & more"),
					set("/domain/devices/disk[serial='cidata']/@device", "cdrom"),
					{Op: v1alpha1.PatchSet, Path: "/domain/devices/disk[serial='cidata']/target", XML: "<target dev='sdf' bus='sata'/>"},
					{Op: v1alpha1.PatchRemove, Path: "/domain/devices/rng"},
					{Op: v1alpha1.PatchRemove, Path: "/domain/devices/sound", Optional: true},
				},
				added: []string{
					"//watchdog[@model='i6300esb']", "/domain/commandline", "/domain/metadata/team", "/domain[description='<text> & more']",
					"//disk[@device='cdrom'][serial='cidata']/target[@bus='sata']",
				},
				removed: []string{"//rng", "//disk[serial='cidata']/target[@bus='virtio']"},
			}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			p := build(e)
			patch := func(list patches) { e.Update(p.resource, func() { *p.field = slices.Clone(list) }) }
			*p.field = slices.Clone(p.patches)
			e.Create(p.resource)
			p.waitFor(t, e, p.added, p.removed)

			e.Reconcile(1, p.resource)
			calls := e.MutatingCalls()
			for cause, bad := range map[string]v1alpha1.XMLPatch{
				"matches nothing":   {Op: v1alpha1.PatchRemove, Path: p.root + "/nothing"},
				"cannot be patched": set(p.root+"/name", "other"),
				"ownership record":  set(p.root+"/uuid", "00000000-0000-4000-8000-000000000001"),
			} {
				patch(patches{bad})
				e.WaitReason(p.resource, v1alpha1.ReasonInvalid, "xmlPatches[0]", cause)
			}
			patch(p.patches)
			p.waitFor(t, e, p.added, p.removed)
			if made := e.MutatingCalls() - calls; made != 0 {
				t.Errorf("bad and unchanged patches made %d mutating calls", made)
			}

			patch(nil)
			p.waitFor(t, e, p.removed, p.added)
			patch(p.patches)
			p.waitFor(t, e, p.added, p.removed)
		})
	}
}

func TestAPatchOnARunningDomainWaitsForItsNextBoot(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	domain := e.Domain("vm")
	e.Create(domain)
	e.WaitReady(domain)
	id := e.Virsh("domid", domain.Name)
	e.Update(domain, func() {
		domain.Spec.ForProvider.XMLPatches = patches{add("/domain/devices", "<watchdog model='i6300esb'/>")}
	})
	e.WaitCondition(domain, v1alpha1.TypeRestartRequired, corev1.ConditionTrue)
	e.Update(domain, func() { domain.Spec.ForProvider.XMLPatches = nil })
	e.WaitCondition(domain, v1alpha1.TypeRestartRequired, corev1.ConditionFalse)
	if e.Virsh("domid", domain.Name) != id {
		t.Error("the guest was restarted")
	}
}

func TestAVolumeIsPatchedAtCreationOnly(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	volume := e.Volume("disk", v1alpha1.VolumeParameters{Capacity: harness.Quantity("8Mi"), XMLPatches: patches{set("/volume/name", "other")}})
	spec := &volume.Spec.ForProvider
	e.Create(volume)
	e.WaitReason(volume, v1alpha1.ReasonInvalid, "xmlPatches[0]", "cannot be patched")
	e.Update(volume, func() { spec.XMLPatches = patches{add("/volume/nothing", "<a/>")} })
	e.WaitReason(volume, v1alpha1.ReasonInvalid, "xmlPatches[0]", "matches nothing")

	for _, list := range []patches{{add("/volume/target", "<clusterSize unit='KiB'>128</clusterSize>")}, nil} {
		e.Update(volume, func() { spec.XMLPatches = list })
		e.WaitReady(volume)
		harness.Must(t, harness.Contains(e.Run("qemu-img", "info", volume.Status.AtProvider.Path), "cluster_size: 131072"))
	}
}
