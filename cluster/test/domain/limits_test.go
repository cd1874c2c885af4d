//go:build e2e

package domain_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

var throttle = regexp.MustCompile(`(\w+_sec\w*) *: ([1-9]\d*)`)

// waitThrottles waits until QEMU and the definition both have exactly these throttles for a disk.
func waitThrottles(e *harness.Env, domain *v1alpha1.Domain, target, want string) {
	e.Eventually(func() error {
		for _, where := range []string{"--live", "--config"} {
			var found []string
			for _, match := range throttle.FindAllStringSubmatch(e.Virsh("blkdeviotune", domain.Name, target, where), -1) {
				found = append(found, match[1]+"="+match[2])
			}
			if got := strings.Join(found, " "); got != want {
				return fmt.Errorf("%s has the throttles %q with %s, want %q", target, got, where, want)
			}
		}
		return nil
	})
	waitSettled(e, domain)
}

func TestDiskLimitsChangeLive(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	vm := e.Domain("vm")
	vm.Spec.ForProvider.Disks = []v1alpha1.Disk{
		{Name: "early", File: image(t, e, "early", "qcow2"), Format: "qcow2", Limits: &v1alpha1.DiskLimits{IOPS: new(int32(100))}},
		{Name: "late", File: image(t, e, "late", "raw"), Format: "raw"},
		{Name: "drive", Device: "cdrom", Target: "sda"},
	}
	e.Create(vm)
	e.WaitReady(vm)
	run := runID(e, vm)
	waitThrottles(e, vm, "vda", "total_iops_sec=100")

	both := &v1alpha1.DiskLimits{IOPS: new(int32(2000)), BytesPerSecond: harness.Quantity("200Mi")}
	const bothSet = "total_bytes_sec=209715200 total_iops_sec=2000"
	change(e, vm, func(p *spec) {
		p.Disks[0].Limits = &v1alpha1.DiskLimits{BytesPerSecond: harness.Quantity("1Mi")}
		p.Disks[1].Limits, p.Disks[2].Limits = both, both.DeepCopy()
	})
	waitThrottles(e, vm, "vda", "total_bytes_sec=1048576")
	waitThrottles(e, vm, "vdb", bothSet)

	t.Log("A drive that was limited while it was empty has the limits for its medium.")
	change(e, vm, func(p *spec) { p.Disks[2].File = image(t, e, "medium.iso", "raw") })
	waitThrottles(e, vm, "sda", bothSet)

	t.Log("What is changed by hand is put back.")
	for _, byHand := range []string{"--live --total-iops-sec 0", "--live --config --read-iops-sec 5 --write-bytes-sec 9999", "--live --config --total-iops-sec 2000 --total-iops-sec-max 9000 --total-iops-sec-max-length 60"} {
		e.Virsh(append([]string{"blkdeviotune", vm.Name, "vdb"}, strings.Fields(byHand)...)...)
		waitThrottles(e, vm, "vdb", bothSet)
	}
	staysSettled(t, e, vm)

	change(e, vm, func(p *spec) { p.Disks[0].Limits, p.Disks[1].Limits = nil, nil })
	waitThrottles(e, vm, "vda", "")
	waitThrottles(e, vm, "vdb", "")
	staysSettled(t, e, vm)
	same(t, "the run", runID(e, vm), run)
}
