//go:build e2e

package storage_test

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// sharedSites gives two hosts, each with a shared Pool on one folder.
func sharedSites(t *testing.T) (a, b site) {
	t.Helper()
	folder, sites := harness.Dir(t), make([]site, 2)
	for i := range sites {
		e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
		sites[i] = site{Env: e, t: t, pool: e.Pool("pool")}
		sites[i].pool.Spec.ForProvider = v1alpha1.PoolParameters{Path: folder, Shared: new(true)}
		e.Create(sites[i].pool)
		e.WaitReady(sites[i].pool)
	}
	return sites[0], sites[1]
}

// nameOf names a volume of the shared folder through this site's pool.
func (s site) nameOf(v *v1alpha1.Volume) *v1alpha1.VolumeName {
	s.Virsh("pool-refresh", s.pool.Name)
	return &v1alpha1.VolumeName{Pool: s.pool.Name, Name: v.Name}
}

// It is not parallel, since a host that is down holds up the deletions in every shared folder.
func TestHostsThatShareAPoolAreAllAsked(t *testing.T) {
	a, b := sharedSites(t)
	both := func(name string, test func(a, b site)) {
		a.run(name, func(a site) { test(a, site{Env: b.For(a.t), t: a.t, pool: b.pool}) })
	}

	both("a running guest holds its disk", func(a, b site) {
		disk := a.ready("disk", blank("2Mi", "raw"))
		user := b.Domain("user")
		user.Spec.ForProvider.Disks = []v1alpha1.Disk{{Name: "root", Volume: b.nameOf(disk)}}
		b.Create(user)
		b.WaitReady(user)

		second := a.Guest("second", disk)
		a.Create(second)
		a.WaitReason(second, v1alpha1.ReasonWaitingForDependency, "being written by domain "+user.Name)
		a.Remove(second)
		a.resize(disk, "4Mi")
		a.WaitReason(disk, v1alpha1.ReasonInUse, user.Name)
		a.Delete(disk)
		a.WaitReason(disk, v1alpha1.ReasonInUse, "in use by domain "+user.Name+" on ")
		b.Remove(user)
		a.WaitGone(disk)
	})

	both("an overlay in a local pool holds its base", func(a, b site) {
		base := a.ready("base", blank("2Mi", ""))
		overlay := b.Volume("overlay", parameters{BackingStore: &v1alpha1.VolumeOrigin{Volume: b.nameOf(base)}})
		b.Create(overlay)
		b.WaitReady(overlay)
		a.Delete(base)
		a.WaitReason(base, v1alpha1.ReasonInUse, overlay.Name)
		b.Remove(overlay)
		a.WaitGone(base)
	})

	both("half an import is not taken for all of it", func(a, b site) {
		content := rawImage(8)
		g := newGate(a.t, content)
		image := a.add("image", from(g.url))
		a.waitHalf(image)
		overlay := b.add("on-image", parameters{BackingStore: &v1alpha1.VolumeOrigin{Volume: b.nameOf(image)}})
		adopter := b.volume("adopter", parameters{})
		adopter.Spec.ManagementPolicies = observeOnly
		meta.SetExternalName(adopter, image.Name)
		b.Create(adopter)
		b.WaitReason(overlay, v1alpha1.ReasonWaitingForDependency, "another host")
		b.WaitReason(adopter, v1alpha1.ReasonWaitingForDependency, "another host")

		g.open()
		b.WaitReady(overlay, adopter)
		b.wantStatus(overlay, "qcow2", "8Mi")
		b.Remove(overlay, adopter)
	})

	both("a host that is down is waited for", func(a, b site) {
		disk := a.ready("unused", blank("2Mi", ""))
		b.StopDaemon()
		a.Delete(disk)
		a.WaitReason(disk, v1alpha1.ReasonInUse, "host "+b.Config, "cannot be asked")
		b.StartDaemon()
		a.WaitGone(disk)
		a.wantNoTrace(disk)
	})
}
