//go:build e2e

package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// A crowd is more machines than a rack of three can take, each with a disk of its name. Each tenant runs into another limit.
// The small machines that fit need 448Mi, and each host has 512Mi beside its whole gibibytes, so the order cannot change how many fit.
type crowd struct {
	*rack
	tenants map[string]string
}

const crowdHostMiB = 3584

var crowdFits = map[string]int{"big": 8, "spread": 3, "few": 2, "lean": 2}

func newCrowd(t *testing.T) *crowd {
	t.Helper()
	c := &crowd{rack: newRack(t, 3), tenants: map[string]string{}}
	for _, m := range c.Members {
		c.allow(m, fmt.Sprint(crowdHostMiB, "Mi"))
	}
	defineForeign(c.Members[0], "foreign", "1024")
	c.Update(c.Group, func() {
		c.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: "few", Machines: new(int64(2))}, {Tenant: "lean", Storage: harness.Quantity("20Mi")}}
	})
	return c
}

// apply creates twice as many machines as fit.
func (c *crowd) apply() {
	for i := range 2 * crowdFits["big"] {
		for tenant, fit := range crowdFits {
			if i >= 2*fit {
				continue
			}
			disk := c.disk(fmt.Sprint(tenant, i), "8Mi")
			d := c.machine(fmt.Sprint(tenant, i), "64Mi", disk)
			d.Spec.WriteConnectionSecretToReference = nil
			switch tenant {
			case "big":
				d.Spec.ForProvider.Memory = harness.Quantity("1Gi")
			case "spread":
				placedWith(d, v1alpha1.Placement{SpreadGroup: "etcd"})
			}
			d.Labels = map[string]string{v1alpha1.LabelTenant: tenant}
			disk.Labels, c.tenants[d.Name] = d.Labels, tenant
			c.Create(disk, d)
		}
	}
}

func (c *crowd) domains() []v1alpha1.Domain {
	list := &v1alpha1.DomainList{}
	harness.Must(c.t, c.Client.List(c.t.Context(), list, client.InNamespace(c.Namespace)))
	return list.Items
}

// killAfter kills the provider as soon as the crowd has made so many steps. Each machine that fits makes three:
// it gets a host, its disk is made, and it is defined.
func (c *crowd) killAfter(steps int) {
	c.t.Helper()
	c.Eventually(func() error {
		ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
		defer cancel()
		// From version 0 the server sends what its cache holds, without first waiting for the cache to catch up.
		from := &client.ListOptions{Namespace: c.Namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		domains, err := c.Client.Watch(ctx, &v1alpha1.DomainList{}, from)
		if err != nil {
			return err
		}
		volumes, err := c.Client.Watch(ctx, &v1alpha1.VolumeList{}, from)
		if err != nil {
			return err
		}
		made := map[string]bool{}
		for len(made) < steps && ctx.Err() == nil {
			select {
			case event := <-domains.ResultChan():
				if d, ok := event.Object.(*v1alpha1.Domain); ok && d.GetHost() != "" {
					if made["host "+d.Name] = true; d.Status.Identity != nil {
						made["domain "+d.Name] = true
					}
				}
			case event := <-volumes.ResultChan():
				if v, ok := event.Object.(*v1alpha1.Volume); ok && v.Status.Identity != nil {
					made["disk "+v.Name] = true
				}
			}
		}
		return ctx.Err()
	})
	harness.Must(c.t, product.Provider().Kill(c.t.Context()))
}

// wantExactlyWhatFits waits until each machine is Ready or refused, and holds that against what the hosts have.
func (c *crowd) wantExactlyWhatFits() {
	c.t.Helper()
	var placed map[string][]string
	c.Eventually(func() error {
		placed = map[string][]string{}
		ready := map[string]int{}
		for _, d := range c.domains() {
			switch condition := d.GetCondition(xpv2.TypeReady); {
			case condition.Reason == xpv2.ReasonAvailable:
				placed[d.GetHost()] = append(placed[d.GetHost()], d.Name)
				ready[c.tenants[d.Name]]++
			case d.GetHost() != "" || condition.Reason != v1alpha1.ReasonUnschedulable && condition.Reason != v1alpha1.ReasonQuotaExceeded:
				return fmt.Errorf("%s is neither Ready nor refused", d.Name)
			}
		}
		if diff := cmp.Diff(crowdFits, ready); diff != "" {
			return fmt.Errorf("the Ready machines by tenant (-want +got):\n%s", diff)
		}
		return nil
	})
	for _, m := range c.Members {
		var kibibytes uint
		var ours, spread, disks []string
		for _, name := range m.Domains() {
			kibibytes += m.DomainXML(name).Memory.Value
			if c.tenants[name] != "" {
				ours = append(ours, name)
			}
			if c.tenants[name] == "spread" {
				spread = append(spread, name)
			}
		}
		if kibibytes > crowdHostMiB<<10 || len(spread) > 1 {
			c.t.Errorf("%s has given out %d MiB, and has %v of the spread group", m.Name, kibibytes>>10, spread)
		}
		for line := range strings.Lines(m.Virsh("vol-list", c.pool.Name)) {
			disks = append(disks, strings.Fields(line)[0])
		}
		for what, got := range map[string][]string{"domains": ours, "volumes": disks} {
			if diff := cmp.Diff(placed[m.Name], got, cmpopts.SortSlices(strings.Compare)); diff != "" {
				c.t.Errorf("the %s of %s are not those of its Ready machines (-want +got):\n%s", what, m.Name, diff)
			}
		}
	}
}

// removeOneOfEach deletes a Ready machine of each tenant, with its disk, so that those that wait compete for the room.
func (c *crowd) removeOneOfEach() {
	var tenants []string
	var gone []client.Object
	for _, d := range c.domains() {
		if tenant := c.tenants[d.Name]; d.GetHost() != "" && !slices.Contains(tenants, tenant) {
			tenants, gone = append(tenants, tenant), append(gone, &d, &v1alpha1.Volume{ObjectMeta: d.ObjectMeta})
		}
	}
	c.Remove(gone...)
}

func TestNoKillOfTheProviderPromisesRoomTwice(t *testing.T) {
	c := newCrowd(t)
	harness.StopProvider(t)
	c.apply()
	for _, steps := range []int{1, 8, 16, 22, 28, 34, 40} {
		harness.StartProvider(t)
		c.killAfter(steps)
	}
	harness.StartProvider(t)
	c.wantExactlyWhatFits()

	c.removeOneOfEach()
	harness.KillProvider(t)
	harness.StartProvider(t)
	c.wantExactlyWhatFits()
}

func TestANewLeaderPromisesNoRoomTwice(t *testing.T) {
	c := newCrowd(t)
	election := []string{"--leader-election", "--leader-election-namespace=" + c.Namespace}
	harness.RestartProviderWith(t, election...)
	c.Reconcile(1, c.pool)

	const health = "127.0.0.1:8893"
	standby := product.Provider()
	standby.Name, standby.Log, standby.Ready = "standby", standby.LogPath(), process.Answers("http://"+health+"/readyz")
	standby.Argv = append(append(standby.Argv, election...), "--metrics-bind-address=127.0.0.1:8892", "--health-probe-bind-address="+health)
	t.Cleanup(func() { harness.Must(t, standby.Stop(context.WithoutCancel(t.Context()))) })
	harness.Must(t, standby.Start(t.Context()))

	// The frozen leader meets all the machines at once.
	harness.Must(t, product.Provider().Pause(t.Context()))
	c.apply()
	harness.Must(t, product.Provider().Resume(t.Context()))
	c.killAfter(12)
	// This spares the wait for the lease to run out.
	c.Kubectl("patch", "lease", "crossplane-leader-election-provider-libvirt", "--type=merge", `--patch={"spec": {"holderIdentity": ""}}`)
	c.wantExactlyWhatFits()
}

func TestMachinesOfOneNameThatArePlacedAtOnceGetAHostEach(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	r.allow(r.Members[0], "16Gi")
	r.Update(r.Group, func() { r.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: r.Namespace, Machines: new(int64(0))}} })
	var twins []*v1alpha1.Domain
	for _, short := range []string{"a", "b"} {
		disk := r.disk(short, "8Mi")
		d := r.machine(short, "64Mi", disk)
		// Two namespaces that each have a Domain "web" ask for the same.
		meta.SetExternalName(d, "web")
		r.Create(disk, d)
		twins = append(twins, d)
	}
	r.Reconcile(1, twins[0], twins[1])
	r.Update(r.Group, func() { r.Group.Spec.Quotas = nil })
	if r.WaitReady(twins[0], twins[1]); twins[0].GetHost() == twins[1].GetHost() {
		t.Errorf("both are on %s", twins[0].GetHost())
	}
}
