//go:build e2e

package domain_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestMachinesHaveMetricsAlthoughOneIsFrozen(t *testing.T) {
	harness.RestartProviderWith(t, "--stats-interval=1s")
	e, p := harness.New(t), startPrometheus(t)
	lan, root := e.Network("lan"), e.Overlay("root")
	web, frozen, off := e.Guest("web", root), e.Domain("frozen"), e.Domain("off")
	// Its firmware and boot loader read the disk, so nothing waits for its guest.
	web.Spec.ForProvider.Interfaces = []v1alpha1.Interface{unwatched("front", lan)}
	meta.AddLabels(web, map[string]string{v1alpha1.LabelTenant: "team-a"})
	meta.AddAnnotations(web, map[string]string{v1alpha1.Group + "/claim": "shop"})
	off.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	e.Create(lan, root, frozen, off)
	e.WaitReady(lan, root, frozen, off)
	of := func(domain *v1alpha1.Domain, metric, labels string) string {
		return fmt.Sprintf(`provider_libvirt_machine_%s{domain_namespace=%q, domain=%q, config=%q, %s}`, metric, e.Namespace, domain.Name, e.Config, labels)
	}
	p.waitFor(of(frozen, "up", `claim="", tenant="`+e.Namespace+`"`) + " == 1")
	e.Run("kill", "-STOP", e.Run("cat", "/run/libvirt/qemu/"+frozen.Name+".pid"))
	e.Create(web)

	p.waitFor(`ALERTS{alertname="LibvirtMachineNotAnswering", domain="` + frozen.Name + `"} unless on (domain) ` + of(frozen, "memory_resident_bytes", ""))
	p.waitFor(of(web, "memory_bytes", `claim="shop", tenant="team-a"`) + " == 192 * 2^20")
	p.waitFor(of(web, "disk_bytes_total", `disk="root", target="vda", direction="read"`) + " > 0")
	// A rate needs reads after the first sample, and the first boot may have made all of its own by then.
	e.Virsh("reset", web.Name)
	p.waitFor(of(web, "network_bytes_total", `interface="front"`))
	p.waitFor("increase(" + of(web, "cpu_seconds_total", "") + "[5m]) > 0")
	p.waitFor("absent(" + of(off, "up", "") + ")")
	p.wantDashboardFilled(map[string]string{"tenant": "team-a", "claim": "shop", "domain": web.Name})
	p.wantAlertsFed()

	t.Log("The frozen machine is reconciled, and can be stopped.")
	e.Reconcile(1, frozen)
	e.WaitReason(frozen, xpv2.ReasonUnavailable, "does not answer")
	change(e, frozen, func(p *spec) { p.PowerState, p.ShutdownTimeout = v1alpha1.PowerStopped, timeout(time.Second) })
	same(t, "its state", e.Virsh("domstate", frozen.Name), "shut off")
	e.Remove(web)
	p.waitFor(`absent(provider_libvirt_machine_up{domain_namespace="` + e.Namespace + `"})`)
}
