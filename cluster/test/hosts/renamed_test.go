//go:build e2e

package hosts

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/uuid"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestResourcesFollowAHostThatGetsANewNameAndUUID(t *testing.T) {
	t.Parallel()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	observeOnly := xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
	observed, gone := e.Pool("observed"), e.Network("gone")
	observed.Spec.ManagementPolicies, observed.Spec.ForProvider = observeOnly, v1alpha1.PoolParameters{}
	meta.SetExternalName(observed, e.SharedPool())
	inObserved := func(short string) *v1alpha1.Volume {
		return e.Volume(short, v1alpha1.VolumeParameters{PoolRef: harness.Ref(observed), Capacity: harness.Quantity("1Mi")})
	}
	earlier, again := inObserved("earlier"), gone.DeepCopy()
	gone.Spec.ForProvider = v1alpha1.NetworkParameters{Mode: "isolated"}
	e.Create(observed, earlier, gone)
	e.WaitReady(observed, earlier, gone)

	e.StopDaemon()
	e.Run("hostname", "renamed")
	e.Run("sed", "--in-place", `s/^host_uuid.*/host_uuid = "`+uuid.NewString()+`"/`, "/etc/libvirt/libvirtd.conf")
	e.Run("rm", "/etc/libvirt/qemu/networks/"+gone.Name+".xml", "/etc/libvirt/qemu/networks/autostart/"+gone.Name+".xml", "/run/libvirt/network/"+gone.Name+".xml")
	e.StartDaemon()
	e.WaitFor(observed, "the new name", func() bool { return observed.Status.Identity.Hostname == "renamed" })
	later := inObserved("later")
	e.Create(later)
	e.WaitReady(observed, earlier, later)

	// Without its record nothing shows that this is the same host, so a person must say so.
	e.WaitReason(gone, v1alpha1.ReasonInvalid, "now answers as renamed", "managementPolicies: [Observe]", "create it again")
	e.Update(gone, func() { gone.Spec.ManagementPolicies = observeOnly })
	e.Remove(gone)
	e.Create(again)
	e.WaitReady(again)
}
