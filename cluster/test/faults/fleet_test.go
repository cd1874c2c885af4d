//go:build e2e

package faults

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// The provider is killed when a host has done a step that status does not show, and that host is down when the provider is back.
func TestAMachineStaysWhereItWasPlacedThroughAKillAndAnOutage(t *testing.T) {
	first, p := behindProxy(t, harness.HostOptions{})
	f := harness.NewFleet(t, 1, harness.HostOptions{})
	other, config := f.Members[0], configOf(first)
	first.Update(config, func() { config.Spec.Allocatable = &v1alpha1.Allocatable{Memory: harness.Quantity("1Ti")} })
	f.Update(f.Group, func() {
		f.Group.Spec.Hosts = append(f.Group.Spec.Hosts, v1alpha1.HostName(first.Config))
		f.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: v1alpha1.AnyTenant, Storage: harness.Quantity("12Mi")}}
	})
	pool := f.LocalPool("disks")
	base := f.Volume("base", v1alpha1.VolumeParameters{PoolRef: harness.Ref(pool), Replicated: true, Format: "raw", Source: serveImages(t)("base").Source})
	f.Create(pool, base)
	onBoth := func(hosts []v1alpha1.Replica) bool { return len(hosts) == 2 && hosts[0].Ready && hosts[1].Ready }

	for _, step := range []string{"SecretDefineXML", "StorageVolCreateXML", "DomainDefineXML"} {
		tenant := strings.ToLower(step)
		// Each tenant's quota has room for one such machine.
		machine := func(short string, parameters v1alpha1.VolumeParameters) (*v1alpha1.Domain, *v1alpha1.Volume) {
			parameters.PoolRef = harness.Ref(pool)
			disk := f.Volume(tenant+short, parameters)
			d := f.Guest(tenant+short, disk)
			d.Spec.ForProvider.PowerState, d.Labels = v1alpha1.PowerStopped, map[string]string{v1alpha1.LabelTenant: tenant}
			disk.Labels = d.Labels
			return d, disk
		}
		db, root := machine("-db", v1alpha1.VolumeParameters{Capacity: harness.Quantity("12Mi")})
		if step == "StorageVolCreateXML" {
			// An overlay's size is that of its base.
			db, root = machine("-db", v1alpha1.VolumeParameters{BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: harness.Ref(base)}})
		}
		f.WaitFor(pool, "to be on both hosts", func() bool { return onBoth(pool.Status.Hosts) })
		f.WaitFor(base, "to be on both hosts", func() bool { return onBoth(base.Status.Hosts) })

		var done atomic.Bool
		p.setJudge(func(call frame) verdict {
			if call.mutation() != step {
				return pass
			}
			done.Store(true)
			return loseReply
		})
		f.Create(root, db)
		f.Eventually(func() error {
			if !done.Load() {
				return errors.New("the provider has not called " + step)
			}
			return nil
		})
		p.waitForDaemon(first)
		harness.KillProvider(t)
		first.KillDaemon()
		p.cut()

		second, secondRoot := machine("-second", v1alpha1.VolumeParameters{Capacity: harness.Quantity("12Mi")})
		diskless := f.Domain(tenant + "-diskless")
		diskless.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
		f.Create(secondRoot, second, diskless)
		harness.StartProvider(t)
		f.WaitReady(diskless)
		f.WaitReason(db, v1alpha1.ReasonHostUnreachable)
		f.Reconcile(1, root)
		f.WaitReason(root, v1alpha1.ReasonHostUnreachable)
		f.WaitReason(second, v1alpha1.ReasonQuotaExceeded, "storage")

		first.StartDaemon()
		f.WaitReady(db, root)
		if db.GetHost() != first.Config || root.GetHost() != first.Config {
			t.Errorf("after %s, the machine is on %q and its disk on %q, want %s", step, db.GetHost(), root.GetHost(), first.Config)
		}
		if has := other.Virsh("list", "--all", "--name") + other.Virsh("vol-list", pool.Name); strings.Contains(has, db.Name) || strings.Contains(has, second.Name) {
			t.Errorf("after %s, the other host has:\n%s", step, has)
		}
	}
}
