package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// refuse has the provider refuse one resource, while each Volume that is not made waits for the Domain.
func (w *world) refuse(key Key, reason xpv2.ConditionReason, message string) {
	for key := range w.Observed.Volumes {
		if !w.Observed.state(key).made {
			w.report(key, v1alpha1.ReasonWaitingForDependency, "it waits for a Domain")
		}
	}
	w.report(key, reason, message)
	w.compose()
}

func causes(whys ...string) (r schedule.Refusal) {
	for _, why := range whys {
		r.Hosts = append(r.Hosts, schedule.Cause{Host: "PRIVATE", Why: why})
	}
	return r
}

func over(excesses ...schedule.Excess) schedule.Refusal { return schedule.Refusal{Quota: excesses} }

func TestARefusalIsGivenInTheClaimsWords(t *testing.T) {
	const gi = 1 << 30
	for _, c := range []struct {
		key     Key
		made    bool
		refusal schedule.Refusal
		want    string
	}{
		{KeyMachine, false, causes(schedule.CauseCordoned, schedule.CauseMemory, schedule.CauseMemory), `memory: the machine waits until location "default" has an available host with room for memory: 1Gi; change the claim`},
		{KeyMachine, false, causes(schedule.CauseSpreadGroup, schedule.CauseVCPUs), `cpus, spreadGroup: the machine waits until location "default" has an available host with room for cpus: 1, and no other machine of spreadGroup "etcd";`},
		{KeyMachine, false, causes(schedule.CauseStorage+" in pool PRIVATE", schedule.CauseDisks), `diskSize, dataDisks: the machine waits until location "default" has an available host with room for its disks, and the disks that it has already;`},
		{KeyMachine, false, causes(schedule.CauseLacks + " volume PRIVATE"), `image: the machine waits until location "default" has an available host with image "debian";`},
		{KeyMachine, false, causes(schedule.CauseLacks + " network PRIVATE"), `network: the machine waits until location "default" has an available host with network "default";`},
		{KeyMachine, false, causes(schedule.CauseDown, schedule.CauseNamespace, schedule.CauseLacks+" pool PRIVATE"), `location: "default" has no host available, so the machine waits; if that lasts, ask the platform team about Domain`},
		{KeyMachine, true, causes(schedule.CauseMemory), "memory: the machine stays as it is until its host has room for memory: 1Gi; take the change back"},
		{KeyMachine, true, causes(schedule.CauseSpreadGroup), `spreadGroup: the machine stays as it is until its host has no other machine of spreadGroup "etcd";`},
		{keyData, true, causes(schedule.CauseStorage + " in pool PRIVATE"), "dataDisks[data].size: the machine stays as it is until its host has room for the disk;"},
		{
			KeyMachine, false, over(schedule.Excess{Of: schedule.Machines, Limit: 2, Used: 2, Asked: 1}, schedule.Excess{Of: schedule.Memory, Limit: 4 * gi, Used: 3.5 * gi, Asked: gi}),
			`machines: the team uses 2 of its quota of 2, and this asks for 1 more; memory: the team uses 3584Mi of its quota of 4Gi, and this asks for 1Gi more; the machine waits until the quota at location "default" has room`,
		},
		{KeyMachine, true, over(schedule.Excess{Of: schedule.VCPUs, Asked: 3}), "cpus: the team uses 0 of its quota of 0, and this asks for 3 more; the machine stays as it is"},
		{keyRoot, true, over(schedule.Excess{Of: schedule.Storage, Limit: gi, Used: gi, Asked: gi}), "diskSize: the team uses 1Gi of its quota of 1Gi"},
	} {
		t.Run(c.refusal.String(), func(t *testing.T) {
			w := groupWorld(t, "{spreadGroup: etcd, "+retainDisk+"}")
			if c.made {
				w.settle()
			}
			reason, message := v1alpha1.ReasonUnschedulable, "PRIVATE: "+c.refusal.String()+". PRIVATE"
			if c.refusal.Quota != nil {
				reason, message = v1alpha1.ReasonQuotaExceeded, "PRIVATE ("+c.refusal.String()+"); PRIVATE"
			}
			w.refuse(c.key, reason, message)
			if got := w.Condition; got.Reason != reason || !strings.HasPrefix(got.Message, c.want) || strings.Contains(got.Message, "PRIVATE") {
				t.Errorf("got %+v, want %s with %q", got, reason, c.want)
			}
			equal(t, "the reason while it is deleted", Deleting(c.key, "name", reason).Reason, xpv2.ReasonDeleting)
		})
	}
}

func TestADiskThatWaitsForItsMachineIsNotBlamed(t *testing.T) {
	w := groupWorld(t, "diskSize: 2Gi")
	w.refuse(KeyMachine, v1alpha1.ReasonWaitingForDependency, "PRIVATE has not been read yet")
	w.wantCondition(v1alpha1.ReasonWaitingForDependency, "machine: it waits for the platform's host")
	equal(t, "the unready resources", w.Unready, []Key{keyRoot, KeyMachine})

	w.refuse(KeyMachine, v1alpha1.ReasonWaitingForDependency, `disks[root].volume: Volume "a": backingStore: volume images/debian.qcow2 is on no host yet`)
	w.wantCondition(v1alpha1.ReasonWaitingForDependency, `root disk: image "debian" is not available`)

	w.Observed.Domain.Status.AtProvider.Host = "kvm3"
	w.refuse(KeyMachine, xpv2.ReasonCreating, "placed on kvm3")
	w.wantCondition(xpv2.ReasonCreating, "machine: it is being made")

	w.Observed.Volumes[keyRoot].Status.AtProvider.Host = "kvm3"
	w.report(keyRoot, v1alpha1.ReasonWaitingForDependency, "backingStore: there is no volume")
	w.compose()
	w.wantCondition(v1alpha1.ReasonWaitingForDependency, `root disk: image "debian" is not available`)
	equal(t, "status.host", w.Status.Host, "kvm3")
}
