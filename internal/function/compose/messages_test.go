package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

func TestMessagesNameTheClaimsFields(t *testing.T) {
	for _, c := range []struct {
		key Key
		// size is the disk's on the host, or empty if nothing is made.
		size        string
		reason      xpv2.ConditionReason
		cause, want string
	}{
		{keyRoot, "", v1alpha1.ReasonInvalid, "capacity 2Gi is less than the 3584Mi of its base: raise it", `diskSize: 2Gi is less than the 3584Mi of image "debian"; raise it, or leave it out`},
		{keyRoot, "3Gi", v1alpha1.ReasonInvalid, "volume holds more", "diskSize: the disk has 3Gi, and cannot shrink to 2Gi; raise it to 3Gi or more"},
		{keyRoot, "", v1alpha1.ReasonWaitingForDependency, "backingStore: there is no volume", `root disk: image "debian" is not available at location "default"`},
		{keyRoot, "", v1alpha1.ReasonHostUnreachable, "no answer", "root disk: its host does not answer"},
		{keyRoot, "2Gi", v1alpha1.ReasonLost, "gone", "root disk: it is missing from its host; if that lasts, ask the platform team about Volume shop-web-"},
		{keyData, "512Mi", v1alpha1.ReasonInvalid, "libvirt cannot resize", "dataDisks[data].size: the disk cannot grow to 1Gi; set it back to 512Mi"},
		{keyData, "", v1alpha1.ReasonWaitingForDependency, "no room", "check that dataDisks[data].size: 1Gi is meant"},
		{KeyMachine, "", v1alpha1.ReasonConflict, "interfaces[eth0]: its address is taken", `address: 10.0.0.9 is taken in network "default"`},
		{KeyMachine, "", v1alpha1.ReasonInvalid, "interfaces[eth0].addresses: outside", `address: 10.0.0.9 is not an address that network "default" can give`},
		{KeyMachine, "", v1alpha1.ReasonWaitingForDependency, "interfaces[eth0].network: there is none", `network: "default" is not available`},
		{KeyMachine, "", v1alpha1.ReasonWaitingForDependency, "cloudInit.pool: there is none", "seedPool"},
		{KeyMachine, "", v1alpha1.ReasonStartFailed, "qemu: no memory", "cpus: 1 and memory: 1Gi"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			w := readyWorld(t, "{diskSize: 2Gi, address: 10.0.0.9, "+retainDisk+"}")
			if volume := w.Observed.Volumes[c.key]; volume != nil {
				if volume.Status.AtProvider.Capacity = c.size; c.size == "" {
					volume.Status.Identity = nil
				}
			}
			w.report(c.key, c.reason, c.cause)
			w.compose()
			w.wantCondition(c.reason, c.want)
			equal(t, "the unready resources", w.Unready, []Key{c.key})
		})
	}
}

func TestNoMessageShowsTheProvidersTextOrTheHost(t *testing.T) {
	reasons := []xpv2.ConditionReason{
		v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonImporting, v1alpha1.ReasonWaitingForAddress, v1alpha1.ReasonStartFailed, v1alpha1.ReasonConflict,
		v1alpha1.ReasonInUse, v1alpha1.ReasonInvalid, v1alpha1.ReasonLost, v1alpha1.ReasonHostUnreachable, v1alpha1.ReasonPoolUnresponsive,
		v1alpha1.ReasonSecretNotWritten, v1alpha1.ReasonUnschedulable, v1alpha1.ReasonQuotaExceeded, xpv2.ReasonCreating, xpv2.ReasonUnavailable, xpv2.ReasonReconcileError, "OfALaterProvider",
	}
	w := readyWorld(t, "{diskSize: 2Gi, address: 10.0.0.9, "+retainDisk+"}")
	for _, key := range w.Observed.keys() {
		for _, reason := range reasons {
			for _, field := range []string{"", "capacity 1Gi is less than the ", "backingStore: ", "disks[root]: ", "interfaces[eth0].addresses: ", "cloudInit: "} {
				w.report(key, reason, field+"PRIVATE")
				result := Compose(w.Input)
				equal(t, "the reason", result.Condition.Reason, reason)
				shown := sortedJSON(result.Status) + result.Condition.Message + Deleting(key, "name", reason).Message
				for _, word := range []string{"PRIVATE", "kvm1", "/pool", "qcow2", "capacity", "virsh"} {
					if strings.Contains(shown, word) {
						t.Errorf("%s with %s shows %q: %s", key, reason, word, shown)
					}
				}
			}
		}
		w.carryOut(key)
	}
}

func TestAResourceThatTheClusterRefusesIsNamed(t *testing.T) {
	w := readyWorld(t, "{}")
	w.Claim.Status.SetConditions(xpv2.Condition{Type: xpv2.TypeSynced, Message: "Unsynced resources: data-a, machine"})
	w.edit("cpus: 2")
	w.wantCondition(xpv2.ReasonReconcileError, "machine: the cluster refuses")
}
